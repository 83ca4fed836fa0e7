//! The level of the pods, in a fabric of the cluster that joins their hosts.

use std::collections::HashMap;
use std::rc::Rc;

use super::Host;
use crate::topology::{Endpoint, Grouping, Hierarchy, Topology};

/// Puts it above the levels whose groups each lie within a pod.
pub fn add_level<'a>(topology: &'a Topology, hosts: &[Host], hierarchy: &mut Hierarchy<'a>) {
    if !topology.pods().is_empty() || topology.members.runs.iter().all(|run| run.line.pod.is_none())
    {
        return;
    }
    let pod_of =
        |host: &Endpoint| topology.run(host).line.pod.as_ref().map_or(u32::MAX, |pod| pod.number);
    let pods_of_groups = |level: &Grouping| {
        let mut pods = HashMap::new();
        let is_within = |host: &Host| {
            let pod = pod_of(&host.endpoint);
            *pods.entry((level.of_host)(&host.endpoint)).or_insert(pod) == pod
        };
        hosts.iter().all(is_within).then_some(pods)
    };
    let within: Vec<_> = hierarchy.levels.iter().rev().map_while(pods_of_groups).collect();
    let at = hierarchy.levels.len() - within.len();
    let below = hierarchy.levels.get(at).zip(within.last());
    let of_switch =
        |switch| below.and_then(|(level, pods)| pods.get(&(level.of_switch)(switch)?).copied());
    let of_switch: Rc<[_]> = (0..topology.switches()).map(of_switch).collect();
    if at > 0 && within.is_empty() {
        let omission = "a pod that spans several groups is cut at their borders";
        hierarchy.omissions.push(omission.to_owned());
    }
    let of_switch = Box::new(move |switch: u32| of_switch[switch as usize]);
    let level = Grouping { name: "pod".to_owned(), of_host: Box::new(pod_of), of_switch };
    hierarchy.levels.insert(at, level);
}
