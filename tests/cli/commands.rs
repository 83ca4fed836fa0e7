//! What the commands have in common: exit codes, forms of diagnostics, and help.

use crate::support::{Sandbox, example};

#[test]
fn init_starts_a_file_that_builds_and_never_overwrites() {
    let sandbox = Sandbox::new();
    sandbox.topoc("build").exits(2).says("topoc init");
    sandbox.topoc("init").ok();
    sandbox.topoc("init").exits(2).says("exists already");
    sandbox.topoc("build").ok().prints("wrote build/summary.json");
    assert_eq!(sandbox.read("build/summary.json"), sandbox.topoc("show --format json").stdout);
}

#[test]
fn build_check_fails_on_a_stale_directory_and_writes_nothing() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.topoc("build --check").exits(1).says("emit::stale");
    assert_eq!(sandbox.list("."), ["cluster.kdl"]);
    sandbox.topoc("build").ok();
    sandbox.topoc("build --check").ok();
    sandbox.topoc("build --check --set nodes=65").exits(1);
    sandbox.write("build/summary.json", sandbox.read("build/summary.json") + " ");
    sandbox.topoc("build --check").exits(1).says("summary.json is missing or out of date");
}

#[test]
fn json_diagnostics_carry_the_code_the_numbers_and_the_setting() {
    let sandbox = Sandbox::with(&example("hpn"));
    let result = sandbox.topoc("check --set gpus=18432 --format json").exits(1).json();
    let error = &result["diagnostics"][0];
    assert_eq!(error["code"], "capacity::ports");
    assert_eq!([&error["numbers"]["needed"], &error["numbers"]["available"]], [144, 128]);
    assert_eq!(error["labels"][3]["file"], "<command line>");
    let stderr = sandbox.topoc("build --set gpus=18432 --format json").exits(1).stderr;
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&stderr).unwrap()["diagnostics"][0],
        *error
    );
    sandbox.topoc("check --set gpus=16384").ok();
}

#[test]
fn usage_errors_exit_2() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.topoc("build --emit simia").exits(2).says("did you mean `simai`");
    sandbox.topoc("build -o -").exits(2).says("exactly one output");
    sandbox.topoc("build --set nodes").exits(2).says("NAME=VALUE");
    sandbox.topoc("explain capacity::port").exits(2).says("did you mean `capacity::ports`");
    sandbox.write("latin.kdl", b"// \xb5s").topoc("check latin.kdl").exits(2).says("UTF-8");
}

#[test]
fn bash_gets_a_completion_script() {
    Sandbox::new().topoc("completions bash").ok().prints("complete -F");
}

#[test]
fn a_closed_pipe_is_silent() {
    let run = Sandbox::with(&example("hpn")).shell("topoc build --emit simai -o - | head -1").ok();
    assert_eq!((&*run.stdout, &*run.stderr), ("17640 8 1920 360 60480 H100\n", ""));
}

#[test]
fn help_lists_each_command_once_under_its_job() {
    let sandbox = Sandbox::new();
    let help = sandbox.topoc("--help").ok().stdout;
    let under =
        |job: &str| help.split(job).nth(1).unwrap().split("\n\n").next().unwrap().to_owned();
    assert!(under("Simulate and estimate:").contains("\n  sweep "), "{help}");
    assert!(under("Design and order:").contains("\n  design "), "{help}");
    assert!(under("Run and verify:").contains("\n  verify "), "{help}");
    sandbox.topoc("man -o pages").ok();
    for page in sandbox.list("pages") {
        let Some(command) = page.strip_prefix("topoc-").and_then(|rest| rest.strip_suffix(".1"))
        else {
            continue;
        };
        assert!(
            command.contains('-') || help.matches(&format!("\n  {command} ")).count() == 1,
            "{command}"
        );
    }
}

#[test]
fn a_directory_is_checked_whole_with_annotations() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/good.kdl", example("starter")).write("lib/.hidden/x.kdl", "}");
    sandbox.write("lib/a,b/big.kdl", "\nuse \"std/clusters/superpod-h100\" nodes=3000");
    let run = sandbox
        .topoc("check lib --format github")
        .exits(1)
        .prints("checked 2 files: 1 with errors");
    assert!(
        run.stderr.starts_with(
            "::error file=lib/a%2Cb/big.kdl,line=2,col=34,title=require%3A%3Afailed::"
        ),
        "{run:?}"
    );
    assert_eq!(run.stderr.lines().count(), 1);
}

#[test]
fn a_first_build_is_quiet_and_says_where_the_notes_are() {
    let sandbox = Sandbox::new();
    sandbox.topoc("init").ok();
    let first = sandbox.topoc("build").ok().prints("wrote build/simai-topology.txt");
    assert_eq!(first.prints("`--emit NAME`").stderr, "");
    sandbox.topoc("build --emit astra-ns3").ok().says("emit::rate-map");
    sandbox.topoc("build --format json").ok().says("emit::rate-map");
}
