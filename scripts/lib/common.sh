# shellcheck shell=bash
# What every script shares: where things are, messages, and Debian's packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${KIMGSHIM_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kimgshim-dev}
build=${KIMGSHIM_BUILD_DIR:-$root/build}
export KIMGSHIM_DEV_CACHE=$cache

print_message() { printf '%s: %s\n' "$(basename "$0")" "$*" >&2; }

die() {
    print_message "$@"
    exit 2
}

# usage: timed STAGE COMMAND...      (prints how long the command took)
timed() {
    local stage=$1 start=$SECONDS
    shift
    "$@"
    print_message "$stage took $((SECONDS - start)) s"
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=() sudo=()
    if ! command -v dpkg-query >/dev/null; then
        print_message "not a Debian or Ubuntu system; assuming that you have the equivalents of: $*"
        return
    fi
    for package; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    print_message "installing ${missing[*]}"
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
    need_packages build-essential cmake uthash-dev libzstd-dev liblz4-dev libjansson-dev libarchive-dev libisal-dev \
        zlib1g-dev
}

# Configures with the given options and builds, showing the output only on failure.
build_project() {
    mkdir -p "$build"
    if ! { cmake -S "$root" -B "$build" "$@" && cmake --build "$build" --parallel "$(nproc)"; } >"$build/build.log" 2>&1; then
        cat "$build/build.log" >&2
        die "the build failed"
    fi
}
