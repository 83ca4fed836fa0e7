#!/usr/bin/env bash
# Builds the wheel and an archive of the binary into OUTDIR, and checks that neither needs a newer
# glibc than RHEL 8's. zig links them, so no container is needed: only Rust with the standard
# library of TARGET, Python 3 and readelf.
set -euo pipefail

glibc=2.28
if [[ $# != 2 || ! $1 =~ ^(x86_64|aarch64)-unknown-linux-gnu$ ]]; then
    echo "usage: $0 {x86_64|aarch64}-unknown-linux-gnu OUTDIR" >&2
    exit 2
fi
target=$1
architecture=${target%%-*}
mkdir -p -- "$2"
out=$(realpath -- "$2")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tools=$PWD/target/venv/release
packages=(maturin==1.17.3 ziglang==0.17.1 cargo-zigbuild==0.24.1 auditwheel==6.8.2)
if [ "$(cat "$tools/packages" 2>/dev/null)" != "${packages[*]}" ]; then
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile "${packages[@]}"
    echo "${packages[*]}" >"$tools/packages"
fi
export PATH=$tools/bin:$PATH
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target} CARGO_PROFILE_RELEASE_STRIP=symbols

# Cargo compiles everything again if the linker's path changes, and each tool would write its own
# wrapper of zig. So both get this one.
linker=$tools/link-$architecture-$glibc
cat >"$linker" <<END
#!/bin/sh
exec cargo-zigbuild zig cc -- -target $architecture-linux-gnu.$glibc "\$@"
END
chmod +x "$linker"
export "CARGO_TARGET_${architecture^^}_UNKNOWN_LINUX_GNU_LINKER=$linker"

maturin build --release --zig --target "$target" --compatibility "manylinux_${glibc/./_}" \
    --out "$scratch"
cargo-zigbuild zigbuild --release --locked --target "$target.$glibc" --bin topoc

wheel=$(echo "$scratch"/topoc-*.whl)
binary=$CARGO_TARGET_DIR/$target/release/topoc

# Fails unless the newest of the versions on standard input is old enough.
check_glibc() {
    local newest
    newest=$(sort --version-sort | tail -1)
    echo "$1 needs glibc ${newest:-of an unknown version}"
    if [ -z "$newest" ] || ! printf '%s\n' "$newest" "$glibc" | sort --version-sort --check=quiet; then
        echo "$0: $1 must run on glibc $glibc" >&2
        return 1
    fi
}

auditwheel show "$wheel" | tee "$scratch/audit"
tr '\n' ' ' <"$scratch/audit" | tr -s ' ' |
    sed -En 's/.*consistent with the following platform tag: "manylinux_([0-9]+)_([0-9]+)_.*/\1.\2/p' |
    check_glibc "the wheel"
readelf --version-info --wide "$binary" | sed -En 's/.*Name: GLIBC_([0-9.]+).*/\1/p' |
    check_glibc "the binary"
if [ "$architecture" = "$(uname -m)" ]; then
    "$binary" check std/clusters/superpod-h100
fi

# In an archive, since an artifact's files lose their permission to be run.
name=topoc-$(basename "$wheel" | cut -d- -f2)-$target
mkdir "$scratch/$name"
cp "$binary" LICENSE-APACHE LICENSE-MIT "$scratch/$name"
tar -czf "$out/$name.tar.gz" --owner=0 --group=0 -C "$scratch" "$name"
cp "$wheel" "$out"
echo "wrote ${wheel##*/} and $name.tar.gz to $out"
