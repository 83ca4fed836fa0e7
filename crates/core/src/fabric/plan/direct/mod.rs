//! Fabrics in which every switch has hosts, and links to others in a pattern.
//!
//! Hosts fill the switches in order. A switch's ports run: hosts, then neighbours. A further kind is a
//! file with a `Pattern`.

mod hyperx;
mod slimfly;
mod wiring;

use std::any::Any;

use super::Site;
use super::leaves::{self, LeafSize, PackedLeaves, Seating, Side};
use super::nics::HostPorts;
use super::ports::append_lanes;
use crate::diagnostic::{Diagnostic, Span, words};
use crate::model::{self, DirectPattern, Role};
use crate::topology::{
    Advice, Arrangement, ClassId, DeviceId, Endpoint, Fabric, Grouping, Growth, Hierarchy,
    LinkRole, Load, Members, Problem, Structure, Tier, check_size,
};
use crate::units::{Figure, Oversubscription};

/// How the switches are linked. Every one has as many neighbours.
trait Pattern: Send + Sync {
    fn shape(&self) -> Shape;

    /// In the order of their lanes at `switch`.
    fn neighbours(&self, switch: u32, visit: &mut dyn FnMut(Neighbour));
}

struct Shape {
    kind: &'static str,
    span: Span,
    /// The digits of a switch's number, the lowest first: the letter in its name, and their count.
    digits: Vec<(String, u32)>,
    /// Each tier of links, with a switch's neighbours in it.
    tiers: Vec<(String, u32)>,
    /// Between two switches.
    diameter: u32,
}

struct Neighbour {
    switch: u32,
    tier: usize,
    /// Our place among its neighbours.
    place_there: u32,
}

pub struct Direct {
    name: String,
    rules: model::Direct,
    pattern: Box<dyn Pattern>,
    shape: Shape,
    /// By run, each with the place of its first host's first port.
    hosts: Vec<(HostPorts, u32)>,
    tiers: Vec<Tier>,
    classes: Vec<ClassId>,
    structure: Structure,
    first_switch: DeviceId,
    packed: Option<PackedLeaves>,
    /// They take their places in order, so further active hosts push them on.
    has_standby: bool,
}

pub fn plan(rules: &model::Direct, mut site: Site) -> Result<Direct, Diagnostic> {
    let pattern: Box<dyn Pattern> = match &rules.pattern {
        DirectPattern::HyperX(shape) => Box::new(hyperx::HyperX(shape.clone())),
        DirectPattern::SlimFly(q) => Box::new(slimfly::SlimFly::new(*q)?),
    };
    let (shape, members) = (pattern.shape(), site.members);
    let switches: u64 = shape.digits.iter().map(|(_, length)| u64::from(*length)).product();
    let cables = |neighbours: u32| u64::from(neighbours) * u64::from(rules.links);
    let network: u64 = shape.tiers.iter().map(|(_, neighbours)| cables(*neighbours)).sum();
    check_size(switches.into(), u128::from(switches) * u128::from(network) / 2, shape.span)?;

    let mut edge = Tier {
        switches,
        blocks: Some(switches),
        model: rules.switch.clone(),
        ..Tier::new("edge", site.span)
    };
    let (mut hosts, mut side, mut places) = (Vec::new(), Side::default(), 0);
    for run in &members.runs {
        let ports = HostPorts::of(run)?;
        let run_ports = run.all_nic_ports();
        check_size(0, (places + run_ports).into(), run.line.count.span)?;
        append_lanes(&mut side.hosts, run_ports as u32, ports.speed.value);
        edge.cables.add(ports.speed.value, if run.is(Role::Active) { run_ports } else { 0 });
        hosts.push((ports, places as u32));
        places += run_ports;
    }
    check_room(rules, &shape, switches, places, members)?;

    let speeds = || hosts.iter().map(|(ports, _)| ports.speed);
    let fastest = speeds().max_by_key(|speed| speed.value).expect("a host has NICs");
    let slowest = speeds().map(|speed| speed.value).min().unwrap_or(fastest.value);
    let seating = Seating { sides: vec![side], fastest, slowest };
    let size = LeafSize { down: rules.down.value, spare: 0 };
    let fullest = leaves::fullest(&seating, size, rules.switch.as_deref());
    let speed = rules.speed.unwrap_or(fastest);
    edge.oversubscription = Oversubscription::of(fullest.rate, speed.value.times(network));
    edge.loads = vec![fullest.links, Load::uniform(LinkRole::Network, network, speed)];
    let mut tiers = vec![edge];
    for (name, neighbours) in &shape.tiers {
        let tier = tiers.push_mut(Tier::new(name, site.span));
        tier.cables.add(speed.value, switches * cables(*neighbours) / 2);
    }
    let arrangement = Arrangement::Direct(shape.digits.iter().map(|(_, length)| *length).collect());
    let structure = Structure::new(shape.kind, arrangement);
    let diameter = Some(Figure::at_most(2 + shape.diameter));
    let packed = match &rules.switch {
        Some(model) if fullest.is_packed => Some(PackedLeaves::new(&seating, size, model)),
        _ => None,
    };
    Ok(Direct {
        name: site.name.to_owned(),
        rules: rules.clone(),
        classes: (0..tiers.len()).map(|tier| site.add_class(tier, rules.quality)).collect(),
        structure: Structure { pieces: Some(1), diameter, ..structure },
        first_switch: members.first_switch(),
        packed,
        has_standby: !members.standby.is_empty(),
        pattern,
        shape,
        hosts,
        tiers,
    })
}

fn check_room(
    rules: &model::Direct,
    shape: &Shape,
    switches: u64,
    needed: u64,
    members: &Members,
) -> Result<(), Diagnostic> {
    let down = rules.down.value;
    let available = switches * u64::from(down);
    if needed <= available {
        return Ok(());
    }
    let message = format!(
        "the hosts need {needed} ports, but the switches have {switches} x {down} = {available}"
    );
    let help =
        format!("down={} would hold them, and so would more switches", needed.div_ceil(switches));
    Err(Diagnostic::error("capacity::ports", message)
        .label(rules.down.span, format!("{down} on each switch"))
        .label(shape.span, words::count(switches, "switch"))
        .labels(members.size_labels())
        .shortage(needed, available)
        .help(help))
}

impl Fabric for Direct {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    /// The switches that agree in their higher digits.
    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let (mut levels, mut size) = (Vec::new(), 1);
        for (letter, length) in self.shape.digits.iter().filter(|(_, length)| *length > 1) {
            let name = if size == 1 { "switch".to_owned() } else { format!("same-{letter}") };
            let of_host =
                move |host: &Endpoint| self.first_place(host) / self.rules.down.value / size;
            levels.push(Grouping::new(&name, of_host, move |switch| Some(switch / size)));
            size *= length;
        }
        levels.reverse();
        let omission =
            "switches of two groups may be neighbours, however far apart the tree puts them";
        Some(Hierarchy { levels, omissions: vec![omission.to_owned()], ends_at_hosts: false })
    }

    /// Its rules join every two endpoints, so only ports can be short.
    fn advise(&self, _: Problem, _: &Members) -> Advice {
        let edge = &self.tiers[0];
        let ports = edge.model.as_ref().map_or(0, |model| u64::from(model.ports.value));
        let network = edge.loads[1].links.count();
        let left = ports.saturating_sub(edge.ports_of(&edge.loads[1]));
        let help = format!(
            "the links to other switches leave {} for hosts; lower `down=`, or use a larger switch",
            words::count(left, "port")
        );
        Advice::new(help).labelled([(self.shape.span, format!("{network} links from each switch"))])
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let Some(new) = (grown as &dyn Any).downcast_ref::<Self>() else {
            return Growth::ReseatsHosts;
        };
        let hosts_stay = new.packed.is_some() == self.packed.is_some() && !self.has_standby;
        Growth::of(new.first_network_port() == self.first_network_port(), hosts_stay)
    }
}
