//! The planned switches in classes of *twins*, which have the same cables to the same neighbours.
//!
//! The 16 spines of a two-tier fabric are one class, since any of them would do for any other. Each
//! leaf is a class of its own, since no other has its hosts.

use std::collections::BTreeSet;

use foldhash::HashMap;
use index_vec::IndexVec;
use indexmap::IndexSet;

use super::planned::{Planned, PlannedSwitchId, Terminal};
use crate::units::{index_type, tally};

index_type!(ClassId);

/// The classes next to a switch, in order, each with the cables to one member.
pub type Neighbourhood = Vec<(ClassId, u32)>;

pub struct Twins {
    pub class_of: IndexVec<PlannedSwitchId, ClassId>,
    pub members: IndexVec<ClassId, BTreeSet<PlannedSwitchId>>,
    /// The distinct ones. The leaves of a pod all have the same.
    pub neighbourhoods: IndexSet<Neighbourhood>,
    /// An index into `neighbourhoods`.
    pub neighbourhood_of: IndexVec<PlannedSwitchId, usize>,
    /// The other pods that a member is linked to, with the cables to each.
    pub other_pods: IndexVec<ClassId, HashMap<u32, u32>>,
}

impl Twins {
    pub fn new(planned: &Planned) -> Self {
        let mut far_ends = planned.by_switch(Vec::new());
        for [a, b] in planned.cables().map(|cable| cable.terminals()) {
            for (near, far) in [(a, b), (b, a)] {
                if let Terminal::Switch(switch) = near {
                    far_ends[switch].push(far);
                }
            }
        }
        let far_ends: IndexVec<PlannedSwitchId, _> = far_ends.into_iter().map(tally).collect();
        let neighbours = |switch: PlannedSwitchId| {
            far_ends[switch].iter().filter_map(|&(far, cables)| Some((far.switch()?, cables)))
        };

        let mut classes = HashMap::default();
        let mut class_of = IndexVec::<PlannedSwitchId, ClassId>::new();
        let mut members = IndexVec::<ClassId, BTreeSet<_>>::new();
        let mut other_pods = IndexVec::new();
        for (switch, ends) in far_ends.iter_enumerated() {
            let class = *classes.entry(ends).or_insert_with(|| {
                let pod = planned.switches[switch].place.pod;
                let mut cables_to = HashMap::default();
                for (far, cables) in neighbours(switch) {
                    if let Some(other) = planned.switches[far].place.pod
                        && pod.is_some_and(|pod| pod != other)
                    {
                        *cables_to.entry(other).or_default() += cables;
                    }
                }
                other_pods.push(cables_to);
                members.push(BTreeSet::new())
            });
            members[class].insert(switch);
            class_of.push(class);
        }

        let mut neighbourhoods = IndexSet::new();
        let mut neighbourhood_of = IndexVec::new();
        for switch in planned.switches.indices() {
            let classes: BTreeSet<_> =
                neighbours(switch).map(|(far, cables)| (class_of[far], cables)).collect();
            neighbourhood_of.push(neighbourhoods.insert_full(Vec::from_iter(classes)).0);
        }
        Self { class_of, members, neighbourhoods, neighbourhood_of, other_pods }
    }

    pub fn are_linked(&self, switch: PlannedSwitchId, far: PlannedSwitchId) -> bool {
        let neighbourhood = &self.neighbourhoods[self.neighbourhood_of[switch]];
        neighbourhood.binary_search_by_key(&self.class_of[far], |&(class, _)| class).is_ok()
    }
}
