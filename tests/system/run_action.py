"""Runs the steps of a composite action in the current folder, as GitHub's runner does.

Usage: run_action.py ACTION_FOLDER RUNNER_TEMP BASE_OF_THE_PULL_REQUEST [INPUT=VALUE]...

The job's summary is RUNNER_TEMP/summary. What this does not know of an action is an error.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

folder, temporary, base, *given = sys.argv[1:]
action = yaml.safe_load(Path(folder, "action.yml").read_text())
context = {"github.event.pull_request.base.sha": base}


def expand(text):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], text)


for name, described in action["inputs"].items():
    context[f"inputs.{name}"] = expand(described["default"])
for name, _, value in (pair.partition("=") for pair in given):
    assert name in action["inputs"], name
    context[f"inputs.{name}"] = value

summary, script = Path(temporary, "summary"), Path(temporary, "step.sh")
summary.write_text("")
runner = {
    "GITHUB_ACTION_PATH": folder,
    "GITHUB_STEP_SUMMARY": str(summary),
    "RUNNER_TEMP": temporary,
}
for step in action["runs"]["steps"]:
    assert step.keys() <= {"name", "if", "shell", "env", "run"}, step
    assert step["shell"] == "bash" and "${{" not in step["run"], step
    if "if" in step and context[step["if"].removesuffix(" == ''")]:
        continue
    script.write_text(step["run"])
    step_env = {name: expand(value) for name, value in step.get("env", {}).items()}
    bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
    done = subprocess.run(bash, env=os.environ | runner | step_env, check=False)
    if done.returncode:
        sys.exit(done.returncode)
