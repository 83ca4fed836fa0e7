#!/usr/bin/env bash
# Unpacks the programs that Debian 12 lacks, for the system suite: a Kubernetes API server under
# target/kubernetes, the root of a newer Slurm under target/slurm, a newer Neovim under
# target/neovim, and actionlint under target/actionlint. Prometheus goes under target/prometheus,
# since installing it would start a server. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

from_conda_forge() {
    local prefix=$1
    shift
    if ! command -v micromamba >/dev/null; then
        echo "$0: install micromamba, which fetches Kubernetes, Neovim and actionlint from conda-forge" >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

kubernetes() { from_conda_forge "$@"; }
neovim() { from_conda_forge "$@"; }
actionlint() { from_conda_forge "$@"; }

# apt knows which of its sources is Debian only once it has their lists.
debian_mirror() {
    # shellcheck disable=SC2016 # The variable is apt's.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# With an empty state of its own, apt downloads all that the packages need, down to the C library.
slurm() {
    local root=$1 suite=$2 state=$1/apt mirror package program
    shift 2
    [ -n "$(debian_mirror)" ] || apt-get update -qq
    mirror=$(debian_mirror)
    : "${mirror:?no source of apt is a mirror of Debian}"
    mkdir -p "$state"/{lists,archives}/partial "$root"/{dev,etc,proc,tmp}
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >"$state/sources.list"
    local apt=(
        apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status"
        -o "Dir::Cache=$state" -o "Dir::Etc::SourceList=$state/sources.list"
        -o Dir::Etc::SourceParts=- -o Acquire::Languages=none -o Acquire::Retries=3
        # The machine's hooks would clean its own cache.
        -c "$state/no-hooks.conf"
    )
    echo '#clear APT::Update;' >"$state/no-hooks.conf"
    "${apt[@]}" update --error-on=any
    "${apt[@]}" install --yes --download-only --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do dpkg --extract "$package" "$root"; done
    rm -r "$state"

    # What the packages' own scripts would add.
    for program in "$root"/usr/*bin/*-wlm; do ln "$program" "${program%-wlm}"; done
    echo 'root:x:0:0::/:/bin/bash' >"$root/etc/passwd"
    echo 'root:x:0:' >"$root/etc/group"
    echo '127.0.0.1 localhost' >"$root/etc/hosts"
}

prometheus() {
    local root=$1 package
    shift
    [ -n "$(debian_mirror)" ] || apt-get update -qq
    mkdir -p "$root"
    (cd "$root" && apt-get -qq -o APT::Sandbox::User=root download "$@")
    for package in "$root"/*.deb; do dpkg --extract "$package" "$root"; done
}

# Calls the function NAME to fill target/NAME, unless it has done so with these arguments.
provide() {
    local name=$1 directory=$PWD/target/$1
    shift
    if [ "$(cat "$directory/packages" 2>/dev/null)" != "$*" ]; then
        rm -rf "$directory"
        "$name" "$directory" "$@"
        echo "$*" >"$directory/packages"
    fi
}

provide kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4
provide slurm trixie slurmctld slurmd slurm-client munge bash coreutils grep findutils
provide neovim "nvim>=0.11"
provide actionlint actionlint=1.7
provide prometheus prometheus prometheus-node-exporter
