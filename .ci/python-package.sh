#!/usr/bin/env bash
# Builds the wheel, checks and tests it, and then installs the package in both ways as a user would.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
tools=$repository/target/venv/package/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# This checks packaging and not speed, so it shares the tests' build directory and profile.
export CARGO_TARGET_DIR=$repository/target PIP_DISABLE_PIP_VERSION_CHECK=1

"$tools/maturin" build --quiet --out "$scratch/wheels"
wheel=$(echo "$scratch"/wheels/topoc-*-abi3-*.whl)
"$tools/pip" install --quiet --force-reinstall "$wheel"
(cd python && "$tools/mypy" --strict --cache-dir=../target/mypy topoc ../benches/load.py)

cd "$scratch"
"$tools/stubtest" topoc._native
"$tools/pytest" --quiet -p no:cacheprovider --import-mode=importlib "$repository/python/tests"

# The README's first block in a language, without the `$ ` of a console.
first_block() {
    awk -v fence="\`\`\`$1" '$0 == fence { on = 1; next } on && /^```/ { exit } on' "$repository/README.md"
}

# From git, the core is compiled anew in another folder, so that spares its optimization.
export MATURIN_PEP517_ARGS="--profile dev --config profile.dev.package.topoc-core.opt-level=0"
for source in "$wheel" "git+file://$repository"; do
    cd "$(mktemp -d -p "$scratch")"
    python3 -m venv venv
    venv/bin/pip install --quiet "$source"
    without_rust=$PWD/venv/bin:/usr/bin:/bin
    first_block console >session
    sed -n 's/^\$ //p' session | PATH=$without_rust bash -e 2>&1 | diff - <(grep -v '^\$ ' session)
    first_block python >example.py
    PATH=$without_rust python example.py | diff - <(sed -n 's/^print(.*)  # //p' example.py)
    echo "installed from ${source##*/}: ok"
done
