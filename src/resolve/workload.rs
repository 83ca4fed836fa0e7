//! `workload`: collectives that run one after another.

use super::library::definitions;
use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, NAME, Spec, value};
use crate::diagnostic::Diagnostic;
use crate::limits::COLLECTIVES;
use crate::model::{Collective, Workload, WorkloadStep};

pub const WORKLOAD: Spec = Spec {
    arguments: &[NAME],
    children: &[
        &step(Collective::AllReduce, "all-reduce size=\"64MiB\" group=8"),
        &step(Collective::AllGather, "all-gather size=\"64MiB\" stride=8"),
        &step(Collective::ReduceScatter, "reduce-scatter size=\"64MiB\" stride=8"),
        &step(Collective::AllToAll, "all-to-all size=\"16MiB\""),
    ],
    repeats: true,
    ..Spec::new("workload", "workload step { all-reduce size=\"1GiB\"; }")
};

const STEP: &[&[Field]] =
    &[&[value("size").required(), value("group"), value("stride"), value("repeat")]];

const fn step(collective: Collective, example: &'static str) -> Spec {
    Spec { properties: STEP, repeats: true, ..Spec::new(collective.word(), example) }
}

pub fn read_all(modules: &[Module]) -> Vec<Workload> {
    let own: Vec<_> =
        modules.last().iter().flat_map(|root| root.all("workload")).map(|r| r.span()).collect();
    let defined =
        definitions(modules, "workload").into_iter().map(|(name, own)| (name, own.reader));
    defined.filter_map(|(name, reader)| read(name, reader, own.contains(&reader.span()))).collect()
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
    let collective = Collective::ALL.into_iter().find(|collective| reader.is(collective.word()))?;
    Some(WorkloadStep { span: Some(reader.span()), collective, size: size?, group, stride, repeat })
}
