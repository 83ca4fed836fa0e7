//! `slurm-topology`: topology.conf for the tree or the block plugin, or topology.yaml.

use indexmap::IndexMap;
use serde::Serialize;

use super::{HEADER, JOINERS, host_lines};
use crate::analyze::tree::{Hosts, Level, LevelKind, Tree};
use crate::diagnostic::Diagnostic;
use crate::emit::schedulers::{groups_of_hosts, left_out, losses, word};
use crate::emit::{self, Emitter, File, Job, Output};
use crate::limits;
use crate::model::Role;
use crate::plan::Plan;
use crate::topology::{Hierarchy, Topology};
use crate::units::Hostlist;

pub const EMITTER: Emitter = Emitter {
    name: "slurm-topology",
    files: &["topology.conf", "topology.yaml"],
    options: &["fabric", "plugin", "format"],
    prepare,
};

/// Slurm takes block sizes up to the base times 2^15.
const BLOCK_LEVELS: u32 = 16;

/// An entry of topology.yaml. Slurm requires `topology` to be its first key.
#[derive(Serialize)]
struct Entry {
    topology: String,
    cluster_default: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Switches>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Blocks>,
}

#[derive(Serialize)]
struct Switches {
    switches: Vec<Switch>,
}

/// It has nodes or children, never both.
#[derive(Serialize)]
struct Switch {
    switch: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    children: Option<String>,
}

#[derive(Serialize)]
struct Blocks {
    block_sizes: Vec<usize>,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
struct Block {
    block: String,
    nodes: String,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let is_block = job.choice("plugin", &[("tree", false), ("block", true)])?;
    let is_yaml = job.choice("format", &[("conf", false), ("yaml", true)])?;
    let topology = job.topology()?;
    let mut tree = Tree::new(topology, Hosts::WithStandby)?;
    let is_forest = are_islands(job.plan()?, topology);
    if is_forest {
        tree.omissions.retain(|omission| omission != Hierarchy::PODS_APART);
    }
    host_lines(job)?;
    let (mut entries, mut notes) = (Vec::new(), Vec::new());
    if is_yaml || !is_block {
        notes.extend(losses(job, topology, &tree)?);
        let name = if topology.name.is_empty() { "cluster" } else { &topology.name };
        let (topology, tree) = (word(name, JOINERS), Some(switches(&tree, is_forest)?));
        entries.push(Entry { topology, cluster_default: !is_block, tree, block: None });
    }
    match blocks(job, topology, &tree) {
        Some((blocks, remarks)) if is_yaml || is_block => {
            let (topology, block) = ("scale-up".to_owned(), Some(blocks));
            entries.push(Entry { topology, cluster_default: is_block, tree: None, block });
            notes.extend(remarks);
        }
        Some(_) => {
            let message = "slurm-topology's tree does not show the scale-up domains";
            let help = "`plugin=block` writes those instead, and `format=yaml` both";
            notes.push(Diagnostic::note("emit::dropped", message).help(help));
        }
        None if is_block => {
            let reason = "blocks are scale-up domains of several hosts, and there are none";
            let help = "declare them with `scale-up ... hosts=18`, or use `plugin=tree`";
            return Err(job.cannot_hold(reason, help).at(topology.span));
        }
        None => {}
    }
    let file = match is_yaml {
        true => File::text("topology.yaml", format!("{HEADER}{}", emit::yaml(&entries))),
        false => File::text("topology.conf", conf(&entries[0])),
    };
    Ok(Output::new(vec![file], notes))
}

fn conf(entry: &Entry) -> String {
    let plugin = if entry.block.is_some() { "block" } else { "tree" };
    let mut text = format!("{HEADER}# slurm.conf needs TopologyPlugin=topology/{plugin}\n");
    for Switch { switch, nodes, children } in entry.tree.iter().flat_map(|tree| &tree.switches) {
        text.extend(nodes.iter().map(|nodes| format!("SwitchName={switch} Nodes={nodes}\n")));
        text.extend(children.iter().map(|below| format!("SwitchName={switch} Switches={below}\n")));
    }
    if let Some(Blocks { block_sizes, blocks }) = &entry.block {
        text.extend(blocks.iter().map(|b| format!("BlockName={} Nodes={}\n", b.block, b.nodes)));
        let sizes: Vec<_> = block_sizes.iter().map(usize::to_string).collect();
        text += &format!("BlockSizes={}\n", sizes.join(","));
    }
    text
}

/// Whether no fabric joins any two pods of this one. Slurm keeps a job under one root, so these get
/// a root each.
fn are_islands(plan: &Plan, topology: &Topology) -> bool {
    let joins_pods = |other: &Topology| {
        let mut pods = other.members.runs.iter().filter_map(|run| run.line.pod.as_ref());
        let first = pods.next();
        !other.is_split() && pods.any(|pod| Some(pod) != first)
    };
    topology.is_split() && !plan.fabrics().any(joins_pods)
}

/// A switch for each group of the fabric, from the leaves up.
fn switches(tree: &Tree, is_forest: bool) -> Result<Switches, Diagnostic> {
    let above_hosts = tree.levels.iter().filter(|level| {
        level.kind == LevelKind::Fabric || level.kind == LevelKind::Cluster && !is_forest
    });
    let mut levels: Vec<&Level> = above_hosts.rev().collect();
    // A level that joins nothing would only slow the scheduler.
    levels.dedup_by_key(|level| level.groups.len());
    let count: u64 = levels.iter().map(|level| level.groups.len() as u64).sum();
    if count > limits::NAMED_DEVICES {
        let error = Diagnostic::error("limit::size", format!("Slurm would get {count} switches"));
        return Err(error.help(format!("the limit is {}", limits::NAMED_DEVICES)));
    }

    let (mut switches, mut stems) = (Vec::new(), Vec::<String>::new());
    // What the next level joins: each name, with one of its hosts.
    let mut below: Vec<_> = tree.hosts.iter().map(|host| host.name.clone()).zip(0..).collect();
    for (height, level) in levels.into_iter().enumerate() {
        let stem = Some(word(&level.name, JOINERS)).filter(|s| s.len() <= 48 && !stems.contains(s));
        stems.push(stem.unwrap_or_else(|| format!("level-{height}")));
        let group_of: Vec<usize> = groups_of_hosts(tree, level).collect();
        let mut members = vec![Vec::new(); level.groups.len()];
        below.drain(..).for_each(|(name, host)| members[group_of[host]].push((name, host)));
        for (index, members) in members.iter().enumerate() {
            let Some(&(_, first_host)) = members.first() else { continue };
            let switch = format!("{}-{index}", stems[height]);
            let list = Some(Hostlist::compress(members.iter().map(|member| &member.0)));
            let (nodes, children) = if height == 0 { (list, None) } else { (None, list) };
            below.push((switch.clone(), first_host));
            switches.push(Switch { switch, nodes, children });
        }
    }
    Ok(Switches { switches })
}

/// A block for each scale-up domain of several hosts, with what that leaves out.
fn blocks(job: &Job, topology: &Topology, tree: &Tree) -> Option<(Blocks, Vec<Diagnostic>)> {
    let (mut domains, mut outside) = (IndexMap::<u32, Vec<&str>>::new(), Vec::new());
    for host in &tree.hosts {
        let run = topology.run(&host.endpoint);
        match run.is(Role::Active) && run.system().hosts_per_domain() > 1 {
            true => domains.entry(run.domain_of(host.endpoint.host)).or_default().push(&host.name),
            false => outside.push(host.name.clone()),
        }
    }
    let base = domains.values().map(Vec::len).min()?;
    let doublings = (0..BLOCK_LEVELS).take_while(|k| 1 << k <= domains.len());
    let block =
        |(nth, hosts)| Block { block: format!("domain-{nth}"), nodes: Hostlist::compress(hosts) };
    let blocks = Blocks {
        block_sizes: doublings.map(|k| base << k).collect(),
        blocks: domains.values().enumerate().map(block).collect(),
    };
    let mut notes = Vec::from_iter(left_out(job, outside.into_iter(), "that are in no block"));
    if domains.values().any(|hosts| hosts.len() != base) {
        let message =
            format!("the domains differ in size, and Slurm plans with the smallest: {base}");
        notes.push(Diagnostic::note("emit::approximated", message));
    }
    if domains.len() > 2 {
        let message =
            "Slurm forms larger blocks from consecutive domains, whatever the fabric joins";
        notes.push(Diagnostic::note("emit::approximated", message));
    }
    Some((blocks, notes))
}
