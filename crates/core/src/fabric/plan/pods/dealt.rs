//! One tier above pods, round whose switches the uplinks from below are dealt, and its size.
//!
//! In each plane, block and stripe, the lower switches take turns: each bundle of uplinks goes to the
//! switch after the last one's. Where a lower switch has a whole number of rounds, that is a plain Clos.

use num_integer::Integer;

use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::model;
use crate::plan::clos::fewest_uplinks;
use crate::plan::ports::{Lanes, append_lanes, by_rate, dealt};
use crate::plan::{Amount, indivisible};
use crate::topology::{LinkRole, Load, check_size};
use crate::units::{Rate, divisors, largest};

/// The top switches of one pod, or one block of the tier below, in one plane.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub blocks: u32,
    /// Switches in each.
    pub width: u32,
    /// Of each switch.
    pub uplinks: u32,
    pub rate: Rate,
}

impl Source {
    /// Its uplinks in one plane.
    pub fn cables(&self) -> u64 {
        u64::from(self.blocks * self.width) * u64::from(self.uplinks)
    }
}

/// Where a source's tier and its rate are declared.
#[derive(Clone, Copy)]
pub struct Origin {
    pub tier: Span,
    pub speed: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub stripes: u32,
    pub per_stripe: u32,
}

impl Size {
    pub fn count(self) -> u32 {
        self.stripes * self.per_stripe
    }
}

pub struct Deal {
    pub rules: model::Tier,
    pub sources: Vec<Source>,
    pub origins: Vec<Origin>,
    /// Sources in one block.
    pub group: usize,
    /// The cables of a bundle.
    pub links: u32,
    /// The fastest of the sources' rates, and that of this tier's own uplinks.
    pub fastest: Spanned<Rate>,
    pub up_speed: Spanned<Rate>,
    /// The cables of a bundle of its own uplinks. `None` on the top tier.
    pub links_above: Option<u32>,
}

/// What the fullest switch carries.
pub struct Fullest {
    pub down: Load,
    pub is_packed: bool,
    pub down_rate: Rate,
    pub uplinks: u64,
}

impl Deal {
    /// Those of a source in one stripe.
    pub fn bundles(&self, source: &Source, stripes: u32) -> u32 {
        source.blocks * source.width / stripes * (source.uplinks / self.links)
    }

    /// For each block, the links from below of each switch of a stripe that differs from the one before.
    pub fn lanes(&self, size: Size) -> impl Iterator<Item = Vec<(u32, Vec<Lanes>)>> {
        self.sources.chunks(self.group).map(move |block| {
            let mut bundles = Vec::new();
            for source in block {
                append_lanes(&mut bundles, self.bundles(source, size.stripes), source.rate);
            }
            let cables = |lanes: &Lanes| Lanes {
                first: lanes.first * self.links,
                count: lanes.count * self.links,
                ..*lanes
            };
            dealt(&bundles, size.per_stripe)
                .map(|(index, share)| (index, share.iter().map(cables).collect()))
                .collect()
        })
    }

    pub fn fullest(&self, size: Size) -> Fullest {
        let model = self.rules.switch.as_deref();
        let spare = self.rules.spare.map_or(0, |spare| spare.value.into());
        let mut packed = Load::uniform(LinkRole::Down, 0, self.fastest);
        let (mut most, mut down_rate) = (0, Rate(0));
        for (_, lanes) in self.lanes(size).flatten() {
            let mut load = Load { links: by_rate(&lanes), ..packed.clone() };
            down_rate = down_rate.max(load.links.total_rate());
            load.links.add(self.fastest.value, spare);
            most = most.max(load.links.count());
            packed = std::cmp::max_by_key(load, packed, |load| load.ports(model));
        }
        let plain = Load::uniform(LinkRole::Down, most, self.fastest);
        let is_packed = packed.ports(model) < plain.ports(model);
        let sized = |links: u32| {
            fewest_uplinks(&self.rules, down_rate, self.up_speed.value)
                .next_multiple_of(links.into())
        };
        let uplinks =
            self.rules.uplinks.map(|stated| stated.value.into()).or(self.links_above.map(sized));
        let down = if is_packed { packed } else { plain };
        Fullest { down, is_packed, down_rate, uplinks: uplinks.unwrap_or(0) }
    }

    pub fn has_ports(&self, size: Size) -> bool {
        self.rules.switch.as_deref().is_none_or(|model| {
            let Fullest { down, uplinks, .. } = self.fullest(size);
            down.ports(Some(model)) + model.ports_for(uplinks, self.up_speed.value)
                <= model.ports.value.into()
        })
    }

    /// The fewest switches that have the ports, if any number has.
    pub fn smallest(&self, stripes: u32) -> Option<Size> {
        let size = |per_stripe: u64| Size { stripes, per_stripe: per_stripe as u32 };
        let most = self.sources.iter().map(|source| u64::from(self.bundles(source, stripes))).sum();
        let too_few = largest(most, |count| !self.has_ports(size(count)));
        (too_few < most).then(|| size(too_few + 1))
    }

    /// As declared. Or else the size that a plain Clos fabric would get, in which every lower switch has
    /// whole rounds, unless unlike pods make that over twice the smallest. `may_stripe` is false above leaves.
    pub fn size(&self, may_stripe: bool) -> Result<Size, Diagnostic> {
        self.check()?;
        let stated = self.rules.stripes.map(|stripes| stripes.value);
        if let Some(count) = self.rules.count {
            let stripes = stated.unwrap_or(1);
            return Ok(Size { stripes, per_stripe: count.value / stripes });
        }
        let common = |of: &dyn Fn(&Source) -> u32| {
            divisors(self.sources.iter().fold(0, |gcd, source| of(source).gcd(&gcd)).into())
        };
        let stripe_counts = match stated {
            None if may_stripe => common(&|source| source.width),
            _ => vec![stated.unwrap_or(1).into()],
        };
        let mut rounds = common(&|source| source.uplinks / self.links);
        if self.rules.links.is_some() {
            rounds.drain(..rounds.len() - 1);
        }
        let even = stripe_counts.iter().filter_map(|&stripes| {
            let size =
                |&per_stripe: &u64| Size { stripes: stripes as u32, per_stripe: per_stripe as u32 };
            rounds.get(rounds.partition_point(|count| !self.has_ports(size(count)))).map(size)
        });
        let smallest = self.smallest(stated.unwrap_or(1));
        let are_equal = self.sources.iter().all(|source| *source == self.sources[0]);
        let even = even.min_by_key(|size| size.count()).filter(|even| {
            are_equal || smallest.is_none_or(|least| even.count() <= 2 * least.count())
        });
        let per_stripe = rounds[rounds.len() - 1] as u32;
        Ok(even.or(smallest).unwrap_or(Size { stripes: stated.unwrap_or(1), per_stripe }))
    }

    fn check(&self) -> Result<(), Diagnostic> {
        let cables = self.sources.iter().map(|source| u128::from(source.cables()));
        check_size(0, cables.sum(), self.rules.span)?;
        let sources = || self.sources.iter().zip(&self.origins);
        if let Some(links) = self.rules.links
            && let Some((source, origin)) =
                sources().find(|(source, _)| !source.uplinks.is_multiple_of(links.value))
        {
            let uplinks = Amount::new(source.uplinks, "uplink", origin.tier);
            return Err(indivisible(Amount::stated(links, "parallel link"), uplinks));
        }
        let Some(stripes) = self.rules.stripes else { return Ok(()) };
        let below = sources().map(|(source, origin)| {
            Amount::new(source.width, "switch", origin.tier).qualified("of a block")
        });
        let of_tier = self.rules.count.map(|count| Amount::stated(count, "switch"));
        let all: Vec<_> = of_tier.into_iter().chain(below).collect();
        let fitting =
            words::list(divisors(all.iter().fold(0, |gcd, amount| amount.count.gcd(&gcd))));
        match all.into_iter().find(|amount| !amount.count.is_multiple_of(stripes.value.into())) {
            Some(amount) => Err(indivisible(Amount::stated(stripes, "stripe"), amount)
                .help(format!("the stripes that would fit: {fitting}"))),
            None => Ok(()),
        }
    }
}
