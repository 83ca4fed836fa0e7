//! What makes a simulator's input a case that runs: a workload on its ranks, and a script.

use std::collections::HashSet;
use std::fmt::Display;

use crate::diagnostic::{Diagnostic, words};
use crate::emit::{File, Job, Output, Simulation};
use crate::limits;
use crate::model::{AcceleratorKind, Collective, PlacedStep};
use crate::topology::{DeviceId, Topology};
use crate::units::Number;

/// The code for a workload that a simulator cannot express, or would not finish.
pub const CANNOT_RUN: &str = "workload::unsupported";

const PRELUDE: &str = include_str!("prelude.sh");

/// `None` without a workload. Then an option in `tuning` is an error, since it would do nothing.
pub fn steps(job: &Job, tuning: &[&str]) -> Result<Option<Vec<PlacedStep>>, Diagnostic> {
    let ranks = job.ranks(job.topology()?)?;
    let Some(steps) = job.steps(&ranks)? else {
        let help = "it tunes a run: declare a `workload`, or pass `--collective`";
        return match tuning.iter().find(|name| job.option(name).is_some()) {
            Some(idle) => Err(job.bad_option(idle, help)),
            None => Ok(None),
        };
    };
    if let Some(send) = steps.iter().find(|step| step.collective == Collective::Send) {
        return Err(refusal(
            job,
            Some(send),
            "it has no send",
            "use `astra-ns3` or `astra-analytical`",
        ));
    }
    if !ranks.is_all_of(job.topology()?) {
        let reason = "it runs every rank of the cluster, in the order of the declaration";
        return Err(refusal(
            job,
            None,
            reason,
            "declare only the job's hosts, or use `topoc estimate`",
        ));
    }
    let collectives: u64 = steps.iter().map(|step| u64::from(step.repeat)).sum();
    if job.iteration().is_none() && collectives > limits::COLLECTIVES.into() {
        let reason =
            format!("it has {collectives} collectives, and the limit is {}", limits::COLLECTIVES);
        return Err(refusal(job, None, &reason, "lower `batch=`, and multiply the time"));
    }
    let mut checked = HashSet::new();
    for step in steps.iter().filter(|step| checked.insert(step.groups)) {
        check_step(job, step)?;
    }
    Ok(Some(steps))
}

/// The same for ASTRA-sim, which is given only the collectives, and needs a byte for each member.
pub fn steps_alone(
    job: &Job,
    tuning: &[&str],
    notes: &mut Vec<Diagnostic>,
) -> Result<Option<Vec<PlacedStep>>, Diagnostic> {
    let Some(mut steps) = steps(job, tuning)? else { return Ok(None) };
    raise_sizes(job, &mut steps, |step| step.groups.size.into(), notes);
    notes.extend(remarks(job));
    if let Some(iteration) = job.iteration() {
        let message = format!(
            "{}: the collectives run one after another, without the file's {:.3} s of computing",
            job.name(),
            iteration.compute_seconds()
        );
        notes.push(Diagnostic::warning("emit::dropped", message).help("`simai` keeps it"));
    }
    Ok(Some(steps))
}

/// What became of the parts of a workload file that a case does not hold.
pub fn remarks(job: &Job) -> Vec<Diagnostic> {
    let remarks = job.iteration().into_iter().flat_map(|iteration| &iteration.remarks);
    let note = |remark| Diagnostic::note("emit::dropped", format!("{}: {remark}", job.name()));
    remarks.map(note).collect()
}

pub fn raise_sizes(
    job: &Job,
    steps: &mut [PlacedStep],
    least_bytes: impl Fn(&PlacedStep) -> u64,
    notes: &mut Vec<Diagnostic>,
) {
    let (mut raised, mut largest) = (0, 0);
    for step in steps {
        let least = least_bytes(step);
        if step.bytes < least {
            raised += step.repeat;
            largest = largest.max(least - step.bytes);
            step.bytes = least;
        }
    }
    if raised > 0 {
        let message = format!(
            "{}: raised {} by up to {largest} bytes, to a size that it can run",
            job.name(),
            words::count(raised, "collective")
        );
        notes.push(Diagnostic::note("emit::approximated", message));
    }
}

fn check_step(job: &Job, step: &PlacedStep) -> Result<(), Diagnostic> {
    let groups = 0..job.topology()?.members.endpoints / step.groups.size;
    let members = groups.map(|number| step.groups.members(number).collect());
    let labels = step.span.map(|span| (span, String::new()));
    check_partners(job, members).map_err(|error| error.labels(labels))
}

/// Refuses endpoints that do not talk over the one fabric that a case holds. Each list of `partners`
/// is in rising order.
pub fn check_partners(
    job: &Job,
    partners: impl Iterator<Item = Vec<u32>>,
) -> Result<(), Diagnostic> {
    let topology = job.topology()?;
    let grids = job.plan()?.grids_within(topology);
    if !topology.is_split() && grids.is_none() {
        return Ok(());
    }
    for members in partners {
        for neighbours in members.windows(2) {
            if topology.is_split() && !topology.members.are_in_one_pod(neighbours) {
                let reason = format!(
                    "a group spans pods, which nothing in fabric `{}` joins: {}",
                    topology.name,
                    pair(topology, [neighbours[0], neighbours[1]])
                );
                let way_out = "keep each group within a pod, or choose another `fabric=`";
                return Err(refusal(job, None, &reason, way_out));
            }
            // The ranks of a slice talk over its grid, and not through their NICs.
            if let Some(grids) = grids.filter(|grids| grids.members.are_in_one_pod(neighbours)) {
                let reason = format!(
                    "ranks of one pod would talk over fabric `{}`, and this case holds only `{}`",
                    grids.name, topology.name
                );
                let way_out = "simulate the steps within the pods, and those with one rank in each, \
                               as two workloads without `fabric=`, and add the times";
                return Err(refusal(job, None, &reason, way_out));
            }
        }
    }
    Ok(())
}

pub fn refusal(job: &Job, step: Option<&PlacedStep>, reason: &str, way_out: &str) -> Diagnostic {
    Diagnostic::error(CANNOT_RUN, format!("{} cannot run this workload: {reason}", job.name()))
        .labels(step.and_then(|step| Some((step.span?, String::new()))))
        .help(way_out)
}

/// Neither packet simulator recovers from every lost packet.
pub fn check_lossless(job: &Job, has_workload: bool) -> Result<Option<Diagnostic>, Diagnostic> {
    let classes = &job.topology()?.classes;
    if classes.iter().all(|class| class.quality.error_rate.0 == Number::ZERO) {
        return Ok(None);
    }
    let (cause, help) =
        ("with an error rate, a lost packet can stall the run for good", "remove `error-rate=`");
    if has_workload {
        return Err(refusal(job, None, cause, help));
    }
    Ok(Some(
        Diagnostic::warning("emit::reader-limit", format!("{}: {cause}", job.name())).help(help),
    ))
}

/// One simulator's script.
pub struct Runner {
    pub script: &'static str,
    /// The usual name of the simulator's binary.
    pub program: &'static str,
    /// What follows the prelude.
    pub body: &'static [&'static str],
}

impl Runner {
    /// Adds the script, which runs in a folder of links to the other files. The links have the usual
    /// names, so a name from `file=` appears nowhere but quoted in the script.
    pub fn add_script(&self, job: &Job, files: &mut Vec<File>, variables: &[(&str, &dyn Display)]) {
        let quoted = |usual: &str| {
            shlex::try_quote(&job.file_name(usual)).map(String::from).unwrap_or_default()
        };
        let without_head =
            |text: &'static str| text.split_once("\n\n").map_or(text, |parts| parts.1);
        let Self { script, program, body } = self;
        let mut text = format!(
            "#!/bin/sh\n# Written by topoc. Its last line of output is the simulated time in ns.\n\
             # Usage: {script} PATH/TO/{program}\nprogram={program}\nfolder={}\n",
            quoted(&script.replace(".sh", ".out"))
        );
        for (name, value) in variables {
            text += &format!("{name}={value}\n");
        }
        text += &format!("\n{}\n", without_head(PRELUDE));
        for file in files.iter() {
            text += &format!("ln -s ../{} {}\n", quoted(file.name()), file.name());
        }
        for part in *body {
            text += &format!("\n{}", without_head(part));
        }
        files.push(File::script(script, text));
    }

    pub fn output<'a>(
        &self,
        job: &Job,
        files: Vec<File<'a>>,
        notes: Vec<Diagnostic>,
    ) -> Result<Output<'a>, Diagnostic> {
        let topology = job.topology()?;
        let script = files.iter().any(File::is_executable).then(|| job.file_name(self.script));
        let (output, ranks, program) = (job.name(), topology.members.endpoints, self.program);
        let simulation = Simulation { output, ranks, noun: noun(topology), script, program };
        Ok(Output { files, notes, simulation: Some(simulation) })
    }
}

fn noun(topology: &Topology) -> &'static str {
    let kinds = topology.members.active_runs().map(|run| run.system().accelerators.as_ref());
    let kinds: Option<Vec<_>> = kinds.map(|accelerators| Some(accelerators?.model.kind)).collect();
    match kinds {
        Some(kinds) if kinds.iter().all(|&kind| kind == AcceleratorKind::Gpu) => "GPU",
        Some(_) => "accelerator",
        None => "endpoint",
    }
}

pub fn names(topology: &Topology, endpoints: &[u32]) -> String {
    words::list(endpoints.iter().map(|&id| topology.device_name(DeviceId(id))))
}

pub fn pair(topology: &Topology, endpoints: [u32; 2]) -> String {
    endpoints.map(|id| names(topology, &[id])).join(" and ")
}
