//! What a kind of fabric gives: its wiring, and its structure.
//!
//! Switches are numbered from 0 here, tier by tier.

use std::any::Any;

use super::{Endpoint, Grid, Hierarchy, Link, Members, PodFabric, Port, Tier};
use crate::diagnostic::Span;
use crate::units::{Figure, Rate};

/// The switches and links of a fabric, generated on request.
pub trait Wiring {
    fn tiers(&self) -> &[Tier];

    /// Appends the links that start at `endpoint`, a shared NIC's for each of its accelerators.
    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>);

    /// `None` for a fabric without switches.
    fn switches(&self) -> Option<&dyn Switches> {
        None
    }

    /// How many hosts of a run, from that of `endpoint` on, link to the same switches.
    fn hosts_alike(&self, _endpoint: &Endpoint) -> u32 {
        1
    }

    /// The repetition that starts at `endpoint`, whose host has `per_host` endpoints.
    fn repetition(&self, endpoint: &Endpoint, per_host: u32) -> Option<Repetition> {
        let repeats = (endpoint.local == 0).then(|| self.hosts_alike(endpoint))?;
        Some(Repetition { devices: per_host, repeats })
    }
}

/// The part of a wiring that only a fabric with switches has.
pub trait Switches {
    fn place(&self, switch: u32) -> Place;

    /// A name that stays the same as the cluster grows.
    fn default_name(&self, switch: u32) -> String;

    /// Appends the links from a switch to those with higher numbers.
    fn links(&self, switch: u32, out: &mut Vec<Link>);

    fn port(&self, switch: u32, lane: u32) -> Port;

    /// Where it stands once the switches that `grow-to=` defers are there. `None` if none is.
    fn at_final_size(&self, _switch: u32) -> Option<FinalPlace> {
        None
    }

    /// How many switches, from this one on, link to the same switches.
    fn alike(&self, _switch: u32) -> u32 {
        1
    }
}

/// One kind of fabric, planned.
pub trait Fabric: Wiring + Any + Send + Sync {
    fn structure(&self) -> &Structure;

    /// The nested groups that its rules give. `None` where only the links can tell.
    fn hierarchy(&self) -> Option<Hierarchy<'_>>;

    /// Empty unless it is made of the fabrics of pods.
    fn pods(&self) -> &[PodFabric] {
        &[]
    }

    /// What to change, where a check has failed.
    fn advise(&self, problem: Problem, members: &Members) -> Advice;

    /// What becomes of its cables in `grown`, which is this fabric with more hosts at the end.
    fn cables_in(&self, _grown: &dyn Fabric) -> Growth {
        Growth::MovesCables
    }
}

/// From the least change to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    KeepsCables,
    /// Those between switches stay. The hosts are seated anew, so only their links can tell.
    ReseatsHosts,
    MovesCables,
}

impl Growth {
    /// From whether the cables between switches stay, and whether those of the hosts are sure to.
    pub fn of(trunks_stay: bool, hosts_stay: bool) -> Self {
        match (trunks_stay, hosts_stay) {
            (true, true) => Self::KeepsCables,
            (true, false) => Self::ReseatsHosts,
            (false, _) => Self::MovesCables,
        }
    }
}

/// Consecutive devices that repeat a unit. From each unit to the next, every link keeps its class
/// and rate, and its ends gain a constant.
#[derive(Clone, Copy)]
pub struct Repetition {
    /// In one unit.
    pub devices: u32,
    pub repeats: u32,
}

/// A switch's place in its fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub tier: usize,
    /// By its number in the cluster.
    pub pod: Option<u32>,
    pub plane: u32,
    /// Counted through the pods.
    pub block: u32,
    /// Within its block and plane.
    pub index: u32,
    /// On the first tier of a Clos fabric.
    pub rail: Option<u32>,
    pub side: u32,
}

/// What deferred switches change of a switch's place. Names go by this.
#[derive(Clone, Copy)]
pub struct FinalPlace {
    /// Within its tier.
    pub nth: u32,
    pub block: u32,
}

/// What the rules of a fabric tell without a look at its links. Faults may make any of it untrue.
#[derive(Clone)]
pub struct Structure {
    /// For display only; `arrangement` is what code asks.
    pub kind: &'static str,
    pub arrangement: Arrangement,
    pub rails: u32,
    pub planes: u32,
    /// Whether endpoints are wired to each other, and so pass traffic on.
    pub endpoints_forward: bool,
    /// Whether it is made of pods that nothing joins, so that paths are wanted only within each.
    pub pods_stand_apart: bool,
    /// Whether a cable joins two ports of one switch. Such cables are only in the installed view.
    pub has_loops: bool,
    /// Whether it is built for routes by way of a third switch, as a dragonfly is.
    pub takes_detours: bool,
    /// The number of pieces, where the rules prove that any two endpoints that need a path share one.
    pub pieces: Option<u32>,
    /// Where a theorem gives it exactly.
    pub bisection: Option<Rate>,
    pub diameter: Option<Figure<u32>>,
}

#[derive(Clone)]
pub enum Arrangement {
    /// Each tier links only to the one below it.
    Tiers,
    /// The blocks of one tier are joined to each other.
    Groups,
    /// Every switch has hosts, and is a block of its own. Their numbers have digits of these lengths.
    Direct(Vec<u32>),
    Grid(Grid),
    /// A grid in each pod.
    Grids,
    /// Any devices may be linked, or none.
    Irregular,
}

impl Structure {
    /// One of which nothing more is known.
    pub fn new(kind: &'static str, arrangement: Arrangement) -> Self {
        Self {
            kind,
            takes_detours: matches!(arrangement, Arrangement::Groups | Arrangement::Direct(_)),
            arrangement,
            rails: 1,
            planes: 1,
            endpoints_forward: false,
            pods_stand_apart: false,
            has_loops: false,
            pieces: None,
            bisection: None,
            diameter: None,
        }
    }

    pub fn grid(&self) -> Option<&Grid> {
        match &self.arrangement {
            Arrangement::Grid(grid) => Some(grid),
            _ => None,
        }
    }

    /// Whether further hosts would find their places by rule.
    pub fn can_grow(&self) -> bool {
        use Arrangement::{Direct, Groups, Tiers};
        matches!(self.arrangement, Tiers | Groups | Direct(_)) && !self.pods_stand_apart
    }

    /// Whether its links are the chips' own.
    pub fn is_of_grids(&self) -> bool {
        matches!(self.arrangement, Arrangement::Grid(_) | Arrangement::Grids)
    }
}

#[derive(Clone, Copy)]
pub enum Problem {
    /// The switches of this tier have too few.
    Ports { tier: usize },
    /// Some endpoints have no path to each other.
    Reach,
}

/// A fabric's own account of why a check failed.
#[derive(Default)]
pub struct Advice {
    pub labels: Vec<(Span, String)>,
    pub help: String,
    /// Where fewer hosts may mend it too: better help, from a sentence on how many would fit.
    pub with_capacity: Option<Wording>,
}

/// The words around such a sentence.
pub struct Wording {
    pub before: String,
    pub after: &'static str,
}

impl Advice {
    pub fn new(help: impl Into<String>) -> Self {
        Self { help: help.into(), ..Self::default() }
    }

    pub fn labelled(self, labels: impl IntoIterator<Item = (Span, String)>) -> Self {
        Self { labels: Vec::from_iter(labels), ..self }
    }

    pub fn or_with_capacity(self, before: String, after: &'static str) -> Self {
        Self { with_capacity: Some(Wording { before, after }), ..self }
    }
}
