//! The hosts of a cluster, and the ids that they take in one network.

use std::sync::Arc;

use super::graph::check_size;
use super::{ClassId, Link, LinkClass, NodeId};
use crate::diagnostic::{Diagnostic, Span, words};
use crate::model::{HostLine, Nics, Role, System, Wiring};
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
        let (mut groups, mut hosts, mut endpoints) = (Vec::new(), [0, 0], 0);
        for line in lines {
            endpoints += u128::from(line.count.value) * u128::from(line.system.endpoints());
            check_size(endpoints, 0, line.count.span)?;
            let is_standby = line.role == Role::Standby;
            let (stem, hosts) =
                (if is_standby { "standby" } else { "host" }, &mut hosts[usize::from(is_standby)]);
            let names = match &line.names {
                _ if line.role == Role::Empty => None,
                Some(names) => Some(names.value.clone()),
                None => {
                    let last = *hosts + line.count.value - 1;
                    Some(Arc::new(Hostlist::parse(&format!("{stem}[{hosts}-{last}]"))?))
                }
            };
            *hosts += names.as_ref().map_or(0, |names| names.len());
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

/// A host group within one network.
#[derive(Clone)]
pub struct Run {
    pub group: HostGroup,
    /// Which of the system's NIC groups the fabric cables.
    pub nic_group: Option<usize>,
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

    pub fn domain_of(&self, host: u32) -> u32 {
        self.first_domain + (self.domain_phase + host) / self.system().hosts_per_domain()
    }
}

/// An accelerator, or a host that has none.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub node: NodeId,
    pub run: usize,
    /// Within the run.
    pub host: u32,
    /// Within the host.
    pub local: u32,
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
    pub domains: u32,
    pub scale_up_switches: u32,
    pub scale_up_links: u64,
}

impl Members {
    /// Numbers `groups`, each with the NIC group that it brings.
    pub fn new(
        groups: Vec<(HostGroup, Option<usize>)>,
        classes: &mut Vec<LinkClass>,
    ) -> Result<Self, Diagnostic> {
        let mut members = Self::default();
        let (mut unfinished, mut switches): (Option<(usize, u32)>, u128) = (None, 0);
        for (group, nic_group) in groups {
            let system = group.line.system.clone();
            let mut run = Run {
                group,
                nic_group,

                first_endpoint: 0,
                first_domain: members.domains,
                domain_phase: 0,
                first_scale_up_switch: switches as u32,
                scale_up_class: ClassId(classes.len() as u32),
            };
            if run.is(Role::Active) {
                if let Some((earlier, phase)) = unfinished {
                    if !Arc::ptr_eq(&members.runs[earlier].line.system, &system) {
                        return Err(partial_domain(&members.runs[earlier], phase));
                    }
                    run.domain_phase = phase;
                }
                let (hosts, per_domain) =
                    (run.domain_phase + run.count(), system.hosts_per_domain());
                let finished = hosts / per_domain;
                unfinished = Some((members.runs.len(), hosts % per_domain)).filter(|(_, n)| *n > 0);
                members.hosts += run.count();
                members.domains += finished;
                if let Some(scale_up) = &system.scale_up {
                    classes.push(LinkClass { tier: None, quality: scale_up.quality });
                    switches += u128::from(finished) * u128::from(scale_up.switches());
                    let cables = scale_up.cables(system.accelerator_count());
                    members.scale_up_links += cables.values().sum::<u64>() * u64::from(finished);
                    check_size(switches, members.scale_up_links.into(), run.line.count.span)?;
                }
            }
            members.runs.push(run);
        }
        if let Some((earlier, phase)) = unfinished {
            return Err(partial_domain(&members.runs[earlier], phase));
        }
        members.scale_up_switches = switches as u32;
        members.number_endpoints();
        Ok(members)
    }

    fn number_endpoints(&mut self) {
        let with_role = |role| (0..self.runs.len()).filter(|&n| self.runs[n].is(role)).collect();
        let (mut active, standby): (Vec<_>, Vec<_>) =
            (with_role(Role::Active), with_role(Role::Standby));
        active.sort_by_key(|&run| self.runs[run].system().accelerators.is_none());
        for order in [&standby, &active] {
            self.endpoints = 0;
            for &run in order {
                self.runs[run].first_endpoint = self.endpoints;
                self.endpoints += self.runs[run].endpoints();
            }
        }
        (self.active, self.standby) = (active, standby);
        self.accelerators =
            self.active_runs().map(|r| r.count() * r.system().accelerator_count()).sum();
    }

    /// In the order of declaration.
    pub fn active_runs(&self) -> impl DoubleEndedIterator<Item = &Run> + Clone {
        self.runs.iter().filter(|run| run.is(Role::Active))
    }

    /// The id of the fabric's first switch.
    pub fn first_switch(&self) -> u32 {
        self.endpoints + self.scale_up_switches
    }

    /// The `nth` endpoint of the runs in `order`, which has the id `node`.
    pub fn locate(&self, order: &[usize], nth: u32, node: NodeId) -> Endpoint {
        let run = order[order.partition_point(|&run| self.runs[run].first_endpoint <= nth) - 1];
        let (within, per_host) =
            (nth - self.runs[run].first_endpoint, self.runs[run].system().endpoints());
        Endpoint { node, run, host: within / per_host, local: within % per_host }
    }

    pub fn endpoint(&self, node: NodeId) -> Endpoint {
        self.locate(&self.active, node.0, node)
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
        let (class, node) = (run.scale_up_class, endpoint.node);
        match &scale_up.wiring {
            Wiring::Switched { links, .. } => {
                let first = run.first_scale_up_switch + domain * links.len() as u32;
                let mut lane = 0;
                for (switch, &cables) in (self.endpoints + first..).zip(links) {
                    let to = (NodeId(switch), place * cables);
                    out.push(Link::new((node, lane), to, cables, class, scale_up.speed.value));
                    lane += cables;
                }
            }
            Wiring::Direct(edges) => {
                let own = edges[edges.partition_point(|edge| edge.from < place)..].iter();
                for edge in own.take_while(|edge| edge.from == place) {
                    let to = NodeId(node.0 - place + edge.to);
                    out.push(Link::new((node, 0), (to, 0), edge.count, class, edge.speed));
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
