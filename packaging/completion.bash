# Bash completion for hone. Commands and options are read from the program's own help.

_hone_words() {
    "$@" --help 2>/dev/null | sed -n 's/^  \([-a-z][-a-z0-9]*\).*/\1/p'
}

_hone() {
    local program=$1 word=$2 first=1 i
    [[ ${COMP_WORDS[1]} != --json || $COMP_CWORD == 1 ]] || first=2
    COMPREPLY=()
    for ((i = first; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} != -- ]] || return 0
    done
    if ((COMP_CWORD == first)) || [[ ${COMP_WORDS[first]} == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_hone_words "$program") help --help --version" -- "$word")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_hone_words "$program" "${COMP_WORDS[first]}")" -- "$word")
    fi
}

# Whatever is neither a command nor an option completes as a file.
complete -o default -F _hone hone
