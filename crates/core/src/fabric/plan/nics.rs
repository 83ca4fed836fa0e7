//! Which NICs a fabric cables.

use super::pairing::Pairing;
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{Fabric, Nics, Role, Rules, System};
use crate::topology::{ClassId, End, Endpoint, HostGroup, Link, Member, Run, check_size};
use crate::units::Rate;

/// What `nics=` calls a host's group that has no name.
const UNNAMED: &str = "default";

/// The hosts on the fabric.
pub fn select(fabric: &Fabric, hosts: &[HostGroup]) -> Result<Vec<Member>, Diagnostic> {
    let mut selected = Vec::new();
    for group in hosts {
        // A torus links chips to each other, and a graph may.
        let (nic_groups, is_member) = match (&fabric.rules, group.system()) {
            (Rules::Torus(_), _) => (Vec::new(), true),
            (Rules::Graph(_), system) => (groups_of(fabric, system)?, fabric.nics.is_none()),
            (_, system) => (groups_of(fabric, system)?, false),
        };
        if is_member || !nic_groups.is_empty() {
            selected.push(Member::new(group.clone(), nic_groups));
        }
    }
    let active = || hosts.iter().filter(|group| group.is(Role::Active));
    let is_had = |text: &str| active().any(|group| !named(text, group.system()).is_empty());
    if let Some(Spanned { value: text, span }) = &fabric.nics
        && !active().any(|group| position(text, group.system()).is_some())
        && let Some(name) = text.split(',').map(str::trim).find(|name| !is_had(name))
    {
        let known = hosts.iter().flat_map(|group| &group.system().nics).map(name_of);
        let message = format!("no host has a NIC group {}", words::quote(name));
        let help = words::suggest(name, indexmap::IndexSet::<_>::from_iter(known));
        return Err(Diagnostic::error("fabric::nics", message).at(*span).help(help));
    }
    if selected.iter().any(|member| member.group.is(Role::Active)) {
        return Ok(selected);
    }
    let (cause, help) = match active().any(|group| !group.system().nics.is_empty()) {
        true => ("other fabrics name all its groups", "add a `nics` group for this fabric"),
        false => ("has no `nics`", "add `nics count=8 speed=\"400Gbps\"` to the system"),
    };
    Err(Diagnostic::error("fabric::nics", format!("fabric `{}` has no NICs to cable", fabric.name))
        .at(fabric.span)
        .labels(hosts.first().map(|group| (group.system().span, cause.to_owned())))
        .help(help))
}

fn name_of(nics: &Nics) -> &str {
    nics.group.as_deref().unwrap_or(UNNAMED)
}

fn position(name: &str, system: &System) -> Option<usize> {
    let exact = system.nics.iter().position(|nics| nics.group.as_deref() == Some(name));
    exact.or_else(|| system.nics.iter().position(|nics| name_of(nics) == name))
}

/// The groups that a `nics=` names, in the system's order. A group's own name may hold a comma.
fn named(text: &str, system: &System) -> Vec<usize> {
    let listed = || text.split(',').filter_map(|name| position(name.trim(), system)).collect();
    let groups: std::collections::BTreeSet<_> =
        position(text, system).map_or_else(listed, |group| [group].into());
    Vec::from_iter(groups)
}

pub fn groups_of(fabric: &Fabric, system: &System) -> Result<Vec<usize>, Diagnostic> {
    if let Some(text) = &fabric.nics {
        return Ok(named(&text.value, system));
    }
    let claimed: Vec<_> = fabric.claimed.iter().flat_map(|text| named(text, system)).collect();
    let free: Vec<_> = (0..system.nics.len()).filter(|group| !claimed.contains(group)).collect();
    match free.iter().find(|&&group| system.nics[group].group.is_none()) {
        Some(&unnamed) => Ok(vec![unnamed]),
        None if free.len() <= 1 => Ok(free),
        None => {
            let groups = words::list(free.iter().map(|&group| name_of(&system.nics[group])));
            let message = format!("fabric `{}` does not say which NICs it cables", fabric.name);
            let error =
                fabric.span.error("fabric::nics", message).label(system.span, "has several groups");
            Err(error.help(format!("add `nics=` with one of: {groups}")))
        }
    }
}

/// One group of a host's NICs on a fabric.
#[derive(Clone)]
pub struct HostNics {
    pub count: Spanned<u32>,
    pub ports: Spanned<u32>,
    pub speed: Spanned<Rate>,
    /// The host's ports on this fabric that belong to earlier groups.
    pub first_port: u32,
    pub serves_host: bool,
    pairing: Pairing,
}

impl HostNics {
    /// Each of a run's groups. `link_speed` is the rate of the cables, where it is not simply the NIC's.
    pub fn of(run: &Run, link_speed: Option<Spanned<Rate>>) -> Result<Vec<Self>, Diagnostic> {
        let mut next_port = 0;
        let group = |nics: &Nics| {
            if let Some((link, port)) =
                link_speed.zip(nics.speed).filter(|(l, p)| l.value > p.value)
            {
                return Err(too_fast(link, port, "the NIC"));
            }
            let speed = link_speed.or(nics.speed).ok_or_else(|| {
                let message = "these NICs are cabled, but lack a `speed=`";
                let help = "give the rate of each port, such as speed=\"400Gbps\"";
                nics.span.error("schema::missing", message).help(help)
            })?;
            let first_port = next_port;
            next_port += nics.total_ports();
            let pairing = Pairing::new(run.system(), nics);
            // Each accelerator of a team is linked to each of its NICs.
            if pairing.nics_of(0).count() > 1 {
                let ports = u128::from(run.count()) * u128::from(nics.total_ports());
                check_size(0, ports * u128::from(pairing.sharers), run.line.count.span)?;
            }
            let Nics { count, ports, serves_host, .. } = *nics;
            Ok(Self { count, ports, speed, first_port, serves_host, pairing })
        };
        run.nics().map(group).collect()
    }

    pub fn total_ports(&self) -> u32 {
        self.count.value * self.ports.value
    }

    /// Appends a link for each port of this group that serves `endpoint`. `cable` makes it from the
    /// port's number within the group.
    #[inline(always)]
    pub fn links(&self, endpoint: &Endpoint, out: &mut Vec<Link>, cable: impl Fn(u32) -> Link) {
        let (sharers, ports) = (self.pairing.sharers, self.ports.value);
        let is_repeat = sharers > 1 && !endpoint.local.is_multiple_of(sharers);
        for nic in self.pairing.nics_of(endpoint.local) {
            out.extend((nic * ports..(nic + 1) * ports).map(|port| Link {
                from: endpoint.id,
                from_lane: self.first_port + port,
                sharers,
                is_repeat,
                ..cable(port)
            }));
        }
    }
}

/// All the groups of a host, for a fabric that gives it consecutive places at one rate.
pub struct HostPorts {
    pub count: Spanned<u32>,
    pub speed: Spanned<Rate>,
    groups: Vec<HostNics>,
}

impl HostPorts {
    pub fn of(run: &Run) -> Result<Self, Diagnostic> {
        let groups = HostNics::of(run, None)?;
        let speed = groups[0].speed;
        if let Some(other) = groups.iter().find(|other| other.speed.value != speed.value) {
            let message = "this fabric takes the NICs of one host at one rate";
            let help = "give the groups one `speed=`, or use a `clos` fabric";
            return Err(other.speed.span.error("fabric::nics", message).at(speed.span).help(help));
        }
        Ok(Self { count: groups[0].count.span.holding(run.nic_ports()), speed, groups })
    }

    /// Appends the links of `endpoint`. `far_end` takes a port's number within the host.
    #[inline(always)]
    pub fn links(
        &self,
        endpoint: &Endpoint,
        class: ClassId,
        out: &mut Vec<Link>,
        far_end: impl Fn(u32) -> End,
    ) {
        for nics in &self.groups {
            nics.links(endpoint, out, |port| {
                let to = far_end(nics.first_port + port);
                Link::new(endpoint.id.lane(0), to, 1, class, self.speed.value)
            });
        }
    }
}

pub fn too_fast(link: Spanned<Rate>, port: Spanned<Rate>, device: &str) -> Diagnostic {
    let (wanted, offered) = (link.value, port.value);
    let message = format!("a link of {wanted} is faster than the {offered} ports of {device}");
    Diagnostic::error("capacity::speed", message)
        .label(link.span, format!("the link runs at {wanted}"))
        .label(port.span, format!("a port carries {offered}"))
        .number("link_bps", wanted.0 as u64)
        .number("port_bps", offered.0 as u64)
        .help(format!("run the link at speed=\"{offered}\" or less, or use faster ports"))
}
