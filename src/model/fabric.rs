//! The rules of each kind of fabric.

use std::sync::Arc;

use super::{LinkQuality, SwitchModel};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::units::{Hostlist, Oversubscription, Rate, Shape};

#[derive(Debug)]
pub struct Fabric {
    pub name: String,
    pub span: Span,
    /// The group of NICs that it cables.
    pub nics: Option<Spanned<String>>,
    pub rules: Rules,
}

#[derive(Debug)]
pub enum Rules {
    Clos(Clos),
    Torus(Torus),
    Dragonfly(Box<Dragonfly>),
    Graph(Graph),
}

#[derive(Clone, Debug)]
pub struct Clos {
    pub rails: Spanned<u32>,
    pub planes: Spanned<u32>,
    pub planes_by: PlanesBy,
    /// From the hosts upward; never empty.
    pub tiers: Vec<Tier>,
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

#[derive(Debug)]
pub struct Graph {
    pub switches: Vec<GraphSwitches>,
    pub links: Vec<GraphLink>,
}

#[derive(Debug)]
pub struct GraphSwitches {
    pub tier: String,
    pub span: Span,
    pub names: Hostlist,
    pub model: Option<Arc<SwitchModel>>,
}

#[derive(Debug)]
pub struct GraphLink {
    pub span: Span,
    pub from: Spanned<Ends>,
    pub to: Spanned<Ends>,
    pub count: u32,
    pub speed: Spanned<Rate>,
    pub quality: LinkQuality,
}

#[derive(Debug)]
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
/// are the same list, every two of it once.
pub fn pairs<'a, T: Ord + Copy>(
    sources: &'a [T],
    targets: &'a [T],
) -> impl Iterator<Item = (T, T)> + 'a {
    let is_mesh = sources.len() > 1 && sources == targets;
    sources.iter().enumerate().flat_map(move |(index, &a)| {
        targets[if is_mesh { index + 1 } else { 0 }..].iter().map(move |&b| (a.min(b), a.max(b)))
    })
}

/// The error for a `link` whose pair stood `earlier`, or else has equal ends.
pub fn bad_pair(from: &str, to: &str, site: Span, earlier: Option<Span>) -> Diagnostic {
    let Some(earlier) = earlier else {
        let error = Diagnostic::error("graph::end", format!("this links {from} to itself"));
        return error.at(site).help("a link joins two different ends");
    };
    Diagnostic::repeated(
        "graph::duplicate",
        &format!("the link between {from} and {to}"),
        earlier,
        site,
    )
    .help("a link serves both directions; for parallel links give one `count=`")
}
