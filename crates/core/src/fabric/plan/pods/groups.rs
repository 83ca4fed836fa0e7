//! The nested groups of a fabric of pods: the blocks above them, the pods, and each pod's own.

use std::rc::Rc;

use indexmap::IndexSet;

use super::{Continuation, Pods};
use crate::topology::{Endpoint, Grouping, Hierarchy};
use crate::units::starts;

impl Pods {
    pub(super) fn nested_groups(&self) -> Hierarchy<'_> {
        let of_pods =
            self.pods.iter().map(|pod| pod.topology.fabric.hierarchy().unwrap_or_default());
        let of_pods: Rc<[Hierarchy]> = of_pods.collect();
        let mut omissions: IndexSet<_> =
            of_pods.iter().flat_map(|hierarchy| hierarchy.omissions.clone()).collect();
        let mut levels = Vec::new();
        match &self.above {
            Continuation::Tiers(above) => {
                levels.extend(above.tiers_in_blocks().rev().map(|tier| self.blocks_of(tier)))
            }
            Continuation::Global(_) => {
                _ = omissions.insert("every two pods are linked directly".to_owned())
            }
            Continuation::None => _ = omissions.insert(Hierarchy::PODS_APART.to_owned()),
        }
        let of_switch = |switch| Some(self.within(switch)?.copy as u32);
        levels.push(Grouping::new("pod", |host| self.runs[host.run].0 as u32, of_switch));
        let deepest = of_pods.iter().max_by_key(|pod| pod.levels.len()).expect("there is a pod");
        for (height, level) in deepest.levels.iter().rev().enumerate().rev() {
            levels.push(self.within_pods(&of_pods, &level.name, height));
        }
        let ends_at_hosts = of_pods.iter().all(|hierarchy| hierarchy.ends_at_hosts);
        Hierarchy { levels, ends_at_hosts, omissions: Vec::from_iter(omissions) }
    }

    /// `tier` counts from the first above the pods.
    fn blocks_of(&self, tier: usize) -> Grouping<'_> {
        let above = self.tiers_above();
        let of_switch = move |switch| match self.within(switch) {
            Some(within) => Some(above.block_of_pod(within.copy, tier)),
            None => above.block_of_switch(switch, tier),
        };
        let of_host = move |host: &Endpoint| above.block_of_pod(self.runs[host.run].0, tier);
        Grouping::new(above.name(tier), of_host, of_switch)
    }

    /// The pods' own levels line up from the hosts. A pod with fewer stays whole at the wider ones.
    fn within_pods<'a>(
        &'a self,
        all: &Rc<[Hierarchy<'a>]>,
        name: &str,
        height: usize,
    ) -> Grouping<'a> {
        // No label of a pod reaches its number of devices, so these keep the copies' labels apart.
        let devices = |copy| self.pod_of(copy).topology.devices().len() as u32;
        let firsts: Rc<[u32]> = starts((0..self.copies.len()).map(devices)).collect();
        let all = all.clone();
        let label = move |copy: usize, label_in_pod: &dyn Fn(&Grouping) -> Option<u32>| {
            let level = all[self.copies[copy].pod].levels.iter().rev().nth(height);
            Some(firsts[copy] + level.map_or(Some(0), label_in_pod)?)
        };
        let for_hosts = label.clone();
        let of_host = move |host: &Endpoint| {
            let (copy, in_pod) = self.endpoint_within(host);
            for_hosts(copy, &|level| Some((level.of_host)(&in_pod))).unwrap_or_default()
        };
        let of_switch = move |switch| {
            self.within(switch)
                .and_then(|within| label(within.copy, &|level| (level.of_switch)(within.switch)))
        };
        Grouping::new(name, of_host, of_switch)
    }
}
