//! What a fabric in tiers has beside its rules: listed switches, linked hosts, and their cables.
//!
//! ```kdl
//! hosts node names="gpu[01-32]"
//! hosts server names="oss[1-3]"
//! fabric ib clos {
//!     tier leaf down=16
//!     tier spine count=2
//!     switches annex
//!     link "oss[1-3]" annex
//!     link annex "ib-spine-p0-b0-[0-1]"
//! }
//! ```
//!
//! The rules are planned alone, for gpu[01-32]. `cables` then lays the links, and `wiring` joins both
//! into one fabric, in which the listed switches follow those of the rules.

mod cables;
mod ends;
mod groups;
mod wiring;

use std::any::Any;

use self::ends::{End, Ends};
use self::wiring::WithExceptions;
use super::nics;
use crate::diagnostic::{Diagnostic, Sink};
use crate::model::{self, Naming, Role};
use crate::topology::{HostGroup, Member, Members, Place, Topology};
use crate::units::largest;

pub use ends::linked_groups;

/// `rules` is planned for the groups of `hosts` that are not linked.
pub fn add(
    rules: Topology,
    declared: &model::Fabric,
    hosts: &[HostGroup],
    is_linked: &[bool],
    namings: &[Naming],
    sink: &Sink,
) -> Result<Topology, Diagnostic> {
    let mut seated = rules.members.runs.iter().peekable();
    let mut list = Vec::new();
    for (group, &is_linked) in hosts.iter().zip(is_linked) {
        let is_this =
            |line: &model::HostLine| line.span == group.line.span && line.pod == group.line.pod;
        if is_linked {
            let nic_groups = nics::groups_of(declared, group.system())?;
            let mut group = group.clone();
            // Such as a manager or a file server, which is cabled and is in no job.
            if group.system().accelerators.is_none() && rules.members.accelerators > 0 {
                group.line.role = Role::Standby;
            }
            list.push(Member { group, nic_groups, is_linked });
        } else if let Some(run) = seated.next_if(|run| is_this(&run.line)) {
            list.push(Member::new(group.clone(), run.nic_groups.clone()));
        }
    }
    let unlaid = without_cables(rules, declared, list, namings)?;
    let ends = ends::find(&unlaid, &declared.exceptions.links, sink)?;
    cables::lay(unlaid, &declared.exceptions.links, ends, namings)
}

/// Links the switches that stand where the linked ones of `original` do. Their names would not
/// serve: a site's may stand for others at another size, and finding a name takes a pass over all.
/// `None` if one is not there, or lacks the ports.
pub fn add_as_in(
    original: &Topology,
    rules: Topology,
    declared: &model::Fabric,
) -> Option<Topology> {
    let stated = (&*original.fabric as &dyn Any).downcast_ref::<WithExceptions>()?;
    let same_switch = |end: &End| {
        let End::Switch(switch) = *end else { return None };
        let place = original.place(switch);
        let name = &original.tiers()[place.tier].name;
        let tier = rules.tiers().iter().position(|tier| tier.name == *name)?;
        switch_at(&rules, Place { tier, ..place }).map(End::Switch)
    };
    let mut ends = Vec::new();
    for Ends { from, to } in &stated.ends {
        let from = from.iter().map(same_switch).collect::<Option<_>>()?;
        let to = to.iter().map(same_switch).collect::<Option<_>>()?;
        ends.push(Ends { from, to });
    }
    let runs = rules.members.runs.iter();
    let list = runs.map(|run| Member::new(run.group.clone(), run.nic_groups.clone())).collect();
    let unlaid = without_cables(rules, declared, list, &[]).ok()?;
    cables::lay(unlaid, &declared.exceptions.links, ends, &[]).ok()
}

fn switch_at(topology: &Topology, place: Place) -> Option<u32> {
    // The order in which a fabric in tiers numbers its switches.
    let order = |at: Place| (at.tier, at.pod, at.plane, at.side, at.block, at.index);
    let is_not_past = |switch| order(topology.place(switch as u32)) <= order(place);
    let switch = largest(u64::from(topology.switches()) - 1, is_not_past) as u32;
    (topology.place(switch) == place).then_some(switch)
}

/// The whole topology with all its devices and their names, and only the cables of the rules.
fn without_cables(
    rules: Topology,
    declared: &model::Fabric,
    list: Vec<Member>,
    namings: &[Naming],
) -> Result<Topology, Diagnostic> {
    let mut classes = Vec::new();
    // Planning the rules has warned of these hosts already.
    let members = Members::new(list, &mut classes, &Sink::default())?;
    let fabric = WithExceptions::new(rules, &declared.exceptions.switches, &members, &mut classes)?;
    Ok(Topology::new(&declared.name, declared.span, members, classes, Box::new(fabric), namings))
}
