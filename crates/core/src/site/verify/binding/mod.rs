//! The launcher flags and environment that realize a placement.

mod devices;
mod launchers;

use indexmap::IndexMap;
use serde::Serialize;

pub use launchers::shell_words;

use self::devices::Devices;
use crate::check::placement::{self, Portion, Seat};
use crate::diagnostic::{Diagnostic, words};
use crate::model::{Placement, System};
use crate::observe::{Hardware, Surroundings};
use crate::units::{IdSet, Vendor};

type Environment = IndexMap<&'static str, String>;

#[derive(Debug, Serialize)]
pub struct Binding {
    pub placement: String,
    pub system: String,
    /// For every rank.
    pub environment: Environment,
    /// For a job on part of a host, only an example: each rank chooses once it runs.
    pub ranks: Vec<BoundRank>,
    pub srun: Vec<String>,
    /// Open MPI's.
    pub mpirun: Vec<String>,
    /// MPICH's.
    pub mpiexec: Vec<String>,
    /// The mpiexec of HPE's PALS.
    pub pals: Vec<String>,
    pub torchrun: Vec<String>,
    /// What the placement asks for, and these do not bring about.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct BoundRank {
    pub local_rank: u32,
    pub cores: IdSet,
    /// In the kernel's numbers.
    pub cpus: IdSet,
    pub accelerators: Vec<u32>,
    /// The first of `nics`.
    pub nic: Option<String>,
    pub nics: Vec<String>,
    pub environment: Environment,
}

/// What is known of the host and the job, besides the declaration.
pub struct Site<'a> {
    /// With it, CPUs and NICs go by the numbers and names that they were seen to have.
    pub hardware: Option<&'a Hardware>,
    /// For a job that holds only a part of each host.
    pub ranks_on_part: Option<u32>,
    /// In a rank that binds itself.
    pub surroundings: Option<&'a Surroundings>,
}

impl Binding {
    /// `wrapper` is the command that binds a rank itself, for what a launcher has no flags for.
    pub fn new(
        placement: &Placement,
        system: &System,
        wrapper: &[String],
        site: &Site,
    ) -> Result<Self, Diagnostic> {
        let devices = Devices::find(placement, system, site);
        let is_part = site.ranks_on_part.is_some();
        let held = match site.surroundings {
            Some(surroundings) if is_part => surroundings.cpus.as_ref(),
            _ => None,
        };
        let portion = Portion {
            ranks: site.ranks_on_part,
            cores: held.map(|cpus| site.hardware.map_or(cpus.clone(), |seen| seen.cores_of(cpus))),
            accelerators: if is_part { devices.held_accelerators()? } else { None },
            dead_nics: devices.dead_nics(),
        };
        let seats = placement::seats(placement, system, &portion)?;
        let has_nics = !seats[0].nics.is_empty();
        let bind = |(local_rank, Seat { cores, accelerators, nics }): (u32, Seat)| {
            let mut environment = devices.select_accelerators(&accelerators)?;
            environment.extend(devices.select_nics(&nics));
            let cpus = cpus_of(&cores, placement, system, site.hardware);
            let cpus = cpus.filter(|cpu| held.is_none_or(|held| held.contains(cpu)));
            let nics: Vec<String> = nics.iter().filter_map(|&nic| devices.nic_name(nic)).collect();
            let nic = nics.first().cloned();
            Ok(BoundRank { local_rank, cores, cpus, accelerators, nic, nics, environment })
        };
        let ranks: Vec<_> = (0..).zip(seats).map(bind).collect::<Result<_, Diagnostic>>()?;
        let environment = shared_environment(placement, &devices, &ranks);

        let part = site.ranks_on_part.map(|ranks| format!("--ranks={ranks}"));
        let choice = ["--system", &system.name, "--placement", &placement.name].map(str::to_owned);
        let wrapper = wrapper.iter().cloned().chain(choice).chain(part);
        let job = launchers::Job {
            system,
            ranks: &ranks,
            environment: &environment,
            wrapper: wrapper.chain(["--".to_owned()]).collect(),
            is_part,
            // Without declared names, each rank looks its NICs up.
            needs_wrapper: is_part
                || ranks.iter().any(|rank| !rank.environment.is_empty())
                || has_nics && ranks[0].nics.is_empty(),
        };
        let mut warnings =
            Vec::from_iter(unselected_nics(placement, system, site, has_nics, &ranks));
        warnings.extend(devices.partitions_by_local_rank());
        Ok(Self {
            placement: placement.name.clone(),
            system: system.name.clone(),
            srun: job.srun(),
            mpirun: job.mpirun(),
            mpiexec: job.mpiexec(),
            pals: job.pals(),
            torchrun: job.torchrun(),
            warnings,
            environment,
            ranks,
        })
    }

    /// The command line for a launcher, by its name in a snapshot. The default is srun.
    pub fn command(&self, launcher: Option<&str>) -> String {
        let (name, flags) = match launcher {
            Some("mpirun") => ("mpirun", &self.mpirun),
            Some("mpiexec") => ("mpiexec", &self.mpiexec),
            Some("pals") => ("mpiexec", &self.pals),
            Some("torchrun") => ("torchrun", &self.torchrun),
            _ => ("srun", &self.srun),
        };
        format!("{name} {}", shell_words(flags))
    }
}

/// Whether so many ranks leave some of a host's accelerators, or else half of its cores, to others.
pub fn fits_a_part(placement: &Placement, system: &System, ranks: u32) -> bool {
    let cores = system.layout.cpu.as_ref().and_then(|cpu| cpu.cores).map_or(0, |cores| cores.value);
    match placement.accelerators {
        Some(share) => ranks * share.count < system.accelerator_count(),
        None => 2 * ranks * placement.cores.map_or(1, |share| share.count) <= cores,
    }
}

/// A core's further hardware threads are given only to a rank that has threads for them.
fn cpus_of(
    cores: &IdSet,
    placement: &Placement,
    system: &System,
    seen: Option<&Hardware>,
) -> IdSet {
    let wanted = placement.threads.map_or(1, |threads| threads.count.div_ceil(cores.len()));
    let of_core = |core: u32| -> Vec<u32> {
        match (seen.and_then(|seen| seen.cores.get(core as usize)), &system.layout.cpu) {
            (Some(seen), _) => seen.cpus.iter().take(wanted as usize).collect(),
            (None, Some(cpu)) => {
                (0..wanted.min(cpu.threads_per_core())).map(|t| cpu.os_id(core, t)).collect()
            }
            (None, None) => vec![core],
        }
    };
    cores.iter().flat_map(of_core).collect()
}

fn unselected_nics(
    placement: &Placement,
    system: &System,
    site: &Site,
    has_nics: bool,
    ranks: &[BoundRank],
) -> Option<Diagnostic> {
    let (rule, name) = (placement.nic.as_ref()?, words::quote(&system.name));
    let (cause, help) = if !has_nics {
        let help = format!("give them `numa=`, and `cpu` its `{}=`", rule.near.property());
        (format!("{name} does not say where they are"), help)
    } else if site.surroundings.is_some() && ranks[0].nics.is_empty() {
        ("their names were not found on this host".to_owned(), "give them `names=`".to_owned())
    } else {
        return None;
    };
    let warning = Diagnostic::warning("placement::bind", format!("no NICs are selected: {cause}"));
    Some(warning.at(rule.span).help(help))
}

fn shared_environment(
    placement: &Placement,
    devices: &Devices,
    ranks: &[BoundRank],
) -> Environment {
    let mut environment = Environment::new();
    if let Some(threads) = placement.threads {
        environment.insert("OMP_NUM_THREADS", threads.count.to_string());
        if threads.bound {
            let places = if threads.count > ranks[0].cores.len() { "threads" } else { "cores" };
            environment.insert("OMP_PLACES", places.to_owned());
            environment.insert("OMP_PROC_BIND", "spread".to_owned());
        }
    }
    let vendor = if placement.accelerators.is_some() { devices.vendor() } else { None };
    match vendor {
        Some(Vendor::Nvidia) => environment.insert("CUDA_DEVICE_ORDER", "PCI_BUS_ID".to_owned()),
        Some(Vendor::Intel) => {
            // It decides whether an index is a card or a tile.
            let hierarchy = if devices.counts_tiles() { "FLAT" } else { "COMPOSITE" };
            environment.insert("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1".to_owned());
            environment.insert("ZE_FLAT_DEVICE_HIERARCHY", hierarchy.to_owned())
        }
        Some(Vendor::Amd) | None => None,
    };
    if ranks[0].nic.as_ref().is_some_and(|name| name.starts_with("cxi")) {
        environment.insert("MPICH_OFI_NIC_POLICY", "NUMA".to_owned());
    }
    environment
}

pub fn joined(numbers: impl Iterator<Item = u32>, separator: &str) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(separator)
}
