//! PCI addresses, which identify devices, and the vendors of accelerators.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diagnostic::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pci {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

/// An address as a declaration gives it: `c1`, `0004:c1`, `c1:00.1` or `0004:c1:00.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PciPattern {
    domain: Option<u32>,
    bus: u8,
    device_and_function: Option<(u8, u8)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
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

    pub fn matches(self, address: Pci) -> bool {
        self.bus == address.bus
            && self.domain.is_none_or(|domain| domain == address.domain)
            && self.device_and_function.is_none_or(|own| own == (address.device, address.function))
    }
}

impl FromStr for Pci {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let whole = |PciPattern { domain, bus, device_and_function }| {
            let (device, function) = device_and_function?;
            Some(Self { domain: domain.unwrap_or(0), bus, device, function })
        };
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

impl fmt::Display for Pci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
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

    /// As the language spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia",
            Self::Amd => "amd",
            Self::Intel => "intel",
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
