//! Each launcher's flags.

use super::{BoundRank, Environment, joined};
use crate::model::System;
use crate::units::IdSet;

pub struct Job<'a> {
    pub system: &'a System,
    pub ranks: &'a [BoundRank],
    pub environment: &'a Environment,
    pub wrapper: Vec<String>,
    /// Whether it holds only a part of each host, which is not known before it runs.
    pub is_part: bool,
    /// Whether ranks differ in more than their CPUs.
    pub needs_wrapper: bool,
}

impl Job<'_> {
    fn each_rank(&self, separator: &str, item: impl Fn(&BoundRank) -> String) -> String {
        self.ranks.iter().map(item).collect::<Vec<_>>().join(separator)
    }

    fn settings(&self) -> impl Iterator<Item = String> {
        self.environment.iter().map(|(name, value)| format!("{name}={value}"))
    }

    fn wrapped(&self, flags: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut words = Vec::from_iter(flags);
        if self.needs_wrapper {
            words.extend(self.wrapper.iter().cloned());
        }
        words
    }

    /// Never `--gpu-bind`: where Slurm constrains devices, it hides a rank's peers from it.
    pub fn srun(&self) -> Vec<String> {
        let (ranks, first) = (self.ranks.len() as u32, &self.ranks[0]);
        let cpu = self.system.layout.cpu.as_ref();
        let threads = cpu.map_or(1, |cpu| cpu.threads_per_core());
        let mut flags = vec![format!("--ntasks-per-node={ranks}")];
        let mut gpus = self.system.accelerator_count();
        if self.is_part {
            gpus = gpus.min(ranks * first.accelerators.len() as u32);
            flags.push(format!("--cpus-per-task={}", first.cores.len() * threads));
            flags.push("--cpu-bind=none".to_owned());
        } else {
            // Slurm binds only within the step's CPUs, so a job that srun creates must get them all.
            let reserved = cpu.and_then(|cpu| cpu.reserved.as_ref());
            let reserved: IdSet = reserved.iter().flat_map(|list| list.value.clone()).collect();
            let cores = cpu.and_then(|cpu| cpu.cores).map_or(0, |cores| cores.value);
            flags.push(format!("--mincpus={}", (cores - reserved.len()) * threads));
            flags.push(match self.ranks.iter().all(|rank| rank.cpus.len() == 1) {
                true => {
                    format!("--cpu-bind=map_cpu:{}", self.each_rank(",", |r| r.cpus.to_string()))
                }
                false => format!("--cpu-bind=mask_cpu:{}", self.each_rank(",", hexadecimal_mask)),
            });
        }
        if !first.accelerators.is_empty() {
            flags.push(format!("--gpus-per-node={gpus}"));
            if self.is_part {
                flags.push("--gres-flags=enforce-binding".to_owned());
            }
        }
        if !self.environment.is_empty() {
            flags.push(format!("--export=ALL,{}", self.settings().collect::<Vec<_>>().join(",")));
        }
        self.wrapped(flags)
    }

    /// Open MPI has flags only for ranks that lie side by side from core 0.
    pub fn mpirun(&self) -> Vec<String> {
        let (ranks, width) = (self.ranks.len(), self.ranks[0].cores.len());
        let cores = self.ranks.iter().flat_map(|rank| rank.cores.iter());
        let is_packed = cores.eq(0..ranks as u32 * width) && !self.needs_wrapper;
        let (mapping, unit, tail) = match is_packed {
            true => (format!("ppr:{ranks}:node:PE={width}"), "core", &[][..]),
            false => (format!("ppr:{ranks}:node"), "none", &self.wrapper[..]),
        };
        let flags = ["--map-by", &mapping, "--bind-to", unit].map(str::to_owned);
        let exports = self.settings().flat_map(|setting| ["-x".to_owned(), setting]);
        flags.into_iter().chain(exports).chain(tail.iter().cloned()).collect()
    }

    pub fn mpiexec(&self) -> Vec<String> {
        let cpus = format!("user:{}", self.each_rank(",", |rank| joined(rank.cpus.iter(), "+")));
        let ranks = self.ranks.len().to_string();
        let flags = ["-ppn", &ranks, "-bind-to", if self.is_part { "none" } else { &cpus }];
        let exports = self.environment.iter().flat_map(|(name, value)| ["-genv", name, value]);
        self.wrapped(flags.into_iter().chain(exports).map(str::to_owned))
    }

    /// torchrun binds nothing, so each rank always binds itself.
    pub fn torchrun(&self) -> Vec<String> {
        let flags = [format!("--nproc-per-node={}", self.ranks.len()), "--no-python".to_owned()];
        flags.into_iter().chain(self.wrapper.iter().cloned()).collect()
    }

    pub fn pals(&self) -> Vec<String> {
        let cpus = format!("list:{}", self.each_rank(":", |rank| rank.cpus.to_string()));
        let ranks = self.ranks.len().to_string();
        let flags = ["--ppn", &ranks, "--cpu-bind", if self.is_part { "none" } else { &cpus }];
        let exports = self.settings().flat_map(|setting| ["--env".to_owned(), setting]);
        self.wrapped(flags.map(str::to_owned).into_iter().chain(exports))
    }
}

fn hexadecimal_mask(BoundRank { cpus: set, .. }: &BoundRank) -> String {
    let digit =
        |place: u32| (0..4).map(|bit| u32::from(set.contains(4 * place + bit)) << bit).sum();
    let places = (0..=set.iter().last().unwrap_or(0) / 4).rev();
    "0x".chars().chain(places.filter_map(|place| char::from_digit(digit(place), 16))).collect()
}

/// Quotes only the words that need it, so that plain flags survive `$(topoc bind ...)`.
pub fn shell_words(words: &[String]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=:,.+/%@".contains(c);
    let quoted = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word.clone(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
