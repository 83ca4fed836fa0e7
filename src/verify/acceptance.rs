//! Which `accept` node covers a finding, and which nodes have covered none.

use foldhash::{HashMap, HashSet};

use super::finding::{Code, Finding, Status};
use crate::diagnostic::words;
use crate::model::{AcceptOnly, Acceptance};
use crate::observe::cabling::short_name;
use crate::units::{Hostlist, Rate};

/// A node with up to so many names is found through them, so that a long baseline stays linear.
const INDEXED_NAMES: u32 = 64;

/// A node, and the devices on or between which its `cables=` counts.
type Allowance = (usize, [String; 2]);

pub struct Acceptor<'a> {
    acceptances: Vec<&'a Acceptance>,
    is_used: Vec<bool>,
    by_name: HashMap<String, Vec<usize>>,
    unindexed: Vec<usize>,
    spent: HashMap<Allowance, u64>,
    /// An allowance that is exceeded covers nothing, since any of its cables may be the new one.
    withdrawn: HashSet<Allowance>,
}

/// What a finding is about: a host or a switch, or the two ends of some cables. Each end has all the
/// names that can mean it.
pub struct Concern<'n, S> {
    pub ends: [&'n [S]; 2],
    pub cables: u64,
    /// Of an observed cable.
    pub rate: Option<Rate>,
}

impl<'a> Acceptor<'a> {
    /// With the nodes for cables, or else those for hosts.
    pub fn new(all: &'a [Acceptance], for_cables: bool) -> Self {
        let own = all.iter().filter(|node| node.code.is_about_cables() == for_cables);
        let acceptances: Vec<_> = own.collect();
        let (mut by_name, mut unindexed) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (nth, node) in acceptances.iter().enumerate() {
            match node.on.as_ref().filter(|on| on.len() <= INDEXED_NAMES) {
                Some(on) => on.iter().for_each(|name| by_name.entry(name).or_default().push(nth)),
                None => unindexed.push(nth),
            }
        }
        let (is_used, spent, withdrawn) =
            (vec![false; acceptances.len()], HashMap::default(), HashSet::default());
        Self { acceptances, is_used, by_name, unindexed, spent, withdrawn }
    }

    /// The reason for which a finding is accepted, if it concerns one of these devices.
    pub fn reason<S: AsRef<str>>(&mut self, finding: &Finding, devices: &[S]) -> Option<&'a str> {
        self.reason_for(finding, Concern { ends: [devices, &[]], cables: 1, rate: None })
    }

    pub fn reason_for<S: AsRef<str>>(
        &mut self,
        finding: &Finding,
        concern: Concern<S>,
    ) -> Option<&'a str> {
        let names = concern
            .ends
            .into_iter()
            .flatten()
            .flat_map(|name| [name.as_ref(), short_name(name.as_ref())]);
        let indexed = names.filter_map(|name| self.by_name.get(name)).flatten();
        let mut candidates: Vec<usize> = indexed.chain(&self.unindexed).copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let mut reason = None;
        for nth in candidates {
            let node = self.acceptances[nth];
            let [a, b] = concern.ends;
            let is_meant = node.only.is_none_or(|only| match only {
                AcceptOnly::Unknown => finding.status == Status::Unknown,
                AcceptOnly::Absent => b.is_empty(),
            });
            if node.code != finding.code || !is_meant || concern.rate < node.speed {
                continue;
            }
            let fits = |[near, far]: &[&[S]; 2]| {
                has_one(node.on.as_ref(), near) && has_one(node.to.as_ref(), far)
            };
            let Some([near, far]) = [[a, b], [b, a]].into_iter().find(fits) else { continue };
            self.is_used[nth] = true;
            if node.cables.is_some() {
                let first = |names: &[S], list: &Option<Hostlist>| {
                    list.as_ref()
                        .and(names.first())
                        .map_or(String::new(), |name| name.as_ref().to_owned())
                };
                let allowance = (nth, [first(near, &node.on), first(far, &node.to)]);
                if self.withdrawn.contains(&allowance) {
                    continue;
                }
                *self.spent.entry(allowance).or_default() += concern.cables;
            }
            reason = reason.or(Some(node.reason.as_str()));
        }
        reason
    }

    /// If more cables have matched than a node allows: an acceptor with which to judge them again.
    pub fn without_exceeded(&self, all: &'a [Acceptance]) -> Option<Self> {
        let is_exceeded = |(nth, _): &Allowance, spent: u64| {
            self.acceptances[*nth].cables.is_some_and(|most| spent > most.into())
        };
        let withdrawn: HashSet<_> = self
            .spent
            .iter()
            .filter(|(own, spent)| is_exceeded(own, **spent))
            .map(|(own, _)| own.clone())
            .collect();
        (!withdrawn.is_empty()).then(|| Self { withdrawn, ..Self::new(all, true) })
    }

    /// A warning for each node that `could_apply` to this run, and did not.
    pub fn unused(&self, could_apply: impl Fn(&Acceptance) -> bool) -> Vec<Finding> {
        let idle = self.acceptances.iter().zip(&self.is_used).filter(|(_, is_used)| !**is_used);
        let warning = |(node, _): (&&Acceptance, _)| {
            let on = node.on.as_ref().map(|on| format!(" on {}", Hostlist::compress(on.iter())));
            let (code, on) = (node.code.name(), words::clip(&on.unwrap_or_default(), 60));
            let help = match node.code {
                Code::ExtraCable => "that cable is down or gone; if it is meant to be, remove this",
                _ => "if the fault is mended, remove it, so that it cannot hide the next one",
            };
            let message = format!("the `accept` of {code}{on} matches no finding");
            Finding::warning(Code::UnusedAccept, message).declared(node.span, code).help(help)
        };
        // What is unknown depends on the run, so a node for that is idle in most.
        idle.filter(|(node, _)| node.only != Some(AcceptOnly::Unknown) && could_apply(node))
            .map(warning)
            .collect()
    }
}

pub fn is_on(node: &Acceptance, name: &str) -> bool {
    has_one(node.on.as_ref(), &[name])
}

/// By its name, else by its name without the domain. No list stands for all.
fn has_one<S: AsRef<str>>(list: Option<&Hostlist>, names: &[S]) -> bool {
    let has = |list: &Hostlist, name: &str| {
        list.position(name).or_else(|| list.position(short_name(name))).is_some()
    };
    list.is_none_or(|list| names.iter().any(|name| has(list, name.as_ref())))
}

/// The finding as it is shown, given the reason for which it is accepted.
pub fn with_reason(finding: Finding, reason: Option<&str>) -> Finding {
    match reason {
        Some(reason) => {
            Finding { status: Status::Accepted, reason: Some(reason.into()), ..finding }
        }
        None => finding,
    }
}
