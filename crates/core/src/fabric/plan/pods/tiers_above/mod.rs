//! The Clos tiers that continue the pods' fabrics. Their switches are numbered by plane, block and index.

mod advice;

use super::dealt::{Deal, Origin, Size, Source};
use super::top_tier;
use crate::diagnostic::Diagnostic;
use crate::model;
use crate::plan::Site;
use crate::plan::clos::{keeps_ports, uplinks};
use crate::plan::ports::{FIRST_UP_LANE, PackedPorts, port_in_tier};
use crate::topology::{
    ClassId, DeviceId, Link, LinkRole, Load, Place, PodFabric, Port, Tier, check_size,
};
use crate::units::{Oversubscription, starts};

pub struct TiersAbove(Vec<DealtTier>);

/// A tier, and how the uplinks from below are dealt round its switches.
struct DealtTier {
    deal: Deal,
    size: Size,
    blocks: u32,
    /// For each source, the bundles of a stripe that are dealt ahead of its own.
    dealt_before: Vec<u32>,
    /// For each block, by the first switch of a stripe that has them. Empty in the plain layout of ports.
    packed: Vec<Vec<(u32, PackedPorts)>>,
    tier: Tier,
    /// Among all the fabric's tiers and switches.
    position: usize,
    first_switch: u32,
    first_id: DeviceId,
    class: ClassId,
}

impl TiersAbove {
    /// Appends them to `tiers`. `copies` has each copy's pod, and `names` its name.
    pub fn plan(
        declared: &[model::Tier],
        copies: &[&PodFabric],
        mut names: Vec<String>,
        tiers: &mut Vec<Tier>,
        site: &mut Site,
    ) -> Result<Self, Diagnostic> {
        let planes = copies[0].topology.structure().planes;
        let tops = || copies.iter().map(|pod| top_tier(pod).1);
        let mut below: Vec<_> = tops().map(|top| source(top, planes)).collect();
        // The switches of each source that are there today, in all planes.
        let mut built: Vec<u64> = tops().map(|top| top.switches).collect();
        let mut may_stripe = copies.iter().all(|pod| top_tier(pod).0 > 0);
        let mut dealt_tiers = Vec::new();
        for (index, rules) in declared.iter().enumerate() {
            if let Some(other) = tiers.iter().find(|tier| tier.name == rules.name) {
                let what = format!("tier `{}`", rules.name);
                let error = Diagnostic::repeated("name::duplicate", &what, other.span, rules.span);
                return Err(
                    error.help("a tier above the pods needs a name that none of theirs has")
                );
            }
            let speeds = below.iter().map(|(source, origin)| origin.speed.holding(source.rate));
            let fastest = speeds.max_by_key(|speed| speed.value).expect("there is a pod");
            let (sources, origins): (Vec<Source>, Vec<Origin>) = below.into_iter().unzip();
            let upper = declared.get(index + 1);
            let bundle = |tier: &model::Tier| tier.links.map_or(1, |links| links.value);
            let deal = Deal {
                rules: rules.clone(),
                group: rules.group.map_or(sources.len(), |group| group.value as usize),
                links: bundle(rules),
                up_speed: upper.and_then(|upper| upper.speed).unwrap_or(fastest),
                links_above: upper.map(bundle),
                fastest,
                sources,
                origins,
            };
            let mut dealt = DealtTier::new(deal.size(may_stripe)?, deal, planes, tiers, site)?;
            for (source, switches) in dealt.deal.sources.iter().zip(&built) {
                dealt.tier.cables.add(source.rate, switches * u64::from(source.uplinks));
            }
            site.sink.report_all(dealt.review(&names));
            names =
                (0..dealt.blocks).map(|block| format!("{} block {block}", rules.name)).collect();
            below = Vec::new();
            if upper.is_some() {
                let (all, origin) = source(&dealt.tier, planes);
                below = vec![(Source { blocks: 1, ..all }, origin); dealt.blocks as usize];
            }
            built = vec![dealt.tier.switches / u64::from(dealt.blocks); below.len()];
            may_stripe = true;
            tiers.push(dealt.tier.clone());
            dealt_tiers.push(dealt);
        }
        Ok(Self(dealt_tiers))
    }

    /// Whether the top tier is one block, and every source reaches every switch of its own.
    pub fn join_all(&self) -> bool {
        let covers = |dealt: &DealtTier| {
            dealt.deal.sources.iter().all(|source| {
                dealt.deal.bundles(source, dealt.size.stripes) >= dealt.size.per_stripe
            })
        };
        self.0.iter().all(covers) && self.0[self.0.len() - 1].blocks == 1
    }

    /// Whether any one block of a pod's top tier reaches every switch above it, so that the others
    /// can wait.
    pub fn meet_today(&self) -> bool {
        let DealtTier { deal, size, .. } = &self.0[0];
        let of_a_block = |source: &Source| deal.bundles(source, size.stripes) / source.blocks;
        deal.sources.iter().all(|source| of_a_block(source) >= size.per_stripe)
    }

    /// `new` has more pods at the end.
    pub fn stay_in(&self, new: &Self) -> bool {
        self.0.iter().zip(&new.0).all(|(was, is)| {
            let has_same_sources = is.deal.sources.starts_with(&was.deal.sources);
            has_same_sources
                && (was.size == is.size || was.ends().zip(is.ends()).all(|(a, b)| a == b))
                && was.packed.is_empty() == is.packed.is_empty()
                && (was.deal.links_above.is_none() && was.deal.rules.first_uplink.is_none()
                    || keeps_ports(&was.tier, &is.tier))
        })
    }

    pub fn name(&self, tier: usize) -> &str {
        &self.0[tier].tier.name
    }

    /// Those that have more than one block.
    pub fn tiers_in_blocks(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.0.len()).filter(|&tier| self.0[tier].blocks > 1)
    }

    pub fn block_of_pod(&self, copy: usize, tier: usize) -> u32 {
        self.0[..=tier].iter().fold(copy, |block, dealt| block / dealt.deal.group) as u32
    }

    /// `None` for a switch above that tier.
    pub fn block_of_switch(&self, switch: u32, tier: usize) -> Option<u32> {
        let between = self.0.get(self.tier_of(switch) + 1..tier + 1)?;
        let block = self.place(switch).block;
        Some(between.iter().fold(block, |block, dealt| block / dealt.deal.group as u32))
    }

    fn tier_of(&self, switch: u32) -> usize {
        self.0.partition_point(|dealt| dealt.first_switch <= switch) - 1
    }

    pub fn place(&self, switch: u32) -> Place {
        let dealt = &self.0[self.tier_of(switch)];
        let (nth, count) = (switch - dealt.first_switch, dealt.size.count());
        Place {
            tier: dealt.position,
            plane: nth / count / dealt.blocks,
            block: nth / count % dealt.blocks,
            index: nth % count,
            ..Place::default()
        }
    }

    /// Appends those of a pod's top switch, whose `place` is that in the pod at its final size.
    pub fn uplinks(&self, copy: usize, from: DeviceId, place: Place, out: &mut Vec<Link>) {
        self.0[0].deal_out(copy, from, place, out);
    }

    pub fn links(&self, switch: u32, from: DeviceId, out: &mut Vec<Link>) {
        if let Some(upper) = self.0.get(self.tier_of(switch) + 1) {
            let place = self.place(switch);
            upper.deal_out(place.block as usize, from, Place { block: 0, ..place }, out);
        }
    }

    pub fn port(&self, switch: u32, lane: u32) -> Port {
        let dealt = &self.0[self.tier_of(switch)];
        port_in_tier(&dealt.tier, lane, || {
            let Place { block, index, .. } = self.place(switch);
            let packed = dealt.packed.get(block as usize)?;
            let after =
                packed.partition_point(|(first, _)| *first <= index % dealt.size.per_stripe);
            Some(packed[after - 1].1.port(lane))
        })
    }
}

/// One plane of a tier that has uplinks, at its final size.
fn source(tier: &Tier, planes: u32) -> (Source, Origin) {
    let up = tier.load(LinkRole::Up).expect("a tier that is continued has uplinks");
    let blocks = tier.final_blocks() as u32;
    let width = tier.final_switches() as u32 / planes / blocks;
    let uplinks = up.links.count() as u32;
    let origin = Origin { tier: tier.span, speed: up.fastest.span };
    (Source { blocks, width, uplinks, rate: up.fastest.value }, origin)
}

impl DealtTier {
    fn new(
        size: Size,
        deal: Deal,
        planes: u32,
        below: &[Tier],
        site: &mut Site,
    ) -> Result<Self, Diagnostic> {
        let (rules, fullest) = (&deal.rules, deal.fullest(size));
        let blocks = deal.sources.len().div_ceil(deal.group) as u32;
        let switches = u64::from(planes * blocks) * u64::from(size.count());
        let first_switch: u64 = below.iter().map(|tier| tier.switches).sum();
        check_size((first_switch + switches).into(), fullest.uplinks.into(), rules.span)?;
        let up = Load::uniform(LinkRole::Up, fullest.uplinks, deal.up_speed);
        let mut tier = Tier {
            switches,
            blocks: Some(blocks.into()),
            model: rules.switch.clone(),
            oversubscription: Oversubscription::of(fullest.down_rate, up.links.total_rate()),
            bound: rules.oversubscription,
            loads: [fullest.down].into_iter().chain((fullest.uplinks > 0).then_some(up)).collect(),
            ..Tier::new(&rules.name, rules.span)
        };
        let usual = uplinks::on_last_ports(&tier).unwrap_or(tier.ports_of(&tier.loads[0]));
        tier.uplink_ports = uplinks::ports(&tier, rules, usual)?;

        let mut packed = Vec::new();
        if let Some(model) = rules.switch.as_deref()
            && fullest.is_packed
        {
            let pack = |(first, lanes): (u32, Vec<_>)| (first, PackedPorts::new(model, &lanes));
            packed.extend(deal.lanes(size).map(|block| block.into_iter().map(pack).collect()));
        }
        let mut dealt_before = Vec::new();
        for block in deal.sources.chunks(deal.group) {
            dealt_before
                .extend(starts(block.iter().map(|source| deal.bundles(source, size.stripes))));
        }
        let class = site.add_class(below.len(), rules.quality);
        Ok(Self {
            deal,
            size,
            blocks,
            dealt_before,
            packed,
            tier,
            position: below.len(),
            first_switch: first_switch as u32,
            first_id: site.members.first_switch().plus(first_switch as u32),
            class,
        })
    }

    /// Appends the uplinks of the switch at `place` in a source, in the order of the upper switches.
    fn deal_out(&self, source: usize, from: DeviceId, place: Place, out: &mut Vec<Link>) {
        let lower = &self.deal.sources[source];
        let Size { stripes, per_stripe } = self.size;
        let links = self.deal.links;
        let bundles = lower.uplinks / links;
        let first = self.dealt_before[source]
            + (place.block * lower.width + place.index) / stripes * bundles;
        let block = place.plane * self.blocks + (source / self.deal.group) as u32;
        let stripe = self.first_id.plus((block * stripes + place.index % stripes) * per_stripe);
        let (start, reached) = (first % per_stripe, bundles.min(per_stripe));
        let wrapped = (start + reached).saturating_sub(per_stripe);
        let mut lane = FIRST_UP_LANE;
        for upper in (0..wrapped).chain(start..start + reached - wrapped) {
            let cables_within =
                |dealt: u32| dealt.saturating_sub(upper).div_ceil(per_stripe) * links;
            let (before, after) = (cables_within(first), cables_within(first + bundles));
            let to = stripe.plus(upper).lane(before);
            out.push(Link::new(from.lane(lane), to, after - before, self.class, lower.rate));
            lane += after - before;
        }
    }

    /// Where the links from below end in the first plane: the upper switch in its block, its lane, and the cables.
    fn ends(&self) -> impl Iterator<Item = [u32; 3]> {
        let sources = self.deal.sources.iter().enumerate();
        let switches = sources.flat_map(|(source, lower)| {
            (0..lower.blocks * lower.width).map(move |nth| {
                let (block, index) = (nth / lower.width, nth % lower.width);
                (source, Place { block, index, ..Place::default() })
            })
        });
        switches.flat_map(|(source, place)| {
            let mut links = Vec::new();
            self.deal_out(source, DeviceId(0), place, &mut links);
            links.into_iter().map(|link| {
                [(link.to.0 - self.first_id.0) % self.size.count(), link.to_lane, link.cables]
            })
        })
    }
}
