//! The size of each tier: as declared, or the smallest that has the ports.
//!
//! Where no size has the ports, the nearest is taken, and the port check explains why it fails.

use super::demand::Demand;
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::limits;
use crate::model::{Above, Clos, Tier, Uplinks};
use crate::plan::leaves::{self, LeafLoad, LeafSize};
use crate::plan::{Amount, indivisible};
use crate::topology::{self, LinkRole, Load, check_size};
use crate::units::{Number, Oversubscription, Rate, divisors, largest};

/// Far more than the lanes of any real switch.
const MOST_DOWNS_TRIED: usize = 4096;

/// One tier, sized. All its blocks are built like the fullest.
#[derive(Clone, Copy, Debug)]
pub struct TierSize {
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

impl Sizer<'_> {
    /// The rate of a tier's links to the level below; past the top, that of reserved uplinks.
    pub fn speed(&self, tier: usize) -> Spanned<Rate> {
        let stated = self.rules.tiers.iter().take(tier + 1).rev().find_map(|tier| tier.speed);
        let is_past_top = tier == self.rules.tiers.len();
        let above = if is_past_top { self.rules.above.and_then(|above| above.speed) } else { None };
        above.or(stated).unwrap_or(self.demand.seating.fastest)
    }

    pub fn leaf_size(&self, down: u64) -> LeafSize {
        LeafSize { down: down as u32, spare: self.spare(0) as u32 }
    }

    pub fn leaf(&self, down: u64) -> LeafLoad {
        let model = self.rules.tiers[0].switch.as_deref();
        leaves::fullest(&self.demand.seating, self.leaf_size(down), model)
    }

    fn spare(&self, tier: usize) -> u64 {
        number(self.rules.tiers[tier].spare).unwrap_or(0)
    }

    /// What the fullest switch of a tier carries from below, spares included.
    fn down_load(&self, tier: usize, down: u64) -> Load {
        match tier {
            0 => self.leaf(down).links,
            _ => Load::uniform(LinkRole::Down, down + self.spare(tier), self.speed(tier)),
        }
    }

    /// The highest rate that a switch of a tier takes from below, spares excluded.
    fn down_rate(&self, tier: usize, down: u64) -> Rate {
        if tier == 0 { self.leaf(down).rate } else { self.speed(tier).value.times(down) }
    }

    /// Whether a leaf with so many down links has the ports, and meets its bound.
    pub fn leaf_fits(&self, down: u64) -> bool {
        let up = self.uplinks(0, down);
        let is_unbounded = self.rules.tiers[0].oversubscription.is_none() || up == 0;
        self.has_ports(0, down) && (is_unbounded || up >= self.fewest_uplinks(0, down))
    }

    /// The most down links, up to `most` and above half of it, that fit and split no host or
    /// scale-up domain. Fewer would waste more of the switch than a split costs.
    pub fn down_without_straddle(&self, most: u64) -> Option<u64> {
        let mut candidates = (most / 2 + 1..=most).rev().take(MOST_DOWNS_TRIED);
        candidates.find(|&down| self.demand.straddle(down).is_none() && self.leaf_fits(down))
    }

    /// The down links of a leaf.
    fn down(&self) -> u64 {
        number(self.rules.tiers[0].down).unwrap_or_else(|| {
            let step = self.demand.host_step;
            let hosts = largest(u64::from(limits::COUNT) / step, |n| self.leaf_fits(n * step));
            let most = hosts.max(1) * step;
            self.down_without_straddle(most).unwrap_or(most)
        })
    }

    /// Sizes every tier.
    pub fn sizes(&self) -> Result<Vec<TierSize>, Diagnostic> {
        let tiers = &self.rules.tiers;
        let down = self.down();
        let mut size = TierSize {
            blocks: self.demand.places().div_ceil(down),
            width: self.demand.seating.sides.len() as u64 * u64::from(self.rules.rails.value),
            group: 1,
            fullest: 1,
            stripes: 1,
            links: 1,
            down,
            spare: self.spare(0),
            up: self.uplinks(0, down),
        };
        let mut sizes = Vec::new();
        loop {
            let per_plane = u128::from(size.blocks) * u128::from(size.width);
            let switches = u128::from(self.rules.planes.value) * per_plane;
            let is_top = sizes.len() + 1 == tiers.len();
            let uplinks = if is_top { 0 } else { switches * u128::from(size.up) };
            check_size(switches, uplinks, tiers[sizes.len()].span)?;
            sizes.push(size);
            if is_top {
                return Ok(sizes);
            }
            size = self.above(sizes.len(), &size)?;
        }
    }

    /// The tiers in figures, all but the hosts' cables.
    pub fn describe(&self, sizes: &[TierSize]) -> Vec<topology::Tier> {
        let mut tiers: Vec<topology::Tier> = Vec::new();
        for (index, (declared, size)) in self.rules.tiers.iter().zip(sizes).enumerate() {
            let up = Load::uniform(LinkRole::Up, size.up, self.speed(index + 1));
            let down_rate = self.down_rate(index, size.down);
            let mut tier = topology::Tier {
                switches: u64::from(self.rules.planes.value) * size.blocks * size.width,
                blocks: Some(size.blocks),
                model: declared.switch.clone(),
                loads: vec![self.down_load(index, size.down)],
                oversubscription: Oversubscription::of(down_rate, up.links.total_rate()),
                bound: declared.oversubscription,
                ..topology::Tier::new(&declared.name, declared.span)
            };
            tier.loads.extend((size.up > 0).then_some(up));
            if let Some(links) = number(declared.peer_links) {
                let model = declared.switch.as_deref();
                tier.loads.push(Load::on_whole_ports(LinkRole::Peer, links, self.speed(1), model));
            }
            if let Some(lower) = tiers.last() {
                tier.cables.add(self.speed(index).value, lower.switches * sizes[index - 1].up);
            }
            tiers.push(tier);
        }
        tiers
    }

    fn above(&self, index: usize, lower: &TierSize) -> Result<TierSize, Diagnostic> {
        let (tier, below) = (&self.rules.tiers[index], &self.rules.tiers[index - 1]);
        check_stripes(tier, below, lower)?;
        let group = number(tier.group).unwrap_or(lower.blocks);
        let (blocks, fullest) = (lower.blocks.div_ceil(group), group.min(lower.blocks));
        let build = |stripes: u64, per_stripe: u64| {
            let links = lower.up / per_stripe;
            let down = fullest * (lower.width / stripes) * links;

            TierSize {
                blocks,
                width: stripes * per_stripe,
                group,
                fullest,
                stripes,
                links,
                down,
                spare: self.spare(index),
                up: self.uplinks(index, down),
            }
        };
        let stripes = number(tier.stripes);
        if let Some(count) = number(tier.count) {
            check_uplinks(tier, below, lower.up)?;
            return Ok(build(stripes.unwrap_or(1), count / stripes.unwrap_or(1)));
        }

        let per_stripe = match tier.links {
            Some(links) if !lower.up.is_multiple_of(links.value.into()) => {
                let span = below.uplinks.map_or(below.span, |uplinks| uplinks.span);
                let uplinks = Amount::new(lower.up, "uplink", span);
                return Err(indivisible(Amount::stated(links, "parallel link"), uplinks));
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
        let fewest = stripe_counts.iter().filter_map(smallest).min_by_key(|size| size.width);
        Ok(fewest.unwrap_or_else(|| build(last(&stripe_counts), last(&per_stripe))))
    }

    /// The uplinks of a switch of `tier` that has `down` links.
    fn uplinks(&self, tier: usize, down: u64) -> u64 {
        let stated = number(self.rules.tiers[tier].uplinks);
        let Some(upper) = self.rules.tiers.get(tier + 1) else {
            return stated.unwrap_or_else(|| match self.rules.above {
                Some(Above { uplinks: Uplinks::InBundles(links), .. }) => {
                    self.fewest_uplinks(tier, down).next_multiple_of(links.into())
                }
                _ => 0,
            });
        };
        let links = number(upper.links).unwrap_or(1);
        match number(upper.count) {
            Some(count) => count / number(upper.stripes).unwrap_or(1) * links,
            None => {
                stated.unwrap_or_else(|| self.fewest_uplinks(tier, down).next_multiple_of(links))
            }
        }
    }

    /// The fewest uplinks that meet the tier's oversubscription.
    fn fewest_uplinks(&self, tier: usize, down: u64) -> u64 {
        let up_speed = self.speed(tier + 1).value;
        fewest_uplinks(&self.rules.tiers[tier], self.down_rate(tier, down), up_speed)
    }

    fn has_ports(&self, index: usize, down: u64) -> bool {
        let tier = &self.rules.tiers[index];
        tier.switch.as_ref().is_none_or(|switch| {
            let below = self.down_load(index, down).ports(Some(switch));
            let above = switch.ports_for(self.uplinks(index, down), self.speed(index + 1).value);
            below + above + number(tier.peer_links).unwrap_or(0) <= switch.ports.value.into()
        })
    }
}

/// The fewest of `speed` that meet the oversubscription of a switch that takes `down` from below.
pub fn fewest_uplinks(tier: &Tier, down: Rate, speed: Rate) -> u64 {
    let ratio = tier.oversubscription.map_or(Number::ONE, |ratio| ratio.value.0);
    let needed = down.0 * ratio.denom().unsigned_abs();
    needed.div_ceil(speed.0 * ratio.numer().unsigned_abs()).clamp(1, (limits::LINKS + 1).into())
        as u64
}

fn check_stripes(tier: &Tier, below: &Tier, lower: &TierSize) -> Result<(), Diagnostic> {
    let Some(stated) = tier.stripes else { return Ok(()) };
    let stripes = Amount::stated(stated, "stripe");
    let error = match tier.count {
        Some(count) if !count.value.is_multiple_of(stated.value) => {
            indivisible(stripes, Amount::stated(count, "switch"))
        }
        _ if !lower.width.is_multiple_of(stated.value.into()) => {
            let things = Amount::new(lower.width, &format!("{} switch", below.name), below.span);
            indivisible(stripes, things.qualified("of a block"))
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
    let help = if uplinks.is_multiple_of(per_stripe) {
        format!("write links={} on `{}`, or uplinks={taken}", uplinks / per_stripe, tier.name)
    } else {
        format!("write uplinks={taken}, or leave out `count=` to have it sized")
    };
    Err(Diagnostic::error("capacity::uplinks", message)
        .label(stated.span, format!("{uplinks} uplinks"))
        .label(tier.span, format!("{per_stripe} switches in a stripe, with {links} to each"))
        .number("stated", uplinks)
        .number("taken", taken)
        .help(help))
}
