//! `topoc build`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::input::{Input, name_and_value};
use super::{Console, Failure, Outcome, output};
use crate::Design;
use crate::diagnostic::Diagnostic;
use crate::emit::{EMITTERS, File, Output, Request};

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
}

fn list_emitters() -> String {
    let names: Vec<_> = EMITTERS.iter().map(|emitter| emitter.name).collect();
    format!("The outputs to write, in place of the file's `emit` nodes: {}", names.join(", "))
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let (requests, by_name) = requests(arguments, &design).map_err(Failure::CannotRun)?;
    let to_stdout = arguments.output == Path::new("-");
    if to_stdout && (requests.len() != 1 || arguments.check) {
        let help = "choose it with `--emit NAME`, and leave out `--check`";
        return Err(Failure::usage("`-o -` streams exactly one output", help));
    }
    let outputs = prepare(&design, &requests, by_name, console)?;
    let files: Vec<&File> = outputs.iter().flat_map(|output| &output.files).collect();
    if to_stdout {
        return console.stream(|out| (files[0].write)(out));
    }

    let path = |file: &&File| arguments.output.join(&file.name).display().to_string();
    let verb = if arguments.check {
        let stale =
            files.iter().filter(|file| !output::is_current(&arguments.output, file)).map(|file| {
                let error = Diagnostic::error(
                    "emit::stale",
                    format!("{} is missing or out of date", path(file)),
                );
                error.help("run the same command without `--check`")
            });
        console.report(&design.report(stale.collect()))?;
        "up to date:"
    } else {
        output::write_files(&arguments.output, &files)?;
        "wrote"
    };
    let paths: Vec<String> = files.iter().map(path).collect();
    let text = |_: &_| paths.iter().map(|path| format!("{verb} {path}\n")).collect();
    console.result(&json!({"schema": 1, "files": paths}), text)
}

/// The outputs to try, and whether someone asked for them by name.
fn requests(arguments: &Arguments, design: &Design) -> Result<(Vec<Request>, bool), Diagnostic> {
    let names: indexmap::IndexSet<_> = arguments.emit.iter().collect();
    let mut requests = match names.is_empty() {
        true => declared(design),
        false => names
            .iter()
            .map(|name| Request::named(name, &design.model))
            .collect::<Result<_, _>>()?,
    };
    let by_name = !requests.is_empty();
    if !by_name {
        requests.extend(EMITTERS.iter().filter(|emitter| emitter.by_default).map(Request::plain));
    }
    for (name, value) in &arguments.options {
        let has_taker = requests.iter().any(|request| request.takes(name));
        let mut takers = requests.iter_mut().filter(|request| request.takes(name) || !has_taker);
        takers.try_for_each(|request| request.set(name, value))?;
    }
    Ok((requests, by_name))
}

/// The file's `emit` nodes, whose spelling the compiler has checked.
pub fn declared(design: &Design) -> Vec<Request> {
    design.model.emits.iter().filter(|emit| emit.enabled).flat_map(Request::of).collect()
}

/// Prepares each output and prints its notes. One that nobody named is skipped if it does not apply.
pub fn prepare<'a>(
    design: &'a Design,
    requests: &[Request],
    by_name: bool,
    console: &Console,
) -> Outcome<Vec<Output<'a>>> {
    let (mut outputs, mut diagnostics) = (Vec::<Output>::new(), Vec::new());
    for request in requests {
        match request.prepare(design.subject()) {
            Ok(mut output) => {
                diagnostics.append(&mut output.notes);
                outputs.push(output);
            }
            Err(error) if by_name || error.code == "emit::option" => diagnostics.push(error),
            Err(error) => diagnostics
                .push(Diagnostic::note("emit::skipped", format!("skipped: {}", error.message))),
        }
    }
    let mut names = std::collections::HashSet::new();
    if let Some(file) =
        outputs.iter().flat_map(|output| &output.files).find(|file| !names.insert(&file.name))
    {
        let error =
            Diagnostic::error("emit::option", format!("two outputs would write {}", file.name));
        diagnostics.push(error.help("give one of them `file=` with another name"));
    }
    if outputs.is_empty() && !by_name {
        let error = Diagnostic::error("emit::nothing", "the declaration has nothing to build");
        diagnostics =
            vec![error.help("declare a `cluster` or a `system`; `topoc init` writes an example")];
    }
    console.report(&design.report(diagnostics)).map(|()| outputs)
}
