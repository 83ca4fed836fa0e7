//! The few parts that explain the slow runs, and that no fast run contradicts.
//!
//! A part cannot have slowed a run if fast runs have put as many bytes through it, at any one time, as
//! that run's round asked of it. So one fast pair clears a NIC, but does not clear uplinks that thirty
//! pairs found slow. Nor can it if a run that asked as much of it in the same round was fast.
//! Among the parts that are left, the one that explains the most is taken first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};

use super::case::Case;
use super::hosts::HostId;
use super::parts::Part;
use super::speeds::SLOW;

/// A run between this and `SLOW` is evidence of nothing.
pub const FAST: f64 = 0.9;
/// Links are shared fairly, so a run with less than this of another's demand may be fast where that is slow.
const LIKE_DEMAND: f64 = 0.5;
/// One run that fails may have any cause.
const LEAST_FAILURES: usize = 2;

pub struct Suspect {
    pub part: Part,
    /// Positions of runs.
    pub explains: Vec<usize>,
    /// The parts that would explain all that only this one does.
    pub alternatives: Vec<Part>,
}

/// Loads in bytes compare with each other. Those of runs that were not routed compare only among like runs.
type Gauge = (Part, Option<usize>);

#[derive(Default)]
struct Use {
    asked: f64,
    /// By fast runs.
    carried: f64,
    largest_fast_demand: f64,
}

pub fn is_slow(case: &Case) -> bool {
    case.speed.is_some_and(|speed| speed < SLOW)
}

pub fn is_fast(case: &Case) -> bool {
    case.speed.is_some_and(|speed| speed >= FAST)
}

/// What a judged run would put through each part at its expected speed.
fn demands(case: &Case) -> impl Iterator<Item = (Gauge, f64)> {
    let mut buffers_per_second = 1.0;
    if let (true, Some(alone), Some(speed), Some(measured)) =
        (case.is_routed, case.alone, case.speed, case.run.busbw)
    {
        let expected = if speed > 0.0 { measured / speed } else { alone.busbw * case.share };
        buffers_per_second = expected / alone.bus_factor;
    }
    let kind = if case.is_routed { None } else { Some(case.kind) };
    case.crossing.iter().map(move |&(part, load)| ((part, kind), load * buffers_per_second))
}

fn uses(cases: &[Case], moment: &[usize]) -> HashMap<Gauge, Use> {
    let mut uses = HashMap::<Gauge, Use>::default();
    for case in moment.iter().map(|&position| &cases[position]) {
        let Some(speed) = case.speed else { continue };
        for (gauge, demand) in demands(case) {
            let of_part = uses.entry(gauge).or_default();
            of_part.asked += demand;
            if speed >= FAST {
                of_part.carried += demand * speed;
                of_part.largest_fast_demand = of_part.largest_fast_demand.max(demand);
            }
        }
    }
    uses
}

/// For each slow or failed run, the parts that may have caused that. Each list is sorted.
fn candidates(cases: &[Case], moments: &[Vec<usize>]) -> BTreeMap<usize, Vec<Part>> {
    let mut proven = HashMap::<Gauge, Use>::default();
    for moment in moments {
        for (gauge, of_part) in uses(cases, moment) {
            let most = proven.entry(gauge).or_default();
            most.carried = most.carried.max(of_part.carried);
            most.largest_fast_demand = most.largest_fast_demand.max(of_part.largest_fast_demand);
        }
    }
    let mut candidates = BTreeMap::new();
    for moment in moments.iter().filter(|moment| moment.iter().any(|&at| is_slow(&cases[at]))) {
        let uses = uses(cases, moment);
        let may_be_the_cause = |&(gauge, demand): &(Gauge, f64)| {
            let Use { asked, largest_fast_demand, .. } = uses[&gauge];
            let most = &proven[&gauge];
            // A host's settings may hold back each of its NICs, whatever they carry together.
            let may_cap_each =
                matches!(gauge.0, Part::Host(_)) && most.largest_fast_demand < FAST * demand;
            (most.carried < FAST * asked || may_cap_each)
                && largest_fast_demand < LIKE_DEMAND * demand
        };
        for &position in moment.iter().filter(|&&position| is_slow(&cases[position])) {
            let left = demands(&cases[position]).filter(may_be_the_cause);
            candidates.insert(position, Vec::from_iter(left.map(|((part, _), _)| part)));
        }
    }

    add_failures(cases, &mut candidates);
    for parts in candidates.values_mut() {
        parts.sort_unstable();
    }
    candidates
}

/// A part that any run has passed is not dead. A host's faults may come and go, so for a host it is
/// enough that most runs fail, of those with other hosts or of those without.
fn add_failures(cases: &[Case], candidates: &mut BTreeMap<usize, Vec<Part>>) {
    // Then the cause is more likely the program or the launcher.
    if cases.iter().all(Case::has_failed) || !cases.iter().any(Case::has_failed) {
        return;
    }
    let key =
        |case: &Case, part: Part| (part, matches!(part, Part::Host(_)) && case.hosts.len() > 1);
    let mut outcomes = HashMap::<_, Outcomes>::default();
    for case in cases {
        for &(part, _) in &case.crossing {
            let of_part = outcomes.entry(key(case, part)).or_default();
            *if case.has_failed() { &mut of_part.failed } else { &mut of_part.finished } += 1;
        }
    }
    for (position, case) in cases.iter().enumerate().filter(|(_, case)| case.has_failed()) {
        let may_be_dead = |&part: &Part| {
            let Outcomes { failed, finished } = outcomes[&key(case, part)];
            finished == 0 || matches!(part, Part::Host(_)) && failed > finished
        };
        candidates.insert(
            position,
            case.crossing.iter().map(|&(part, _)| part).filter(may_be_dead).collect(),
        );
    }
}

#[derive(Clone, Copy, Default)]
struct Outcomes {
    failed: u32,
    finished: u32,
}

/// The best first. `host_of` gives the host that a part is, or is in.
pub fn find(
    cases: &[Case],
    moments: &[Vec<usize>],
    host_of: impl Fn(Part) -> Option<HostId>,
) -> Vec<Suspect> {
    if !cases.iter().any(|case| is_slow(case) || case.has_failed()) {
        return Vec::new();
    }
    let candidates = candidates(cases, moments);
    let mut explained_by = HashMap::<Part, Vec<usize>>::default();
    for (&position, parts) in &candidates {
        for &part in parts {
            explained_by.entry(part).or_default().push(position);
        }
    }
    explained_by.retain(|_, runs| runs.len() >= LEAST_FAILURES || !cases[runs[0]].has_failed());

    let mut explanations = vec![0u32; cases.len()];
    let mut chosen = Vec::new();
    let mut queue =
        BinaryHeap::from_iter(explained_by.iter().map(|(&part, runs)| (runs.len(), Reverse(part))));
    while let Some((count, Reverse(part))) = queue.pop() {
        let open = explained_by[&part].iter().filter(|&&run| explanations[run] == 0).count();
        if open == count {
            chosen.push(part);
            for &run in &explained_by[&part] {
                explanations[run] += 1;
            }
        } else if open > 0 {
            queue.push((open, Reverse(part)));
        }
    }
    // Later ones may together explain all that an earlier one does.
    chosen.retain(|part| {
        let is_needed = explained_by[part].iter().any(|&run| explanations[run] == 1);
        if !is_needed {
            for &run in &explained_by[part] {
                explanations[run] -= 1;
            }
        }
        is_needed
    });

    let mut suspects = Vec::new();
    for part in chosen {
        let explains = explained_by[&part].clone();
        let only_its = Vec::from_iter(explains.iter().filter(|&&run| explanations[run] == 1));
        let mut tied = candidates[only_its[0]].clone();
        tied.retain(|other| {
            only_its.iter().all(|run| candidates[run].binary_search(other).is_ok())
        });
        tied.retain(|&other| other != part);
        // A host that was tested only with doubtful hosts may be the one sound host among them.
        let is_a_peer = |other: &&Part| {
            **other != part && other.kind() == part.kind() && host_of(**other).is_some()
        };
        let peers =
            |run: &&usize| Vec::from_iter(candidates[*run].iter().filter(is_a_peer).copied());
        if only_its.iter().all(|run| !peers(run).is_empty()) {
            tied.extend(only_its.iter().flat_map(peers));
            tied.sort_unstable();
            tied.dedup();
        }
        let mut suspect = Suspect { part, explains, alternatives: tied };
        suspect.prefer_scale_up(cases);
        suspects.push(suspect);
    }
    merge_into_hosts(&mut suspects, host_of);
    suspects
}

/// A host that is named has one fault, and not another for its scale-up links and each NIC.
fn merge_into_hosts(suspects: &mut Vec<Suspect>, host_of: impl Fn(Part) -> Option<HostId>) {
    let named = HashSet::from_iter(suspects.iter().map(|suspect| suspect.part));
    let mut merged = HashMap::<Part, Vec<usize>>::default();
    suspects.retain(|suspect| match host_of(suspect.part).map(Part::Host) {
        Some(host) if host != suspect.part && named.contains(&host) => {
            merged.entry(host).or_default().extend(&suspect.explains);
            false
        }
        _ => true,
    });
    for suspect in suspects {
        suspect.explains.extend(merged.remove(&suspect.part).unwrap_or_default());
        suspect.explains.sort_unstable();
        suspect.explains.dedup();
    }
}

impl Suspect {
    /// Runs within a host load its scale-up links, and little else.
    fn prefer_scale_up(&mut self, cases: &[Case]) {
        let Part::Host(host) = self.part else { return };
        let are_inside = self.explains.iter().all(|&run| cases[run].uplinks.is_empty());
        let links = self.alternatives.iter_mut().find(|part| **part == Part::ScaleUp(host));
        if let (true, Some(links)) = (are_inside, links) {
            std::mem::swap(links, &mut self.part);
        }
    }
}
