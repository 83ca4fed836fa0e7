//! What discovery tools say is plugged into what. Each reader is a pure function of text, and
//! takes time and memory in proportion to it.

mod ibnetdiscover;
mod lldp;

use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Ibnetdiscover,
    Lldp,
}

#[derive(Debug)]
pub struct Dump {
    pub file: String,
    pub tool: Tool,
    /// For LLDP, the first is the one that wrote the file.
    pub devices: Vec<Device>,
    pub cables: Vec<Cable>,
}

#[derive(Debug)]
pub struct Device {
    /// A GUID or chassis id. Empty for the writer of an LLDP file.
    pub id: String,
    pub name: String,
    pub kind: DeviceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Switch {
        ports: u32,
    },
    /// One NIC, named `HOST DEVICE` by convention.
    Adapter,
    /// A host or a switch: LLDP does not reliably say which.
    Chassis,
}

#[derive(Debug)]
pub struct Cable {
    pub ends: [End; 2],
    pub rate: Option<Rate>,
}

#[derive(Debug)]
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
}

/// A fault in a dump, on a line that counts from 1.
struct Malformed {
    line: usize,
    cause: String,
}

/// Reads the output of `ibnetdiscover`, or of `lldpcli -f json show neighbors`. The latter does
/// not say who wrote it, so the last part of `file`, less its extension, does.
pub fn parse(file: &str, text: &str) -> Result<Dump, Diagnostic> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (tool, read, help) = if text.trim_start().starts_with('{') {
        let path = std::path::Path::new(file);
        let writer = path.file_stem().unwrap_or_default().to_string_lossy();
        let help =
            "save all that `lldpcli -f json show neighbors` prints, one file for each device";
        (Tool::Lldp, lldp::parse(&writer, text), help)
    } else {
        let help = "save all that `ibnetdiscover` prints to stdout, without `-p` or `-l`; \
                    for Ethernet, `lldpcli -f json show neighbors`";
        (Tool::Ibnetdiscover, ibnetdiscover::parse(text), help)
    };
    let (devices, cables) = read.map_err(|Malformed { line, cause }| {
        Diagnostic::error("cabling::dump", format!("{}:{line}: {cause}", words::clip(file, 200)))
            .number("line", line as u64)
            .help(help)
    })?;
    Ok(Dump { file: file.to_owned(), tool, devices, cables })
}
