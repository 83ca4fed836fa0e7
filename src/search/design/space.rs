//! Lists the Clos fabrics that have the ports, from the lowest bound upward, by arithmetic alone.
//!
//! Each pass walks the choices tier by tier, and leaves a branch whose bound is past a horizon. The
//! horizon widens from one pass to the next, so memory stays small however many fabrics there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::gauge::{Figures, Gauge, Key};
use super::stock::Stock;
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

/// One tier. Its counts are those of `plan::clos`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level {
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
    pub stock: usize,
    pub split: Split,
    pub levels: Vec<Level>,
}

impl Candidate {
    /// In all, the hosts' included.
    pub fn links(&self) -> u64 {
        self.plainness.links
    }

    pub fn switches(&self, level: &Level) -> u64 {
        self.split.planes * level.blocks * level.width
    }
}

pub struct Space<'a> {
    stocks: &'a [Stock],
    demand: Demand,
    objective: Gauge,
    /// No fabric is listed that puts one of these above zero.
    pub ceilings: Vec<Gauge>,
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
    stock: usize,
    split: Split,
    levels: Vec<Level>,
    horizon: Key,
    /// The lowest bound past the horizon.
    beyond: Option<Key>,
    kept: BinaryHeap<Candidate>,
    steps: u64,
}

impl<'a> Space<'a> {
    pub fn new(stocks: &'a [Stock], demand: Demand, objective: Gauge) -> Self {
        let (ceilings, waiting) = (Vec::new(), Vec::new());
        Self { stocks, demand, objective, ceilings, waiting, last: None, floor: Key::MIN, steps: 0 }
    }

    /// Whether the list ended early, for the work that it took.
    pub fn is_cut_short(&self) -> bool {
        self.steps > limits::DESIGNS_SIZED
    }

    /// Whether the ceilings leave no fabric at all.
    pub fn is_barred(&self) -> bool {
        let mut anew = Self::new(self.stocks, self.demand.clone(), self.objective);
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
        let (stock, mut sum) = (&self.stocks[candidate.stock], Figures::default());
        for (at, level) in candidate.levels.iter().enumerate() {
            let (link, links) = match candidate.levels[..at].last() {
                None => (stock.host_links[level.model], self.host_links(stock)),
                Some(lower) => (
                    stock.link(lower.model, level.rate, level.model),
                    candidate.switches(lower) * lower.up,
                ),
            };
            sum = sum
                + link.unwrap_or_default() * links as f64
                + stock.switches[level.model] * candidate.switches(level) as f64;
        }
        sum
    }

    fn host_links(&self, stock: &Stock) -> u64 {
        self.demand.hosts * self.demand.nics * self.ports(stock)
    }

    /// Of one NIC.
    fn ports(&self, stock: &Stock) -> u64 {
        self.demand.ports * u64::from(stock.nic_split)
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
                stock: 0,
                split: Split { planes: 1, is_by_nic: false, rails: 1 },
                levels: Vec::new(),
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
    fn splits(&self, stock: &Stock) -> Vec<Split> {
        let Demand { nics, ports, is_rail_only, .. } = self.demand;
        let nic_split = u64::from(stock.nic_split);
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
    fn stock(&self) -> &'a Stock {
        &self.space.stocks[self.stock]
    }

    fn all(&mut self) {
        let space = self.space;
        for (position, stock) in space.stocks.iter().enumerate() {
            self.stock = position;
            for split in space.splits(stock) {
                self.split = split;
                for (model, link) in stock.host_links.iter().enumerate() {
                    if let Some(link) = *link {
                        self.leaves(model, link * space.host_links(stock) as f64);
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
        let ports = self.space.ports(self.stock());
        let (in_plane, sides) =
            if is_by_nic { (demand.nics / planes, ports) } else { (demand.nics, ports / planes) };
        let places = demand.hosts * (in_plane / rails);
        let step = demand.domain * (in_plane / rails);
        let room = self.stock().room(model, 0, 0);
        let whole = (step..=room).step_by(step as usize).filter(|&down| down != places);
        for down in whole.chain((places <= room).then_some(places)) {
            let (blocks, width) = (places.div_ceil(down), sides * rails);
            let leaf = Level {
                stripes: 1,
                model,
                rate: 0,
                blocks,
                width,
                group: 1,
                links: 1,
                down,
                up: 0,
            };
            let so_far =
                host_links + self.stock().switches[model] * (planes * blocks * width) as f64;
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
    fn uplinks(&mut self, level: Level, so_far: Figures, tiers: usize) {
        let stock = self.stock();
        let ratio =
            if self.levels.is_empty() { self.space.demand.oversubscription } else { Number::ONE };
        let taken = stock.models[level.model].ports_for(level.down, stock.rates[level.rate]);
        let load = stock.rates[level.rate].times(level.down).0 * ratio.denom().unsigned_abs();
        let switches = (self.split.planes * level.blocks * level.width) as f64;
        for rate in 0..stock.rates.len() {
            let rest = stock.rest(tiers, level.model, rate);
            let Some(rest) = rest.filter(|rest| rest.blocks >= level.blocks) else { continue };
            let fewest = load.div_ceil(stock.rates[rate].0 * ratio.numer().unsigned_abs());
            for up in fewest.min(u64::MAX.into()) as u64..=stock.room(level.model, rate, taken) {
                // Just below, so that rounding cannot lift a bound over what it bounds.
                if !self.admits((so_far + rest.least * (switches * up as f64)) * (1.0 - 1e-12)) {
                    break;
                }
                self.levels.push(Level { up, ..level });
                for model in 0..stock.models.len() {
                    if let Some(link) = stock.link(level.model, rate, model) {
                        self.tier(model, rate, so_far + link * (switches * up as f64), tiers - 1);
                    }
                }
                self.levels.pop();
            }
        }
    }

    /// Sizes the tier above the last, with so many more above it.
    fn tier(&mut self, model: usize, rate: usize, so_far: Figures, tiers: usize) {
        let (stock, lower) = (self.stock(), self.levels[self.levels.len() - 1]);
        let (room, is_spine) = (stock.room(model, rate, 0), self.levels.len() == 1);
        // Striped spines part the leaves, and the next tier must take in every stripe to join them.
        let stripe_counts = match (is_spine, self.levels.len() == 2 && lower.stripes > 1) {
            (true, _) if tiers == 0 && !self.may_part() => vec![1],
            (_, true) => divisors(lower.width / lower.stripes),
            _ => divisors(lower.width),
        };
        let link_counts = divisors(lower.up);
        for group in if tiers == 0 { lower.blocks } else { 1 }..=lower.blocks.min(room) {
            self.steps += 1;
            let blocks = lower.blocks.div_ceil(group);
            // A larger group for as many blocks only fills them less evenly.
            if group != lower.blocks.div_ceil(blocks) {
                continue;
            }
            for &stripes in &stripe_counts {
                let joins_all = blocks == 1 && !(is_spine && stripes > 1);
                let joins_nothing = group * (lower.width / stripes) == 1;
                if tiers == 0 && joins_nothing || tiers > 0 && joins_all {
                    continue;
                }
                for &links in &link_counts {
                    self.steps += 1;
                    let down = group * (lower.width / stripes) * links;
                    if down > room {
                        break;
                    }
                    let width = stripes * (lower.up / links);
                    let level =
                        Level { stripes, model, rate, blocks, width, group, links, down, up: 0 };
                    let so_far = so_far
                        + stock.switches[model] * (self.split.planes * blocks * width) as f64;
                    match tiers {
                        0 => self.finish(level, so_far),
                        _ => self.uplinks(level, so_far, tiers),
                    }
                }
            }
        }
    }

    /// Whether the top tier may leave the rails apart. With one port to a NIC, planes do the same.
    fn may_part(&self) -> bool {
        self.space.demand.is_rail_only && self.space.ports(self.stock()) > 1
    }

    fn finish(&mut self, top: Level, figures: Figures) {
        let (space, bound) = (self.space, Key::of(self.space.objective.read(figures)));
        let start = space.last.as_ref().map_or(Key::MIN, |last| last.bound).max(space.floor);
        if !self.admits(figures) || bound < start {
            return;
        }
        let levels = [&self.levels[..], &[top]].concat();
        let Split { planes, rails, .. } = self.split;
        let switches = |level: &Level| planes * level.blocks * level.width;
        let uplinks: u64 = levels.iter().map(|level| switches(level) * level.up).sum();
        let plainness = Plainness {
            nic_split: self.stock().nic_split,
            tiers: levels.len(),
            links: space.host_links(self.stock()) + uplinks,
            switches: levels.iter().map(switches).sum(),
            model_changes: levels.windows(2).filter(|pair| pair[0].model != pair[1].model).count(),
            planes: Reverse(planes),
            rails: Reverse(rails),
            down: Reverse(levels[0].down),
        };
        let candidate =
            Candidate { bound, plainness, stock: self.stock, split: self.split, levels };
        if space.last.as_ref().is_some_and(|last| candidate <= *last) {
            return;
        }
        self.kept.push(candidate);
        if self.kept.len() > KEPT {
            self.horizon = self.kept.pop().map_or(self.horizon, |dropped| dropped.bound);
        }
    }
}
