//! What one file lists, before anything is known of the others.

use std::sync::Arc;

use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// `ibnetdiscover` or `iblinkinfo`.
    Infiniband,
    Lldp,
    /// The `topology.dot` of Cumulus Linux's PTM.
    Ptm,
    /// A `topology.conf` or a `topology.yaml`.
    Slurm,
}

#[derive(Clone, Debug)]
pub struct Dump {
    pub file: String,
    pub tool: Tool,
    /// For LLDP, the first is the one that wrote the file.
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    /// Lines in which the tool says that something did not answer.
    pub warnings: u64,
    /// Links that should be listed at both ends, and are not. The file is then an excerpt.
    pub one_sided: u64,
    /// What else the user must know of the file. It follows the file's name in a sentence.
    pub caveat: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// A GUID or chassis id. Empty where the file gives none.
    pub id: String,
    pub name: String,
    pub kind: NodeKind,
    /// Empty where the file gives none.
    pub model: String,
    /// For one chip of a director or an XDR switch, where it sits: `L33/U1`.
    pub chip: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Switch {
        /// Those that take a cable.
        ports: Option<u32>,
    },
    /// One NIC, named `HOST DEVICE` by convention.
    Adapter,
    /// Between InfiniBand subnets.
    Router,
    /// A whole host or switch.
    Chassis(Claim),
}

/// What a file says that a chassis is. A later one counts for more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    #[default]
    Nothing,
    /// LLDP's capabilities. A host that runs containers has these too.
    Forwards,
    Station,
    /// The rest are stated by a plan.
    Host,
    Switch,
    ManagementSwitch,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub ends: [LinkEnd; 2],
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug)]
pub struct LinkEnd {
    /// An index into `nodes`.
    pub node: usize,
    pub port: Port,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, derive_more::Display)]
pub enum Port {
    /// From 1.
    #[display("port {_0}")]
    Number(u32),
    Name(Arc<str>),
    /// It cannot be compared with a planned port, as on a director's line card.
    Label(Arc<str>),
}

/// A fault in a dump, on a line that counts from 1.
pub struct Malformed {
    pub line: usize,
    pub cause: String,
}

impl Tool {
    /// Whether its files say what should be, and not what is.
    pub fn writes_plans(self) -> bool {
        matches!(self, Self::Ptm | Self::Slurm)
    }
}

impl Dump {
    pub(super) fn new(tool: Tool, nodes: Vec<Node>, links: Vec<Link>) -> Self {
        Self { file: String::new(), tool, nodes, links, warnings: 0, one_sided: 0, caveat: None }
    }
}

impl Node {
    pub(super) fn new(id: &str, name: &str, kind: NodeKind) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), kind, model: String::new(), chip: None }
    }
}

impl Link {
    /// Its ends as near and far, from each of them.
    pub fn both_ways(&self) -> [[&LinkEnd; 2]; 2] {
        let [a, b] = &self.ends;
        [[a, b], [b, a]]
    }
}

impl Port {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl Malformed {
    pub fn at<T>(line: usize, cause: impl Into<String>) -> Result<T, Self> {
        Err(Self { line, cause: cause.into() })
    }
}

pub fn last_line(text: &str) -> usize {
    text.lines().count().max(1)
}
