//! Planned cables against those that discovery tools saw.
//!
//! `nics` and `switches` tell which planned device each observed one is, and `compare` pairs the
//! cables. The rest puts what is left over into words. Time grows with the number of cables.

mod absences;
mod baseline;
mod compare;
mod coverage;
mod damage;
mod directors;
mod explain;
mod foothold;
mod in_place;
mod interfaces;
mod item;
mod labels;
mod miswiring;
mod nics;
mod planned;
mod summary;
mod switches;
mod ties;
mod twins;
mod verdict;

pub use compare::Comparison;
use foldhash::HashSet;
pub use planned::{Planned, PlannedCableId, PlannedHostId, PlannedSwitchId, Terminal};
pub use verdict::CablingVerdict;

use self::item::{Item, unseen};
use super::acceptance::Acceptor;
use crate::analyze::Subject;
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::Acceptance;
use crate::observe::cabling::{Declared, Dump, End, Network, Switch, Tool, short_key};
use crate::topology::Topology;
use crate::units::Hostlist;

#[derive(Default)]
pub struct Request<'a> {
    /// By default, every fabric.
    pub fabric: Option<&'a str>,
    /// Those that the dumps are meant to show. By default, all.
    pub planes: &'a [u32],
    /// A hostlist of devices that may be on the fabric without being declared.
    pub ignore: Option<&'a str>,
    /// Makes an unknown a failure.
    pub strict: bool,
}

/// What the dumps show, ready to be laid over a plan.
pub struct Survey<'a> {
    /// With each chip as a switch.
    by_chips: Network,
    /// With those chassis as one switch that the plan has so. `None` if there are no chips.
    joined: Option<Network>,
    /// LLDP files whose names tell of no device.
    unplaced: Vec<&'a str>,
}

/// An error means that no verdict could be reached.
pub fn verify<'a>(
    subject: Subject<'a>,
    dumps: &[Dump],
    request: &Request,
) -> Result<CablingVerdict<'a>, Diagnostic> {
    let planned = &plan(subject, request)?;
    let survey = Survey::new(planned, dumps, request)?;
    let comparison = survey.compare(planned)?;
    Ok(judge(&comparison, &survey, &subject.model.acceptances, request))
}

/// `fault` nodes for the cables that are down or slow.
pub fn faults(subject: Subject, dumps: &[Dump], request: &Request) -> Result<String, Diagnostic> {
    let planned = &plan(subject, request)?;
    Ok(Survey::new(planned, dumps, request)?.compare(planned)?.fault_nodes())
}

pub fn judge<'a>(
    comparison: &Comparison,
    survey: &Survey,
    acceptances: &'a [Acceptance],
    request: &Request,
) -> CablingVerdict<'a> {
    let absences = comparison.absences();
    let judge_with = |acceptor| {
        let mut verdict = CablingVerdict::new(comparison.planned, request.strict, acceptor);
        comparison.report_miswiring(&mut verdict);
        comparison.report_cables_in_place(&mut verdict);
        comparison.report_absences(&absences, &mut verdict);
        comparison.report_coverage(&absences.unknown, request.planes, &mut verdict);
        if survey.joined.is_some() {
            comparison.report_directors(&survey.by_chips, &mut verdict);
        }
        let finding = unseen("from a device that is not known")
            .help("name each LLDP file after the host or switch that wrote it: gpu001.json");
        let item = |&file: &&str| Item { details: vec![file.to_owned()], ..Item::default() };
        verdict.add_counted("file", finding, survey.unplaced.iter().map(item));
        verdict
    };
    let mut verdict = judge_with(Acceptor::new(acceptances, crate::model::Topic::Cables));
    if let Some(stricter) = verdict.acceptor.without_exceeded(acceptances) {
        verdict = judge_with(stricter);
        let note =
            "more cables match an `accept` than its `cables=` allows, so all of those are shown";
        verdict.notes.push(note.to_owned());
    }
    // A check of some fabrics or planes says nothing about the faults of the others.
    let is_whole = request.fabric.is_none() && request.planes.is_empty();
    let is_in_sight = |name: &str| {
        let switch = comparison.planned.switch_named(name);
        is_whole
            || comparison.planned.host_named(name).is_some()
            || switch.is_some_and(|switch| comparison.switches.seen_as[switch].is_some())
    };
    let outlived = verdict.acceptor.outlived(is_in_sight);
    verdict.findings.list.extend(outlived);
    comparison.report_identities(&mut verdict);
    verdict.close();
    verdict
}

impl<'a> Survey<'a> {
    pub fn new(
        planned: &Planned,
        dumps: &'a [Dump],
        request: &Request,
    ) -> Result<Self, Diagnostic> {
        let lldp = dumps.iter().filter(|dump| dump.tool == Tool::Lldp);
        let neighbours: HashSet<_> =
            lldp.flat_map(|dump| &dump.nodes[1..]).map(|node| short_key(&node.name)).collect();
        let (placed, unplaced): (Vec<&Dump>, Vec<&Dump>) = dumps.iter().partition(|dump| {
            dump.tool != Tool::Lldp || has_known_writer(planned, dump, &neighbours)
        });
        let mut by_chips = Network::new(&placed, planned)?;
        if let Some(list) = request.ignore {
            by_chips = without(&by_chips, &ignored(list, planned)?);
        }

        let is_named = |chip: &Switch| {
            planned.switch_named(&chip.name).or(planned.switch_named(&chip.id)).is_some()
        };
        let named_chips = by_chips.switches.iter().filter(|chip| is_named(chip));
        let declared_by_chips: HashSet<_> = named_chips.map(|chip| &chip.chassis).collect();
        let is_joined =
            |chip: &Switch| chip.chassis.is_some() && !declared_by_chips.contains(&chip.chassis);
        let mut joined = None;
        if by_chips.switches.iter().any(is_joined) {
            joined.insert(by_chips.clone()).join_chips(is_joined);
        }
        let unplaced = unplaced.iter().map(|dump| dump.file.as_str()).collect();
        Ok(Self { by_chips, joined, unplaced })
    }

    /// Where no name tells, a chassis counts as one switch unless the plan fits its chips better.
    pub fn compare<'p>(&'p self, planned: &'p Planned) -> Result<Comparison<'p>, Diagnostic> {
        let mut comparison =
            Comparison::new(planned, self.joined.as_ref().unwrap_or(&self.by_chips));
        if self.joined.is_some() && comparison.matched.len() < planned.cable_count() {
            let by_chips = Comparison::new(planned, &self.by_chips);
            if by_chips.matched.len() > comparison.matched.len() {
                comparison = by_chips;
            }
        }
        comparison.require_a_foothold(&self.unplaced)?;
        Ok(comparison)
    }
}

/// Whether an LLDP file is named after a host or a switch, rather than `neighbors.json`.
fn has_known_writer(planned: &Planned, dump: &Dump, neighbours: &HashSet<String>) -> bool {
    let writer = &dump.nodes[0].name;
    let mut ports = dump.links.iter().filter_map(|link| link.ends[0].port.name());
    dump.nodes.iter().any(|node| planned.host_named(&node.name).is_some())
        || planned.switch_named(writer).is_some()
        || neighbours.contains(&short_key(writer))
        || ports.any(|port| planned.is_switch_port(port))
}

pub fn plan<'a>(subject: Subject<'a>, request: &Request) -> Result<Planned<'a>, Diagnostic> {
    let all = || subject.plan.into_iter().flat_map(|plan| plan.fabrics());
    let chosen: Vec<&Topology> =
        all().filter(|topology| request.fabric.is_none_or(|name| topology.name == name)).collect();
    if chosen.is_empty() {
        return Err(match request.fabric {
            Some(name) => Diagnostic::usage(
                format!("there is no fabric {}", words::quote(name)),
                words::suggest(name, all().map(|topology| &topology.name)),
            ),
            None => Diagnostic::usage(
                "the declaration has no fabric, and so no cables to check".to_owned(),
                "name the file that declares the cluster, ahead of `--cabling`",
            ),
        });
    }
    if chosen.iter().flat_map(|topology| &topology.members.runs).all(|run| run.nic_ports() == 0) {
        return Err(Diagnostic::usage(
            "the fabric links accelerators themselves, and dumps show only NICs".to_owned(),
            "declare the system's `nics`, or choose another fabric with `--fabric`",
        ));
    }
    let planes = chosen.iter().map(|topology| topology.structure().planes).max().unwrap_or(1);
    if let Some(plane) = request.planes.iter().find(|&&plane| plane >= planes) {
        let help =
            format!("the declaration has {}, numbered from 0", words::count(planes, "plane"));
        return Err(Diagnostic::usage(format!("there is no plane {plane}"), help));
    }
    let cables: u64 = chosen.iter().map(|topology| topology.links()).sum();
    let devices =
        chosen.iter().map(|topology| u64::from(topology.members.hosts + topology.switches())).sum();
    for (count, what, most) in [
        (cables, "cables", limits::HELD_CABLES),
        (devices, "hosts and switches", limits::NAMED_DEVICES),
    ] {
        if count > most {
            let message = format!("{count} {what} are too many to check");
            let help = format!("the limit is {most}: choose one fabric with `--fabric`");
            return Err(Diagnostic::error("limit::size", message).help(help));
        }
    }
    Ok(Planned::new(&chosen))
}

/// The keys of the devices that `--ignore` names.
fn ignored(list: &str, planned: &Planned) -> Result<HashSet<String>, Diagnostic> {
    let list = Hostlist::parse(list)?;
    if list.len() > limits::LISTED {
        let message = format!("`--ignore` names {} devices", list.len());
        return Err(Diagnostic::usage(message, format!("the limit is {}", limits::LISTED)));
    }
    if let Some(name) = list.iter().find(|name| planned.role_of(name).is_some()) {
        let message = format!("`--ignore` names {}, which is in the plan", words::quote(&name));
        let help = "it is for devices that the declaration leaves out";
        return Err(Diagnostic::usage(message, help));
    }
    Ok(list.iter().map(|name| short_key(&name)).collect())
}

fn without(network: &Network, ignored: &HashSet<String>) -> Network {
    let is_ignored = |end: &End| {
        let name = match end {
            End::Switch(switch, _) => {
                network[*switch].chassis.as_ref().unwrap_or(&network[*switch].name)
            }
            End::Nic(nic) => network.owner_of(*nic),
        };
        ignored.contains(&short_key(name.split(' ').next().unwrap_or(name)))
    };
    network.keeping(|_, cable| !cable.ends.iter().any(is_ignored))
}
