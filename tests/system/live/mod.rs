//! `observe`, `verify` and `bind` against real Slurm, Open MPI, MPICH and hwloc.

mod daily_use;
mod dumps;
mod jobs;
mod launchers;
mod mutations;
mod nccl;
mod planted;
mod prometheus;
mod vendors;

use crate::support::{Run, Sandbox, repository};

/// Runs shell commands one after another beside a Slurm cluster of four hosts, in a network of its
/// own. `environment` holds assignments for `slurm-up.sh`.
fn in_cluster(sandbox: &Sandbox, environment: &str, commands: &[String]) -> Vec<Run> {
    let mut script = "export TOPOC_GATHER_DIR=$PWD/meet\n".to_owned();
    for (n, command) in commands.iter().enumerate() {
        sandbox.write(&format!("{n}.sh"), command);
        script += &format!(
            "timeout -k 5 120 bash {n}.sh </dev/null >{n}.out 2>{n}.err; echo $? >{n}.status\n"
        );
    }
    let up = repository("tests/system/slurm-up.sh");
    sandbox
        .write("all.sh", script)
        .shell(&format!("{environment} '{}' slurm bash all.sh", up.display()))
        .ok();
    let run = |n: usize| Run {
        command: commands[n].clone(),
        status: sandbox.read(&format!("{n}.status")).trim().parse().ok(),
        stdout: sandbox.read(&format!("{n}.out")),
        stderr: sandbox.read(&format!("{n}.err")),
    };
    (0..commands.len()).map(run).collect()
}

fn run_all<const N: usize>(sandbox: &Sandbox, commands: [impl ToString; N]) -> [Run; N] {
    in_cluster(sandbox, "", &commands.map(|command| command.to_string())).try_into().unwrap()
}

/// Builds a stand-in library into the sandbox's `lib`.
fn build_stub(sandbox: &Sandbox, compiler: &str, source: &str, library: &str) {
    let source = repository(&format!("tests/system/live/stubs/{source}.c"));
    let build = format!("{compiler} -shared -fPIC -o lib/{library} '{}'", source.display());
    sandbox.shell(&format!("mkdir -p lib; {build}")).ok();
}
