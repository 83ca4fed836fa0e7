//! `astra-analytical`.
//!
//! The simulator runs all dimensions at once, each at its full rate, and gives every peer of a
//! `direct` step that rate too. So the files must see to it that no link is counted twice.

use serde_json::json;

use super::dimensions::{self, Dimension};
use super::given::Given;
use super::part::{self, Part};
use super::rates::{Block, Rates, Wiring};
use super::system::{
    Algorithms, TRACES_SCRIPT, USUAL_CHUNKS, free_reduction, no_remote_memory, system,
};
use super::trace;
use super::{computing, rank_order, traced_part};
use crate::diagnostic::Diagnostic;
use crate::emit::simulators::case::{self, Runner};
use crate::emit::simulators::{GRID_ORDER, common_notes};
use crate::emit::{Emitter, File, Job, Output, yaml};
use crate::topology::Topology;
use crate::units::{Number, to_f64};

pub const EMITTER: Emitter = Emitter {
    name: "astra-analytical",
    files: &[
        "astra-network.yml",
        "astra-system.json",
        "astra-memory.json",
        "astra-trace.et",
        "astra-traces.tar",
        "run-astra.sh",
    ],
    options: &["fabric", "workload", "algorithm", "chunks", rank_order::OPTION, computing::OPTION],
    prepare,
};

const RUNNER: Runner = Runner {
    script: "run-astra.sh",
    program: "AstraSim_Analytical_Congestion_Unaware",
    body: &[TRACES_SCRIPT, include_str!("run-analytical.sh")],
};

const ONE_WAY: &str =
    "a collective uses one direction of one axis at a time, and not all of a chip's links";
const USE_NS3: &str = "`astra-ns3` holds any graph";

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let topology = job.topology()?;
    let mut notes = common_notes(job, topology)?;
    let given = Given::place(job, &mut notes)?;
    let steps = match given {
        Some(_) => None,
        None => case::steps_alone(job, &["algorithm", "chunks"], &mut notes)?,
    };
    let has_workload = given.is_some() || steps.is_some();
    let refuse = |reason| job.cannot_hold(reason, USE_NS3).at(topology.span);
    if topology.is_split() && topology.structure().grid().is_none() {
        let reason = format!("nothing in fabric `{}` joins its pods", topology.name);
        let help = format!("declare one pod alone; or {USE_NS3}");
        return Err(job.cannot_hold(&reason, &help).at(topology.span));
    }
    let digits = dimensions::digits(topology).map_err(refuse)?;
    let mut layout = None;
    let mut parts = match (&given, &steps) {
        (Some(given), _) => {
            let (part, of_traces) = traced_part::new(job, &digits, given, &mut notes)?;
            layout = Some(of_traces);
            vec![part]
        }
        (None, Some(steps)) => part::split(job, topology, &digits, steps)?,
        (None, None) => Vec::from_iter(Part::new(topology, &digits, Vec::new(), USUAL_CHUNKS)),
    };
    let is_unlinked = |part: &Part| {
        part.dimensions.is_empty()
            || part.rates.wirings.iter().any(|wiring| wiring.rate == Number::ZERO)
    };
    if parts.iter().any(is_unlinked) {
        return Err(refuse("a dimension needs two endpoints, with links between them"));
    }
    // A trace that is run by hand may have groups, which run as rings and so need a Switch.
    let is_direct =
        has_workload && job.choice("algorithm", &[("direct", true), ("ring", false)])?;
    let mut files = Vec::new();
    for (number, part) in (1..).zip(&mut parts) {
        let mut of_part = faults(job, topology, &mut part.rates, has_workload)?;
        of_part.extend(losses(job, topology, part));
        for note in of_part {
            if notes.iter().all(|known| known.message != note.message) {
                notes.push(note);
            }
        }
        for (position, wiring) in part.rates.wirings.iter_mut().enumerate() {
            if is_direct && !part.with_messages.contains(&position) {
                split_among_peers(wiring, part.dimensions[position].size);
            }
        }
        files.extend(files_of(topology, part, number, given.as_ref()));
    }
    files.insert(2, File::json("astra-memory.json", no_remote_memory()));
    notes.extend(parts.iter().find_map(|part| free_reduction(job, topology, &part.steps)));
    if let Some((given, layout)) = given.zip(layout) {
        files.push(given.into_archive("astra-traces.tar", layout));
    }
    if has_workload {
        let ranks = topology.members.endpoints;
        RUNNER.add_script(job, &mut files, &[("ranks", &ranks), ("parts", &parts.len())]);
    } else {
        notes.extend(notes_for_runs_by_hand(job, parts[0].dimensions.len()));
    }
    RUNNER.output(job, files, notes)
}

fn notes_for_runs_by_hand(job: &Job, dimensions: usize) -> Vec<Diagnostic> {
    if dimensions < 2 {
        return Vec::new();
    }
    let mut backend = format!("{dimensions} dimensions need the congestion-unaware backend");
    if dimensions > 4 {
        backend += ", and traces with `involved_dim`, or only four are used";
    }
    // A named group runs as one ring, of which each hop pays only for the lowest dimension that it crosses.
    let groups = "in a trace of your own, a `pg_name` group with several ranks in each of several \
                  hosts never pays for the fabric";
    let help = "give the traces to `--workload-file`, or use `astra-ns3`";
    vec![job.note("emit::reader-limit", backend), job.note("emit::reader-limit", groups).help(help)]
}

/// The parts after the first have their numbers in the names.
fn files_of<'a>(
    topology: &Topology,
    part: &Part,
    number: u32,
    given: Option<&Given>,
) -> Vec<File<'a>> {
    let tflops = given.and_then(|given| given.tflops);
    let Part { steps, dimensions, rates, chunks, .. } = part;
    let suffix = if number == 1 { String::new() } else { format!("-{number}") };
    let algorithms: Vec<_> = rates.wirings.iter().map(|wiring| algorithms(wiring.block)).collect();
    let system = system(topology, &algorithms, *chunks, 1, tflops);
    let mut files = vec![
        File::text(&format!("astra-network{suffix}.yml"), network(dimensions, &rates.wirings)),
        File::json(&format!("astra-system{suffix}.json"), system),
    ];
    if !steps.is_empty() && given.is_none() {
        let trace = trace::on_dimensions(steps, *chunks, dimensions);
        files.push(File::bytes(&format!("astra-trace{suffix}.et"), trace));
    }
    files
}

/// A rank that sends to all its peers at once has an equal part of its rate for each. That moves
/// the bytes of a ring in one step, and so pays the latency once.
fn split_among_peers(wiring: &mut Wiring, size: u32) {
    if wiring.block == Block::Switch {
        (wiring.block, wiring.rate) = (Block::FullyConnected, wiring.rate / i128::from(size - 1));
    }
}

fn algorithms(block: Block) -> Algorithms {
    match block {
        Block::FullyConnected => Algorithms { usual: "direct", all_to_all: "direct" },
        Block::Ring => Algorithms { usual: "ring", all_to_all: "ring" },
        // To one peer at a time.
        Block::Switch => Algorithms { usual: "ring", all_to_all: "direct1" },
    }
}

fn network(dimensions: &[Dimension], wirings: &[Wiring]) -> String {
    // The field is labelled GB/s and read as GiB/s.
    let gibibytes = |wiring: &Wiring| {
        format!("{:.6e}", to_f64(wiring.rate) / 8.0 / f64::from(1 << 30)).parse::<f64>().ok()
    };
    // ASTRA-sim charges a Switch two links.
    let latency = |wiring: &Wiring| {
        to_f64(wiring.latency / if wiring.block == Block::Switch { 2 } else { 1 })
    };
    let document = json!({
        "topology": wirings.iter().map(|wiring| wiring.block).collect::<Vec<_>>(),
        "npus_count": dimensions.iter().map(|dimension| dimension.size).collect::<Vec<_>>(),
        "bandwidth": wirings.iter().map(gibibytes).collect::<Vec<_>>(),
        "latency": wirings.iter().map(latency).collect::<Vec<_>>(),
    });
    format!("# Bandwidths are in GiB/s, and latencies in ns.\n{}", yaml(&document))
}

fn losses(job: &Job, topology: &Topology, Part { rates, steps, .. }: &Part) -> Vec<Diagnostic> {
    let is_shuffled = topology.structure().grid().is_some_and(|grid| !grid.is_in_id_order());
    let is_on_a_grid = topology.structure().grid().is_some() && !steps.is_empty();
    let is_lossy = topology.classes.iter().any(|class| class.quality.error_rate.0 != Number::ZERO);
    let mut notes: Vec<_> = rates.losses.iter().map(|loss| job.approximation(loss)).collect();
    let lossy = "error rates are left out";
    for (applies, loss) in [(is_shuffled, GRID_ORDER), (is_lossy, lossy), (is_on_a_grid, ONE_WAY)] {
        if applies {
            notes.push(job.approximation(loss));
        }
    }
    notes
}

fn faults(
    job: &Job,
    topology: &Topology,
    rates: &mut Rates,
    has_workload: bool,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut notes = Vec::new();
    if !topology.faults.is_empty() {
        let message = "a fault has no place in this format, so every group runs at the pace of the \
                       worst one, and detours add no latency";
        let help = "the packet simulators keep each fault in its place";
        notes.push(job.approximation(message).help(help));
    }
    for list in [&mut rates.relayed, &mut rates.cut_off] {
        list.sort_unstable();
        list.dedup();
    }
    if !rates.cut_off.is_empty() {
        let cause = format!("faults cut off {}", case::names(topology, &rates.cut_off));
        if has_workload {
            return Err(case::refusal(job, None, &cause, "mend a fault, or take those hosts out"));
        }
        notes.push(job.warning("emit::faults", format!("{cause}, but the file still links them")));
    } else if !rates.relayed.is_empty() {
        let relayed = case::names(topology, &rates.relayed);
        let message = format!("faults cut off {relayed} from the usual path");
        let help = "they are taken to send over the links that their domain has left, which lowers the rate of all";
        notes.push(job.warning("emit::faults", message).help(help));
    }
    Ok(notes)
}
