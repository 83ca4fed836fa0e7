//! The search for the rules that leave the least to be listed or accepted.
//!
//! Suppose that a fat tree has a storage leaf with half the uplinks of the others. The first guess
//! takes it for one of them, and finds it to be a misfit. The second is made without it, fits, and
//! leaves that leaf to be listed. If that is much, pods are tried too, and then all of it again without
//! the hosts that are a minority.

use super::draft::Shape;
use super::facts::Facts;
use super::fitter::Fitter;
use super::guess::Guess;
use super::levels;
use super::misfits::Misfits;
use super::parts::Parts;
use crate::observe::cabling::{End, Network};

/// A guess is taken without trying others if it leaves at most so many cables in a hundred.
const GOOD_ENOUGH: usize = 3;
/// Pods can explain a dead switch as a smaller pod, so a later guess must be so many times better.
const BETTER_FACTOR: usize = 2;
/// How often misfits are set aside.
const ROUNDS: usize = 4;
/// Pods that only listed cables join are tried if otherwise more than one cable in so many is listed.
const LISTED_SHARE: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Clos,
    Dragonfly,
    PodsUnderATier,
    LinkedPods,
    Islands,
}

struct Search<'a> {
    main: &'a Network,
    parts: &'a Parts,
    facts: &'a Facts,
    cables: usize,
    best: Option<Guess>,
}

/// `None` if no rules account for over half of the cables of the main fabric.
pub fn best_rules(main: &Network, parts: &Parts, facts: &Facts) -> Option<Guess> {
    let mut search = Search { main, parts, facts, cables: main.cables().count(), best: None };
    let families: &[Family] = match parts.islands.len() {
        1 => &[Family::Clos, Family::Dragonfly, Family::PodsUnderATier],
        _ => &[Family::Islands],
    };
    search.refine(Misfits::default(), families);
    let minority =
        main.hosts.indices().filter(|&host| facts.is_minority(host) && !main[host].nics.is_empty());
    let minority = Misfits { hosts: minority.collect(), ..Misfits::default() };
    if !minority.is_empty() {
        search.refine(minority, families);
    }
    if parts.islands.len() == 1
        && search.best.as_ref().is_none_or(|best| LISTED_SHARE * best.listed > search.cables)
    {
        search.refine(Misfits::default(), &[Family::LinkedPods]);
    }
    search.best
}

impl Search<'_> {
    /// Slow uplinks over hosts of several generations may be those of the older leaves.
    fn is_done(&self) -> bool {
        self.best.as_ref().is_some_and(|best| {
            100 * best.cost() <= GOOD_ENOUGH * self.cables
                && !(best.has_slow_uplinks && best.shape.has_several_rates())
        })
    }

    fn refine(&mut self, mut aside: Misfits, families: &[Family]) {
        for _ in 0..=ROUNDS {
            if self.is_done() {
                return;
            }
            let part = if aside.is_empty() { None } else { Some(without(self.main, &aside)) };
            let fitter = Fitter::new(part.as_ref().unwrap_or(self.main), self.facts);
            let Some(misfits) = self.try_families(&fitter, families) else { return };
            aside.hosts.extend(misfits.hosts);
            aside.switches.extend(misfits.switches);
        }
    }

    /// Gives the misfits of the best guess that has any, if it could become the best of all.
    fn try_families(&mut self, fitter: &Fitter, families: &[Family]) -> Option<Misfits> {
        let mut nearest: Option<Guess> = None;
        for &family in families {
            if self.is_done() {
                break;
            }
            let mut shapes = self.shapes(fitter, family);
            shapes.retain(|shape| self.best.is_none() || !shape.is_plain_in_disguise());
            let guesses =
                shapes.into_iter().filter_map(|shape| Guess::measure(shape, fitter, self.main));
            let Some(guess) = guesses.min_by_key(Guess::cost) else { continue };
            let beats = |other: &Option<Guess>| {
                other.as_ref().is_none_or(|other| BETTER_FACTOR * guess.cost() < other.cost())
            };
            if 2 * guess.listed >= self.cables || !beats(&self.best) {
                continue;
            }
            if !guess.misfits.is_empty() {
                if beats(&nearest) {
                    nearest = Some(guess);
                }
            } else if guess.is_credible {
                self.best = Some(guess);
            }
        }
        nearest.map(|guess| guess.misfits)
    }

    fn shapes(&self, fitter: &Fitter, family: Family) -> Vec<Shape> {
        let shape = match family {
            Family::Clos => {
                fitter.forest.roots.first().and_then(|&root| fitter.fit(root)).map(Shape::Clos)
            }
            Family::Dragonfly => return fitter.dragonfly().unwrap_or_default(),
            Family::PodsUnderATier => return fitter.under_a_tier().unwrap_or_default(),
            Family::LinkedPods => fitter.linked_pods(),
            Family::Islands => fitter.islands(&self.parts.islands),
        };
        Vec::from_iter(shape)
    }
}

/// A switch takes its hosts with it, and hosts take the leaves that hold no others.
fn without(main: &Network, aside: &Misfits) -> Network {
    let mut hosts = aside.hosts.clone();
    hosts.extend(aside.switches.iter().flat_map(|&switch| main.hosts_on(switch)));
    let mut is_gone = levels::leaves(main);
    for (switch, is_gone) in is_gone.iter_mut_enumerated() {
        let is_emptied = main.hosts_on(switch).next().is_some()
            && main.hosts_on(switch).all(|host| hosts.contains(&host));
        *is_gone = *is_gone && is_emptied || aside.switches.contains(&switch);
    }
    let is_aside = |end: &End| match end {
        End::Switch(switch, _) => is_gone[*switch],
        End::Nic(nic) => main[*nic].host.is_some_and(|host| hosts.contains(&host)),
    };
    main.keeping(|_, cable| !cable.ends.iter().any(is_aside))
}
