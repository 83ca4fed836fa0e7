#!/usr/bin/env bash
# Creates the Python environments that the system suite uses, under target/venv.
set -euo pipefail
cd "$(dirname "$0")/.."

environment() {
    local directory=target/venv/$1
    shift
    if [ "$(cat "$directory/packages" 2>/dev/null)" != "$*" ]; then
        python3 -m venv --clear "$directory"
        "$directory/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
        echo "$*" >"$directory/packages"
    fi
}

environment tools PyYAML jsonschema protobuf highspy ruff mypy
environment package maturin pytest mypy pandas networkx types-networkx matplotlib nbclient ipykernel
environment pre-commit pre-commit PyYAML
environment infragraph infragraph==3.1.0
# Only xpk's table module is imported, which needs none of its cloud clients.
environment xpk-0.14.0 --no-deps xpk==0.14.0
environment xpk-1.16.0 --no-deps xpk==1.16.0 PyYAML
