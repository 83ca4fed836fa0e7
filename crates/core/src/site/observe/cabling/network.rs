//! The observed graph: each switch, host, NIC port and cable of some dumps once.

use std::ops::Index;

use index_vec::{Idx, IndexVec};
use petgraph::unionfind::UnionFind;

use super::dump::{Port, Tool};
use super::names::Interface;
use crate::units::{Rate, index_type, tally};

index_type!(SwitchId);
index_type!(HostId);
index_type!(NicId);
index_type!(CableId);

/// A part of a network, from `keeping`, has the ids of the whole.
#[derive(Clone, Default)]
pub struct Network {
    /// Switches and hosts are in the natural order of their names.
    pub switches: IndexVec<SwitchId, Switch>,
    pub hosts: IndexVec<HostId, Host>,
    pub nics: IndexVec<NicId, Nic>,
    /// `None` for one that this part leaves out.
    pub(super) cables: IndexVec<CableId, Option<Cable>>,
    /// What makes the dumps less than sure, and what is left out of them.
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Switch {
    /// Without its domain. A chip of a chassis is called like `core1/L33/U1`.
    pub name: String,
    pub full_name: String,
    /// Its GUID or chassis id, and its model. Each is empty where no dump gives it.
    pub id: String,
    pub model: String,
    /// Those that take a cable.
    pub ports: Option<u32>,
    /// The director or XDR switch that it is a chip of.
    pub chassis: Option<String>,
    /// The tool that listed all of its cables, if one did.
    pub listed_by: Option<Tool>,
    pub shares_name: bool,
    /// Whether the out-of-band port of another leads to it, or a plan calls it a management switch.
    pub is_for_management: bool,
    /// Sorted. It has the ports of the cables that a part leaves out, too.
    pub ports_in_use: Vec<Port>,
    pub nics: Vec<NicId>,
    /// Without loops.
    pub trunks: Vec<Trunk>,
}

/// A cable to another switch.
#[derive(Clone)]
pub struct Trunk {
    pub cable: CableId,
    pub far: SwitchId,
    /// At this end, and at the other.
    pub port: Port,
    pub far_port: Port,
    pub rate: Option<Rate>,
}

#[derive(Clone, Default)]
pub struct Host {
    /// Without its domain.
    pub name: String,
    pub full_name: String,
    /// Whether a file lists all of its cables.
    pub is_listed: bool,
    /// In the order of their interfaces.
    pub nics: Vec<NicId>,
}

/// One cabled port of a NIC.
#[derive(Clone)]
pub struct Nic {
    /// `None` if its adapter names no host.
    pub host: Option<HostId>,
    pub interface: Interface,
    /// Its adapter's GUID, and what that calls itself. Each is empty where no dump gives it.
    pub id: String,
    pub description: String,
    pub cable: CableId,
    /// `None` if its cable leads to another NIC.
    pub switch: Option<SwitchId>,
}

#[derive(Clone)]
pub struct Cable {
    /// A NIC comes before a switch, and of two switches the one with the lower id.
    pub ends: [End; 2],
    /// LLDP's is what the port claims, which drivers often get wrong.
    pub rate: Option<Rate>,
    pub tool: Tool,
    /// Whether both ends wrote an LLDP file, and only one has it.
    pub is_disputed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum End {
    Nic(NicId),
    Switch(SwitchId, Port),
}

impl End {
    pub fn switch(&self) -> Option<SwitchId> {
        if let Self::Switch(switch, _) = self { Some(*switch) } else { None }
    }

    pub fn nic(&self) -> Option<NicId> {
        if let Self::Nic(nic) = self { Some(*nic) } else { None }
    }
}

impl Switch {
    /// A name that tells it from the others.
    pub fn title(&self) -> String {
        if self.shares_name { format!("{} ({})", self.name, self.id) } else { self.name.clone() }
    }

    /// Whether it has a cable, or a dump says that it has none.
    pub fn is_shown(&self) -> bool {
        !self.nics.is_empty() || !self.trunks.is_empty() || self.listed_by.is_some()
    }

    /// The switches next to it that `is_wanted` takes, with the cables to each.
    pub fn neighbours(&self, is_wanted: impl Fn(SwitchId) -> bool) -> Vec<(SwitchId, u32)> {
        tally(self.trunks.iter().map(|trunk| trunk.far).filter(|&far| is_wanted(far)))
    }
}

impl Network {
    pub fn cables(&self) -> impl Iterator<Item = (CableId, &Cable)> + Clone {
        self.cables.iter_enumerated().filter_map(|(id, cable)| Some((id, cable.as_ref()?)))
    }

    /// In the order of their cables.
    pub fn cabled_nics(&self) -> impl Iterator<Item = NicId> {
        self.cables().flat_map(|(_, cable)| &cable.ends).filter_map(End::nic)
    }

    /// The name of its host, or else what its adapter calls itself.
    pub fn owner_of(&self, nic: NicId) -> &str {
        self[nic].host.map_or(&self[nic].description, |host| &self[host].name)
    }

    /// A table with an entry for each cable of the whole.
    pub fn by_cable<T: Clone>(&self, value: T) -> IndexVec<CableId, T> {
        IndexVec::from_vec(vec![value; self.cables.len()])
    }

    pub fn by_switch<T: Clone>(&self, value: T) -> IndexVec<SwitchId, T> {
        IndexVec::from_vec(vec![value; self.switches.len()])
    }

    /// By switch: a number that it shares with those that cables join it to, directly or not.
    pub fn pieces(&self) -> IndexVec<SwitchId, usize> {
        let mut sets = UnionFind::new(self.switches.len());
        for (id, switch) in self.switches.iter_enumerated() {
            for trunk in &switch.trunks {
                sets.union(id.index(), trunk.far.index());
            }
        }
        IndexVec::from_vec(sets.into_labeling())
    }

    pub fn host_of(&self, end: &End) -> Option<HostId> {
        self[end.nic()?].host
    }

    pub fn rate_of(&self, nic: NicId) -> Option<Rate> {
        self[self[nic].cable].rate
    }

    /// The hosts on a switch, once for each cable.
    pub fn hosts_on(&self, switch: SwitchId) -> impl Iterator<Item = HostId> {
        self[switch].nics.iter().filter_map(|&nic| self[nic].host)
    }

    /// The device and the port, as the site's tools show them: `leaf1` and `port 5`.
    pub fn socket(&self, end: &End) -> [String; 2] {
        let nic = match end {
            End::Switch(switch, port) => return [self[*switch].title(), port.to_string()],
            End::Nic(nic) => &self[*nic],
        };
        match nic.host {
            Some(host) => [self[host].name.clone(), nic.interface.to_string()],
            None => [nic.description.clone(), format!("({})", nic.id)],
        }
    }

    /// The part that has only these cables.
    pub fn keeping(&self, is_kept: impl Fn(CableId, &Cable) -> bool) -> Self {
        let mut part = self.clone();
        for (id, cable) in part.cables.iter_mut_enumerated() {
            cable.take_if(|cable| !is_kept(id, cable));
        }
        part.connect();
        part
    }

    /// Makes a host of the adapter of each of these NICs, under its GUID.
    pub fn name_by_ids(&mut self, nics: &[NicId]) {
        let mut host_with = foldhash::HashMap::default();
        for &nic in nics {
            let nic = &mut self.nics[nic];
            let host = Host { name: nic.id.clone(), full_name: nic.id.clone(), ..Host::default() };
            nic.host =
                Some(*host_with.entry(nic.id.clone()).or_insert_with(|| self.hosts.push(host)));
            nic.interface.device = "".into();
        }
        self.connect();
    }

    /// Tells each switch and host its cables.
    pub(super) fn connect(&mut self) {
        for switch in &mut self.switches {
            switch.nics.clear();
            switch.trunks.clear();
        }
        for host in &mut self.hosts {
            host.nics.clear();
        }
        for (id, cable) in self.cables.iter_mut_enumerated() {
            let Some(Cable { ends, rate, .. }) = cable else { continue };
            ends.sort();
            for [near, far] in [[&ends[0], &ends[1]], [&ends[1], &ends[0]]] {
                match (near, far) {
                    (&End::Nic(nic), far) => {
                        self.nics[nic].switch = far.switch();
                        if let Some(host) = self.nics[nic].host {
                            self.hosts[host].nics.push(nic);
                        }
                    }
                    (&End::Switch(switch, _), &End::Nic(nic)) => {
                        self.switches[switch].nics.push(nic)
                    }
                    (End::Switch(switch, port), End::Switch(far, far_port)) if switch != far => {
                        let (port, far_port) = (port.clone(), far_port.clone());
                        let trunk = Trunk { cable: id, far: *far, port, far_port, rate: *rate };
                        self.switches[*switch].trunks.push(trunk);
                    }
                    _ => {}
                }
            }
        }
        let nics = &self.nics;
        for host in &mut self.hosts {
            host.nics.sort_by_cached_key(|&nic| (nics[nic].interface.order(), nics[nic].switch));
        }
    }
}

impl Index<SwitchId> for Network {
    type Output = Switch;

    fn index(&self, switch: SwitchId) -> &Switch {
        &self.switches[switch]
    }
}

impl Index<HostId> for Network {
    type Output = Host;

    fn index(&self, host: HostId) -> &Host {
        &self.hosts[host]
    }
}

impl Index<NicId> for Network {
    type Output = Nic;

    fn index(&self, nic: NicId) -> &Nic {
        &self.nics[nic]
    }
}

impl Index<CableId> for Network {
    type Output = Cable;

    fn index(&self, cable: CableId) -> &Cable {
        self.cables[cable].as_ref().expect("a part names only the cables that it keeps")
    }
}
