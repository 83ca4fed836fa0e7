//! The action, the pre-commit hooks and the workflows.

use std::fs;
use std::path::Path;

use crate::support::{Run, Sandbox, TOPOC, repository};

const COMMIT: &str =
    "git add -A && git -c user.name=team -c user.email=team@example.com commit -qm Change";
const CLUSTER: &str = "use prices\nuse \"std/clusters/superpod-h100\" nodes=127\n";
/// An option, a shell command, two workflow commands and markup, unless it stays a name.
const AWKWARD: &str = "-a b $(touch ran)\n::warning::x ##[warning]y <img src=z> [l](u).kdl";

fn prices(cost: u32) -> String {
    format!("use \"std/switches\"\nprice switch qm9700 cost={cost}\n")
}

/// A repository in `team`, with two clusters that share a library. Its commit has the tag `start`.
fn team() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("team/lib/prices.kdl", prices(30000));
    sandbox.write("team/clusters/east.kdl", CLUSTER).write(&format!("team/{AWKWARD}"), CLUSTER);
    sandbox.shell(&format!("cd team && git init -qb work && {COMMIT} && git tag start")).ok();
    sandbox
}

fn commit(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(&format!("team/{name}"), text);
    sandbox.shell(&format!("cd team && {COMMIT}")).ok();
}

fn copy(sandbox: &Sandbox, name: &str, folder: &str) {
    sandbox.write(&format!("{folder}/{name}"), fs::read(repository(name)).unwrap());
}

/// The team's repository, set to take both hooks from another repository beside it.
fn team_with_hooks() -> Sandbox {
    let sandbox = team();
    copy(&sandbox, ".pre-commit-hooks.yaml", "hooks");
    let head = sandbox.shell(&format!("cd hooks && git init -q && {COMMIT} && git rev-parse HEAD"));
    let config = serde_json::json!({"repos": [{
        "repo": sandbox.path("hooks"),
        "rev": head.ok().stdout.trim(),
        "hooks": [{"id": "topoc-fmt"}, {"id": "topoc-check", "args": ["-I", "lib"]}],
    }]});
    commit(&sandbox, ".pre-commit-config.yaml", &config.to_string());
    sandbox
}

/// Stages every change, and runs `pre-commit run`.
fn pre_commit(sandbox: &Sandbox, arguments: &str) -> Run {
    let program = repository("target/venv/pre-commit/bin/pre-commit");
    sandbox.shell(&format!(
        "export PRE_COMMIT_HOME=$PWD/cache && cd team && git add -A && '{}' run {arguments}",
        program.display()
    ))
}

#[test]
fn the_hooks_pass_good_files() {
    let run = pre_commit(&team_with_hooks(), "--all-files").ok();
    assert_eq!(run.stdout.matches("Passed").count(), 2, "{run}");
}

#[test]
fn the_fmt_hook_fails_on_a_file_that_it_formats() {
    let sandbox = team_with_hooks();
    let name = format!("team/{AWKWARD}");
    sandbox.write(&name, CLUSTER.replace(' ', "   "));
    pre_commit(&sandbox, "topoc-fmt").exits(1).prints("files were modified by this hook");
    assert_eq!(sandbox.read(&name), CLUSTER);
}

#[test]
fn the_check_hook_fails_on_a_bad_file() {
    let sandbox = team_with_hooks();
    sandbox.write("team/--help.kdl", "nonsense 1\n");
    pre_commit(&sandbox, "topoc-check").exits(1).prints("unknown node `nonsense`");
}

#[test]
fn the_check_hook_checks_the_users_of_a_library() {
    let sandbox = team_with_hooks();
    sandbox.shell("cd team && git mv lib/prices.kdl lib/costs.kdl").ok();
    pre_commit(&sandbox, "topoc-check").exits(1).prints("clusters/east.kdl");
}

#[test]
fn actionlint_passes_the_workflows_and_the_action() {
    let sandbox = Sandbox::new();
    for name in ["action.yml", ".github/workflows/check.yml", ".github/workflows/release.yml"] {
        copy(&sandbox, name, ".");
    }
    sandbox.shell("git init -q").ok();
    let lint = |inputs: &str| {
        let job = format!("{{runs-on: ubuntu-latest, steps: [{{uses: ./, with: {{{inputs}}}}}]}}");
        let workflow = format!("on: pull_request\njobs:\n  review: {job}\n");
        sandbox.write(".github/workflows/team.yml", workflow);
        Run::of(&mut sandbox.command(repository("target/actionlint/bin/actionlint")))
    };
    lint("paths: clusters, include: lib, base: origin/main, topoc: topoc").ok();
    // So it does read action.yml.
    lint("folders: clusters").exits(1).prints("input \"folders\" is not defined");
}

#[test]
fn shellcheck_passes_the_scripts_of_the_action() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "action.yml", ".");
    let script = "import yaml\n\
        for step in yaml.safe_load(open('action.yml'))['runs']['steps']: print(step['run'])";
    sandbox.write("steps.sh", crate::python(&sandbox, "pre-commit", script));
    sandbox.shell("shellcheck --shell=bash steps.sh").ok();
}

/// Runs the action in `team`, for a pull request on `base`. Programs in `bin` come first.
fn action(sandbox: &Sandbox, base: &str, inputs: &[&str]) -> Run {
    fs::create_dir_all(sandbox.path("runner")).unwrap();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = sandbox.command(repository("target/venv/pre-commit/bin/python"));
    command.current_dir(sandbox.path("team")).env("PATH", path).env("BUILT", TOPOC);
    command.arg(repository("tests/system/run_action.py")).arg(repository(""));
    command.arg(sandbox.path("runner")).arg(base);
    Run::of(command.args([format!("topoc={TOPOC}").as_str(), "include=lib"]).args(inputs))
}

#[track_caller]
fn summary_with(sandbox: &Sandbox, text: &str) -> String {
    let summary = sandbox.read("runner/summary");
    assert!(summary.contains(text), "no {text:?} in {summary:.4000}");
    summary
}

/// The lines of the log that the runner would obey, those that only fold it aside.
fn commands(run: &Run) -> Vec<&str> {
    assert_eq!(run.stderr, "");
    let mut found = Vec::new();
    let mut lines = run.stdout.lines().map(str::trim_start);
    while let Some(line) = lines.next() {
        if let Some(token) = line.strip_prefix("::stop-commands::") {
            let end = format!("::{token}::");
            assert!(lines.any(|line| line == end), "{run}");
        } else if line.starts_with("::") || line.contains("##[") {
            found.push(line);
        }
    }
    found.retain(|line| !line.starts_with("::group::") && *line != "::endgroup::");
    found
}

#[test]
fn the_action_reports_a_changed_library_since_the_merge_base() {
    let sandbox = team();
    commit(&sandbox, "lib/prices.kdl", &prices(1));
    sandbox.shell("cd team && git checkout -qb request start").ok();
    commit(&sandbox, "lib/prices.kdl", &prices(60000));

    let run = action(&sandbox, "work", &[]).ok();
    assert!(commands(&run).is_empty(), "{run}");
    let row = "| clusters/east.kdl | changes | lib/prices.kdl | cost 1440000 to 2880000 |";
    let summary = summary_with(&sandbox, row);
    assert!(summary.contains("(touch ran)"), "{summary}");
    assert!(!summary.contains("<img") && !summary.contains("[l](u)"), "{summary}");
    assert!(!sandbox.path("team/ran").exists());
}

#[test]
fn the_action_annotates_an_error_and_still_writes_the_summary() {
    let sandbox = team();
    commit(&sandbox, "lib/prices.kdl", &prices(60000));
    commit(&sandbox, AWKWARD, "nonsense 1\n");

    let run = action(&sandbox, "start", &[]).exits(1);
    let obeyed = commands(&run);
    assert_eq!(obeyed.len(), 1, "{run}");
    assert!(obeyed[0].starts_with("::error file=-a b $(touch ran)%0A%3A%3Awarning"), "{run}");
    summary_with(&sandbox, "cost 1440000 to 2880000");
}

#[test]
fn each_line_of_an_input_is_one_name() {
    let sandbox = team();
    sandbox.write("team/--help/a.kdl", CLUSTER).write("team/* $(touch ran).kdl", CLUSTER);
    sandbox.shell("cd team && mv lib './-l b'").ok();
    let inputs = ["paths=--help\n\n* $(touch ran).kdl\n", "include=clusters\n-l b\n"];
    action(&sandbox, "start", &inputs).ok().prints("checked 2 files: no errors");
    action(&sandbox, "--all $(touch ran)", &inputs).exits(2).prints("no merge base");
    assert!(!sandbox.path("team/ran").exists());
}

#[test]
fn without_a_base_the_action_only_checks() {
    let sandbox = team();
    for base in [String::new(), "0".repeat(40)] {
        action(&sandbox, &base, &[]).ok().prints("checked 3 files: no errors");
        assert_eq!(sandbox.read("runner/summary"), "");
    }
    commit(&sandbox, "bad.kdl", "nonsense 1\n");
    action(&sandbox, "", &[]).exits(1).prints("::error file=bad.kdl,line=1");
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let sandbox = team();
    let base = sandbox.shell("git -C team rev-parse HEAD").ok().stdout;
    commit(&sandbox, "lib/prices.kdl", &prices(60000));
    sandbox.shell("mv team whole && git clone -q --depth 1 \"file://$PWD/whole\" team").ok();
    action(&sandbox, base.trim(), &[]).exits(2).prints("no errors").prints("fetch-depth: 0");
}

/// A shell script in `bin`.
fn stand_in(sandbox: &Sandbox, name: &str, script: &str) {
    sandbox.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    sandbox.shell("chmod +x bin/*").ok();
}

#[test]
fn a_long_summary_is_cut_between_lines() {
    let sandbox = team();
    stand_in(&sandbox, "long", "[ $1 = check ] || seq -f '| row %g |' 200000");
    action(&sandbox, "start", &["topoc=long"]).ok().prints("| row 200000 |");
    let summary = summary_with(&sandbox, " |\n\n**This is cut short");
    assert!((1_000_000..=1_048_576).contains(&summary.len()));
}

/// `.ci/install.sh` runs the real `cargo install`, which takes minutes.
#[test]
fn without_a_binary_the_action_builds_its_own_source() {
    let sandbox = team();
    let cargo = r#"echo "$PWD"; echo "$*"; mkdir -p "$6/bin"; ln -s "$BUILT" "$6/bin/topoc""#;
    stand_in(&sandbox, "cargo", cargo);
    let run = action(&sandbox, "", &["topoc="]).ok().prints("install --locked --path . --root");
    assert_eq!(Path::new(run.stdout.lines().next().unwrap()), repository(""));
    run.prints("checked 3 files: no errors");
    action(&sandbox, "", &["topoc=absent"]).exits(2).prints("names no program");
}
