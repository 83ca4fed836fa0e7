//! The devices and instances of an InfraGraph document. Names are topoc's own, since InfraGraph
//! allows few characters in them; users' names go into descriptions.

use serde_json::{Value, json};

use crate::plan::pairing::Pairing;
use crate::topology::{Run, Topology};

pub const HOST: &str = "host";

/// The instance, and device, of the `index`-th run of hosts.
pub fn host_name(index: usize) -> String {
    format!("{HOST}{index}")
}

pub fn tier_name(topology: &Topology, tier: usize) -> String {
    format!("{}-{}", topology.name, topology.tiers()[tier].name)
}

pub const SCALE_UP: &str = "scale-up-switch";

/// Whether the run's scale-up switches stand inside each host.
pub fn has_inner_switches(run: &Run) -> bool {
    run.system().scale_up.as_ref().is_some_and(|scale_up| scale_up.hosts.value == 1)
}

pub fn processor(run: &Run) -> &'static str {
    if run.system().accelerators.is_some() { "xpu" } else { "cpu" }
}

fn component(name: &str, choice: &str, count: impl Into<u64>) -> Value {
    json!({"name": name, "count": count.into(), "choice": choice})
}

pub fn edge(from: &str, to: &str, scheme: &str, link: &str) -> Value {
    json!({"ep1": {"component": from}, "ep2": {"component": to}, "scheme": scheme, "link": link})
}

/// A host, without its scale-up links.
pub fn host(name: &str, run: &Run) -> Value {
    let (system, processor) = (run.system(), processor(run));
    let mut components = vec![component(processor, processor, system.endpoints())];
    let (mut edges, mut first_nic) = (Vec::new(), 0);
    for nics in run.nics() {
        let pairing = Pairing::new(system, nics);
        for first in (0..system.endpoints()).step_by(pairing.sharers as usize) {
            let team = format!("{processor}[{first}:{}]", first + pairing.sharers);
            let paired_nics: Vec<u32> = pairing.nics_of(first).map(|nic| first_nic + nic).collect();
            for run in paired_nics.chunk_by(|a, b| a + 1 == *b) {
                let nics = format!("nic[{}:{}]", run[0], run[0] + run.len() as u32);
                edges.push(edge(&team, &nics, "many2many", "pcie"));
            }
        }
        first_nic += nics.count.value;
    }
    if first_nic > 0 {
        components.push(component("nic", "nic", first_nic));
    }
    if has_inner_switches(run) && run.scale_up_switches_per_domain() > 0 {
        components.push(component("switch", "switch", run.scale_up_switches_per_domain()));
    }
    json!({"name": name, "description": system.name, "components": components, "links": [{"name": "pcie"}], "edges": edges})
}

pub fn switch(name: &str, ports: u32) -> Value {
    json!({
        "name": name,
        "components": [component("asic", "switch", 1u32), component("port", "port", ports.max(1))],
        "links": [{"name": "internal"}],
        "edges": [edge("asic", "port", "many2many", "internal")],
    })
}
