//! The inside of a host. Everything is optional, and only what is declared is verified.

use crate::diagnostic::{Span, Spanned};
use crate::units::{Hostlist, PciPattern, Rate, Size, Vendor};

#[derive(Debug, Default)]
pub struct Layout {
    pub cpu: Option<Cpu>,
    /// Of the NUMA domains that have cores.
    pub memory: Option<Spanned<Size>>,
    /// NUMA nodes that hold only memory.
    pub cpuless_numa: Option<Spanned<u32>>,
    /// Row by row, over the NUMA domains.
    pub numa_distances: Option<Spanned<Vec<Vec<u32>>>>,
}

/// Counts are for the whole host, except `threads`, which is per core.
#[derive(Debug)]
pub struct Cpu {
    pub span: Span,
    pub packages: Option<Spanned<u32>>,
    /// NUMA domains that have cores.
    pub numa: Option<Spanned<u32>>,
    pub l3: Option<Spanned<u32>>,
    pub cores: Option<Spanned<u32>>,
    pub threads: Option<Spanned<u32>>,
    /// Cores that no rank may use.
    pub reserved: Option<Spanned<Vec<u32>>>,
    /// The kernel's number for each hardware thread, core by core.
    pub os_ids: Option<Spanned<Vec<u32>>>,
    /// What one package carries to the others, of the traffic between devices.
    pub link_speed: Option<Spanned<Rate>>,
}

/// A way to divide a host's cores into regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    L3,
    Numa,
    Package,
}

impl Level {
    pub fn noun(self) -> &'static str {
        match self {
            Self::L3 => "L3 region",
            Self::Numa => "NUMA domain",
            Self::Package => "package",
        }
    }

    /// The property of `cpu` that counts these regions.
    pub fn property(self) -> &'static str {
        match self {
            Self::L3 => "l3",
            Self::Numa => "numa",
            Self::Package => "packages",
        }
    }
}

impl Cpu {
    pub fn regions(&self, level: Level) -> Option<Spanned<u32>> {
        match level {
            Level::L3 => self.l3,
            Level::Numa => self.numa,
            Level::Package => self.packages,
        }
    }

    pub fn threads_per_core(&self) -> u32 {
        self.threads.map_or(1, |threads| threads.value)
    }

    /// The kernel's number for a hardware thread. By default it counts all first threads, then
    /// all second ones, as on most x86 hosts.
    pub fn os_id(&self, core: u32, thread: u32) -> u32 {
        let position = (core * self.threads_per_core() + thread) as usize;
        let listed = self.os_ids.as_ref().and_then(|ids| ids.value.get(position).copied());
        listed.unwrap_or(core + thread * self.cores.map_or(0, |cores| cores.value))
    }

    /// The region at `level` that holds a device, where the declaration tells.
    pub fn region_of(&self, locality: &Locality, device: u32, level: Level) -> Option<u32> {
        let listed = |list: &Option<Spanned<Vec<u32>>>| {
            list.as_ref().and_then(|list| list.value.get(device as usize).copied())
        };
        let regions = self.regions(level).map(|count| count.value);
        let widened = |finer: Option<Spanned<u32>>, index: Option<u32>| {
            let (finer, regions) = (finer?.value, regions?);
            finer.is_multiple_of(regions).then_some(index? / (finer / regions).max(1))
        };
        let (l3, numa) = (listed(&locality.l3), listed(&locality.numa));
        let stated = match level {
            Level::L3 => l3,
            Level::Numa => numa,
            Level::Package => None,
        };
        let only = (regions == Some(1)).then_some(0);
        stated.or(only).or(widened(self.numa, numa)).or(widened(self.l3, l3))
    }
}

/// Where each device of a group sits, in the group's order.
#[derive(Debug, Default)]
pub struct Locality {
    /// Domains count from 0 in the order of their cores, whatever the OS calls them.
    pub numa: Option<Spanned<Vec<u32>>>,
    pub l3: Option<Spanned<Vec<u32>>>,
    pub names: Option<Spanned<Hostlist>>,
    pub pci: Option<Spanned<Vec<PciPattern>>>,
    /// Devices with the same number, in any group, are behind one PCIe switch.
    pub pcie_switch: Option<Spanned<Vec<u32>>>,
    /// For each device, the switches above it, from the top down.
    pub pcie_bridges: Option<Spanned<Vec<Vec<PciPattern>>>>,
    pub pcie_width: Option<Spanned<u32>>,
    pub pcie_speed: Option<Spanned<Rate>>,
    /// Of the links from a device's switch to the CPU, where they differ from its own.
    pub pcie_uplink_width: Option<Spanned<u32>>,
    pub pcie_uplink_speed: Option<Spanned<Rate>>,
    /// Whether switch ports send peer traffic through the CPU.
    pub pcie_acs: Option<Spanned<bool>>,
    /// Of accelerators. It decides which variable selects one.
    pub vendor: Option<Spanned<Vendor>>,
}
