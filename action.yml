name: topoc
description: Check cluster declarations, and put what a change does to them into the job's summary

inputs:
  paths:
    description: The files and folders to check and compare, one to a line
    default: .
  include:
    description: The folders of libraries, as for `-I`, one to a line
    default: ""
  base:
    description: >-
      The revision to compare with, from its merge base with HEAD. It needs a checkout with
      `fetch-depth: 0`. If it is empty, as it is outside a pull request, nothing is compared
    default: ${{ github.event.pull_request.base.sha }}
  topoc:
    description: An installed topoc, by path or by name. Without it, cargo builds the action's own
    default: ""

# Inputs reach a script only through `env`. The runner would paste an expression into it as code.
runs:
  using: composite
  steps:
    - name: Build topoc
      if: inputs.topoc == ''
      shell: bash
      run: |
        if ! command -v cargo >/dev/null; then
          echo "::error title=topoc::There is no cargo to build topoc. Install Rust, or set the input 'topoc'."
          exit 1
        fi
        # Away from the checkout, whose files could otherwise choose the toolchain.
        cd "$GITHUB_ACTION_PATH" || exit
        cargo install --locked --path . --root "$RUNNER_TEMP/topoc" --target-dir "$RUNNER_TEMP/topoc/target"

    - name: Check and compare the declarations
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_INCLUDE: ${{ inputs.include }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TOPOC: ${{ inputs.topoc }}
      run: |
        # The runner keeps the order of lines only within one stream.
        exec 2>&1
        scratch=$(mktemp -d "$RUNNER_TEMP/topoc.XXXXXX")
        trap 'rm -rf "$scratch"' EXIT

        # For fixed messages only: the runner and the summary both interpret them.
        fail() {
          echo "::error title=topoc::$1"
          printf '\n%s\n' "$1" >>"$GITHUB_STEP_SUMMARY"
          exit 2
        }

        # Prints a file to the log, where none of its lines can be a workflow command.
        log() {
          [ -s "$1" ] || return 0
          local token
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          cat "$1"
          printf '\n::%s::\n' "$token"
        }

        topoc=$(type -P -- "${INPUT_TOPOC:-$RUNNER_TEMP/topoc/bin/topoc}") ||
          fail "The input 'topoc' names no program that can be run."

        arguments=()
        while IFS= read -r line; do
          [ -z "$line" ] || arguments+=("-I=$line")
        done <<<"$INPUT_INCLUDE"
        arguments+=(--)
        while IFS= read -r line; do
          [ -z "$line" ] || arguments+=("$line")
        done <<<"${INPUT_PATHS:-.}"

        checked=0
        "$topoc" check --format github "${arguments[@]}" || checked=$?

        # The push of a new branch has a base of zeros.
        if [[ $INPUT_BASE =~ ^(0{40,})?$ ]]; then
          echo "There is no base, so nothing is compared."
          exit "$checked"
        fi
        if ! base=$(git merge-base --end-of-options "$INPUT_BASE" HEAD 2>"$scratch/errors"); then
          log "$scratch/errors"
          if [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ]; then
            fail "The clone is shallow, and lacks the commit to compare with. Give actions/checkout 'fetch-depth: 0'."
          fi
          fail "git finds no merge base of HEAD and the input 'base'. Name a commit, or a branch such as origin/main."
        fi

        compared=0
        "$topoc" diff --base "$base" --format markdown "${arguments[@]}" \
          >"$scratch/diff" 2>"$scratch/errors" || compared=$?
        log "$scratch/errors"

        # GitHub drops a summary of more than 1 MiB whole. The margin is for the closing lines.
        room=$((1024 * 1024 - 1024))
        if (($(wc -c <"$scratch/diff") <= room)); then
          cat "$scratch/diff"
        else
          head -c "$room" "$scratch/diff" | LC_ALL=C sed '$d'
          printf '\n%s\n' "**This is cut short, since a summary holds 1 MiB. The step's log has all of it.**"
        fi >>"$GITHUB_STEP_SUMMARY"
        echo "::group::The whole comparison"
        log "$scratch/diff"
        echo "::endgroup::"

        # Status 1 means a design with errors, which is for the check to judge.
        ((compared <= 1)) || fail "topoc could not compare the declarations. The step's log says why."
        exit "$checked"
