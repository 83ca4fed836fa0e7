//! Where listed switches and linked hosts stand among the nested groups of the rules.
//!
//! A leaf that is chained to leaf4 is a group of its own, beside leaf4 and in the same pod. A storage
//! host on leaf4 is in the group of leaf4. A manager on a spine is a group of its own, in that spine's
//! pod.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

use crate::topology::{Endpoint, Grouping, Hierarchy, Topology};

/// For each listed switch, the nearest switch of the rules.
#[derive(Default)]
pub struct Anchors {
    first_listed: u32,
    of_listed: HashMap<u32, u32>,
}

pub enum Location {
    /// With its endpoint among the rules.
    Seated(Endpoint),
    OnSwitch(u32),
}

impl Anchors {
    pub fn new(rules: &Topology, trunks: &[[u32; 2]]) -> Self {
        let mut anchors = Self { first_listed: rules.switches(), of_listed: HashMap::default() };
        let mut neighbours = HashMap::<u32, Vec<u32>>::default();
        for &[low, high] in trunks {
            neighbours.entry(low).or_default().push(high);
            neighbours.entry(high).or_default().push(low);
        }
        let lower_ends = trunks.iter().map(|[low, _]| *low);
        let mut reached: VecDeque<u32> = lower_ends.filter(|&low| low < rules.switches()).collect();
        while let Some(switch) = reached.pop_front() {
            let anchor = anchors.of(switch).expect("it was reached from one");
            for next in neighbours.remove(&switch).unwrap_or_default() {
                if anchors.of(next).is_none() {
                    anchors.of_listed.insert(next, anchor);
                    reached.push_back(next);
                }
            }
        }
        anchors
    }

    /// A switch of the rules is its own. `None` where no cable leads to one.
    pub fn of(&self, switch: u32) -> Option<u32> {
        if switch < self.first_listed { Some(switch) } else { self.of_listed.get(&switch).copied() }
    }

    pub fn joins_pods(&self, rules: &Topology, trunks: &[[u32; 2]]) -> bool {
        let pod = |switch: u32| rules.place(self.of(switch)?).pod;
        trunks.iter().any(|&[low, high]| pod(low) != pod(high))
    }
}

/// Extends the groups of the rules to all switches and hosts.
pub fn extend<'a>(
    hierarchy: Hierarchy<'a>,
    anchors: &'a Anchors,
    locate: impl Fn(&Endpoint) -> Location + Copy + 'a,
) -> Hierarchy<'a> {
    // Labels of the rules count up from 0.
    let alone = |switch: u32| u32::MAX - 1 - switch;
    let depth = hierarchy.levels.len();
    let mut levels = Vec::new();
    for (nth, Grouping { name, of_host, of_switch }) in hierarchy.levels.into_iter().enumerate() {
        let is_narrowest = nth + 1 == depth;
        let of_switch = Rc::new(move |switch: u32| {
            if is_narrowest && switch >= anchors.first_listed {
                return Some(alone(switch));
            }
            of_switch(anchors.of(switch)?)
        });
        let for_hosts = of_switch.clone();
        let of_host = move |host: &Endpoint| match locate(host) {
            Location::Seated(seated) => of_host(&seated),
            Location::OnSwitch(switch) => for_hosts(switch).unwrap_or(alone(switch)),
        };
        levels.push(Grouping::new(&name, of_host, move |switch| of_switch(switch)));
    }
    Hierarchy { levels, ..hierarchy }
}
