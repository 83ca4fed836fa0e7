//! Finds the cables that faults hit, in one pass over a topology's links.
//!
//! A random share is drawn as the cables pass by, so the draw of a seed depends on their order,
//! which may therefore never change. Without random faults, repetitions that no fault touches are
//! passed over.

use std::collections::BTreeSet;

use foldhash::HashMap;
use oorandom::Rand64;

use super::FaultMask;
use crate::diagnostic::{Diagnostic, Sink, Spanned, words};
use crate::limits;
use crate::model::{Fault, Part, Target};
use crate::topology::{Arrangement, DeviceId, Link, Repetition, Topology, View};
use crate::units::{Probability, Rate};

/// Picks exactly `wanted` of `left` things as they pass by, each set being equally likely.
struct RandomSample {
    random: Rand64,
    wanted: u64,
    left: u64,
}

impl RandomSample {
    fn new(share: Probability, total: u64, seed: u32) -> Self {
        let wanted = (share.0 * i128::from(total)).round().to_integer() as u64;
        Self { random: Rand64::new(seed.into()), wanted, left: total }
    }

    fn takes_next(&mut self) -> bool {
        let takes = self.wanted > 0 && self.random.rand_range(0..self.left) < self.wanted;
        self.wanted -= u64::from(takes);
        self.left -= 1;
        takes
    }
}

/// A fault on a share of the cables.
struct RandomCables {
    fault: usize,
    /// `None` for all of them.
    tier: Option<usize>,
    sample: RandomSample,
}

/// A fault, with the cables that it has found and those of them that it has made slower.
struct Tally<'a> {
    fault: &'a Fault,
    found: u32,
    /// Those that it left to earlier faults.
    passed_over: u32,
    changed: u32,
}

impl Tally<'_> {
    fn hit(&mut self, link: &Link, nth: u32, mask: &mut FaultMask) -> Result<(), Diagnostic> {
        let most = if let Target::Link(_, most) = self.fault.target { most } else { None };
        // `cables=N` takes cables that no earlier fault has.
        if most.is_some() && mask.rate_of(link.cable(nth)).is_some() {
            self.passed_over += 1;
            return Ok(());
        }
        self.found += 1;
        if most.is_none_or(|most| self.found <= most.value) {
            let rate = self.fault.speed.map_or(Rate(0), |speed| speed.value);
            self.changed += u32::from(rate < link.rate);
            mask.lower(link, nth, rate);
        }
        let damaged = mask.removed_cables + mask.slowed_cables;
        if damaged > limits::DAMAGED_CABLES { Err(too_many(self.fault)) } else { Ok(()) }
    }

    /// A fault that changes nothing is a slip.
    fn slip(&self) -> Option<Diagnostic> {
        let error = |message: &str, help: &str| {
            Some(self.fault.span.error("fault::target", message).help(help))
        };
        match &self.fault.target {
            Target::Link(_, Some(most)) if (1..most.value).contains(&self.found) => {
                let left = words::count(self.found, "cable");
                error(&format!("this link has {left} left"), "lower `cables=`")
            }
            _ if self.found == 0 && self.passed_over > 0 => error(
                "earlier faults have taken every cable of this link",
                "remove this fault, or lower `cables=` on an earlier one",
            ),
            _ if self.found == 0 => error(
                "no cable is there",
                "the `cables` output lists every cable with its two ends",
            ),
            _ if self.changed == 0 => {
                error("this slows nothing down", "`speed=` is the rate that each cable falls to")
            }
            _ => None,
        }
    }
}

/// What to look for. A fault is known by its position in `tallies`.
pub struct FaultSearch<'a> {
    topology: &'a Topology,
    tallies: Vec<Tally<'a>>,
    by_device: HashMap<DeviceId, Vec<usize>>,
    by_pair: HashMap<[DeviceId; 2], Vec<usize>>,
    random: Vec<RandomCables>,
}

impl<'a> FaultSearch<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let (by_device, by_pair) = Default::default();
        Self { topology, tallies: Vec::new(), by_device, by_pair, random: Vec::new() }
    }

    /// `ends` are the devices that the fault names.
    pub fn add(&mut self, fault: &'a Fault, ends: &[DeviceId]) -> Result<(), Diagnostic> {
        let number = self.tallies.len();
        match (&fault.target, ends) {
            (Target::Random { part, share, seed, tier }, _) => {
                let tier = tier.as_ref().map(|name| self.tier_named(name)).transpose()?;
                if share.0 == 0.into() {
                    return Ok(());
                }
                self.add_random(fault, *part, tier, *share, *seed)?;
            }
            (_, &[a, b]) => self.by_pair.entry([a.min(b), a.max(b)]).or_default().push(number),
            _ => self.by_device.entry(ends[0]).or_default().push(number),
        }
        self.tallies.push(Tally { fault, found: 0, passed_over: 0, changed: 0 });
        Ok(())
    }

    fn tier_named(&self, name: &Spanned<String>) -> Result<usize, Diagnostic> {
        let names = || self.topology.tiers().iter().map(|tier| &tier.name);
        names().position(|known| *known == name.value).ok_or_else(|| {
            let message = format!("there is no tier {}", words::quote(&name.value));
            let help = words::suggest(&name.value, names());
            name.span.error("fault::target", message).help(help)
        })
    }

    fn add_random(
        &mut self,
        fault: &Fault,
        part: Part,
        tier: Option<usize>,
        share: Probability,
        seed: u32,
    ) -> Result<(), Diagnostic> {
        let topology = self.topology;
        let of_tier = tier.and_then(|tier| topology.switches_by_tier().nth(tier));
        let switches = of_tier.unwrap_or(0..topology.switches());
        let total = match part {
            Part::Cables => tier.map_or(topology.links(), |tier| topology.tiers()[tier].links()),
            Part::Switches => switches.len() as u64,
        };
        let mut sample = RandomSample::new(share, total, seed);
        if sample.wanted == 0 {
            let message = format!("a share of {share} of {total} rounds to none");
            let help = "raise the share, or choose another tier";
            return Err(fault.span.error("fault::target", message).help(help));
        }
        let number = self.tallies.len();
        match part {
            _ if sample.wanted > limits::DAMAGED_CABLES => return Err(too_many(fault)),
            Part::Cables if self.random.len() == limits::RANDOM_FAULTS => {
                return Err(too_many(fault));
            }
            Part::Cables => self.random.push(RandomCables { fault: number, tier, sample }),
            Part::Switches => {
                for switch in switches {
                    if sample.takes_next() {
                        self.by_device.entry(topology.switch_id(switch)).or_default().push(number);
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds what the faults hit to `mask`.
    pub fn run(mut self, mut mask: FaultMask, sink: &Sink) -> Result<FaultMask, Diagnostic> {
        if self.tallies.is_empty() {
            return Ok(mask);
        }
        let topology = self.topology;
        for (&device, faults) in &self.by_device {
            if topology.is_endpoint(device)
                && faults.iter().any(|&fault| self.tallies[fault].fault.speed.is_none())
            {
                mask.removed_endpoints.insert(device);
            }
        }
        let named: BTreeSet<DeviceId> =
            self.by_device.keys().chain(self.by_pair.keys().flatten()).copied().collect();
        let mut is_named = vec![false; topology.active_devices() as usize];
        named.iter().for_each(|device| is_named[device.index()] = true);
        let names_scale_up_switch = named.iter().any(|&device| {
            !topology.is_endpoint(device) && topology.switch_number(device).is_none()
        });
        // The units of a repetition in tiers differ only in their own ids and scale-up switches.
        let may_skip = self.random.is_empty()
            && !names_scale_up_switch
            && matches!(topology.structure().arrangement, Arrangement::Tiers);

        let mut stream = topology.stream(View::Intact);
        loop {
            let repetition = may_skip.then(|| stream.repetition()).flatten();
            let Repetition { devices, repeats } =
                repetition.unwrap_or(Repetition { devices: 1, repeats: 1 });
            let (mut touches_named, mut next) = (false, DeviceId(0));
            for _ in 0..devices {
                let Some(step) = stream.next_device() else {
                    sink.report_all(self.tallies.iter().filter_map(Tally::slip));
                    return Ok(mask);
                };
                for link in step.links {
                    let sharers = &is_named[link.from.index()..][..link.sharers as usize];
                    if is_named[link.to.index()] || sharers.contains(&true) {
                        touches_named = true;
                        self.hit_by_name(link, &mut mask)?;
                    }
                    self.hit_at_random(link, &mut mask)?;
                }
                next = step.device.plus(1);
            }
            if repeats > 1 && !touches_named {
                let unnamed = named.range(next..).next().map_or(u32::MAX, |named| named.0 - next.0);
                stream.skip((repeats - 1).min(unnamed / devices) * devices);
            }
        }
    }

    /// Applies the faults that name the link or one of its ends.
    fn hit_by_name(&mut self, link: &Link, mask: &mut FaultMask) -> Result<(), Diagnostic> {
        let sharers = (0..link.sharers).map(|sharer| link.from.plus(sharer));
        let of_ends = sharers.clone().chain([link.to]).filter_map(|end| self.by_device.get(&end));
        let of_pairs = sharers.filter_map(|from| self.by_pair.get(&[from, link.to]));
        for &fault in of_ends.chain(of_pairs).flatten() {
            (0..link.cables).try_for_each(|nth| self.tallies[fault].hit(link, nth, mask))?;
        }
        Ok(())
    }

    #[inline]
    fn hit_at_random(&mut self, link: &Link, mask: &mut FaultMask) -> Result<(), Diagnostic> {
        for RandomCables { fault, tier, sample } in &mut self.random {
            let link_tier = self.topology.tier_of(link);
            if link_tier.is_some() && (tier.is_none() || *tier == link_tier) {
                for nth in 0..link.cables {
                    if sample.takes_next() {
                        self.tallies[*fault].hit(link, nth, mask)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn too_many(fault: &Fault) -> Diagnostic {
    let (faults, cables) = (limits::RANDOM_FAULTS, limits::DAMAGED_CABLES);
    let help = format!("the limits are {faults} random faults and {cables} cables");
    fault.span.error("limit::size", "there are too many faults").help(help)
}
