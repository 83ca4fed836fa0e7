//! `slurm-nodes`: node lines, for `Include` in slurm.conf.

use super::{
    HEADER, detected_type, detects_gpus, gpus, host_lines, note_once, socket_level, sockets,
};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output};
use crate::model::{Level, Role, System};
use crate::units::IdSet;

pub const EMITTER: Emitter = Emitter {
    name: "slurm-nodes",
    files: &["nodes.conf"],
    options: &["sockets", "memory-percent", "devices"],
    prepare,
};

/// Slurm drains a node that has less than `RealMemory`, and Linux keeps a few percent to itself.
const MEMORY_PERCENT: u64 = 95;

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (lines, level) = (host_lines(job)?, socket_level(job)?);
    let percent = job.number("memory-percent", 1..=100)?.map_or(MEMORY_PERCENT, u64::from);

    let (mut text, mut notes) = (HEADER.to_owned(), Vec::new());
    if lines.iter().any(|(group, _)| gpus(group.system()).is_some()) {
        text += "GresTypes=gpu\n";
    }
    if level == Level::Numa {
        text += "SlurmdParameters=numa_node_as_socket\n";
    }
    for (group, hosts) in lines {
        let system = group.system();
        text += &format!("NodeName={hosts}{}", processors(system, level));
        if let Some(memory) = system.layout.memory {
            let mebibytes = (memory.value.0 >> 20) * percent / 100;
            text += &format!(" RealMemory={}", mebibytes.max(1));
        }
        if let Some((gpus, kind)) = gpus(system) {
            let kind =
                if detects_gpus(job) { detected_type(&gpus.model, &kind) } else { Some(kind) };
            let kind = kind.map_or(String::new(), |kind| format!(":{kind}"));
            text += &format!(" Gres=gpu{kind}:{}", gpus.count.value);
        }
        if group.is(Role::Standby) {
            text += " State=DRAIN Reason=standby";
        }
        text += "\n";
        remark(job, system, level, &mut notes);
    }
    Ok(Output::new(vec![File::text("nodes.conf", text)], notes))
}

fn processors(system: &System, level: Level) -> String {
    let Some((cpu, cores)) = system.layout.cpu.as_ref().and_then(|cpu| Some((cpu, cpu.cores?)))
    else {
        return String::new();
    };
    let threads = cpu.threads_per_core();
    let mut text = match sockets(system, level) {
        Some((sockets, each)) => {
            format!(" Sockets={sockets} CoresPerSocket={each} ThreadsPerCore={threads}")
        }
        None => format!(" CPUs={}", cores.value * threads),
    };
    if let Some(reserved) = &cpu.reserved {
        // Slurm's own CPU ids run through the threads of each core.
        let ids: IdSet =
            reserved.value.iter().flat_map(|core| core * threads..(core + 1) * threads).collect();
        text += &format!(" CpuSpecList={ids}");
    }
    text
}

/// Notes what the line assumes or leaves out.
fn remark(job: &Job, system: &System, level: Level, notes: &mut Vec<Diagnostic>) {
    let (name, cpu) = (words::quote(&system.name), system.layout.cpu.as_ref());
    let sockets = format!("`cpu {}=`", level.property());
    let undeclared = [
        (cpu.and_then(|cpu| cpu.cores).is_none(), "`cpu cores=`"),
        (cpu.and_then(|cpu| cpu.regions(level)).is_none(), sockets.as_str()),
        (cpu.and_then(|cpu| cpu.threads).is_none(), "`cpu threads=`"),
        (system.layout.memory.is_none(), "`memory`"),
    ];
    let undeclared = words::list(undeclared.iter().filter(|part| part.0).map(|part| part.1));
    if !undeclared.is_empty() {
        let message =
            format!("slurm-nodes lacks {undeclared} for {name}, so Slurm's defaults apply");
        let help = "they are 1 CPU, 1 thread and 1 MiB: declare the host, or `topoc import hwloc`";
        note_once(notes, Diagnostic::warning("emit::assumed", message).at(system.span).help(help));
    }
    if system.layout.memory.is_some() && job.option("memory-percent").is_none() {
        let message =
            format!("slurm-nodes gives {MEMORY_PERCENT}% of the declared memory as RealMemory");
        let help = "Slurm drains a node that reports less; `memory-percent=` sets the share";
        note_once(notes, Diagnostic::note("emit::approximated", message).help(help));
    }
    if system.accelerators.is_some() && gpus(system).is_none() {
        let message =
            format!("slurm-nodes leaves out the accelerators of {name}: they are not GPUs");
        note_once(notes, Diagnostic::note("emit::dropped", message));
    }
}
