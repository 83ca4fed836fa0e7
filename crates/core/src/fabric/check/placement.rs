//! Whether a placement fits its system, found by giving every rank a seat.
//!
//! Rank i takes the i-th share of the accelerators, then the first free cores next to them.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Sink, Span, words};
use crate::model::{Cpu, Level, Locality, Model, NicRule, Origin, Placement, Share, System};
use crate::units::IdSet;

/// What one local rank gets.
#[derive(Debug)]
pub struct Seat {
    pub cores: IdSet,
    pub accelerators: Vec<u32>,
    /// Within the group that the placement names.
    pub nics: Vec<u32>,
}

/// What a job has of a host. The default is all of it.
#[derive(Default)]
pub struct Portion {
    /// In place of the placement's number.
    pub ranks: Option<u32>,
    pub cores: Option<IdSet>,
    pub accelerators: Option<Vec<u32>>,
    /// Of the group that the placement names.
    pub dead_nics: IdSet,
}

/// The code for a fact that seats need and the system leaves open. `verify` observes it instead.
const UNDECLARED: &str = "placement::undeclared";

/// A preset's placement is checked only when it is used, since a user may have changed its system.
pub fn check_all(model: &Model, sink: &Sink) {
    for placement in model.placements.iter().filter(|p| p.origin != Origin::Preset) {
        for system in &placement.systems {
            sink.accept(check(placement, system));
        }
    }
}

pub fn check(placement: &Placement, system: &System) -> Result<(), Diagnostic> {
    match seats(placement, system, &Portion::default()) {
        Err(error) if error.code != UNDECLARED => Err(error),
        _ => Ok(()),
    }
}

pub fn seats(
    placement: &Placement,
    system: &System,
    portion: &Portion,
) -> Result<Vec<Seat>, Diagnostic> {
    require_devices(placement, system)?;
    let by_accelerators =
        placement.accelerators.map(|share| system.accelerator_count() / share.count);
    let stated = portion.ranks.or(placement.ranks.map(|ranks| ranks.value));
    let ranks = stated.or(by_accelerators).ok_or_else(|| {
        let message = "this placement does not say how many ranks a host runs";
        placement.span.error(UNDECLARED, message).help("add `ranks-per-host N`")
    })?;
    let shares = accelerator_shares(placement, system, ranks, portion)?;
    let cpu = system.layout.cpu.as_ref().filter(|cpu| cpu.cores.is_some());
    let cpu = cpu.ok_or_else(|| undeclared(system, placement.span, "`cores=` to `cpu`"))?;
    let mut seating = Seating::new(placement, system, cpu, ranks, portion)?;
    (0..).zip(shares).map(|(rank, accelerators)| seating.seat(rank, accelerators)).collect()
}

fn undeclared(system: &System, needs: Span, what: &str) -> Diagnostic {
    let message = format!("{} says too little to place ranks on it", words::quote(&system.name));
    let help = format!("add {what}; `topoc import hwloc` reads it from a host");
    system.span.error(UNDECLARED, message).label(needs, "needed for this").help(help)
}

fn too_few(message: String, demand: Span, supply: Span, needed: u32, there: u32) -> Diagnostic {
    demand.error("placement::capacity", message).at(supply).shortage(needed, there)
}

/// The devices must exist. No probe can tell a device's L3 region, so that must be declared.
fn require_devices(placement: &Placement, system: &System) -> Result<(), Diagnostic> {
    let name = words::quote(&system.name);
    let mut by_l3 = Vec::new();
    if let Some(share) = placement.accelerators {
        let there = system.accelerator_count();
        let enough = if there >= share.count { system.accelerators.as_ref() } else { None };
        let Some(group) = enough else {
            let each = words::count(share.count, "accelerator");
            let message = format!("a rank needs {each}, but {name} has {there}");
            let error = too_few(message, share.span, system.span, share.count, there);
            return Err(error.help("ask for fewer, or say with `system=` which hosts are meant"));
        };
        by_l3.extend((share.level == Some(Level::L3)).then_some((share.span, &group.locality)));
    }
    if let Some(rule) = &placement.nic {
        let Some(group) = rule.group_in(system) else {
            let groups = system.nics.iter().filter_map(|nics| nics.group.as_ref());
            let help = match &rule.group {
                Some(typed) if !system.nics.is_empty() => words::suggest(&typed.value, groups),
                _ => "add `nics count=N` to the system".to_owned(),
            };
            let message = format!("{name} has no such NICs");
            return Err(rule.span.error("name::undefined", message).at(system.span).help(help));
        };
        by_l3.extend((rule.near == Level::L3).then_some((rule.span, &system.nics[group].locality)));
    }
    let is_one_region = system.layout.cpu.as_ref().and_then(|c| c.l3).is_some_and(|n| n.value == 1);
    match by_l3.iter().find(|(_, locality)| locality.l3.is_none() && !is_one_region) {
        None => Ok(()),
        Some(&(span, _)) => {
            let message = format!("{name} does not say which L3 region each device is next to");
            let error = span.error("placement::locality", message).at(system.span);
            Err(error.help("give the devices `l3=` from the vendor's guide, or use `near=numa`"))
        }
    }
}

fn accelerator_shares(
    placement: &Placement,
    system: &System,
    ranks: u32,
    portion: &Portion,
) -> Result<Vec<Vec<u32>>, Diagnostic> {
    let (Some(share), Some(group)) = (placement.accelerators, &system.accelerators) else {
        return Ok(vec![Vec::new(); ranks as usize]);
    };
    let mut slots = portion.accelerators.clone().unwrap_or((0..group.count.value).collect());
    let (needed, there) = (ranks * share.count, slots.len() as u32);
    if needed > there && share.exclusive != Some(false) || there < share.count {
        let owner = if portion.accelerators.is_some() { "the job" } else { "a host" };
        let message = format!("{ranks} ranks need {needed} accelerators, but {owner} has {there}");
        let error = too_few(message, share.span, group.count.span, needed, there);
        return Err(error.help("run fewer ranks, or let them share with `exclusive=#false`"));
    }
    if placement.by_local_rank {
        let indexes = group.vendor_indexes();
        slots.sort_by_key(|&slot| indexes[slot as usize]);
    }
    let shares: Vec<&[u32]> = slots.chunks_exact(share.count as usize).collect();
    let nth = |rank: usize| match placement.by_local_rank {
        true => rank % shares.len(),
        false => rank * shares.len() / ranks as usize,
    };
    Ok((0..ranks as usize).map(|rank| shares[nth(rank)].to_vec()).collect())
}

struct Seating<'a> {
    placement: &'a Placement,
    system: &'a System,
    cpu: &'a Cpu,
    ranks: u32,
    share: Share,
    /// How many ranks hold each core; `None` where it is reserved.
    core_load: Vec<Option<u32>>,
    nic_load: Vec<u32>,
    dead_nics: &'a IdSet,
}

impl<'a> Seating<'a> {
    fn new(
        placement: &'a Placement,
        system: &'a System,
        cpu: &'a Cpu,
        ranks: u32,
        portion: &'a Portion,
    ) -> Result<Self, Diagnostic> {
        let by_threads = placement.threads.map_or((placement.span, 1), |t| (t.span, t.count));
        let (span, count) = by_threads;
        let share = placement.cores.unwrap_or(Share { span, count, level: None, exclusive: None });
        let mut core_load = vec![Some(0); cpu.cores.map_or(0, |cores| cores.value as usize)];
        for &core in cpu.reserved.iter().flat_map(|reserved| &reserved.value) {
            core_load[core as usize] = None;
        }
        let is_foreign = |core| portion.cores.as_ref().is_some_and(|held| !held.contains(core));
        (0..).zip(&mut core_load).filter(|(core, _)| is_foreign(*core)).for_each(|c| *c.1 = None);
        if let (Some(threads), Some(per_core)) = (placement.threads, cpu.threads)
            && let there = share.count * per_core.value
            && threads.count > there
        {
            let cores = words::count(share.count, "core");
            let message = format!("{} threads do not fit the {there} of {cores}", threads.count);
            let error = too_few(message, threads.span, share.span, threads.count, there);
            return Err(error.help("run fewer threads, or give a rank more cores"));
        }
        let group = placement.nic.as_ref().and_then(|rule| rule.group_in(system));
        let nic_load = vec![0; group.map_or(0, |group| system.nics[group].count.value as usize)];
        let dead_nics = &portion.dead_nics;
        Ok(Self { placement, system, cpu, ranks, share, core_load, nic_load, dead_nics })
    }

    fn seat(&mut self, rank: u32, accelerators: Vec<u32>) -> Result<Seat, Diagnostic> {
        let (pools, place) = self.pools(&accelerators)?;
        if let Some(near) = self.placement.accelerators
            && pools.len() as u32 > self.share.count
        {
            let (places, cores) = (pools.len() as u32, words::count(self.share.count, "core"));
            let message =
                format!("the {cores} of rank {rank} cannot be{place}, in {places} places");
            let error = too_few(message, self.share.span, near.span, places, self.share.count);
            let help = "give a rank more cores or fewer accelerators, or widen `near=`";
            return Err(error.help(help));
        }
        let choices = self.choices(rank, pools)?;
        let most_load = if self.share.exclusive == Some(false) { u32::MAX } else { 0 };
        let load = |core: u32| self.core_load[core as usize].filter(|&load| load <= most_load);
        let picks: Vec<_> =
            choices.iter().map(|pools| pick(pools, self.share.count, load)).collect();
        let enough = picks.iter().filter(|cores| cores.len() == self.share.count);
        let Some(cores) = enough.min_by_key(|cores| cores.iter().filter_map(load).max()) else {
            let free = picks.iter().map(IdSet::len).max().unwrap_or(0);
            let needed = words::count(self.share.count, "core");
            let within =
                self.share.level.map_or(String::new(), |l| format!(" in one {}", l.noun()));
            let message = format!("rank {rank} needs {needed}{within}{place}, but finds {free}");
            let reserved = self.cpu.reserved.iter().map(|list| (list.span, "not these".to_owned()));
            return Err(too_few(message, self.share.span, self.cpu.span, self.share.count, free)
                .labels(reserved)
                .help("ask for fewer cores or ranks, or widen `within=` or `near=`"));
        };
        for core in cores.iter() {
            self.core_load[core as usize] = self.core_load[core as usize].map(|load| load + 1);
        }
        let rule = self.placement.nic.as_ref();
        let nics = rule.map(|rule| self.nics(rule, rank, cores, &accelerators)).transpose()?;
        Ok(Seat { cores: cores.clone(), accelerators, nics: nics.unwrap_or_default() })
    }

    /// How many cores a region at `level` has.
    fn region_size(&self, level: Level, needs: Span) -> Result<u32, Diagnostic> {
        let cores = self.core_load.len() as u32;
        let regions = self.cpu.regions(level).filter(|count| cores.is_multiple_of(count.value));
        regions.map(|regions| cores / regions.value).ok_or_else(|| {
            let what = format!("`{}=` to `cpu`, dividing its cores evenly", level.property());
            undeclared(self.system, needs, &what)
        })
    }

    /// The cores that a rank may draw from, one range for each place that its accelerators are in.
    fn pools(&self, accelerators: &[u32]) -> Result<(Vec<Pool>, String), Diagnostic> {
        let near = self.placement.accelerators.and_then(|share| Some((share.level?, share.span)));
        let (Some((level, span)), Some(group)) = (near, &self.system.accelerators) else {
            return Ok((vec![(0, self.core_load.len() as u32)], String::new()));
        };
        let size = self.region_size(level, span)?;
        let regions = accelerators.iter().map(|&a| self.cpu.region_of(&group.locality, a, level));
        let regions: Option<IdSet> = regions.collect();
        let regions = regions.ok_or_else(|| undeclared(self.system, span, "`numa=` to them"))?;
        let named = accelerators.iter().copied().collect::<IdSet>().named("accelerator");
        let pools = regions.iter().map(|region| (region * size, (region + 1) * size));
        Ok((pools.collect(), format!(" next to {named}")))
    }

    /// The ways to honour `within=`, starting from this rank's even share of them.
    fn choices(&self, rank: u32, pools: Vec<Pool>) -> Result<Vec<Vec<Pool>>, Diagnostic> {
        let Some(level) = self.share.level else { return Ok(vec![pools]) };
        let size = self.region_size(level, self.share.span)?;
        let (start, end) = (pools[0].0 / size, pools[0].1.div_ceil(size));
        let clipped = |region: u32| {
            let clip = |&(from, to): &Pool| (from.max(region * size), to.min((region + 1) * size));
            pools.iter().map(clip).collect::<Vec<_>>()
        };
        let reaches_all = |pools: &Vec<Pool>| pools.iter().all(|(from, to)| from < to);
        let mut choices: Vec<_> = (start..end).map(clipped).filter(reaches_all).collect();
        if self.placement.accelerators.is_none_or(|share| share.level.is_none()) {
            let turn = rank as usize * choices.len() / self.ranks as usize;
            choices.rotate_left(turn);
        }
        Ok(choices)
    }

    /// A rank's even share of the NICs: the least used ones next to `cores`, and behind the switches
    /// of `accelerators` if there are such. None where the system does not say where NICs are.
    fn nics(
        &mut self,
        rule: &NicRule,
        rank: u32,
        cores: &IdSet,
        accelerators: &[u32],
    ) -> Result<Vec<u32>, Diagnostic> {
        let Some(group) = rule.group_in(self.system).map(|group| &self.system.nics[group]) else {
            return Ok(Vec::new());
        };
        let region = |nic| self.cpu.region_of(&group.locality, nic, rule.near);
        let (Ok(size), Some(_)) = (self.region_size(rule.near, rule.span), region(0)) else {
            return Ok(Vec::new());
        };
        let regions: IdSet = cores.iter().map(|core| core / size).collect();
        let near =
            (0..group.count.value).filter(|&n| region(n).is_some_and(|r| regions.contains(r)));
        let mut near: Vec<u32> = near.filter(|&nic| !self.dead_nics.contains(nic)).collect();
        if near.is_empty() {
            let place = regions.named(rule.near.noun());
            let working = if self.dead_nics.is_empty() { "" } else { " that works" };
            let message = format!("rank {rank} runs in {place}, which has no NIC{working}");
            let error = too_few(message, rule.span, group.span, 1, 0);
            return Err(error.help("widen `near=`, or leave `nic` out"));
        }
        let switch = |locality: &Locality, device: u32| {
            locality.pcie_switch.as_ref()?.value.get(device as usize).copied()
        };
        let of_accelerator = |&a: &u32| switch(&self.system.accelerators.as_ref()?.locality, a);
        let switches: Vec<u32> = accelerators.iter().filter_map(of_accelerator).collect();
        let is_paired =
            |nic: &u32| switch(&group.locality, *nic).is_some_and(|s| switches.contains(&s));
        if near.iter().any(is_paired) {
            near.retain(is_paired);
        }
        let wanted = match accelerators.len() as u32 {
            0 => group.count.value / self.ranks,
            held => group.count.value * held / self.system.accelerator_count(),
        };
        // By load, then taking from each switch in turn.
        near.sort_by_key(|&nic| self.nic_load[nic as usize]);
        let mut taken = HashMap::new();
        let turn = |nic: u32| {
            let before = taken.entry(switch(&group.locality, nic)).or_insert(0);
            *before += 1;
            (self.nic_load[nic as usize], *before, nic)
        };
        let mut ranked: Vec<(u32, u32, u32)> = near.into_iter().map(turn).collect();
        ranked.sort_unstable();
        let chosen: IdSet =
            ranked.iter().take(wanted.max(1) as usize).map(|&(.., nic)| nic).collect();
        chosen.iter().for_each(|nic| self.nic_load[nic as usize] += 1);
        Ok(chosen.iter().collect())
    }
}

/// A range of cores, from the first up to but not including the second.
type Pool = (u32, u32);

/// Up to `count` of the least used cores, taken from each pool in turn.
fn pick(pools: &[Pool], count: u32, load: impl Fn(u32) -> Option<u32>) -> IdSet {
    let mut ranked = Vec::new();
    for &(from, to) in pools {
        let mut usable: Vec<_> = (from..to).filter_map(|core| Some((load(core)?, core))).collect();
        usable.sort();
        // Each accelerator needs a core beside it.
        if usable.is_empty() {
            return IdSet::default();
        }
        ranked.extend(usable.into_iter().take(count as usize).enumerate());
    }
    ranked.sort();
    ranked.into_iter().take(count as usize).map(|(_, (_, core))| core).collect()
}
