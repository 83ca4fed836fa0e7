//! Results to stdout, diagnostics to stderr, and the exit status.

use std::cell::RefCell;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use serde_json::{Value, json};
use topoc_core::api::{self, Diagnostic, layout};

use super::input::Inputs;
use super::progress::Progress;
use crate::Report;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For `observe` and `verify`
    Yaml,
    /// For `diff` and `estimate`
    Markdown,
    /// For `estimate`, `sweep` and `verify --cabling`
    Csv,
    /// For `verify`, as node_exporter's textfile collector reads it
    Prometheus,
    /// Diagnostics as GitHub Actions annotations
    Github,
}

#[derive(derive_more::From)]
pub enum Failure {
    /// The declaration is wrong, or the hardware differs. What was found has been reported.
    Rejected,
    /// The declaration is wrong, and these errors have yet to be reported.
    #[from]
    Errors(Report),
    /// The command could not run. The diagnostic must point at no source.
    #[from]
    CannotRun(Diagnostic),
    /// The reader of stdout has left, which is no fault.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<api::Error> for Failure {
    fn from(error: api::Error) -> Self {
        match error {
            api::Error::CannotRun(error) => Self::CannotRun(error),
            api::Error::Rejected(errors) => Self::Errors(errors),
        }
    }
}

impl Failure {
    pub fn usage(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::CannotRun(Diagnostic::usage(message, help))
    }

    pub fn cannot_write(what: impl std::fmt::Display, error: &io::Error) -> Self {
        let help = match error.kind() {
            ErrorKind::BrokenPipe => "its reader left early; keep it open until the end",
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some space, or write elsewhere; earlier files are unchanged"
            }
            _ => "choose a place that can be written",
        };
        Diagnostic::error("io::write", format!("cannot write {what}: {error}")).help(help).into()
    }
}

pub struct Console {
    pub format: Format,
    /// What the user called this program.
    pub program: std::ffi::OsString,
    pub progress: Progress,
    /// The files that have been read, which no output may overwrite.
    pub inputs: Inputs,
    /// With `--format json`, diagnostics wait here to be printed as one document.
    held: RefCell<Vec<Value>>,
    /// Both sides of a diff often give the same notes, which are then printed once.
    last_printed: RefCell<String>,
}

impl Console {
    pub fn new(format: Format, program: std::ffi::OsString) -> Self {
        let (progress, inputs, held, last_printed) = Default::default();
        Self { format, program, progress, inputs, held, last_printed }
    }

    /// Refuses a `--format` that the command has no result in.
    pub fn allow_formats(&self, others: &[Format]) -> Outcome {
        let usual = [Format::Text, Format::Json, Format::Github];
        if usual.contains(&self.format) || others.contains(&self.format) {
            return Ok(());
        }
        let others = others.iter().filter_map(clap::ValueEnum::to_possible_value);
        let others: String =
            others.map(|other| format!(" or `--format {}`", other.get_name())).collect();
        let help = format!("use `--format text` or `--format json`{others}");
        Err(Failure::usage("this command has no such format", help))
    }

    /// Prints diagnostics, and fails if one is an error.
    pub fn report(&self, report: &Report) -> Outcome {
        if report.codes().next().is_none() {
            return Ok(());
        }
        self.progress.end();
        let rendering = report.rendering();
        match self.format {
            Format::Json => self.held.borrow_mut().extend(rendering.json()),
            Format::Github => drop(io::stderr().write_all(rendering.github().as_bytes())),
            _ => {
                let colour =
                    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
                let text = rendering.text(colour);
                if text != self.last_printed.replace(text.clone()) {
                    drop(io::stderr().write_all(text.as_bytes()));
                }
            }
        }
        if report.has_errors() { Err(Failure::Rejected) } else { Ok(()) }
    }

    /// Prints one diagnostic that points at no source, and fails if it is an error.
    pub fn tell(&self, diagnostic: Diagnostic) -> Outcome {
        self.report(&Report::of(diagnostic))
    }

    /// The held diagnostics, for a command whose result they are.
    pub fn take_held(&self) -> Vec<Value> {
        self.held.take()
    }

    /// Writes a result to stdout.
    pub fn stream(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        let counted = self.progress.writing("to standard output", io::stdout().lock());
        // On a terminal, the result itself is the progress.
        if io::stdout().is_terminal() {
            self.progress.end();
        }
        let mut out = BufWriter::with_capacity(64 << 10, counted);
        let written = write(&mut out).and_then(|()| out.flush());
        self.progress.end();
        written.map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::cannot_write("to standard output", &error),
        })
    }

    pub fn print(&self, text: &str) -> Outcome {
        self.stream(|out| out.write_all(text.as_bytes()))
    }

    /// Prints `value` as JSON, or what `text` makes of it.
    pub fn result<T: serde::Serialize>(
        &self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Outcome {
        match self.format {
            Format::Json => self.stream(|out| layout::write_json(out, value)),
            _ => self.print(&text(value)),
        }
    }

    /// Prints a text, which JSON has as one string.
    pub fn text_result(&self, text: &str) -> Outcome {
        self.result(&json!({"schema": 1, "text": text}), |_| text.to_owned())
    }

    /// Prints what is still held, and gives the exit status.
    pub fn finish(&self, outcome: Outcome) -> u8 {
        self.progress.end();
        let status = match outcome {
            Ok(()) | Err(Failure::ClosedPipe) => 0,
            Err(Failure::Rejected) => 1,
            Err(Failure::Errors(errors)) => {
                _ = self.report(&errors);
                1
            }
            Err(Failure::CannotRun(error)) => {
                _ = self.tell(error);
                2
            }
        };
        let diagnostics = self.take_held();
        if !diagnostics.is_empty() {
            let document = json!({"schema": 1, "diagnostics": diagnostics});
            drop(layout::write_json(&mut BufWriter::new(io::stderr()), &document));
        }
        status
    }
}
