//! What one rank can see of itself and its host.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::launcher::Launch;
use super::survey::{self, Survey};
use super::sysfs::{self, read};
use super::visible::{self, Variables};
use super::{Options, ffi, gpus, nic_variables, variable, variables};
use topoc_core::api::observe::hwloc::{self, HostScan, Source};
use topoc_core::api::observe::{Host, IdSet, Rank};
use topoc_core::api::{Diagnostic, words};

/// What one rank sends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// With this rank alone, and no hardware.
    pub host: Host,
    /// From the rank that read the host's hardware, which is sent apart.
    pub fingerprint: Option<u64>,
    /// The visible-device variables, for rank 0 to apply where no library did.
    pub unresolved: Option<Variables>,
    /// For rank 0 to apply, since it knows the host's NICs.
    pub nic_variables: Variables,
    /// Those of a confined rank, which rank 0 puts together.
    pub surveys: Vec<Survey>,
    pub openmp: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Probed {
    pub record: Record,
    /// As JSON.
    pub hardware: Option<String>,
}

pub fn this_rank(launch: Option<&Launch>, options: &Options) -> Result<Probed, Diagnostic> {
    // An OpenMP runtime narrows the mask as it loads, so this comes first.
    let cpus = thread_cpus().ok_or_else(|| {
        Diagnostic::error("observe::probe", "cannot read this process's CPU mask from /proc")
            .help("observing needs Linux; elsewhere use `--snapshot` or `--hwloc-xml`")
    })?;
    let (mut notes, mut host) = (Vec::new(), locate(launch));
    let reads_hardware = launch.and_then(|launch| launch.local_rank).unwrap_or(0) == 0;
    let mut hardware = None;
    if reads_hardware {
        match options.topology.clone().map_or_else(scan, Ok) {
            Ok(scan) => (host.allowed, hardware) = (Some(scan.allowed), Some(scan.hardware)),
            Err(error) => notes.push(error.message.clone()),
        }
        if options.topology.is_some() || is_simulated() {
            notes.push("the hardware was read from a description, not from the hosts".to_owned());
        }
    }

    let gpu_variables = variables(&visible::VARIABLES);
    let gpus = options.accelerators.then(|| gpus::look(&gpu_variables, reads_hardware));
    // Under a device cgroup every rank may call its own GPU 0, so PCI order would mislead.
    let can_infer = gpus.as_ref().is_some_and(|gpus| gpus.visible.is_none() && !gpus.is_confined);
    let (visible, surveys) = gpus.map(|gpus| (gpus.visible, gpus.surveys)).unwrap_or_default();
    let facts = surveys.iter().flat_map(|survey| &survey.gpus);
    host.scale_up_domains = facts.filter_map(|gpu| gpu.domain.clone()).collect();
    host.scale_up_domains.dedup();
    let (surveys, whole): (Vec<_>, Vec<_>) =
        surveys.into_iter().partition(|survey| survey.is_confined);
    hardware.iter_mut().for_each(|hardware| survey::complete(hardware, &Vec::from_iter(&whole)));

    let runtime = options.openmp_library.as_deref();
    let team = options.threads.then(|| ffi::openmp::threads(runtime, thread_cpus)).flatten();
    if options.threads && team.is_none() {
        notes.push("no OpenMP runtime could be opened, so threads were not seen".to_owned());
    }
    let (openmp, masks) = team.unzip();
    let masks: Vec<IdSet> = masks.unwrap_or_default();
    let runs = masks.chunk_by(|a, b| a == b);
    let threads = runs.map(|run| (run[0].clone(), run.len() as u16)).collect();
    let rank = launch.map_or(0, |launch| launch.rank);
    host.ranks.push(Rank {
        rank,
        cpus,
        accelerators: visible.flatten(),
        threads,
        ..Rank::default()
    });
    let hardware = hardware.and_then(|hardware| serde_json::to_string(&hardware).ok());
    let record = Record {
        host,
        fingerprint: hardware.as_ref().map(|json| super::fingerprint(json.as_bytes())),
        unresolved: can_infer.then_some(gpu_variables),
        nic_variables: variables(&nic_variables::VARIABLES),
        surveys,
        openmp,
        notes,
    };
    Ok(Probed { record, hardware })
}

/// This host as libhwloc and the kernel show it.
pub fn scan() -> Result<HostScan, Diagnostic> {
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
    let source = if is_simulated() { Source::Dump } else { Source::Live };
    let mut topology = hwloc::parse(&ffi::hwloc::export().map_err(failure)?, source)?;
    if source == Source::Live {
        let hardware = &mut topology.hardware;
        // Disallowed CPUs are included, so whatever is still absent is offline.
        (hardware.hidden_cpus, hardware.hidden_numa) = (0, false);
        sysfs::complete(hardware);
    }
    Ok(topology)
}

fn is_simulated() -> bool {
    ["HWLOC_XMLFILE", "HWLOC_SYNTHETIC"].iter().any(|name| variable(name).is_some())
}

/// From the kernel, because hwloc calls every CPU bound when it runs on a description.
pub fn thread_cpus() -> Option<IdSet> {
    let status = read("/proc/thread-self/status")?;
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?.parse().ok()
}

fn locate(launch: Option<&Launch>) -> Host {
    let has_slurms_host = launch.is_none_or(|launch| launch.has_slurms_host);
    let from_slurm = |name| if has_slurms_host { variable(name) } else { None };
    let address = from_slurm("SLURM_TOPOLOGY_ADDR").unwrap_or_default();
    let pattern = from_slurm("SLURM_TOPOLOGY_ADDR_PATTERN").unwrap_or_default();
    let name = from_slurm("SLURMD_NODENAME").unwrap_or_else(super::host_name);
    Host {
        switches: switches(&address, &pattern, &name),
        name,
        fabric_group: read("/sys/class/net/hsn0/address").and_then(|mac| slingshot_group(&mac)),
        ..Host::default()
    }
}

/// Slurm joins the names with dots, which a name may hold too. Then the whole path stands for the
/// leaf, and the levels above it have no name.
fn switches(address: &str, pattern: &str, node: &str) -> Vec<String> {
    let depth = pattern.split('.').filter(|kind| ["switch", "block"].contains(kind)).count();
    match address.strip_suffix(&format!(".{node}")) {
        Some(path) if (1..path.split('.').count()).contains(&depth) => {
            std::iter::repeat_n("", depth - 1).chain([path]).map(str::to_owned).collect()
        }
        _ => address.split('.').take(depth).map(str::to_owned).collect(),
    }
}

/// Slingshot derives a NIC's MAC address from its place in the fabric.
fn slingshot_group(mac: &str) -> Option<u32> {
    let address = u64::from_str_radix(&mac.replace(':', ""), 16).ok()?;
    Some((address & 0xff_ffff) as u32 >> 11)
}
