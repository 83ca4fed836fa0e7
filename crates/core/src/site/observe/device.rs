//! One GPU or NIC. A fact that is `None` or empty was not seen.

use serde::{Deserialize, Serialize};

use crate::units::{IdSet, LinkLayer, Pci, PciId, Vendor};

/// One PCI function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub pci: Pci,
    pub vendor_id: u16,
    pub device_id: u16,
    pub model: Option<String>,
    /// What the OS calls it, the most useful name first.
    pub names: Vec<String>,
    /// The domains that it may be in. Only a single one is a sure answer.
    pub numa: IdSet,
    /// Devices below one root port reach each other through PCIe switches alone.
    pub root_port: Option<Pci>,
    /// The link's present rate in MB/s.
    pub pcie_speed: Option<u32>,
    pub pcie_width: Option<u32>,
    /// The lanes that both ends of that link have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pcie_full_width: Option<u32>,
    /// How many GPUs the driver makes of it, other than by MIG.
    pub partitions: u32,
    /// Whether a NIC is made for RDMA, as management Ethernet is not.
    pub high_speed: bool,
    /// The bridges above it, from the root port down.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Bridge>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
    /// Rounded, because equal GPUs differ by a few pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mig: Option<Mig>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fabric: Option<FabricState>,
    /// What is wrong with a GPU that its driver still lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ailments: Vec<Ailment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<Port>,
}

/// A root port, or the upstream or a downstream port of a PCIe switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bridge {
    pub pci: Pci,
    /// Of its link, in MB/s.
    pub speed: Option<u32>,
    pub width: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_width: Option<u32>,
    pub acs: Option<Acs>,
}

/// Access Control Services, by which a port sends traffic between peers up to the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Acs {
    Unsupported,
    Off,
    On,
}

/// What a device's driver makes of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    Ready,
    /// With the cause.
    Failed(String),
}

/// Each with its cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ailment {
    /// Jobs on it may die or crawl until someone acts.
    Lasting(String),
    /// It may pass by itself.
    Passing(String),
}

impl Ailment {
    pub fn cause(&self) -> &str {
        let (Self::Lasting(cause) | Self::Passing(cause)) = self;
        cause
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mig {
    Off,
    Instances(u32),
}

/// A GPU's registration with its NVSwitches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FabricState {
    Ready,
    /// With the cause.
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    pub state: Option<PortState>,
    /// In Mb/s.
    pub rate: Option<u32>,
    pub link_layer: Option<LinkLayer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PortState {
    Active,
    /// The cable is up, but no subnet manager has configured the port.
    Unconfigured,
    Down,
}

impl PortState {
    /// From the number that InfiniBand gives it.
    pub fn numbered(state: u32) -> Option<Self> {
        match state {
            1 => Some(Self::Down),
            2 | 3 => Some(Self::Unconfigured),
            4 | 5 => Some(Self::Active),
            _ => None,
        }
    }
}

impl Port {
    pub fn is_dead(&self) -> bool {
        self.state.is_some_and(|state| state != PortState::Active)
    }
}

/// To the nearest 256 MiB.
pub fn rounded_mib(bytes: u64) -> Option<u32> {
    const STEP: u64 = 256;
    (((bytes >> 20) + STEP / 2) / STEP * STEP).try_into().ok()
}

impl Device {
    pub fn vendor(&self) -> Option<Vendor> {
        Vendor::from_pci_id(self.vendor_id)
    }

    pub fn name(&self) -> String {
        self.names.first().cloned().unwrap_or_else(|| self.pci.to_string())
    }

    pub fn product(&self) -> PciId {
        PciId { vendor: self.vendor_id, device: self.device_id }
    }

    /// What verbs and libfabric call a NIC.
    pub fn rdma_name(&self) -> Option<&str> {
        if self.high_speed { self.names.first().map(String::as_str) } else { None }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.driver, Some(Driver::Failed(_)))
    }

    /// Whether a NIC has no driver, or every port was seen and none is active.
    pub fn is_dead(&self) -> bool {
        self.has_failed() || !self.ports.is_empty() && self.ports.iter().all(Port::is_dead)
    }

    /// The bridges whose links lead from a device's switch to the CPU. The last bridge is left out:
    /// its link is the device's own.
    pub fn uplinks(&self) -> &[Bridge] {
        self.path.split_last().map_or(&[], |(_, above)| above)
    }

    /// In MB/s: the slowest link on its way to the CPU.
    pub fn path_speed(&self) -> Option<u32> {
        let above = self.uplinks().iter().filter_map(|bridge| bridge.speed);
        Some(above.fold(self.pcie_speed?, u32::min))
    }

    /// The ports of switches above it.
    pub fn switch_ports(&self) -> &[Bridge] {
        self.path.get(1..).unwrap_or_default()
    }

    /// Whether traffic between the two need not cross the CPU.
    pub fn shares_switch_with(&self, other: &Self) -> bool {
        self.root_port.is_some() && self.root_port == other.root_port
    }

    /// Its MIG instances or partitions.
    pub fn parts(&self) -> u32 {
        match self.mig {
            Some(Mig::Instances(count)) => count,
            _ => self.partitions,
        }
    }
}
