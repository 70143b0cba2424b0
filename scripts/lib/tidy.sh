#!/usr/bin/env bash
# Runs clang-tidy on one file, unless it has found the same input clean before.
# usage: scripts/lib/tidy.sh CACHE-DIRECTORY FILE COMPILER-FLAG...
set -euo pipefail
shopt -s inherit_errexit

clean=$1 file=$2
shift 2
flags=("$@")
tidy=$(realpath "$(command -v clang-tidy)")

# Hashes everything that can change the result.
fingerprint() {
    {
        cat "$0"
        "$tidy" --version
        stat --format '%s %Y' "$tidy" # a distribution's patches do not change the version
        "$tidy" --dump-config "$file" --
        printf '%s\n' "${flags[@]}"
        # This form of preprocessing keeps comments, macros and spacing, which some checks read.
        "$(dirname "$tidy")/clang" -E -frewrite-includes "${flags[@]}" "$file"
    } | sha256sum | cut -d ' ' -f 1
}

before=$(fingerprint)
if [ ! -e "$clean/$before" ]; then
    if ! output=$("$tidy" --quiet "$file" -- "${flags[@]}" 2>&1); then
        printf '%s\n' "$output"
        exit 1
    fi
    # The file may have been edited during the run.
    [ "$(fingerprint)" = "$before" ] || exit 0
fi
touch "$clean/$before"
