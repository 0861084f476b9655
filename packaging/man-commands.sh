#!/bin/sh
# man-commands.sh HONE: the COMMANDS section of hone(1), from that program's own help.
set -e
commands=$("$1" --help)
for command in $(echo "$commands" | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'); do
    "$1" "$command" --help | sed -E -e 's/\\/\\e/g; s/-/\\-/g; /^$/d; /^  \\-\\-(json|help) /d' \
        -e 's/^Usage: hone (.*)/.SS "\1"/' \
        -e 's/^  (\\-\\-[^ ]+)( [^ a-z][^ ]*)? +(.*)/.TP\n\\fB\1\\fI\2\\fR\n\\\&\3/'
done
