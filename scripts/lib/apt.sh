# shellcheck shell=bash
# Downloads packages for any architecture with a private apt, whose state is the current directory. apt checks each
# file against the repository's signed index. Root is not needed, and the system's own state is left alone.

# shellcheck source=scripts/lib/quietly.sh
. "$(dirname "${BASH_SOURCE[0]}")/quietly.sh"

# Prints "URI SUITE COMPONENT" for each repository of its own Debian or Ubuntu release that this machine uses.
distribution_repositories() {
    local codename
    # shellcheck disable=SC1091
    codename=$(. /etc/os-release && echo "${UBUNTU_CODENAME:-${VERSION_CODENAME:-}}")
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
        grep -E "/(debian|ubuntu)[^/]*/ (stable|$codename)(-updates|-security)? (main|universe)\$" | sort -u ||
        die "apt is not set up with a repository of Debian's or Ubuntu's"
}

# usage: private_apt ARCHITECTURE APT-GET-ARGUMENT...      (with a sources.list in the current directory)
private_apt() {
    local arch=$1
    shift
    mkdir -p lists/partial
    quietly apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" \
        -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" \
        -o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}
