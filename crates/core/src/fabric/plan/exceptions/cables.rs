//! Lays the cables of `link` and `loop` nodes. Each takes a whole port of a switch.

use std::any::Any;

use foldhash::HashMap;

use super::ends::{End, Ends};
use super::wiring::WithExceptions;
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::model::{self, ExtraLink, Naming, Role};
use crate::plan::host_links::{HostSockets, repeat_for_sharers};
use crate::plan::ports::FIRST_SIDE_LANE;
use crate::plan::{too_fast, unused_name};
use crate::topology::{
    self, ClassId, Endpoint, Link, LinkClass, LinkRole, Load, SiteNames, Tier, Topology,
};
use crate::units::Rate;

struct Cabler<'a> {
    topology: &'a Topology,
    sockets: HostSockets<'a>,
    /// The last counts the cables that reach no listed switch.
    tiers: Vec<Tier>,
    classes: Vec<LinkClass>,
    links: Vec<Link>,
    stated_at: HashMap<(u32, u32), Span>,
    /// By switch: how many of these cables it has.
    taken: HashMap<u32, u32>,
}

pub fn lay(
    mut topology: Topology,
    lines: &[ExtraLink],
    ends: Vec<Ends>,
    namings: &[Naming],
) -> Result<Topology, Diagnostic> {
    let mut tiers = topology.tiers().to_vec();
    let name = unused_name("extra", tiers.iter().map(|tier| &tier.name));
    let span = lines.first().map_or(topology.span, |line| line.span);
    tiers.push(Tier { is_exception: true, ..Tier::new(&name, span) });
    let mut cabler = Cabler {
        topology: &topology,
        sockets: HostSockets::new(&topology.members, &topology.site_names),
        tiers,
        classes: topology.classes.clone(),
        links: Vec::new(),
        stated_at: HashMap::default(),
        taken: HashMap::default(),
    };
    // Links that name their interfaces go first, so that no other takes those.
    let mut stated: Vec<_> = lines.iter().zip(&ends).collect();
    stated.sort_by_key(|(line, _)| line.interfaces.is_none());
    for (line, Ends { from, to }) in stated {
        for (low, high) in model::pairs(from, to, line.is_loop) {
            cabler.lay_pair(line, low, high)?;
        }
    }
    let Cabler { mut tiers, classes, mut links, .. } = cabler;
    let extra = tiers.len() - 1;
    if classes.iter().all(|class| class.tier != Some(extra)) {
        tiers.pop();
    }
    repeat_for_sharers(&mut links);
    topology.classes = classes;
    topology.site_names = SiteNames::new(&topology.name, &tiers, &topology.members, namings);
    let fabric = (&mut *topology.fabric as &mut dyn Any).downcast_mut::<WithExceptions>();
    fabric.expect("only such a fabric gets here").set_cables(links, ends, tiers);
    Ok(topology)
}

impl Cabler<'_> {
    fn lay_pair(&mut self, line: &ExtraLink, low: End, high: End) -> Result<(), Diagnostic> {
        let refuse =
            |message: &str, help: &str| Err(line.span.error("graph::end", message).help(help));
        match (low, high) {
            (End::Host { run, host }, End::Switch(switch)) => {
                self.link_host(line, self.topology.host(run, host), switch)
            }
            (End::Switch(_), _) if line.interfaces.is_some() => {
                refuse("this links switches, which have no interfaces", "remove `interfaces=`")
            }
            (End::Switch(low), End::Switch(high)) => self.link_switches(line, low, high),
            _ => refuse("both ends of this are hosts", "only a `graph` links hosts to each other"),
        }
    }

    fn link_host(
        &mut self,
        line: &ExtraLink,
        host: Endpoint,
        switch: u32,
    ) -> Result<(), Diagnostic> {
        let sockets = match &line.interfaces {
            Some(names) => self.sockets.take_named(host, names)?,
            None => self.sockets.take_free(host, line.count, line.span)?,
        };
        for socket in sockets {
            let speed = speed_of(line, [socket.speed, self.usual_speed(switch)])?;
            let to = self.take_ports(line, switch, 1, speed)?;
            let is_counted = self.topology.run(&host).is(Role::Active);
            let class = self.class_of(line, switch, speed.value, u32::from(is_counted));
            let template = Link::new(host.id.lane(0), to, 1, class, speed.value);
            self.links.push(socket.link(template, speed)?);
        }
        Ok(())
    }

    fn link_switches(&mut self, line: &ExtraLink, low: u32, high: u32) -> Result<(), Diagnostic> {
        let earlier = self.stated_at.insert((low, high), line.span);
        if low == high && !line.is_loop || earlier.is_some() {
            let [low, high] = [low, high].map(|end| self.topology.switch_name(end));
            return Err(model::bad_pair(&low, &high, line.span, earlier));
        }
        let speed = speed_of(line, [self.usual_speed(low), self.usual_speed(high)])?;
        let from = self.take_ports(line, low, line.count, speed)?;
        let to = self.take_ports(line, high, line.count, speed)?;
        let counted = if line.is_loop { 0 } else { line.count };
        let class = self.class_of(line, high, speed.value, counted);
        self.links.push(Link::new(from, to, line.count, class, speed.value));
        Ok(())
    }

    /// The rate of a tier's links from below, or of the ports of a listed switch.
    fn usual_speed(&self, switch: u32) -> Option<Spanned<Rate>> {
        let tier = self.topology.tier_at(self.topology.place(switch));
        if tier.is_exception {
            tier.model.as_ref().map(|model| model.speed)
        } else {
            Some(tier.loads[0].fastest)
        }
    }

    /// Also adds `counted` cables to their tier, which is that of their last `switch` if it is listed.
    fn class_of(&mut self, line: &ExtraLink, switch: u32, rate: Rate, counted: u32) -> ClassId {
        let of_switch = self.topology.place(switch).tier;
        let tier =
            if self.tiers[of_switch].is_exception { of_switch } else { self.tiers.len() - 1 };
        self.tiers[tier].cables.add(rate, counted.into());
        let class = LinkClass { tier: Some(tier), quality: line.quality };
        if self.classes.last() != Some(&class) {
            self.classes.push(class);
        }
        ClassId(self.classes.len() as u32 - 1)
    }

    fn take_ports(
        &mut self,
        line: &ExtraLink,
        switch: u32,
        count: u32,
        speed: Spanned<Rate>,
    ) -> Result<topology::End, Diagnostic> {
        let place = self.topology.place(switch);
        let tier = self.topology.tier_at(place);
        let taken = self.taken.entry(switch).or_default();
        let before = std::mem::replace(taken, *taken + count);
        check_ports(tier, &self.topology.switch_name(switch), before + count, line, speed)?;
        note_load(&mut self.tiers[place.tier], tier, before + count, speed);
        let by_rules = side_links(tier, LinkRole::Peer) + side_links(tier, LinkRole::Extra);
        Ok(self.topology.switch_id(switch).lane(FIRST_SIDE_LANE + by_rules + before))
    }
}

/// The stated one, or else the slower of those that its ends have.
fn speed_of(
    line: &ExtraLink,
    of_ends: [Option<Spanned<Rate>>; 2],
) -> Result<Spanned<Rate>, Diagnostic> {
    let slower = of_ends.into_iter().flatten().min_by_key(|speed| speed.value);
    line.speed.or(slower).ok_or_else(|| {
        let help = "give it here, since neither end has one";
        line.span.error("schema::missing", "this link has no `speed=`").help(help)
    })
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
    let used = tier.ports_used();
    let available = model.ports.value;
    let needed = used + u64::from(links);
    let message = format!("{name} needs {needed} ports, but {} has {available}", model.name);
    let room = words::count(free, "extra link");
    Err(Diagnostic::error("capacity::ports", message)
        .label(line.span, format!("{} beside the rules", words::count(links, "link")))
        .label(tier.span, format!("the rules take {used}"))
        .shortage(needed, available)
        .help(format!("it has room for {room}; give its tier fewer links, or a larger switch")))
}

/// A pod's extra links are among those of its tiers.
fn side_links(tier: &Tier, role: LinkRole) -> u32 {
    tier.load(role).map_or(0, |load| load.links.count() as u32)
}

/// Makes a switch of `part` with so many more links the fullest of `total`, if none is fuller.
fn note_load(total: &mut Tier, part: &Tier, links: u32, speed: Spanned<Rate>) {
    let mut fuller = part.clone();
    fuller.loads.retain(|load| load.role != LinkRole::Extra);
    let links = side_links(part, LinkRole::Extra) + links;
    let model = part.model.as_deref();
    fuller.loads.push(Load::on_whole_ports(LinkRole::Extra, links.into(), speed, model));
    if fuller.tightness() > total.tightness() {
        total.model = fuller.model;
        total.loads = fuller.loads;
    }
}
