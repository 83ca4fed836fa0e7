//! What topoc shows on a real terminal, which util-linux's `script` provides.

use crate::support::{Sandbox, example};

fn on_terminal(sandbox: &Sandbox, command: &str) -> String {
    sandbox
        .shell(&format!("TERM=xterm script --quiet --return --command '{command}' /dev/null"))
        .ok()
        .stdout
}

#[test]
fn a_slow_command_says_what_it_is_doing() {
    let sandbox = Sandbox::with(&example("starter"));
    // Nobody reads the FIFO for two seconds, however fast the machine is.
    sandbox.shell("mkdir build; mkfifo build/summary.json").ok();
    let slow = "(sleep 2; cat build/summary.json >/dev/null) & topoc build --emit summary";
    let shown = on_terminal(&sandbox, slow);
    let (during, after) = shown.rsplit_once("\x1b[2K").unwrap();
    assert!(during.contains("opening build/summary.json"), "{shown:?}");
    assert_eq!(after.trim(), "wrote build/summary.json");
    assert_eq!(sandbox.shell(slow).ok().stderr, "", "and nothing where stderr is no terminal");
}
