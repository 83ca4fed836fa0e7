//! The run that would tell apart the parts that the runs so far cannot.

use std::collections::BTreeSet;

use super::hosts::Hosts;
use super::parts::{self, Part};
use crate::estimate::survey::Survey;
use crate::model::Collective;
use crate::topology::DeviceId;
use crate::units::fold_names;

/// So many of the parts give ranks to try, and so many ranks of the whole cluster are tried with those.
const PARTS_TRIED: usize = 16;
const PARTNERS_TRIED: u32 = 61;

/// One part by its name. A nest of switches is several.
pub struct Named {
    pub part: Part,
    pub name: String,
}

pub fn named(parts: &[Part], hosts: &Hosts, survey: Option<&Survey>) -> Vec<Named> {
    let of_part =
        |&part: &Part| part.names(hosts, survey).into_iter().map(move |name| Named { part, name });
    parts.iter().flat_map(of_part).collect()
}

/// As in "the uplinks of leaf[1-7]; switch spine[0-3]".
pub fn phrases(named: &[Named]) -> String {
    let of_kind = |alike: &[Named]| {
        let names = Vec::from_iter(alike.iter().map(|named| &named.name));
        alike[0].part.phrase(&fold_names(&names).join(","))
    };
    Vec::from_iter(named.chunk_by(|a, b| a.part.kind() == b.part.kind()).map(of_kind)).join("; ")
}

/// `tied` has two parts or more.
pub fn telling_run(tied: &[Part], hosts: &Hosts, survey: Option<&Survey>) -> String {
    let by_pair = survey.and_then(|survey| pair_that_splits(tied, hosts, survey));
    let are_hosts = tied.iter().all(|part| matches!(part, Part::Host(_)));
    by_pair.unwrap_or_else(|| match survey {
        _ if are_hosts => "to tell them apart, run each of these hosts with a sound one".to_owned(),
        _ => "no pair of GPUs tells them apart: read their error counters".to_owned(),
    })
}

/// Whether the parts lie on several rails.
pub fn spans_rails(tied: &[Part], survey: &Survey) -> bool {
    let topology = survey.topology();
    let rail = |part: &Part| match *part {
        Part::Nic(rank) => Some(topology.members.endpoint(DeviceId(rank)).local),
        Part::Uplinks(nest) | Part::Switch(nest) => {
            let switch = *survey.nesting[nest].top_switches.first()?;
            topology.place(topology.switch_number(switch)?).rail
        }
        Part::Host(_) | Part::ScaleUp(_) => None,
    };
    topology.structure().rails > 1 && BTreeSet::from_iter(tied.iter().filter_map(rail)).len() > 1
}

/// The one that crosses nearest to half of them.
fn pair_that_splits(tied: &[Part], hosts: &Hosts, survey: &Survey) -> Option<String> {
    let topology = survey.topology();
    let mut near = BTreeSet::new();
    for &part in tied.iter().take(PARTS_TRIED) {
        match part {
            Part::Host(host) | Part::ScaleUp(host) => {
                let first = hosts.first(host)?;
                near.extend([
                    first.id.0,
                    first.id.0 + topology.run(&first).system().endpoints() - 1,
                ]);
            }
            Part::Nic(rank) => near.extend([rank]),
            Part::Uplinks(nest) | Part::Switch(nest) => {
                near.extend(survey.nesting[nest].outer_ranks)
            }
        }
    }
    let all = topology.members.accelerators;
    let mut partners = near.clone();
    partners.extend((0..all).step_by((all / PARTNERS_TRIED).max(1) as usize | 1));

    let mut best: Option<([u32; 2], Vec<Part>)> = None;
    let imbalance = |crossed: &[Part]| (2 * crossed.len()).abs_diff(tied.len());
    for (&from, &to) in near.iter().flat_map(|from| partners.iter().map(move |to| (from, to))) {
        let is_inside = survey.island_of(from) == survey.island_of(to);
        if from == to || !is_inside && !survey.have_a_path([from, to]) {
            continue;
        }
        let loads = survey.loads(Collective::Send, &[from, to], 2);
        let crossing = parts::crossing(survey, hosts, &[from, to], &loads);
        let mut crossed = Vec::from_iter(crossing.into_iter().map(|(part, _)| part));
        crossed.retain(|part| tied.contains(part));
        let splits = (1..tied.len()).contains(&crossed.len());
        if splits && best.as_ref().is_none_or(|(_, known)| imbalance(&crossed) < imbalance(known)) {
            best = Some(([from, to], crossed));
        }
    }
    let (pair, crossed) = best?;
    let [from, to] = pair.map(|rank| topology.device_name(DeviceId(rank)));
    let crossed = phrases(&named(&crossed, hosts, Some(survey)));
    Some(format!(
        "to tell them apart, run sendrecv_perf between {from} and {to} alone, which crosses only these of them: {crossed}"
    ))
}
