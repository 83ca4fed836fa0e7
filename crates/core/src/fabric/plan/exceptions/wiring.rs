//! The rules and their exceptions as one fabric.

use std::any::Any;

use foldhash::HashSet;

use super::ends::Ends;
use super::groups::{self, Anchors};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::GraphSwitches;
use crate::plan::host_links::starting_at;
use crate::plan::name_taken;
use crate::plan::ports::FIRST_SIDE_LANE;
use crate::topology::{
    Advice, Arrangement, DeviceId, Endpoint, Fabric, FinalPlace, Growth, Hierarchy, Link,
    LinkClass, Members, Place, PodFabric, Port, Problem, Repetition, Structure, Switches, Tier,
    Topology, Wiring,
};
use crate::units::Figure;

pub struct WithExceptions {
    /// For the hosts that are not linked. Its switches keep their numbers in the whole.
    rules: Topology,
    /// By run of the whole: the run in `rules`.
    seated_runs: Vec<Option<usize>>,
    /// Where the classes of `rules` start among those of the whole.
    first_class: u32,
    first_switch: DeviceId,
    listed: Vec<ListedSwitch>,
    anchors: Anchors,
    /// In the order of the ids that they start at.
    links: Vec<Link>,
    pub ends: Vec<Ends>,
    tiers: Vec<Tier>,
    structure: Structure,
}

struct ListedSwitch {
    name: String,
    place: Place,
}

impl WithExceptions {
    /// Without cables beside the rules. Adds the classes of `rules` to `classes`.
    pub fn new(
        rules: Topology,
        lines: &[GraphSwitches],
        members: &Members,
        classes: &mut Vec<LinkClass>,
    ) -> Result<Self, Diagnostic> {
        let mut tiers = rules.tiers().to_vec();
        let listed = list_switches(&rules, lines, members, &mut tiers)?;
        let mut seated = 0..;
        let runs = members.runs.iter();
        let seated_runs =
            runs.map(|run| if run.is_linked { None } else { seated.next() }).collect();
        let first_class = classes.len() as u32;
        classes.extend_from_slice(&rules.classes);
        Ok(Self {
            structure: rules.structure().clone(),
            rules,
            seated_runs,
            first_class,
            first_switch: members.first_switch(),
            listed,
            anchors: Anchors::default(),
            links: Vec::new(),
            ends: Vec::new(),
            tiers,
        })
    }

    pub fn set_cables(&mut self, links: Vec<Link>, ends: Vec<Ends>, tiers: Vec<Tier>) {
        let switch_number = |device: DeviceId| {
            let number = device.0.checked_sub(self.first_switch.0)?;
            (number < self.rules.switches() + self.listed.len() as u32).then_some(number)
        };
        let between_switches =
            |link: &Link| Some([switch_number(link.from)?, switch_number(link.to)?]);
        let trunks: Vec<[u32; 2]> = links.iter().filter_map(between_switches).collect();
        self.anchors = Anchors::new(&self.rules, &trunks);
        for (number, switch) in (self.rules.switches()..).zip(&mut self.listed) {
            let anchor = self.anchors.of(number);
            switch.place.plane = anchor.map_or(0, |anchor| self.rules.place(anchor).plane);
        }

        // Links may join pieces, and shorten paths.
        let structure = &mut self.structure;
        structure.pieces = structure.pieces.filter(|&pieces| pieces == 1);
        structure.diameter = structure.diameter.map(|links| Figure::at_most(links.value));
        structure.bisection = None;
        structure.has_loops |= trunks.iter().any(|[from, to]| from == to);
        structure.pods_stand_apart &= !self.anchors.joins_pods(&self.rules, &trunks);
        if !self.listed.is_empty() || self.seated_runs.contains(&None) {
            structure.arrangement = Arrangement::Irregular;
            structure.pieces = None;
            structure.diameter = None;
        }
        self.links = links;
        self.ends = ends;
        self.tiers = tiers;
    }

    fn is_regular(&self) -> bool {
        !matches!(self.structure.arrangement, Arrangement::Irregular)
    }

    fn listed_switch(&self, switch: u32) -> Option<&ListedSwitch> {
        self.listed.get(switch.checked_sub(self.rules.switches())? as usize)
    }

    /// The same endpoint in `rules`. `None` for that of a linked host.
    fn seated(&self, endpoint: &Endpoint) -> Option<Endpoint> {
        let first = self.rules.host(self.seated_runs[endpoint.run]?, endpoint.host);
        Some(Endpoint { id: first.id.plus(endpoint.local), local: endpoint.local, ..first })
    }

    /// Gives links of `rules` the ids of the whole.
    fn adopt(&self, from: DeviceId, links: &mut [Link]) {
        let shift = self.first_switch.0 - self.rules.members.first_switch().0;
        for link in links {
            link.from = from;
            link.to = link.to.plus(shift);
            link.class.0 += self.first_class;
        }
    }

    /// The switch of the first cable of a linked host, whose first endpoint this is.
    fn first_switch_of(&self, host: &Endpoint) -> u32 {
        let first = &self.links[self.links.partition_point(|link| link.from < host.id)];
        first.to.0 - self.first_switch.0
    }
}

/// Adds a tier for each line.
fn list_switches(
    rules: &Topology,
    lines: &[GraphSwitches],
    members: &Members,
    tiers: &mut Vec<Tier>,
) -> Result<Vec<ListedSwitch>, Diagnostic> {
    let mut listed = Vec::new();
    for line in lines {
        if (listed.len() + line.names.len() as usize) as u64 > limits::EXTRA_LINKS {
            let message = format!("a Clos fabric lists at most {} switches", limits::EXTRA_LINKS);
            let error = line.span.error("limit::size", message);
            return Err(error.help("state them by rules, or use a `graph`"));
        }
        if let Some(tier) = tiers.iter().find(|tier| tier.name == line.tier) {
            let what = format!("tier `{}`", line.tier);
            let error = Diagnostic::repeated("name::duplicate", &what, tier.span, line.span);
            return Err(error.help("give the listed switches a tier of their own"));
        }
        for (index, name) in (0..).zip(line.names.iter()) {
            let place = Place { tier: tiers.len(), index, ..Place::default() };
            listed.push(ListedSwitch { name, place });
        }
        tiers.push(Tier {
            switches: line.names.len().into(),
            model: line.model.clone(),
            is_exception: true,
            ..Tier::new(&line.tier, line.span)
        });
    }
    let of_rules = rules.look_up(listed.iter().map(|switch| switch.name.as_str()));
    let mut distinct = HashSet::default();
    for ListedSwitch { name, place } in &listed {
        let mut host_names = members.runs.iter().flat_map(|run| &run.names);
        if of_rules[name.as_str()].device().is_some()
            || host_names.any(|names| names.position(name).is_some())
            || !distinct.insert(name)
        {
            return Err(name_taken(name, tiers[place.tier].span));
        }
    }
    Ok(listed)
}

impl Wiring for WithExceptions {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let Some(seated) = self.seated(endpoint) else {
            return out.extend_from_slice(starting_at(&self.links, endpoint.id));
        };
        let first = out.len();
        self.rules.fabric.endpoint_links(&seated, out);
        self.adopt(endpoint.id, &mut out[first..]);
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }

    fn hosts_alike(&self, endpoint: &Endpoint) -> u32 {
        if self.is_regular() { self.rules.fabric.hosts_alike(endpoint) } else { 1 }
    }

    fn repetition(&self, endpoint: &Endpoint, per_host: u32) -> Option<Repetition> {
        self.rules.fabric.repetition(&self.seated(endpoint)?, per_host)
    }
}

impl Switches for WithExceptions {
    fn place(&self, switch: u32) -> Place {
        self.listed_switch(switch).map_or_else(|| self.rules.place(switch), |listed| listed.place)
    }

    fn default_name(&self, switch: u32) -> String {
        match self.listed_switch(switch) {
            Some(listed) => listed.name.clone(),
            None => self.rules.switch_wiring().default_name(switch),
        }
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        let from = self.first_switch.plus(switch);
        if switch < self.rules.switches() {
            let first = out.len();
            self.rules.switch_wiring().links(switch, out);
            self.adopt(from, &mut out[first..]);
        }
        out.extend_from_slice(starting_at(&self.links, from));
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        match self.listed_switch(switch) {
            Some(_) => Port::whole(lane - FIRST_SIDE_LANE),
            None => self.rules.switch_wiring().port(switch, lane),
        }
    }

    fn at_final_size(&self, switch: u32) -> Option<FinalPlace> {
        (switch < self.rules.switches()).then(|| self.rules.at_final_size(switch))
    }

    fn alike(&self, switch: u32) -> u32 {
        if switch >= self.rules.switches() {
            return 1;
        }
        let id = self.first_switch.plus(switch);
        let next_link = self.links.get(self.links.partition_point(|link| link.from < id));
        let without_links = next_link.map_or(u32::MAX, |link| link.from.0 - id.0);
        self.rules.switch_wiring().alike(switch).min(without_links.max(1))
    }
}

impl Fabric for WithExceptions {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let mut hierarchy = self.rules.fabric.hierarchy()?;
        if self.rules.structure().pods_stand_apart && !self.structure.pods_stand_apart {
            hierarchy.omissions.retain(|omission| omission != Hierarchy::PODS_APART);
        }
        hierarchy.omissions.push("the paths over extra links".to_owned());
        let locate = |host: &Endpoint| match self.seated(host) {
            Some(seated) => groups::Location::Seated(seated),
            None => groups::Location::OnSwitch(self.first_switch_of(host)),
        };
        Some(groups::extend(hierarchy, &self.anchors, locate))
    }

    fn pods(&self) -> &[PodFabric] {
        self.rules.pods()
    }

    fn advise(&self, problem: Problem, _: &Members) -> Advice {
        let are_rules_joined =
            || crate::measure::reach(&self.rules, crate::topology::View::Intact).is_ok();
        match problem {
            Problem::Ports { tier } if self.tiers[tier].is_exception => {
                Advice::new("use a larger switch, or fewer links")
            }
            Problem::Reach if are_rules_joined() => Advice::new("add links that join them"),
            _ => self.rules.fabric.advise(problem, &self.rules.members),
        }
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let ports = |fabric: &Self| {
            let mut ports = Vec::new();
            for link in &fabric.links {
                ports.push(fabric.port(link.from.0 - fabric.first_switch.0, link.from_lane));
                ports.push(fabric.port(link.to.0 - fabric.first_switch.0, link.to_lane));
            }
            ports
        };
        match (grown as &dyn Any).downcast_ref::<Self>() {
            Some(grown) if self.is_regular() && ports(grown) == ports(self) => {
                self.rules.fabric.cables_in(&*grown.rules.fabric)
            }
            _ => Growth::MovesCables,
        }
    }
}
