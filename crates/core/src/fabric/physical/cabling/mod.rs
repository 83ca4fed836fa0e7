//! Gives each link of one fabric its cable, and counts what is to be ordered today.

mod troubles;

use std::sync::Arc;

use foldhash::HashMap;

use self::troubles::{Troubles, Unfit};
use super::bill::{Kind, Line};
use super::cages::{CagedLink, Cages};
use super::choice::{Bundle, Misfit, Piece, Purchase, cable_cost};
use super::devices::Devices;
use super::room::Room;
use crate::diagnostic::Diagnostic;
use crate::model::{CableType, Model, Mount, Price, Transceiver};
use crate::topology::Topology;
use crate::units::{Amount, Length, Rate};

/// A link of today's cable plan, as it is built.
#[derive(Clone, Copy, Default)]
pub struct Laid {
    pub devices: [u32; 2],
    /// That of its cable, as it is ordered.
    pub length: Option<Length>,
    /// A position among the parts. `None` within a host.
    pub part: Option<u32>,
    /// Equal for the links of one cable, and in every phase: the position of its first link in the
    /// final cable plan of the fabric.
    pub cable: u32,
}

/// What tells two cables apart, but for their length.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PartKey {
    Declared(usize),
    ByRate { rate: Rate, legs: u32, tier: u32 },
}

pub struct CablePart {
    pub name: String,
    pub declared: Option<Arc<CableType>>,
}

#[derive(Default)]
pub struct Cabling {
    /// In the order of today's cable plan.
    pub links: Vec<Laid>,
    pub parts: Vec<CablePart>,
    /// By tier, at the final size.
    pub longest: Vec<Option<Length>>,
}

pub struct Cabler<'a> {
    pub model: &'a Model,
    /// At the final size.
    pub topology: &'a Topology,
    pub cages: &'a Cages,
    pub devices: &'a Devices,
    pub room: Option<&'a Room>,
}

/// The least is chosen. The fields decide in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_unpriced_preset: bool,
    is_loose: bool,
    is_unpriced: bool,
    cost: Option<Amount>,
    is_preset: bool,
    /// Without prices, the type that reaches least is taken for the cheapest.
    reach: Length,
}

#[derive(Default)]
struct Tally<'a> {
    parts: HashMap<PartKey, u32>,
    /// By part, length and, for a price by the link, links.
    cables: HashMap<(u32, Option<Length>, u32), (u64, Price)>,
    modules: HashMap<(&'a str, Mount), (u64, &'a Transceiver)>,
}

impl<'a> Cabler<'a> {
    /// Adds to the lines of the bill, to the watts of each device, and to the warnings.
    pub fn lay(
        &self,
        lines: &mut Vec<Line>,
        watts: &mut [Amount],
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Cabling, Diagnostic> {
        let (links, tiers) = (&self.cages.links, self.topology.tiers().len());
        let laid =
            links.iter().map(|link| Laid { devices: self.cages.devices(link), ..Laid::default() });
        let mut cabling =
            Cabling { links: laid.collect(), parts: Vec::new(), longest: vec![None; tiers] };
        let (mut tally, mut troubles) = (Tally::default(), Troubles::default());
        let mut bundle = Bundle { cages: self.cages, links: Vec::new(), cage_numbers: Vec::new() };
        let (mut best, mut trial) = (Purchase::default(), Purchase::default());
        for members in self.cages.bundles().chunk_by(|a, b| a.0 == b.0) {
            let [a, b] = cabling.links[members[0].1 as usize].devices;
            // Links between the accelerators of one host come with it.
            if a == b && self.model.physical.is_declared() {
                continue;
            }
            self.gather(members, &mut bundle);
            if self.choose(&bundle, members, [&mut best, &mut trial], &mut troubles) {
                self.count(&bundle, members, &best, &mut tally, &mut cabling);
                self.add_watts(&bundle, &best, watts);
            }
        }
        self.report(&troubles, warnings)?;
        self.list(tally, &cabling, lines);
        let mut are_built = links.iter().map(|link| link.is_built);
        cabling.links.retain(|_| are_built.next() == Some(true));
        Ok(cabling)
    }

    fn gather(&self, members: &[(u32, u32)], bundle: &mut Bundle) {
        let floor = self.room.zip(self.model.physical.floor.as_ref());
        bundle.links.clear();
        bundle.cage_numbers.clear();
        for &(_, at) in members {
            let link = self.cages.links[at as usize];
            let run = floor.map(|(room, floor)| room.run(floor, self.cages.devices(&link)));
            bundle.links.push((link, run));
            bundle.cage_numbers.extend(link.ends.map(|end| end.cage));
        }
        bundle.cage_numbers.sort_unstable();
        bundle.cage_numbers.dedup();
    }

    fn rate(&self, bundle: &Bundle) -> Rate {
        self.cages.all[bundle.cage_numbers[0] as usize].rate
    }

    fn link_price(&self, bundle: &Bundle) -> Option<Price> {
        self.model.cable_prices.get(&self.rate(bundle)).copied()
    }

    /// Leaves the choice in `best`. False if every type that fits is too short.
    fn choose(
        &self,
        bundle: &Bundle,
        members: &[(u32, u32)],
        [best, trial]: [&mut Purchase<'a>; 2],
        troubles: &mut Troubles,
    ) -> bool {
        let (types, rate, by_rate) =
            (&self.model.physical.cables, self.rate(bundle), self.link_price(bundle));
        let reach = |kind: usize| types[kind].reach.map_or(Length(u64::MAX), |reach| reach.value);
        let rank = |purchase: &Purchase| {
            let cost = purchase.cost(types, by_rate.unwrap_or_default());
            let is_preset = purchase.kind.is_some_and(|kind| types[kind].is_preset);
            Rank {
                is_unpriced_preset: is_preset && cost.is_none(),
                is_loose: purchase.is_loose,
                is_unpriced: cost.is_none(),
                cost,
                is_preset,
                reach: purchase.kind.map_or(Length(u64::MAX), reach),
            }
        };
        let mut best_rank = by_rate.map(|_| {
            best.by_rate(bundle);
            rank(best)
        });
        let (mut too_short, mut misshapen, mut farthest) = (None, None, Length(0));
        let mut has_preset_of_rate = false;
        let serves = |cable: &CableType| {
            let tier = |link: &CagedLink| &self.topology.tiers()[link.tier as usize].name;
            let is_allowed = |link| cable.serves(&self.topology.name, tier(link));
            cable.speed == rate && bundle.links.iter().all(|(link, _)| is_allowed(link))
        };
        for (kind, cable) in types.iter().enumerate().filter(|(_, cable)| serves(cable)) {
            match trial.of_type(bundle, kind, cable) {
                Err(Misfit::Reach) => {
                    too_short = too_short.into_iter().chain([kind]).max_by_key(|&kind| reach(kind))
                }
                Err(_) if cable.is_preset => has_preset_of_rate = true,
                Err(why) => _ = misshapen.get_or_insert(Unfit { link: members[0].1, kind, why }),
                Ok(()) => {
                    farthest = farthest.max(reach(kind));
                    let trial_rank = rank(trial);
                    if best_rank.is_none_or(|best| trial_rank < best) {
                        best_rank = Some(trial_rank);
                        std::mem::swap(best, trial);
                    }
                }
            }
        }
        let first = members[0].1;
        match (best_rank, too_short) {
            (None, Some(kind)) => {
                let runs = bundle.links.iter().zip(members);
                let runs = runs.filter_map(|(&(_, run), &(_, at))| Some((run?, at, kind)));
                let runs = runs.filter(|&(run, ..)| run > reach(kind));
                troubles.links_out_of_reach += runs.clone().count() as u64;
                troubles.out_of_reach =
                    runs.chain(troubles.out_of_reach).max_by_key(|&(run, ..)| run);
                return false;
            }
            (None, None) => {
                best.by_rate(bundle);
                if let Some(unfit) = misshapen {
                    troubles.misfit.get_or_insert(unfit);
                } else if has_preset_of_rate || types.iter().any(|cable| !cable.is_preset) {
                    troubles.untyped.get_or_insert(first);
                }
            }
            (Some(chosen), _) => {
                if chosen.is_preset {
                    troubles.passed_over.extend(misshapen.map(|unfit| (unfit.kind, unfit)));
                } else {
                    troubles.chosen.extend(best.kind);
                }
                if let Some(kind) = best.kind
                    && best.is_loose
                    && best.modules.is_empty()
                    && members.len() > 1
                {
                    troubles.loose.get_or_insert((first, kind));
                }
                let is_doubtful = |&kind: &usize| self.room.is_none() && reach(kind) < farthest;
                troubles.unchecked_reach =
                    troubles.unchecked_reach.or(best.kind.filter(is_doubtful));
            }
        }
        true
    }

    fn count(
        &self,
        bundle: &Bundle,
        members: &[(u32, u32)],
        purchase: &Purchase<'a>,
        tally: &mut Tally<'a>,
        cabling: &mut Cabling,
    ) {
        let Tally { parts, cables, modules } = tally;
        let mut part_of = |piece: &Piece| {
            let by_rate =
                PartKey::ByRate { rate: self.rate(bundle), legs: piece.legs, tier: piece.tier };
            let key = purchase.kind.map_or(by_rate, PartKey::Declared);
            *parts.entry(key).or_insert_with(|| {
                cabling.parts.push(self.part(key));
                cabling.parts.len() as u32 - 1
            })
        };
        for ((&(_, at), &carrier), (link, _)) in
            members.iter().zip(&purchase.carriers).zip(&bundle.links)
        {
            let piece = &purchase.cables[carrier as usize];
            let laid = &mut cabling.links[at as usize];
            laid.part = Some(part_of(piece));
            laid.length = piece.length;
            laid.cable = members[piece.first_link as usize].1;
            let longest = &mut cabling.longest[link.tier as usize];
            *longest = piece.length.max(*longest);
        }
        let by_rate = self.link_price(bundle).unwrap_or_default();
        let is_priced =
            purchase.kind.is_none() && (by_rate.cost.is_some() || by_rate.power.is_some());
        // A breakout cable is paid for when it is bought, with the legs that come into use later.
        for piece in purchase.cables.iter().filter(|piece| piece.is_built) {
            let links = if is_priced { piece.links } else { 1 };
            cables.entry((part_of(piece), piece.length, links)).or_insert((0, by_rate)).0 += 1;
        }
        for &(cage, module) in &purchase.modules {
            let cage = &self.cages.all[cage as usize];
            modules.entry((&module.name, cage.mount)).or_insert((0, module)).0 +=
                u64::from(cage.built_links > 0);
        }
    }

    fn part(&self, key: PartKey) -> CablePart {
        match key {
            PartKey::Declared(kind) => {
                let declared = &self.model.physical.cables[kind];
                CablePart { name: declared.name.clone(), declared: Some(declared.clone()) }
            }
            PartKey::ByRate { rate, legs, tier } => {
                let legs = if legs > 1 { format!("{legs}x") } else { String::new() };
                let name =
                    format!("{legs}{rate} into {}", self.topology.tiers()[tier as usize].name);
                CablePart { name, declared: None }
            }
        }
    }

    /// A cable's own power is drawn half at each end.
    fn add_watts(&self, bundle: &Bundle, purchase: &Purchase, watts: &mut [Amount]) {
        if self.room.is_none() {
            return;
        }
        for (cage, module) in &purchase.modules {
            let device = self.cages.all[*cage as usize].device;
            watts[device as usize] += module.price.watts();
        }
        let declared = purchase.kind.map(|kind| self.model.physical.cables[kind].price);
        let price = declared.or(self.link_price(bundle));
        let Some(power) = price.and_then(|price| price.power).map(Amount::from) else { return };
        for (&carrier, (link, _)) in purchase.carriers.iter().zip(&bundle.links) {
            let sharers = purchase.kind.map_or(1, |_| purchase.cables[carrier as usize].links);
            for device in self.cages.devices(link) {
                watts[device as usize] += power.divided(2 * u64::from(sharers));
            }
        }
    }

    fn list(&self, tally: Tally, cabling: &Cabling, lines: &mut Vec<Line>) {
        let line = |kind, part: &str, quantity, price| Line {
            fabric: Some(self.topology.name.clone()),
            ..Line::new(kind, part.to_owned(), quantity, price)
        };
        let mut cables = Vec::from_iter(tally.cables);
        cables.sort_by_key(|(key, _)| *key);
        for ((part, length, links), (quantity, by_rate)) in cables {
            let CablePart { name, declared } = &cabling.parts[part as usize];
            let price = declared.as_ref().map_or(by_rate, |cable| cable.price);
            let mut cables = line(Kind::Cable, name, quantity, price);
            cables.unit_watts = cables.unit_watts.map(|each| each.times(links));
            cables.unit_cost = match declared {
                Some(cable) => cable_cost(cable, length),
                None => cables.unit_cost.map(|each| each.times(links)),
            };
            lines.push(Line { length, legs_paid_for: links, ..cables });
        }
        let mut modules = Vec::from_iter(tally.modules);
        modules.sort_by_key(|((name, mount), _)| (*mount, *name));
        modules.retain(|&(_, (quantity, _))| quantity > 0);
        for ((name, mount), (quantity, module)) in modules {
            lines
                .push(Line { at: Some(mount), ..line(Kind::Module, name, quantity, module.price) });
        }
    }
}
