//! Which device of some dumps is which.
//!
//! | The dumps have | The network has |
//! |---|---|
//! | Two records with one GUID | One switch or adapter |
//! | The adapters `gpu1 mlx5_0` and `GPU1.example.org mlx5_1` | One host, gpu1, with two NICs |
//! | `n1.rack1` and `n1.rack2` | Two hosts, which keep their domains |
//! | Two adapters called `ubuntu mlx5_0` | Two NICs without a host |
//! | The file `leaf1.json`, and a neighbour `leaf1.example.org` | One switch |
//! | Neighbours called `cumulus`, with two chassis ids | Two switches |
//!
//! A name in a plan is only a label, and always stays whole.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use indexmap::{IndexMap, IndexSet};

use super::agreement::require_agreement;
use super::dump::{Claim, Dump, LinkEnd, Node, NodeKind, Port, Tool};
use super::listings::{Identity, Listing, Reports};
use super::names::{Interface, host_and_device, is_placeholder, short_key, short_name};
use super::network::{Cable, End, Host, HostId, Network, Nic, Switch, SwitchId};
use super::roles::{self, Declared, Evidence, NothingDeclared, Role, is_management_port};
use crate::diagnostic::{Diagnostic, words};
use crate::units::natural_order;

type Map<K, V> = IndexMap<K, V, RandomState>;

/// Knows which names need their domains.
struct Names {
    ambiguous: HashSet<String>,
}

impl Network {
    /// An error means that the dumps cannot be of one fabric at one time.
    pub fn new(dumps: &[&Dump], declared: &dyn Declared) -> Result<Self, Diagnostic> {
        require_agreement(dumps)?;
        let listings: Vec<_> = dumps.iter().map(|dump| Listing::new(dump, declared)).collect();
        let mut network = Self::default();
        let identities = network.add_devices(&listings, declared);
        network.note_doubts(&listings);
        network.add_cables(&listings, &identities);
        network.connect();
        network.forget_repeated_names();
        Ok(network)
    }

    /// Without a declaration to go by, and with the planes of each XDR switch as one.
    pub fn undeclared(dumps: &[Dump]) -> Result<Self, Diagnostic> {
        let mut network = Self::new(&Vec::from_iter(dumps), &NothingDeclared)?;
        network.join_chips(Switch::is_plane);
        Ok(network)
    }

    /// By dump and node.
    fn add_devices<'a>(
        &mut self,
        listings: &[Listing<'a>],
        declared: &dyn Declared,
    ) -> Vec<Vec<Identity<'a>>> {
        let names = Names::new(listings);
        let chassis = Chassis::new(listings, &names, declared);
        let mut switch_with = Map::<(String, &str), SwitchId>::default();
        let mut host_with = Map::<String, HostId>::default();
        let mut identities = Vec::new();
        for &Listing { dump, .. } in listings {
            let mut of_dump = Vec::new();
            for (nth, node) in dump.nodes.iter().enumerate() {
                let is_chassis = matches!(node.kind, NodeKind::Chassis(_));
                let is_listed = dump.one_sided == 0 && (dump.tool != Tool::Lldp || nth == 0);
                let (full_name, adapter) = match node.kind {
                    NodeKind::Adapter | NodeKind::Router => host_of_adapter(node),
                    _ => (node.name.as_str(), ""),
                };
                let name = names.name(dump, node, full_name);
                let key = name.to_lowercase();
                let is_switch = matches!(node.kind, NodeKind::Switch { .. })
                    || is_chassis && chassis.roles[&key] == Role::Switch;
                of_dump.push(if is_switch {
                    // Among chassis, the id matters only where switches still have their factory name.
                    let id =
                        if is_chassis && !chassis.shared.contains(&key) { "" } else { &node.id };
                    let new = || self.switches.push(new_switch(node, name));
                    let id = *switch_with.entry((key, id)).or_insert_with(new);
                    self.switches[id].learn_from(node, is_listed.then_some(dump.tool));
                    Identity::Switch(id)
                } else if is_placeholder(name) && !dump.tool.writes_plans() {
                    Identity::Unnamed { id: &node.id }
                } else {
                    let (name, full_name) = (name.to_owned(), full_name.to_owned());
                    let new = || self.hosts.push(Host { name, full_name, ..Host::default() });
                    let host = *host_with.entry(key).or_insert_with(new);
                    // Discovery lists only those ports of an adapter through which it arrived.
                    self.hosts[host].is_listed |= is_listed && is_chassis;
                    Identity::Host { host, adapter }
                });
            }
            identities.push(of_dump);
        }
        self.sort_devices(&mut identities);
        identities
    }

    fn sort_devices(&mut self, identities: &mut [Vec<Identity>]) {
        let switch_ids = sort(&mut self.switches, |switch| [&switch.name, &switch.id]);
        let host_ids = sort(&mut self.hosts, |host| [&host.name, &host.full_name]);
        for identity in identities.iter_mut().flatten() {
            match identity {
                Identity::Switch(switch) => *switch = switch_ids[*switch],
                Identity::Host { host, .. } => *host = host_ids[*host],
                Identity::Unnamed { .. } => {}
            }
        }
        let mut bearers = HashMap::<String, u32>::default();
        for switch in &self.switches {
            *bearers.entry(switch.name.to_lowercase()).or_default() += 1;
        }
        // Two chassis of one name cannot be told apart.
        let mut shared_chassis = HashSet::default();
        for switch in &mut self.switches {
            switch.shares_name = bearers[&switch.name.to_lowercase()] > 1;
            if switch.shares_name {
                shared_chassis.extend(switch.chassis.clone());
            }
        }
        for switch in &mut self.switches {
            switch.chassis.take_if(|chassis| shared_chassis.contains(chassis));
        }
    }

    fn add_cables(&mut self, listings: &[Listing], identities: &[Vec<Identity>]) {
        let reports = Reports::new(listings, identities);
        let most_links = listings.iter().map(|listing| listing.links.len()).max();
        // The keys are large, and this set stores them in sequence, which spares the cache.
        let mut known =
            IndexSet::with_capacity_and_hasher(most_links.unwrap_or(0), RandomState::default());
        let mut management_cables = 0u64;
        let is_out_of_band = |(identity, port): (Identity, &Port)| {
            matches!(identity, Identity::Switch(_)) && port.name().is_some_and(is_management_port)
        };
        for (nth, Listing { dump, links }) in listings.iter().enumerate() {
            let tool = dump.tool;
            for link in links {
                let mut ends = link.ends.each_ref().map(|end| (identities[nth][end.node], end));
                ends.sort_by_key(|&(identity, end)| (identity, &end.port));
                let pair = ends.map(|(identity, _)| identity);
                if tool == Tool::Lldp && !reports.is_heard(nth, pair) {
                    continue;
                }
                // Dumps overlap where they start in one plane, and a switch lists a loop twice.
                let sockets = ends.map(|(identity, end)| (identity, &end.port));
                if !known.insert(sockets) {
                    continue;
                }
                for (identity, port) in sockets {
                    if let Identity::Switch(switch) = identity {
                        self.switches[switch].ports_in_use.push(port.clone());
                    }
                }
                // A switch that a management port leads to is for management.
                if let Some(side) = sockets.into_iter().position(is_out_of_band) {
                    if let Identity::Switch(far) = pair[1 - side] {
                        self.switches[far].is_for_management = true;
                    }
                    management_cables += 1;
                    continue;
                }
                let is_disputed = tool == Tool::Lldp && reports.is_disputed(pair, link);
                let ends = ends.map(|(identity, end)| self.new_end(identity, dump, end));
                self.cables.push(Some(Cable { ends, rate: link.rate, tool, is_disputed }));
            }
        }
        for switch in &mut self.switches {
            switch.ports_in_use.sort_unstable();
        }
        if management_cables > 0 {
            let cables = words::count(management_cables, "cable");
            self.notes.push(format!("left out: {cables} of switches' management ports"));
        }
    }

    /// For the cable that is added next.
    fn new_end(&mut self, identity: Identity, dump: &Dump, end: &LinkEnd) -> End {
        let node = &dump.nodes[end.node];
        let (host, adapter) = match identity {
            Identity::Switch(switch) => return End::Switch(switch, end.port.clone()),
            Identity::Host { host, adapter } => (Some(host), adapter),
            Identity::Unnamed { .. } => (None, ""),
        };
        let interface = match &end.port {
            Port::Number(port) => Interface { device: adapter.into(), port: *port },
            Port::Name(name) | Port::Label(name) => Interface { device: name.clone(), port: 1 },
        };
        // The id of a chassis is no NIC's, but an unnamed host has nothing else.
        let is_whole_host = host.is_some() && matches!(node.kind, NodeKind::Chassis(_));
        let [id, description] = if is_whole_host { ["", ""] } else { [&*node.id, &*node.name] };
        End::Nic(self.nics.push(Nic {
            host,
            interface,
            id: id.to_owned(),
            description: description.to_owned(),
            cable: self.cables.next_idx(),
            switch: None,
        }))
    }

    /// Two NICs of a host cannot have one name. Such adapters are those of cloned hosts, and lose their
    /// host. Such names from LLDP only describe the card, and are dropped.
    fn forget_repeated_names(&mut self) {
        let mut repeated = Vec::new();
        for host in &self.hosts {
            for alike in host.nics.chunk_by(|&a, &b| self[a].interface == self[b].interface) {
                if alike.len() > 1 && !self[alike[0]].interface.device.is_empty() {
                    repeated.extend_from_slice(alike);
                }
            }
        }
        let mut clones = Vec::new();
        for &nic in &repeated {
            let nic = &mut self.nics[nic];
            nic.interface.device = "".into();
            if !nic.description.is_empty() {
                nic.host = None;
                clones.push(words::quote(&nic.description));
            }
        }
        if let Some(example) = clones.first() {
            self.notes.push(format!(
                "{} adapters share their description, such as {example}, so they count as unnamed",
                clones.len()
            ));
        }
        if !repeated.is_empty() {
            self.connect();
        }
    }

    fn note_doubts(&mut self, listings: &[Listing]) {
        let mut shared_ports = 0;
        for Listing { dump, links } in listings {
            let file = &dump.file;
            if dump.warnings > 0 {
                let warnings = words::count(dump.warnings, "warning");
                self.notes
                    .push(format!("{file} holds {warnings}: what did not answer is not in it"));
            }
            if dump.one_sided > 0 {
                let cables = words::count(dump.one_sided, "cable");
                self.notes.push(format!(
                    "{file} is cut or an excerpt, with {cables} listed at one end only: it shows \
                     none to be missing"
                ));
            }
            if let Some(caveat) = &dump.caveat {
                self.notes.push(format!("{file} {caveat}"));
            }
            shared_ports += (dump.links.len() - links.len()) as u64;
        }
        if shared_ports > 0 {
            let neighbours = words::count(shared_ports, "LLDP neighbour");
            self.notes.push(format!("left out: {neighbours} on a port that has another"));
        }
    }
}

/// Sorts by name, and gives the new id for each old one.
fn sort<I: index_vec::Idx, T: Default>(
    devices: &mut IndexVec<I, T>,
    names: impl Fn(&T) -> [&String; 2],
) -> IndexVec<I, I> {
    let mut order: Vec<I> = devices.indices().collect();
    order.sort_by_cached_key(|&id| names(&devices[id]).map(|name| natural_order(name)));
    let mut new_ids: IndexVec<I, I> = devices.indices().collect();
    let mut sorted = IndexVec::new();
    for old in order {
        new_ids[old] = sorted.push(std::mem::take(&mut devices[old]));
    }
    *devices = sorted;
    new_ids
}

/// The host and the device, which are empty if its description names no host.
fn host_of_adapter(node: &Node) -> (&str, &str) {
    if node.name == node.id { ("", "") } else { host_and_device(&node.name).unwrap_or_default() }
}

fn new_switch(node: &Node, name: &str) -> Switch {
    let name = node.chip.as_ref().map_or(name.to_owned(), |chip| format!("{name}/{chip}"));
    Switch {
        full_name: if node.chip.is_some() { name.clone() } else { node.name.clone() },
        name,
        model: node.model.clone(),
        chassis: node.chip.is_some().then(|| node.name.clone()),
        ..Switch::default()
    }
}

impl Switch {
    fn learn_from(&mut self, node: &Node, listed_by: Option<Tool>) {
        if self.id.is_empty() {
            self.id.clone_from(&node.id);
        }
        if let NodeKind::Switch { ports } = node.kind {
            self.ports = self.ports.max(ports);
        }
        self.listed_by = self.listed_by.or(listed_by);
        self.is_for_management |= node.kind == NodeKind::Chassis(Claim::ManagementSwitch);
    }
}

impl Names {
    fn new(listings: &[Listing]) -> Self {
        let mut first_with = HashMap::default();
        let mut ambiguous = HashSet::default();
        for Listing { dump, .. } in listings {
            // The name of a file may have any ending.
            for node in &dump.nodes[usize::from(dump.tool == Tool::Lldp)..] {
                let name = node.name.split(char::is_whitespace).next().unwrap_or_default();
                if short_name(name) != name
                    && !first_with.entry(short_key(name)).or_insert(name).eq_ignore_ascii_case(name)
                {
                    ambiguous.insert(short_key(name));
                }
            }
        }
        ambiguous.retain(|name| !is_placeholder(name));
        Self { ambiguous }
    }

    /// `full_name` is that of the node, or of its host.
    fn name<'n>(&self, dump: &Dump, node: &Node, full_name: &'n str) -> &'n str {
        let is_label = dump.tool.writes_plans() || matches!(node.kind, NodeKind::Switch { .. });
        let is_ambiguous =
            !self.ambiguous.is_empty() && self.ambiguous.contains(&short_key(full_name));
        if is_label || is_ambiguous { full_name } else { short_name(full_name) }
    }
}

/// The devices of LLDP and of plans, by their names in lower case.
struct Chassis {
    roles: HashMap<String, Role>,
    /// The names that several ids go by.
    shared: HashSet<String>,
}

impl Chassis {
    fn new(listings: &[Listing], names: &Names, declared: &dyn Declared) -> Self {
        let mut devices = Map::<String, Evidence>::default();
        let mut first_ids = HashMap::default();
        let mut shared = HashSet::default();
        for Listing { dump, links } in listings {
            let mut positions = Vec::new();
            for node in &dump.nodes {
                let NodeKind::Chassis(claim) = node.kind else { continue };
                let key = names.name(dump, node, &node.name).to_lowercase();
                if !node.id.is_empty()
                    && *first_ids.entry(key.clone()).or_insert(&node.id) != &node.id
                {
                    shared.insert(key.clone());
                }
                let entry = devices.entry(key);
                positions.push(entry.index());
                let device = entry.or_default();
                device.declared = device.declared.or_else(|| declared.role_of(&node.name));
                device.claim = device.claim.max(claim);
            }
            if dump.tool == Tool::Infiniband {
                continue;
            }
            for [near, far] in links.iter().flat_map(|link| link.both_ways()) {
                let device = &mut devices[positions[near.node]];
                device.ports.extend(near.port.name());
                if positions[near.node] != positions[far.node] {
                    device.neighbours.insert(positions[far.node]);
                }
            }
        }
        let (keys, devices): (Vec<_>, Vec<_>) = devices.into_iter().unzip();
        Self { roles: keys.into_iter().zip(roles::assign(&devices, declared)).collect(), shared }
    }
}
