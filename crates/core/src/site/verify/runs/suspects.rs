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
    let mut proven = HashMap::<Gauge, f64>::default();
    for moment in moments {
        for (gauge, of_part) in uses(cases, moment) {
            let most = proven.entry(gauge).or_default();
            *most = most.max(of_part.carried);
        }
    }
    let mut candidates = BTreeMap::new();
    for moment in moments.iter().filter(|moment| moment.iter().any(|&at| is_slow(&cases[at]))) {
        let uses = uses(cases, moment);
        let may_be_the_cause = |&(gauge, demand): &(Gauge, f64)| {
            let Use { asked, largest_fast_demand, .. } = uses[&gauge];
            proven[&gauge] < FAST * asked && largest_fast_demand < LIKE_DEMAND * demand
        };
        for &position in moment.iter().filter(|&&position| is_slow(&cases[position])) {
            let left = demands(&cases[position]).filter(may_be_the_cause);
            candidates.insert(position, Vec::from_iter(left.map(|((part, _), _)| part)));
        }
    }

    // A part that any run has passed is not dead. Where none finished, the cause is likely no part.
    let finished = cases.iter().filter(|case| !case.has_failed());
    let alive = HashSet::from_iter(finished.flat_map(|case| &case.crossing).map(|&(part, _)| part));
    for (position, case) in cases.iter().enumerate() {
        if case.has_failed() && !alive.is_empty() {
            let parts = case.crossing.iter().map(|&(part, _)| part);
            candidates.insert(position, parts.filter(|part| !alive.contains(part)).collect());
        }
    }
    for parts in candidates.values_mut() {
        parts.sort_unstable();
    }
    candidates
}

/// The best first.
pub fn find(cases: &[Case], moments: &[Vec<usize>]) -> Vec<Suspect> {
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
        let mut suspect = Suspect { part, explains, alternatives: tied };
        suspect.prefer_scale_up(cases);
        suspects.push(suspect);
    }
    merge_into_hosts(&mut suspects);
    suspects
}

/// A host that is slow both inside and on the fabric has one fault, not two.
fn merge_into_hosts(suspects: &mut Vec<Suspect>) {
    let parts = HashSet::from_iter(suspects.iter().map(|suspect| suspect.part));
    let host_of = |suspect: &Suspect| match suspect.part {
        Part::ScaleUp(host) => parts.get(&Part::Host(host)).copied(),
        _ => None,
    };
    let merged = suspects.extract_if(.., |suspect| host_of(suspect).is_some());
    let mut runs_inside = HashMap::from_iter(merged.map(|links| (host_of(&links), links.explains)));
    for suspect in suspects {
        suspect.explains.extend(runs_inside.remove(&Some(suspect.part)).unwrap_or_default());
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
