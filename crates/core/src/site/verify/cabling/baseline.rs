//! `accept` nodes that cover today's findings, and no more than those.
//!
//! If leaf3 and leaf7 each lack one cable to spine1 and one to spine2, the four findings are first
//! joined by their far ends, and then by their near ones: `on="leaf[3,7]" to="spine[1-2]" cables=1`.

use indexmap::{IndexMap, IndexSet};

use super::item::Subject;
use super::verdict::{CablingVerdict, OpenFinding};
use crate::syntax::writing::{Line, quoted_list};
use crate::units::{Rate, natural_order};
use crate::verify::finding::Code;

/// Keeps a list of names well below the limit on a text.
const NAMES_IN_A_NODE: usize = 400;

/// Every device of `on` has as many such cables to every device of `to`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    code: Code,
    on: Vec<String>,
    to: Vec<String>,
    cables: Option<u64>,
    speed: Option<Rate>,
    /// Tomorrow such a cable could seem to be a lost uplink in the wrong place, and must not hide that.
    only_extra: bool,
}

impl CablingVerdict<'_> {
    pub fn accept_nodes(&self) -> String {
        let mut by_ends = IndexMap::<_, Node>::new();
        for open in &self.open {
            let node = Node::new(open, &open.subjects[0]);
            by_ends.entry(node.ends()).and_modify(|known| known.absorb(&node)).or_insert(node);
        }
        for open in &self.open {
            for subject in &open.subjects[1..] {
                let node = Node::new(open, subject);
                by_ends.entry(node.ends()).and_modify(|known| known.absorb(&node));
            }
        }
        // A headcount's list of hosts is one far end, and joins no other.
        let nodes = by_ends.into_values();
        let nodes = join(nodes, |node| (node.to.len() == 1).then_some(&mut node.to));
        let mut nodes = join(nodes, |node| (!node.on.is_empty()).then_some(&mut node.on));
        nodes.sort_by_key(|node| (node.code.name(), !node.to.is_empty()));
        nodes.iter().map(Node::text).collect()
    }
}

/// Makes one node of those that differ only in the list that `varying` gives.
fn join(
    nodes: impl IntoIterator<Item = Node>,
    varying: impl Fn(&mut Node) -> Option<&mut Vec<String>>,
) -> Vec<Node> {
    let mut joined = IndexMap::<Node, IndexSet<String>>::new();
    for mut node in nodes {
        // A name stays in the key, so that it differs from a node without the list.
        let names = varying(&mut node).map(|names| std::mem::replace(names, vec![String::new()]));
        joined.entry(node).or_default().extend(names.into_iter().flatten());
    }
    let mut nodes = Vec::new();
    for (mut node, names) in joined {
        if let Some(list) = varying(&mut node) {
            *list = Vec::from_iter(names);
            list.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
        }
        nodes.push(node);
    }
    nodes
}

impl Node {
    fn new(open: &OpenFinding, subject: &Subject) -> Self {
        let code = open.code;
        let mut ends = subject.ends.each_ref().map(|end| end.names[..end.written].to_vec());
        ends.sort_by_key(Vec::is_empty);
        // Naming every such cable would bury the rest.
        if [Code::OtherPort, Code::UnseenCable].contains(&code) {
            ends = Default::default();
        }
        let [on, to] = ends;
        let is_whole_device = subject.ends[1].names.is_empty() && !on.is_empty();
        let cables = if is_whole_device { None } else { Some(subject.cables) };
        let speed = if code == Code::SlowCable { subject.rate } else { None };
        Self { code, on, to, cables, speed, only_extra: code == Code::JoinsPlanes && open.is_extra }
    }

    fn ends(&self) -> (Code, Vec<String>, Vec<String>) {
        (self.code, self.on.clone(), self.to.clone())
    }

    fn absorb(&mut self, other: &Self) {
        self.cables = self.cables.zip(other.cables).map(|(a, b)| a + b);
        self.only_extra &= other.only_extra;
        self.speed = self.speed.min(other.speed);
    }

    fn text(&self) -> String {
        let is_absent = self.code == Code::MissingCable && self.to.is_empty();
        let reason = match self.code {
            Code::MissingCable if is_absent => "was absent",
            Code::MissingCable => "was down",
            Code::ExtraCable => "was there, and is not declared",
            Code::NoDump => "was in no dump",
            Code::SlowCable => "was slow",
            Code::OtherPort => "harmless: the devices are right",
            Code::SwitchName => "had another's name",
            Code::UnseenCable => "could not be seen",
            _ => "was miswired",
        };
        let only = if is_absent { Some("absent") } else { self.only_extra.then_some("extra") };
        let list =
            |names: &[String]| if names.is_empty() { None } else { Some(quoted_list(names)) };
        let line = |on: &[String]| {
            Line::new(format!("accept \"{}\"", self.code.name()))
                .with("on", list(on))
                .with("to", list(&self.to))
                .with("cables", self.cables.filter(|&cables| cables > 0))
                .with("speed", self.speed.map(|speed| format!("\"{speed}\"")))
                .with("only", only)
                .with("reason", Some(format!("\"{reason}\"")))
                .indented(0)
        };
        if self.on.is_empty() {
            line(&[])
        } else {
            self.on.chunks(NAMES_IN_A_NODE).map(line).collect()
        }
    }
}
