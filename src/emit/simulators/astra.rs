//! `astra-analytical` and `astra-ns3`, each with the system file that matches its dimensions.

use serde_json::{Value, json};

use super::census::Census;
use super::dimensions::{self, Block, Dimension};
use super::link_list::{LinkList, Routers, ScaleUpSwitches};
use super::{common_notes, rate_maps};
use crate::diagnostic::Diagnostic;
use crate::emit::{Emitter, File, Job, Output, cannot_hold, yaml};
use crate::topology::Topology;
use crate::units::{Number, to_f64};

pub const ANALYTICAL: Emitter = Emitter {
    name: "astra-analytical",
    files: &["astra-network.yml", "astra-system.json", "astra-memory.json"],
    options: &["fabric"],
    by_default: true,
    prepare: analytical,
};
pub const NS3: Emitter = Emitter {
    name: "astra-ns3",
    files: &[
        "ns3-topology.txt",
        "ns3-logical.json",
        "ns3-rates.conf",
        "ns3-system.json",
        "ns3-memory.json",
    ],
    options: &["fabric"],
    by_default: true,
    prepare: ns3,
};

fn analytical<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let topology = job.topology()?;
    let refuse = |reason| {
        cannot_hold(job.name(), reason).at(topology.span).help("`astra-ns3` holds any graph")
    };
    let mut derived = dimensions::derive(topology).map_err(refuse)?;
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
        File::json("astra-system.json", system(topology, list.iter().map(|d| d.block))),
        File::json("astra-memory.json", no_remote_memory()),
    ];

    if topology.classes.iter().any(|class| class.quality.error_rate.0 != Number::ZERO) {
        derived.losses.push("error rates are left out".to_owned());
    }
    let mut notes = common_notes(job, topology)?;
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
    let (topology, reach) = (job.topology()?, job.reach()?);
    let routers =
        if reach.needs_relay { Routers::All } else { Routers::for_direct_links(topology) };
    let list = LinkList::new(topology, ScaleUpSwitches::Separate, routers);
    let endpoints = topology.members.endpoints;
    let census = Census::take(&list, endpoints);
    let mut notes = common_notes(job, topology)?;
    notes.extend(census.notes(job.name(), &list));
    notes.extend(rate_maps::warning(
        job.name(),
        &census.marked_rates,
        &rate_maps::NS3_KEYS,
        "ns3-rates.conf",
    ));
    if topology.members.scale_up_switches > 0
        && topology.switches() > 0
        && topology.structure().rails == 1
    {
        let effect = "so GPUs that also share a leaf are hashed over both paths";
        notes.push(Diagnostic::note(
            "emit::approximated",
            format!("astra-ns3: scale-up switches are ordinary ones, {effect}"),
        ));
    }

    let mut logical: Vec<_> = dimensions::derive(topology)
        .map_or(Vec::new(), |d| d.list.iter().map(|d| (d.size, d.block)).collect());
    if logical.is_empty() {
        logical.push((endpoints, Block::Switch));
        let message = "astra-ns3: the network has no regular levels, so collectives see one logical dimension";
        notes.extend((endpoints > 1).then(|| Diagnostic::note("emit::approximated", message)));
    }
    let header = format!("{} {} {}", list.nodes, list.nodes - endpoints, census.links);
    let list_file = File::new("ns3-topology.txt", move |out| {
        writeln!(out, "{header}")?;
        list.write_body(out, &|class, rate| list.tail(class, rate))
    });
    let sizes: Vec<String> = logical.iter().map(|(size, _)| size.to_string()).collect();
    let files = vec![
        list_file,
        File::json("ns3-logical.json", json!({"logical-dims": sizes})),
        File::text("ns3-rates.conf", rate_maps::lines(&census.marked_rates)),
        File::json(
            "ns3-system.json",
            system(topology, logical.iter().map(|dimension| dimension.1)),
        ),
        File::json("ns3-memory.json", no_remote_memory()),
    ];
    Ok(Output { files, notes })
}

/// With fewer algorithms than dimensions, ASTRA-sim skips the outer ones in silence.
fn system(topology: &Topology, blocks: impl Iterator<Item = Block>) -> Value {
    let algorithms: Vec<_> = blocks
        .map(|block| if block == Block::FullyConnected { "direct" } else { "ring" })
        .collect();
    let mut system = json!({"scheduling-policy": "LIFO", "preferred-dataset-splits": 4, "collective-optimization": "localBWAware"});
    let mut accelerators =
        topology.members.active_runs().filter_map(|run| run.system().accelerators.as_ref());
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
