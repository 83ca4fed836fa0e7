//! The `link` nodes of a fabric in tiers: cables between switches that follow no rule.

use std::any::Any;
use std::collections::HashMap;

use super::ports::FIRST_SIDE_LANE;
use super::{too_fast, unused_name};
use crate::diagnostic::{Diagnostic, Sink, Spanned, words};
use crate::limits;
use crate::model::{self, ExtraLink};
use crate::topology::{
    Advice, ClassId, DeviceId, Endpoint, Fabric, Growth, Hierarchy, Link, LinkClass, Load, Members,
    Place, PodFabric, Port, Problem, Repetition, Structure, Switches, Tier, Topology, Wiring,
};
use crate::units::{Figure, Hostlist, Rate, largest};

const SUGGESTION_CANDIDATES: u32 = 10_000;

/// The numbers of the switches at both ends of each line.
type Ends = Vec<[Vec<u32>; 2]>;

struct WithExtraLinks {
    rules: Box<dyn Fabric>,
    /// In the order of the ids that they start at.
    links: Vec<Link>,
    ends: Ends,
    tiers: Vec<Tier>,
    structure: Structure,
    first_switch: DeviceId,
}

pub fn add(topology: Topology, lines: &[ExtraLink], sink: &Sink) -> Result<Topology, Diagnostic> {
    let pairs = lines
        .iter()
        .map(|line| line.ends.iter().map(|end| u64::from(end.value.len())).product::<u64>());
    if pairs.sum::<u64>() > limits::EXTRA_LINKS {
        let error = Diagnostic::error(
            "limit::size",
            format!("a Clos fabric takes at most {} extra links", limits::EXTRA_LINKS),
        );
        return Err(error.at(lines[0].span).help("state them by rules, or use a `graph`"));
    }
    let ends = find_ends(&topology, lines, sink)?;
    join(topology, lines, ends)
}

/// Links the switches that stand where the linked ones of `original` do. Their names would not
/// serve: a site's may stand for others at another size, and finding a name takes a pass over all.
/// `None` if one is not there, or lacks the ports.
pub fn add_as_in(original: &Topology, topology: Topology, lines: &[ExtraLink]) -> Option<Topology> {
    let stated = (&*original.fabric as &dyn Any).downcast_ref::<WithExtraLinks>()?;
    let same = |&switch: &u32| {
        let place = original.place(switch);
        let name = &original.tiers()[place.tier].name;
        let tier = topology.tiers().iter().position(|tier| tier.name == *name)?;
        switch_at(&topology, Place { tier, ..place })
    };
    let all = |switches: &Vec<u32>| switches.iter().map(same).collect::<Option<Vec<_>>>();
    let ends = stated.ends.iter().map(|[a, b]| Some([all(a)?, all(b)?])).collect::<Option<_>>()?;
    join(topology, lines, ends).ok()
}

fn switch_at(topology: &Topology, place: Place) -> Option<u32> {
    // The order in which a fabric in tiers numbers its switches.
    let order = |own: Place| (own.tier, own.pod, own.plane, own.side, own.block, own.index);
    let is_not_past = |switch| order(topology.place(switch as u32)) <= order(place);
    let switch = largest(u64::from(topology.switches()) - 1, is_not_past) as u32;
    (topology.place(switch) == place).then_some(switch)
}

fn join(mut topology: Topology, lines: &[ExtraLink], ends: Ends) -> Result<Topology, Diagnostic> {
    let mut tiers = topology.tiers().to_vec();
    let mut extra =
        Tier::new(&unused_name("extra", tiers.iter().map(|tier| &tier.name)), lines[0].span);
    let (mut links, mut classes) = (Vec::new(), topology.classes.clone());
    let (mut stated_at, mut taken) = (HashMap::new(), HashMap::new());
    for (line, [sources, targets]) in lines.iter().zip(&ends) {
        let class = ClassId(classes.len() as u32);
        classes.push(LinkClass { tier: Some(tiers.len()), quality: line.quality });
        for (low, high) in model::pairs(sources, targets) {
            let earlier = stated_at.insert((low, high), line.span);
            if low == high || earlier.is_some() {
                let [low, high] = [low, high].map(|end| topology.switch_name(end));
                return Err(model::bad_pair(&low, &high, line.span, earlier));
            }
            let usual =
                [low, high].map(|end| topology.tier_at(topology.place(end)).loads[0].fastest);
            let speed =
                line.speed.unwrap_or(std::cmp::min_by_key(usual[0], usual[1], |speed| speed.value));
            let [from, to] = [low, high].map(|end| {
                let (place, before) = (topology.place(end), taken.get(&end).copied().unwrap_or(0));
                let tier = topology.tier_at(place);
                check_ports(tier, &topology.switch_name(end), before + line.count, line, speed)?;
                taken.insert(end, before + line.count);
                note_load(&mut tiers[place.tier], tier, before + line.count, speed);
                let by_rules = side_links(tier, "peer") + side_links(tier, "extra");
                Ok(topology.switch_id(end).lane(FIRST_SIDE_LANE + by_rules + before))
            });
            links.push(Link::new(from?, to?, line.count, class, speed.value));
            extra.cables.add(speed.value, line.count.into());
        }
    }
    links.sort_by_key(|link| link.from);
    tiers.push(extra);
    // They may join pieces, and shorten paths.
    let known = topology.structure();
    let (pieces, diameter) = (
        known.pieces.filter(|&pieces| pieces == 1),
        known.diameter.map(|own| Figure::at_most(own.value)),
    );
    let structure = Structure { pieces, diameter, bisection: None, ..known.clone() };
    let first_switch = topology.members.first_switch();
    topology.fabric = Box::new(WithExtraLinks {
        rules: topology.fabric,
        links,
        ends,
        tiers,
        structure,
        first_switch,
    });
    topology.classes = classes;
    Ok(topology)
}

fn find_ends(topology: &Topology, lines: &[ExtraLink], sink: &Sink) -> Result<Ends, Diagnostic> {
    let names: Vec<String> =
        lines.iter().flat_map(|line| &line.ends).flat_map(|list| list.value.iter()).collect();
    let known = topology.look_up(names.iter().map(String::as_str));
    let switch = |name: String, list: &Spanned<Hostlist>| {
        let meanings = known[name.as_str()];
        if let Some(warning) = meanings.ambiguity(topology, &name, list.span) {
            sink.report(warning);
        }
        meanings.device().and_then(|device| topology.switch_number(device)).ok_or_else(|| {
            let all = (0..topology.switches().min(SUGGESTION_CANDIDATES))
                .map(|switch| topology.switch_name(switch));
            let help = match words::nearest(&name, all) {
                Some(near) if meanings.device().is_none() => format!("did you mean `{near}`?"),
                _ => format!(
                    "here a `link` joins two switches, such as {}; the rules cable every NIC",
                    topology.switch_name(0)
                ),
            };
            Diagnostic::error("graph::end", format!("there is no switch {}", words::quote(&name)))
                .at(list.span)
                .help(help)
        })
    };
    let all = |list: &Spanned<Hostlist>| {
        list.value.iter().map(|name| switch(name, list)).collect::<Result<Vec<_>, _>>()
    };
    lines.iter().map(|line| Ok([all(&line.ends[0])?, all(&line.ends[1])?])).collect()
}

/// A tier that lacks ports even without them has an error of its own.
fn check_ports(
    tier: &Tier,
    name: &str,
    links: u32,
    line: &ExtraLink,
    speed: Spanned<Rate>,
) -> Result<(), Diagnostic> {
    let Some((model, free)) = tier.model.as_ref().zip(tier.ports_free()) else { return Ok(()) };
    if speed.value > model.speed.value {
        return Err(too_fast(speed, model.speed, &model.name));
    }
    if u64::from(links) <= free {
        return Ok(());
    }
    let (used, available) = (tier.ports_used(), model.ports.value);
    let needed = used + u64::from(links);
    Err(Diagnostic::error(
        "capacity::ports",
        format!("{name} needs {needed} ports, but {} has {available}", model.name),
    )
    .label(line.span, format!("{} beside the rules", words::count(links, "link")))
    .label(tier.span, format!("the rules take {used}"))
    .number("needed", needed)
    .number("available", available)
    .help(format!(
        "it has room for {}; give its tier fewer links, or a larger switch",
        words::count(free, "extra link")
    )))
}

/// A pod's own extra links are among those of its tiers.
fn side_links(tier: &Tier, role: &str) -> u32 {
    tier.load(role).map_or(0, |load| load.links.count() as u32)
}

/// Makes a switch of `own` with so many more links the fullest of `total`, if none is fuller.
fn note_load(total: &mut Tier, own: &Tier, links: u32, speed: Spanned<Rate>) {
    let mut fuller = own.clone();
    fuller.loads.retain(|load| load.role != "extra");
    let links = side_links(own, "extra") + links;
    fuller.loads.push(Load::on_whole_ports("extra", links.into(), speed, own.model.as_deref()));
    if fuller.tightness() > total.tightness() {
        (total.model, total.loads) = (fuller.model, fuller.loads);
    }
}

impl WithExtraLinks {
    fn by_rules(&self) -> &dyn Switches {
        self.rules.switches().expect("the links end at its switches")
    }

    /// The extra links from this switch or a later one.
    fn starting_from(&self, switch: u32) -> &[Link] {
        &self.links[self.links.partition_point(|link| link.from < self.first_switch.plus(switch))..]
    }
}

impl Wiring for WithExtraLinks {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        self.rules.endpoint_links(endpoint, out);
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        self.rules.hosts_alike(endpoint)
    }

    fn repetition(&self, endpoint: &Endpoint, per_host: u32) -> Option<Repetition> {
        self.rules.repetition(endpoint, per_host)
    }
}

impl Switches for WithExtraLinks {
    fn place(&self, switch: u32) -> Place {
        self.by_rules().place(switch)
    }

    fn default_name(&self, switch: u32) -> String {
        self.by_rules().default_name(switch)
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        self.by_rules().links(switch, out);
        out.extend(
            self.starting_from(switch)
                .iter()
                .take_while(|link| link.from == self.first_switch.plus(switch)),
        );
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        self.by_rules().port(switch, lane)
    }

    fn alike(&self, switch: u32) -> u32 {
        let without = self
            .starting_from(switch)
            .first()
            .map_or(u32::MAX, |link| link.from.0 - self.first_switch.0 - switch);
        self.by_rules().alike(switch).min(without.max(1))
    }
}

impl Fabric for WithExtraLinks {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let mut hierarchy = self.rules.hierarchy()?;
        hierarchy.omissions.push("the paths over extra links".to_owned());
        Some(hierarchy)
    }

    fn pods(&self) -> &[PodFabric] {
        self.rules.pods()
    }

    fn advise(&self, problem: Problem, members: &Members) -> Advice {
        self.rules.advise(problem, members)
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let ports = |own: &Self| {
            let ends = own
                .links
                .iter()
                .flat_map(|link| [(link.from, link.from_lane), (link.to, link.to_lane)]);
            Vec::from_iter(ends.map(|(end, lane)| own.port(end.0 - own.first_switch.0, lane)))
        };
        let grown =
            (grown as &dyn Any).downcast_ref::<Self>().filter(|grown| ports(grown) == ports(self));
        grown.map_or(Growth::MovesCables, |grown| self.rules.cables_in(&*grown.rules))
    }
}
