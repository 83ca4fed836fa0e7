# The part of .ci/run that needs no third-party data. It runs on Debian 12, as that script does.
name: Check

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  rust:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup component add rustfmt clippy
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo clippy --locked --test system --test simulators -- -D warnings
      - run: cargo clippy --locked --no-default-features -- -D warnings
      - run: cargo clippy --locked --no-default-features --features cli -- -D warnings
      - run: cargo test --locked

  python:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 45
    env:
      # The tests check results, not speed, and a full optimization would double their time.
      CARGO_PROFILE_RELEASE_OPT_LEVEL: "1"
      CARGO_PROFILE_RELEASE_LTO: "false"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Let pip clone the checkout, which belongs to the runner's user
        run: |
          git config --global --add safe.directory "$PWD"
          git config --global --add safe.directory "$PWD/.git"
      - name: Install what the tests run
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-venv hwloc mpich libmpich-dev
          .ci/python-environments.sh
      - run: .ci/python-package.sh
