//! The launcher flags and environment that realize a placement.

use indexmap::IndexMap;
use serde::Serialize;

use crate::check::placement::{self, Seat};
use crate::diagnostic::Diagnostic;
use crate::model::{Placement, System};
use crate::observe::Hardware;
use crate::units::{IdSet, Vendor};

type Environment = IndexMap<&'static str, String>;

#[derive(Debug, Serialize)]
pub struct Binding {
    pub placement: String,
    pub system: String,
    /// For every rank.
    pub environment: Environment,
    pub ranks: Vec<BoundRank>,
    pub srun: Vec<String>,
    /// Open MPI's.
    pub mpirun: Vec<String>,
    /// MPICH's.
    pub mpiexec: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct BoundRank {
    pub local_rank: u32,
    pub cores: IdSet,
    /// In the kernel's numbers.
    pub cpus: IdSet,
    pub accelerators: Vec<u32>,
    pub nic: Option<String>,
    pub environment: Environment,
}

const NIC_VARIABLE: &str = "UCX_NET_DEVICES";

impl Binding {
    /// `wrapper` is the command that binds a rank itself, for what a launcher has no flags for.
    /// With `hardware`, CPUs get the numbers that they were seen to have.
    pub fn new(
        placement: &Placement,
        system: &System,
        wrapper: &[String],
        hardware: Option<&Hardware>,
    ) -> Result<Self, Diagnostic> {
        let seats = placement::seats(placement, system)?;
        let ranks = (0..)
            .zip(seats)
            .map(|(rank, seat)| BoundRank::new(rank, seat, placement, system, hardware));
        let ranks: Vec<BoundRank> = ranks.collect();
        let mut binding = Self {
            placement: placement.name.clone(),
            system: system.name.clone(),
            environment: shared_environment(placement, system, &ranks),
            ranks,
            srun: Vec::new(),
            mpirun: Vec::new(),
            mpiexec: Vec::new(),
        };
        let choice = ["--system", &system.name, "--placement", &placement.name, "--"];
        let wrapper = &[wrapper, &choice.map(str::to_owned)].concat();
        binding.srun = binding.srun_flags(system, wrapper);
        binding.mpirun = binding.mpirun_flags(wrapper);
        binding.mpiexec = binding.mpiexec_flags(wrapper);
        Ok(binding)
    }

    /// The command line for a launcher, by its name in a snapshot. The default is srun.
    pub fn command(&self, launcher: Option<&str>) -> String {
        let (name, flags) = match launcher {
            Some("mpirun") => ("mpirun", &self.mpirun),
            Some("mpiexec") => ("mpiexec", &self.mpiexec),
            _ => ("srun", &self.srun),
        };
        format!("{name} {}", shell_words(flags))
    }

    fn each_rank(&self, item: impl Fn(&BoundRank) -> String) -> String {
        self.ranks.iter().map(item).collect::<Vec<_>>().join(",")
    }

    fn settings(&self) -> impl Iterator<Item = String> {
        self.environment.iter().map(|(name, value)| format!("{name}={value}"))
    }

    fn srun_flags(&self, system: &System, wrapper: &[String]) -> Vec<String> {
        // Slurm binds only within the step's CPUs, so a job that srun creates must get them all.
        let usable = system.layout.cpu.as_ref().map_or(0, |cpu| {
            let reserved: IdSet = cpu.reserved.iter().flat_map(|list| list.value.clone()).collect();
            (cpu.cores.map_or(0, |cores| cores.value) - reserved.len()) * cpu.threads_per_core()
        });
        let mut flags = vec![
            format!("--ntasks-per-node={}", self.ranks.len()),
            format!("--mincpus={usable}"),
            format!("--cpu-bind={}", self.slurm_map("cpu", |rank| rank.cpus.clone())),
        ];
        // srun has no flag that selects a NIC. The wrapper does, and the accelerators with it.
        let is_wrapped = self.ranks.iter().any(|rank| rank.environment.contains_key(NIC_VARIABLE));
        if !self.ranks[0].accelerators.is_empty() {
            let map = self.slurm_map("gpu", |rank| indexes(system, &rank.accelerators).collect());
            flags.push(format!("--gpus-per-node={}", system.accelerator_count()));
            flags.extend((!is_wrapped).then(|| format!("--gpu-bind={map}")));
        }
        if !self.environment.is_empty() {
            flags.push(format!("--export=ALL,{}", self.settings().collect::<Vec<_>>().join(",")));
        }
        if is_wrapped {
            flags.extend_from_slice(wrapper);
        }
        flags
    }

    fn slurm_map(&self, kind: &str, set: impl Fn(&BoundRank) -> IdSet) -> String {
        match self.ranks.iter().all(|rank| set(rank).len() == 1) {
            true => format!("map_{kind}:{}", self.each_rank(|rank| set(rank).to_string())),
            false => format!("mask_{kind}:{}", self.each_rank(|rank| hexadecimal_mask(&set(rank)))),
        }
    }

    fn has_rank_environment(&self) -> bool {
        self.ranks.iter().any(|rank| !rank.environment.is_empty())
    }

    /// Open MPI has flags only for ranks that lie side by side from core 0.
    fn mpirun_flags(&self, wrapper: &[String]) -> Vec<String> {
        let (ranks, width) = (self.ranks.len(), self.ranks[0].cores.len());
        let cores = self.ranks.iter().flat_map(|rank| rank.cores.iter());
        let is_packed = cores.eq(0..ranks as u32 * width) && !self.has_rank_environment();
        let (mapping, unit, tail) = match is_packed {
            true => (format!("ppr:{ranks}:node:PE={width}"), "core", &[][..]),
            false => (format!("ppr:{ranks}:node"), "none", wrapper),
        };
        let flags = ["--map-by", &mapping, "--bind-to", unit].map(str::to_owned);
        let exports = self.settings().flat_map(|setting| ["-x".to_owned(), setting]);
        flags.into_iter().chain(exports).chain(tail.iter().cloned()).collect()
    }

    fn mpiexec_flags(&self, wrapper: &[String]) -> Vec<String> {
        let cpus = self.each_rank(|rank| joined(rank.cpus.iter(), "+"));
        let flags = ["-ppn", &self.ranks.len().to_string(), "-bind-to", &format!("user:{cpus}")];
        let exports = self.environment.iter().flat_map(|(name, value)| ["-genv", name, value]);
        let tail = wrapper.iter().filter(|_| self.has_rank_environment()).map(String::as_str);
        flags.into_iter().chain(exports).chain(tail).map(str::to_owned).collect()
    }
}

impl BoundRank {
    fn new(
        local_rank: u32,
        Seat { cores, accelerators, nic }: Seat,
        placement: &Placement,
        system: &System,
        hardware: Option<&Hardware>,
    ) -> Self {
        // A core's further hardware threads are given only to a rank that has threads for them.
        let wanted = placement.threads.map_or(1, |threads| threads.count.div_ceil(cores.len()));
        let cpus_of = |core: u32| -> Vec<u32> {
            match (hardware.and_then(|seen| seen.cores.get(core as usize)), &system.layout.cpu) {
                (Some(seen), _) => seen.cpus.iter().take(wanted as usize).collect(),
                (None, Some(cpu)) => {
                    (0..wanted.min(cpu.threads_per_core())).map(|t| cpu.os_id(core, t)).collect()
                }
                (None, None) => vec![core],
            }
        };
        let group = placement.nic.as_ref().and_then(|rule| rule.group_in(system));
        let names = group.and_then(|group| system.nics[group].locality.names.as_ref());
        let nic = names.zip(nic).map(|(names, nic)| names.value.get(nic));

        let mut environment = Environment::new();
        if !accelerators.is_empty() {
            let seen = || hardware?.accelerators.first()?.vendor();
            let name = match vendor(system).or_else(seen) {
                Some(Vendor::Amd) => "ROCR_VISIBLE_DEVICES",
                Some(Vendor::Intel) => "ZE_AFFINITY_MASK",
                // AMD's HIP reads this one too.
                Some(Vendor::Nvidia) | None => "CUDA_VISIBLE_DEVICES",
            };
            environment.insert(name, joined(indexes(system, &accelerators), ","));
        }
        if let Some(name) = nic.as_ref().filter(|name| name.starts_with("mlx")) {
            environment.insert(NIC_VARIABLE, format!("{name}:1"));
        }
        let cpus = cores.iter().flat_map(cpus_of).collect();
        Self { local_rank, cores, cpus, accelerators, nic, environment }
    }
}

fn vendor(system: &System) -> Option<Vendor> {
    Some(system.accelerators.as_ref()?.locality.vendor?.value)
}

/// What launchers and variables call `accelerators`. NVIDIA's count in PCI order, however they are
/// declared; other vendors' orders are their own, so the declaration must follow them.
fn indexes(system: &System, accelerators: &[u32]) -> impl Iterator<Item = u32> {
    let group = system.accelerators.as_ref().filter(|_| vendor(system) == Some(Vendor::Nvidia));
    let patterns = group.and_then(|group| group.locality.pci.as_ref());
    // Addresses print at a fixed width, so they sort as text.
    let addresses: Vec<_> = patterns.iter().flat_map(|p| &p.value).map(|p| p.to_string()).collect();
    accelerators.iter().map(move |&slot| {
        let before = |own: &String| {
            let order = |(other, address): &(u32, &String)| (*address, *other) < (own, slot);
            (0..).zip(&addresses).filter(order).count() as u32
        };
        addresses.get(slot as usize).map_or(slot, before)
    })
}

fn shared_environment(placement: &Placement, system: &System, ranks: &[BoundRank]) -> Environment {
    let mut environment = Environment::new();
    if let Some(threads) = placement.threads {
        environment.insert("OMP_NUM_THREADS", threads.count.to_string());
        if threads.bound {
            let places = if threads.count > ranks[0].cores.len() { "threads" } else { "cores" };
            environment.insert("OMP_PLACES", places.to_owned());
            environment.insert("OMP_PROC_BIND", "spread".to_owned());
        }
    }
    if placement.accelerators.is_some() && vendor(system) == Some(Vendor::Nvidia) {
        environment.insert("CUDA_DEVICE_ORDER", "PCI_BUS_ID".to_owned());
    }
    if ranks[0].nic.as_ref().is_some_and(|name| name.starts_with("cxi")) {
        environment.insert("MPICH_OFI_NIC_POLICY", "NUMA".to_owned());
    }
    environment
}

pub fn joined(numbers: impl Iterator<Item = u32>, separator: &str) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(separator)
}

fn hexadecimal_mask(set: &IdSet) -> String {
    let digit =
        |place: u32| (0..4).map(|bit| u32::from(set.contains(4 * place + bit)) << bit).sum();
    let places = (0..=set.iter().last().unwrap_or(0) / 4).rev();
    "0x".chars().chain(places.filter_map(|place| char::from_digit(digit(place), 16))).collect()
}

/// Quotes only the words that need it, so that plain flags survive `$(topoc bind ...)`.
pub fn shell_words(words: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=:,.+/".contains(c);
    let quoted = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word.clone(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
