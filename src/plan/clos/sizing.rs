//! The size of each tier: as declared, or the smallest that has the ports.
//!
//! Where no size has the ports, the nearest is taken, and the port check explains why it fails.

use super::demand::Demand;
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::limits;
use crate::model::{Clos, Tier};
use crate::plan::{graph, indivisible};
use crate::units::{Number, Rate, divisors};

/// One tier, sized. All its blocks are built like the fullest.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub blocks: u64,
    /// Switches in one block and plane.
    pub width: u64,
    /// Lower blocks in one block, and in the fullest.
    pub group: u64,
    pub fullest: u64,
    pub stripes: u64,
    /// Parallel cables from a lower switch to each switch of its stripe.
    pub links: u64,
    /// Links of one switch.
    pub down: u64,
    pub spare: u64,
    pub up: u64,
}

pub struct Sizer<'a> {
    pub rules: &'a Clos,
    pub demand: &'a Demand,
}

fn number(stated: Option<Spanned<u32>>) -> Option<u64> {
    stated.map(|stated| stated.value.into())
}

/// The largest `n` up to `most` that `fits`, or 0. Whatever is below a fitting `n` must fit.
pub fn largest(most: u64, mut fits: impl FnMut(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

impl Sizer<'_> {
    /// The rate of a tier's links to the level below; past the top, that of reserved uplinks.
    pub fn speed(&self, tier: usize) -> Spanned<Rate> {
        let stated = self.rules.tiers.iter().take(tier + 1).rev().find_map(|tier| tier.speed);
        stated.unwrap_or(self.demand.speed)
    }

    /// The down links of a leaf.
    pub fn down(&self) -> u64 {
        let (leaf, step) = (&self.rules.tiers[0], self.demand.host_step);
        let fits = |hosts: u64| {
            let (down, up) = (hosts * step, self.uplinks(0, hosts * step));
            let within_bound =
                leaf.oversubscription.is_none() || up == 0 || up >= self.fewest_uplinks(0, down);
            self.has_ports(0, down) && within_bound
        };
        number(leaf.down)
            .unwrap_or_else(|| largest(u64::from(limits::COUNT) / step, fits).max(1) * step)
    }

    /// Sizes every tier above `blocks` blocks of leaves.
    pub fn levels(&self, blocks: u64) -> Result<Vec<Level>, Diagnostic> {
        let (tiers, planes) = (&self.rules.tiers, u128::from(self.rules.planes.value));
        let (down, width) = (self.down(), u64::from(self.demand.sides * self.rules.rails.value));
        let (spare, up) = (number(tiers[0].spare).unwrap_or(0), self.uplinks(0, down));
        let mut level =
            Level { blocks, width, group: 1, fullest: 1, stripes: 1, links: 1, down, spare, up };
        let mut levels = Vec::new();
        loop {
            let switches = planes * u128::from(level.blocks) * u128::from(level.width);
            let is_top = levels.len() + 1 == tiers.len();
            let uplinks = if is_top { 0 } else { switches * u128::from(level.up) };
            graph::check_size(switches, uplinks, tiers[levels.len()].span)?;
            levels.push(level);
            if is_top {
                return Ok(levels);
            }
            level = self.above(levels.len(), &level)?;
        }
    }

    fn above(&self, index: usize, lower: &Level) -> Result<Level, Diagnostic> {
        let (tier, below) = (&self.rules.tiers[index], &self.rules.tiers[index - 1]);
        check_stripes(tier, below, lower)?;
        let group = number(tier.group).unwrap_or(lower.blocks);
        let (blocks, fullest) = (lower.blocks.div_ceil(group), group.min(lower.blocks));
        let build = |stripes: u64, per_stripe: u64| {
            let links = lower.up / per_stripe;
            let down = fullest * (lower.width / stripes) * links;
            let (spare, up) = (number(tier.spare).unwrap_or(0), self.uplinks(index, down));
            Level {
                blocks,
                width: stripes * per_stripe,
                group,
                fullest,
                stripes,
                links,
                down,
                spare,
                up,
            }
        };
        let stripes = number(tier.stripes);
        if let Some(count) = number(tier.count) {
            check_uplinks(tier, below, lower.up)?;
            return Ok(build(stripes.unwrap_or(1), count / stripes.unwrap_or(1)));
        }

        let per_stripe = match tier.links {
            Some(links) if !lower.up.is_multiple_of(links.value.into()) => {
                let stated = below.uplinks.map_or(below.span, |uplinks| uplinks.span);
                let bundle = (links.span, links.value.into(), "parallel links");
                return Err(indivisible(bundle, (stated, lower.up, "uplinks")));
            }
            Some(links) => vec![lower.up / u64::from(links.value)],
            None => divisors(lower.up),
        };
        let stripe_counts = match stripes {
            None if index >= 2 => divisors(lower.width),
            stated => vec![stated.unwrap_or(1)],
        };
        let smallest = |&stripes: &u64| {
            let too_few = |&count: &u64| !self.has_ports(index, build(stripes, count).down);
            per_stripe.get(per_stripe.partition_point(too_few)).map(|&count| build(stripes, count))
        };
        let last = |sizes: &[u64]| sizes[sizes.len() - 1];
        let fewest = stripe_counts.iter().filter_map(smallest).min_by_key(|level| level.width);
        Ok(fewest.unwrap_or_else(|| build(last(&stripe_counts), last(&per_stripe))))
    }

    /// The uplinks of a switch of `tier` that has `down` links.
    fn uplinks(&self, tier: usize, down: u64) -> u64 {
        let stated = number(self.rules.tiers[tier].uplinks);
        let Some(upper) = self.rules.tiers.get(tier + 1) else { return stated.unwrap_or(0) };
        let links = number(upper.links).unwrap_or(1);
        match number(upper.count) {
            Some(count) => count / number(upper.stripes).unwrap_or(1) * links,
            None => {
                stated.unwrap_or_else(|| self.fewest_uplinks(tier, down).next_multiple_of(links))
            }
        }
    }

    /// The fewest uplinks that meet the tier's oversubscription.
    pub fn fewest_uplinks(&self, tier: usize, down: u64) -> u64 {
        let ratio =
            self.rules.tiers[tier].oversubscription.map_or(Number::ONE, |ratio| ratio.value.0);
        let needed = self.speed(tier).value.times(down).0 * ratio.denom().unsigned_abs();
        let each = self.speed(tier + 1).value.0 * ratio.numer().unsigned_abs();
        needed.div_ceil(each).clamp(1, (limits::LINKS + 1).into()) as u64
    }

    fn has_ports(&self, index: usize, down: u64) -> bool {
        let tier = &self.rules.tiers[index];
        tier.switch.as_ref().is_none_or(|switch| {
            let below =
                switch.ports_for(down + number(tier.spare).unwrap_or(0), self.speed(index).value);
            let above = switch.ports_for(self.uplinks(index, down), self.speed(index + 1).value);
            below + above <= switch.ports.value.into()
        })
    }
}

fn check_stripes(tier: &Tier, below: &Tier, lower: &Level) -> Result<(), Diagnostic> {
    let Some(stated) = tier.stripes else { return Ok(()) };
    let stripes = (stated.span, stated.value.into(), "stripes");
    let error = match tier.count {
        Some(count) if !count.value.is_multiple_of(stated.value) => {
            indivisible(stripes, (count.span, count.value.into(), "switches"))
        }
        _ if !lower.width.is_multiple_of(stated.value.into()) => {
            let things = format!("{} switches of a block", below.name);
            indivisible(stripes, (below.span, lower.width, &things))
        }
        _ => return Ok(()),
    };
    let both = num_integer::gcd(lower.width, number(tier.count).unwrap_or(0));
    Err(error.help(format!("the stripes that would fit: {}", words::list(divisors(both)))))
}

/// A stated `uplinks=` must agree with what a stated `count=` above it takes.
fn check_uplinks(tier: &Tier, below: &Tier, taken: u64) -> Result<(), Diagnostic> {
    let Some(stated) = below.uplinks.filter(|stated| u64::from(stated.value) != taken) else {
        return Ok(());
    };
    let (uplinks, links) = (u64::from(stated.value), number(tier.links).unwrap_or(1));
    let per_stripe = taken / links;
    let message = format!(
        "each {} switch has {uplinks} uplinks, but tier {} takes {per_stripe} x {links} = {taken}",
        below.name, tier.name
    );
    let help = match uplinks.is_multiple_of(per_stripe) {
        true => {
            format!("write links={} on `{}`, or uplinks={taken}", uplinks / per_stripe, tier.name)
        }
        false => format!("write uplinks={taken}, or leave out `count=` to have it sized"),
    };
    Err(Diagnostic::error("capacity::uplinks", message)
        .label(stated.span, format!("{uplinks} uplinks"))
        .label(tier.span, format!("{per_stripe} switches in a stripe, with {links} to each"))
        .number("stated", uplinks)
        .number("taken", taken)
        .help(help))
}
