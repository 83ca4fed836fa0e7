//! `infragraph`: an InfraGraph 3.1 document, and the annotations that astra-sim-service needs.
//!
//! Its graph is simple, so each cable at a switch gets its own port, and parallel links that end
//! at no port are merged.

mod devices;

use std::io::{self, Write};

use indexmap::IndexSet;
use serde_json::{Value, json};

use self::devices::{SCALE_UP, has_own_switches, host_name, processor, tier_name};
use super::simulators::common_notes;
use super::{Emitter, File, Job, Output, yaml};
use crate::diagnostic::Diagnostic;
use crate::plan::{ClassId, Link, Network, Node, NodeId, View};
use crate::units::{Number, Rate, to_f64};

pub const EMITTER: Emitter =
    Emitter { name: "infragraph", options: &["fabric"], by_default: false, prepare };

struct Graph<'a> {
    network: &'a Network,
    /// The named kinds of link: `link0`, `link1`, ...
    kinds: IndexSet<(ClassId, Rate)>,
    /// For each scale-up switch, its index among those that stand outside the hosts.
    outside: Vec<u32>,
    /// Each instance of switches, with its count and its ports: scale-up first, then the tiers.
    switches: Vec<(String, u32, u32)>,
    /// Whether faults make the hosts of a run differ, so that no link can be part of its device.
    is_damaged: bool,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (network, _) = job.network()?;
    let mut stream = network.stream(View::Intact);
    while let Some((_, links)) = stream.next_node().filter(|_| network.fabric.endpoints_forward()) {
        let (scale_up, fabric) =
            links.split_at(links.partition_point(|link| network.is_scale_up(link)));
        if fabric.iter().any(|link| scale_up.iter().any(|other| other.to == link.to)) {
            let reason = "two accelerators have both a scale-up and a fabric link, and it keeps one edge for a pair";
            return Err(super::cannot_hold(job.name(), reason)
                .at(network.span)
                .help("use `astra-ns3`, which merges them"));
        }
    }
    let graph = Graph::new(network);
    let mut notes = common_notes(job, network)?;
    let mut merged = false;
    network
        .for_each_link(View::Running, |link| merged |= link.cables > 1 && !graph.has_port(link.to));
    let message = "infragraph: parallel links that end at no switch port are merged into one of the summed rate";
    notes.extend(merged.then(|| Diagnostic::note("emit::merged", message)));
    if network.classes.iter().any(|class| class.quality.error_rate.0 != Number::ZERO) {
        notes.push(Diagnostic::note("emit::dropped", "infragraph: error rates are left out"));
    }
    if network
        .members
        .active_runs()
        .any(|run| run.nics().map_or(0, |n| n.count.value) < run.system().accelerator_count())
    {
        let message = "infragraph: astra-sim-service needs a NIC for each accelerator to write ns-3 files; use `astra-ns3`";
        notes.push(Diagnostic::note("emit::reader-limit", message));
    }
    let (cluster, annotations) =
        (job.plan()?.name.clone(), File::json("infragraph-annotations.json", graph.annotations()));
    let document = File::new("infragraph.yaml", move |out| graph.write(&cluster, out));
    Ok(Output { files: vec![document, annotations], notes })
}

impl<'a> Graph<'a> {
    fn new(network: &'a Network) -> Self {
        let members = &network.members;
        let mut graph = Self {
            network,
            kinds: IndexSet::new(),
            outside: Vec::new(),
            switches: Vec::new(),
            is_damaged: false,
        };
        let mut count = 0;
        for run in members.active_runs() {
            let each = run.system().scale_up.as_ref().map_or(0, |scale_up| scale_up.switches());
            let domains = (run.domain_phase + run.count()) / run.system().hosts_per_domain();
            for _ in 0..each * domains {
                graph.outside.push(if has_own_switches(run) { u32::MAX } else { count });
                count += u32::from(!has_own_switches(run));
            }
        }
        let tiers = network.fabric.tiers().iter().enumerate();
        let tiers = tiers.map(|(index, tier)| (tier_name(network, index), tier.switches as u32, 0));
        graph.switches = std::iter::once((SCALE_UP.to_owned(), count, 0)).chain(tiers).collect();

        let (mut ports, mut kinds) = (vec![0; network.nodes() as usize], IndexSet::new());
        let mut scale_up = [Rate(0); 2];
        for (view, total) in [View::Intact, View::Running].into_iter().zip(&mut scale_up) {
            network.for_each_link(view, |link| {
                *total = *total
                    + link.rate.times(if network.is_scale_up(link) { link.cables } else { 0 });
                if view == View::Running && !link.repeat {
                    kinds.insert(graph.kind(link));
                    [link.from, link.to].iter().for_each(|end| ports[end.index()] += link.cables);
                }
            });
        }
        (graph.kinds, graph.is_damaged) = (kinds, scale_up[0] != scale_up[1]);
        for node in (members.endpoints..network.nodes()).map(NodeId) {
            if let Some((instance, _)) = graph.switch(node) {
                graph.switches[instance].2 = graph.switches[instance].2.max(ports[node.index()]);
            }
        }
        graph
    }

    /// The instance and index of a switch that is a device of its own.
    fn switch(&self, node: NodeId) -> Option<(usize, u32)> {
        let members = &self.network.members;
        let Some(mut index) = node.0.checked_sub(members.first_switch()) else {
            let outside = self.outside[node.0.checked_sub(members.endpoints)? as usize];
            return (outside != u32::MAX).then_some((0, outside));
        };
        for (instance, &(_, count, _)) in self.switches.iter().enumerate().skip(1) {
            if index < count {
                return Some((instance, index));
            }
            index -= count;
        }
        None
    }

    fn has_port(&self, node: NodeId) -> bool {
        self.switch(node).is_some()
    }

    fn kind(&self, link: &Link) -> (ClassId, Rate) {
        (link.class, if self.has_port(link.to) { link.rate } else { link.rate.times(link.cables) })
    }

    fn link_name(&self, link: &Link) -> String {
        format!("link{}", self.kinds.get_index_of(&self.kind(link)).unwrap_or_default())
    }

    /// Whether the link is part of its host's device.
    fn is_inside(&self, link: &Link) -> bool {
        let run = || self.network.run(&self.network.members.endpoint(link.from));
        self.network.is_scale_up(link) && !self.is_damaged && has_own_switches(run())
    }

    /// The instance and component at one end of a link. `ports` counts those taken on each node.
    fn end(&self, link: &Link, (node, lane): (NodeId, u32), ports: &mut [u32]) -> (String, String) {
        if let Some((instance, index)) = self.switch(node) {
            let first = ports[node.index()];
            ports[node.index()] += link.cables;
            return (
                format!("{}[{index}]", self.switches[instance].0),
                format!("port[{first}:{}]", first + link.cables),
            );
        }
        let (endpoint, switch) = match self.network.node(node) {
            Node::ScaleUpSwitch { index, .. } => {
                (self.network.members.endpoint(link.from), Some(index))
            }
            _ => (self.network.members.endpoint(node), None),
        };
        let run = self.network.run(&endpoint);
        let component = match (switch, run.nics().filter(|_| !self.network.is_scale_up(link))) {
            (Some(index), _) => format!("switch[{index}]"),
            (None, Some(nics)) => format!("nic[{}]", lane / nics.ports.value),
            (None, None) => format!("{}[{}]", processor(run), endpoint.local),
        };
        (format!("{}[{}]", host_name(endpoint.run), endpoint.host), component)
    }

    fn head(&self, cluster: &str) -> Value {
        let (network, members) = (self.network, &self.network.members);
        let link = |(index, &(class, rate)): (usize, &(ClassId, Rate))| {
            let milliseconds =
                super::simulators::latency(network.class(class)).nanoseconds() / 1_000_000;
            let bandwidth = json!({"choice": "gigabits_per_second", "gigabits_per_second": to_f64(rate.gbps())});
            let physical = json!({"bandwidth": bandwidth, "latency": {"choice": "ms", "ms": to_f64(milliseconds)}});
            json!({"name": format!("link{index}"), "physical": physical})
        };
        let links: Vec<Value> = self.kinds.iter().enumerate().map(link).collect();
        let (mut devices, mut instances) = (Vec::new(), Vec::new());
        for &index in &members.active {
            let (run, name) = (&members.runs[index], host_name(index));
            let (mut device, mut own, mut kinds) =
                (devices::host(&name, run), Vec::new(), IndexSet::new());
            for local in 0..run.system().endpoints() {
                members.scale_up_links_of(
                    &members.endpoint(NodeId(run.first_endpoint + local)),
                    &mut own,
                );
            }
            for link in own.iter().filter(|link| self.is_inside(link)) {
                let [from, to] =
                    [link.from, link.to].map(|node| self.end(link, (node, 0), &mut []).1);
                push(
                    &mut device["edges"],
                    devices::edge(&from, &to, "one2one", &self.link_name(link)),
                );
                kinds.extend(self.kinds.get_index_of(&self.kind(link)));
            }
            kinds.into_iter().for_each(|kind| push(&mut device["links"], links[kind].clone()));
            devices.push(device);
            instances.push(json!({"name": name, "device": name, "count": run.count()}));
        }
        for (name, count, ports) in self.switches.iter().filter(|switches| switches.1 > 0) {
            devices.push(devices::switch(name, *ports));
            instances.push(json!({"name": name, "device": name, "count": count}));
        }
        json!({"name": "cluster", "description": cluster, "devices": devices, "links": links, "instances": instances})
    }

    fn write(&self, cluster: &str, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{}edges:", yaml(&self.head(cluster)))?;
        let (mut ports, mut is_empty) = (vec![0; self.network.nodes() as usize], true);
        let mut stream = self.network.stream(View::Running);
        while let Some((_, links)) = stream.next_node() {
            for link in links.iter().filter(|link| !link.repeat && !self.is_inside(link)) {
                let [a, b] = [(link.from, link.from_lane), (link.to, link.to_lane)].map(|end| {
                    let (instance, component) = self.end(link, end, &mut ports);
                    format!("{{instance: \"{instance}\", component: \"{component}\"}}")
                });
                let scheme = if self.has_port(link.from) || link.cables == 1 {
                    "one2one"
                } else {
                    "many2many"
                };
                write!(
                    out,
                    "\n- {{ep1: {a}, ep2: {b}, scheme: {scheme}, link: {}}}",
                    self.link_name(link)
                )?;
                is_empty = false;
            }
        }
        writeln!(out, "{}", if is_empty { " []" } else { "" })
    }

    fn annotations(&self) -> Value {
        let typed = |name: &str, kind: &str| json!({"name": name, "attributes": [{"attribute": "device_type", "value": kind}]});
        let hosts =
            self.network.members.active.iter().map(|&index| typed(&host_name(index), "host"));
        let switches = self
            .switches
            .iter()
            .filter(|switches| switches.1 > 0)
            .map(|switches| typed(&switches.0, "switch"));
        json!({"nodes": hosts.chain(switches).collect::<Vec<_>>()})
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().expect("a device has lists").push(item);
}
