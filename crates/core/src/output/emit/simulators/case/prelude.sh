#!/bin/sh
# The start of every run script. It leaves the shell in an empty folder beside the script.
# shellcheck disable=SC2154 # topoc sets `program` and `folder` ahead of it.

set -eu

fail() {
    [ ! -s log.txt ] || tail -n 8 log.txt | cut -c 1-300 >&2
    printf 'error: %s\n' "$1" >&2
    exit 1
}

if [ $# -ne 1 ] || ! simulator=$(command -v -- "$1") || [ ! -f "$simulator" ] || [ ! -x "$simulator" ]; then
    printf 'usage: %s PATH/TO/%s\n' "$0" "$program" >&2
    exit 2
fi
case $simulator in /*) ;; *) simulator=$PWD/$simulator ;; esac

CDPATH='' cd -- "$(dirname -- "$0")"
rm -rf -- "./$folder"
mkdir -- "./$folder"
cd -- "./$folder"
printf 'The log and the results go to %s\n' "$PWD" >&2
