//! The inside of a host: `cpu`, `memory`, and where devices sit.

use super::reader::Reader;
use super::schema::{Field, Spec, text, value};
use super::system::Body;
use crate::diagnostic::{Diagnostic, Sink, Span, Spanned};
use crate::model::{Cpu, Layout, Locality, System};

pub const LOCALITY: &[Field] = &[text("numa"), text("names")];

pub const CPU: Spec = Spec {
    properties: &[&[value("packages"), value("numa"), value("cores"), value("threads")]],
    ..Spec::new("cpu", "cpu packages=2 numa=2 cores=112 threads=2")
};

pub const MEMORY: Spec =
    Spec { arguments: &[value("size").required()], ..Spec::new("memory", "memory \"512GiB\"") };

pub const NUMA_DISTANCES: Spec = Spec {
    arguments: &[text("row").required()],
    variadic: true,
    ..Spec::new("numa-distances", "numa-distances \"10,21\" \"21,10\"")
};

pub fn read(body: &Body) -> Layout {
    let cpu = body.child("cpu").map(|cpu| Cpu {
        span: cpu.span(),
        packages: cpu.count_up_to("packages", crate::limits::PER_HOST),
        numa: cpu.count_up_to("numa", crate::limits::PER_HOST),
        cores: cpu.count_up_to("cores", 16 * crate::limits::PER_HOST),
        threads: cpu.count_up_to("threads", 64),
    });
    let numa_distances = body.child("numa-distances").and_then(|matrix| {
        let rows = matrix.entries("row").map(|row| Some(matrix.numbers_in(row)?.value));
        Some(matrix.span().holding(rows.collect::<Option<_>>()?))
    });
    Layout { cpu, memory: body.child("memory").and_then(|m| m.get("size")), numa_distances }
}

pub fn locality(reader: Reader, count: Spanned<u32>) -> Locality {
    let (numa, names) = (reader.numbers("numa"), reader.hostlist("names"));
    let numa_length = numa.as_ref().map(|numa| (numa.span, numa.value.len() as u32));
    let names_length = names.as_ref().map(|names| (names.span, names.value.len()));
    for (span, length) in numa_length.into_iter().chain(names_length) {
        if length != count.value {
            reader.report(wrong_length(span, length, count));
        }
    }
    Locality { numa, names }
}

/// The error for a list that should have one item for each of `count` things.
pub fn wrong_length(list: Span, length: u32, count: Spanned<u32>) -> Diagnostic {
    let message = format!("this list has {length} items, for a count of {}", count.value);
    Diagnostic::error("value::length", message)
        .label(list, format!("{length} here"))
        .label(count.span, format!("{} here", count.value))
        .help("give one item for each, in order")
}

/// Checks the parts of a layout against each other.
pub fn check(system: &System, sink: &Sink) {
    let Some(domains) = system.layout.cpu.as_ref().and_then(|cpu| cpu.numa) else { return };
    if let Some(matrix) = &system.layout.numa_distances {
        let lengths = matrix.value.iter().map(Vec::len).chain([matrix.value.len()]);
        if let Some(length) = lengths.map(|n| n as u32).find(|&n| n != domains.value) {
            sink.report(wrong_length(matrix.span, length, domains));
        }
    }
}
