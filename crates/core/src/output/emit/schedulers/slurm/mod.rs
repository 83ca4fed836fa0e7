//! Slurm's configuration. Its files have no quoting, so a name is made safe or refused.

pub mod gres;
pub mod nodes;
pub mod topology;

use crate::diagnostic::{Diagnostic, words};
use crate::emit::Job;
use crate::model::{Accelerator, AcceleratorKind, Accelerators, Level, System};
use crate::topology::HostGroup;
use crate::units::Hostlist;

const HEADER: &str = "# Written by topoc. Edit the declaration, not this file.\n";
const JOINERS: &[char] = &['-', '_', '.'];

/// The `hosts` lines, each with its hostlist. Refuses a name that Slurm would read as something else.
fn host_lines<'a>(job: &Job<'a>) -> Result<Vec<(&'a HostGroup, String)>, Diagnostic> {
    let is_plain = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || JOINERS.contains(&c))
            && !["DEFAULT", "ALL"].iter().any(|keyword| name.eq_ignore_ascii_case(keyword))
            && name.len() <= 64
    };
    let mut lines = Vec::new();
    for group in &job.plan()?.hosts {
        let Some(names) = &group.names else { continue };
        if let Some(name) = names.iter().find(|name| !is_plain(name)) {
            let reason = format!("Slurm cannot have a node named {}", words::quote(&name));
            let span = group.line.names.as_ref().map_or(group.line.span, |names| names.span);
            let help =
                "use up to 64 letters, digits, `-`, `_` and `.`, and neither ALL nor DEFAULT";
            return Err(job.cannot_hold(&reason, help).at(span));
        }
        lines.push((group, Hostlist::compress(names.iter())));
    }
    Ok(lines)
}

/// A system's GPUs, with their GRES type.
fn gpus(system: &System) -> Option<(&Accelerators, String)> {
    let gpus = system.accelerators.as_ref().filter(|a| a.model.kind == AcceleratorKind::Gpu)?;
    let name = super::word(&gpus.model.name, JOINERS);
    // In `--gres=gpu:4090`, Slurm would take the type for a count.
    let is_count = name.trim_end_matches(['k', 'm', 'g', 't', 'p']).parse::<u64>().is_ok();
    Some((gpus, if is_count { format!("gpu{name}") } else { name }))
}

/// An option as an `emit` node of another output gives it.
fn stated_for<'a>(job: &Job<'a>, output: &str, option: &str) -> Option<&'a str> {
    let mut nodes = job.model.emits.iter().filter(|emit| emit.enabled && emit.name.value == output);
    nodes.find_map(|emit| Some(emit.options.get(option)?.value.as_str()))
}

/// Whether Slurm finds the GPUs itself. An `emit` node for gres.conf says so for nodes.conf too.
fn detects_gpus(job: &Job) -> bool {
    job.option("devices").or(stated_for(job, gres::EMITTER.name, "devices")) == Some("auto")
}

/// Slurm keeps a GPU that it has found only if its type is a part of the driver's name for it. `kind`
/// is the usual type. `None` if none is sure to be.
fn detected_type(model: &Accelerator, kind: &str) -> Option<String> {
    let models: Vec<String> =
        model.models.as_ref()?.value.iter().map(|name| name.to_lowercase()).collect();
    // The driver may have other signs between two words.
    let is_in_all = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_ascii_alphanumeric())
            && models.iter().all(|name| name.contains(word))
    };
    let words = models.iter().flat_map(|name| name.split([' ', '-']));
    let with_digits = words.filter(|word| word.contains(char::is_numeric));
    [kind].into_iter().chain(with_digits).find(is_in_all).map(str::to_owned)
}

/// What Slurm is to count as a socket. The node and GRES files must agree, so an `emit` node for
/// either sets it for both.
fn socket_level(job: &Job) -> Result<Level, Diagnostic> {
    let level = job.choice("sockets", &[("package", Level::Package), ("numa", Level::Numa)])?;
    let other = if job.name() == gres::EMITTER.name { nodes::EMITTER } else { gres::EMITTER };
    match (job.option("sockets"), stated_for(job, other.name, "sockets")) {
        (Some(given), Some(stated)) if given != stated => {
            Err(job.bad_option("sockets", "give slurm-nodes and slurm-gres the same `sockets=`"))
        }
        (None, Some("numa")) => Ok(Level::Numa),
        _ => Ok(level),
    }
}

/// The sockets of a host and the cores of each, if the declaration tells both.
fn sockets(system: &System, level: Level) -> Option<(u32, u32)> {
    let cpu = system.layout.cpu.as_ref()?;
    let (sockets, cores) = (cpu.regions(level)?.value, cpu.cores?.value);
    cores.is_multiple_of(sockets).then_some((sockets, cores / sockets))
}

/// Adds a note unless it is there, as it will be where two `hosts` lines share a system.
fn note_once(notes: &mut Vec<Diagnostic>, note: Diagnostic) {
    if !notes.contains(&note) {
        notes.push(note);
    }
}
