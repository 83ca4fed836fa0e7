//! `acceptance`: the runs of nccl-tests with which to accept a cluster, and a script that starts them.

mod light;
mod plan;

use self::light::Round;
use super::{Emitter, File, Job, Output, csv};
use crate::diagnostic::{Diagnostic, Sink};
use crate::estimate::survey::{Ground, Survey};
use crate::model::Collective;
use crate::topology::{DeviceId, Topology};

pub const EMITTER: Emitter = Emitter {
    name: "acceptance",
    files: &["acceptance.csv", "run-acceptance.sh"],
    options: &["fabric"],
    prepare,
};

/// Large enough that latency is no part of the time.
const BYTES: u64 = 1 << 30;
/// The default of Slurm's `MaxStepCount`.
const STEPS_OF_A_JOB: usize = 40_000;

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let topology = job.topology()?;
    if topology.structure().endpoints_forward {
        return Err(job.cannot_hold(
            "its chips have links of their own, and no NICs to test",
            "choose a fabric of switches with `fabric=`",
        ));
    }
    let ground = Ground::new(job.model, job.plan()?, &topology.name, &Sink::default())?;
    let rounds = plan::rounds(&Survey::new(&ground));
    if rounds.is_empty() {
        return Err(job.cannot_hold(
            "nccl-tests needs two accelerators that reach each other",
            "declare the hosts' `accelerators`",
        ));
    }
    let mut notes = Vec::new();
    let runs: usize = rounds.iter().map(|round| round.runs.len()).sum();
    if runs > STEPS_OF_A_JOB {
        let message = format!(
            "acceptance: each of its {runs} runs is a step, and Slurm allows a job {STEPS_OF_A_JOB}"
        );
        notes.push(
            Diagnostic::note("emit::reader-limit", message)
                .help("raise `MaxStepCount` in slurm.conf"),
        );
    }
    let script = File::script("run-acceptance.sh", script(topology, &rounds));
    let table = File::new("acceptance.csv", move |out| csv(out, rows(topology, &rounds)));
    Ok(Output::new(vec![table, script], notes))
}

fn rows(topology: &Topology, rounds: &[Round]) -> Vec<[String; 6]> {
    let mut rows =
        vec![["round", "run", "collective", "bytes", "host", "accelerator"].map(String::from)];
    let mut run_number = 0;
    for (round_number, round) in (1..).zip(rounds) {
        for ranks in &round.runs {
            run_number += 1;
            for &rank in ranks {
                let endpoint = topology.members.endpoint(DeviceId(rank));
                rows.push([
                    format!("{round_number}"),
                    format!("{run_number}"),
                    round.collective.word().to_owned(),
                    BYTES.to_string(),
                    topology.run(&endpoint).host_name(endpoint.host),
                    endpoint.local.to_string(),
                ]);
            }
        }
    }
    rows
}

/// The plan is a quoted here-document, whose lines start with a digit, so no name can end it or run.
fn script(topology: &Topology, rounds: &[Round]) -> String {
    let mut lines = String::new();
    for (round_number, round) in (1..).zip(rounds) {
        let program = match round.collective {
            Collective::Send => "sendrecv_perf",
            Collective::AllToAll => "alltoall_perf",
            _ => "all_reduce_perf",
        };
        for ranks in &round.runs {
            lines += &format!("{round_number} {program} {BYTES} {}\n", placement(topology, ranks));
        }
    }
    let rounds = rounds.len().to_string();
    include_str!("run-acceptance.sh").replace("@ROUNDS@", &rounds).replace("@PLAN@\n", &lines)
}

/// The tasks on each host, the hosts, the accelerators of each, and the devices that each is to see.
fn placement(topology: &Topology, ranks: &[u32]) -> String {
    let endpoints =
        Vec::from_iter(ranks.iter().map(|&rank| topology.members.endpoint(DeviceId(rank))));
    let (mut hosts, mut seats, mut visible) = (Vec::new(), Vec::new(), Vec::new());
    for of_host in endpoints.chunk_by(|a, b| (a.run, a.host) == (b.run, b.host)) {
        let (run, last) = (topology.run(&of_host[0]), &of_host[of_host.len() - 1]);
        let host = run.host_name(last.host);
        let by_address = run.system().accelerators_by_address();
        let devices = (0..by_address.len())
            .filter(|&device| of_host.iter().any(|endpoint| endpoint.local == by_address[device]));
        let devices = Vec::from_iter(devices.map(|device| device.to_string()));
        seats.push(format!("{host}:{}-{}", of_host[0].local, last.local));
        visible.push(format!("{host}={}", devices.join("+")));
        hosts.push(host);
    }
    let per_host = ranks.len() / hosts.len();
    format!("{per_host} {}", [hosts, seats, visible].map(|list| list.join(",")).join(" "))
}
