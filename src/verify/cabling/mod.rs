//! Planned cables against those that discovery tools saw.
//!
//! The dumps are merged into a survey, its switches are identified with planned ones, the cables
//! are paired, and what is left over is put into words. Time grows with the number of cables.

mod absences;
mod adapters;
mod baseline;
mod compare;
mod damage;
mod faults;
mod identify;
mod interfaces;
mod item;
mod labels;
mod overlay;
mod planned;
mod summary;
mod survey;
mod verdict;

use foldhash::HashSet;
pub use overlay::{LaidSwitch, Overlay, overlay};
pub use verdict::CablingVerdict;

use self::compare::Differences;
use self::identify::Identities;
use self::planned::Planned;
use self::survey::{SeenAs, Survey};
use super::Verdict;
use super::acceptance::Acceptor;
use crate::analyze::Subject;
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::observe::cabling::{DeviceKind, Dump, join_chips, short_key};
use crate::topology::Topology;
use crate::units::Hostlist;

#[derive(Default)]
pub struct Request<'a> {
    /// By default, every fabric.
    pub fabric: Option<&'a str>,
    /// A hostlist of devices that may be on the fabric without being declared.
    pub ignore: Option<&'a str>,
    /// Makes an unknown a failure.
    pub strict: bool,
}

/// All that is known once the cables are paired.
struct Case<'a> {
    planned: &'a Planned<'a>,
    survey: &'a Survey<'a>,
    identities: &'a Identities,
    differences: &'a Differences,
}

/// An error means that no verdict could be reached.
pub fn verify<'a>(
    subject: Subject<'a>,
    dumps: &[Dump],
    request: &Request,
) -> Result<CablingVerdict<'a>, Diagnostic> {
    examine(subject, dumps, request, |_, verdict| verdict)
}

/// `fault` nodes for the cables that are down or slow.
pub fn faults(subject: Subject, dumps: &[Dump], request: &Request) -> Result<String, Diagnostic> {
    examine(subject, dumps, request, |case, _| case.fault_nodes())
}

/// A switch of several chips counts as one, unless the plan fits the single chips better.
fn examine<'a, T>(
    subject: Subject<'a>,
    dumps: &[Dump],
    request: &Request,
    conclude: impl Fn(&Case, CablingVerdict<'a>) -> T,
) -> Result<T, Diagnostic> {
    let planned = &Planned::new(&topologies(subject, request.fabric)?);
    let ignored = &ignored(request.ignore, planned)?;
    let attempt = |dumps: &[&Dump]| {
        let mut survey = Survey::new(planned, dumps, ignored)?;
        survey.recognize_nics(planned);
        let survey = &survey;
        let identities = &identify::identify(planned, survey);
        require_a_foothold(planned, survey, identities)?;
        let differences = &compare::compare(planned, survey, identities);
        let case = Case { planned, survey, identities, differences };
        let verdict = case.verdict(&subject.model.acceptances, request.strict);
        Ok((verdict.findings().is_ok(), differences.matched.len(), conclude(&case, verdict)))
    };
    let joined: Vec<_> = dumps.iter().map(join_chips).collect();
    let (is_ok, matched, whole) = attempt(&Vec::from_iter(
        joined.iter().zip(dumps).map(|(joined, dump)| joined.as_ref().unwrap_or(dump)),
    ))?;
    let has_chips = joined.iter().any(Option::is_some);
    let by_chips = (has_chips && !is_ok).then(|| attempt(&Vec::from_iter(dumps)).ok()).flatten();
    Ok(match by_chips {
        Some((_, more, by_chips)) if more > matched => by_chips,
        _ => whole,
    })
}

impl Case<'_> {
    fn verdict<'a>(
        &self,
        acceptances: &'a [crate::model::Acceptance],
        strict: bool,
    ) -> CablingVerdict<'a> {
        let (cables, absences) =
            (self.planned.cable_count() as u64 + self.planned.chip_links(), self.absences());
        let judge = |acceptor| {
            let mut verdict = CablingVerdict::new(cables, strict, acceptor);
            self.report_faults(&mut verdict);
            self.report_absences(&absences, &mut verdict);
            verdict
        };
        let mut verdict = judge(Acceptor::new(acceptances, true));
        if let Some(stricter) = verdict.acceptor.without_exceeded(acceptances) {
            verdict = judge(stricter);
            verdict.notes.push("more cables match an `accept` than its `cables=` allows, so all of those are shown".to_owned());
        }
        self.report_identities(&mut verdict);
        verdict.close();
        verdict
    }
}

fn usage(message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("usage::arguments", message).help(help)
}

fn topologies<'a>(
    subject: Subject<'a>,
    fabric: Option<&str>,
) -> Result<Vec<&'a Topology>, Diagnostic> {
    let all = || subject.plan.into_iter().flat_map(|plan| plan.fabrics());
    let chosen: Vec<_> = all().filter(|n| fabric.is_none_or(|name| n.name == name)).collect();
    let cables: u64 = chosen.iter().map(|topology| topology.links()).sum();
    let devices = chosen.iter().map(|own| u64::from(own.members.hosts + own.switches())).sum();
    let sizes = [
        (cables, "cables", limits::HELD_CABLES),
        (devices, "hosts and switches", limits::NAMED_DEVICES),
    ];
    let mut runs = chosen.iter().flat_map(|topology| &topology.members.runs);
    let has_nics = runs.any(|run| run.nic_ports() > 0);
    match fabric {
        Some(name) if chosen.is_empty() => Err(usage(
            format!("there is no fabric {}", words::quote(name)),
            words::suggest(name, all().map(|topology| &topology.name)),
        )),
        None if chosen.is_empty() => Err(usage(
            "the declaration has no fabric, and so no cables to check".to_owned(),
            "name the file that declares the cluster, ahead of `--cabling`",
        )),
        _ if !has_nics => Err(usage(
            "the fabric links accelerators themselves, and dumps show only NICs".to_owned(),
            "declare the system's `nics`, or choose another fabric with `--fabric`",
        )),
        _ => match sizes.into_iter().find(|(count, _, most)| count > most) {
            Some((count, what, most)) => Err(Diagnostic::error(
                "limit::size",
                format!("{count} {what} are too many to check"),
            )
            .help(format!("the limit is {most}: choose one fabric with `--fabric`"))),
            None => Ok(chosen),
        },
    }
}

fn ignored(list: Option<&str>, planned: &Planned) -> Result<HashSet<String>, Diagnostic> {
    let Some(list) = list.map(Hostlist::parse).transpose()? else { return Ok(HashSet::default()) };
    if list.len() > limits::LISTED {
        let message = format!("`--ignore` names {} devices", list.len());
        return Err(usage(message, format!("the limit is {}", limits::LISTED)));
    }
    match list.iter().find(|name| planned.host_named(name).or(planned.switch_named(name)).is_some())
    {
        Some(name) => Err(usage(
            format!("`--ignore` names {}, which is in the plan", words::quote(&name)),
            "it is for devices that the declaration leaves out",
        )),
        None => Ok(list.iter().map(|name| short_key(&name)).collect()),
    }
}

/// Refuses dumps that cannot be laid over the plan, where every cable would look wrong.
fn require_a_foothold(
    planned: &Planned,
    survey: &Survey,
    identities: &Identities,
) -> Result<(), Diagnostic> {
    let ends = || survey.cables.iter().flat_map(|cable| &cable.ends);
    let unplanned = || ends().filter(|end| matches!(end.seen_as, SeenAs::OtherNic { .. }));
    let is_stranger =
        |end: &survey::End| matches!(end.seen_as, SeenAs::Stranger | SeenAs::Nameless);
    let has_strangers = ends().any(is_stranger);
    // Hosts need not run LLDP, so a stranger there does not show that the declared names are wrong.
    let is_strange_adapter = |end: &survey::End| {
        end.seen_as == SeenAs::Stranger && end.device.kind == DeviceKind::Adapter
    };
    let has_named_switch = identities.by_name.contains(&true);
    if ends().any(|end| matches!(end.seen_as, SeenAs::Nic { .. }))
        || unplanned().any(|end| end.interface().0.is_empty())
        || (survey.cables.is_empty() && !survey.listed_hosts.is_empty())
        || (has_named_switch && !ends().any(is_strange_adapter) && unplanned().next().is_none())
    {
        return Ok(());
    }
    let examples = |names: &mut dyn Iterator<Item = &str>| {
        let distinct = indexmap::IndexSet::<_>::from_iter(names.take(1000));
        words::list(distinct.into_iter().map(words::quote))
    };
    let (message, help) = if unplanned().next().is_some() {
        let seen = examples(&mut unplanned().map(|end| end.interface().0));
        (
            format!("cannot tell which declared NICs the dumps mean by {seen}"),
            "list the fabric's, NIC by NIC, as in `naming interfaces=\"mlx5_[0,3-6,9-11]\"`"
                .to_owned(),
        )
    } else {
        let candidates = ends().filter(|end| is_stranger(end) || !has_strangers);
        let names = candidates.map(|end| end.device.host_and_adapter().0);
        let seen = examples(&mut names.chain(survey.unplaced.iter().copied()));
        let own = planned.hosts.first().map_or(String::new(), |host| words::quote(&host.name));
        (
            format!("no declared host, such as {own}, is in the dumps; they have {seen}"),
            "give the real names with `hosts ... names=`, and name each LLDP file after the device \
             that wrote it"
                .to_owned(),
        )
    };
    Err(Diagnostic::error("cabling::names", message).help(help))
}
