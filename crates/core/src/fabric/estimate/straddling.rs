//! Groups that lie in more scale-up domains than they need. Groups of 64 on racks of 72 do, unless
//! the job takes 64 ranks of each rack, as a scheduler would give it.

use foldhash::{HashMap, HashSet};

use super::results::Estimate;
use super::setting::ASSUMED;
use crate::diagnostic::{Diagnostic, words};
use crate::job::{Job, Ranks};
use crate::model::{Allocation, Groups, Order};
use crate::plan::Plan;
use crate::topology::{DeviceId, Topology};
use crate::units::duration;

/// A gain that is worth idle accelerators, as a factor.
const WORTH_TELLING: f64 = 1.05;

pub struct Straddling {
    /// The same job in another order, or with `per_domain` on as many ranks as it then has room for.
    pub aligned: Allocation,
    /// The properties that make it so.
    changes: Vec<(&'static str, String)>,
    /// The groups that lie in more domains than any would then.
    straddlers: usize,
}

fn ranks_in_domains(topology: &Topology, ranks: &Ranks) -> Vec<u32> {
    let mut counts = HashMap::<u32, u32>::default();
    for endpoint in ranks.endpoints() {
        *counts.entry(topology.members.domain_of(DeviceId(endpoint))).or_default() += 1;
    }
    counts.into_values().collect()
}

fn domains_of_each_group(topology: &Topology, ranks: &Ranks, groups: Groups) -> Vec<usize> {
    let domain_of = |endpoint| topology.members.domain_of(DeviceId(endpoint));
    ranks.groups(groups).map(|group| HashSet::from_iter(group.map(domain_of)).len()).collect()
}

pub fn find(plan: &Plan, job: &Job, allocation: &Allocation, groups: Groups) -> Option<Straddling> {
    let (topology, ranks, span) = (&plan.topologies[job.lead], job.ranks(job.lead), groups.span());
    let fits = |per_domain: u32| per_domain.is_multiple_of(span) || span.is_multiple_of(per_domain);
    let mut runs = topology.members.active_runs().map(|run| run.system());
    let are_whole_hosts_enough =
        runs.all(|system| system.hosts_per_domain() == 1 && fits(system.endpoints()));
    if are_whole_hosts_enough || span >= ranks.count() {
        return None;
    }
    let largest = ranks_in_domains(topology, ranks).into_iter().max()?;
    let today = domains_of_each_group(topology, ranks, groups);
    // No scheduler would leave half of a domain idle.
    for per_domain in (largest / 2 + 1..=largest).rev().filter(|&per_domain| fits(per_domain)) {
        let needed = span.div_ceil(per_domain).min(groups.size) as usize;
        let straddlers = today.iter().filter(|&&domains| domains > needed).count();
        if straddlers == 0 {
            return None;
        }
        let on_lead = |aligned: &Allocation| Job::new(plan, aligned, Some(&topology.name), 0).ok();
        let mut aligned =
            Allocation { per_domain: Some(per_domain), ranks: None, ..allocation.clone() };
        let room = on_lead(&aligned)?.count().min(ranks.count()) / span * span;
        aligned.ranks = Some(room);
        // A list of hosts may also take a domain in two pieces.
        for order in [allocation.order(), Order::Fabric] {
            aligned.order = Some(order);
            let then = domains_of_each_group(topology, on_lead(&aligned)?.ranks(job.lead), groups);
            if then.iter().any(|&domains| domains > needed) {
                continue;
            }
            let mut changes = Vec::new();
            if per_domain < largest {
                changes.push(("per-domain", per_domain.to_string()));
            }
            if room < ranks.count() && (allocation.ranks.is_some() || per_domain == largest) {
                changes.push(("ranks", room.to_string()));
            }
            if order != allocation.order() {
                changes.push(("order", order.word().to_owned()));
            }
            return Some(Straddling { aligned, changes, straddlers });
        }
    }
    None
}

impl Straddling {
    pub fn note(&self, today: &Estimate, aligned: &Estimate) -> Option<Diagnostic> {
        if today.seconds < WORTH_TELLING * aligned.seconds {
            return None;
        }
        let spell = |form: fn(&(&str, String)) -> String| {
            Vec::from_iter(self.changes.iter().map(form)).join(" ")
        };
        let properties = spell(|(name, value)| format!("{name}={value}"));
        let flags = spell(|(name, value)| format!("--{name} {value}"));
        let message = format!(
            "{} of {} straddle scale-up domains, so this {} takes {}; with `{properties}` it takes {}",
            self.straddlers,
            words::count(today.ranks / today.group, "group"),
            today.collective.word(),
            duration(today.seconds),
            duration(aligned.seconds),
        );
        let mut help =
            format!("a scheduler would place it so: state that in the workload, or pass `{flags}`");
        if aligned.ranks < today.ranks {
            help += &format!(
                ". The job then has {} ranks, which its other steps and its batch must fit",
                aligned.ranks
            );
        }
        Some(Diagnostic::note("estimate::straddling", message).help(help))
    }
}

/// `per-domain` aligns groups only while every domain has that many ranks.
pub fn short_domains(plan: &Plan, job: &Job, allocation: &Allocation) -> Option<Diagnostic> {
    let (wanted, topology) = (allocation.per_domain?, &plan.topologies[job.lead]);
    let ranks = job.ranks(job.lead);
    let mut counts = ranks_in_domains(topology, ranks);
    counts.retain(|&count| count < wanted);
    // `ranks` may cut the last one short, which moves no other.
    if counts.len() <= usize::from(allocation.ranks.is_some()) {
        return None;
    }
    let domains = words::count(counts.len() as u64, "scale-up domain");
    let message = format!("the job has fewer than {wanted} ranks in {domains}");
    let help = "groups may then straddle domains: leave those hosts out, or lower `per-domain`";
    Some(Diagnostic::note(ASSUMED, message).help(help))
}
