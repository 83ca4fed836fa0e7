//! What is known of a site from its names alone.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::numbering::{Numbering, family};
use super::port_names::PortNames;
use crate::observe::cabling::{End, HostId, Interface, Network, NicId, Port, Switch, Tool};
use crate::units::{is_plain_name, tally, usual};

/// Hosts are a minority if those of another name have so many times their cables.
const MINORITY_FACTOR: usize = 3;
/// A minority with fewer cables than this has no pattern from which one host could depart.
const FEWEST_FOR_A_PATTERN: usize = 64;
/// An `HCA-n` is a stray if the commonest of them is seen so many times as often.
const STRAY_FACTOR: u32 = 4;

pub struct Facts {
    /// A plan has no faults, and lists the hosts that are off too.
    pub is_plan: bool,
    /// If most adapters name no host, each counts as one, under its GUID.
    pub has_host_names: bool,
    pub fabric_name: &'static str,
    pub port_names: Option<PortNames>,
    /// In the style of most hosts. NICs without a name have a mark that no declaration can hold.
    pub interfaces: IndexVec<NicId, String>,
    standing: IndexVec<HostId, Standing>,
    /// Such as `gpu`.
    pub commonest_family: String,
    pub numbering: Numbering,
    /// In lower case.
    host_names: HashSet<String>,
}

/// How many cables the hosts of one name have. Beside gpu[001-512], oss[01-40] are a minority, and
/// login[1-2] are a handful.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Majority,
    Minority,
    Handful,
}

/// Puts adapters under their GUIDs, where their hosts' names cannot be written or most have none.
/// Gives whether the hosts keep their names.
pub fn name_hosts(network: &mut Network) -> bool {
    let mut unnamed = Vec::new();
    let mut unwritable = Vec::new();
    for &nic in network.switches.iter().flat_map(|switch| &switch.nics) {
        match network[nic].host {
            _ if !is_plain_name(&network[nic].id) => {}
            None => unnamed.push(nic),
            Some(host) if !is_plain_name(&network[host].name) => unwritable.push(nic),
            Some(_) => {}
        }
    }
    let all: usize = network.switches.iter().map(|switch| switch.nics.len()).sum();
    let has_names = 2 * (unnamed.len() + unwritable.len()) <= all;
    if !has_names {
        unwritable.append(&mut unnamed);
        unwritable.sort_by_key(|&nic| &network[network[nic].cable].ends[1]);
    }
    if !unwritable.is_empty() {
        network.name_by_ids(&unwritable);
    }
    has_names
}

impl Facts {
    pub fn new(network: &Network, has_host_names: bool) -> Self {
        let tools = network.cables().map(|(_, cable)| cable.tool);
        let is_infiniband = tools.clone().all(|tool| tool == Tool::Infiniband);
        let ends = network.cables().flat_map(|(_, cable)| &cable.ends);
        let ports =
            ends.filter_map(|end| if let End::Switch(_, port) = end { port.name() } else { None });
        let standing = standings(network, has_host_names);
        let numbered = network.hosts.indices().filter(|&host| standing[host] != Standing::Handful);
        let cabled = network.hosts.iter().filter(|host| !host.nics.is_empty());
        Self {
            is_plan: tools.clone().all(Tool::writes_plans),
            has_host_names,
            fabric_name: if is_infiniband { "ib" } else { "net" },
            port_names: PortNames::fit(ports),
            interfaces: in_one_style(network),
            numbering: Numbering::new(numbered.map(|host| network[host].name.as_str())),
            standing,
            commonest_family: usual(cabled.map(|host| family(&host.name))).unwrap_or_default(),
            host_names: network.hosts.iter().map(|host| host.name.to_lowercase()).collect(),
        }
    }

    pub fn is_minority(&self, host: HostId) -> bool {
        self.standing[host] != Standing::Majority
    }

    pub fn is_of_a_handful(&self, host: HostId) -> bool {
        self.standing[host] == Standing::Handful
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.host_names.contains(&name.to_lowercase())
    }

    /// What a declaration can call a switch: its name if that tells it from all else, or its GUID.
    pub fn name_for<'a>(&self, switch: &'a Switch) -> Option<&'a str> {
        let names = [&switch.name, &switch.id].into_iter().skip(switch.shares_name.into());
        names.map(String::as_str).find(|name| is_plain_name(name) && !self.has_host(name))
    }

    /// From 0.
    pub fn position(&self, port: &Port) -> Option<u32> {
        match port {
            Port::Number(number) => Some(number - 1),
            Port::Name(name) => self.port_names.as_ref()?.position(name),
            Port::Label(_) => None,
        }
    }
}

fn standings(network: &Network, has_host_names: bool) -> IndexVec<HostId, Standing> {
    let families: Vec<_> = network.hosts.iter().map(|host| family(&host.name)).collect();
    let mut cables = HashMap::<&str, usize>::default();
    for (host, family) in network.hosts.iter().zip(&families) {
        *cables.entry(family).or_default() += host.nics.len();
    }
    let most = cables.values().copied().max().unwrap_or(0);
    let standing = |cables: usize| {
        if !has_host_names || MINORITY_FACTOR * cables > most {
            Standing::Majority
        } else if cables >= FEWEST_FOR_A_PATTERN {
            Standing::Minority
        } else {
            Standing::Handful
        }
    };
    families.iter().map(|family| standing(cables[family.as_str()])).collect()
}

/// Renames `HCA-1` to `mlx5_0`, or the like, if other hosts have such a name for every `HCA-n`.
fn in_one_style(network: &Network) -> IndexVec<NicId, String> {
    let interfaces =
        || network.hosts.iter().flat_map(|host| &host.nics).map(|&nic| &network[nic].interface);
    let counts: HashMap<&Interface, u32> = tally(interfaces()).into_iter().collect();
    let family =
        usual(interfaces().filter(|interface| !interface.counts_from_one()).map(Interface::family));
    let mut renames = HashMap::default();
    for &interface in counts.keys().filter(|interface| interface.counts_from_one()) {
        if let Some((family, position)) = family.zip(interface.position()) {
            let device = format!("{family}{position}").into();
            renames.insert(interface, Interface { device, ..*interface });
        }
    }
    let commonest = renames.keys().map(|old| counts[old]).max().unwrap_or(0);
    let is_stray = |old| STRAY_FACTOR * counts[old] <= commonest;
    if !renames.iter().all(|(&old, new)| counts.contains_key(new) || is_stray(old)) {
        renames.clear();
    }

    let mut names = IndexVec::from_vec(vec![String::new(); network.nics.len()]);
    for host in &network.hosts {
        for (nth, &nic) in host.nics.iter().enumerate() {
            let interface = &network[nic].interface;
            names[nic] = renames.get(interface).unwrap_or(interface).as_declared();
            if interface.device.is_empty() {
                names[nic] += &format!(" #{nth}");
            }
        }
    }
    names
}
