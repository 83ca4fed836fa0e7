//! `simai`: SimAI's topology file and the lines of `SimAI.conf` that its rates need. With a workload,
//! also that and the whole configuration.
//!
//! SimAI computes each server's NVSwitch id instead of reading it, so every server must have the
//! same size and exactly one NVSwitch.

mod flows;
mod needs;
mod parts;
mod relays;
mod run;
mod workload;

use super::census::Census;
use super::hops::Ties;
use super::link_list::{LinkList, Routers, ScaleUpSwitches, spell_rate};
use super::packet_config::{CONGESTION_CONTROL, PAYLOAD};
use super::{case, common_notes, rate_maps, systems};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output};
use crate::model::{AcceleratorKind, ScaleUp, ScaleUpWiring, System};
use crate::topology::{LinkClass, Topology};

pub const EMITTER: Emitter = Emitter {
    name: "simai",
    files: &[
        "simai-topology.txt",
        "simai-rates.conf",
        "simai-workload.txt",
        "simai.conf",
        "run-simai.sh",
    ],
    options: &[
        "fabric",
        "nvswitches",
        "workload",
        "send-latency",
        "pxn",
        "nvls",
        CONGESTION_CONTROL,
        PAYLOAD,
    ],
    prepare: |job| prepare(job, "simai-rates.conf", None),
};

const MOST_LINKS: u64 = 65_024;
const KNOWN_TYPES: [&str; 4] = ["A100", "A800", "H100", "H800"];
/// Each switch holds a 1025 x 1025 x 8 table of 4-byte counters.
const SWITCH_BYTES: u64 = 1025 * 1025 * 8 * 4;
const LARGE_MEMORY_BYTES: u64 = 128_000_000_000;

/// The rate, delay and error rate of each class's lines, for a caller that must keep a spelling.
pub type Spelling = Box<dyn Fn(&LinkClass) -> String>;

pub fn prepare<'a>(
    job: &Job<'a>,
    rates_file: &str,
    spelling: Option<Spelling>,
) -> Result<Output<'a>, Diagnostic> {
    let (topology, reach) = (job.topology()?, job.reach()?);
    if job.traces().is_some() {
        let way_out = "use `astra-ns3` or `astra-analytical`, or give SimAI an AICB file";
        return Err(case::refusal(job, None, "it reads no Chakra traces", way_out));
    }
    let steps = case::steps(job, &["send-latency", "pxn", "nvls", CONGESTION_CONTROL, PAYLOAD])?;
    let mut notes = common_notes(job, topology)?;
    let merge = job.choice("nvswitches", &[("merged", true), ("separate", false)])?;
    let (server_size, scale_up) = servers(job, merge, &mut notes)?;
    let routers = Routers::for_direct_links(topology);
    let mut list = LinkList::new(topology, scale_up, routers, Ties::PreferNvSwitch);
    // SimAI makes its groups of ids, which a grid's order would shuffle.
    if steps.iter().flatten().any(|step| step.groups.size < topology.members.endpoints) {
        list.ranks = None;
    }
    let mut census = Census::take(&list, list.first_switch);
    if !topology.faults.is_empty()
        && census.links_below(&list, list.first_switch) < topology.members.endpoints
    {
        let reason = "a fault leaves a GPU without its NVSwitch";
        return Err(job.cannot_hold(reason, "`degrade` the link instead, or use `astra-ns3`"));
    }
    if let Some(steps) = &steps
        && let Some(relaying) = relays::where_needed(job, &list, server_size, steps)?
    {
        list = relaying;
        census = Census::take(&list, list.first_switch);
    }
    notes.extend(census.notes(job, &list, MOST_LINKS, steps.is_some())?);
    let rates_file = if steps.is_some() { None } else { Some(rates_file) };
    notes.extend(rate_maps::warning("simai", &census.marked_rates, &rate_maps::SIMAI, rates_file));
    let needs_relay = reach.needs_relay && list.routers == Routers::None && steps.is_none();
    notes.extend(reader_limits(job, &list, needs_relay));

    let (nvswitches, switches) =
        (list.first_switch - topology.members.endpoints, list.nodes - list.first_switch);
    let (nodes, links, gpu_type) = (list.nodes, census.links, gpu_type(topology, &mut notes));
    let header = format!("{nodes} {server_size} {nvswitches} {switches} {links} {gpu_type}");
    let maps = rate_maps::lines(&census.marked_rates, &rate_maps::SIMAI);
    let cluster = needs::Cluster { job, list: &list, server_size, gpu_type: &gpu_type };
    let run = steps.map(|steps| run::Run::new(&cluster, &maps, steps, &mut notes)).transpose()?;
    let list_file = File::new("simai-topology.txt", move |out| {
        writeln!(out, "{header}")?;
        list.write_body(out, &|class, rate| match class.zip(spelling.as_ref()) {
            Some((class, spell)) => spell(class),
            None => list.tail(class, rate),
        })
    });
    let mut files = vec![list_file, File::text("simai-rates.conf", maps)];
    if let Some(run) = run {
        run.add_files(job, &mut files);
    }
    run::RUNNER.output(job, files, notes)
}

/// The GPUs of a server, and what becomes of its scale-up switches.
fn servers(
    job: &Job,
    merge: bool,
    notes: &mut Vec<Diagnostic>,
) -> Result<(u32, ScaleUpSwitches), Diagnostic> {
    let topology = job.topology()?;
    let server = |system: &System| match system.scale_up.as_ref().map_or(0, ScaleUp::switches) {
        0 => (1, 0),
        switches => (system.accelerator_count() * system.hosts_per_domain(), switches),
    };
    let first = systems(topology).next().expect("a network has hosts");
    let (size, switches) = server(first);
    let are_alike = systems(topology).all(|other| server(other) == (size, switches));
    // Merged, the switches of two generations are one each.
    let fits = |other: &System| {
        let (other_size, other_switches) = server(other);
        other_size == size
            && (other_switches == switches || merge && switches.min(other_switches) > 0)
    };
    if let Some(other) = systems(topology).find(|other| !fits(other)) {
        let describe = |system| {
            let (size, switches) = server(system);
            let size = words::count(size, "endpoint");
            format!("{size} with {}", words::count(switches, "NVSwitch"))
        };
        let help = "simulate one kind of host, or use `astra-ns3`, which takes mixed hosts";
        let error = job.cannot_hold("its servers must all be alike", help);
        return Err(error.label(first.span, describe(first)).label(other.span, describe(other)));
    }
    let size = match topology.members.hosts_in_every_domain() {
        _ if switches == 0 || topology.members.short_domains.is_empty() => size,
        Some(hosts) => hosts * first.accelerator_count(),
        None => {
            let reason = "its servers must all be alike, and some domains are short";
            let help = "give every domain as many hosts, or use `astra-ns3`";
            return Err(job.cannot_hold(reason, help).at(topology.span));
        }
    };
    let has_two_levels = topology.members.has_upper_switches();
    if has_two_levels {
        let message = "simai: the second level of scale-up switches is left out, with its capacity, latency and faults";
        notes.push(Diagnostic::warning("emit::approximated", message).help("`astra-ns3` keeps it"));
    }
    let wiring = first.scale_up.as_ref().map(|scale_up| (&scale_up.wiring, scale_up.speed.value));
    let scale_up = match wiring {
        Some((ScaleUpWiring::Switched { .. }, _)) if !merge && switches > 1 && !has_two_levels => {
            let message =
                format!("simai: each server keeps {switches} NVSwitches, each at the full rate");
            let help = "SimAI aborts on such a file under NVLS; one NVSwitch with the summed rate works everywhere";
            notes.push(Diagnostic::warning("emit::reader-limit", message).help(help));
            ScaleUpSwitches::Separate
        }
        Some((ScaleUpWiring::Switched { .. }, _)) if !are_alike => {
            let message = "simai: merged each server's scale-up switches into one NVSwitch";
            notes.push(Diagnostic::note("emit::merged", message));
            ScaleUpSwitches::Merged(None)
        }
        Some((ScaleUpWiring::Switched { links, .. }, speed)) => {
            if switches > 1 {
                let rate = spell_rate(speed.times(links.iter().sum::<u32>()));
                let message = format!(
                    "simai: merged each server's {switches} scale-up switches into one NVSwitch, with one {rate} link to each GPU"
                );
                notes.push(Diagnostic::note("emit::merged", message));
            }
            ScaleUpSwitches::Merged(Some(switches))
        }
        // A host of one endpoint is such a server anyway.
        _ if systems(topology).all(|system| system.endpoints() == 1) => ScaleUpSwitches::Idle,
        _ => {
            let message = "simai: SimAI crashes without NVSwitches, so each endpoint is written as a server of one GPU with an idle NVSwitch";
            let warning = Diagnostic::warning("emit::approximated", message);
            notes.push(warning.help(
                "a group is then one ring, through one NIC of each host, and may take several times as long; \
                 `scale-up switched` keeps a ring for each NIC",
            ));
            ScaleUpSwitches::Idle
        }
    };
    Ok((size, scale_up))
}

fn gpu_type(topology: &Topology, notes: &mut Vec<Diagnostic>) -> String {
    let type_of = |system: &System| {
        let model = &system.accelerators.as_ref()?.model;
        let name = || model.name.split_whitespace().collect::<Vec<_>>().join("_");
        let name = model.simai.as_ref().map_or_else(name, |simai| simai.value.clone());
        Some(name).filter(|name| !name.is_empty())
    };
    let mut accelerators = systems(topology).flat_map(|system| &system.accelerators);
    let has_gpus = accelerators.any(|all| all.model.kind == AcceleratorKind::Gpu);
    let written = systems(topology).find_map(type_of).unwrap_or("NONE".to_owned());
    if systems(topology).any(|system| type_of(system).is_some_and(|other| other != written)) {
        let message = format!("simai: a file has one GPU type, so all are written as {written}");
        notes.push(Diagnostic::warning("emit::approximated", message));
    }
    if topology.members.accelerators < topology.members.endpoints {
        let message = "simai: each host without accelerators is written as one GPU";
        notes.push(Diagnostic::warning("emit::approximated", message));
    } else if !KNOWN_TYPES.contains(&written.as_str()) && has_gpus {
        let message =
            format!("simai: SimAI does not know the GPU type {written}, and so turns NVLS off");
        let known = words::list(KNOWN_TYPES);
        let help = format!("it knows {known}; choose one with `simai=` on the accelerator");
        notes.push(Diagnostic::warning("emit::reader-limit", message).help(help));
    }
    written
}

fn reader_limits(job: &Job, list: &LinkList, needs_relay: bool) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    let mut warn = |message: &str, help: &str| {
        notes.push(job.warning("emit::reader-limit", message).help(help));
    };
    let ids = list.first_switch;
    if ids > 1 << 16 {
        let message =
            format!("the file has {ids} GPUs and NVSwitches, and their ids must fit 16 bits");
        warn(&message, "simulate a smaller cluster");
    }
    let switches = list.nodes - list.topology.members.endpoints;
    let memory = u64::from(switches) * SWITCH_BYTES;
    if memory > LARGE_MEMORY_BYTES {
        let size = memory / 1_000_000_000;
        let message = format!("the {switches} switches take {size} GB of the simulator's memory");
        warn(&message, "each switch and NVSwitch holds 33.6 MB of counters");
    }
    if needs_relay {
        warn(
            "some pairs of GPUs have a path only through another GPU's NIC",
            "SimAI aborts on the first such flow. AS_PXN_ENABLE=1 avoids them only for all-reduce, \
             and not round a dead link; with a workload, topoc checks its flows",
        );
    }
    notes
}
