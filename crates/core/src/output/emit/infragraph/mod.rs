//! `infragraph`: an InfraGraph 3.1 document, and the annotations that astra-sim-service needs.
//!
//! Its graph is simple, so each cable at a switch gets its own port, and parallel links that end
//! at no port are merged.

mod devices;

use std::io::{self, Write};

use indexmap::IndexSet;
use serde_json::{Value, json};

use self::devices::{SCALE_UP, has_inner_switches, host_name, processor, tier_name};
use super::chunks::Chunks;
use super::simulators::common_notes;
use super::{Emitter, File, Job, Output, yaml};
use crate::diagnostic::Diagnostic;
use crate::topology::{ClassId, Device, DeviceId, End, Endpoint, Link, Run, Step, Topology, View};
use crate::units::{Number, Rate, to_f64};

pub const EMITTER: Emitter = Emitter {
    name: "infragraph",
    files: &["infragraph.yaml", "infragraph-annotations.json"],
    options: &["fabric"],
    prepare,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LinkKind {
    class: ClassId,
    rate: Rate,
}

/// An instance of switches that are devices of their own.
struct Switches {
    name: String,
    count: u32,
    /// Of the one that has the most.
    ports: u32,
}

struct Document<'a> {
    topology: &'a Topology,
    /// The named kinds of link: `link0`, `link1`, ...
    kinds: IndexSet<LinkKind, foldhash::fast::RandomState>,
    /// For each scale-up switch that stands outside the hosts, its index among those.
    outside: Vec<Option<u32>>,
    /// Scale-up first, then the tiers.
    switches: Vec<Switches>,
    /// The number of each tier's first switch.
    tier_starts: Vec<u32>,
    /// Whether faults make the hosts of a run differ, so that no link can be part of its device.
    is_damaged: bool,
    has_merged_links: bool,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let topology = job.topology()?;
    if has_pair_on_both_networks(topology) {
        let reason = "two accelerators have both a scale-up and a fabric link, and it keeps one edge for a pair";
        let error = job.cannot_hold(reason, "use `astra-ns3`, which merges them");
        return Err(error.at(topology.span));
    }
    let document = Document::new(topology);
    let mut notes = common_notes(job, topology)?;
    if document.has_merged_links {
        let message = "infragraph: parallel links that end at no switch port are merged into one of the summed rate";
        notes.push(Diagnostic::note("emit::merged", message));
    }
    if topology.classes.iter().any(|class| class.quality.error_rate.0 != Number::ZERO) {
        notes.push(Diagnostic::note("emit::dropped", "infragraph: error rates are left out"));
    }
    let lacks_nics = |run: &Run| {
        run.nics().map(|n| n.count.value).sum::<u32>() < run.system().accelerator_count()
    };
    if topology.members.active_runs().any(lacks_nics) {
        let message = "infragraph: astra-sim-service needs a NIC for each accelerator to write ns-3 files; use `astra-ns3`";
        notes.push(Diagnostic::note("emit::reader-limit", message));
    }
    let cluster = &job.plan()?.name;
    let annotations = File::json("infragraph-annotations.json", document.annotations());
    let main = File::new("infragraph.yaml", move |out| document.write(cluster, out));
    Ok(Output::new(vec![main, annotations], notes))
}

fn has_pair_on_both_networks(topology: &Topology) -> bool {
    let mut stream = topology.stream(View::Intact);
    while topology.structure().endpoints_forward
        && let Some(Step { links, .. }) = stream.next_device()
    {
        let (scale_up, fabric) =
            links.split_at(links.partition_point(|link| topology.is_scale_up(link)));
        if fabric.iter().any(|link| scale_up.iter().any(|other| other.to == link.to)) {
            return true;
        }
    }
    false
}

impl<'a> Document<'a> {
    fn new(topology: &'a Topology) -> Self {
        let (mut outside, mut count) = (Vec::new(), 0);
        for id in (topology.members.endpoints..topology.members.first_switch().0).map(DeviceId) {
            let is_outside = !has_inner_switches(topology.members.run_of_scale_up_switch(id));
            outside.push(is_outside.then_some(count));
            count += u32::from(is_outside);
        }
        let of_tiers = topology.tiers().iter().enumerate().map(|(index, tier)| Switches {
            name: tier_name(topology, index),
            count: tier.switches as u32,
            ports: 0,
        });
        let scale_up = Switches { name: SCALE_UP.to_owned(), count, ports: 0 };
        let mut damaged = topology.faults.damaged_classes.iter();
        let mut document = Self {
            topology,
            kinds: IndexSet::default(),
            outside,
            switches: std::iter::once(scale_up).chain(of_tiers).collect(),
            tier_starts: topology.switches_by_tier().map(|switches| switches.start).collect(),
            is_damaged: damaged.any(|&class| topology.class(class).tier.is_none()),
            has_merged_links: false,
        };

        let mut ports = vec![0; topology.active_devices() as usize];
        topology.stream(View::Running).for_each_link(|link| {
            document.kinds.insert(document.kind(link));
            document.has_merged_links |= link.cables > 1 && !document.has_port(link.to);
            [link.from, link.to].iter().for_each(|end| ports[end.index()] += link.cables);
        });
        for device in (topology.members.endpoints..topology.active_devices()).map(DeviceId) {
            if let Some((instance, _)) = document.switch(device) {
                let most = &mut document.switches[instance].ports;
                *most = ports[device.index()].max(*most);
            }
        }
        document
    }

    /// The instance and index of a switch that is a device of its own.
    fn switch(&self, device: DeviceId) -> Option<(usize, u32)> {
        let Some(number) = self.topology.switch_number(device) else {
            let nth = device.0.checked_sub(self.topology.members.endpoints)?;
            return Some((0, self.outside[nth as usize]?));
        };
        let instance = self.tier_starts.partition_point(|&start| start <= number);
        Some((instance, number - self.tier_starts[instance - 1]))
    }

    fn instances_of_switches(&self) -> impl Iterator<Item = &Switches> {
        self.switches.iter().filter(|switches| switches.count > 0)
    }

    fn has_port(&self, device: DeviceId) -> bool {
        self.switch(device).is_some()
    }

    fn kind(&self, link: &Link) -> LinkKind {
        let is_merged = link.cables > 1 && !self.has_port(link.to);
        LinkKind { class: link.class, rate: if is_merged { link.total_rate() } else { link.rate } }
    }

    fn kind_number(&self, link: &Link) -> usize {
        self.kinds.get_index_of(&self.kind(link)).unwrap_or_default()
    }

    /// Whether a link of this run's hosts is part of their device.
    fn is_inside(&self, run: &Run, link: &Link) -> bool {
        self.topology.is_scale_up(link) && !self.is_damaged && has_inner_switches(run)
    }

    /// The host that one end of a link is in, with the component there and its index.
    fn component(&self, link: &Link, end: End) -> (Endpoint, &'static str, u32) {
        let members = &self.topology.members;
        if let Device::ScaleUpSwitch { index, .. } = self.topology.device(end.device) {
            return (members.endpoint(link.from), "switch", index);
        }
        let endpoint = members.endpoint(end.device);
        let run = self.topology.run(&endpoint);
        match run.nic_port(end.lane) {
            Some(port) if !self.topology.is_scale_up(link) => (endpoint, "nic", port.nic_on_fabric),
            _ => (endpoint, processor(run), endpoint.local),
        }
    }

    /// `ports` counts those taken on each device.
    fn write_end(&self, link: &Link, end: End, ports: &mut [u32], out: &mut Chunks) {
        out.push("{instance: \"");
        if let Some((instance, index)) = self.switch(end.device) {
            let taken = &mut ports[end.device.index()];
            out.push_all([&self.switches[instance].name, "["]);
            out.push_number(index);
            out.push("]\", component: \"port[");
            out.push_number(*taken);
            *taken += link.cables;
            out.push(":");
            out.push_number(*taken);
        } else {
            let (endpoint, component, index) = self.component(link, end);
            out.push(devices::HOST);
            out.push_number(endpoint.run as u32);
            out.push("[");
            out.push_number(endpoint.host);
            out.push_all(["]\", component: \"", component, "["]);
            out.push_number(index);
        }
        out.push("]\"}");
    }

    fn head(&self, cluster: &str) -> Value {
        let (topology, members) = (self.topology, &self.topology.members);
        let link = |(index, &LinkKind { class, rate }): (usize, &LinkKind)| {
            let milliseconds =
                super::simulators::latency(topology.class(class)).nanoseconds() / 1_000_000;
            let bandwidth = json!({"choice": "gigabits_per_second", "gigabits_per_second": to_f64(rate.gbps())});
            let physical = json!({"bandwidth": bandwidth, "latency": {"choice": "ms", "ms": to_f64(milliseconds)}});
            json!({"name": format!("link{index}"), "physical": physical})
        };
        let links: Vec<Value> = self.kinds.iter().enumerate().map(link).collect();
        let (mut devices, mut instances) = (Vec::new(), Vec::new());
        for &index in &members.active {
            let (run, name) = (&members.runs[index], host_name(index));
            let mut device = devices::host(&name, run);
            let (mut scale_up_links, mut kinds) = (Vec::new(), IndexSet::new());
            for local in 0..run.system().endpoints() {
                let endpoint = members.endpoint(DeviceId(run.first_endpoint + local));
                members.scale_up_links_of(&endpoint, &mut scale_up_links);
            }
            for link in scale_up_links.iter().filter(|link| self.is_inside(run, link)) {
                let [from, to] = [link.from, link.to].map(|device| {
                    let (_, component, index) = self.component(link, device.lane(0));
                    format!("{component}[{index}]")
                });
                let kind = self.kind_number(link);
                let edge = devices::edge(&from, &to, "one2one", &format!("link{kind}"));
                push(&mut device["edges"], edge);
                kinds.insert(kind);
            }
            kinds.into_iter().for_each(|kind| push(&mut device["links"], links[kind].clone()));
            devices.push(device);
            instances.push(json!({"name": name, "device": name, "count": run.count()}));
        }
        for Switches { name, count, ports } in self.instances_of_switches() {
            devices.push(devices::switch(name, *ports));
            instances.push(json!({"name": name, "device": name, "count": count}));
        }
        json!({"name": "cluster", "description": cluster, "devices": devices, "links": links, "instances": instances})
    }

    fn write(&self, cluster: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut out = Chunks::new(out);
        out.push_all([&yaml(&self.head(cluster)), "edges:"]);
        let (mut ports, mut is_empty) = (vec![0; self.topology.active_devices() as usize], true);
        let mut stream = self.topology.stream(View::Running);
        while let Some(Step { endpoint, links, .. }) = stream.next_device() {
            let run = endpoint.map(|endpoint| self.topology.run(&endpoint));
            let is_outside = |link: &&Link| !run.is_some_and(|run| self.is_inside(run, link));
            for link in links.iter().filter(is_outside) {
                out.push("\n- {ep1: ");
                self.write_end(link, link.from.lane(link.from_lane), &mut ports, &mut out);
                out.push(", ep2: ");
                self.write_end(link, link.to.lane(link.to_lane), &mut ports, &mut out);
                let is_paired = link.cables == 1 || self.has_port(link.from);
                let scheme = if is_paired { "one2one" } else { "many2many" };
                out.push_all([", scheme: ", scheme, ", link: link"]);
                out.push_number(self.kind_number(link) as u32);
                out.push("}");
                out.end_item()?;
                is_empty = false;
            }
        }
        out.push(if is_empty { " []\n" } else { "\n" });
        out.finish()
    }

    fn annotations(&self) -> Value {
        let typed = |name: &str, kind: &str| json!({"name": name, "attributes": [{"attribute": "device_type", "value": kind}]});
        let hosts =
            self.topology.members.active.iter().map(|&index| typed(&host_name(index), "host"));
        let switches = self.instances_of_switches().map(|switches| typed(&switches.name, "switch"));
        json!({"nodes": hosts.chain(switches).collect::<Vec<_>>()})
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().expect("a device has lists").push(item);
}
