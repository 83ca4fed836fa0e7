//! The hosts of a cluster, and the ids that they take in one topology.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scale_up::ShortDomain;
use super::{ClassId, DeviceId, LinkClass, check_size, seats};
use crate::diagnostic::{Diagnostic, Sink, Span, words};
use crate::model::{HostLine, Nics, Role, System};
use crate::units::Hostlist;

/// The hosts of one `hosts` or `slots` line.
#[derive(Clone)]
pub struct HostGroup {
    pub line: HostLine,
    /// Empty slots have none.
    pub names: Option<Arc<Hostlist>>,
}

impl HostGroup {
    /// Hosts without `names=` are `host0`, `host1`, ... or `standby0`, ..., each kind counted
    /// through the cluster, so that one does not rename the other as it grows. The hosts that
    /// `grow-to=` will add are counted too, and become a group of empty slots.
    pub fn number(lines: &[HostLine]) -> Result<Vec<Self>, Diagnostic> {
        let mut groups = Vec::new();
        let (mut active, mut standby, mut endpoints) = (0, 0, 0);
        for line in lines {
            let (count, end) = (line.count.value, line.final_count());
            endpoints += u128::from(end.value) * u128::from(line.system.endpoints());
            check_size(endpoints, 0, end.span)?;
            let (stem, next) = match line.role {
                Role::Standby => ("standby", &mut standby),
                _ => ("host", &mut active),
            };
            let names = match &line.names {
                _ if line.role == Role::Empty || count == 0 => None,
                Some(names) if names.value.len() > count => {
                    Some(Arc::new(names.value.part(0, count)))
                }
                Some(names) => Some(names.value.clone()),
                None => {
                    let last = *next + count - 1;
                    Some(Arc::new(Hostlist::parse(&format!("{stem}[{next}-{last}]"))?))
                }
            };
            *next += if line.role == Role::Empty { 0 } else { end.value };
            groups.extend((count > 0).then(|| Self { line: line.clone(), names }));
            if end.value > count {
                let line = line.empty_places(end.span, end.map(|end| end - count));
                groups.push(Self { line, names: None });
            }
        }
        Ok(groups)
    }

    pub fn count(&self) -> u32 {
        self.line.count.value
    }

    pub fn system(&self) -> &System {
        &self.line.system
    }

    pub fn is(&self, role: Role) -> bool {
        self.line.role == role
    }

    pub fn host_name(&self, host: u32) -> String {
        self.names.as_ref().map_or(String::new(), |names| names.get(host))
    }
}

/// A host group that is on a fabric.
pub struct Member {
    pub group: HostGroup,
    /// Which of the system's NIC groups the fabric cables.
    pub nic_groups: Vec<usize>,
    /// Whether `link` nodes cable it, in a fabric whose rules cable the others.
    pub is_linked: bool,
}

impl Member {
    pub fn new(group: HostGroup, nic_groups: Vec<usize>) -> Self {
        Self { group, nic_groups, is_linked: false }
    }
}

/// A member with its ids.
#[derive(Clone, derive_more::Deref)]
pub struct Run {
    #[deref]
    pub group: HostGroup,
    pub nic_groups: Vec<usize>,
    pub is_linked: bool,
    /// Among the active hosts, or among the standby ones.
    pub first_host: u32,
    /// Standby runs count from the first standby id.
    pub first_endpoint: u32,
    /// A host without a scale-up network is a domain of its own.
    pub first_domain: u32,
    /// The seat of its first host in that domain.
    pub domain_phase: u32,
    /// That domain's first switch, among all the scale-up switches.
    pub first_scale_up_switch: u32,
    pub(super) scale_up_class: ClassId,
}

/// One of a host's ports on a fabric.
pub struct NicPort<'a> {
    /// The position of `nics` in its system.
    pub group: usize,
    pub nics: &'a Nics,
    /// Within the group, and among the host's NICs on this fabric.
    pub nic: u32,
    pub nic_on_fabric: u32,
    pub port: u32,
}

impl Run {
    /// The groups that the fabric cables. A host's ports on it count through them.
    pub fn nics(&self) -> impl Iterator<Item = &Nics> + Clone {
        self.nic_groups.iter().map(|&group| &self.system().nics[group])
    }

    /// `None` past the last one.
    pub fn nic_port(&self, mut number: u32) -> Option<NicPort<'_>> {
        let mut nics_before = 0;
        for (&group, nics) in self.nic_groups.iter().zip(self.nics()) {
            if number < nics.total_ports() {
                let (nic, port) = (number / nics.ports.value, number % nics.ports.value);
                return Some(NicPort { group, nics, nic, port, nic_on_fabric: nics_before + nic });
            }
            number -= nics.total_ports();
            nics_before += nics.count.value;
        }
        None
    }

    pub fn endpoints(&self) -> u32 {
        self.count() * self.system().endpoints()
    }

    /// How many ports each host has on the fabric.
    pub fn nic_ports(&self) -> u32 {
        self.nics().map(Nics::total_ports).sum()
    }

    /// Those of all its hosts.
    pub fn all_nic_ports(&self) -> u64 {
        u64::from(self.count()) * u64::from(self.nic_ports())
    }

    pub fn scale_up_switches_per_domain(&self) -> u32 {
        self.system().scale_up.as_ref().map_or(0, |scale_up| scale_up.switches())
    }

    pub fn domain_of(&self, host: u32) -> u32 {
        self.first_domain + (self.domain_phase + host) / self.system().hosts_per_domain()
    }
}

/// An accelerator, or a host that has none.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub id: DeviceId,
    pub run: usize,
    /// Within the run.
    pub host: u32,
    /// Within the host.
    pub local: u32,
}

impl Endpoint {
    pub fn first_of_host(self) -> Self {
        Self { id: DeviceId(self.id.0 - self.local), local: 0, ..self }
    }
}

#[derive(Default)]
pub struct Members {
    /// In the order of declaration.
    pub runs: Vec<Run>,
    /// The active runs, in the order of their ids.
    pub active: Vec<usize>,
    pub standby: Vec<usize>,
    pub hosts: u32,
    pub accelerators: u32,
    pub endpoints: u32,
    pub standby_endpoints: u32,
    pub domains: u32,
    pub scale_up_switches: u32,
    pub scale_up_links: u64,
    /// By number.
    pub short_domains: BTreeMap<u32, ShortDomain>,
}

impl Members {
    /// Numbers the hosts, and adds the classes of their scale-up links to `classes`.
    pub fn new(
        list: Vec<Member>,
        classes: &mut Vec<LinkClass>,
        sink: &Sink,
    ) -> Result<Self, Diagnostic> {
        let (seats, warning) =
            seats::assign(&Vec::from_iter(list.iter().map(|member| &member.group)))?;
        sink.report_all(warning);
        let mut members = Self::default();
        for (Member { group, nic_groups, is_linked }, seats) in list.into_iter().zip(seats) {
            let run = Run {
                group,
                nic_groups,
                is_linked,
                first_host: 0,
                first_endpoint: 0,
                first_domain: members.domains,
                domain_phase: seats.first,
                first_scale_up_switch: members.scale_up_switches,
                scale_up_class: ClassId(classes.len() as u32),
            };
            if run.is(Role::Active) {
                members.add_domains(&run, seats.ends_short, classes)?;
            }
            members.runs.push(run);
        }
        members.find_short_domains()?;
        members.number_endpoints();
        Ok(members)
    }

    /// Counts the domains that a run completes, as if each were full.
    fn add_domains(
        &mut self,
        run: &Run,
        ends_short: bool,
        classes: &mut Vec<LinkClass>,
    ) -> Result<(), Diagnostic> {
        let system = run.system();
        let domains =
            (run.domain_phase + run.count()) / system.hosts_per_domain() + u32::from(ends_short);
        self.domains += domains;
        if let Some(scale_up) = &system.scale_up {
            classes.push(LinkClass { tier: None, quality: scale_up.quality });
            let switches = u128::from(self.scale_up_switches)
                + u128::from(domains) * u128::from(scale_up.switches());
            let each: u64 = scale_up.cables(system.accelerator_count()).values().sum();
            let links = u128::from(self.scale_up_links) + u128::from(each) * u128::from(domains);
            check_size(switches, links, run.line.count.span)?;
            (self.scale_up_switches, self.scale_up_links) = (switches as u32, links as u64);
        }
        Ok(())
    }

    fn number_endpoints(&mut self) {
        let with_role = |role| (0..self.runs.len()).filter(|&n| self.runs[n].is(role)).collect();
        (self.active, self.standby) = (with_role(Role::Active), with_role(Role::Standby));
        self.active.sort_by_key(|&run| self.runs[run].system().accelerators.is_none());
        let mut standby_hosts = 0;
        for (order, hosts, endpoints) in [
            (&self.active, &mut self.hosts, &mut self.endpoints),
            (&self.standby, &mut standby_hosts, &mut self.standby_endpoints),
        ] {
            for &run in order {
                let run = &mut self.runs[run];
                run.first_host = *hosts;
                run.first_endpoint = *endpoints;
                *hosts += run.count();
                *endpoints += run.endpoints();
            }
        }
        self.accelerators =
            self.active_runs().map(|run| run.count() * run.system().accelerator_count()).sum();
    }

    /// In the order of declaration.
    pub fn active_runs(&self) -> impl DoubleEndedIterator<Item = &Run> + Clone {
        self.runs.iter().filter(|run| run.is(Role::Active))
    }

    /// The id of the fabric's first switch.
    pub fn first_switch(&self) -> DeviceId {
        DeviceId(self.endpoints + self.scale_up_switches)
    }

    /// An active one.
    pub fn endpoint(&self, id: DeviceId) -> Endpoint {
        self.locate(&self.active, id, id.0)
    }

    pub fn standby_endpoint(&self, id: DeviceId, nth: u32) -> Endpoint {
        self.locate(&self.standby, id, nth)
    }

    /// The `nth` endpoint of the runs in `order`.
    fn locate(&self, order: &[usize], id: DeviceId, nth: u32) -> Endpoint {
        let run = order[order.partition_point(|&run| self.runs[run].first_endpoint <= nth) - 1];
        let within = nth - self.runs[run].first_endpoint;
        let per_host = self.runs[run].system().endpoints();
        Endpoint { id, run, host: within / per_host, local: within % per_host }
    }

    /// The position of an active endpoint's host, in the order of the ids.
    pub fn host_number(&self, endpoint: &Endpoint) -> u32 {
        self.runs[endpoint.run].first_host + endpoint.host
    }

    /// `endpoints` are the ids of active ones.
    pub fn are_in_one_pod(&self, endpoints: &[u32]) -> bool {
        let pod_of = |id| self.runs[self.endpoint(DeviceId(id)).run].line.pod_number();
        endpoints.windows(2).all(|pair| pod_of(pair[0]) == pod_of(pair[1]))
    }

    /// That of an active endpoint.
    pub fn domain_of(&self, id: DeviceId) -> u32 {
        let endpoint = self.endpoint(id);
        self.runs[endpoint.run].domain_of(endpoint.host)
    }

    pub fn domain_of_scale_up_switch(&self, id: DeviceId) -> u32 {
        self.scale_up_switch(id).0
    }

    /// Its domain, and its index there.
    pub(super) fn scale_up_switch(&self, id: DeviceId) -> (u32, u32) {
        let (nth, run) = (id.0 - self.endpoints, self.run_of_scale_up_switch(id));
        let (within, each) = (nth - run.first_scale_up_switch, run.scale_up_switches_per_domain());
        (run.first_domain + within / each, within % each)
    }

    pub(super) fn scale_up_switch_id(&self, domain: u32, index: u32) -> Option<DeviceId> {
        let run = self.active_runs().rfind(|run| run.first_domain <= domain)?;
        let each = run.scale_up_switches_per_domain();
        (domain < self.domains && index < each).then(|| {
            let nth = run.first_scale_up_switch + (domain - run.first_domain) * each + index;
            DeviceId(self.endpoints + nth)
        })
    }

    /// Labels for the counts that make the cluster as large as it is.
    pub fn size_labels(&self) -> Vec<(Span, String)> {
        let label = |run: &Run| (run.line.count.span, words::count(run.count(), "host"));
        self.active_runs().take(3).map(label).collect()
    }
}
