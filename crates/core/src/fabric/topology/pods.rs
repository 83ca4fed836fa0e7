//! The pods of a fabric. Its own tiers are totals by name, and each pod's have the models and ports.

use std::sync::Arc;

use super::{Grid, Place, Tier, Topology};
use crate::model::{self, Pod};

/// The fabric of one `pod` node, which all its copies have.
pub struct PodFabric {
    pub pod: Arc<Pod>,
    pub copies: u32,
    /// The number of its first copy in the cluster.
    pub first_number: u32,
    pub rules: Arc<model::Fabric>,
    /// Of the first copy alone, with its uplinks reserved.
    pub topology: Topology,
    /// For each of its tiers, the position of the total.
    pub totals: Vec<usize>,
}

/// Switches that are built alike.
#[derive(Clone)]
pub struct TierPart<'a> {
    pub tier: &'a Tier,
    pub copies: u32,
}

impl PodFabric {
    fn part(&self, total: usize) -> Option<TierPart<'_>> {
        let position = self.totals.iter().position(|&other| other == total)?;
        Some(TierPart { tier: &self.topology.tiers()[position], copies: self.copies })
    }
}

impl Topology {
    pub(crate) fn pods(&self) -> &[PodFabric] {
        self.fabric.pods()
    }

    /// Whether it falls into several pods that nothing joins.
    pub(crate) fn is_split(&self) -> bool {
        self.structure().pods_stand_apart
            && self.pods().iter().map(|pod| pod.copies).sum::<u32>() > 1
    }

    /// The first rank of each pod, with the pod's number.
    fn pod_starts(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let runs = self.members.active.iter().map(|&run| &self.members.runs[run]);
        let mut starts: Vec<_> =
            runs.map(|run| (run.first_endpoint, run.line.pod_number())).collect();
        starts.dedup_by_key(|(_, pod)| *pod);
        starts.into_iter()
    }

    /// Whether no group of the first `ranks` spans pods that nothing joins.
    pub(crate) fn holds(&self, groups: model::Groups, ranks: u32) -> bool {
        let mut borders = self.pod_starts().map(|(rank, _)| rank).filter(|&rank| rank < ranks);
        !self.is_split() || borders.all(|rank| rank.is_multiple_of(groups.span()))
    }

    /// Its own grid or those of its pods, each with the rank that it starts at.
    pub(crate) fn grids(&self) -> Vec<(u32, &Grid)> {
        let of_pod = |(rank, pod): (u32, Option<u32>)| {
            Some((rank, self.pod_fabric(pod?)?.topology.structure().grid()?))
        };
        match self.structure().grid() {
            Some(grid) => vec![(0, grid)],
            None => self.pod_starts().filter_map(of_pod).collect(),
        }
    }

    fn pod_fabric(&self, number: u32) -> Option<&PodFabric> {
        let pods = self.pods();
        pods[..pods.partition_point(|pod| pod.first_number <= number)].last()
    }

    /// Whether a tier is the total of the pods' own.
    pub(crate) fn is_total(&self, tier: usize) -> bool {
        self.pods().iter().any(|pod| pod.totals.contains(&tier))
    }

    /// The pods' tiers of that name, or else the tier itself.
    pub(crate) fn tier_parts(&self, tier: usize) -> impl Iterator<Item = TierPart<'_>> + Clone {
        let whole =
            (!self.is_total(tier)).then(|| TierPart { tier: &self.tiers()[tier], copies: 1 });
        self.pods().iter().filter_map(move |pod| pod.part(tier)).chain(whole)
    }

    /// The tier that has a switch's model and ports.
    pub(crate) fn tier_at(&self, place: Place) -> &Tier {
        let in_pod = place.pod.and_then(|number| self.pod_fabric(number)?.part(place.tier));
        in_pod.map_or(&self.tiers()[place.tier], |part| part.tier)
    }
}
