//! Headroom: that many hosts compile, or move no cable, and one more does not.

use std::collections::BTreeSet;

use topoc::Design;

use crate::Seen;
use crate::draft::{Draft, Kind};

/// Larger ones take too long to list.
const MOST_LISTED_HOSTS: u64 = 300;

fn cables(design: &Design) -> BTreeSet<[(String, String); 2]> {
    let topology = design.topology("f").unwrap();
    let named = |end: topoc::PortId| (topology.device_name(end.device), topology.port_name(end));
    topology.cables().map(|cable| cable.ends.map(named)).collect()
}

pub fn check(draft: &Draft, design: &Design, seen: &mut Seen) {
    let fabric = &design.summary().unwrap().fabrics[0];
    let last = &draft.hosts[draft.hosts.len() - 1];
    let step = if draft.kind == Kind::Pods {
        last.count
    } else {
        draft.systems[last.system].hosts_per_domain.max(1)
    };
    let with = |hosts: u64, more: u32| draft.with_hosts(hosts as u32 + more).compile().ok();
    if let Some(most) = fabric.max_hosts {
        assert!(most >= draft.active_hosts().into());
        assert!(with(most, 0).is_some(), "{most} do not compile");
        // Slots may complete a domain that is short.
        assert!(
            (draft.has_slots() || with(most, 1).is_none()) && with(most, step).is_none(),
            "more than {most} compile"
        );
        seen.note("headroom", most > draft.active_hosts().into());
    }
    if let Some(most) =
        fabric.max_hosts_without_moving_a_cable.filter(|&most| most <= MOST_LISTED_HOSTS)
    {
        let present = cables(design);
        let keeps_cables =
            |more| with(most, more).is_some_and(|grown| present.is_subset(&cables(&grown)));
        assert!(keeps_cables(0), "{most} move a cable");
        assert!(!keeps_cables(step), "more than {most} move none");
        seen.note("resizing moves cables", fabric.max_hosts.is_none_or(|resized| resized > most));
    }
}
