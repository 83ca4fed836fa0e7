//! A draft of a cluster.

use foldhash::HashSet;

use super::site::Site;
use crate::syntax::writing::quoted;
use crate::units::Rate;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct System {
    /// Port by port.
    pub interfaces: Vec<String>,
    /// Of a NIC.
    pub ports: u32,
    pub rate: Option<Rate>,
}

#[derive(Clone)]
pub enum Seats {
    Hosts(System, Vec<String>),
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

pub struct Link {
    pub from: Vec<String>,
    pub to: Vec<String>,
    pub count: u32,
    pub speed: Option<Rate>,
}

pub struct Graph {
    pub seats: Vec<Seats>,
    /// The names of each tier's switches.
    pub tiers: Vec<Vec<String>>,
    pub links: Vec<Link>,
}

pub enum Shape {
    Clos(Clos),
    Pods { pods: Vec<Clos>, above: Above },
    Graph(Graph),
}

pub struct Draft {
    pub shape: Shape,
    /// Beside the rules.
    pub links: Vec<Link>,
    /// Their text.
    pub namings: Vec<String>,
    /// Hosts that the dumps name and no rule seats.
    pub left_out: Vec<String>,
    pub fabric: &'static str,
    pub has_models: bool,
}

impl Shape {
    pub fn rules(&self) -> &[Clos] {
        match self {
            Self::Clos(rules) => std::slice::from_ref(rules),
            Self::Pods { pods, .. } => pods,
            Self::Graph(_) => &[],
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
        let rate =
            |seats| if let &Seats::Hosts(System { rate, .. }, _) = seats { rate } else { None };
        self.seats().into_iter().filter_map(rate).collect::<HashSet<_>>().len() > 1
    }

    fn seats(&self) -> Vec<&Seats> {
        match self {
            Self::Graph(graph) => graph.seats.iter().collect(),
            _ => self.rules().iter().flat_map(|rules| &rules.seats).collect(),
        }
    }
}

impl Draft {
    pub fn new(site: &Site, shape: Shape) -> Self {
        let names = shape
            .seats()
            .into_iter()
            .flat_map(|seats| if let Seats::Hosts(_, names) = seats { &names[..] } else { &[] });
        let seated: HashSet<&String> = names.collect();
        let left_out = site
            .hosts
            .iter()
            .map(|host| &host.name)
            .filter(|name| !seated.contains(name))
            .cloned()
            .collect();
        let ports = site.port_names.as_ref().and_then(|names| names.pattern());
        let namings =
            Vec::from_iter(ports.map(|pattern| format!("naming ports={}\n", quoted(&pattern))));
        let fabric = if site.is_infiniband { "ib" } else { "net" };
        Self { shape, links: Vec::new(), namings, left_out, fabric, has_models: true }
    }

    pub fn without_models(&mut self) -> &Self {
        self.has_models = false;
        self
    }
}
