#!/usr/bin/env bash
# Type-checks the core for WebAssembly, and the command without its probes for Windows and macOS.
# The toolchain comes from conda-forge, which has the standard library for all three.
set -euo pipefail
cd "$(dirname "$0")/.."

toolchain=$PWD/target/cross
version=1.96.0
targets=(wasm32-unknown-unknown x86_64-pc-windows-msvc aarch64-apple-darwin)

if [ ! -d "$toolchain/lib/rustlib/${targets[2]}" ]; then
    packages=("${targets[@]/#/rust-std-}")
    micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge \
        "rust=$version" "${packages[@]/%/=$version}"
fi

check() {
    PATH=$toolchain/bin:$PATH RUSTFLAGS='-D warnings' CARGO_TARGET_DIR=target/other-platforms \
        cargo check --quiet --locked --package topoc --no-default-features "$@"
}

check --target "${targets[0]}"
check --target "${targets[1]}" --features cli
check --target "${targets[2]}" --features cli
