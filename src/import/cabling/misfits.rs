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
//! | A storage leaf or a login host that lacks anything | Design |
//! | Any difference in a plan | Design |
//!
//! A device that differs by design is a *misfit*. The rules are fitted again without it, and its cables
//! are listed.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::facts::Facts;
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
/// At most one switch in so many of a block is dead.
const DEAD_SHARE: usize = 4;
/// A switch differs by design only if so many of its cables do.
const FEWEST_OF_A_SWITCH: usize = 3;
/// Hosts in a row that lack the same cables do so by design if those are so many in all.
const FEWEST_OF_HOSTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Missing,
    Miswired,
    Slow,
    Fast,
}

#[derive(Clone, Default)]
pub struct Misfits {
    pub hosts: BTreeSet<HostId>,
    pub switches: BTreeSet<SwitchId>,
}

pub struct Damage<'a> {
    comparison: &'a Comparison<'a>,
    pub departures: IndexVec<PlannedCableId, Option<Departure>>,
}

/// The planned cables from a switch to another that is seen.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Bundle {
    planned: usize,
    departing: usize,
}

#[derive(Clone, Default)]
struct TierDamage {
    planned: usize,
    miswired: usize,
    scattered: usize,
    unseen: usize,
}

impl Misfits {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.switches.is_empty()
    }
}

impl<'a> Damage<'a> {
    pub fn new(comparison: &'a Comparison<'a>) -> Self {
        Self { comparison, departures: comparison.planned.by_cable(None) }
    }

    fn departing(&self) -> impl Iterator<Item = (PlannedCableId, Departure)> {
        self.departures
            .iter_enumerated()
            .filter_map(|(cable, departure)| Some((cable, (*departure)?)))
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

    pub fn is_credible(&self, facts: &Facts) -> bool {
        let planned = self.comparison.planned;
        let mut tiers = BTreeMap::<usize, TierDamage>::new();
        for (id, departure) in self.departures.iter_enumerated() {
            let tier = tiers.entry(planned.installed(id).1.tier).or_default();
            tier.planned += 1;
            let Some(departure) = *departure else { continue };
            let are_ends_seen =
                planned.cable(id).terminals().into_iter().all(|end| self.is_seen(end));
            tier.unseen += usize::from(departure == Departure::Missing);
            tier.miswired += usize::from(departure == Departure::Miswired);
            tier.scattered += usize::from(departure != Departure::Miswired && are_ends_seen);
        }
        let is_little = |tier: &TierDamage| {
            tier.miswired <= (tier.planned / MISWIRED_SHARE).max(ANY_DAMAGE)
                && tier.scattered <= (tier.planned / SCATTERED_SHARE).max(ANY_DAMAGE)
                && UNSEEN_SHARE * tier.unseen <= tier.planned
        };
        tiers.values().all(is_little)
            && self.are_dead_switches_credible()
            && !(facts.is_plan && self.departing().next().is_some())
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
    pub fn misfits(&self, facts: &Facts, is_ruled: &IndexVec<CableId, bool>) -> Misfits {
        let Comparison { network, nics, .. } = self.comparison;
        let mut misfits =
            Misfits { hosts: self.thin_hosts(facts), switches: self.thin_switches(facts) };
        // The rules cable all of a host or none of it.
        for &nic in nics.heard.values().flatten().filter(|&&nic| !is_ruled[network[nic].cable]) {
            misfits.hosts.extend(network[nic].host);
        }
        misfits
    }

    fn seen_host(&self, host: PlannedHostId) -> Option<HostId> {
        self.comparison.network[*self.comparison.nics.heard.get(&host)?.first()?].host
    }

    fn thin_hosts(&self, facts: &Facts) -> BTreeSet<HostId> {
        let mut misfits = BTreeSet::new();
        let mut lacking = BTreeMap::<PlannedHostId, Vec<(usize, bool)>>::new();
        let unsure: BTreeSet<_> = self
            .comparison
            .headcounts
            .iter()
            .flat_map(|headcount| headcount.candidates())
            .collect();
        for (cable, departure) in self.departing().filter(|(cable, _)| !unsure.contains(cable)) {
            let [Terminal::Nic { host, port }, leaf] =
                self.comparison.planned.cable(cable).terminals()
            else {
                continue;
            };
            let Some(seen) = self.seen_host(host) else { continue };
            if !self.is_seen(leaf) {
                continue;
            }
            let is_unlike = facts.is_minority[seen] && departure != Departure::Slow;
            if facts.is_plan || is_unlike || departure == Departure::Fast {
                misfits.insert(seen);
            } else if departure != Departure::Miswired {
                lacking.entry(host).or_default().push((port, departure == Departure::Slow));
            }
        }
        let lacking = Vec::from_iter(lacking);
        for run in
            lacking.chunk_by(|(host, ports), (next, theirs)| *host + 1 == *next && ports == theirs)
        {
            if run.iter().map(|(_, ports)| ports.len()).sum::<usize>() >= FEWEST_OF_HOSTS {
                misfits.extend(run.iter().filter_map(|&(host, _)| self.seen_host(host)));
            }
        }
        misfits
    }

    fn thin_switches(&self, facts: &Facts) -> BTreeSet<SwitchId> {
        let Comparison { planned, switches, .. } = self.comparison;
        let trunk = |cable: PlannedCableId| {
            let [lower, upper] = planned.cable(cable).terminals();
            let ends = [lower.switch()?, upper.switch()?];
            (self.is_seen(lower) && self.is_seen(upper)).then_some(ends)
        };
        let suspects: BTreeSet<_> =
            self.departing().filter_map(|(cable, _)| trunk(cable)).flatten().collect();
        // By switch and by whether they lead down, and then by the far end.
        let mut bundles =
            BTreeMap::<(PlannedSwitchId, bool), BTreeMap<PlannedSwitchId, Bundle>>::new();
        let mut misfits = BTreeSet::new();
        for (cable, departure) in self.departures.iter_enumerated() {
            let Some([lower, upper]) = trunk(cable) else { continue };
            if *departure == Some(Departure::Fast) {
                misfits.insert(lower);
            }
            for (near, far) in [(lower, upper), (upper, lower)]
                .into_iter()
                .filter(|(near, _)| suspects.contains(near))
            {
                let bundle =
                    bundles.entry((near, near == upper)).or_default().entry(far).or_default();
                bundle.planned += 1;
                bundle.departing += usize::from(departure.is_some());
            }
        }
        // An upper switch goes first, since without it the lower ones may be whole.
        for leads_down in [true, false] {
            for (&(switch, _), bundles) in
                bundles.iter().filter(|((_, down), _)| *down == leads_down)
            {
                if self.is_thin(
                    switch,
                    leads_down,
                    &Vec::from_iter(bundles.values().copied()),
                    facts,
                ) {
                    misfits.insert(switch);
                }
            }
            if !misfits.is_empty() {
                break;
            }
        }
        misfits.into_iter().filter_map(|switch| switches.seen_as[switch]).collect()
    }

    fn is_thin(
        &self,
        switch: PlannedSwitchId,
        leads_down: bool,
        bundles: &[Bundle],
        facts: &Facts,
    ) -> bool {
        let planned: usize = bundles.iter().map(|bundle| bundle.planned).sum();
        let departing: usize = bundles.iter().map(|bundle| bundle.departing).sum();
        if departing == 0 {
            return false;
        }
        if leads_down {
            return departing >= FEWEST_OF_A_SWITCH && 2 * departing > planned;
        }
        let is_even = bundles.len() > 1 && tally(bundles).len() == 1;
        let lacks_half = 2 * departing >= planned;
        let Comparison { network, switches, planned, .. } = self.comparison;
        let Some(seen) = switches.seen_as[switch] else { return false };
        let has_hosts = network.hosts_on(seen).next().is_some();
        let place = planned.switches[switch].place;
        let down = planned.topology_of(switch).tier_at(place).loads[0].links.count() as usize;
        let is_half_empty = place.tier == 0 && 2 * network[seen].nics.len() <= down;
        facts.is_plan
            || place.tier == 0
                && has_hosts
                && network.hosts_on(seen).all(|host| facts.is_minority[host])
            || departing >= FEWEST_OF_A_SWITCH && (is_even || lacks_half)
            || lacks_half && is_half_empty
    }
}
