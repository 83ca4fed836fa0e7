# Both hooks run the topoc that is on the PATH.

# After `--`, a name that starts with a dash is still a file, and so is anything in `args`. To
# change no file, set `entry: topoc fmt --check --`.
- id: topoc-fmt
  name: topoc fmt
  description: Lay cluster declarations out in the one style
  entry: topoc fmt --
  language: system
  files: \.kdl$

# It checks the whole tree, since a change to a library can break a file that has not changed.
# `args: [-I, lib]` adds options, and `entry: topoc check clusters` checks less. pre-commit starts
# no hook for a commit that only deletes files, unless you set `always_run: true`.
- id: topoc-check
  name: topoc check
  description: Check every cluster declaration when one of them changes
  entry: topoc check .
  language: system
  files: \.kdl$
  pass_filenames: false
