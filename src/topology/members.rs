//! The hosts of a cluster, and the ids that they take in one topology.

use std::sync::Arc;

use super::{ClassId, Device, DeviceId, Link, LinkClass, check_size};
use crate::diagnostic::{Diagnostic, Span, words};
use crate::model::{HostLine, Nics, Role, ScaleUpWiring, System};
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
    /// through the cluster, so that one does not rename the other as it grows.
    pub fn number(lines: &[HostLine]) -> Result<Vec<Self>, Diagnostic> {
        let mut groups = Vec::new();
        let (mut active, mut standby, mut endpoints) = (0, 0, 0);
        for line in lines {
            endpoints += u128::from(line.count.value) * u128::from(line.system.endpoints());
            check_size(endpoints, 0, line.count.span)?;
            let (stem, next) = match line.role {
                Role::Standby => ("standby", &mut standby),
                _ => ("host", &mut active),
            };
            let names = match &line.names {
                _ if line.role == Role::Empty => None,
                Some(names) => Some(names.value.clone()),
                None => {
                    let last = *next + line.count.value - 1;
                    Some(Arc::new(Hostlist::parse(&format!("{stem}[{next}-{last}]"))?))
                }
            };
            *next += names.as_ref().map_or(0, |names| names.len());
            groups.push(Self { line: line.clone(), names });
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
    pub nic_group: Option<usize>,
}

/// A member with its ids.
#[derive(Clone)]
pub struct Run {
    pub group: HostGroup,
    pub nic_group: Option<usize>,
    /// Among the active hosts, or among the standby ones.
    pub first_host: u32,
    /// Standby runs count from the first standby id.
    pub first_endpoint: u32,
    /// A host without a scale-up network is a domain of its own.
    pub first_domain: u32,
    /// How many hosts of that domain belong to earlier runs.
    pub domain_phase: u32,
    /// That domain's first switch, among all the scale-up switches.
    pub first_scale_up_switch: u32,
    scale_up_class: ClassId,
}

impl std::ops::Deref for Run {
    type Target = HostGroup;

    fn deref(&self) -> &HostGroup {
        &self.group
    }
}

impl Run {
    pub fn nics(&self) -> Option<&Nics> {
        self.nic_group.map(|group| &self.system().nics[group])
    }

    pub fn endpoints(&self) -> u32 {
        self.count() * self.system().endpoints()
    }

    /// How many ports each host has on the fabric.
    pub fn nic_ports(&self) -> u32 {
        self.nics().map_or(0, |nics| nics.count.value * nics.ports.value)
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
}

/// A scale-up domain that the hosts so far leave part-filled.
#[derive(Clone, Copy)]
struct OpenDomain {
    last_run: usize,
    hosts: u32,
}

impl Members {
    /// Numbers the hosts, and adds the classes of their scale-up links to `classes`.
    pub fn new(list: Vec<Member>, classes: &mut Vec<LinkClass>) -> Result<Self, Diagnostic> {
        let mut members = Self::default();
        let mut open: Option<OpenDomain> = None;
        for Member { group, nic_group } in list {
            let mut run = Run {
                group,
                nic_group,
                first_host: 0,
                first_endpoint: 0,
                first_domain: members.domains,
                domain_phase: 0,
                first_scale_up_switch: members.scale_up_switches,
                scale_up_class: ClassId(classes.len() as u32),
            };
            if run.is(Role::Active) {
                if let Some(OpenDomain { last_run, hosts }) = open {
                    if !Arc::ptr_eq(&members.runs[last_run].line.system, &run.line.system) {
                        return Err(partial_domain(&members.runs[last_run], hosts));
                    }
                    run.domain_phase = hosts;
                }
                let hosts = members.add_domains(&run, classes)?;
                open = (hosts > 0).then_some(OpenDomain { last_run: members.runs.len(), hosts });
            }
            members.runs.push(run);
        }
        if let Some(OpenDomain { last_run, hosts }) = open {
            return Err(partial_domain(&members.runs[last_run], hosts));
        }
        members.number_endpoints();
        Ok(members)
    }

    /// Counts the domains that a run completes, and gives the hosts that are left over.
    fn add_domains(&mut self, run: &Run, classes: &mut Vec<LinkClass>) -> Result<u32, Diagnostic> {
        let system = run.system();
        let hosts = run.domain_phase + run.count();
        let domains = hosts / system.hosts_per_domain();
        self.domains += domains;
        if let Some(scale_up) = &system.scale_up {
            classes.push(LinkClass { tier: None, quality: scale_up.quality });
            let switches = u128::from(self.scale_up_switches)
                + u128::from(domains) * u128::from(scale_up.switches());
            let cables = scale_up.cables(system.accelerator_count());
            self.scale_up_links += cables.values().sum::<u64>() * u64::from(domains);
            check_size(switches, self.scale_up_links.into(), run.line.count.span)?;
            self.scale_up_switches = switches as u32;
        }
        Ok(hosts % system.hosts_per_domain())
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

    pub(super) fn scale_up_switch(&self, id: DeviceId) -> Device {
        let nth = id.0 - self.endpoints;
        // A later run that starts at the same switch has none, or continues that domain.
        let before =
            &self.runs[..self.runs.partition_point(|run| run.first_scale_up_switch <= nth)];
        let owns = |run: &&Run| run.is(Role::Active) && run.scale_up_switches_per_domain() > 0;
        let run = before.iter().rfind(owns).expect("some run owns each scale-up switch");
        let (within, each) = (nth - run.first_scale_up_switch, run.scale_up_switches_per_domain());
        Device::ScaleUpSwitch { domain: run.first_domain + within / each, index: within % each }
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

    /// Appends the scale-up links that start at an active endpoint.
    #[inline(always)]
    pub fn scale_up_links_of(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let run = &self.runs[endpoint.run];
        let Some(scale_up) = &run.system().scale_up else { return };
        let (host, hosts) = (run.domain_phase + endpoint.host, scale_up.hosts.value);
        let (domain, seat) = if hosts == 1 { (host, 0) } else { (host / hosts, host % hosts) };
        let place = seat * run.system().endpoints() + endpoint.local;
        let class = run.scale_up_class;
        match &scale_up.wiring {
            ScaleUpWiring::Switched { links, .. } => {
                let first = run.first_scale_up_switch + domain * links.len() as u32;
                let mut lane = 0;
                for (switch, &cables) in (self.endpoints + first..).zip(links) {
                    let to = DeviceId(switch).lane(place * cables);
                    out.push(Link::new(
                        endpoint.id.lane(lane),
                        to,
                        cables,
                        class,
                        scale_up.speed.value,
                    ));
                    lane += cables;
                }
            }
            ScaleUpWiring::Direct(edges) => {
                let own = edges[edges.partition_point(|edge| edge.from < place)..].iter();
                for edge in own.take_while(|edge| edge.from == place) {
                    let to = DeviceId(endpoint.id.0 - place + edge.to).lane(0);
                    out.push(Link::new(endpoint.id.lane(0), to, edge.count, class, edge.speed));
                }
            }
        }
    }
}

fn partial_domain(run: &Run, left_over: u32) -> Diagnostic {
    let (count, hosts) = (run.count(), run.system().hosts_per_domain());
    let message = format!(
        "the hosts do not fill whole scale-up domains: the last has {left_over} of its {hosts}"
    );
    let more = count + hosts - left_over;
    let fitting = match count.saturating_sub(left_over) {
        0 => format!("{more}"),
        fewer => format!("{fewer} or {more}"),
    };
    let domain = run.system().scale_up.as_ref().map(|scale_up| scale_up.hosts.span);
    Diagnostic::error("capacity::divisibility", message)
        .label(run.line.count.span, words::count(count, "host"))
        .labels(domain.map(|span| (span, format!("a domain spans {hosts}"))))
        .number("hosts", count)
        .number("divisor", hosts)
        .help(format!("{fitting} hosts would fit"))
}
