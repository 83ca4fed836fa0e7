//! A draft of a cluster.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::facts::Facts;
use crate::diagnostic::Diagnostic;
use crate::units::Rate;
use crate::{Compiler, Design};

/// The NICs that a host has on one fabric.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NicSet {
    /// Port by port.
    pub interfaces: Vec<String>,
    /// Of a NIC.
    pub ports: u32,
    pub rate: Option<Rate>,
}

#[derive(Clone)]
pub enum Seats {
    Hosts(NicSet, Vec<String>),
    Slots(u32),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Model {
    pub name: String,
    pub ports: u32,
    pub speed: Rate,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tier {
    pub model: Option<Model>,
    pub down: Option<u32>,
    pub group: Option<u32>,
    pub count: Option<u32>,
    pub stripes: u32,
    pub links: u32,
    pub uplinks: Option<u32>,
    pub first_uplink: Option<u32>,
    pub speed: Option<Rate>,
    /// Above pods: whether each pod's uplinks run at its own speed instead.
    pub follows_pods: bool,
}

#[derive(Clone)]
pub struct Clos {
    pub planes: u32,
    pub rails: u32,
    /// Of a NIC.
    pub ports: u32,
    pub tiers: Vec<Tier>,
    pub seats: Vec<Seats>,
    /// Hosts that no dump names.
    pub inferred: Vec<String>,
}

pub enum Above {
    Nothing,
    /// With its level.
    Tier(usize, Tier),
    Dragonfly {
        links: u32,
        speed: Option<Rate>,
    },
}

/// Those from each first end of a line to each second.
#[derive(PartialEq, Eq, Hash)]
pub enum Cables {
    Parallel(u32),
    /// One at each of these interfaces of a host.
    At(Vec<String>),
    /// Such a line has no second end.
    Loops(u32),
}

/// A line without its first ends.
#[derive(PartialEq, Eq, Hash)]
pub struct Link {
    pub to: Vec<String>,
    pub cables: Cables,
    pub speed: Option<Rate>,
}

/// Cables one by one, and the hosts that they reach.
#[derive(Default)]
pub struct Listing {
    pub hosts: Vec<(String, NicSet)>,
    /// Each with its first ends.
    pub links: IndexMap<Link, Vec<String>>,
}

pub struct Graph {
    /// The names of each tier's switches.
    pub tiers: Vec<Vec<String>>,
    pub listing: Listing,
    pub is_infiniband: bool,
}

pub enum Shape {
    Clos(Clos),
    Pods {
        pods: Vec<Clos>,
        above: Above,
    },
    /// One for each island.
    Graphs(Vec<Graph>),
}

pub struct Draft {
    /// These four are of the main fabric.
    pub fabric: String,
    pub shape: Shape,
    /// What stands beside the rules.
    pub listed_switches: Vec<String>,
    pub listing: Listing,
    pub others: Vec<Graph>,
    /// The text of the `naming` nodes for switches.
    pub namings: String,
    pub port_pattern: Option<String>,
    pub has_models: bool,
}

pub fn tier_name(level: usize) -> String {
    let name = ["leaf", "spine", "core"].get(level);
    name.map_or(format!("tier{}", level + 1), |name| (*name).to_owned())
}

impl Shape {
    pub fn rules(&self) -> &[Clos] {
        match self {
            Self::Clos(rules) => std::slice::from_ref(rules),
            Self::Pods { pods, .. } => pods,
            Self::Graphs(_) => &[],
        }
    }

    /// Whether it has pods under a tier that are single blocks of leaves, or all alike.
    pub fn is_plain_in_disguise(&self) -> bool {
        let Self::Pods { pods, above: Above::Tier(_, tier) } = self else { return false };
        let is_like_first = |pod: &Clos| {
            pod.rails == pods[0].rails && (pod.tiers.len() == 1 || pod.tiers == pods[0].tiers)
        };
        !tier.follows_pods && pods.iter().all(is_like_first)
    }

    pub fn has_several_rates(&self) -> bool {
        self.rules().iter().flat_map(Clos::host_rates).flatten().collect::<HashSet<_>>().len() > 1
    }
}

impl Clos {
    pub fn host_rates(&self) -> impl Iterator<Item = Option<Rate>> {
        self.seats.iter().filter_map(|seats| {
            if let Seats::Hosts(nics, _) = seats { Some(nics.rate) } else { None }
        })
    }
}

impl Draft {
    pub fn new(shape: Shape, facts: &Facts) -> Self {
        Self {
            fabric: facts.fabric_name.to_owned(),
            shape,
            listed_switches: Vec::new(),
            listing: Listing::default(),
            others: Vec::new(),
            namings: String::new(),
            port_pattern: facts.port_names.as_ref().and_then(|names| names.pattern()),
            has_models: true,
        }
    }
}

pub fn no_draft(cause: &str) -> Diagnostic {
    Diagnostic::error("import::cabling", format!("no declaration states this fabric: {cause}"))
        .help("import each fabric's dumps on their own, or write its rules by hand")
}

pub fn compile(text: &str) -> Result<Design, Diagnostic> {
    let compiled = Compiler::new().compile("the draft", text);
    compiled.map_err(|report| no_draft(&report.diagnostics[0].message))
}
