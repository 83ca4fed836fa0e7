//! AICB's workload files, for `topoc import aicb` and `--workload-file`.

mod parse;

use std::path::Path;

use crate::Report;
use crate::diagnostic::{Sink, Sources, words};
use crate::model::Iteration;
use crate::syntax::writing::{Line, comment, quoted};
use crate::units::exact_size;

const LONGEST_NAME: usize = 60;

/// The iteration, unless the report has errors.
pub fn read(name: &str, text: &str) -> (Option<Iteration>, Report) {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let file = sources.add(name, text);
    let iteration = sink.accept(parse::parse(file, sources.text(file)));
    (iteration, Report::new(sink, sources))
}

/// A `workload` node. It starts with a line break, so that it can be appended to any file.
pub fn draft(file: &Path, iteration: &Iteration) -> String {
    let source = words::clip(&file.display().to_string(), 200);
    let mut text = "\n".to_owned();
    text += &comment(&format!("The collectives of {source}, like ones together."), 0);
    let compute = format!(
        "Left out: {:.3} s of computing, and so any overlap with it.",
        iteration.compute_seconds()
    );
    for remark in [&compute].into_iter().chain(&iteration.remarks) {
        text += &comment(remark, 0);
    }
    text += &format!("workload {} {{\n", quoted(&name_of(file)));
    for step in iteration.steps() {
        let line = Line::new(step.collective.word())
            .with("size", Some(quoted(&exact_size(step.size.0))))
            .with("group", step.group)
            .with("stride", Some(step.stride).filter(|&stride| stride > 1))
            .with("repeat", Some(step.repeat).filter(|&repeat| repeat > 1));
        text += &line.indented(1);
    }
    text + "}\n"
}

/// One that `--workload` takes without quotes.
fn name_of(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || ['-', '_'].contains(c);
    let name: String = stem.chars().filter(is_plain).take(LONGEST_NAME).collect();
    match name.trim_start_matches('-') {
        "" => "aicb".to_owned(),
        name => name.to_owned(),
    }
}
