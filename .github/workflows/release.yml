# Builds the wheels and binaries of a tag, as artifacts of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["**"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Compare the tag with the version
        run: |
          version=$(python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)["workspace"]["package"]["version"])' <Cargo.toml)
          if [ "${GITHUB_REF_NAME#v}" != "$version" ]; then
            echo "::error file=Cargo.toml::The version is $version, so the tag must be v$version or $version."
            exit 1
          fi

  build:
    needs: version
    strategy:
      fail-fast: false
      # Each on its own architecture, so that the script can run the binary.
      matrix:
        include:
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RELEASE_TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: .ci/build-release.sh "$RELEASE_TARGET" target/dist
      - uses: actions/upload-artifact@v6
        with:
          name: topoc-${{ matrix.target }}
          path: target/dist
          if-no-files-found: error
