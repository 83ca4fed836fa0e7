//! Tells damage from design.
//!
//! Where rules want a cable that no dump shows, that cable is down, or it never existed. Damage is rare
//! and scattered, and design is regular:
//!
//! | The dumps show | That is |
//! |---|---|
//! | A leaf that lacks 2 of its 32 uplinks, or a host that lacks 1 of its 8 cables | Damage |
//! | A leaf with 1 cable to each spine, where the others have 2 | Design |
//! | Four hosts in a row that lack the same rail | Design |
//! | One of a handful of login hosts, or their leaf, that lacks anything | Design |
//! | A leaf that lacks an uplink, where few whole leaves have hosts of such names | Design |
//! | Any difference in a plan | Design |
//!
//! A device that differs by design is a *misfit*. The rules are fitted again without it, and its cables
//! are listed.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::facts::Facts;
use super::numbering::family;
use crate::observe::cabling::{CableId, HostId, SwitchId};
use crate::units::tally;
use crate::verify::cabling::{
    Comparison, PlannedCableId, PlannedHostId, PlannedSwitchId, Terminal,
};

/// Any tier may have so many cables damaged.
const ANY_DAMAGE: usize = 2;
/// Beyond that, at most one cable in so many is miswired, is down or slow on its own, or is unseen for
/// any cause.
const MISWIRED_SHARE: usize = 16;
const SCATTERED_SHARE: usize = 8;
const UNSEEN_SHARE: usize = 3;
/// Pods have so much freedom that they could explain a dead cable as a misplaced one of a smaller pod.
const MISPLACED_SHARE_IN_PODS: usize = 32;
/// At most one switch in so many of a block is dead.
const DEAD_SHARE: usize = 4;
/// A switch differs by design only if so many of its cables do.
const FEWEST_OF_A_SWITCH: usize = 3;
/// Hosts in a row that lack the same cables do so by design if those are so many in all. A lone host
/// must also lack a third of its own.
const FEWEST_OF_HOSTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Missing,
    Swapped,
    Misplaced,
    Slow,
    Fast,
}

#[derive(Clone, Default)]
pub struct Misfits {
    pub hosts: BTreeSet<HostId>,
    pub switches: BTreeSet<SwitchId>,
}

pub struct Damage<'a> {
    pub comparison: &'a Comparison<'a>,
    pub facts: &'a Facts,
    pub departures: IndexVec<PlannedCableId, Option<Departure>>,
}

/// The planned cables from a switch to another that is seen.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Bundle {
    planned: usize,
    departing: usize,
    /// Among the departing.
    slow: usize,
}

/// By the far end.
type Bundles = BTreeMap<PlannedSwitchId, Bundle>;

type BySwitch = BTreeMap<PlannedSwitchId, Bundles>;

/// Those of the switches that have any which departs in that direction.
#[derive(Default)]
struct Trunks {
    up: BySwitch,
    down: BySwitch,
    /// The lower ends of those that are faster than planned.
    too_fast: BTreeSet<PlannedSwitchId>,
}

#[derive(Clone, Default)]
struct TierDamage {
    planned: usize,
    /// Swapped or misplaced.
    miswired: usize,
    misplaced: usize,
    scattered: usize,
    unseen: usize,
}

impl Departure {
    fn is_miswiring(self) -> bool {
        matches!(self, Self::Swapped | Self::Misplaced)
    }
}

impl Bundle {
    fn sum(bundles: &Bundles) -> Self {
        Self {
            planned: bundles.values().map(|bundle| bundle.planned).sum(),
            departing: bundles.values().map(|bundle| bundle.departing).sum(),
            slow: bundles.values().map(|bundle| bundle.slow).sum(),
        }
    }

    /// Design is regular, so slow cables and absent ones do not add up.
    fn departing_alike(self) -> usize {
        self.slow.max(self.departing - self.slow)
    }

    fn is_mostly_lacking(self) -> bool {
        self.departing_alike() >= FEWEST_OF_A_SWITCH && 2 * self.departing > self.planned
    }
}

impl Misfits {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.switches.is_empty()
    }
}

impl Damage<'_> {
    fn departing(&self) -> impl Iterator<Item = (PlannedCableId, Departure)> {
        let all = self.departures.iter_enumerated();
        all.filter_map(|(cable, departure)| Some((cable, (*departure)?)))
    }

    fn is_seen(&self, terminal: Terminal) -> bool {
        match terminal {
            Terminal::Switch(switch) => self.comparison.switches.seen_as[switch].is_some(),
            Terminal::Nic { host, .. } => self.comparison.nics.heard.contains_key(&host),
        }
    }

    pub fn has_slow_uplinks(&self) -> bool {
        let is_uplink = |cable| self.comparison.planned.cable(cable).host().is_none();
        self.departing().any(|(cable, departure)| departure == Departure::Slow && is_uplink(cable))
    }

    pub fn is_credible(&self, has_pods: bool) -> bool {
        let planned = self.comparison.planned;
        let mut tiers = BTreeMap::<usize, TierDamage>::new();
        for (id, departure) in self.departures.iter_enumerated() {
            let tier = tiers.entry(planned.installed(id).1.tier).or_default();
            tier.planned += 1;
            let Some(departure) = *departure else { continue };
            let are_ends_seen =
                planned.cable(id).terminals().into_iter().all(|end| self.is_seen(end));
            tier.unseen += usize::from(departure == Departure::Missing);
            tier.miswired += usize::from(departure.is_miswiring());
            tier.misplaced += usize::from(departure == Departure::Misplaced);
            tier.scattered += usize::from(!departure.is_miswiring() && are_ends_seen);
        }
        let is_little = |tier: &TierDamage| {
            tier.miswired <= (tier.planned / MISWIRED_SHARE).max(ANY_DAMAGE)
                && (!has_pods || tier.misplaced <= tier.planned / MISPLACED_SHARE_IN_PODS)
                && tier.scattered <= (tier.planned / SCATTERED_SHARE).max(ANY_DAMAGE)
                && UNSEEN_SHARE * tier.unseen <= tier.planned
        };
        tiers.values().all(is_little)
            && self.are_dead_switches_credible()
            && !(self.facts.is_plan && self.departing().next().is_some())
    }

    /// A leaf of which neither it nor any host is seen is a dead block, and so never credible.
    fn are_dead_switches_credible(&self) -> bool {
        let mut blocks = BTreeMap::<_, Vec<bool>>::new();
        for (id, switch) in self.comparison.planned.switches.iter_enumerated() {
            let block = (switch.place.tier, switch.place.block);
            blocks.entry(block).or_default().push(!self.is_seen(Terminal::Switch(id)));
        }
        blocks.values().all(|are_dead| {
            DEAD_SHARE * are_dead.iter().filter(|&&is_dead| is_dead).count() <= are_dead.len()
        })
    }

    /// `is_ruled` tells the cables that the rules account for.
    pub fn misfits(&self, is_ruled: &IndexVec<CableId, bool>) -> Misfits {
        let Comparison { network, nics, .. } = self.comparison;
        let mut misfits = Misfits { hosts: self.thin_hosts(), switches: self.thin_switches() };
        // The rules cable all of a host or none of it.
        for &nic in nics.heard.values().flatten().filter(|&&nic| !is_ruled[network[nic].cable]) {
            misfits.hosts.extend(network[nic].host);
        }
        misfits
    }

    fn seen_host(&self, host: PlannedHostId) -> Option<HostId> {
        self.comparison.network[*self.comparison.nics.heard.get(&host)?.first()?].host
    }

    fn thin_hosts(&self) -> BTreeSet<HostId> {
        let mut misfits = BTreeSet::new();
        let mut lacking = BTreeMap::<PlannedHostId, Vec<(usize, bool)>>::new();
        let Comparison { planned, headcounts, nics, .. } = self.comparison;
        let unsure: BTreeSet<_> = headcounts.iter().flat_map(|count| count.candidates()).collect();
        for (cable, departure) in self.departing().filter(|(cable, _)| !unsure.contains(cable)) {
            let ends = planned.cable(cable).terminals();
            let [Terminal::Nic { host, port }, leaf] = ends else { continue };
            let Some(seen) = self.seen_host(host) else { continue };
            if !self.is_seen(leaf) {
                continue;
            }
            let is_unlike = self.facts.is_of_a_handful(seen) && departure != Departure::Slow;
            if self.facts.is_plan || is_unlike || departure == Departure::Fast {
                misfits.insert(seen);
            } else if !departure.is_miswiring() {
                lacking.entry(host).or_default().push((port, departure == Departure::Slow));
            }
        }
        let lacking = Vec::from_iter(lacking);
        let runs = lacking.chunk_by(|(a, ports), (b, theirs)| *a + 1 == *b && ports == theirs);
        for run in runs {
            let (first, ports) = &run[0];
            // Design is regular, so slow cables and absent ones do not add up.
            let slow = ports.iter().filter(|&&(_, is_slow)| is_slow).count();
            let alike = slow.max(ports.len() - slow);
            let lacks_a_third = 2 * alike >= nics.heard[first].len();
            if run.len() * alike >= FEWEST_OF_HOSTS && (run.len() > 1 || lacks_a_third) {
                misfits.extend(run.iter().filter_map(|&(host, _)| self.seen_host(host)));
            }
        }
        misfits
    }

    fn thin_switches(&self) -> BTreeSet<SwitchId> {
        let Trunks { up, down, too_fast } = self.departing_trunks();
        let mut misfits = too_fast;
        // An upper switch goes first, since without it the lower ones may be whole.
        for (&switch, bundles) in &down {
            if Bundle::sum(bundles).is_mostly_lacking() {
                misfits.insert(switch);
            }
        }
        if misfits.is_empty() && !up.is_empty() {
            let with_a_pattern = self.families_with_a_pattern(&up);
            let is_odd = |host| {
                self.facts.is_of_a_handful(host)
                    || self.facts.has_host_names && !with_a_pattern.contains(&self.family(host))
            };
            for (&switch, bundles) in &up {
                let has_odd_hosts =
                    self.hosts_on(switch).next().is_some() && self.hosts_on(switch).all(is_odd);
                let is_leaf = self.comparison.planned.switches[switch].place.tier == 0;
                let is_odd_leaf = is_leaf && has_odd_hosts;
                if self.facts.is_plan || is_odd_leaf || self.has_thin_uplinks(switch, bundles) {
                    misfits.insert(switch);
                }
            }
        }
        misfits.into_iter().filter_map(|switch| self.comparison.switches.seen_as[switch]).collect()
    }

    fn departing_trunks(&self) -> Trunks {
        let ends_of = |cable: PlannedCableId| {
            let [lower, upper] = self.comparison.planned.cable(cable).terminals();
            let ends = [lower.switch()?, upper.switch()?];
            (self.is_seen(lower) && self.is_seen(upper)).then_some(ends)
        };
        let mut trunks = Trunks::default();
        for (cable, departure) in self.departing().filter(|&(_, how)| how != Departure::Swapped) {
            let Some([lower, upper]) = ends_of(cable) else { continue };
            let upward = trunks.up.entry(lower).or_default().entry(upper).or_default();
            let downward = trunks.down.entry(upper).or_default().entry(lower).or_default();
            for bundle in [upward, downward] {
                bundle.departing += 1;
                bundle.slow += usize::from(departure == Departure::Slow);
            }
            if departure == Departure::Fast {
                trunks.too_fast.insert(lower);
            }
        }
        for [lower, upper] in self.departures.indices().filter_map(ends_of) {
            if let Some(bundles) = trunks.up.get_mut(&lower) {
                bundles.entry(upper).or_default().planned += 1;
            }
            if let Some(bundles) = trunks.down.get_mut(&upper) {
                bundles.entry(lower).or_default().planned += 1;
            }
        }
        trunks
    }

    /// The names of hosts of which most leaves are whole. For the commonest name, one will do.
    fn families_with_a_pattern(&self, lacking: &BySwitch) -> BTreeSet<String> {
        let commonest = &self.facts.commonest_family;
        let mut lead_of_whole = BTreeMap::<String, i32>::new();
        let mut is_commonest_whole = false;
        for leaf in self.comparison.planned.switches.indices() {
            let is_whole = !lacking.contains_key(&leaf);
            for family in BTreeSet::from_iter(self.hosts_on(leaf).map(|host| self.family(host))) {
                is_commonest_whole |= is_whole && family == *commonest;
                *lead_of_whole.entry(family).or_default() += if is_whole { 1 } else { -1 };
            }
        }
        lead_of_whole.retain(|family, lead| *lead > 0 || is_commonest_whole && family == commonest);
        lead_of_whole.into_keys().collect()
    }

    fn hosts_on(&self, switch: PlannedSwitchId) -> impl Iterator<Item = HostId> {
        let Comparison { network, switches, .. } = self.comparison;
        switches.seen_as[switch].into_iter().flat_map(|seen| network.hosts_on(seen))
    }

    fn family(&self, host: HostId) -> String {
        family(&self.comparison.network[host].name)
    }

    /// They all depart, or as many to every spine, or half of all. Nobody designs a full leaf of the
    /// commonest hosts to miss half of its spines, though.
    fn has_thin_uplinks(&self, switch: PlannedSwitchId, bundles: &Bundles) -> bool {
        let Comparison { network, switches, planned, .. } = self.comparison;
        let Some(seen) = switches.seen_as[switch] else { return false };
        let all = Bundle::sum(bundles);
        // Two bundles may well lose a little each by chance.
        let is_telling = bundles.len() > 2 || 4 * all.departing >= all.planned;
        let is_even = bundles.len() > 1 && is_telling && tally(bundles.values()).len() == 1;
        let lacks_half = 2 * all.departing >= all.planned;
        let place = planned.switches[switch].place;
        let down = planned.topology_of(switch).tier_at(place).loads[0].links.count() as usize;
        let is_half_empty = place.tier == 0 && 2 * network[seen].nics.len() <= down;
        let is_ordinary = place.tier == 0
            && network[seen].nics.len() >= down
            && self.hosts_on(switch).all(|host| self.family(host) == self.facts.commonest_family);
        all.departing == all.planned && all.planned > 1 && place.tier == 0
            || all.departing_alike() >= FEWEST_OF_A_SWITCH
                && (is_even || lacks_half && !is_ordinary)
            || lacks_half && is_half_empty
    }
}
