//! What discovery tools, and other tools' plans, say is plugged into what. Each reader is a pure
//! function of text, and takes time and memory in proportion to it. A `Network` merges the files.

mod agreement;
mod infiniband;
mod lldp;
mod network;
mod ptm;
mod slurm;

pub use agreement::require_agreement;
pub use infiniband::join_chips;
pub use network::{Network, Plug, Wire};

use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Ibnetdiscover,
    Lldp,
    /// The `topology.dot` of Cumulus Linux's PTM.
    Ptm,
    /// A `topology.conf`.
    Slurm,
}

#[derive(Clone, Debug)]
pub struct Dump {
    pub file: String,
    pub tool: Tool,
    /// For LLDP, the first is the one that wrote the file.
    pub devices: Vec<Device>,
    pub cables: Vec<Cable>,
    /// Lines in which the tool says that something did not answer.
    pub warnings: u64,
    /// Cables that should be listed at both ends, and are not. The file is then an excerpt.
    pub one_sided: u64,
}

#[derive(Clone, Debug)]
pub struct Device {
    /// A GUID or chassis id. Empty where the file gives none.
    pub id: String,
    pub name: String,
    pub kind: DeviceKind,
    /// Empty where the file gives none.
    pub model: String,
    /// For one chip of a director or an XDR switch, where it sits: `L33/U1`.
    pub chip: Option<String>,
    /// Whether it is an adapter with the `HOST DEVICE` of another, as on a cloned host.
    pub has_namesake: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Switch {
        /// Those that take a cable. 0 if that is not known.
        ports: u32,
    },
    /// One NIC, named `HOST DEVICE` by convention.
    Adapter,
    /// Between InfiniBand subnets.
    Router,
    /// A host or a switch. LLDP does not reliably say which, so a declaration overrules this.
    Chassis { seems_a_host: bool },
}

#[derive(Clone, Debug)]
pub struct Cable {
    pub ends: [End; 2],
    /// LLDP's is what the port claims, which drivers often get wrong.
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug)]
pub struct End {
    /// An index into `devices`.
    pub device: usize,
    pub port: PortId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PortId {
    /// From 1.
    Number(u32),
    Name(String),
    /// It cannot be compared with a planned port, as on a director's line card.
    Label(String),
}

/// A device such as `mlx5_0` or `eth1`, and its port from 1.
pub type Interface<'a> = (&'a str, u32);

/// A fault in a dump, on a line that counts from 1.
struct Malformed {
    line: usize,
    cause: String,
}

impl Tool {
    /// Whether its files say what should be, and not what is.
    pub fn writes_plans(self) -> bool {
        matches!(self, Self::Ptm | Self::Slurm)
    }
}

impl Dump {
    fn new(tool: Tool, devices: Vec<Device>, cables: Vec<Cable>) -> Self {
        Self { file: String::new(), tool, devices, cables, warnings: 0, one_sided: 0 }
    }
}

impl Device {
    fn new(id: &str, name: &str, kind: DeviceKind) -> Self {
        let [id, name] = [id, name].map(str::to_owned);
        Self { id, name, kind, model: String::new(), chip: None, has_namesake: false }
    }

    /// What LLDP files mean one device by.
    pub fn short_key(&self) -> String {
        short_key(&self.name)
    }

    /// An adapter's two halves of `HOST DEVICE`. Anything else is all name.
    pub fn host_and_adapter(&self) -> (&str, &str) {
        let split =
            self.name.split_once(char::is_whitespace).filter(|_| self.kind == DeviceKind::Adapter);
        split.map_or((&self.name, ""), |(host, adapter)| (host, adapter.trim()))
    }

    /// Whether it is an adapter whose description names no host, such as the one from its firmware.
    pub fn is_nameless(&self) -> bool {
        const MAKERS: [&str; 7] =
            ["Mellanox", "NVIDIA", "QLogic", "Intel", "InfiniPath", "ConnectX", "Technologies"];
        let (host, adapter) = self.host_and_adapter();
        let is_prose = adapter.contains(char::is_whitespace);
        self.kind == DeviceKind::Adapter
            && (self.has_namesake
                || ["", "localhost", "(none)", "@", &self.id].contains(&short_name(host))
                || host.starts_with("HCA-")
                || MAKERS.contains(&host)
                || is_prose && MAKERS.iter().any(|maker| adapter.contains(maker)))
    }

    pub fn interface<'a>(&'a self, port: &'a PortId) -> Interface<'a> {
        match port {
            PortId::Name(name) | PortId::Label(name) => (name, 1),
            PortId::Number(port) => (self.host_and_adapter().1, *port),
        }
    }
}

impl std::fmt::Display for PortId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "port {number}"),
            Self::Name(name) | Self::Label(name) => f.write_str(name),
        }
    }
}

/// A name without its domain. An address has none.
pub fn short_name(name: &str) -> &str {
    match name.split_once('.') {
        Some((short, _)) if name.parse::<core::net::Ipv4Addr>().is_err() => short,
        _ => name,
    }
}

/// A name without case or domain, to compare it with others.
pub fn short_key(name: &str) -> String {
    short_name(name).to_lowercase()
}

/// A cable's ends as near and far, from each of them.
pub fn both_ways<T: Copy>([a, b]: [T; 2]) -> [[T; 2]; 2] {
    [[a, b], [b, a]]
}

/// Dumps that agree with each other, with each switch of several chips as one.
pub fn with_whole_switches(dumps: Vec<Dump>) -> Result<Vec<Dump>, Diagnostic> {
    let dumps = Vec::from_iter(dumps.into_iter().map(|dump| join_chips(&dump).unwrap_or(dump)));
    require_agreement(&Vec::from_iter(&dumps))?;
    Ok(dumps)
}

/// The tool whose format `text` starts in.
pub fn recognize(text: &str) -> Option<Tool> {
    let is_comment =
        |line: &&str| line.is_empty() || line.starts_with('#') || line.starts_with("//");
    let first = text.lines().map(str::trim).find(|line| !is_comment(line))?;
    let tools = [
        (Tool::Lldp, lldp::starts(first)),
        (Tool::Ptm, ptm::starts(first)),
        (Tool::Slurm, slurm::starts(first)),
        (Tool::Ibnetdiscover, infiniband::starts(first)),
    ];
    tools.into_iter().find(|tool| tool.1).map(|tool| tool.0)
}

/// Reads a file in any of the formats. LLDP's do not say who wrote them, so the last part of
/// `file`, less its extension, does.
pub fn parse(file: &str, text: &str) -> Result<Dump, Diagnostic> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (read, help) = match recognize(text) {
        Some(Tool::Lldp) => {
            let writer = std::path::Path::new(file).file_stem().unwrap_or_default();
            let help = "save all that `lldpctl` or `lldpcli -f json show neighbors` prints, or on \
                        Arista `show lldp neighbors detail | json`, one file for each device";
            (lldp::parse(&writer.to_string_lossy(), text), help)
        }
        Some(Tool::Ptm) => {
            (ptm::parse(text), "write each cable as \"leaf1\":\"swp1\" -- \"gpu1\":\"eth1\"")
        }
        Some(Tool::Slurm) => (
            slurm::parse(text),
            "give the tree's `SwitchName=` lines, as `scontrol show topology` does",
        ),
        Some(Tool::Ibnetdiscover) | None => {
            let help = "save all that `ibnetdiscover` prints, with or without `-p`; for Ethernet, \
                        `lldpcli -f json show neighbors`";
            (infiniband::parse(text), help)
        }
    };
    let dump = read.map_err(|Malformed { line, cause }| {
        Diagnostic::error("cabling::dump", format!("{}:{line}: {cause}", words::clip(file, 200)))
            .number("line", line as u64)
            .help(help)
    })?;
    Ok(Dump { file: file.to_owned(), ..dump })
}

fn last_line(text: &str) -> usize {
    text.lines().count().max(1)
}
