//! Cables that a `link` node puts into the NIC ports of a host.

use foldhash::HashMap;

use super::pairing::Pairing;
use super::too_fast;
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::topology::{DeviceId, Endpoint, Link, Members, SiteNames};
use crate::units::{Hostlist, Rate};

/// Gives out each port of each host once.
pub struct HostSockets<'a> {
    members: &'a Members,
    site_names: &'a SiteNames,
    /// By run.
    ports: HashMap<usize, Vec<HostPort>>,
    /// The `link` that has taken each port, by the host's first endpoint and the port's number.
    taken: HashMap<(DeviceId, u32), Span>,
}

struct HostPort {
    name: String,
    speed: Option<Spanned<Rate>>,
    /// The first of the host's endpoints that use it, and how many do.
    first_user: u32,
    users: u32,
}

/// A port that a cable has taken.
pub struct Socket {
    user: DeviceId,
    users: u32,
    number: u32,
    pub speed: Option<Spanned<Rate>>,
}

impl<'a> HostSockets<'a> {
    pub fn new(members: &'a Members, site_names: &'a SiteNames) -> Self {
        Self { members, site_names, ports: HashMap::default(), taken: HashMap::default() }
    }

    /// Takes the ports with these names. `host` is a host's first endpoint.
    pub fn take_named(
        &mut self,
        host: Endpoint,
        names: &Spanned<Hostlist>,
    ) -> Result<Vec<Socket>, Diagnostic> {
        let mut sockets = Vec::new();
        for name in names.value.iter() {
            let host_name = self.host_name(host);
            let ports = self.ports_of(host.run);
            let Some(number) = ports.iter().position(|port| port.name == name) else {
                let message =
                    format!("{host_name} has no interface {} on this fabric", words::quote(&name));
                let help = words::suggest(&name, ports.iter().map(|port| &port.name));
                return Err(names.span.error("graph::end", message).help(help));
            };
            if let Some(earlier) = self.taken.insert((host.id, number as u32), names.span) {
                let what = format!("the cable of {host_name} {name}");
                return Err(Diagnostic::repeated("graph::duplicate", &what, earlier, names.span)
                    .help("a port takes one cable, so link each interface to one switch"));
            }
            sockets.push(self.socket(host, number as u32));
        }
        Ok(sockets)
    }

    /// Takes the first ports that are free.
    pub fn take_free(
        &mut self,
        host: Endpoint,
        count: u32,
        link: Span,
    ) -> Result<Vec<Socket>, Diagnostic> {
        let ports = self.ports_of(host.run).len() as u32;
        let free = (0..ports).filter(|&number| !self.taken.contains_key(&(host.id, number)));
        let numbers: Vec<u32> = free.take(count as usize).collect();
        if numbers.len() < count as usize {
            let name = self.host_name(host);
            let ports = words::count(ports, "port");
            let message = format!("{name} has more links than the {ports} of its NICs");
            return Err(link.error("capacity::ports", message).help("remove links, or add NICs"));
        }
        self.taken.extend(numbers.iter().map(|&number| ((host.id, number), link)));
        Ok(numbers.into_iter().map(|number| self.socket(host, number)).collect())
    }

    fn host_name(&self, host: Endpoint) -> String {
        self.members.runs[host.run].host_name(host.host)
    }

    fn socket(&mut self, host: Endpoint, number: u32) -> Socket {
        let port = &self.ports_of(host.run)[number as usize];
        Socket { user: host.id.plus(port.first_user), users: port.users, number, speed: port.speed }
    }

    fn ports_of(&mut self, index: usize) -> &[HostPort] {
        let run = &self.members.runs[index];
        self.ports.entry(index).or_insert_with(|| {
            let mut ports = Vec::new();
            for nics in run.nics() {
                let pairing = Pairing::new(run.system(), nics);
                let mut first_users = vec![0; nics.count.value as usize];
                for local in (0..run.system().endpoints()).step_by(pairing.sharers as usize) {
                    for nic in pairing.nics_of(local) {
                        first_users[nic as usize] = local;
                    }
                }
                for port in 0..nics.total_ports() {
                    ports.push(HostPort {
                        name: self.site_names.interface(index, run, ports.len() as u32),
                        speed: nics.speed,
                        first_user: first_users[(port / nics.ports.value) as usize],
                        users: pairing.sharers,
                    });
                }
            }
            ports
        })
    }
}

impl Socket {
    /// One cable like `template`, from this port.
    pub fn link(&self, template: Link, speed: Spanned<Rate>) -> Result<Link, Diagnostic> {
        if let Some(port) = self.speed
            && speed.value > port.value
        {
            return Err(too_fast(speed, port, "the NIC"));
        }
        Ok(Link {
            from: self.user,
            from_lane: self.number,
            cables: 1,
            sharers: self.users,
            ..template
        })
    }
}

/// Lists the cable of a shared NIC at each of its accelerators, and sorts the links by their starts.
pub fn repeat_for_sharers(links: &mut Vec<Link>) {
    let mut repeats = Vec::new();
    for link in links.iter() {
        for sharer in 1..link.sharers {
            repeats.push(Link { from: link.from.plus(sharer), is_repeat: true, ..*link });
        }
    }
    links.extend(repeats);
    links.sort_by_key(|link| link.from);
}

/// Those of `links`, which are sorted by their starts, that start at `device`.
pub fn starting_at(links: &[Link], device: DeviceId) -> &[Link] {
    let rest = &links[links.partition_point(|link| link.from < device)..];
    &rest[..rest.partition_point(|link| link.from == device)]
}
