//! The tree view with what it leaves out, and as the JSON of `topoc tree`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::File;
use super::chunks::{Chunks, SpelledIds};
use crate::analyze::tree::edges::{self, Edge};
use crate::analyze::tree::ranks::{self, MOST_ON_A_SWITCH, Rank};
use crate::analyze::tree::{Hosts, Tree};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::plan::Plan;
use crate::topology::{Scope, Topology, View};

pub struct TreeView<'a> {
    pub plan: &'a Plan,
    pub topology: &'a Topology,
    pub tree: Tree,
}

/// The cables at one level, by what they join.
#[derive(Clone, Copy, Default)]
pub struct Cables {
    pub between_children: u64,
    pub up_to_switches: u64,
    pub among_switches: u64,
}

impl Cables {
    pub fn add(&mut self, edge: &Edge) {
        *match (edge.from, edge.to) {
            (_, Some(_)) => &mut self.between_children,
            (Some(_), None) => &mut self.up_to_switches,
            (None, None) => &mut self.among_switches,
        } += u64::from(edge.cables);
    }
}

impl<'a> TreeView<'a> {
    pub fn new(plan: &'a Plan, topology: &'a Topology) -> Result<Self, Diagnostic> {
        Ok(Self { plan, topology, tree: Tree::new(topology, Hosts::Active)? })
    }

    pub fn omissions(&self, levels: &[Cables]) -> Vec<String> {
        let mut omissions = self.tree.omissions.clone();
        if let sideways @ 1.. = levels.iter().map(|level| level.between_children).sum::<u64>() {
            let links = words::count(sideways, "link");
            omissions.push(format!("{links} between siblings are no edges of the tree"));
        }
        let mut loads = self.topology.tiers().iter().flat_map(|tier| &tier.loads);
        if loads.any(|load| load.links.count() > MOST_ON_A_SWITCH as u64) {
            let switch = format!("a switch of over {MOST_ON_A_SWITCH} ranks");
            omissions.push(format!("neighbours that meet only on {switch}"));
        }
        let others = self.plan.fabrics().filter(|other| other.name != self.topology.name);
        omissions.extend(others.map(|other| format!("fabric {}", other.name)));
        omissions
    }

    /// Refuses a topology whose links are too many to hold.
    pub fn json(plan: &'a Plan, topology: &'a Topology) -> Result<File<'a>, Diagnostic> {
        let members = &topology.members;
        let links = topology.links() + members.scale_up_links;
        let is_small = links.max(members.endpoints.into()) <= limits::HELD_CABLES;
        let graph = is_small.then(|| topology.graph(View::Running, Scope::Endpoints)).flatten();
        let graph = graph.ok_or_else(|| {
            let message = format!("{links} links are too many for the JSON of the tree view");
            let help = format!("the limit is {}; the text form needs no list", limits::HELD_CABLES);
            Diagnostic::error("limit::size", message).at(topology.span).help(help)
        })?;
        let view = Self::new(plan, topology)?;
        Ok(File::new("tree.json", move |out| {
            let mut out = Chunks::new(out);
            view.write_levels(&mut out)?;
            const { assert!(limits::HELD_CABLES <= SpelledIds::MOST) };
            // No colour, key or neighbour is larger than the last rank.
            let (ids, mut separator) = (SpelledIds::below(members.endpoints), "");
            out.push("],\"ranks\":[");
            ranks::try_for_each(&view.tree, topology, &graph, |rank| {
                out.push(std::mem::replace(&mut separator, ","));
                write_rank(&mut out, &ids, rank)
            })?;
            out.push("]}\n");
            out.finish()
        }))
    }

    fn write_levels(&self, out: &mut Chunks) -> io::Result<()> {
        #[derive(Serialize)]
        struct Group<'a> {
            name: String,
            parent: Option<u32>,
            edges: &'a [Edge],
        }
        let edges = edges::merged(&self.tree, self.topology);
        let mut cables = vec![Cables::default(); edges.len()];
        for (sum, level_edges) in cables.iter_mut().zip(&edges) {
            for edge in level_edges {
                sum.add(edge);
            }
        }
        let (cluster, fabric) = (json!(self.plan.name), json!(self.topology.name));
        let omissions = json!(self.omissions(&cables));
        write!(
            out.text(),
            r#"{{"schema":1,"cluster":{cluster},"fabric":{fabric},"omissions":{omissions},"levels":["#
        )?;
        for (depth, (level, edges)) in self.tree.levels.iter().zip(&edges).enumerate() {
            out.push(if depth > 0 { ",\n" } else { "\n" });
            write!(out.text(), r#"{{"name":{},"groups":["#, json!(level.name))?;
            let (mut rest, mut separator) = (&edges[..], "");
            for (index, group) in level.groups.iter().enumerate() {
                let count = rest.iter().take_while(|edge| edge.group as usize == index).count();
                let edges = rest.split_off(..count).unwrap_or_default();
                let name = self.tree.group_name(depth, index);
                let parent = (depth > 0).then_some(group.parent);
                out.push_all([std::mem::replace(&mut separator, ","), "\n"]);
                serde_json::to_writer(out.text(), &Group { name, parent, edges })?;
                out.end_item()?;
            }
            out.push("]}");
        }
        Ok(())
    }
}

/// One to a line. Nearly all of the output is these lists of numbers.
fn write_rank(out: &mut Chunks, ids: &SpelledIds, rank: &Rank) -> io::Result<()> {
    fn list(out: &mut Chunks, start: &str, push_items: impl FnOnce(&mut Chunks)) {
        out.push(start);
        push_items(out);
        out.text().pop_if(|last| *last == b',');
        out.push("]");
    }
    out.push("\n{\"rank\":");
    out.push_number(rank.rank);
    out.push(",\"simulator_id\":");
    out.push_number(rank.simulator_id);
    out.push(",\"name\":");
    serde_json::to_writer(out.text(), &rank.name)?;
    list(out, ",\"colours\":[", |out| out.push_ids(ids, &rank.colours));
    list(out, ",\"keys\":[", |out| out.push_ids(ids, &rank.keys));
    list(out, ",\"neighbours\":[", |out| out.push_ids(ids, &rank.neighbours));
    list(out, ",\"weights\":[", |out| {
        rank.weights.iter().for_each(|run| out.push_repeated(run.gbps, run.neighbours))
    });
    out.push("}");
    out.end_item()
}
