//! Which `accept` node covers a finding, and which nodes have outlived their faults.

use foldhash::{HashMap, HashSet};

use super::finding::{Code, Finding, Status};
use crate::diagnostic::words;
use crate::model::{AcceptOnly, Acceptance, Topic};
use crate::observe::cabling::short_name;
use crate::units::{Hostlist, Rate};

/// A node with up to so many names is found through them, so that a long baseline stays linear.
const INDEXED_NAMES: u32 = 64;
/// The most pairs of devices that are looked at for what a node no longer covers.
const LISTED_PAIRS: usize = 1 << 16;
const NAMES_WIDTH: usize = 120;

/// The devices on or between which a node's `cables=` counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Allowance {
    node: usize,
    /// Positions in the node's lists; 0 where it has none.
    on: u32,
    to: u32,
}

#[derive(Default)]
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
    /// Whether that stands for no planned one.
    pub is_extra: bool,
}

impl<'a> Acceptor<'a> {
    pub fn new(all: &'a [Acceptance], topic: Topic) -> Self {
        let acceptances: Vec<_> = all.iter().filter(|node| node.code.topic() == topic).collect();
        let mut by_name = HashMap::<_, Vec<_>>::default();
        let mut unindexed = Vec::new();
        for (nth, node) in acceptances.iter().enumerate() {
            let Some(on) = node.on.as_ref().filter(|on| on.len() <= INDEXED_NAMES) else {
                unindexed.push(nth);
                continue;
            };
            for name in on.iter() {
                by_name.entry(name).or_default().push(nth);
            }
        }
        let is_used = vec![false; acceptances.len()];
        Self { acceptances, is_used, by_name, unindexed, ..Self::default() }
    }

    /// Those that may be for a host or a switch with one of these names, in order, with their positions.
    fn candidates<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<(usize, &'a Acceptance)> {
        let names = names.flat_map(|name| [name, short_name(name)]);
        let indexed = names.filter_map(|name| self.by_name.get(name)).flatten();
        let mut candidates: Vec<usize> = indexed.chain(&self.unindexed).copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates.into_iter().map(|nth| (nth, self.acceptances[nth])).collect()
    }

    /// The nodes for this code on a host, with their positions. `None` stands for a whole job.
    pub fn nodes_for(&self, code: Code, host: Option<&str>) -> Vec<(usize, &'a Acceptance)> {
        let mut nodes = self.candidates(host.into_iter());
        nodes.retain(|&(_, node)| {
            node.code == code && !positions(node.on.as_ref(), host.as_slice()).is_empty()
        });
        nodes
    }

    pub fn mark_as_used(&mut self, node: usize) {
        self.is_used[node] = true;
    }

    /// For a finding about cables.
    pub fn reason_for<S: AsRef<str>>(
        &mut self,
        finding: &Finding,
        concern: Concern<S>,
    ) -> Option<&'a str> {
        let mut reason = None;
        for (nth, node) in self.candidates(concern.ends.into_iter().flatten().map(S::as_ref)) {
            let [a, b] = concern.ends;
            let is_meant = node.only.is_none_or(|only| match only {
                AcceptOnly::Unknown => finding.status == Status::Unknown,
                AcceptOnly::Absent => b.is_empty(),
                AcceptOnly::Extra => concern.is_extra,
            });
            if node.code != finding.code || !is_meant || concern.rate < node.speed {
                continue;
            }
            let matches = |[near, far]: [&[S]; 2]| {
                let (on, to) =
                    (positions(node.on.as_ref(), near), positions(node.to.as_ref(), far));
                if on.is_empty() || to.is_empty() { None } else { Some((on, to)) }
            };
            let Some((on, to)) = matches([a, b]).or_else(|| matches([b, a])) else { continue };
            self.is_used[nth] = true;
            // A headcount is about several hosts, of which any may be the one that is down.
            let mut is_withdrawn = false;
            for allowance in
                on.iter().flat_map(|&on| to.iter().map(move |&to| Allowance { node: nth, on, to }))
            {
                *self.spent.entry(allowance).or_default() += concern.cables;
                is_withdrawn |= self.withdrawn.contains(&allowance);
            }
            if !is_withdrawn {
                reason = reason.or(Some(node.reason.as_str()));
            }
        }
        reason
    }

    /// If more cables have matched than a node allows: an acceptor with which to judge them again.
    pub fn without_exceeded(&self, all: &'a [Acceptance]) -> Option<Self> {
        let mut withdrawn = HashSet::default();
        for (&allowance, &spent) in &self.spent {
            if self.acceptances[allowance.node].cables.is_some_and(|most| spent > most.into()) {
                withdrawn.insert(allowance);
            }
        }
        if withdrawn.is_empty() {
            None
        } else {
            Some(Self { withdrawn, ..Self::new(all, Topic::Cables) })
        }
    }

    /// What is unknown depends on the run, so a node for that is idle in most.
    fn of_faults(&self) -> impl Iterator<Item = (usize, &'a Acceptance)> {
        let nodes = self.acceptances.iter().copied().enumerate();
        nodes.filter(|(_, node)| node.only != Some(AcceptOnly::Unknown))
    }

    /// A warning for each node that `could_apply` to this run, and did not.
    pub fn unused(&self, could_apply: impl Fn(&Acceptance) -> bool) -> Vec<Finding> {
        let mut warnings = Vec::new();
        for (_, node) in
            self.of_faults().filter(|&(nth, node)| !self.is_used[nth] && could_apply(node))
        {
            let on = node.on.as_ref().map(|on| format!(" on {}", Hostlist::compress(on.iter())));
            let on = words::clip(&on.unwrap_or_default(), NAMES_WIDTH);
            warnings.push(outlived(node, format!("{on} matches no finding")));
        }
        warnings
    }

    /// The same for cables, and a warning for each node that covers more than is wrong today. It speaks
    /// only of devices that are `in_sight`.
    pub fn outlived(&self, in_sight: impl Fn(&str) -> bool) -> Vec<Finding> {
        let has_one = |list: &Option<Hostlist>| {
            list.as_ref().is_none_or(|list| list.iter().any(|name| in_sight(&name)))
        };
        let mut warnings = self.unused(|node| has_one(&node.on) && has_one(&node.to));
        // These count what is harmless or unknown, and vary from run to run.
        let varies = |node: &Acceptance| [Code::OtherPort, Code::UnseenCable].contains(&node.code);
        for (nth, node) in self.of_faults() {
            if self.is_used[nth] && !varies(node) {
                warnings
                    .extend(self.partly_outlived(nth, &in_sight).map(|how| outlived(node, how)));
            }
        }
        warnings
    }

    /// With `on="n[1-4]"`, and only n4 still absent, it says that the node matches nothing on n[1-3].
    fn partly_outlived(&self, nth: usize, in_sight: &impl Fn(&str) -> bool) -> Option<String> {
        let node = self.acceptances[nth];
        let length = |list: &Option<Hostlist>| list.as_ref().map_or(1, Hostlist::len);
        let name = |list: &Option<Hostlist>, position| list.as_ref().map(|list| list.get(position));
        let spent = |on, to| self.spent.get(&Allowance { node: nth, on, to }).copied();
        let mut idle = Vec::new();
        let mut fewer = None;
        let pairs =
            (0..length(&node.on)).flat_map(|on| (0..length(&node.to)).map(move |to| (on, to)));
        for (on, to) in pairs.take(LISTED_PAIRS) {
            let names: Vec<String> =
                [name(&node.on, on), name(&node.to, to)].into_iter().flatten().collect();
            // Where both lists have both devices, a cable counts from only one of its ends.
            let reversed = || {
                let (on, to) = node.on.as_ref().zip(node.to.as_ref())?;
                spent(on.position(&names[1])?, to.position(&names[0])?)
            };
            match spent(on, to).or_else(reversed) {
                _ if !names.iter().all(|name| in_sight(name)) => {}
                None if names.len() == 2 && names[0] == names[1] => {}
                None => idle.push(names.join(" - ")),
                Some(cables) if node.cables.is_some_and(|most| cables < most.into()) => {
                    fewer.get_or_insert((cables, names.join(" - ")));
                }
                Some(_) => {}
            }
        }
        if !idle.is_empty() {
            let idle =
                if node.to.is_some() { words::list(&idle) } else { Hostlist::compress(&idle) };
            return Some(format!(" matches nothing on {}", words::clip(&idle, NAMES_WIDTH)));
        }
        let (cables, place) = fewer?;
        let place = if place.is_empty() { place } else { format!(" on {place}") };
        Some(format!(" allows {} cables{place}, and matches only {cables}", node.cables?))
    }
}

fn outlived(node: &Acceptance, state: String) -> Finding {
    let help = match node.code {
        Code::ExtraCable => {
            "such a cable is down or gone; declare those that are meant with `link`, and that fails"
        }
        _ => "take what is mended out of it, so that it cannot hide the next fault",
    };
    let code = node.code.name();
    Finding::warning(Code::UnusedAccept, format!("the `accept` of {code}{state}"))
        .declared(node.span, code)
        .help(help)
}

pub fn is_on(node: &Acceptance, name: &str) -> bool {
    !positions(node.on.as_ref(), &[name]).is_empty()
}

/// Where a list has these names, with or without their domains. No list stands for all.
fn positions<S: AsRef<str>>(list: Option<&Hostlist>, names: &[S]) -> Vec<u32> {
    let Some(list) = list else { return vec![0] };
    let position = |name: &str| list.position(name).or_else(|| list.position(short_name(name)));
    let mut found: Vec<u32> = names.iter().filter_map(|name| position(name.as_ref())).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// The finding as it is shown, given the reason for which it is accepted.
pub fn with_reason(finding: Finding, reason: Option<&str>) -> Finding {
    let Some(reason) = reason else { return finding };
    Finding { status: Status::Accepted, reason: Some(reason.into()), ..finding }
}
