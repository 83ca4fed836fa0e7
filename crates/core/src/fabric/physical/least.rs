//! The least that a link can cost and draw, wherever it runs: its share of full cages, at the
//! shortest length. A search prunes by it.

use num_integer::Integer;

use super::cages::{Cage, CagedLink, Cages, Socket};
use super::choice::{Bundle, Purchase};
use crate::model::{Model, Mount, Nics, Price, SwitchModel, selects};
use crate::units::{Amount, Rate};

#[derive(Clone, Copy)]
pub enum End<'a> {
    /// With each port split into so many.
    Host(&'a Nics, u32),
    Switch(&'a SwitchModel),
}

pub struct Least {
    /// `None` if no type that fits has a price.
    pub cost: Option<f64>,
    /// Of the parts that have a figure.
    pub watts: f64,
    /// Whether some type that fits has one for all its parts.
    pub has_watts: bool,
}

/// `None` if no declared cable joins these ends at this rate.
pub fn of_link(model: &Model, fabric: &str, ends: [End; 2], rate: Rate) -> Option<Least> {
    let cages = full_cages(ends, rate);
    let run = model.physical.floor.as_ref().map(|floor| floor.slack);
    let bundle = Bundle {
        cages: &cages,
        links: cages.links.iter().map(|&link| (link, run)).collect(),
        cage_numbers: (0..cages.all.len() as u32).collect(),
    };
    let share = |amount: Amount| amount.to_f64() / cages.links.len() as f64;
    let types = &model.physical.cables;
    let named = types.iter().enumerate().filter_map(|(kind, cable)| {
        let is_elsewhere = !selects(&cable.fabric, fabric);
        let mut purchase = Purchase::default();
        if is_elsewhere || cable.speed != rate || purchase.of_type(&bundle, kind, cable).is_err() {
            return None;
        }
        let modules: Amount = purchase.modules.iter().map(|(_, module)| module.price.watts()).sum();
        Some(Least {
            has_watts: cable.price.power.is_some()
                && purchase.modules.iter().all(|(_, module)| module.price.power.is_some()),
            cost: purchase.cost(types, Price::default()).map(share),
            watts: share(modules + cable.price.watts().times(purchase.cables.len() as u64)),
        })
    });
    let by_rate = model.cable_prices.get(&rate).map(|&price| Least {
        cost: price.cost.map(|cost| Amount::from(cost).to_f64()),
        watts: price.watts().to_f64(),
        has_watts: price.power.is_some(),
    });
    named.chain(by_rate).reduce(|a, b| Least {
        cost: a.cost.into_iter().chain(b.cost).reduce(f64::min),
        watts: a.watts.min(b.watts),
        has_watts: a.has_watts || b.has_watts,
    })
}

/// The fewest cages at both ends that links fill wholly.
fn full_cages(ends: [End; 2], rate: Rate) -> Cages {
    let [a, b] = ends.map(|end| {
        let (mount, link_layer, ports, legs) = match end {
            End::Host(nics, split) => {
                let layer = nics.link_layer.map(|layer| layer.value);
                (Mount::Host, layer, nics.ports_per_cage() * split, 1)
            }
            End::Switch(model) => {
                let legs = model.links_per_port(rate);
                (Mount::Switch, model.link_layer, model.ports_per_cage(), legs)
            }
        };
        let links = ports * legs;
        let built_links = links;
        Cage { device: 0, mount, rate, link_layer, positions: links, legs, links, built_links }
    });
    let count = a.positions.lcm(&b.positions);
    let [near, far] = [a, b].map(|cage| vec![cage; (count / cage.positions) as usize]);
    let link = |nth: u32| {
        let socket = |first, cage: Cage| Socket {
            cage: first + nth / cage.positions,
            position: nth % cage.positions,
        };
        let ends = [socket(0, a), socket(near.len() as u32, b)];
        CagedLink { ends, tier: 0, is_built: true, is_standby: false }
    };
    let links = (0..count).map(link).collect();
    Cages { all: [near, far].concat(), links, mixed: None }
}
