//! What makes a simulator's input a case that runs: a workload on its ranks, and a script.

use crate::diagnostic::{Diagnostic, words};
use crate::emit::{File, Job, Output, Simulation};
use crate::model::{AcceleratorKind, PlacedStep};
use crate::topology::Topology;
use crate::units::Number;

/// The code for a workload that a simulator cannot express, or would not finish.
pub const CANNOT_RUN: &str = "workload::unsupported";

const PRELUDE: &str = include_str!("prelude.sh");

/// `None` without a workload. Then an option in `tuning` is an error, since it would do nothing.
pub fn steps(job: &Job, tuning: &[&str]) -> Result<Option<Vec<PlacedStep>>, Diagnostic> {
    let ranks = job.topology()?.members.endpoints;
    match (job.workload()?, tuning.iter().find(|name| job.option(name).is_some())) {
        (None, Some(idle)) => {
            Err(job
                .bad_option(idle, "it tunes a run: declare a `workload`, or pass `--collective`"))
        }
        (None, None) => Ok(None),
        (Some(workload), _) => {
            let steps = workload.place(ranks)?;
            steps.iter().try_for_each(|step| check_within_pods(job, step))?;
            Ok(Some(steps))
        }
    }
}

fn check_within_pods(job: &Job, step: &PlacedStep) -> Result<(), Diagnostic> {
    let topology = job.topology()?;
    if topology.holds(step.groups, topology.members.endpoints) {
        return Ok(());
    }
    let reason =
        format!("{} spans pods, which nothing in fabric `{}` joins", step.groups, topology.name);
    Err(refusal(
        job,
        Some(step),
        &reason,
        "keep each group within a pod, or choose another `fabric=`",
    ))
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
    pub fn add_script(&self, job: &Job, files: &mut Vec<File>, variables: &[(&str, u64)]) {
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
        text.extend(variables.iter().map(|(name, value)| format!("{name}={value}\n")));
        text += &format!("\n{}\n", without_head(PRELUDE));
        text.extend(
            files.iter().map(|own| format!("ln -s ../{} {}\n", quoted(own.name()), own.name())),
        );
        text.extend(body.iter().map(|part| format!("\n{}", without_head(part))));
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
    let kinds: Option<Vec<_>> = kinds.map(|own| Some(own?.model.kind)).collect();
    match kinds {
        Some(kinds) if kinds.iter().all(|&kind| kind == AcceleratorKind::Gpu) => "GPU",
        Some(_) => "accelerator",
        None => "endpoint",
    }
}

pub fn names(topology: &Topology, endpoints: &[u32]) -> String {
    words::list(endpoints.iter().map(|&id| topology.device_name(crate::topology::DeviceId(id))))
}

pub fn pair(topology: &Topology, endpoints: [u32; 2]) -> String {
    endpoints.map(|id| names(topology, &[id])).join(" and ")
}
