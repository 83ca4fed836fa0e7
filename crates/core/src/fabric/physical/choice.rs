//! Chooses the cheapest type of cable for a bundle: the links that shared cages tie together. They
//! take one type, since a twin-port module cannot have copper in one port and fibre in the other.

use std::sync::Arc;

use super::cages::{Cage, CagedLink, Cages};
use crate::model::{CableType, Medium, Price, Transceiver, whole_metres};
use crate::units::{Amount, Length};

pub struct Bundle<'a> {
    pub cages: &'a Cages,
    /// Each with its run, where there is a floor.
    pub links: Vec<(CagedLink, Option<Length>)>,
    /// The numbers of its cages.
    pub cage_numbers: Vec<u32>,
}

/// What a bundle is built from. Its lists are reused from one bundle to the next.
#[derive(Default)]
pub struct Purchase<'a> {
    /// A position among the declared types; `None` for a cable that is known by its rate alone.
    pub kind: Option<usize>,
    /// For each link, the position in `cables` of the one that carries it.
    pub carriers: Vec<u32>,
    pub cables: Vec<Piece>,
    /// A cage's number, and what fills it.
    pub modules: Vec<(u32, &'a Arc<Transceiver>)>,
    /// Whether a cage for several links has a cable or a module for each, for want of one that fills it.
    pub is_loose: bool,
    /// The cage and the port in it of each of `cables`, where several links share it.
    keys: Vec<Option<(u32, u32)>>,
}

/// One cable, as it is ordered.
#[derive(Clone, Copy)]
pub struct Piece {
    pub length: Option<Length>,
    /// The links that it carries.
    pub links: u32,
    /// Those of the port that it fans out from, for a cable without a name.
    pub legs: u32,
    pub tier: u32,
    /// Its position in the bundle.
    pub first_link: u32,
    pub is_built: bool,
}

#[derive(Clone, Copy)]
pub enum Misfit {
    LinkLayer,
    /// It has the wrong legs or modules.
    Shape,
    Reach,
}

impl Bundle<'_> {
    fn cage(&self, number: u32) -> &Cage {
        &self.cages.all[number as usize]
    }

    fn ends(&self, link: &CagedLink) -> [&Cage; 2] {
        link.ends.map(|end| self.cage(end.cage))
    }

    /// The end with more of something, if there is one.
    fn wider_end(&self, link: &CagedLink, size: fn(&Cage) -> u32) -> Option<usize> {
        let [a, b] = self.ends(link).map(size);
        (a != b).then_some(usize::from(b > a))
    }
}

impl<'a> Purchase<'a> {
    fn start(&mut self, kind: Option<usize>) {
        (self.kind, self.is_loose) = (kind, false);
        self.carriers.clear();
        self.cables.clear();
        self.modules.clear();
        self.keys.clear();
    }

    /// Gives the next link a cable, or that of the links before it with the same key.
    fn carry(
        &mut self,
        (link, run): &(CagedLink, Option<Length>),
        key: Option<(u32, u32)>,
        legs: u32,
    ) {
        // The legs of one port are near each other in the cable plan, or else the bundle is small.
        let shared =
            if key.is_some() { self.keys.iter().rposition(|known| *known == key) } else { None };
        let at = shared.unwrap_or_else(|| {
            self.keys.push(key);
            self.cables.push(Piece {
                length: None,
                links: 0,
                legs,
                tier: link.tier,
                first_link: self.carriers.len() as u32,
                is_built: false,
            });
            self.cables.len() - 1
        });
        let piece = &mut self.cables[at];
        piece.length = piece.length.max(*run);
        piece.links += 1;
        piece.is_built |= link.is_built;
        self.carriers.push(at as u32);
    }

    /// A cable for each link, or for each port that is broken out, of any length.
    pub fn by_rate(&mut self, bundle: &Bundle) {
        self.start(None);
        for with_run @ (link, _) in &bundle.links {
            let hub = bundle.wider_end(link, |cage| cage.legs).map(|end| link.ends[end]);
            let legs = hub.map_or(1, |hub| bundle.cage(hub.cage).legs);
            self.carry(with_run, hub.map(|hub| (hub.cage, hub.position / legs)), legs);
        }
        self.cables.iter_mut().for_each(|piece| piece.length = piece.length.map(whole_metres));
    }

    pub fn of_type(
        &mut self,
        bundle: &Bundle,
        position: usize,
        cable: &'a CableType,
    ) -> Result<(), Misfit> {
        let speaks = |layer| {
            let mut cages = bundle.cage_numbers.iter().map(|&cage| bundle.cage(cage));
            cages.all(|cage| cage.link_layer.is_none_or(|spoken| spoken == layer))
        };
        if !cable.link_layer.is_none_or(speaks) {
            return Err(Misfit::LinkLayer);
        }
        self.start(Some(position));
        match (cable.modules.is_empty(), cable.legs * cable.links) {
            (true, 1) => {
                if bundle.links.len() > 1 && cable.medium.is_some_and(Medium::has_plugs) {
                    return Err(Misfit::Shape);
                }
                self.is_loose =
                    bundle.cage_numbers.iter().any(|&cage| bundle.cage(cage).positions > 1);
                bundle.links.iter().for_each(|with_run| self.carry(with_run, None, 1));
            }
            (true, _) => self.assembly(bundle, cable).ok_or(Misfit::Shape)?,
            (false, _) => self.fibres(bundle, cable).ok_or(Misfit::Shape)?,
        }
        for length in self.cables.iter_mut().filter_map(|piece| piece.length.as_mut()) {
            *length = cable.stock_length(*length).ok_or(Misfit::Reach)?;
        }
        Ok(())
    }

    /// One cable, which plugs into one cage at its hub and one at the end of each leg.
    fn assembly(&mut self, bundle: &Bundle, cable: &CableType) -> Option<()> {
        let cages = &bundle.cage_numbers;
        let positions = |cage: u32| bundle.cage(cage).positions;
        let hub = *cages.iter().find(|&&cage| positions(cage) == cable.legs * cable.links)?;
        let fits = cages.len() <= 1 + cable.legs as usize
            && cages.iter().all(|&cage| cage == hub || positions(cage) == cable.links)
            && bundle.links.iter().all(|(link, _)| link.ends.iter().any(|end| end.cage == hub));
        if !fits {
            return None;
        }
        bundle.links.iter().for_each(|with_run| self.carry(with_run, Some((hub, 0)), 1));
        Some(())
    }

    /// A module in each cage, and a fibre from each port of one. A splitter has several legs.
    fn fibres(&mut self, bundle: &Bundle, cable: &'a CableType) -> Option<()> {
        let mut hubs = Vec::new();
        for with_run @ (link, _) in &bundle.links {
            let hub = match cable.legs {
                1 => None,
                _ => Some(link.ends[bundle.wider_end(link, |cage| cage.positions)?]),
            };
            hubs.extend(hub.map(|hub| hub.cage));
            self.carry(with_run, hub.map(|hub| (hub.cage, hub.position / cable.legs)), 1);
        }
        hubs.sort_unstable();
        for &number in &bundle.cage_numbers {
            let cage = bundle.cage(number);
            let legs = hubs.binary_search(&number).map_or(1, |_| cable.legs);
            if let Some(module) = cheapest_module(cable, cage, cage.positions, legs) {
                self.modules.push((number, module));
                continue;
            }
            if cage.links > 1 {
                return None;
            }
            self.modules.push((number, cheapest_module(cable, cage, 1, legs)?));
            self.is_loose = true;
        }
        Some(())
    }

    /// `None` if a part has no price.
    pub fn cost(&self, types: &[Arc<CableType>], by_rate: Price) -> Option<Amount> {
        let cables = self.cables.iter().map(|piece| match self.kind {
            Some(kind) => cable_cost(&types[kind], piece.length),
            None => Some(Amount::from(by_rate.cost?).times(piece.links)),
        });
        let modules = self.modules.iter().map(|(_, module)| module.price.cost.map(Amount::from));
        cables.chain(modules).sum()
    }
}

/// One that carries `links` in all, with `legs` of them in each of its ports.
fn cheapest_module<'a>(
    cable: &'a CableType,
    cage: &Cage,
    links: u32,
    legs: u32,
) -> Option<&'a Arc<Transceiver>> {
    let fits = |module: &&Arc<Transceiver>| {
        module.ports * legs == links
            && module.speed == cable.speed.times(legs)
            && module.at.is_none_or(|mount| mount == cage.mount)
    };
    let fitting = cable.modules.iter().filter(fits);
    fitting.min_by_key(|module| (module.price.cost.is_none(), module.price.cost))
}

/// A price by the metre is unknown without a length.
pub fn cable_cost(cable: &CableType, length: Option<Length>) -> Option<Amount> {
    let fixed = cable.price.cost.map(Amount::from);
    match cable.cost_per_metre {
        Some(each) => Some(fixed.unwrap_or_default() + Amount::from(each).over(length?)),
        None => fixed,
    }
}

/// The most that one of `types` could draw in a cage.
pub fn most_watts(types: &[Arc<CableType>], by_rate: Price, cage: &Cage) -> Amount {
    let ends = |price: Price| price.watts().times(cage.links).divided(2);
    let of_type = |cable: &Arc<CableType>| {
        let whole = [1, cable.legs].map(|legs| cheapest_module(cable, cage, cage.positions, legs));
        let single = || Some(cheapest_module(cable, cage, 1, 1)?.price.watts());
        let module =
            whole.into_iter().flatten().map(|module| module.price.watts()).max().or_else(single);
        module.unwrap_or_default() + ends(cable.price)
    };
    let of_rate = types.iter().filter(|cable| cable.speed == cage.rate);
    of_rate.map(of_type).fold(ends(by_rate), Amount::max)
}
