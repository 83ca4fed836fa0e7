//! Gives each link of an explicit graph its lanes, and finds what each switch and host carries.

use foldhash::{HashMap, HashSet};

use super::Explicit;
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{self, Nics, Role};
use crate::plan::ports::{Lanes, PackedPorts, append_lanes, by_rate, count_lanes};
use crate::plan::{Site, too_fast};
use crate::topology::{DeviceId, LinkRole, Load, Run};
use crate::units::Rate;

/// The links of a switch or of a whole host, in the order of their lanes.
type Carried = Vec<Lanes>;

fn fastest(carried: &Carried) -> Option<Rate> {
    carried.iter().map(|lanes| lanes.rate).max()
}

/// Where each rate is first stated.
type Speeds = HashMap<Rate, Spanned<Rate>>;

/// The links of `pinned_hosts`, by their first endpoints, name their ports and keep them.
pub fn assign(
    graph: &mut Explicit,
    rules: &model::Graph,
    pinned_hosts: &HashSet<DeviceId>,
    site: &Site,
) -> Result<(), Diagnostic> {
    let members = site.members;
    let first_standby = graph.first_standby();
    let switch_or_host = |id: DeviceId| match id.0.checked_sub(first_standby.0) {
        Some(nth) => members.standby_endpoint(id, nth).first_of_host().id,
        None if id.0 < members.endpoints => members.endpoint(id).first_of_host().id,
        None => id,
    };
    let mut carried =
        vec![Carried::default(); first_standby.plus(members.standby_endpoints).index()];
    for link in &mut graph.links {
        for (end, lane) in [(link.from, &mut link.from_lane), (link.to, &mut link.to_lane)] {
            let device = switch_or_host(end);
            let lanes = &mut carried[device.index()];
            if !pinned_hosts.contains(&device) {
                *lane = count_lanes(lanes);
            }
            append_lanes(lanes, link.cables, link.rate);
        }
        if let Some(tier) = site.classes[link.class.index()].tier
            && link.from < first_standby
            && link.from != link.to
        {
            graph.tiers[tier].cables.add(link.rate, link.cables.into());
        }
    }

    let speeds: Speeds =
        rules.links.iter().rev().map(|line| (line.speed.value, line.speed)).collect();
    for tier in 0..graph.starts.len() {
        let first = graph.first_switch.plus(graph.starts[tier]).index();
        let switches = &carried[first..][..graph.tiers[tier].switches as usize];
        find_fullest(graph, tier, switches, &speeds);
    }
    for run in members.runs.iter().filter(|run| !run.is(Role::Empty)) {
        let before = if run.is(Role::Standby) { first_standby } else { DeviceId(0) };
        for host in 0..run.count() {
            let first = before.plus(run.first_endpoint + host * run.system().endpoints());
            if !pinned_hosts.contains(&first) {
                check_host(run, host, &carried[first.index()], &speeds, site)?;
            }
        }
    }
    Ok(())
}

fn find_fullest(graph: &mut Explicit, tier: usize, switches: &[Carried], speeds: &Speeds) {
    let Some(fastest) = switches.iter().filter_map(fastest).max() else { return };
    let most = switches.iter().map(|lanes| count_lanes(lanes)).max().unwrap_or(0);
    let mut fullest = Load::uniform(LinkRole::Any, most.into(), speeds[&fastest]);
    if let Some(model) = graph.tiers[tier].model.as_deref() {
        let loads = switches.iter().map(|lanes| Load { links: by_rate(lanes), ..fullest.clone() });
        let packed = loads.max_by_key(|load| load.ports(Some(model))).expect("one has a link");
        if packed.ports(Some(model)) < fullest.ports(Some(model)) {
            fullest = packed;
            graph.packed[tier] =
                switches.iter().map(|lanes| PackedPorts::new(model, lanes)).collect();
        }
    }
    graph.tiers[tier].loads = vec![fullest];
}

/// A standby host must have a link, and where a system declares NICs, its links must fit them.
fn check_host(
    run: &Run,
    host: u32,
    carried: &Carried,
    speeds: &Speeds,
    site: &Site,
) -> Result<(), Diagnostic> {
    let needed = count_lanes(carried);
    if needed == 0 && run.is(Role::Standby) {
        let name = run.host_name(host);
        let end = if run.system().endpoints() == 1 { name.clone() } else { format!("{name}-acc0") };
        let message = format!("the standby host {name} has no link on fabric `{}`", site.name);
        let help = format!("cable it by name, as in `link {end} SWITCH`, or remove it");
        return Err(run.line.span.error("capacity::standby", message).help(help));
    }
    if run.nic_ports() == 0 {
        return Ok(());
    }
    let slowest = run.nics().filter_map(|nics| nics.speed).min_by_key(|speed| speed.value);
    if let Some((link, port)) = fastest(carried).zip(slowest)
        && link > port.value
    {
        return Err(too_fast(speeds[&link], port, "the NIC"));
    }
    let available = run.nic_ports();
    if needed <= available {
        return Ok(());
    }
    let name = run.host_name(host);
    let ports = words::count(available, "port");
    let message = format!("{name} has {needed} links, but its NICs have {ports}");
    let size =
        |nics: &Nics| format!("{} x {}", nics.count.value, words::count(nics.ports.value, "port"));
    Err(Diagnostic::error("capacity::ports", message)
        .at(site.span)
        .labels(run.nics().map(|nics| (nics.span, size(nics))))
        .shortage(needed, available)
        .help("remove links, or add NICs"))
}
