//! `workload`: collectives that run one after another.

use super::library::{Library, definitions};
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, Form, NAME, Spec, count, hostlist, name, value, word};
use super::training;
use crate::diagnostic::Diagnostic;
use crate::limits::COLLECTIVES;
use crate::model::{
    Allocation, Collective, NamedStep, Order, Transformer, Workload, WorkloadItem, WorkloadStep,
    host_names,
};

pub const WORKLOAD: Spec = Spec {
    meaning: "Collectives that run one after another, to be estimated or simulated.",
    arguments: &[NAME],
    properties: &[&[
        hostlist("hosts", "The job's hosts, in the order of its ranks.").or("All"),
        count("per-domain", "Takes only the first so many ranks of each scale-up domain.")
            .or("All"),
        count("ranks", "Takes only the first so many of those.").or("All"),
        word("order", Order::WORDS)
            .is(
                Form::Name,
                "Keeps the hosts as listed, shuffles the domains, or puts near hosts together.",
            )
            .or("`listed`"),
    ]],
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
        &step(
            Collective::Send,
            "Each rank of a group sends its buffer to the next, and the last to the first.",
            "send size=\"16MiB\" stride=64",
        ),
        &training::TRAIN,
    ],
    repeats: true,
    ..Spec::new("workload", "workload step { all-reduce size=\"1GiB\"; }")
};

const STEP: &[&[Field]] = &[&[
    value("size").is(Form::Size, "A rank's whole buffer, as nccl-tests prints it.").required(),
    count("group", "The ranks in a group.").or("All the ranks, over `stride`"),
    count("stride", "How far apart the ranks of a group are.").or("1"),
    count("repeat", "How often the step runs.").or("1"),
    name("name", "Names its row of an estimate, which sums the steps of each name."),
]];

const fn step(collective: Collective, meaning: &'static str, example: &'static str) -> Spec {
    Spec { meaning, properties: STEP, repeats: true, ..Spec::new(collective.word(), example) }
}

pub fn read_all(modules: &[Module]) -> Vec<Workload> {
    let transformers = definitions(modules, "transformer");
    let transformers = Library::read("transformer", &transformers, training::read_transformer);
    let of_root: Vec<_> =
        modules.last().iter().flat_map(|root| root.all("workload")).map(|r| r.span()).collect();
    let mut workloads = Vec::new();
    for (name, definition) in definitions(modules, "workload") {
        let reader = definition.reader;
        let allocation = read_allocation(reader);
        if let Some(items) = read_items(reader, &transformers) {
            let is_of_root = of_root.contains(&reader.span());
            workloads.push(Workload { name, is_of_root, allocation, items });
        }
    }
    workloads
}

fn read_allocation(reader: Reader) -> Allocation {
    let hosts = reader.text("hosts").and_then(|text| {
        reader.scope.sink().accept(host_names(&text.value).map_err(|error| error.at(text.span)))
    });
    Allocation {
        span: Some(reader.span()),
        hosts,
        per_domain: reader.count("per-domain").map(|count| count.value),
        ranks: reader.count("ranks").map(|count| count.value),
        order: reader.choice("order", Order::BY_WORD),
    }
}

fn read_items(reader: Reader, transformers: &Library<Transformer>) -> Option<Vec<WorkloadItem>> {
    let (mut items, mut collectives) = (Vec::new(), 0);
    for child in reader.children() {
        if child.is("train") {
            items.extend(training::read(child, transformers).map(WorkloadItem::Training));
        } else if let Some(named) = read_step(child) {
            collectives += u64::from(named.step.repeat);
            items.push(WorkloadItem::Step(named));
        }
    }
    reader.sound()?;
    if items.is_empty() {
        let error = Diagnostic::error("schema::missing", "this workload has no step");
        return reader
            .fail(error.at(reader.span()).help("add one, such as `all-reduce size=\"1GiB\"`"));
    }
    if collectives > COLLECTIVES.into() {
        let message = format!("this workload has {collectives} collectives");
        let help = format!("the limit is {COLLECTIVES}; repeat less, and multiply the time");
        return reader
            .fail(Diagnostic::error("limit::count", message).at(reader.span()).help(help));
    }
    Some(items)
}

fn read_step(reader: Reader) -> Option<NamedStep> {
    let size = reader.value("size");
    let group = reader.count("group").map(|group| group.value);
    let stride = reader.count("stride").map_or(1, |stride| stride.value);
    let repeat = reader.count_or_one("repeat", COLLECTIVES).value;
    let name = reader.name("name").map(|name| name.value);
    let collective =
        Collective::ALL.iter().copied().find(|collective| reader.is(collective.word()))?;
    let span = Some(reader.span());
    let step = WorkloadStep { span, collective, size: size?, group, stride, repeat };
    Some(NamedStep { name, step })
}
