//! Fills a dragonfly's groups with hosts, in order.

use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{self, DragonflyGroup, Role};
use crate::plan::nics::HostPorts;
use crate::plan::ports::{Lanes, append_lanes, count_lanes};
use crate::topology::{Members, check_size};

pub struct Group {
    pub first_switch: u32,
    pub switches: u32,
    /// NIC ports cabled or kept for empty slots, in the order in which they are dealt.
    pub places: Vec<Lanes>,
    hosts: u32,
    rules: DragonflyGroup,
}

impl Group {
    pub fn ports(&self) -> u32 {
        count_lanes(&self.places)
    }

    /// How many more hosts with these NICs it takes.
    fn room(&self, rules: &model::Dragonfly, nics: &HostPorts) -> Result<u32, Diagnostic> {
        let all = u64::from(self.switches) * u64::from(rules.down.value);
        let fitting = (all - u64::from(self.ports())) / u64::from(nics.count.value);
        let fitting = fitting.min(limits::COUNT.into()) as u32;
        let at_least_one = fitting.max(u32::from(self.hosts == 0));
        match self.rules.hosts.map_or(at_least_one, |stated| stated.value - self.hosts) {
            wanted if wanted > fitting => Err(overfull(rules, self, nics, wanted, fitting)),
            wanted => Ok(wanted),
        }
    }
}

/// Consecutive hosts of one run that lie in one group.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first_host: u32,
    pub group: u32,
    pub first_port: u32,
}

pub struct Filling {
    pub groups: Vec<Group>,
    /// By run.
    pub stretches: Vec<Vec<Stretch>>,
}

pub fn fill(
    rules: &model::Dragonfly,
    members: &Members,
    nics: &[HostPorts],
) -> Result<Filling, Diagnostic> {
    let listed =
        rules.groups.iter().flat_map(|line| std::iter::repeat_n(line, line.count as usize));
    let most_groups = rules.count.map_or(usize::MAX, |n| n.value as usize);
    let usual_groups = if rules.groups.is_empty() { most_groups } else { 0 };
    let usual = std::iter::repeat_n(&rules.usual_group, usual_groups);
    let mut unopened = listed.chain(usual).take(most_groups);
    let (mut groups, mut stretches) = (Vec::<Group>::new(), vec![Vec::new(); nics.len()]);
    for (index, (run, nics)) in members.runs.iter().zip(nics).enumerate() {
        let mut placed = 0;
        while placed < run.count() {
            let room = groups.last().map_or(Ok(0), |group| group.room(rules, nics))?;
            let (taken, number) = (room.min(run.count() - placed), groups.len() as u32);
            let with_room = if taken > 0 { groups.last_mut() } else { None };
            let Some(group) = with_room else {
                let line =
                    unopened.next().ok_or_else(|| too_many_hosts(rules, members, &groups))?;
                open(line, &mut groups)?;
                continue;
            };
            let first_port = group.ports();
            let ports = u128::from(taken) * u128::from(nics.count.value);
            check_size(0, u128::from(first_port) + ports, run.line.count.span)?;
            stretches[index].push(Stretch { first_host: placed, group: number - 1, first_port });
            append_lanes(&mut group.places, ports as u32, nics.speed.value);
            group.hosts += taken;
            placed += taken;
        }
    }
    // Groups that are declared are built, even if no host is left for them.
    if rules.count.is_some() {
        unopened.try_for_each(|line| open(line, &mut groups))?;
    }
    Ok(Filling { groups, stretches })
}

fn open(rules: &DragonflyGroup, groups: &mut Vec<Group>) -> Result<(), Diagnostic> {
    let first_switch = groups.last().map_or(0, |last| last.first_switch + last.switches);
    let switches = rules.switches.value;
    groups.push(Group { first_switch, switches, places: Vec::new(), hosts: 0, rules: *rules });
    let count = groups.len() as u128;
    check_size((first_switch + switches).into(), count * (count - 1) / 2, rules.switches.span)
}

/// For a group that must take `wanted` more hosts with these NICs, and has room for `fitting`.
fn overfull(
    rules: &model::Dragonfly,
    group: &Group,
    nics: &HostPorts,
    wanted: u32,
    fitting: u32,
) -> Diagnostic {
    let (switches, down, each) = (group.switches, rules.down.value, nics.count.value);
    let needed = u64::from(group.ports()) + u64::from(wanted) * u64::from(each);
    let available = u64::from(switches) * u64::from(down);
    let sum = match group.hosts + wanted {
        hosts if u64::from(hosts) * u64::from(each) == needed => format!("{hosts} x {each}"),
        _ => format!("{} + {wanted} x {each}", group.ports()),
    };
    let message = format!(
        "a group needs {sum} = {needed} host ports, but its switches have {switches} x {down} = {available}"
    );
    let stated = group.rules.hosts.map_or(nics.count.span, |hosts| hosts.span);
    Diagnostic::error("capacity::ports", message)
        .label(stated, format!("needs {needed}"))
        .label(rules.down.span, format!("{down} on each switch"))
        .shortage(needed, available)
        .help(format!("such a group holds {}", words::count(group.hosts + fitting, "host")))
}

fn too_many_hosts(rules: &model::Dragonfly, members: &Members, groups: &[Group]) -> Diagnostic {
    let wanted: u32 = members.runs.iter().map(|run| run.count()).sum();
    let held: u32 = groups.iter().map(|group| group.hosts).sum();
    let (mut left, mut in_open_domain) = (held, 0);
    for run in &members.runs {
        let taken = left.min(run.count());
        left -= taken;
        if run.is(Role::Active) && taken > 0 {
            in_open_domain = (run.domain_phase + taken) % run.system().hosts_per_domain();
        }
    }
    let has_slots = members.runs.iter().any(|run| run.is(Role::Empty));
    let hosts = if has_slots { "hosts and slots" } else { "hosts" };
    let groups = words::count(groups.len() as u64, "group");
    let message = format!("there are {wanted} {hosts}, but {groups} hold {held}");
    Diagnostic::error("capacity::ports", message)
        .labels(rules.count.map(|count| (count.span, format!("room for {held} {hosts}"))))
        .labels(members.size_labels())
        .shortage(wanted, held)
        .help(format!("this fabric holds at most {} {hosts}; add groups", held - in_open_domain))
}
