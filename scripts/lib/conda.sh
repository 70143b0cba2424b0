# shellcheck shell=bash
# Provides a conda client. On a machine without one, py-rattler from PyPI installs conda-forge's micromamba.

# shellcheck source=scripts/lib/quietly.sh
. "$(dirname "${BASH_SOURCE[0]}")/quietly.sh"

install_micromamba() {
    local directory=$1
    need_packages python3-pip ca-certificates
    print_message "no conda client is on PATH; installing micromamba into $directory, with py-rattler"
    rm -rf "$directory"
    quietly env PATH="/usr/bin:$PATH" python3 -m pip install --no-cache-dir --target "$directory/rattler" py-rattler
    quietly env PATH="/usr/bin:$PATH" PYTHONPATH="$directory/rattler" RATTLER_CACHE_DIR="$directory/rattler/cache" \
        python3 "$(dirname "${BASH_SOURCE[0]}")/conda_install.py" "$directory/environment" micromamba
    rm -rf "$directory/rattler"
    mkdir "$directory/bin"
    ln -s ../environment/bin/micromamba "$directory/bin/"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# Puts a client on PATH, if there is none.
need_conda_client() {
    local directory=${cache:?}/micromamba
    conda_client >/dev/null && return
    mkdir -p "$cache"
    (
        flock 9
        [ -x "$directory/bin/micromamba" ] || install_micromamba "$directory"
    ) 9>"$cache/.micromamba.lock"
    PATH=$PATH:$directory/bin
}
