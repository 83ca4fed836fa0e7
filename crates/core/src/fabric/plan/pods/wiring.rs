//! Gives the links of each pod's own topology the ids of one copy, and adds its uplinks.
//!
//! Switches are numbered by tier, then by pod, and then as in the pod.

use super::{Continuation, Pods, top_tier};
use crate::plan::Site;
use crate::topology::{
    ClassId, DeviceId, Endpoint, FinalPlace, Link, Place, PodFabric, Port, Repetition, Switches,
    Tier, Wiring,
};
use crate::units::starts;

/// How one `pod` node's switches and classes are numbered in the whole.
pub struct Numbering {
    /// By the pod's own tier.
    tiers: Vec<TierNumbers>,
    /// By the pod's own class.
    classes: Vec<ClassId>,
    /// The position of its first copy among all.
    first_copy: usize,
}

struct TierNumbers {
    /// Of the first switch: in the pod, and in the first copy.
    first_in_pod: u32,
    first: u32,
    first_block: u32,
    /// In each copy.
    switches: u32,
    blocks: u32,
    /// Where the first copy starts, once the switches that `grow-to=` defers are there.
    final_start: FinalPlace,
}

impl Numbering {
    pub fn all(pods: &[PodFabric], totals: &[Tier], site: &mut Site) -> Vec<Self> {
        let mut next_switch =
            Vec::from_iter(starts(totals.iter().map(|tier| tier.switches as u32)));
        let (mut next_block, mut next_copy) = (vec![0u32; totals.len()], 0);
        let mut next_final = vec![FinalPlace { nth: 0, block: 0 }; totals.len()];
        let number = |pod: &PodFabric| {
            let mut tiers = Vec::new();
            for ((tier, in_pod), &total) in
                pod.topology.tiers().iter().zip(pod.topology.switches_by_tier()).zip(&pod.totals)
            {
                let (switches, blocks) = (tier.switches as u32, tier.blocks.unwrap_or(1) as u32);
                tiers.push(TierNumbers {
                    first_in_pod: in_pod.start,
                    first: next_switch[total],
                    first_block: next_block[total],
                    switches,
                    blocks,
                    final_start: next_final[total],
                });
                next_final[total].nth += tier.final_switches() as u32 * pod.copies;
                next_final[total].block += tier.final_blocks() as u32 * pod.copies;
                next_switch[total] += switches * pod.copies;
                next_block[total] += blocks * pod.copies;
            }
            let classes = pod.topology.classes.iter().map(|class| match class.tier {
                Some(tier) => site.add_class(pod.totals[tier], class.quality),
                None => ClassId(0),
            });
            let first_copy = next_copy;
            next_copy += pod.copies as usize;
            Self { tiers, classes: classes.collect(), first_copy }
        };
        pods.iter().map(number).collect()
    }

    /// The number in the whole of a pod's switch, in the `copy`-th copy of that pod.
    #[inline]
    fn switch(&self, copy: u32, switch: u32) -> u32 {
        let tier = self.tiers.iter().rfind(|tier| tier.first_in_pod <= switch);
        let tier = tier.expect("the first tier starts at 0");
        tier.first + copy * tier.switches + switch - tier.first_in_pod
    }
}

/// A switch of a pod.
pub struct Within {
    /// Among all the copies.
    pub copy: usize,
    /// In the pod's own topology.
    pub tier: usize,
    pub switch: u32,
}

impl Pods {
    pub(super) fn pod_of(&self, copy: usize) -> &PodFabric {
        &self.pods[self.copies[copy].pod]
    }

    pub(super) fn tiers_above(&self) -> &super::TiersAbove {
        let Continuation::Tiers(above) = &self.above else {
            unreachable!("every other switch is in a pod")
        };
        above
    }

    /// `None` for a switch above the pods.
    pub(super) fn within(&self, switch: u32) -> Option<Within> {
        let total = self.starts.partition_point(|&start| start <= switch) - 1;
        self.pods.iter().zip(&self.numberings).find_map(|(pod, numbering)| {
            let tier = pod.totals.iter().position(|&other| other == total)?;
            let numbers = &numbering.tiers[tier];
            let in_all_copies = numbers.switches * pod.copies;
            let nth = switch.checked_sub(numbers.first).filter(|&nth| nth < in_all_copies)?;
            let copy = numbering.first_copy + (nth / numbers.switches) as usize;
            Some(Within { copy, tier, switch: numbers.first_in_pod + nth % numbers.switches })
        })
    }

    /// The same endpoint in its pod's own topology, with the position of its copy.
    pub(super) fn endpoint_within(&self, endpoint: &Endpoint) -> (usize, Endpoint) {
        let copy = self.runs[endpoint.run].0;
        let run = endpoint.run - self.copies[copy].first_run;
        let first = self.pod_of(copy).topology.host(run, endpoint.host);
        (copy, Endpoint { id: first.id.plus(endpoint.local), local: endpoint.local, ..first })
    }

    /// The id that an active endpoint of a pod's own topology has in one copy.
    fn endpoint_in(&self, copy: usize, id: DeviceId) -> DeviceId {
        let topology = &self.pod_of(copy).topology;
        let endpoint = topology.members.endpoint(id);
        let (_, first) = self.runs[self.copies[copy].first_run + endpoint.run];
        first.plus(id.0 - topology.run(&endpoint).first_endpoint)
    }

    /// The id of the `nth` switch of a copy's top tier.
    pub(super) fn top_switch(&self, copy: usize, nth: u32) -> DeviceId {
        let instance = &self.copies[copy];
        let numbering = &self.numberings[instance.pod];
        let first = numbering.tiers[top_tier(self.pod_of(copy)).0].first_in_pod;
        self.first_switch.plus(numbering.switch(instance.pod_copy.copy, first + nth))
    }

    #[inline]
    fn move_into(&self, copy: usize, from: DeviceId, links: &mut [Link]) {
        let (instance, topology) = (&self.copies[copy], &self.pod_of(copy).topology);
        let numbering = &self.numberings[instance.pod];
        for link in links {
            link.from = from;
            link.class = numbering.classes[link.class.index()];
            link.to = match topology.switch_number(link.to) {
                Some(switch) => {
                    self.first_switch.plus(numbering.switch(instance.pod_copy.copy, switch))
                }
                None => self.endpoint_in(copy, link.to),
            };
        }
    }
}

impl Wiring for Pods {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let ((copy, in_pod), first) = (self.endpoint_within(endpoint), out.len());
        self.pod_of(copy).topology.fabric.endpoint_links(&in_pod, out);
        self.move_into(copy, endpoint.id, &mut out[first..]);
    }

    fn switches(&self) -> Option<&dyn Switches> {
        self.tiers.iter().any(|tier| tier.switches > 0).then_some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        let (copy, in_pod) = self.endpoint_within(endpoint);
        self.pod_of(copy).topology.fabric.hosts_alike(&in_pod)
    }

    /// The ids of neighbouring endpoints need not follow each other as they do in the pod.
    fn repetition(&self, endpoint: &Endpoint, per_host: u32) -> Option<Repetition> {
        if self.structure.endpoints_forward {
            return None;
        }
        let (copy, in_pod) = self.endpoint_within(endpoint);
        self.pod_of(copy).topology.fabric.repetition(&in_pod, per_host)
    }
}

impl Switches for Pods {
    fn place(&self, switch: u32) -> Place {
        let Some(Within { copy, tier, switch: in_pod }) = self.within(switch) else {
            return self.tiers_above().place(switch);
        };
        let (instance, pod) = (&self.copies[copy], self.pod_of(copy));
        let place = pod.topology.place(in_pod);
        let numbers = &self.numberings[instance.pod].tiers[tier];
        let block = numbers.first_block + instance.pod_copy.copy * numbers.blocks + place.block;
        Place { tier: pod.totals[tier], pod: Some(instance.pod_copy.number), block, ..place }
    }

    fn default_name(&self, switch: u32) -> String {
        let fabric = &self.name;
        let Some(Within { copy, switch: in_pod, .. }) = self.within(switch) else {
            let Place { tier, plane, block, index, .. } = self.place(switch);
            return format!("{fabric}-{}-p{plane}-b{block}-{index}", self.tiers[tier].name);
        };
        let pod = self.copies[copy].pod_copy.name();
        let name = self.pod_of(copy).topology.switch_wiring().default_name(in_pod);
        match name.strip_prefix(fabric).and_then(|rest| rest.strip_prefix('-')) {
            Some(rest) => format!("{fabric}-{pod}-{rest}"),
            None => format!("{pod}-{name}"),
        }
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let (from, first) = (self.first_switch.plus(switch), out.len());
        let Some(Within { copy, tier, switch: in_pod }) = self.within(switch) else {
            return self.tiers_above().links(switch, from, out);
        };
        let pod = self.pod_of(copy);
        pod.topology.switch_wiring().links(in_pod, out);
        self.move_into(copy, from, &mut out[first..]);
        match &self.above {
            Continuation::None => {}
            _ if tier != top_tier(pod).0 => {}
            Continuation::Tiers(above) => {
                let block = pod.topology.at_final_size(in_pod).block;
                let place = Place { block, ..pod.topology.place(in_pod) };
                above.uplinks(copy, from, place, out)
            }
            Continuation::Global(global) => {
                let nth = in_pod - self.numberings[self.copies[copy].pod].tiers[tier].first_in_pod;
                global.links(copy, nth, |copy, nth| self.top_switch(copy, nth), out);
            }
        }
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        match self.within(switch) {
            Some(within) => {
                self.pod_of(within.copy).topology.switch_wiring().port(within.switch, lane)
            }
            None => self.tiers_above().port(switch, lane),
        }
    }

    fn at_final_size(&self, switch: u32) -> Option<FinalPlace> {
        let within = self.within(switch)?;
        let (instance, pod) = (&self.copies[within.copy], &self.pod_of(within.copy).topology);
        let start = self.numberings[instance.pod].tiers[within.tier].final_start;
        let (tier, in_pod) = (&pod.tiers()[within.tier], pod.at_final_size(within.switch));
        Some(FinalPlace {
            nth: start.nth + instance.pod_copy.copy * tier.final_switches() as u32 + in_pod.nth,
            block: start.block + instance.pod_copy.copy * tier.final_blocks() as u32 + in_pod.block,
        })
    }

    fn alike(&self, switch: u32) -> u32 {
        self.within(switch).map_or(1, |within| {
            self.pod_of(within.copy).topology.switch_wiring().alike(within.switch)
        })
    }
}
