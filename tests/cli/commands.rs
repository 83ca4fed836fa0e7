//! Exit codes, JSON, and how files are written.

use crate::support::{Sandbox, example};

#[test]
fn init_starts_a_file_that_builds_and_never_overwrites() {
    let sandbox = Sandbox::new();
    sandbox.topoc("build").exits(2).says("topoc init");
    sandbox.topoc("init").ok();
    sandbox.topoc("init").exits(2).says("exists already");
    sandbox.topoc("build").ok().says("wrote build/summary.json");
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
    sandbox.topoc("completions bash").ok().says("complete -F");
}

#[test]
fn a_closed_pipe_is_silent() {
    let run = Sandbox::with(&example("hpn")).shell("topoc build --emit simai -o - | head -1").ok();
    assert_eq!((&*run.stdout, &*run.stderr), ("17640 8 1920 360 60480 H100\n", ""));
}

#[test]
fn a_failed_write_leaves_every_old_file() {
    let sandbox = Sandbox::with(&example("hpn"));
    sandbox.topoc("build --set gpus=8").ok();
    let contents = || {
        sandbox
            .list("build")
            .iter()
            .map(|n| sandbox.read(&format!("build/{n}")))
            .collect::<Vec<_>>()
    };
    let before = contents();
    sandbox.shell("trap '' XFSZ; ulimit -f 100; topoc build").exits(2).says("io::write");
    assert_eq!(contents(), before);
    sandbox.shell("topoc show > /dev/full").exits(2).says("No space left");
    sandbox.topoc("build -o cluster.kdl/x").exits(2).says("io::write");
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_in_the_middle_of_a_file_leaves_nothing() {
    let sandbox = Sandbox::with(&example("hpn"));
    // The kernel kills the process as the file passes the size limit.
    sandbox.shell("ulimit -c 0 -f 100; topoc build || test $? -gt 128").ok();
    assert_eq!(sandbox.list("build"), [""; 0]);
}

#[test]
fn two_builds_into_one_directory_leave_the_files_of_one() {
    let sandbox = Sandbox::with(&example("hpn"));
    sandbox.shell("topoc build --set gpus=4096 & topoc build --set gpus=4104; wait $!").ok();
    sandbox
        .shell("topoc build --check --set gpus=4096 || topoc build --check --set gpus=4104")
        .ok();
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
        let Some(command) = page.strip_prefix("topoc-").and_then(|own| own.strip_suffix(".1"))
        else {
            continue;
        };
        assert!(
            command.contains('-') || help.matches(&format!("\n  {command} ")).count() == 1,
            "{command}"
        );
    }
}
