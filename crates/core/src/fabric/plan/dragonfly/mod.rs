//! Dragonflies: groups of fully meshed switches, with global links between every two groups.
//!
//! Host ports and global links are both dealt round a group's switches, so the NICs of a host and
//! the parallel links of a pair of groups land on different switches.

mod global;
mod groups;
mod wiring;

use std::any::Any;

use self::global::GlobalLinks;
use self::groups::{Group, Stretch};
use super::Site;
use super::nics::HostPorts;
use super::ports::{PackedPorts, by_rate, dealt};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{self, Role};
use crate::topology::{
    Advice, Arrangement, CablesByRate, ClassId, DeviceId, Fabric, Grouping, Growth, Hierarchy,
    LinkRole, Load, Members, Problem, Structure, Tier,
};
use crate::units::{Figure, Oversubscription, Rate};

const EDGE: usize = 0;
const LOCAL: usize = 1;
const GLOBAL: usize = 2;

pub struct Dragonfly {
    name: String,
    rules: model::Dragonfly,
    groups: Vec<Group>,
    /// By run.
    nics: Vec<HostPorts>,
    stretches: Vec<Vec<Stretch>>,
    global: GlobalLinks,
    fastest_host: Spanned<Rate>,
    /// Of links between switches.
    speed: Spanned<Rate>,
    tiers: Vec<Tier>,
    structure: Structure,
    classes: [ClassId; 3],
    first_switch: DeviceId,
    /// They take their places in order, so further active hosts push them on.
    has_standby: bool,
    /// By first switch; empty where host links have the plain layout of ports.
    packed: Vec<PackedSwitches>,
}

/// Switches of one group whose host links are alike.
struct PackedSwitches {
    first_switch: u32,
    ports: PackedPorts,
    first_local_port: u32,
}

pub fn plan(rules: &model::Dragonfly, mut site: Site) -> Result<Dragonfly, Diagnostic> {
    let members = site.members;
    let nics: Vec<_> = members.runs.iter().map(HostPorts::of).collect::<Result<_, _>>()?;
    let groups::Filling { groups, stretches } = groups::fill(rules, members, &nics)?;
    site.sink.report_all(unfilled(rules, &site));
    let global = GlobalLinks::plan(rules, &groups, &site)?;
    let host_speeds = nics.iter().map(|nics| nics.speed);
    let fastest_host = host_speeds.max_by_key(|speed| speed.value).expect("a host has NICs");
    let mut dragonfly = Dragonfly {
        name: site.name.to_owned(),
        rules: rules.clone(),
        speed: rules.speed.unwrap_or(fastest_host),
        tiers: ["edge", "local", "global"].map(|name| Tier::new(name, site.span)).into(),
        structure: structure(&groups, &global),
        classes: [(EDGE, rules.quality), (LOCAL, rules.quality), (GLOBAL, rules.global_quality)]
            .map(|(tier, quality)| site.add_class(tier, quality)),
        first_switch: members.first_switch(),
        has_standby: !members.standby.is_empty(),
        packed: Vec::new(),
        groups,
        nics,
        stretches,
        global,
        fastest_host,
    };
    dragonfly.count_cables(members);
    dragonfly.find_fullest();
    Ok(dragonfly)
}

fn unfilled(rules: &model::Dragonfly, site: &Site) -> Option<Diagnostic> {
    let of_line =
        |line: &model::DragonflyGroup| Some(u64::from(line.count) * u64::from(line.hosts?.value));
    let hosts: u64 = site.members.runs.iter().map(|run| u64::from(run.count())).sum();
    let listed = rules.groups.iter().map(of_line).sum::<Option<u64>>().filter(|&n| n > hosts)?;
    let message = format!("the groups list {listed} hosts, but there are {hosts}");
    let warning = Diagnostic::warning("design::unfilled", message)
        .at(site.span)
        .labels(site.members.size_labels());
    Some(warning.help("mend a count, or keep the places with `slots`"))
}

fn structure(groups: &[Group], global: &GlobalLinks) -> Structure {
    let local = u32::from(groups.iter().any(|group| group.switches > 1));
    // Where every switch has a link to every other group, a route needs no first local link.
    let first_local = u32::from(groups.iter().any(|group| group.switches > global.per_pair));
    let between_groups = if groups.len() > 1 { first_local + 1 } else { 0 };
    Structure {
        pieces: Some(1),
        diameter: Some(Figure::at_most(2 + local + between_groups)),
        ..Structure::new("dragonfly", Arrangement::Groups)
    }
}

impl Dragonfly {
    fn local_links(&self, group: &Group) -> u64 {
        u64::from(group.switches - 1) * u64::from(self.rules.local_links)
    }

    fn count_cables(&mut self, members: &Members) {
        for (run, nics) in members.runs.iter().zip(&self.nics).filter(|(r, _)| r.is(Role::Active)) {
            self.tiers[EDGE].cables.add(nics.speed.value, run.all_nic_ports());
        }
        let within = |group: &Group| u64::from(group.switches) * self.local_links(group) / 2;
        let local = self.groups.iter().map(within).sum();
        let global = u64::from(self.global.per_group()) * self.groups.len() as u64 / 2;
        self.tiers[LOCAL].cables.add(self.speed.value, local);
        self.tiers[GLOBAL].cables.add(self.speed.value, global);
        let edge = &mut self.tiers[EDGE];
        edge.switches = self.groups.iter().map(|group| u64::from(group.switches)).sum();
        edge.blocks = Some(self.groups.len() as u64);
        edge.model = self.rules.switch.clone();
    }

    /// What a switch carries, by tier.
    fn loads(&self, group: &Group, index: u32, hosts: Load) -> Vec<Load> {
        let global = self.global.per_group().saturating_sub(index).div_ceil(group.switches);
        let local = Load::uniform(LinkRole::Local, self.local_links(group), self.speed);
        vec![hosts, local, Load::uniform(LinkRole::Global, global.into(), self.speed)]
    }

    /// Finds the fullest switch and the worst group. Neither counts as less than a full one of the
    /// slowest hosts, since groups are built whole.
    fn find_fullest(&mut self) {
        let (model, down) = (self.rules.switch.as_deref(), self.rules.down.value);
        let slowest = self.nics.iter().map(|nics| nics.speed.value).min().expect("there is a host");
        let ports = |loads: &Vec<Load>| loads.iter().map(|load| load.ports(model)).sum::<u64>();
        let plain = Load::uniform(LinkRole::Down, down.into(), self.fastest_host);
        let plain_switches = self.groups.iter().map(|group| self.loads(group, 0, plain.clone()));
        let mut fullest = plain_switches.max_by_key(ports).expect("there is a group");

        if let Some(switch) = model
            && slowest != self.fastest_host.value
        {
            let mut least = Load { links: CablesByRate::default(), ..plain.clone() };
            least.links.add(slowest, down.into());
            let (mut packed, mut fullest_packed) = (Vec::new(), Vec::new());
            for group in &self.groups {
                for (index, lanes) in dealt(&group.places, group.switches) {
                    let first_switch = group.first_switch + index;
                    let host_load = Load { links: by_rate(&lanes), ..plain.clone() };
                    let host_load =
                        std::cmp::max_by_key(host_load, least.clone(), |load| load.ports(model));
                    let first_local_port = host_load.ports(model) as u32;
                    let loads = self.loads(group, index, host_load);
                    fullest_packed = std::cmp::max_by_key(loads, fullest_packed, ports);
                    let ports = PackedPorts::new(switch, &lanes);
                    packed.push(PackedSwitches { first_switch, ports, first_local_port });
                }
            }
            if ports(&fullest_packed) < ports(&fullest) {
                (fullest, self.packed) = (fullest_packed, packed);
            }
        }

        let injection = |group: &Group| {
            by_rate(&group.places).total_rate().max(slowest.times(down).times(group.switches))
        };
        let worst = self.groups.iter().map(injection).max().unwrap_or_default();
        let global = self.speed.value.times(self.global.per_group());
        self.tiers[EDGE].oversubscription = Oversubscription::of(worst, global);
        self.tiers[EDGE].loads = fullest;
    }
}

impl Fabric for Dragonfly {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let omission =
            "a group's switches count as one, so hosts that share a switch are no nearer";
        let of_switch = |switch| Some(self.group_of(switch) as u32);
        let levels = vec![Grouping::new("group", |host| self.stretch(host).group, of_switch)];
        Some(Hierarchy { levels, ends_at_hosts: false, omissions: vec![omission.to_owned()] })
    }

    /// Its rules join every two endpoints, so only ports can be short.
    fn advise(&self, _: Problem, _: &Members) -> Advice {
        let tier = &self.tiers[EDGE];
        let ports = tier.model.as_ref().map_or(0, |model| u64::from(model.ports.value));
        let taken = tier.ports_of(&tier.loads[EDGE]) + tier.ports_of(&tier.loads[LOCAL]);
        let (peers, links) = (self.groups.len() - 1, self.global.per_pair);
        let stated = self.rules.global_links;
        let label =
            stated.map(|links_at| (links_at.span, format!("{links} to each of {peers} groups")));
        let help = format!(
            "host and local links leave {} for global links; lower `global-links=`, `down=` or `switches=`",
            words::count(ports.saturating_sub(taken), "port")
        );
        Advice::new(help).labelled(label)
    }

    fn cables_in(&self, grown: &dyn Fabric) -> Growth {
        let grown = (grown as &dyn Any).downcast_ref();
        grown.map_or(Growth::MovesCables, |grown| wiring::growth(self, grown))
    }
}
