//! A fabric that is made of the fabrics of pods.
//!
//! Each `pod` node is planned once, as a topology of its own, whatever its count. `totals` merges their
//! tiers by name, `tiers_above` or `global` cables their uplinks, and `wiring` gives each copy its ids.

mod dealt;
mod global;
mod groups;
mod tiers_above;
mod totals;
mod wiring;

use std::any::Any;
use std::sync::Arc;

use self::global::GlobalLinks;
use self::tiers_above::TiersAbove;
use self::wiring::Numbering;
use super::{Context, Site, nics};
use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::model::{self, Above, Joint, Naming, PodCopy, Rules, Uplinks};
use crate::topology::{
    Advice, Arrangement, DeviceId, Fabric, Growth, Hierarchy, HostGroup, Member, Members,
    PodFabric, Problem, Structure, Tier, View, check_size,
};
use crate::units::{Rate, starts};

pub struct Pods {
    name: String,
    pods: Vec<PodFabric>,
    /// For each of `pods`.
    numberings: Vec<Numbering>,
    /// Every copy of every pod, in order.
    copies: Vec<Instance>,
    /// By run: its position in `copies`, and its first endpoint.
    runs: Vec<(usize, DeviceId)>,
    above: Continuation,
    tiers: Vec<Tier>,
    /// The number of each tier's first switch.
    starts: Vec<u32>,
    structure: Structure,
    first_switch: DeviceId,
}

struct Instance {
    /// Its position in `pods`.
    pod: usize,
    pod_copy: PodCopy,
    first_run: usize,
}

enum Continuation {
    None,
    Tiers(TiersAbove),
    Global(GlobalLinks),
}

fn rules_of<'a>(rules: &'a model::Pods, copy: &PodCopy) -> Option<&'a Arc<model::Fabric>> {
    Some(&rules.fabrics.iter().find(|(pod, _)| Arc::ptr_eq(pod, &copy.pod))?.1)
}

/// The hosts that each pod's fabric selects.
pub fn select(rules: &model::Pods, hosts: &[HostGroup]) -> Result<Vec<Member>, Diagnostic> {
    let mut members = Vec::new();
    for of_copy in hosts.chunk_by(|a, b| a.line.pod == b.line.pod) {
        if let Some(fabric) = of_copy[0].line.pod.as_ref().and_then(|copy| rules_of(rules, copy)) {
            members.extend(nics::select(fabric, of_copy)?);
        }
    }
    Ok(members)
}

pub fn plan(rules: &model::Pods, mut site: Site) -> Option<Pods> {
    let (members, sink) = (site.members, site.sink);
    let (mut copies, mut runs) = (Vec::<Instance>::new(), Vec::new());
    for (index, run) in members.runs.iter().enumerate() {
        let pod_copy = run.line.pod.clone()?;
        if copies.last().is_none_or(|last| last.pod_copy != pod_copy) {
            let pod = copies.last().map_or(0, |last| last.pod + usize::from(pod_copy.copy == 0));
            copies.push(Instance { pod, pod_copy, first_run: index });
        }
        runs.push((copies.len() - 1, DeviceId(run.first_endpoint)));
    }
    let above = above(rules, &copies, members);
    // The site's names for switches count through all pods, so they mean nothing within one.
    let of_interfaces = |naming: &Naming| Naming { switches: None, ..naming.clone() };
    let namings: Vec<_> = site.namings.iter().map(of_interfaces).collect();
    let context = Context { namings: &namings, may_defer: site.may_defer, sink };
    let mut pods = plan_each(rules, &copies, members, above, context)?;
    sink.accept(check_alike(&pods))?;
    let mut tiers = sink.accept(totals::merge(&mut pods))?;
    let switches = |tiers: &[Tier]| tiers.iter().map(|tier| u128::from(tier.switches)).sum();
    sink.accept(check_size(switches(&tiers), 0, site.span))?;
    let numberings = Numbering::all(&pods, &tiers, &mut site);
    let tops: Vec<_> = copies.iter().map(|copy| &pods[copy.pod]).collect();
    let above = match &rules.joint {
        None => Continuation::None,
        Some(Joint::Tiers(declared)) => {
            let names = copies.iter().map(|instance| instance.pod_copy.name()).collect();
            let tiers = TiersAbove::plan(declared, &tops, names, &mut tiers, &mut site);
            Continuation::Tiers(sink.accept(tiers)?)
        }
        &Some(Joint::Global { links, quality, .. }) => Continuation::Global(
            sink.accept(GlobalLinks::plan(links, quality, &tops, &mut tiers, &mut site))?,
        ),
    };
    let defers_a_top = pods.iter().any(|pod| {
        let top = pod.topology.tiers().iter().rfind(|tier| tier.switches > 0);
        top.is_some_and(|top| top.deferred_blocks > 0)
    });
    if defers_a_top && !matches!(&above, Continuation::Tiers(tiers) if tiers.meet_today()) {
        // The caller then plans it with every switch.
        return None;
    }
    sink.accept(check_size(switches(&tiers), 0, site.span))?;
    Some(Pods {
        name: site.name.to_owned(),
        starts: starts(tiers.iter().map(|tier| tier.switches as u32)).collect(),
        structure: structure(&pods, &above),
        first_switch: members.first_switch(),
        pods,
        numberings,
        copies,
        runs,
        above,
        tiers,
    })
}

fn above(rules: &model::Pods, copies: &[Instance], members: &Members) -> Option<Above> {
    Some(match rules.joint.as_ref()? {
        Joint::Tiers(tiers) => Above {
            speed: tiers[0].speed,
            uplinks: Uplinks::InBundles(tiers[0].links.map_or(1, |links| links.value)),
        },
        Joint::Global { links, speed, .. } => Above {
            speed: speed.or_else(|| slowest_top(rules, copies, members)),
            uplinks: Uplinks::Global { links: *links, others: copies.len() as u32 - 1 },
        },
    })
}

/// Both ends of a global link must carry its rate.
fn slowest_top(
    rules: &model::Pods,
    copies: &[Instance],
    members: &Members,
) -> Option<Spanned<Rate>> {
    let context = Context { namings: &[], may_defer: false, sink: &Sink::default() };
    let alone = plan_each(rules, copies, members, None, context)?;
    alone.iter().map(|pod| top_tier(pod).1.loads[0].fastest).min_by_key(|speed| speed.value)
}

fn plan_each(
    rules: &model::Pods,
    copies: &[Instance],
    members: &Members,
    above: Option<Above>,
    context: Context,
) -> Option<Vec<PodFabric>> {
    let plan = |all: &[Instance]| {
        let Instance { pod_copy: copy, first_run, .. } = &all[0];
        let mut declared = rules_of(rules, copy)?.clone();
        if let (Rules::Clos(clos), Some(_)) = (&declared.rules, above) {
            let rules = Rules::Clos(model::Clos { above, ..clos.clone() });
            declared = Arc::new(model::Fabric { rules, ..(*declared).clone() });
        }
        let runs =
            members.runs[*first_run..].iter().take_while(|run| run.line.pod.as_ref() == Some(copy));
        let hosts = Vec::from_iter(runs.map(|run| run.group.clone()));
        let topology = super::planned(&declared, &hosts, context)?;
        Some(PodFabric {
            pod: copy.pod.clone(),
            copies: all.len() as u32,
            first_number: copy.number,
            rules: declared,
            topology,
            totals: Vec::new(),
        })
    };
    Vec::from_iter(copies.chunk_by(|a, b| a.pod == b.pod).map(plan)).into_iter().collect()
}

/// The last that has switches, with its position among the pod's own.
fn top_tier(pod: &PodFabric) -> (usize, &Tier) {
    let mut tiers = pod.topology.tiers().iter().enumerate();
    tiers.rfind(|(_, tier)| tier.switches > 0).expect("a Clos fabric has switches")
}

fn check_alike(pods: &[PodFabric]) -> Result<(), Diagnostic> {
    let first = &pods[0];
    let compare = |what: &str, of: &dyn Fn(&PodFabric) -> (Span, String), help: &str| {
        let Some(other) = pods.iter().find(|other| of(other).1 != of(first).1) else {
            return Ok(());
        };
        let [one, another] = [first, other].map(|fabric| &fabric.pod.name);
        let fabric = &first.rules.name;
        let message =
            format!("pods `{one}` and `{another}` share fabric `{fabric}`, but not its {what}");
        Err(Diagnostic::error("pod::unlike", message).labels([of(other), of(first)]).help(help))
    };
    let kind = |pod: &PodFabric| {
        let structure = pod.topology.structure();
        let kind = if structure.is_of_grids() { "grid" } else { structure.kind };
        (pod.rules.span, format!("a {kind}"))
    };
    let planes = |pod: &PodFabric| match &pod.rules.rules {
        Rules::Clos(clos) => (clos.planes.span, words::count(clos.planes.value, "plane")),
        _ => (pod.rules.span, String::new()),
    };
    compare("kind", &kind, "give the two fabrics different names")?;
    let help = "planes share no switch, so each must reach every pod: give them equal `planes`";
    compare("planes", &planes, help)
}

fn structure(pods: &[PodFabric], above: &Continuation) -> Structure {
    let all = || pods.iter().map(|pod| pod.topology.structure());
    let first = pods[0].topology.structure();
    let are_whole = all().all(|pod| pod.pieces == Some(pod.planes));
    let (kind, pieces) = match above {
        Continuation::None => (
            first.kind,
            pods.iter().map(|pod| Some(pod.topology.structure().pieces? * pod.copies)).sum(),
        ),
        Continuation::Tiers(tiers) => {
            ("clos", (are_whole && tiers.join_all()).then_some(first.planes))
        }
        Continuation::Global(_) => ("dragonfly", are_whole.then_some(first.planes)),
    };
    let arrangement =
        if first.is_of_grids() { Arrangement::Grids } else { first.arrangement.clone() };
    Structure {
        rails: all().map(|pod| pod.rails).max().unwrap_or(1),
        planes: first.planes,
        endpoints_forward: all().any(|pod| pod.endpoints_forward),
        has_loops: all().any(|pod| pod.has_loops),
        takes_detours: matches!(above, Continuation::Global(_))
            || all().any(|pod| pod.takes_detours),
        pods_stand_apart: matches!(above, Continuation::None),
        pieces,
        ..Structure::new(kind, arrangement)
    }
}

impl Fabric for Pods {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        Some(self.nested_groups())
    }

    fn pods(&self) -> &[PodFabric] {
        &self.pods
    }

    fn advise(&self, problem: Problem, members: &Members) -> Advice {
        let is_whole =
            |pod: &&PodFabric| crate::measure::reach(&pod.topology, View::Intact).is_ok();
        match (problem, &self.above) {
            (Problem::Ports { tier }, Continuation::Tiers(above)) => {
                above.advise_on_ports(tier, &self.pods)
            }
            (Problem::Reach, Continuation::Tiers(above))
                if self.pods.iter().all(|pod| is_whole(&pod)) =>
            {
                above.advise_on_reach()
            }
            _ => match self.pods.iter().find(|pod| !is_whole(pod)) {
                Some(pod) => Advice {
                    with_capacity: None,
                    ..pod.topology.fabric.advise(problem, &pod.topology.members)
                },
                None => Advice::new("add links between the pods").labelled(members.size_labels()),
            },
        }
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let Some(grown) = (grown as &dyn Any).downcast_ref::<Self>() else {
            return Growth::MovesCables;
        };
        let pods = || self.pods.iter().zip(&grown.pods);
        let uplinks_stay = match (&self.above, &grown.above) {
            (Continuation::Tiers(old), Continuation::Tiers(new)) => old.stay_in(new),
            _ => {
                self.copies.len() == 1
                    || pods().all(|(old, new)| top_tier(old).1.switches == top_tier(new).1.switches)
            }
        };
        if !uplinks_stay {
            return Growth::MovesCables;
        }
        let within = pods().map(|(old, new)| old.topology.fabric.cables_in(&*new.topology.fabric));
        within.max().unwrap_or(Growth::MovesCables)
    }
}
