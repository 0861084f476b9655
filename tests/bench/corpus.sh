#!/bin/bash
# Runs bench-corpus on the kernels of Debian's darktable and hashcat-data packages.
# Usage: corpus.sh BENCH_CORPUS [ROOT], where ROOT holds the packages unpacked (default: installed).
set -u
bench=$(realpath "$1")
share=$(realpath "${2:-/}")/usr/share
darktable=$share/darktable/kernels
hashcat=$share/hashcat/OpenCL
if [[ ! -d $darktable || ! -d $hashcat ]]; then
    echo "corpus.sh: install darktable and hashcat-data, or unpack them with dpkg-deb -x and name the folder" >&2
    exit 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export POCL_CACHE_DIR=$scratch/pocl LC_ALL=C

# hashcat's includes are all computed. In this copy they are plain, so that its headers are rewritten too.
cp -r "$hashcat" "$scratch/plain"
sed -i -E 's|#include M2S\(INCLUDE_PATH/(.*)\)|#include "\1"|' "$scratch"/plain/*

# What hashcat's host program defines.
defines='-DKERNEL_STATIC -DINCLUDE_PATH=. -DVENDOR_ID=64 -DDEVICE_TYPE=2 -DLOCAL_MEM_TYPE=2 -DCUDA_ARCH=0'
defines+=' -DVECT_SIZE=1 -DDGST_R0=0 -DDGST_R1=1 -DDGST_R2=2 -DDGST_R3=3 -DDGST_ELEM=4 -DKERN_TYPE=0'
defines+=' -DATTACK_EXEC=11 -DATTACK_KERN=0 -DFIXED_LOCAL_SIZE=8 -D_unroll'
for_driver="$defines -DXM2S(x)=#x -DM2S(x)=XM2S(x)"
for_shell="$defines '-DXM2S(x)=#x' '-DM2S(x)=XM2S(x)'"

status=0
try() { # TITLE FOLDER PATTERN OPTION...
    echo "== $1"
    # shellcheck disable=SC2086 # the pattern is to be expanded
    (cd "$2" && "$bench" "${@:4}" "$2" $3) || status=1
}
try "darktable, clang" "$darktable" '*.cl' -c clang
try "darktable, clang, fallbacks" "$darktable" '*.cl' -c clang -f
try "hashcat, clang" "$hashcat" 'm[0-9]*.cl' -c clang -o "$for_shell" -e 13 -k 1
try "hashcat with plain includes, clang" "$scratch/plain" 'm[0-9]*.cl' -c clang -o "$for_shell" -e 29 -k 1
try "darktable, driver" "$darktable" '*.cl' -k 1
try "hashcat, driver" "$hashcat" 'm[0-9]*.cl' -o "$for_driver" -e 300 -k 1
exit $status
