//! Guesses in which blocks are pods, each with rules of its own.

use foldhash::HashMap;

use super::draft::{Above, Clos, Shape, Tier};
use super::fitter::Fitter;
use super::majority::undamaged;
use crate::units::{tally, usual};

/// Pods that no tier joins: a Dragonfly+, or separate networks.
pub fn apart(fitter: &Fitter) -> Option<Vec<Shape>> {
    let mut roots = fitter.forest.roots.clone();
    roots.sort_by_key(|&root| fitter.forest.blocks[root].middle_host());
    let pods = fit_all(fitter, &roots)?;
    let tops = roots.iter().enumerate().flat_map(|(pod, &root)| {
        fitter.forest.blocks[root].switches.iter().map(move |&switch| (switch, pod))
    });
    let pod_of: HashMap<usize, usize> = tops.collect();
    let trunks = pod_of.iter().flat_map(|(&switch, &pod)| {
        fitter.site.switches[switch].trunks.iter().map(move |trunk| (pod, trunk))
    });
    let global: Vec<_> = trunks
        .filter_map(|(pod, trunk)| {
            Some(((pod, *pod_of.get(&trunk.far).filter(|&&other| other > pod)?), trunk.rate))
        })
        .collect();
    let above = match undamaged(
        tally(global.iter().map(|link| link.0)).into_iter().map(|(_, cables)| cables),
    ) {
        Some(cables) => Above::Dragonfly {
            links: whole_rounds(cables.div_ceil(pods[0].planes), &pods),
            speed: usual(global.iter().filter_map(|link| link.1)),
        },
        None => Above::Nothing,
    };
    Some(vec![Shape::Pods { pods, above }])
}

/// Few pods have too few pairs for a majority, so a few links short of the same number on every top
/// switch are taken to be down.
fn whole_rounds(links: u32, pods: &[Clos]) -> u32 {
    let switches = pods[0].tiers.last().and_then(|top| top.count).unwrap_or(1);
    let whole = links.next_multiple_of(switches);
    if pods.len() < 4 && 16 * (whole - links) <= whole { whole } else { links }
}

/// Pods under one tier, round which their uplinks are dealt in stripes, or all together.
pub fn under_a_tier(fitter: &Fitter) -> Option<Vec<Shape>> {
    let &top = fitter.forest.roots.first()?;
    let (level, children) = (fitter.forest.blocks[top].level, &fitter.forest.blocks[top].children);
    let mut pods = fit_all(fitter, children)?;
    for (pod, &block) in pods.iter_mut().zip(children) {
        let switches = fitter.forest.blocks[block].switches.iter();
        pod.tiers.last_mut()?.uplinks =
            undamaged(switches.map(|&switch| fitter.uplinks(switch, level - 1).count() as u32));
    }
    let (planes, switches) = (pods[0].planes, Vec::from_iter(fitter.forest.at_level(level)));
    let uplink_rate = |&block: &usize| {
        let switches = fitter.forest.blocks[block].switches.iter();
        usual(switches.flat_map(|&own| fitter.uplinks(own, level - 1)).filter_map(|own| own.rate))
    };
    let follows_pods = tally(children.iter().filter_map(uplink_rate)).len() > 1;
    let striped = Tier { model: fitter.model(&switches), ..fitter.tier(top, level, planes)? };
    let unstriped = Tier {
        count: Some((switches.len() as u32).div_ceil(planes)),
        stripes: 1,
        ..striped.clone()
    };
    let singly = |tier: &Tier| Tier { links: 1, ..tier.clone() };
    let tiers = indexmap::IndexSet::from([
        striped.clone(),
        singly(&striped),
        unstriped.clone(),
        singly(&unstriped),
    ]);
    let at_each_speed =
        |tier: Tier| [Some(tier.clone()), follows_pods.then_some(Tier { follows_pods, ..tier })];
    Some(
        tiers
            .into_iter()
            .flat_map(at_each_speed)
            .flatten()
            .map(|tier| Shape::Pods { pods: pods.clone(), above: Above::Tier(level, tier) })
            .collect(),
    )
}

/// A pod that lacks a few of the top switches of most others is taken to have lost them.
fn fit_all(fitter: &Fitter, blocks: &[usize]) -> Option<Vec<Clos>> {
    if !(2..=crate::limits::HOST_LINES).contains(&blocks.len()) {
        return None;
    }
    let mut pods: Vec<Clos> =
        blocks.iter().map(|&block| fitter.fit(block)).collect::<Option<_>>()?;
    let common = usual(pods.iter().filter_map(|pod| pod.tiers.last()?.count)).unwrap_or(0);
    for count in pods.iter_mut().filter_map(|pod| pod.tiers.last_mut()?.count.as_mut()) {
        if *count < common && common - *count <= common.div_ceil(8) && common > 2 {
            *count = common;
        }
    }
    Some(pods)
}
