//! One fabric with its hosts and their scale-up links, as a graph that is never held in memory.

use super::faults::Overlay;
use super::{ClassId, Endpoint, Fabric, Link, LinkClass, Members, NodeId, Run};
use crate::diagnostic::Span;
use crate::model::Role;

pub struct Network {
    /// Empty for a cluster that declares no fabric.
    pub name: String,
    pub span: Span,
    pub members: Members,
    pub classes: Vec<LinkClass>,
    pub fabric: Box<dyn Fabric>,
    pub faults: Overlay,
}

pub enum Node {
    /// Active or standby.
    Endpoint(Endpoint),
    ScaleUpSwitch {
        domain: u32,
        index: u32,
    },
    Switch(u32),
}

/// Which links a stream holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Intact,
    /// With the declared faults.
    Running,
    /// With the cables of standby hosts.
    Installed,
}

pub fn accelerator_name(host: &str, local: u32) -> String {
    format!("{host}-acc{local}")
}

impl Network {
    pub fn switches(&self) -> u32 {
        self.fabric.tiers().iter().map(|tier| tier.switches as u32).sum()
    }

    /// Cables of the fabric, without scale-up links.
    pub fn links(&self) -> u64 {
        self.fabric.tiers().iter().map(|tier| tier.links()).sum()
    }

    /// Standby endpoints are not counted; their ids follow.
    pub fn nodes(&self) -> u32 {
        self.members.first_switch() + self.switches()
    }

    pub fn class(&self, class: ClassId) -> &LinkClass {
        &self.classes[class.0 as usize]
    }

    pub fn is_scale_up(&self, link: &Link) -> bool {
        self.class(link.class).tier.is_none()
    }

    pub fn run(&self, endpoint: &Endpoint) -> &Run {
        &self.members.runs[endpoint.run]
    }

    pub fn first_endpoint(&self, run: &Run) -> NodeId {
        NodeId(run.first_endpoint + if run.is(Role::Standby) { self.nodes() } else { 0 })
    }

    pub fn node(&self, id: NodeId) -> Node {
        let members = &self.members;
        if id.0 < members.endpoints {
            Node::Endpoint(members.endpoint(id))
        } else if id.0 < members.first_switch() {
            let nth = id.0 - members.endpoints;
            let starts_before = |run: &&Run| run.first_scale_up_switch <= nth;
            let per_domain = |run: &Run| run.system().scale_up.as_ref().map_or(0, |s| s.switches());
            let mut switched = members.active_runs().filter(|run| per_domain(run) > 0);
            let run = switched.rfind(starts_before).expect("some run owns each scale-up switch");
            let within = nth - run.first_scale_up_switch;
            let (domain, index) = (within / per_domain(run), within % per_domain(run));
            Node::ScaleUpSwitch { domain: run.first_domain + domain, index }
        } else if id.0 < self.nodes() {
            Node::Switch(id.0 - members.first_switch())
        } else {
            Node::Endpoint(members.locate(&members.standby, id.0 - self.nodes(), id))
        }
    }

    /// A name that stays the same as the cluster grows.
    pub fn name_of(&self, id: NodeId) -> String {
        match self.node(id) {
            Node::Endpoint(endpoint) => {
                let run = self.run(&endpoint);
                match (run.host_name(endpoint.host), &run.system().accelerators) {
                    (host, Some(_)) => accelerator_name(&host, endpoint.local),
                    (host, None) => host,
                }
            }
            Node::ScaleUpSwitch { domain, index } => format!("scaleup-d{domain}-{index}"),
            Node::Switch(index) => self.fabric.switch(index).name,
        }
    }

    /// The links, node by node: each endpoint's scale-up and fabric links, then the switches'.
    pub fn stream(&self, view: View) -> Stream<'_> {
        let standby = if view == View::Installed { &self.members.standby[..] } else { &[] };
        Stream {
            network: self,
            runs: self.members.active.iter().chain(standby),
            next: None,
            switches: 0..self.switches(),
            links: Vec::new(),
            samples: false,
            faults: Some(&self.faults).filter(|faults| view == View::Running && !faults.is_empty()),
            weight: 1,
        }
    }

    /// Calls `visit` with each link, listing a shared NIC's cable once for each accelerator.
    pub fn for_each_link(&self, view: View, mut visit: impl FnMut(&Link)) {
        let mut stream = self.stream(view);
        while let Some((_, links)) = stream.next_node() {
            links.iter().for_each(&mut visit);
        }
    }
}

pub struct Stream<'a> {
    network: &'a Network,
    runs: std::iter::Chain<std::slice::Iter<'a, usize>, std::slice::Iter<'a, usize>>,
    next: Option<Endpoint>,
    switches: std::ops::Range<u32>,
    links: Vec<Link>,
    faults: Option<&'a Overlay>,
    samples: bool,
    /// How many hosts the current one stands for.
    weight: u32,
}

impl Stream<'_> {
    /// Of consecutive hosts that link to the same switches of the fabric, keeps only the first.
    pub fn sampled(self) -> Self {
        Self { samples: self.faults.is_none(), ..self }
    }

    /// The next node, with the links that start at it.
    #[inline]
    pub fn next_node(&mut self) -> Option<(NodeId, &[Link])> {
        self.next_weighted().map(|(node, links, _)| (node, links))
    }

    /// Also gives the number of nodes that this one stands for.
    #[inline(always)]
    pub fn next_weighted(&mut self) -> Option<(NodeId, &[Link], u32)> {
        let Network { members, fabric, .. } = self.network;
        self.links.clear();
        let node = if let Some(endpoint) = self.next_endpoint() {
            if endpoint.node.0 < members.endpoints {
                members.scale_up_links_of(&endpoint, &mut self.links);
            }
            fabric.endpoint_links(&endpoint, &mut self.links);
            endpoint.node
        } else {
            let switch = self.switches.next()?;
            self.weight = 1;
            fabric.switch_links(switch, &mut self.links);
            NodeId(members.first_switch() + switch)
        };
        if let Some(faults) = self.faults {
            faults.apply(&mut self.links);
        }
        Some((node, &self.links, self.weight))
    }

    /// If the nodes from the next one on repeat a pattern: the nodes of one unit, and the number of
    /// units. From each unit to the next, every link keeps its kind and its ends gain a constant.
    pub fn pattern(&mut self) -> Option<(u32, u32)> {
        let Network { members, fabric, .. } = self.network;
        let Some(endpoint) = self.peek() else {
            let switch = self.switches.clone().next().filter(|_| self.faults.is_none())?;
            return Some((1, fabric.switches_in_step(switch)));
        };
        let (run, system) = (&members.runs[endpoint.run], members.runs[endpoint.run].system());
        let (nodes, repeats) = fabric.endpoints_in_step(&endpoint, system.endpoints())?;
        let is_regular = system.scale_up.is_none()
            || nodes == system.endpoints() && system.hosts_per_domain() == 1;
        let left = run.endpoints() - endpoint.host * system.endpoints() - endpoint.local;
        (is_regular && self.faults.is_none()).then(|| (nodes, repeats.min(left / nodes)))
    }

    /// Passes over nodes of the current pattern.
    pub fn skip(&mut self, nodes: u32) {
        match self.next {
            Some(endpoint) => self.advance(endpoint, nodes),
            None => self.switches.start += nodes,
        }
    }

    #[inline]
    fn peek(&mut self) -> Option<Endpoint> {
        if self.next.is_none() {
            let run = *self.runs.next()?;
            let node = self.network.first_endpoint(&self.network.members.runs[run]);
            self.next = Some(Endpoint { node, run, host: 0, local: 0 });
        }
        self.next
    }

    #[inline]
    fn advance(&mut self, from: Endpoint, nodes: u32) {
        let run = &self.network.members.runs[from.run];
        let (local, per_host) = (from.local + nodes, run.system().endpoints());
        let (host, local) = if local < per_host {
            (from.host, local)
        } else {
            (from.host + local / per_host, local % per_host)
        };
        self.next = (host < run.count()).then_some(Endpoint {
            node: NodeId(from.node.0 + nodes),
            host,
            local,
            ..from
        });
    }

    #[inline]
    fn next_endpoint(&mut self) -> Option<Endpoint> {
        let current = self.peek()?;
        let (run, mut nodes) = (&self.network.members.runs[current.run], 1);
        if self.samples && run.system().hosts_per_domain() == 1 {
            if current.local == 0 {
                self.weight =
                    self.network.fabric.hosts_alike(&current).min(run.count() - current.host);
            }
            if current.local + 1 == run.system().endpoints() {
                nodes += (self.weight - 1) * run.system().endpoints();
            }
        } else {
            self.weight = 1;
        }
        self.advance(current, nodes);
        Some(current)
    }
}
