#!/usr/bin/env bash
# Installs topoc in each of the three ways, and tries each binary where hwloc and MPI are hidden.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# This checks packaging and not speed, so it shares the tests' build directory and profile.
export CARGO_TARGET_DIR=$repository/target

cargo run --quiet -- build examples/hpn.kdl -o "$scratch/readme"
test "$(head -1 "$scratch/readme/simai-topology.txt")" = "17640 8 1920 360 60480 H100"

cargo install --quiet --debug --locked --root "$scratch/path" --path .

# These two compile the core anew, in another folder, so they spare its optimization.
plain=(--config profile.dev.package.topoc-core.opt-level=0)
cargo install --quiet --debug --locked --root "$scratch/git" "${plain[@]}" --git "file://$repository" topoc

rm -f target/package/*.crate
cargo package --quiet --no-verify --allow-dirty
for crate in target/package/*.crate; do
    tar -xzf "$crate" -C "$scratch"
done
# The inner crates are in no registry, so their packaged copies stand in for it.
patches=()
for crate in core probe; do
    patches+=(--config "patch.crates-io.topoc-$crate.path='$(echo "$scratch/topoc-$crate"-*)'")
done
# The same versions as in the checkout, so that no dependency is compiled again.
cp Cargo.lock "$scratch"/topoc-[0-9]*/
cargo install --quiet --debug --root "$scratch/package" "${plain[@]}" "${patches[@]}" --path "$scratch"/topoc-[0-9]*/

mapfile -t libraries < <(/sbin/ldconfig -p | awk '/libhwloc|libmpi/ { print $NF }' | xargs -r realpath | sort -u)

# Runs a command in a mount namespace in which those libraries are empty files.
without_libraries() {
    # shellcheck disable=SC2016
    HIDDEN="${libraries[*]}" unshare --mount bash -ec \
        'for library in $HIDDEN; do mount --bind /dev/null "$library"; done; exec "$@"' -- "$@"
}

for way in path git package; do
    topoc=$scratch/$way/bin/topoc
    cd "$(mktemp -d -p "$scratch")"
    without_libraries "$topoc" build std/clusters/superpod-h100 2>/dev/null
    test "$(head -1 build/simai-topology.txt)" = "1200 8 128 48 2560 H100"
    status=0
    without_libraries "$topoc" observe 2>errors || status=$?
    test "$status" = 2
    grep -qi 'install.*hwloc' errors
    echo "installed from $way: ok"
done
