//! PCI addresses, which identify devices, and what tells one kind of device from another.

use std::fmt;
use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::worded;
use crate::diagnostic::words;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
)]
#[display("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")]
#[serde(try_from = "String", into = "String")]
pub struct Pci {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

/// An address as a declaration gives it: `c1`, `0004:c1`, `c1:00.1` or `0004:c1:00.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciPattern {
    domain: Option<u32>,
    bus: u8,
    device_and_function: Option<(u8, u8)>,
}

worded! {
    #[derive(Deserialize)]
    pub enum Vendor {
        Nvidia = "nvidia",
        Amd = "amd",
        Intel = "intel",
    }
}

/// A product, by its vendor and device: `10de:2330`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{vendor:04x}:{device:04x}")]
pub struct PciId {
    pub vendor: u16,
    pub device: u16,
}

worded! {
    #[derive(Deserialize)]
    pub enum LinkLayer {
        Infiniband = "infiniband",
        Ethernet = "ethernet",
    }
}

/// Each generation of PCIe: its rate in GT/s as Linux spells it, and the MB/s of one lane.
pub const PCIE_GENERATIONS: [(&str, u32); 6] =
    [("2.5", 250), ("5.0", 500), ("8.0", 985), ("16.0", 1969), ("32.0", 3938), ("64.0", 7563)];

impl PciId {
    fn is_of(self, vendor: Vendor) -> bool {
        Vendor::from_pci_id(self.vendor) == Some(vendor)
    }

    pub fn is_mi300_or_later(self) -> bool {
        self.is_of(Vendor::Amd) && matches!(self.device, 0x74a0..=0x74bf | 0x75a0..=0x75bf)
    }

    /// A GPU on a superchip or an APU, whose PCIe link carries no data: GH200, GB200, GB300, GB10 and
    /// MI300A.
    pub fn is_joined_to_its_cpu(self) -> bool {
        self.is_of(Vendor::Nvidia)
            && matches!(self.device, 0x2342 | 0x2348 | 0x2941 | 0x31c2 | 0x31c3 | 0x2e12)
            || self.is_of(Vendor::Amd) && self.device == 0x74a0
    }

    /// AMD's graphics cards do, unlike its Instinct GPUs.
    pub fn drops_lanes_when_idle(self) -> bool {
        let is_instinct =
            self.is_mi300_or_later() || matches!(self.device, 0x66a0..=0x66af | 0x7380..=0x741f);
        self.is_of(Vendor::Amd) && !is_instinct
    }

    pub fn parse(text: &str) -> Option<Self> {
        let hex = |digits: &str| {
            if digits.len() == 4 { u16::from_str_radix(digits, 16).ok() } else { None }
        };
        let (vendor, device) = text.split_once(':')?;
        Some(Self { vendor: hex(vendor)?, device: hex(device)? })
    }
}

impl Pci {
    /// The address of function 0, which the ports of one card have in common.
    pub fn card(self) -> Self {
        Self { function: 0, ..self }
    }
}

impl PciPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let hex = |digits: &str| u32::from_str_radix(digits, 16).ok();
        let byte = |digits: &str| u8::try_from(hex(digits)?).ok();
        let (head, device_and_function) = match text.split_once('.') {
            Some((head, function)) => {
                let (head, device) = head.rsplit_once(':')?;
                (head, Some((byte(device)?, byte(function)?)))
            }
            None => (text, None),
        };
        let (domain, bus) = match head.split_once(':') {
            Some((domain, bus)) => (Some(hex(domain)?), byte(bus)?),
            None => (None, byte(head)?),
        };
        Some(Self { domain, bus, device_and_function })
    }

    /// With zeros for what it leaves open.
    pub fn completed(self) -> Pci {
        let (device, function) = self.device_and_function.unwrap_or_default();
        Pci { domain: self.domain.unwrap_or(0), bus: self.bus, device, function }
    }

    pub fn is_complete(self) -> bool {
        self.domain.is_some() && self.device_and_function.is_some()
    }

    pub fn matches(self, address: Pci) -> bool {
        let slot = (address.device, address.function);
        self.bus == address.bus
            && self.domain.is_none_or(|domain| domain == address.domain)
            && self.device_and_function.is_none_or(|stated| stated == slot)
    }
}

impl FromStr for Pci {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let whole = |pattern: PciPattern| pattern.device_and_function.map(|_| pattern.completed());
        let address = PciPattern::parse(text.trim()).and_then(whole);
        address.ok_or_else(|| format!("{} is not a PCI address", words::quote(text)))
    }
}

impl TryFrom<String> for Pci {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pci> for String {
    fn from(address: Pci) -> String {
        address.to_string()
    }
}

impl fmt::Display for PciPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(domain) = self.domain {
            write!(f, "{domain:04x}:")?;
        }
        write!(f, "{:02x}", self.bus)?;
        match self.device_and_function {
            Some((device, function)) => write!(f, ":{device:02x}.{function:x}"),
            None => Ok(()),
        }
    }
}

impl Vendor {
    pub fn from_pci_id(id: u16) -> Option<Self> {
        match id {
            0x10de => Some(Self::Nvidia),
            0x1002 => Some(Self::Amd),
            0x8086 => Some(Self::Intel),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_leaves_open_what_it_omits() {
        // NVML writes the domain with eight digits.
        let address: Pci = "00000004:C1:00.1".parse().unwrap();
        let matches = |text| PciPattern::parse(text).unwrap().matches(address);
        assert!(["c1", "4:c1", "c1:00.1", "0004:c1:00.1"].into_iter().all(matches));
        assert!(!["c2", "0000:c1", "c1:00.0"].into_iter().any(matches));
        assert_eq!(PciPattern::parse("1c1"), None);
    }
}
