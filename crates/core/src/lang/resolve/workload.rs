//! `workload`: collectives that run one after another.

use super::library::definitions;
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, value};
use crate::diagnostic::Diagnostic;
use crate::limits::COLLECTIVES;
use crate::model::{Collective, Workload, WorkloadStep};

pub const WORKLOAD: Spec = Spec {
    meaning: "Collectives that run one after another, to be estimated or simulated.",
    arguments: &[NAME],
    children: &[
        &step(
            Collective::AllReduce,
            "Each rank of a group gets the sum of all their buffers.",
            "all-reduce size=\"64MiB\" group=8",
        ),
        &step(
            Collective::AllGather,
            "Each rank of a group gets every rank's part. `size` is the output.",
            "all-gather size=\"64MiB\" stride=8",
        ),
        &step(
            Collective::ReduceScatter,
            "Each rank of a group gets one part of the sum. `size` is the input.",
            "reduce-scatter size=\"64MiB\" stride=8",
        ),
        &step(
            Collective::AllToAll,
            "Each rank of a group sends a part of its buffer to each other.",
            "all-to-all size=\"16MiB\"",
        ),
    ],
    repeats: true,
    ..Spec::new("workload", "workload step { all-reduce size=\"1GiB\"; }")
};

const STEP: &[&[Field]] = &[&[
    value("size").is(Form::Size, "A rank's whole buffer, as nccl-tests prints it.").required(),
    value("group").is(Form::Count, "The ranks in a group.").or("All the ranks, over `stride`"),
    value("stride").is(Form::Count, "How far apart the ranks of a group are.").or("1"),
    value("repeat").is(Form::Count, "How often the step runs.").or("1"),
]];

const fn step(collective: Collective, meaning: &'static str, example: &'static str) -> Spec {
    Spec { meaning, properties: STEP, repeats: true, ..Spec::new(collective.word(), example) }
}

pub fn read_all(modules: &[Module]) -> Vec<Workload> {
    let of_root: Vec<_> =
        modules.last().iter().flat_map(|root| root.all("workload")).map(|r| r.span()).collect();
    let defined = definitions(modules, "workload")
        .into_iter()
        .map(|(name, definition)| (name, definition.reader));
    defined
        .filter_map(|(name, reader)| read(name, reader, of_root.contains(&reader.span())))
        .collect()
}

fn read(name: String, reader: Reader, is_own: bool) -> Option<Workload> {
    let steps: Vec<WorkloadStep> = reader.children().filter_map(read_step).collect();
    reader.sound()?;
    if steps.is_empty() {
        let error = Diagnostic::error("schema::missing", "this workload has no step");
        return reader
            .fail(error.at(reader.span()).help("add one, such as `all-reduce size=\"1GiB\"`"));
    }
    let total: u64 = steps.iter().map(|step| u64::from(step.repeat)).sum();
    if total > COLLECTIVES.into() {
        let error =
            Diagnostic::error("limit::count", format!("this workload has {total} collectives"));
        let help = format!("the limit is {COLLECTIVES}; repeat less, and multiply the time");
        return reader.fail(error.at(reader.span()).help(help));
    }
    Some(Workload { name, is_own, steps })
}

fn read_step(reader: Reader) -> Option<WorkloadStep> {
    let (size, group) = (reader.value("size"), reader.count("group").map(|group| group.value));
    let stride = reader.count("stride").map_or(1, |stride| stride.value);
    let repeat = reader.count_or_one("repeat", COLLECTIVES).value;
    let collective =
        Collective::ALL.iter().copied().find(|collective| reader.is(collective.word()))?;
    Some(WorkloadStep { span: Some(reader.span()), collective, size: size?, group, stride, repeat })
}
