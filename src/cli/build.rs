//! `topoc build`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::input::{Input, name_and_value};
use super::traces;
use super::workload::{WorkloadFlags, read_aicb};
use super::{Console, Failure, Outcome, output};
use crate::Design;
use crate::diagnostic::{Diagnostic, Severity, words};
use crate::emit::{EMITTERS, File, GivenWorkload, Leftover, Prepared, Selection, Simulation};
use crate::verify::binding::shell_words;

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
    let names: Vec<_> = EMITTERS.iter().map(|emitter| emitter.name).collect();
    format!("The outputs to write, in place of the file's `emit` nodes: {}", names.join(", "))
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let named = arguments.workload.name.clone().map(|name| ("workload".to_owned(), name));
    let options: Vec<_> = arguments.options.iter().cloned().chain(named).collect();
    let mut selection =
        Selection::new(&design.model, &arguments.emit, &options).map_err(Failure::CannotRun)?;
    if let Some(workload) = given_workload(arguments, console)? {
        if options.iter().any(|(name, _)| name == "workload") {
            return Err(Failure::usage(
                "`--collective` and `--workload-file` take the place of a declared workload",
                "leave out one of the two",
            ));
        }
        selection.simulate(&workload).map_err(Failure::CannotRun)?;
    }
    let directory = arguments.output.as_path();
    let to_stdout = directory == Path::new("-");
    if to_stdout && (!selection.is_single() || arguments.check) {
        let help = "choose it with `--emit NAME`, and leave out `--check`";
        return Err(Failure::usage("`-o -` streams exactly one output", help));
    }
    let Prepared { files, simulations, .. } = prepare(&design, &selection, console)?;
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
        output::write_files(directory, &files, console)?;
    }
    for leftover in selection.leftovers(&design.model, &files) {
        let own = directory.join(&leftover.file);
        if own.is_file() && console.inputs.same_as(&own).is_none() {
            diagnostics.extend(judge(&leftover, &design, arguments));
        }
    }
    console.report(&design.report(diagnostics))?;

    let verb = if arguments.check { "up to date:" } else { "wrote" };
    let paths: Vec<String> = files.iter().map(|file| path(file.name())).collect();
    let written = paths.iter().map(|path| format!("{verb} {path}\n"));
    let advice =
        simulations.iter().filter(|_| !arguments.check).map(|own| how_to_run(own, directory));
    let text: String = written.chain(advice).collect();
    console
        .result(&json!({"schema": 1, "files": paths, "simulations": simulations}), |_| text.clone())
}

fn given_workload(arguments: &Arguments, console: &Console) -> Outcome<Option<GivenWorkload>> {
    let Some(file) = &arguments.workload_file else {
        return Ok(arguments.workload.given().map(GivenWorkload::Steps));
    };
    if let Some(traces) = traces::read(file, console)? {
        return Ok(Some(GivenWorkload::Traces(traces.into())));
    }
    Ok(Some(GivenWorkload::Iteration(read_aicb(file, console)?.into())))
}

fn how_to_run(simulation: &Simulation, directory: &Path) -> String {
    let Simulation { output, ranks, noun, script, program } = simulation;
    let command = script.as_ref().map(|script| {
        let path = shell_words(&[directory.join(script).display().to_string()]);
        format!("; run {path} PATH/TO/{program}")
    });
    format!("{output}: {}{}\n", words::count(*ranks, noun), command.unwrap_or_default())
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
fn judge(leftover: &Leftover, design: &Design, arguments: &Arguments) -> Option<Diagnostic> {
    let (output, path) = (leftover.request.emitter.name, arguments.output.join(&leftover.file));
    let prepared = (!leftover.is_retired).then(|| leftover.request.prepare(design.subject()).ok());
    let Some(prepared) = prepared.flatten() else {
        let severity = if arguments.check { Severity::Error } else { Severity::Warning };
        let message = format!("{} is outdated: this design no longer gives it", path.display());
        let help = format!("delete it; it is from an earlier build of the output `{output}`");
        return Some(Diagnostic::new(severity, "emit::outdated", message).help(help));
    };
    // It may have been built with options, so a difference proves nothing.
    let file = prepared.files.iter().find(|file| file.name() == leftover.file)?;
    (arguments.check && !output::is_current(&arguments.output, file)).then(|| {
        let message = format!("{} is not what `--emit {output}` would write now", path.display());
        let help =
            "if it was built without options, it is outdated; an `emit` node keeps it current";
        Diagnostic::warning("emit::outdated", message).help(help)
    })
}

/// Prepares the outputs, and prints their notes.
pub fn prepare<'a>(
    design: &'a Design,
    selection: &Selection,
    console: &Console,
) -> Outcome<Prepared<'a>> {
    console.progress.begin("preparing the outputs");
    let mut prepared = selection.prepare(design.subject());
    console.report(&design.report(std::mem::take(&mut prepared.diagnostics))).map(|()| prepared)
}
