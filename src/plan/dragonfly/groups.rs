//! Fills a dragonfly's groups with hosts, in order.

use crate::diagnostic::{Diagnostic, words};
use crate::model;
use crate::plan::nics::HostNics;
use crate::plan::{Members, graph};

#[derive(Clone, Copy)]
pub struct Group {
    pub first_switch: u32,
    pub switches: u32,
    /// NIC ports cabled or kept for empty slots.
    pub ports: u32,
}

/// Consecutive hosts of one run that lie in one group.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first_host: u32,
    pub group: u32,
    pub first_port: u32,
}

/// The groups, and for each run the stretches that its hosts form.
pub fn fill(
    rules: &model::Dragonfly,
    members: &Members,
    nics: &[HostNics],
) -> Result<(Vec<Group>, Vec<Vec<Stretch>>), Diagnostic> {
    let listed =
        rules.groups.iter().flat_map(|line| std::iter::repeat_n(line, line.count as usize));
    let mut listed =
        listed.chain(std::iter::repeat(&rules.usual_group).take_while(|_| rules.groups.is_empty()));
    let (mut groups, mut stretches) = (Vec::<Group>::new(), vec![Vec::new(); nics.len()]);
    let mut open = |groups: &mut Vec<Group>| {
        let Some(line) = listed.next() else { return Ok(None) };
        let first_switch = groups.last().map_or(0, |last| last.first_switch + last.switches);
        groups.push(Group { first_switch, switches: line.switches.value, ports: 0 });
        let (switches, count) = (first_switch + line.switches.value, groups.len() as u128);
        graph::check_size(switches.into(), count * (count - 1) / 2, line.switches.span)
            .map(|()| Some(line))
    };

    // The open group's line, and the hosts in it.
    let (mut current, mut held): (Option<&model::DragonflyGroup>, u32) = (None, 0);
    for (run, nics) in nics.iter().enumerate() {
        let (mut placed, hosts) = (0, members.runs[run].count());
        while placed < hosts {
            let room = |line: &model::DragonflyGroup, group: &Group| {
                let free = u64::from(group.switches) * u64::from(rules.down.value)
                    - u64::from(group.ports);
                let fitting =
                    (free / u64::from(nics.total_ports())).min(crate::limits::COUNT.into()) as u32;
                let wanted =
                    line.hosts.map_or(fitting.max(u32::from(held == 0)), |n| n.value - held);
                if wanted > fitting {
                    Err(overfull(rules, line, nics, held + wanted, held + fitting))
                } else {
                    Ok(wanted.min(hosts - placed))
                }
            };
            let taken =
                current.zip(groups.last()).map_or(Ok(0), |(line, group)| room(line, group))?;
            if taken == 0 {
                let is_last = rules.count.is_some_and(|count| groups.len() as u32 == count.value);
                let placed_before: u32 = members.runs[..run].iter().map(|run| run.count()).sum();
                let next = if is_last { None } else { open(&mut groups)? };
                current = Some(next.ok_or_else(|| {
                    too_many_hosts(rules, members, groups.len(), placed_before + placed)
                })?);
                held = 0;
                continue;
            }
            let group = groups.len() - 1;
            stretches[run].push(Stretch {
                first_host: placed,
                group: group as u32,
                first_port: groups[group].ports,
            });
            let ports = u128::from(groups[group].ports)
                + u128::from(taken) * u128::from(nics.total_ports());
            graph::check_size(0, ports, members.runs[run].line.count.span)?;
            (groups[group].ports, placed, held) = (ports as u32, placed + taken, held + taken);
        }
    }
    // Groups that are declared are built, even if no host is left for them.
    let declared = rules.count.map_or(0, |count| count.value as usize);
    while groups.len() < declared && open(&mut groups)?.is_some() {}
    Ok((groups, stretches))
}

fn overfull(
    rules: &model::Dragonfly,
    line: &model::DragonflyGroup,
    nics: &HostNics,
    hosts: u32,
    fitting: u32,
) -> Diagnostic {
    let (switches, down, each) = (line.switches.value, rules.down.value, nics.total_ports());
    let (needed, available) =
        (u64::from(hosts) * u64::from(each), u64::from(switches) * u64::from(down));
    let message = format!(
        "a group needs {hosts} x {each} = {needed} host ports, but its switches have {switches} x {down} = {available}"
    );
    Diagnostic::error("capacity::ports", message)
        .label(line.hosts.map_or(nics.count.span, |hosts| hosts.span), format!("needs {needed}"))
        .label(rules.down.span, format!("{down} on each switch"))
        .number("needed", needed)
        .number("available", available)
        .help(format!("such a group holds {}", words::count(fitting, "host")))
}

fn too_many_hosts(
    rules: &model::Dragonfly,
    members: &Members,
    groups: usize,
    held: u32,
) -> Diagnostic {
    let hosts: u32 = members.runs.iter().map(|run| run.count()).sum();
    let message = format!(
        "there are {hosts} hosts, but {} hold {held}",
        words::count(groups as u64, "group")
    );
    Diagnostic::error("capacity::ports", message)
        .labels(rules.count.map(|count| (count.span, format!("room for {held} hosts"))))
        .labels(members.size_labels())
        .number("needed", hosts)
        .number("available", held)
        .help(format!("this fabric holds at most {held} hosts; add groups"))
}
