//! `astra-analytical` and `astra-ns3`, each with the system file that matches its dimensions.

use serde_json::{Value, json};

use super::census::Census;
use super::dimensions::{self, Block, Dimension};
use super::link_list::{LinkList, Routers, ScaleUpSwitches};
use super::{common_notes, rate_maps};
use crate::diagnostic::Diagnostic;
use crate::emit::{Emitter, File, Job, Output, cannot_hold, yaml};
use crate::plan::Network;
use crate::units::{Number, to_f64};

pub const ANALYTICAL: Emitter = Emitter {
    name: "astra-analytical",
    options: &["fabric"],
    by_default: true,
    prepare: analytical,
};
pub const NS3: Emitter =
    Emitter { name: "astra-ns3", options: &["fabric"], by_default: true, prepare: ns3 };

fn analytical<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (network, _) = job.network()?;
    let refuse = |reason| {
        cannot_hold(job.name(), reason).at(network.span).help("`astra-ns3` holds any graph")
    };
    let mut derived = dimensions::derive(network).map_err(refuse)?;
    let list = &derived.list;
    if list.is_empty() || list.iter().any(|dimension| dimension.rate == Number::ZERO) {
        return Err(refuse("a dimension needs two endpoints, with links between them"));
    }
    // The field is labelled GB/s and read as GiB/s.
    let gibibytes = |d: &Dimension| {
        format!("{:.6e}", to_f64(d.rate) / f64::from(8) / f64::from(1 << 30)).parse::<f64>().ok()
    };
    let document = json!({
        "topology": list.iter().map(|d| d.block).collect::<Vec<_>>(),
        "npus_count": list.iter().map(|d| d.size).collect::<Vec<_>>(),
        "bandwidth": list.iter().map(gibibytes).collect::<Vec<_>>(),
        "latency": list.iter().map(|d| to_f64(d.latency)).collect::<Vec<_>>(),
    });
    let files = vec![
        File::text(
            "astra-network.yml",
            format!("# Bandwidths are in GiB/s, and latencies in ns.\n{}", yaml(&document)),
        ),
        File::json("astra-system.json", system(network, list.iter().map(|d| d.block))),
        File::json("astra-memory.json", no_remote_memory()),
    ];

    if network.classes.iter().any(|class| class.quality.error_rate.0 != Number::ZERO) {
        derived.losses.push("error rates are left out".to_owned());
    }
    let mut notes = common_notes(job, network)?;
    notes.extend(
        derived
            .losses
            .iter()
            .map(|loss| Diagnostic::note("emit::approximated", format!("{}: {loss}", job.name()))),
    );
    if list.len() > 1 {
        let message = format!(
            "{}: {} dimensions need the congestion-unaware backend",
            job.name(),
            list.len()
        );
        notes.push(Diagnostic::note("emit::reader-limit", message));
    }
    Ok(Output { files, notes })
}

fn ns3<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (network, reach) = job.network()?;
    let routers = if reach.needs_relay { Routers::All } else { Routers::for_direct_links(network) };
    let list = LinkList::new(network, ScaleUpSwitches::Separate, routers);
    let endpoints = network.members.endpoints;
    let census = Census::take(&list, endpoints);
    let mut notes = common_notes(job, network)?;
    notes.extend(census.notes(job.name(), &list));
    notes.extend(rate_maps::warning(
        job.name(),
        &census.marked_rates,
        &rate_maps::NS3_KEYS,
        "ns3-rates.conf",
    ));
    if network.members.scale_up_switches > 0
        && network.switches() > 0
        && network.fabric.rails_and_planes().0 == 1
    {
        let effect = "so GPUs that also share a leaf are hashed over both paths";
        notes.push(Diagnostic::note(
            "emit::approximated",
            format!("astra-ns3: scale-up switches are ordinary ones, {effect}"),
        ));
    }

    let mut logical: Vec<_> = dimensions::derive(network)
        .map_or(Vec::new(), |d| d.list.iter().map(|d| (d.size, d.block)).collect());
    if logical.is_empty() {
        logical.push((endpoints, Block::Switch));
        let message = "astra-ns3: the network has no regular levels, so collectives see one logical dimension";
        notes.extend((endpoints > 1).then(|| Diagnostic::note("emit::approximated", message)));
    }
    let header = format!("{} {} {}", list.nodes, list.nodes - endpoints, census.links);
    let topology = File::new("ns3-topology.txt", move |out| {
        writeln!(out, "{header}")?;
        list.write_body(out, &|class, rate| list.tail(class, rate))
    });
    let sizes: Vec<String> = logical.iter().map(|(size, _)| size.to_string()).collect();
    let files = vec![
        topology,
        File::json("ns3-logical.json", json!({"logical-dims": sizes})),
        File::text("ns3-rates.conf", rate_maps::lines(&census.marked_rates)),
        File::json("ns3-system.json", system(network, logical.iter().map(|dimension| dimension.1))),
        File::json("ns3-memory.json", no_remote_memory()),
    ];
    Ok(Output { files, notes })
}

/// With fewer algorithms than dimensions, ASTRA-sim skips the outer ones in silence.
fn system(network: &Network, blocks: impl Iterator<Item = Block>) -> Value {
    let algorithms: Vec<_> = blocks
        .map(|block| if block == Block::FullyConnected { "direct" } else { "ring" })
        .collect();
    let mut system = json!({"scheduling-policy": "LIFO", "preferred-dataset-splits": 4, "collective-optimization": "localBWAware"});
    let mut accelerators =
        network.members.active_runs().filter_map(|run| run.system().accelerators.as_ref());
    if let Some(rate) = accelerators.find_map(|accelerators| accelerators.model.memory_bandwidth) {
        // Decimal GB/s, unlike the network file.
        system["local-mem-bw"] = json!((rate.gbps() / 8).ceil().to_integer());
    }
    for collective in ["all-reduce", "all-gather", "reduce-scatter", "all-to-all"] {
        system[format!("{collective}-implementation")] = json!(algorithms);
    }
    system
}

fn no_remote_memory() -> Value {
    json!({"memory-type": "NO_MEMORY_EXPANSION"})
}
