//! What one rank can see of itself and its host.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::launcher::{Launch, SRUN};
use super::visible::{self, Variables};
use super::{Options, ffi, nvidia, variable};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::hwloc::{self, HostScan};
use crate::observe::{Hardware, Links};
use crate::observe::{Host, Rank, Visible};
use crate::units::{IdSet, Vendor};

/// The first that is set names the NICs that a rank's network library will use.
const NIC_VARIABLES: [&str; 4] =
    ["FI_CXI_DEVICE_NAME", "UCX_NET_DEVICES", "NCCL_IB_HCA", "OMPI_MCA_btl_openib_if_include"];

/// What one rank sends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// With this rank alone, and no hardware.
    pub host: Host,
    /// From the rank that read the host's hardware, which is sent apart.
    pub fingerprint: Option<u64>,
    /// The visible-device variables, for rank 0 to apply where no library did.
    pub unresolved: Option<Variables>,
    pub openmp: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Probed {
    pub record: Record,
    /// As JSON.
    pub hardware: Option<Vec<u8>>,
}

pub fn this_rank(launch: Option<&Launch>, options: &Options) -> Result<Probed, Diagnostic> {
    // An OpenMP runtime narrows the mask as it loads, so this comes first.
    let cpus = own_cpus().ok_or_else(|| {
        Diagnostic::error("observe::probe", "cannot read this process's CPU mask from /proc")
            .help("observing needs Linux; elsewhere use `--snapshot` or `--hwloc-xml`")
    })?;
    let (mut notes, mut host) = (Vec::new(), locate(launch));
    let reads_hardware = launch.and_then(|launch| launch.local_rank).unwrap_or(0) == 0;
    let mut hardware = None;
    if reads_hardware {
        match options.topology.clone().map_or_else(this_host, Ok) {
            Ok(topology) => {
                (host.allowed, hardware) = (Some(topology.allowed), Some(topology.hardware))
            }
            Err(error) => notes.push(error.message.clone()),
        }
        if options.topology.is_some() || is_simulated() {
            notes.push("the hardware was read from a description, not from the hosts".to_owned());
        }
    }

    let set =
        visible::VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), variable(name)?)));
    let variables: Variables = set.collect();
    let surveyed = options.accelerators.then(|| survey(&variables, hardware.as_mut())).flatten();
    // Under a device cgroup every rank may call its own GPU 0, so PCI order would mislead.
    let can_infer = options.accelerators && surveyed.is_none() && !is_denied_a_gpu();

    let runtime = options.openmp_library.as_deref();
    let team = options.threads.then(|| ffi::openmp::threads(runtime, own_cpus)).flatten();
    if options.threads && team.is_none() {
        notes.push("no OpenMP runtime could be opened, so threads were not seen".to_owned());
    }
    let (openmp, masks) = team.unzip();
    let masks: Vec<IdSet> = masks.unwrap_or_default();
    host.ranks.push(Rank {
        rank: launch.map_or(0, |launch| launch.rank),
        cpus,
        accelerators: surveyed.flatten(),
        nics: selected_nics(),
        threads: masks
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0].clone(), run.len() as u16))
            .collect(),
    });
    let hardware = hardware.and_then(|hardware| serde_json::to_vec(&hardware).ok());
    let fingerprint = hardware.as_deref().map(super::fingerprint);
    let unresolved = can_infer.then_some(variables);
    Ok(Probed { record: Record { host, fingerprint, unresolved, openmp, notes }, hardware })
}

/// This host's topology, through libhwloc.
pub fn this_host() -> Result<HostScan, Diagnostic> {
    let failure = |cause: &str| {
        Diagnostic::error("observe::probe", format!("cannot read the hardware: {cause}"))
            .help("install hwloc 2, or add its folder to LD_LIBRARY_PATH")
    };
    // hwloc would read the real host instead, without a word.
    if let Some(file) = variable("HWLOC_XMLFILE").filter(|file| !Path::new(file).is_file()) {
        let error =
            failure(&format!("HWLOC_XMLFILE names {}, which is no file", words::quote(&file)));
        return Err(error.help("mend or unset the variable"));
    }
    let mut topology = hwloc::parse(&ffi::hwloc::export().map_err(failure)?)?;
    if !is_simulated() {
        let hardware = &mut topology.hardware;
        // Disallowed CPUs are included, so whatever is still absent is offline.
        (hardware.hidden_cpus, hardware.hidden_numa) = (0, false);
        for device in hardware.accelerators.iter_mut().chain(&mut hardware.nics) {
            let width = read(format!("/sys/bus/pci/devices/{}/current_link_width", device.pci));
            device.pcie_width = width.and_then(|w| w.parse().ok()).filter(|w| (1..=32).contains(w));
        }
    }
    Ok(topology)
}

fn is_simulated() -> bool {
    ["HWLOC_XMLFILE", "HWLOC_SYNTHETIC"].iter().any(|name| variable(name).is_some())
}

fn read(path: impl AsRef<Path>) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

/// From the kernel, because hwloc calls every CPU bound when it runs on a description.
fn own_cpus() -> Option<IdSet> {
    let status = read("/proc/thread-self/status")?;
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?.parse().ok()
}

fn locate(launch: Option<&Launch>) -> Host {
    let kernel_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    // Other launchers copy Slurm's variables from the first host to all the others.
    let from_slurm = |name| variable(name).filter(|_| launch.is_none_or(|l| l.launcher == SRUN));
    let address = from_slurm("SLURM_TOPOLOGY_ADDR").unwrap_or_default();
    let pattern = from_slurm("SLURM_TOPOLOGY_ADDR_PATTERN").unwrap_or_default();
    let levels = address.split('.').zip(pattern.split('.'));
    let switches = levels.filter(|(_, kind)| ["switch", "block"].contains(kind));
    Host {
        name: from_slurm("SLURMD_NODENAME").unwrap_or(kernel_name),
        switches: switches.map(|(name, _)| name.to_owned()).collect(),
        fabric_group: read("/sys/class/net/hsn0/address").and_then(|mac| slingshot_group(&mac)),
        ..Host::default()
    }
}

/// Slingshot derives a NIC's MAC address from its place in the fabric.
fn slingshot_group(mac: &str) -> Option<u32> {
    let address = u64::from_str_radix(&mac.replace(':', ""), 16).ok()?;
    Some((address & 0xff_ffff) as u32 >> 11)
}

/// `None` if no vendor's library answers. Adds the links that it reports to `hardware`.
fn survey(variables: &Variables, hardware: Option<&mut Hardware>) -> Option<Option<Visible>> {
    let (vendor, (listed, links)) = if let Some(found) = nvidia::survey(hardware.as_deref()) {
        (Vendor::Nvidia, found)
    } else if let Some(found) = ffi::rocm::survey(hardware.is_some()).filter(|f| !f.0.is_empty()) {
        (Vendor::Amd, found)
    } else {
        let units = ffi::level_zero::visible().filter(|units| !units.is_empty())?;
        return Some(Some(visible::filtered_by_level_zero(units, variables)));
    };
    if let Some(hardware) = hardware.filter(|_| links != Links::default()) {
        hardware.links = links;
    }
    Some(visible::resolve(vendor, &listed, variables))
}

/// A device cgroup refuses with EPERM, where file modes refuse with EACCES.
fn is_denied_a_gpu() -> bool {
    let entries = ["/dev", "/dev/dri"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_gpu = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let stem = name.trim_end_matches(char::is_numeric);
        stem != name && ["nvidia", "renderD"].contains(&stem)
    };
    let is_denied = |entry: fs::DirEntry| {
        rustix::fs::access(entry.path(), rustix::fs::Access::READ_OK)
            == Err(rustix::io::Errno::PERM)
    };
    entries.filter(is_gpu).any(is_denied)
}

fn selected_nics() -> Vec<String> {
    // `^` starts a list of exclusions. `=` asks NCCL for exact names, and `:1` names a port.
    let selects = |list: &String| !list.starts_with('^') && !["", "all"].contains(&list.as_str());
    let list = NIC_VARIABLES.into_iter().filter_map(variable).find(selects).unwrap_or_default();
    let names = list.trim_start_matches('=').split_terminator(',').take(32);
    names.map(|name| words::clip(name.split(':').next().unwrap_or(name).trim(), 32)).collect()
}
