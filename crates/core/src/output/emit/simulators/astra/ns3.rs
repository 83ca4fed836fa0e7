//! `astra-ns3`.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::dimensions::{self, Dimension, Wires};
use super::given::{Given, Largest, Layout};
use super::system::{
    Algorithms, TRACES_SCRIPT, USUAL_CHUNKS, free_reduction, no_remote_memory, system,
};
use super::trace::{self, Partners};
use super::{computing, rank_order};
use crate::diagnostic::Diagnostic;
use crate::emit::simulators::case::{self, Runner};
use crate::emit::simulators::census::Census;
use crate::emit::simulators::hops::Ties;
use crate::emit::simulators::link_list::{LinkList, Routers, ScaleUpSwitches};
use crate::emit::simulators::packet_config::{CONGESTION_CONTROL, PAYLOAD, PacketConfig};
use crate::emit::simulators::{common_notes, rate_maps, systems};
use crate::emit::{Emitter, File, Job, Output};
use crate::model::{Groups, PlacedStep, ScaleUpWiring};
use crate::topology::Topology;
use crate::units::{Rate, Size};

pub const EMITTER: Emitter = Emitter {
    name: "astra-ns3",
    files: &[
        "ns3-topology.txt",
        "ns3-logical.json",
        "ns3-rates.conf",
        "ns3-system.json",
        "ns3-memory.json",
        "ns3.conf",
        "ns3-none.txt",
        "ns3-trace.et",
        "ns3-groups.json",
        "ns3-traces.txt",
        "ns3-traces.tar",
        "run-ns3.sh",
    ],
    options: &[
        "fabric",
        "workload",
        CONGESTION_CONTROL,
        PAYLOAD,
        rank_order::OPTION,
        computing::OPTION,
    ],
    prepare,
};

const RUNNER: Runner = Runner {
    script: "run-ns3.sh",
    program: "AstraSimNetwork",
    body: &[TRACES_SCRIPT, include_str!("run-ns3.sh")],
};

const MOST_LINKS: u64 = 64_770;
/// A message has half a chunk at most, and its size is an `int`.
const MOST_BYTES: u64 = 2 * USUAL_CHUNKS as u64 * i32::MAX as u64;
/// A group's streams count from a million times its id, in an `int` too.
const MOST_GROUPS: u32 = 2000;
/// From the shipped one up.
const PAYLOADS: RangeInclusive<u32> = 1000..=9000;
const HEADER_BYTES: u32 = 48;
const MOST_TRACES: usize = 512;

const SETTINGS: [(&str, &str); 6] = [
    ("TOPOLOGY_FILE", "ns3-topology.txt"),
    ("FLOW_FILE", "ns3-none.txt"),
    ("TRACE_FILE", "ns3-none.txt"),
    ("ENABLE_TRACE", "0"),
    ("QLEN_MON_FILE", "qlen.txt"),
    // The monitor of queues would take most of the run's time, so it starts in 30 years.
    ("QLEN_MON_START", "1000000000000000000"),
];

/// The logical topology.
struct Levels {
    dimensions: Vec<Dimension>,
    follow_the_network: bool,
    /// If not, the groups go in a file.
    hold_the_groups: bool,
}

impl Levels {
    fn find(topology: &Topology, workload: Option<&[PlacedStep]>) -> Self {
        let fit = |digits| {
            let fitted = dimensions::fit(digits, workload.unwrap_or_default());
            fitted.filter(|fitted| !fitted.is_empty())
        };
        if let Some(fitted) = dimensions::digits(topology).ok().and_then(fit) {
            let dimensions =
                if workload.is_none() { dimensions::by_level(topology, fitted) } else { fitted };
            return Self { dimensions, follow_the_network: true, hold_the_groups: true };
        }
        let flat = Self::flat(topology);
        match fit(flat.dimensions.clone()) {
            Some(dimensions) => Self { dimensions, hold_the_groups: true, ..flat },
            None => flat,
        }
    }

    fn flat(topology: &Topology) -> Self {
        let dimensions = vec![Dimension::new(Wires::Fabric, topology.members.endpoints, 1)];
        Self { dimensions, follow_the_network: false, hold_the_groups: false }
    }
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (topology, reach) = (job.topology()?, job.reach()?);
    let mut notes = common_notes(job, topology)?;
    let given = Given::place(job, &mut notes)?;
    let workload = match &given {
        Some(given) => given.steps.clone().ok(),
        None => case::steps_alone(job, &[CONGESTION_CONTROL, PAYLOAD], &mut notes)?,
    };
    let has_workload = given.is_some() || workload.is_some();
    let (steps, endpoints) = (workload.as_deref().unwrap_or_default(), topology.members.endpoints);
    let routers =
        if reach.needs_relay { Routers::All } else { Routers::for_direct_links(topology) };
    let mut scale_up = ScaleUpSwitches::Separate;
    if has_workload && has_switches_to_merge(topology) {
        scale_up = ScaleUpSwitches::Merged(None);
        let message =
            "astra-ns3: merged each domain's scale-up switches, since a flow would take only one";
        notes.push(Diagnostic::note("emit::merged", message));
    }
    let mut list = LinkList::new(topology, scale_up, routers, Ties::Hashed);

    let levels = if has_workload && workload.is_none() {
        Levels::flat(topology)
    } else {
        Levels::find(topology, workload.as_deref())
    };
    if !levels.follow_the_network && endpoints > 1 {
        let message = "astra-ns3: the network or the groups have no regular levels, so collectives take the ranks in plain order";
        notes.push(Diagnostic::note("emit::approximated", message));
        if has_workload {
            list.ranks = None;
        }
    }

    let census = Census::take(&list, endpoints);
    notes.extend(census.notes(job, &list, MOST_LINKS, has_workload)?);
    let rates_file = if has_workload { None } else { Some("ns3-rates.conf") };
    notes.extend(rate_maps::warning(job.name(), &census.marked_rates, &rate_maps::NS3, rates_file));
    notes.extend(free_reduction(job, topology, steps));

    let ids =
        if given.is_some() { (0..endpoints).map(|id| list.rank(id)).collect() } else { Vec::new() };
    let header = format!("{} {} {}", list.nodes, list.nodes - endpoints, census.links);
    let list_file = File::new("ns3-topology.txt", move |out| {
        writeln!(out, "{header}")?;
        list.write_body(out, &|class, rate| list.tail(class, rate))
    });
    let dimensions = &levels.dimensions;
    let sizes: Vec<_> = dimensions.iter().map(|dimension| dimension.size.to_string()).collect();
    let algorithms: Vec<_> =
        dimensions.iter().map(|dimension| algorithms(topology, dimension)).collect();
    let maps = rate_maps::lines(&census.marked_rates, &rate_maps::NS3);
    let tflops = given.as_ref().and_then(|given| given.tflops);
    // Ranks may start their chunks in different orders, and then wait for each other unless all run.
    let system = system(topology, &algorithms, USUAL_CHUNKS, USUAL_CHUNKS, tflops);
    let mut files = vec![
        list_file,
        File::json("ns3-logical.json", json!({"logical-dims": sizes})),
        File::text("ns3-rates.conf", maps.clone()),
        File::json("ns3-system.json", system),
        File::json("ns3-memory.json", no_remote_memory()),
    ];
    if has_workload {
        let largest_bytes = check_sizes(job, steps, given.as_ref())?;
        let packets = PacketConfig::new(job, "none", usual_payload(&census.marked_rates))?;
        files.push(File::text("ns3.conf", packets.text(census.buffer_mib(), &SETTINGS, &maps)));
        notes.extend(census.buffer_note(job));
        files.push(File::text("ns3-none.txt", "0\n".to_owned()));
        if let Some(given) = given {
            files.extend(files_of_traces(job, given, &levels, ids)?);
        } else if levels.hold_the_groups {
            let trace = trace::on_dimensions(steps, USUAL_CHUNKS, dimensions);
            files.push(File::bytes("ns3-trace.et", trace));
        } else {
            files.extend(listed_groups(job, endpoints, steps)?);
        }
        let patience = stall_seconds(endpoints, largest_bytes, packets.payload);
        RUNNER.add_script(job, &mut files, &[("ranks", &endpoints), ("stall_seconds", &patience)]);
    }
    RUNNER.output(job, files, notes)
}

/// The least with which no link can beat its rate. ns-3 rounds a packet's time to nanoseconds, so at
/// 3600 Gb/s the shipped 1,000 bytes would take 2 ns, and not 2.2.
fn usual_payload(rates: &BTreeSet<Rate>) -> u32 {
    let is_honest = |payload: u32, rate: &Rate| {
        let nanobits = |bytes: u32| u128::from(bytes) * 8_000_000_000;
        nanobits(payload + HEADER_BYTES) / rate.0 * rate.0 >= nanobits(payload)
    };
    let fits_all = |&payload: &u32| rates.iter().all(|rate| is_honest(payload, rate));
    PAYLOADS.clone().find(fits_all).unwrap_or(*PAYLOADS.end())
}

/// Whether every domain has one level of switches, and some have several in it.
fn has_switches_to_merge(topology: &Topology) -> bool {
    let members = &topology.members;
    members.active_runs().all(|run| run.scale_up_switches_per_domain() > 0)
        && members.scale_up_switches > members.domains
        && !members.has_upper_switches()
}

/// `ids` has the simulator's id of each endpoint.
fn files_of_traces<'a>(
    job: &Job,
    given: Given,
    levels: &Levels,
    ids: Vec<u32>,
) -> Result<Vec<File<'a>>, Diagnostic> {
    let mut files = Vec::new();
    let partners = match &given.steps {
        Ok(steps) if levels.hold_the_groups => given.partners_on(steps, &levels.dimensions),
        _ if given.groups.len() > MOST_GROUPS as usize => {
            let reason =
                format!("its groups cut across each other, and need over {MOST_GROUPS} ids");
            return Err(case::refusal(job, None, &reason, "trace fewer ranks"));
        }
        _ => {
            let numbered = (1u32..).zip(given.groups.clone());
            files.push(File::json("ns3-groups.json", IndexMap::<_, _>::from_iter(numbered)));
            let numbers = 1..=given.groups.len() as u32;
            numbers.map(|id| Partners { involved: vec![true], group: Some(id) }).collect()
        }
    };
    let layout = Layout { ids, partners, chunks: USUAL_CHUNKS, stretches: HashMap::new() };
    files.push(given.into_archive("ns3-traces.tar", layout));
    Ok(files)
}

/// The packets of a `direct` step contend for the links, so here it cannot beat them.
fn algorithms(topology: &Topology, dimension: &Dimension) -> Algorithms {
    let is_mesh = systems(topology).next().is_some_and(|system| {
        let Some(scale_up) = &system.scale_up else { return false };
        let size = (system.accelerator_count() * scale_up.hosts.value) as usize;
        let ScaleUpWiring::Direct(edges) = &scale_up.wiring else { return false };
        edges.len() == size * (size - 1) / 2
    });
    let usual = if is_mesh && dimension.wires == Wires::ScaleUp { "direct" } else { "ring" };
    Algorithms { usual, all_to_all: "direct" }
}

/// Gives the bytes of the largest buffer.
fn check_sizes(job: &Job, steps: &[PlacedStep], given: Option<&Given>) -> Result<u64, Diagnostic> {
    let largest_step = steps.iter().max_by_key(|step| step.bytes);
    let declared = Largest { collective: largest_step.map_or(0, |step| step.bytes), message: 0 };
    let largest = given.map_or(declared, Given::largest_bytes);
    for (bytes, most) in [(largest.collective, MOST_BYTES), (largest.message, i32::MAX as u64)] {
        if bytes > most {
            let reason =
                format!("its messages overflow from {}", Size(most.next_multiple_of(1 << 30)));
            let way_out = "lower the size, or use `astra-analytical`";
            return Err(case::refusal(job, largest_step, &reason, way_out));
        }
    }
    Ok(largest.collective.max(largest.message))
}

/// Ranks that are in the same groups share a trace, and `ns3-traces.txt` names that of each.
fn listed_groups<'a>(
    job: &Job,
    ranks: u32,
    steps: &[PlacedStep],
) -> Result<Vec<File<'a>>, Diagnostic> {
    let too_many = || {
        let reason = format!(
            "its groups cut across each other, and need over {MOST_GROUPS} ids or {MOST_TRACES} traces"
        );
        case::refusal(job, None, &reason, "split the workload and add the times")
    };
    let (mut first_ids, mut next_id) = (IndexMap::<Groups, u32>::new(), 1);
    for step in steps.iter().filter(|step| step.groups.size < ranks) {
        if *first_ids.entry(step.groups).or_insert(next_id) == next_id {
            next_id += ranks / step.groups.size;
        }
        if next_id > MOST_GROUPS {
            return Err(too_many());
        }
    }
    let (mut memberships, mut index) = (IndexSet::<Vec<u32>>::new(), String::new());
    for rank in 0..ranks {
        let ids = first_ids.iter().map(|(groups, first)| first + groups.number_of(rank));
        index += &format!("ns3-trace-{}.et\n", memberships.insert_full(ids.collect()).0);
    }
    if memberships.len() > MOST_TRACES {
        return Err(too_many());
    }
    let members = first_ids.iter().flat_map(|(&groups, &first)| {
        (0..ranks / groups.size)
            .map(move |n| ((first + n).to_string(), Vec::from_iter(groups.members(n))))
    });
    let mut files = vec![
        File::json("ns3-groups.json", IndexMap::<_, _>::from_iter(members)),
        File::text("ns3-traces.txt", index),
    ];
    for (number, ids) in memberships.into_iter().enumerate() {
        let group = |step: &PlacedStep| first_ids.get_index_of(&step.groups).map(|at| ids[at]);
        let (groups, steps): (Vec<_>, _) = (steps.iter().map(group).collect(), steps.to_vec());
        files.push(File::new(&format!("ns3-trace-{number}.et"), move |out| {
            let partners = groups.iter().map(|&group| Partners { involved: vec![true], group });
            out.write_all(&trace::encode(&steps, USUAL_CHUNKS, partners))
        }));
    }
    Ok(files)
}

/// A generous bound on the wall time between two finished flows: all packets of one step at 5,000
/// a second, after setting up routes between all pairs.
fn stall_seconds(ranks: u32, bytes: u64, payload: u32) -> u64 {
    let ranks = u64::from(ranks);
    20 + ranks * ranks / 10_000 + ranks * (bytes / u64::from(payload)) / 5000
}
