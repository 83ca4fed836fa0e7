//! `topoc order`.

use clap::value_parser;
use topoc_core::api::order::{self, Ordered, Request};

use super::cores::Cores;
use super::estimate::{ModelFlags, WorkFlags};
use super::input::Input;
use super::{Console, Outcome};

/// More than any host has cores.
const MOST_TASKS: i64 = 4096;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The hosts to order [default: Slurm's allocation, or the workload's]
    #[arg(long, value_name = "HOSTLIST", env = "SLURM_JOB_NODELIST", hide_env_values = true)]
    hosts: Option<String>,
    /// Print each host so many times, as SLURM_HOSTFILE and an MPI host file need
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=MOST_TASKS))]
    tasks_per_host: u16,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let Arguments { input, hosts, tasks_per_host, work, model } = arguments;
    let design = input.settings.compile_to_estimate(&input.file, console)?;
    let request = Request { hosts: hosts.clone(), work: work.work(), options: work.options(model) };
    let (ordered, notes) = order::hosts(&design, &request, &Cores(&console.progress))?;
    console.report(&notes)?;
    let lines = |host: &String| format!("{host}\n").repeat((*tasks_per_host).into());
    console.result(&ordered, |ordered: &Ordered| ordered.hosts.iter().map(lines).collect())
}
