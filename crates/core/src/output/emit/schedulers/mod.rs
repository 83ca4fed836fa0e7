//! Files for Slurm and Kueue. Both take a hierarchy, which the tree view supplies.

pub mod kueue;
pub mod slurm;

use super::Job;
use crate::analyze::tree::{Level, Tree};
use crate::diagnostic::{Diagnostic, words};
use crate::topology::Topology;
use crate::units::Hostlist;

/// The index, at `level`, of each host's group.
fn groups_of_hosts<'a>(tree: &'a Tree, level: &'a Level) -> impl Iterator<Item = usize> {
    tree.hosts.iter().map(|host| level.of_rank[host.first_rank] as usize)
}

/// What a hierarchy over `topology` does not show.
fn losses(job: &Job, topology: &Topology, tree: &Tree) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut notes = Vec::new();
    if !tree.omissions.is_empty() {
        let omissions = tree.omissions.join("; ");
        let message = format!("{} holds a tree, and cannot show: {omissions}", job.name());
        notes.push(Diagnostic::note("emit::merged", message));
    }
    let plan = job.plan()?;
    let others: Vec<_> = plan.fabrics().filter(|other| other.name != topology.name).collect();
    if !others.is_empty() {
        let (name, others) = (&topology.name, words::list(others.iter().map(|other| &other.name)));
        let message = format!("{} follows fabric {name}, and leaves out: {others}", job.name());
        notes.push(Diagnostic::note("emit::dropped", message).help("choose one with `fabric=`"));
    }
    let members = &topology.members.runs;
    let outside =
        plan.hosts.iter().filter(|g| members.iter().all(|run| run.line.span != g.line.span));
    let outside = outside.flat_map(|group| &group.names).flat_map(|names| names.iter());
    notes.extend(left_out(job, outside, "that are not on that fabric"));
    Ok(notes)
}

fn left_out(job: &Job, hosts: impl Iterator<Item = String>, why: &str) -> Option<Diagnostic> {
    let hosts = Some(Hostlist::compress(hosts)).filter(|hosts| !hosts.is_empty())?;
    let message = format!("{} leaves out hosts {why}: {}", job.name(), words::clip(&hosts, 200));
    Some(Diagnostic::note("emit::dropped", message))
}

/// `name` as lower-case letters, digits and inner `joiners`, in at most 63 bytes: what Slurm takes
/// as a word and Kubernetes as a label's value.
fn word(name: &str, joiners: &[char]) -> String {
    const LONGEST: usize = 63;
    let is_kept = |c: char| c.is_ascii_alphanumeric() || joiners.contains(&c);
    let mapped: String =
        name.chars().map(|c| if is_kept(c) { c.to_ascii_lowercase() } else { '-' }).collect();
    let trimmed = mapped.trim_matches(|c: char| !c.is_ascii_alphanumeric());
    if (1..=LONGEST).contains(&trimmed.len()) {
        return trimmed.to_owned();
    }
    // FNV-1a, as NVIDIA's topograph shortens label values.
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("x{:x}", name.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
