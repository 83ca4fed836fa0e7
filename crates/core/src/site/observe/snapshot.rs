//! What was seen of a job, as plain versioned data.

use foldhash::{HashSet, HashSetExt};
use serde::{Deserialize, Serialize};

use super::hardware::{Hardware, Links};
use super::has_over;
use super::hwloc::HostScan;
use crate::diagnostic::{Diagnostic, words};
use crate::limits::{self, HOST_DEVICES};
use crate::units::{IdSet, Pci};

/// Each version only adds facts, so an older file opens with those unknown.
const VERSION: u32 = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub topoc_snapshot: u32,
    /// `None` for a process that was started alone, and for a dump.
    pub launcher: Option<String>,
    /// The library that gathered it, where one did.
    pub mpi: Option<String>,
    pub openmp: Option<String>,
    /// How many ranks the launcher started. Those that no host lists never reported.
    pub size: u32,
    /// What went another way than planned.
    pub notes: Vec<String>,
    /// Each distinct kind once.
    pub hardware: Vec<Hardware>,
    pub hosts: Vec<Host>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    pub name: String,
    /// A position in the snapshot's `hardware`, where it could be read.
    pub hardware: Option<usize>,
    /// The CPUs that the job's cgroup allows.
    pub allowed: Option<IdSet>,
    /// The switches above the host according to Slurm, from the top down. Each is a hostlist, which
    /// is empty where the level has no name.
    pub switches: Vec<String>,
    /// The Slingshot group.
    pub fabric_group: Option<u32>,
    /// The NVLink domains of its GPUs, each as `CLUSTER-UUID.CLIQUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scale_up_domains: Vec<String>,
    pub ranks: Vec<Rank>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rank {
    pub rank: u32,
    pub cpus: IdSet,
    /// `None` where it could not be seen, or was not asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accelerators: Option<Visible>,
    /// The NICs that MPI or the environment selects. Empty where nothing tells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nics: Vec<String>,
    /// What each variable selects. The first of them has given `nics`, unless MPI has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nic_choices: Vec<NicChoice>,
    /// The OpenMP threads in order: a CPU mask, and how many in a row have it. Empty where they
    /// were not probed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<(IdSet, u16)>,
}

/// The accelerators that a rank can use, in the order that it numbers them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Visible {
    pub devices: Vec<Unit>,
    /// The variables that chose them, as `NAME=VALUE` words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub setting: String,
    /// Whether indexes were matched to PCI data, for want of the vendor's library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// The GPUs that the rank may open, where a cgroup or container keeps others from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined_to: Option<Vec<Pci>>,
}

/// The NICs that one library will choose from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NicChoice {
    /// As `NAME=VALUE`. Empty where a snapshot does not tell.
    pub setting: String,
    pub nics: Vec<String>,
    /// The entries that name no NIC of the host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<String>,
}

/// A GPU, or one MIG instance, partition or tile of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    pub pci: Pci,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<u32>,
}

/// What a rank finds when it binds itself. A part that could not be seen is `None`.
#[derive(Default)]
pub struct Surroundings {
    pub hardware: Option<Hardware>,
    /// The CPUs that the launcher has left it.
    pub cpus: Option<IdSet>,
    /// The GPUs that it could open, in the order of their indexes.
    pub listed: Option<Vec<Unit>>,
    /// The UUID of each MIG instance, which has no index.
    pub instances: Vec<(Unit, String)>,
    /// Those that the launcher's variables leave.
    pub visible: Option<Vec<Unit>>,
}

impl Host {
    /// In `scale_up_domains`, for a GPU that has registered with no cluster.
    pub const NO_DOMAIN: &str = "none";

    /// Whether the job's cgroup keeps some of the host's GPUs, or a quarter of its cores, from it.
    /// Sites keep a few cores from every job.
    pub fn holds_a_part_of(&self, hardware: &Hardware) -> bool {
        let held = self.allowed.as_ref().map(|cpus| hardware.cores_of(cpus).len() as usize);
        let lacks_cores = held.is_some_and(|held| 4 * held <= 3 * hardware.cores.len());
        let confined =
            self.ranks.iter().map(|rank| rank.accelerators.as_ref()?.confined_to.as_ref());
        let gpus = confined.collect::<Option<Vec<_>>>().filter(|lists| !lists.is_empty());
        let gpus = gpus.map(|lists| lists.into_iter().flatten().collect::<HashSet<_>>().len());
        lacks_cores || gpus.is_some_and(|gpus| gpus < hardware.accelerators.len())
    }
}

impl Rank {
    pub fn thread_count(&self) -> u64 {
        self.threads.iter().map(|(_, count)| u64::from(*count)).sum()
    }
}

impl Unit {
    pub fn overlaps(self, other: Self) -> bool {
        self.pci == other.pci && self.part.zip(other.part).is_none_or(|(a, b)| a == b)
    }
}

impl Snapshot {
    pub fn new(size: u32) -> Self {
        Self { topoc_snapshot: VERSION, size, ..Self::default() }
    }

    /// Hosts with no ranks. Each dump comes with the name that its host goes by.
    pub fn of_dumps(dumps: impl IntoIterator<Item = (String, HostScan)>) -> Self {
        let mut kinds = indexmap::IndexSet::new();
        let mut hosts = Vec::new();
        for (name, scan) in dumps {
            let hardware = Some(kinds.insert_full(scan.hardware).0);
            hosts.push(Host { name, hardware, ..Host::default() });
        }
        Self { hardware: Vec::from_iter(kinds), hosts, ..Self::new(0) }
    }

    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Self::read(text.trim_start_matches('\u{feff}')).map_err(|cause| {
            let message = format!("this is no usable snapshot: {}", words::clip(&cause, 200));
            Diagnostic::error("observe::snapshot", message)
                .help("write one with `srun topoc observe --save FILE`")
        })
    }

    fn read(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            topoc_snapshot: u32,
        }
        if text.len() > limits::SNAPSHOT_BYTES {
            return Err(format!("it is larger than {} MiB", limits::SNAPSHOT_BYTES >> 20));
        }
        if [',', '['].into_iter().any(|mark| has_over(text, mark, limits::SNAPSHOT_VALUES)) {
            return Err(format!("it holds more than {} values", limits::SNAPSHOT_VALUES));
        }
        let Header { topoc_snapshot: version } =
            serde_json::from_str(text).map_err(|error| error.to_string())?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("its version is {version}, and this topoc reads 1 to {VERSION}"));
        }
        let mut snapshot: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        for hardware in &mut snapshot.hardware {
            if version == 1 {
                count_nvlinks(&mut hardware.links);
            }
            hardware.forget_nominal_rates();
        }
        snapshot.topoc_snapshot = VERSION;
        snapshot.validate()?;
        Ok(snapshot)
    }

    fn validate(&self) -> Result<(), String> {
        if self.hosts.is_empty() || self.size > limits::COUNT {
            return Err(format!("it has no hosts, or more than {} ranks", limits::COUNT));
        }
        for (position, hardware) in self.hardware.iter().enumerate() {
            hardware.validate().map_err(|cause| format!("hardware {position}: {cause}"))?;
        }
        let (mut names, mut ranks) = (HashSet::new(), HashSet::new());
        for host in &self.hosts {
            let is_oversized = |rank: &Rank| {
                let devices = rank.accelerators.as_ref().map_or(0, |seen| seen.devices.len());
                let named = rank.nic_choices.iter().map(|choice| 1 + choice.nics.len());
                devices.max(rank.nics.len()).max(named.sum()) > HOST_DEVICES
                    || rank.thread_count() > limits::CPU_ID.into()
            };
            let fault = if !names.insert(&host.name) {
                "is listed twice"
            } else if host.hardware.is_some_and(|kind| kind >= self.hardware.len()) {
                "refers to hardware that is not listed"
            } else if host.ranks.iter().any(|r| r.rank >= self.size || !ranks.insert(r.rank)) {
                "has a rank that is listed twice, or is not below `size`"
            } else if host.ranks.len() > limits::PER_HOST as usize
                || host.ranks.iter().any(is_oversized)
            {
                "has too many ranks, or a rank with too many devices or threads"
            } else {
                continue;
            };
            return Err(format!("the host {} {fault}", words::quote(&host.name)));
        }
        Ok(())
    }

    pub fn hardware_of(&self, host: &Host) -> Option<&Hardware> {
        host.hardware.map(|kind| &self.hardware[kind])
    }

    pub fn ranks(&self) -> impl Iterator<Item = &Rank> {
        self.hosts.iter().flat_map(|host| &host.ranks)
    }

    pub fn missing_ranks(&self) -> IdSet {
        let mut present: Vec<u32> = self.ranks().map(|rank| rank.rank).collect();
        present.sort_unstable();
        let starts = std::iter::once(0).chain(present.iter().map(|rank| rank + 1));
        let gaps = starts.zip(present.iter().copied().chain([self.size]));
        IdSet::from_ranges(gaps.filter(|(from, to)| from < to).map(|(a, b)| (a, b - 1)).collect())
    }
}

/// Version 1 had an edge for each link where NVML was asked, and one for each pair elsewhere.
fn count_nvlinks(links: &mut Links) {
    let mut pairs = HashSet::new();
    let mut between_devices = links.edges.iter().filter(|link| link.to != super::Peer::Cpu);
    if between_devices.any(|link| !pairs.insert((link.from, link.to))) {
        links.edges.iter_mut().for_each(|link| link.count = Some(1));
    }
}
