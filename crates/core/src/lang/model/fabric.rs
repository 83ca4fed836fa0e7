//! The rules of each kind of fabric.

use std::sync::Arc;

use super::{LinkQuality, Pod, SwitchModel};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::units::{Hostlist, Oversubscription, Rate, Shape, worded};

#[derive(Clone, Debug)]
pub struct Fabric {
    pub name: String,
    pub span: Span,
    /// The groups of NICs that it cables, with commas between them.
    pub nics: Option<Spanned<String>>,
    /// The `nics=` of the other fabrics.
    pub claimed: Vec<String>,
    pub rules: Rules,
    pub exceptions: Exceptions,
    pub routing: Option<Spanned<Routing>>,
}

worded! {
    /// How the fabric chooses paths.
    #[non_exhaustive]
    pub enum Routing {
        /// Spreads traffic as capacity permits, on a dragonfly over detours too.
        Adaptive = "adaptive",
        /// The same, over shortest paths only.
        Minimal = "minimal",
        /// Hashes each flow onto one shortest path.
        Ecmp = "ecmp",
    }
}

impl Fabric {
    /// One that names no NICs and has no exceptions.
    pub fn new(name: &str, span: Span, rules: Rules) -> Self {
        Self {
            name: name.to_owned(),
            span,
            nics: None,
            claimed: Vec::new(),
            rules,
            exceptions: Exceptions::default(),
            routing: None,
        }
    }
}

/// What a fabric in tiers has beside its rules.
#[derive(Clone, Debug, Default)]
pub struct Exceptions {
    pub switches: Vec<GraphSwitches>,
    pub links: Vec<ExtraLink>,
    /// The copies of a pod are alike, so its own links join only switches of its rules.
    pub is_in_pod: bool,
}

impl Exceptions {
    pub fn is_empty(&self) -> bool {
        self.switches.is_empty() && self.links.is_empty()
    }
}

/// A `link` or a `loop` in a fabric in tiers.
#[derive(Clone, Debug)]
pub struct ExtraLink {
    pub span: Span,
    pub ends: [Spanned<Hostlist>; 2],
    pub count: u32,
    /// The ports of each host that take the cables.
    pub interfaces: Option<Spanned<Hostlist>>,
    /// Both ends are then the same list.
    pub is_loop: bool,
    /// Without one, that of the slower end.
    pub speed: Option<Spanned<Rate>>,
    pub quality: LinkQuality,
}

#[derive(Clone, Debug)]
pub enum Rules {
    Clos(Clos),
    Torus(Torus),
    Dragonfly(Box<Dragonfly>),
    Graph(Graph),
    Direct(Direct),
    Pods(Pods),
}

/// The fabrics of one name in the pods, and what the cluster continues them with.
#[derive(Clone, Debug)]
pub struct Pods {
    pub fabrics: Vec<(Arc<Pod>, Arc<Fabric>)>,
    pub joint: Option<Joint>,
}

#[derive(Clone, Debug)]
pub enum Joint {
    /// From the pods upward; never empty.
    Tiers(Vec<Tier>),
    /// From every pod to every other.
    Global { links: Spanned<u32>, speed: Option<Spanned<Rate>>, quality: LinkQuality },
}

/// What a fabric that continues a Clos fabric asks of its top tier.
#[derive(Clone, Copy, Debug)]
pub struct Above {
    pub speed: Option<Spanned<Rate>>,
    pub uplinks: Uplinks,
}

#[derive(Clone, Copy, Debug)]
pub enum Uplinks {
    /// As its oversubscription needs, in bundles of so many.
    InBundles(u32),
    /// So many `links` to each of the other pods, in each plane.
    Global { links: Spanned<u32>, others: u32 },
}

/// Switches that each have hosts, and are linked to each other in a pattern.
#[derive(Clone, Debug)]
pub struct Direct {
    pub pattern: DirectPattern,
    pub switch: Option<Arc<SwitchModel>>,
    pub down: Spanned<u32>,
    /// Between two neighbours.
    pub links: u32,
    pub speed: Option<Spanned<Rate>>,
    pub quality: LinkQuality,
}

#[derive(Clone, Debug)]
pub enum DirectPattern {
    HyperX(Spanned<Shape>),
    /// With its q.
    SlimFly(Spanned<u32>),
}

#[derive(Clone, Debug)]
pub struct Clos {
    pub rails: Spanned<u32>,
    pub planes: Spanned<u32>,
    pub planes_by: PlanesBy,
    /// From the hosts upward; never empty.
    pub tiers: Vec<Tier>,
    pub above: Option<Above>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanesBy {
    Port,
    Nic,
}

/// What is `None` is sized or takes its default.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    pub span: Span,
    pub switch: Option<Arc<SwitchModel>>,
    pub down: Option<Spanned<u32>>,
    pub spare: Option<Spanned<u32>>,
    pub group: Option<Spanned<u32>>,
    pub count: Option<Spanned<u32>>,
    pub stripes: Option<Spanned<u32>>,
    pub links: Option<Spanned<u32>>,
    pub uplinks: Option<Spanned<u32>>,
    /// Its port, counted from 1.
    pub first_uplink: Option<Spanned<u32>>,
    /// Between the two leaves of a dual-ToR pair.
    pub peer_links: Option<Spanned<u32>>,
    pub oversubscription: Option<Spanned<Oversubscription>>,
    pub speed: Option<Spanned<Rate>>,
    pub quality: LinkQuality,
}

#[derive(Clone, Debug)]
pub struct Torus {
    /// `torus`, `mesh` or `ring`.
    pub kind: &'static str,
    /// `None` for one ring of all the endpoints.
    pub shape: Option<Spanned<Shape>>,
    /// The box that one host's chips form. Without one, they follow each other along the axes.
    pub host_shape: Option<Shape>,
    pub wrap: Wrap,
    /// Where `twist=#true` stands.
    pub twist: Option<Span>,
    pub speed: Rate,
    pub links: u32,
    pub quality: LinkQuality,
}

/// Which axes join their last place to their first.
#[derive(Clone, Debug)]
pub enum Wrap {
    All,
    None,
    /// All, if the shape is made of 4x4x4 cubes, as on TPU v4 and v5p.
    WholeCubes,
    /// Those of this length, as on TPU v5e and v6e.
    AtLength(u32),
    Axes(Vec<bool>),
}

impl Wrap {
    pub fn applies(&self, lengths: &[u32], axis: usize) -> bool {
        match self {
            Self::All => true,
            Self::None => false,
            Self::WholeCubes => lengths.iter().all(|length| length.is_multiple_of(4)),
            Self::AtLength(length) => lengths[axis] == *length,
            Self::Axes(wraps) => wraps[axis],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dragonfly {
    pub switch: Option<Arc<SwitchModel>>,
    /// Of groups. Without one, there are as many as the hosts fill.
    pub count: Option<Spanned<u32>>,
    pub usual_group: DragonflyGroup,
    /// Empty where all are usual.
    pub groups: Vec<DragonflyGroup>,
    pub down: Spanned<u32>,
    /// Between two switches of a group.
    pub local_links: u32,
    /// Between two groups.
    pub global_links: Option<Spanned<u32>>,
    /// On one switch.
    pub global_ports: Option<Spanned<u32>>,
    /// Of links between switches.
    pub speed: Option<Spanned<Rate>>,
    pub quality: LinkQuality,
    pub global_quality: LinkQuality,
}

#[derive(Clone, Copy, Debug)]
pub struct DragonflyGroup {
    pub count: u32,
    /// Without a number, as many as fit.
    pub hosts: Option<Spanned<u32>>,
    pub switches: Spanned<u32>,
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub switches: Vec<GraphSwitches>,
    pub links: Vec<GraphLink>,
}

#[derive(Clone, Debug)]
pub struct GraphSwitches {
    pub tier: String,
    pub span: Span,
    pub names: Hostlist,
    pub model: Option<Arc<SwitchModel>>,
}

#[derive(Clone, Debug)]
pub struct GraphLink {
    pub span: Span,
    pub from: Spanned<Ends>,
    pub to: Spanned<Ends>,
    pub count: u32,
    /// The ports of each host that take the cables.
    pub interfaces: Option<Spanned<Hostlist>>,
    /// Both ends are then the same list.
    pub is_loop: bool,
    pub speed: Spanned<Rate>,
    pub quality: LinkQuality,
}

#[derive(Clone, Debug)]
pub enum Ends {
    /// Of endpoints.
    Numbers(Hostlist),
    Names(Hostlist),
}

impl Ends {
    pub fn list(&self) -> &Hostlist {
        let (Self::Numbers(list) | Self::Names(list)) = self;
        list
    }
}

/// The pairs that one `link` joins, lower end first: each source with each target, or where both
/// are the same list, every two of it once. A `loop` joins each source to itself.
pub fn pairs<'a, T: Ord + Copy>(
    sources: &'a [T],
    targets: &'a [T],
    is_loop: bool,
) -> impl Iterator<Item = (T, T)> + 'a {
    let is_mesh = sources.len() > 1 && sources == targets;
    sources.iter().enumerate().flat_map(move |(index, &source)| {
        let targets = match (is_loop, is_mesh) {
            (true, _) => &targets[index..=index],
            (_, true) => &targets[index + 1..],
            _ => targets,
        };
        targets.iter().map(move |&target| (source.min(target), source.max(target)))
    })
}

/// The error for a `link` whose pair stood `earlier`, or else has equal ends.
pub fn bad_pair(from: &str, to: &str, site: Span, earlier: Option<Span>) -> Diagnostic {
    let Some(earlier) = earlier else {
        let help = "a link joins two different ends";
        return site.error("graph::end", format!("this links {from} to itself")).help(help);
    };
    let what = format!("the link between {from} and {to}");
    Diagnostic::repeated("graph::duplicate", &what, earlier, site)
        .help("a link serves both directions; for parallel links give one `count=`")
}
