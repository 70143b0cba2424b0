# shellcheck shell=bash

# Runs a command, showing its output only on failure.
quietly() {
    local printed
    printed=$("$@" 2>&1) || die "$1 failed:"$'\n'"$(tail -n 60 <<<"$printed")"
}
