//! Lists the Clos fabrics that have the ports, from the lowest bound upward, by arithmetic alone.
//!
//! Each pass walks the choices tier by tier, and leaves a branch whose bound is past a horizon. The
//! horizon widens from one pass to the next, so memory stays small however many fabrics there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::gauge::{Figures, Key, WeightedSum};
use super::stock::PartSet;
use crate::limits;
use crate::units::{Number, divisors};

/// The most that one pass keeps.
const KEPT: usize = 20_000;
/// How far past the last bound a pass first looks, as a share of the fabric's part in that.
const FIRST_MARGIN: f64 = 0.002;

/// What every fabric must serve.
#[derive(Clone)]
pub struct Demand {
    pub hosts: u64,
    /// Of one host, and of one NIC.
    pub nics: u64,
    pub ports: u64,
    /// The hosts that must share their leaves.
    pub domain: u64,
    /// The most, at a leaf. The tiers above have none.
    pub oversubscription: Number,
    pub is_rail_only: bool,
    pub tiers: RangeInclusive<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Split {
    pub planes: u64,
    pub is_by_nic: bool,
    pub rails: u64,
}

impl Split {
    pub const NONE: Self = Self { planes: 1, is_by_nic: false, rails: 1 };
}

/// One tier. Its counts are those of `plan::clos`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SizedTier {
    pub stripes: u64,
    pub model: usize,
    /// Of its links to the level below.
    pub rate: usize,
    pub blocks: u64,
    pub width: u64,
    pub group: u64,
    pub links: u64,
    pub down: u64,
    pub up: u64,
}

/// The least is the simplest fabric.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Plainness {
    tiers: usize,
    nic_split: u32,
    links: u64,
    switches: u64,
    model_changes: usize,
    planes: Reverse<u64>,
    rails: Reverse<u64>,
    down: Reverse<u64>,
}

/// Ordered by its bound, and then by how plain it is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub bound: Key,
    pub plainness: Plainness,
    pub part_set: usize,
    pub split: Split,
    pub tiers: Vec<SizedTier>,
}

impl Candidate {
    /// In all, the hosts' included.
    pub fn links(&self) -> u64 {
        self.plainness.links
    }

    pub fn switches(&self, tier: &SizedTier) -> u64 {
        self.split.planes * tier.blocks * tier.width
    }
}

pub struct Space<'a> {
    part_sets: &'a [PartSet],
    demand: Demand,
    objective: WeightedSum,
    /// No fabric is listed that puts one of these above zero.
    pub ceilings: Vec<WeightedSum>,
    /// The next last.
    waiting: Vec<Candidate>,
    last: Option<Candidate>,
    /// Fabrics with a lower bound are passed over.
    floor: Key,
    steps: u64,
}

/// One pass.
struct Walk<'a> {
    space: &'a Space<'a>,
    part_set: usize,
    split: Split,
    tiers: Vec<SizedTier>,
    horizon: Key,
    /// The lowest bound past the horizon.
    beyond: Option<Key>,
    kept: BinaryHeap<Candidate>,
    steps: u64,
}

impl<'a> Space<'a> {
    pub fn new(part_sets: &'a [PartSet], demand: Demand, objective: WeightedSum) -> Self {
        let (ceilings, waiting, floor) = (Vec::new(), Vec::new(), Key::MIN);
        Self { part_sets, demand, objective, ceilings, waiting, last: None, floor, steps: 0 }
    }

    /// Whether the list ended early, for the work that it took.
    pub fn is_cut_short(&self) -> bool {
        self.steps > limits::DESIGNS_SIZED
    }

    /// Whether the ceilings leave no fabric at all.
    pub fn is_barred(&self) -> bool {
        let mut anew = Self::new(self.part_sets, self.demand.clone(), self.objective);
        anew.ceilings.clone_from(&self.ceilings);
        anew.peek().is_none() && !anew.is_cut_short()
    }

    /// Passes over the fabrics up to a share above the last one.
    pub fn leap(&mut self, share: f64) {
        self.floor = self.last.as_ref().map_or(self.floor, |last| self.above(last.bound, share));
    }

    pub fn peek(&mut self) -> Option<&Candidate> {
        loop {
            let Some(next) = self.waiting.last() else {
                self.fill()?;
                continue;
            };
            if next.bound >= self.floor && self.is_allowed(self.figures(next)) {
                return self.waiting.last();
            }
            self.last = self.waiting.pop();
        }
    }

    pub fn pop(&mut self) -> Option<Candidate> {
        self.peek()?;
        self.last = self.waiting.pop();
        self.last.clone()
    }

    /// Lower bounds on those of the compiled design.
    pub fn figures(&self, candidate: &Candidate) -> Figures {
        let (part_set, mut sum) = (&self.part_sets[candidate.part_set], Figures::default());
        for (at, tier) in candidate.tiers.iter().enumerate() {
            let (link, links) = match candidate.tiers[..at].last() {
                None => (part_set.host_links[tier.model], self.host_links(part_set)),
                Some(lower) => (
                    part_set.link(lower.model, tier.rate, tier.model),
                    candidate.switches(lower) * lower.up,
                ),
            };
            sum = sum
                + link.unwrap_or_default() * links as f64
                + part_set.switches[tier.model] * candidate.switches(tier) as f64;
        }
        sum
    }

    fn host_links(&self, part_set: &PartSet) -> u64 {
        self.demand.hosts * self.demand.nics * self.ports(part_set)
    }

    /// Of one NIC.
    fn ports(&self, part_set: &PartSet) -> u64 {
        self.demand.ports * u64::from(part_set.nic_split)
    }

    pub fn is_allowed(&self, least: Figures) -> bool {
        self.ceilings.iter().all(|ceiling| !ceiling.is_exceeded(least))
    }

    fn above(&self, bound: Key, share: f64) -> Key {
        let of_fabric = (bound.figure() - self.objective.read(Figures::default())).max(0.0);
        Key::of(bound.figure() + of_fabric * share)
    }

    fn fill(&mut self) -> Option<()> {
        let mut margin = FIRST_MARGIN;
        let start = self.last.as_ref().map(|last| last.bound.max(self.floor));
        let mut horizon = start.map_or(Key::MIN, |start| self.above(start, margin));
        while self.waiting.is_empty() && !self.is_cut_short() {
            let mut walk = Walk {
                space: self,
                part_set: 0,
                split: Split::NONE,
                tiers: Vec::new(),
                horizon,
                beyond: None,
                kept: BinaryHeap::new(),
                steps: self.steps,
            };
            walk.all();
            let Walk { beyond, kept, steps, .. } = walk;
            (self.waiting, self.steps) = (kept.into_sorted_vec(), steps);
            self.waiting.reverse();
            if self.waiting.is_empty() {
                horizon = self.above(beyond?, margin);
                margin *= 2.0;
            }
        }
        (!self.waiting.is_empty()).then_some(())
    }

    /// Planes by port leave the fabric whole where a NIC has one port. The ports that one is split
    /// into go to as many planes.
    fn splits(&self, part_set: &PartSet) -> Vec<Split> {
        let Demand { nics, ports, is_rail_only, .. } = self.demand;
        let nic_split = u64::from(part_set.nic_split);
        let by_port = divisors(ports).into_iter().map(|planes| (planes * nic_split, false, nics));
        let may_part = is_rail_only && nic_split == 1;
        let by_nic = divisors(nics).into_iter().filter(|&planes| may_part && planes > 1);
        let planes = by_port.chain(by_nic.map(|planes| (planes, true, nics / planes)));
        let with_rails = |(planes, is_by_nic, in_plane)| {
            divisors(in_plane).into_iter().map(move |rails| Split { planes, is_by_nic, rails })
        };
        planes.flat_map(with_rails).collect()
    }
}

impl<'a> Walk<'a> {
    fn part_set(&self) -> &'a PartSet {
        &self.space.part_sets[self.part_set]
    }

    fn all(&mut self) {
        let space = self.space;
        for (position, part_set) in space.part_sets.iter().enumerate() {
            self.part_set = position;
            for split in space.splits(part_set) {
                self.split = split;
                for (model, link) in part_set.host_links.iter().enumerate() {
                    if let Some(link) = *link {
                        self.leaves(model, link * space.host_links(part_set) as f64);
                    }
                }
            }
        }
    }

    /// Whether a branch whose fabrics take at least this is worth following.
    fn admits(&mut self, least: Figures) -> bool {
        self.steps += 1;
        let bound = Key::of(self.space.objective.read(least));
        if self.steps > limits::DESIGNS_SIZED || !self.space.is_allowed(least) {
            return false;
        }
        if bound > self.horizon {
            self.beyond = Some(self.beyond.map_or(bound, |known| known.min(bound)));
        }
        bound <= self.horizon
    }

    fn leaves(&mut self, model: usize, host_links: Figures) {
        let (demand, Split { planes, is_by_nic, rails }) = (&self.space.demand, self.split);
        let ports = self.space.ports(self.part_set());
        let (in_plane, sides) =
            if is_by_nic { (demand.nics / planes, ports) } else { (demand.nics, ports / planes) };
        let places = demand.hosts * (in_plane / rails);
        let step = demand.domain * (in_plane / rails);
        let room = self.part_set().room(model, 0, 0);
        let whole = (step..=room).step_by(step as usize).filter(|&down| down != places);
        for down in whole.chain((places <= room).then_some(places)) {
            let (blocks, width) = (places.div_ceil(down), sides * rails);
            let (stripes, group, links, rate) = (1, 1, 1, 0);
            let leaf = SizedTier { stripes, model, rate, blocks, width, group, links, down, up: 0 };
            let so_far =
                host_links + self.part_set().switches[model] * (planes * blocks * width) as f64;
            for tiers in demand.tiers.clone() {
                match tiers {
                    1 if down == places && (width == 1 || demand.is_rail_only) => {
                        self.finish(leaf, so_far)
                    }
                    2.. if blocks * width > 1 => self.uplinks(leaf, so_far, tiers - 1),
                    _ => {}
                }
            }
        }
    }

    /// Gives the switches of a tier their uplinks, with so many tiers above it.
    fn uplinks(&mut self, tier: SizedTier, so_far: Figures, tiers_above: usize) {
        let part_set = self.part_set();
        let ratio =
            if self.tiers.is_empty() { self.space.demand.oversubscription } else { Number::ONE };
        let taken = part_set.models[tier.model].ports_for(tier.down, part_set.rates[tier.rate]);
        let load = part_set.rates[tier.rate].times(tier.down).0 * ratio.denom().unsigned_abs();
        let switches = (self.split.planes * tier.blocks * tier.width) as f64;
        for rate in 0..part_set.rates.len() {
            let rest = part_set.rest(tiers_above, tier.model, rate);
            let Some(rest) = rest.filter(|rest| rest.blocks >= tier.blocks) else { continue };
            let fewest = load.div_ceil(part_set.rates[rate].0 * ratio.numer().unsigned_abs());
            for up in fewest.min(u64::MAX.into()) as u64..=part_set.room(tier.model, rate, taken) {
                // Just below, so that rounding cannot lift a bound over what it bounds.
                if !self.admits((so_far + rest.least * (switches * up as f64)) * (1.0 - 1e-12)) {
                    break;
                }
                self.tiers.push(SizedTier { up, ..tier });
                for model in 0..part_set.models.len() {
                    if let Some(link) = part_set.link(tier.model, rate, model) {
                        let with_links = so_far + link * (switches * up as f64);
                        self.tier(model, rate, with_links, tiers_above - 1);
                    }
                }
                self.tiers.pop();
            }
        }
    }

    /// Sizes the tier above the last, with so many more above it.
    fn tier(&mut self, model: usize, rate: usize, so_far: Figures, tiers_above: usize) {
        let (part_set, lower) = (self.part_set(), self.tiers[self.tiers.len() - 1]);
        let (room, is_spine) = (part_set.room(model, rate, 0), self.tiers.len() == 1);
        // Striped spines part the leaves, and the next tier must take in every stripe to join them.
        let stripe_counts = match (is_spine, self.tiers.len() == 2 && lower.stripes > 1) {
            (true, _) if tiers_above == 0 && !self.may_part() => vec![1],
            (_, true) => divisors(lower.width / lower.stripes),
            _ => divisors(lower.width),
        };
        let link_counts = divisors(lower.up);
        for group in if tiers_above == 0 { lower.blocks } else { 1 }..=lower.blocks.min(room) {
            self.steps += 1;
            let blocks = lower.blocks.div_ceil(group);
            // A larger group for as many blocks only fills them less evenly.
            if group != lower.blocks.div_ceil(blocks) {
                continue;
            }
            for &stripes in &stripe_counts {
                let joins_all = blocks == 1 && !(is_spine && stripes > 1);
                let joins_nothing = group * (lower.width / stripes) == 1;
                if tiers_above == 0 && joins_nothing || tiers_above > 0 && joins_all {
                    continue;
                }
                for &links in &link_counts {
                    self.steps += 1;
                    let down = group * (lower.width / stripes) * links;
                    if down > room {
                        break;
                    }
                    let width = stripes * (lower.up / links);
                    let up = 0;
                    let tier =
                        SizedTier { stripes, model, rate, blocks, width, group, links, down, up };
                    let so_far = so_far
                        + part_set.switches[model] * (self.split.planes * blocks * width) as f64;
                    match tiers_above {
                        0 => self.finish(tier, so_far),
                        _ => self.uplinks(tier, so_far, tiers_above),
                    }
                }
            }
        }
    }

    /// Whether the top tier may leave the rails apart. With one port to a NIC, planes do the same.
    fn may_part(&self) -> bool {
        self.space.demand.is_rail_only && self.space.ports(self.part_set()) > 1
    }

    fn finish(&mut self, top: SizedTier, figures: Figures) {
        let (space, bound) = (self.space, Key::of(self.space.objective.read(figures)));
        let start = space.last.as_ref().map_or(Key::MIN, |last| last.bound).max(space.floor);
        if !self.admits(figures) || bound < start {
            return;
        }
        let tiers = [&self.tiers[..], &[top]].concat();
        let Split { planes, rails, .. } = self.split;
        let switches = |tier: &SizedTier| planes * tier.blocks * tier.width;
        let uplinks: u64 = tiers.iter().map(|tier| switches(tier) * tier.up).sum();
        let plainness = Plainness {
            nic_split: self.part_set().nic_split,
            tiers: tiers.len(),
            links: space.host_links(self.part_set()) + uplinks,
            switches: tiers.iter().map(switches).sum(),
            model_changes: tiers.windows(2).filter(|pair| pair[0].model != pair[1].model).count(),
            planes: Reverse(planes),
            rails: Reverse(rails),
            down: Reverse(tiers[0].down),
        };
        let candidate =
            Candidate { bound, plainness, part_set: self.part_set, split: self.split, tiers };
        if space.last.as_ref().is_some_and(|last| candidate <= *last) {
            return;
        }
        self.kept.push(candidate);
        if self.kept.len() > KEPT {
            self.horizon = self.kept.pop().map_or(self.horizon, |dropped| dropped.bound);
        }
    }
}
