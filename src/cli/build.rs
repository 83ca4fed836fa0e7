//! `topoc build`.

use std::path::{Path, PathBuf};

use serde_json::json;

use topoc_core::api::build::{self, GivenWorkload, Leftover, Outputs};
use topoc_core::api::{Diagnostic, Severity};

use super::input::{Input, name_and_value};
use super::workload::WorkloadFlags;
use super::{Console, Failure, Format, Outcome, output, traces};
use crate::{Build, File, Report};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Where to write; `-` streams one output's main file to stdout
    #[arg(short, long, value_name = "DIR", default_value = "build")]
    output: PathBuf,
    /// The outputs to write, in place of the file's `emit` nodes
    #[arg(long, value_name = "A,B", value_delimiter = ',', long_help = list_emitters())]
    emit: Vec<String>,
    /// Give an option to each output that takes it, such as fabric=storage
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = name_and_value)]
    options: Vec<(String, String)>,
    /// Write nothing, and fail if the directory is stale
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    workload: WorkloadFlags,
    /// Run an AICB file, or the Chakra traces PATH.0.et, PATH.1.et and so on
    #[arg(long, value_name = "PATH", help_heading = "Workload", conflicts_with_all = ["name", "collective"])]
    workload_file: Option<PathBuf>,
}

fn list_emitters() -> String {
    let names = build::output_names();
    format!("The outputs to write, in place of the file's `emit` nodes: {}", names.join(", "))
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let named = arguments.workload.name.clone().map(|name| ("workload".to_owned(), name));
    let options: Vec<_> = arguments.options.iter().cloned().chain(named).collect();
    let mut outputs = Outputs::choose(&design, &arguments.emit, &options)?;
    if let Some(workload) = given_workload(arguments, console)? {
        outputs.simulate(&workload)?;
    }
    let directory = arguments.output.as_path();
    let to_stdout = directory == Path::new("-");
    if to_stdout && (!outputs.is_single() || arguments.check) {
        let help = "choose it with `--emit NAME`, and leave out `--check`";
        return Err(Failure::usage("`-o -` streams exactly one output", help));
    }
    console.progress.begin("preparing the outputs");
    let built = outputs.prepare()?;
    let (brief_notes, next) = outputs.briefly(&built);
    console.report(if console.format == Format::Text { &brief_notes } else { built.notes() })?;
    let (files, simulations) = (built.files(), build::simulations(&built));
    if to_stdout {
        return console.stream(|out| files[0].write(out));
    }

    let path = |name: &str| directory.join(name).display().to_string();
    let conflict = |file: &File| file.conflict_with(|| output::earlier_text(directory, file));
    let mut diagnostics: Vec<_> = files.iter().filter_map(conflict).collect();
    if arguments.check {
        console.progress.begin(format!("comparing {}", directory.display()));
        for file in files.iter().filter(|file| !output::is_current(directory, file)) {
            diagnostics.push(stale(&directory.join(file.name()), console));
        }
    } else {
        output::write_files(directory, files, console)?;
    }
    for leftover in outputs.leftovers(&built) {
        let path = directory.join(leftover.name());
        if path.is_file() && console.inputs.same_as(&path).is_none() {
            diagnostics.extend(judge(&leftover, arguments));
        }
    }
    console.report(&Report::from_iter(diagnostics))?;

    let verb = if arguments.check { "up to date:" } else { "wrote" };
    let paths: Vec<String> = files.iter().map(|file| path(file.name())).collect();
    let mut text: String = paths.iter().map(|path| format!("{verb} {path}\n")).collect();
    if !arguments.check {
        text.extend(simulations.iter().map(|simulation| build::how_to_run(simulation, directory)));
        text += next;
    }
    console
        .result(&json!({"schema": 1, "files": paths, "simulations": simulations}), |_| text.clone())
}

fn given_workload(arguments: &Arguments, console: &Console) -> Outcome<Option<GivenWorkload>> {
    let Some(file) = &arguments.workload_file else { return Ok(arguments.workload.given()) };
    if let Some(traces) = traces::read(file, console)? {
        return Ok(Some(traces));
    }
    let (workload, report) = build::read_aicb(file, console)?;
    console.report(&report)?;
    Ok(Some(workload))
}

fn stale(path: &Path, console: &Console) -> Diagnostic {
    let (state, help) = if path.exists() && !path.is_file() {
        ("not a regular file, so it cannot be compared", "remove it, and build again")
    } else if console.inputs.same_as(path).is_some() {
        ("an input, not the output", "write into another directory, or rename the output")
    } else {
        ("missing or out of date", "run the same command without `--check`")
    };
    Diagnostic::error("emit::stale", format!("{} is {state}", path.display())).help(help)
}

/// What to say of a file in the directory that this build does not write.
fn judge(leftover: &Leftover, arguments: &Arguments) -> Option<Diagnostic> {
    let (output, path) = (leftover.output(), arguments.output.join(leftover.name()));
    let Some(files) = leftover.rebuild() else {
        let severity = if arguments.check { Severity::Error } else { Severity::Warning };
        let message = format!("{} is outdated: this design no longer gives it", path.display());
        let help = format!("delete it; it is from an earlier build of the output `{output}`");
        return Some(Diagnostic::new(severity, "emit::outdated", message).help(help));
    };
    // It may have been built with options, so a difference proves nothing.
    let file = files.iter().find(|file| file.name() == leftover.name())?;
    (arguments.check && !output::is_current(&arguments.output, file)).then(|| {
        let message = format!("{} is not what `--emit {output}` would write now", path.display());
        let help =
            "if it was built without options, it is outdated; an `emit` node keeps it current";
        Diagnostic::warning("emit::outdated", message).help(help)
    })
}

/// Prepares the outputs, and prints their notes.
pub fn prepare<'a>(outputs: &Outputs<'a>, console: &Console) -> Outcome<Build<'a>> {
    console.progress.begin("preparing the outputs");
    let built = outputs.prepare()?;
    console.report(built.notes())?;
    Ok(built)
}
