//! One host's hardware. It holds no name, serial number or UUID, so equal hosts compare equal.

use serde::{Deserialize, Serialize};

use super::device::Device;
use crate::limits::HOST_DEVICES;
use crate::model::Level;
use crate::units::{IdSet, Pci};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    pub cpu_model: Option<String>,
    /// In hwloc's logical order, which is also Slurm's. Empty for a dump that was stripped of them.
    pub cores: Vec<Core>,
    /// The NUMA domains that have cores, in the order of those cores.
    pub numa: Vec<Numa>,
    pub cpuless_numa: u32,
    pub numa_distances: Option<Vec<Vec<u32>>>,
    /// Hardware threads that a dump made inside a cpuset left out. Counts are then lower bounds.
    pub hidden_cpus: u32,
    /// Whether whole domains may be left out too, which shifts the numbers of the others.
    pub hidden_numa: bool,
    /// False where there is no PCI data at all, so that no device can be called missing.
    pub sees_pci: bool,
    /// In the vendor's order where that is known, else in PCI order.
    pub accelerators: Vec<Device>,
    pub nics: Vec<Device>,
    pub links: Links,
    /// What the driver said of a GPU that it could not name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver_fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Core {
    /// The kernel's numbers for its hardware threads.
    pub cpus: IdSet,
    pub package: Option<u32>,
    pub numa: Option<u32>,
    pub l3: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Numa {
    pub os_index: u32,
    /// Rounded, because equal hosts differ by a few pages.
    pub memory_mib: u32,
}

/// The NVLink or xGMI graph.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Links {
    /// The accelerators whose links were looked at.
    pub surveyed: Vec<Pci>,
    /// One for each direction.
    pub edges: Vec<Link>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub from: Pci,
    pub to: Peer,
    /// Of all its links together, in MB/s, where the source tells.
    pub speed: Option<u32>,
    /// How many links are up, where the source tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Peer {
    Accelerator(Pci),
    Switch(Pci),
    Cpu,
}

impl Core {
    pub fn region(&self, level: Level) -> Option<u32> {
        match level {
            Level::L3 => self.l3,
            Level::Numa => self.numa,
            Level::Package => self.package,
        }
    }
}

impl Hardware {
    /// How many regions at `level` hold cores; 0 where the host does not tell.
    pub fn regions(&self, level: Level) -> u32 {
        if self.cores.is_empty() && level == Level::Numa {
            return self.numa.len() as u32;
        }
        self.cores.iter().filter_map(|core| core.region(level)).collect::<IdSet>().len()
    }

    /// Where the regions at `level` are not equal runs of cores: the first core that shows it, and
    /// the region that it would be in.
    pub fn first_core_out_of_step(&self, level: Level) -> Option<(u32, u32)> {
        let size = (self.cores.len() as u32).checked_div(self.regions(level))?.max(1);
        let mut cores = (0..).zip(&self.cores);
        cores.find(|(n, core)| core.region(level) != Some(n / size)).map(|(n, _)| (n, n / size))
    }

    pub fn threads_per_core(&self) -> u32 {
        self.cores.iter().map(|core| core.cpus.len()).max().unwrap_or(0)
    }

    pub fn memory_mib(&self) -> u64 {
        self.numa.iter().map(|domain| u64::from(domain.memory_mib)).sum()
    }

    /// The kernel's number for each hardware thread, core by core.
    pub fn os_ids(&self) -> Vec<u32> {
        self.cores.iter().flat_map(|core| core.cpus.iter()).collect()
    }

    /// The cores that a CPU mask touches.
    pub fn cores_of(&self, cpus: &IdSet) -> IdSet {
        let touched = (0..).zip(&self.cores).filter(|(_, core)| core.cpus.intersects(cpus));
        touched.map(|(index, _)| index).collect()
    }

    pub fn regions_of(&self, cores: &IdSet, level: Level) -> IdSet {
        cores.iter().filter_map(|core| self.cores[core as usize].region(level)).collect()
    }

    pub fn nic(&self, name: &str) -> Option<&Device> {
        self.nics.iter().find(|nic| nic.names.iter().any(|known| known == name))
    }

    /// The NICs that a job would use: the high-speed ones, where there are any.
    pub fn fabric_nics(&self) -> impl Iterator<Item = &Device> {
        let has_fast = self.nics.iter().any(|nic| nic.high_speed);
        self.nics.iter().filter(move |nic| nic.high_speed || !has_fast)
    }

    /// amdgpu long gave each xGMI link one constant rate. It is that of an MI200, and on later GPUs
    /// it only counts the links.
    pub fn forget_nominal_rates(&mut self) {
        const NOMINAL: u32 = 50_000;
        let is_later = |gpu: &Device| gpu.product().is_mi300_or_later();
        if self.accelerators.is_empty() || !self.accelerators.iter().all(is_later) {
            return;
        }
        for link in &mut self.links.edges {
            if let Some(speed) = link.speed.take_if(|speed| speed.is_multiple_of(NOMINAL)) {
                link.count = Some(speed / NOMINAL);
            }
        }
    }

    /// Holds data from outside to the limits that the checks rely on.
    pub fn validate(&self) -> Result<(), String> {
        let threads: u64 = self.cores.iter().map(|core| u64::from(core.cpus.len())).sum();
        let is_blank = self.cores.is_empty() && self.numa.is_empty();
        if is_blank || self.cores.iter().any(|core| core.cpus.is_empty()) {
            return Err("it lists no core, or a core without a CPU".to_owned());
        }
        if threads != u64::from(IdSet::union(self.cores.iter().map(|core| &core.cpus)).len()) {
            return Err("it puts one CPU in two cores".to_owned());
        }
        let partitions: usize = self.accelerators.iter().map(|gpu| gpu.partitions as usize).sum();
        let counts = [self.accelerators.len(), partitions, self.nics.len(), self.numa.len()];
        if counts.into_iter().chain([self.links.surveyed.len()]).any(|n| n > HOST_DEVICES)
            || self.links.edges.len() > 16 * HOST_DEVICES
        {
            return Err(format!("it has over {HOST_DEVICES} GPUs, NICs or NUMA domains"));
        }
        let is_oversized = |device: &Device| device.ports.len().max(device.path.len()) > 256;
        if self.accelerators.iter().chain(&self.nics).any(is_oversized) {
            return Err("it has a device with over 256 ports or bridges".to_owned());
        }
        let domains = self.numa.len();
        let is_square = |rows: &Vec<Vec<u32>>| {
            rows.len() == domains && rows.iter().all(|row| row.len() == domains)
        };
        let of_cores = self.cores.iter().filter_map(|core| core.numa);
        let of_devices = self.accelerators.iter().chain(&self.nics).flat_map(|d| d.numa.iter());
        let mut regions = self.cores.iter().flat_map(|core| [core.l3, core.package]).flatten();
        if of_cores.chain(of_devices).any(|domain| domain as usize >= domains)
            || regions.any(|region| region >= crate::limits::CPU_ID)
            || !self.numa_distances.iter().all(is_square)
        {
            return Err("it refers to a NUMA domain or region that it does not list".to_owned());
        }
        Ok(())
    }
}
