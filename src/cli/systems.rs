//! `topoc systems`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::input::{DEFAULT_FILE, Settings};
use super::{Console, Outcome, table};
use crate::analyze::records::Record;
use crate::diagnostic::{Diagnostic, words};
use crate::plan::catalog::SystemKind;

const DEFAULT_CATALOG: &str = "std/xpk-1.16";

#[derive(clap::Args)]
pub struct Arguments {
    /// A path or preset [default: cluster.kdl if there is one, else std/xpk-1.16]
    file: Option<PathBuf>,
    /// A row to look up, such as v5p-128; it may stand without FILE
    name: Option<String>,
    /// Only this kind of system
    #[arg(long, value_parser = ["gpu", "tpu", "cpu", "other"], ignore_case = true)]
    kind: Option<String>,
    /// Only rows whose name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Only rows of this many chips
    #[arg(long, value_name = "N")]
    chips: Option<u64>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let default =
        Path::new(if Path::new(DEFAULT_FILE).exists() { DEFAULT_FILE } else { DEFAULT_CATALOG });
    let is_name =
        |text: &&str| !text.contains('/') && !text.ends_with(".kdl") && !Path::new(text).is_file();
    let lone_name = arguments.file.as_ref().and_then(|file| file.to_str()).filter(is_name);
    let (file, name) = match (&arguments.name, lone_name) {
        (None, Some(name)) => (default, Some(name)),
        (name, _) => (arguments.file.as_deref().unwrap_or(default), name.as_deref()),
    };
    let design = arguments.settings.compile(file, console)?;
    let mut records = Record::all(&design.catalog);

    if let Some(name) = name {
        let Some(record) = records.iter().find(|record| record.name == name) else {
            let error = Diagnostic::error(
                "catalog::unknown",
                format!("{} has no system {}", file.display(), words::quote(name)),
            );
            return Err(console.reject(
                &design.report(vec![error.help(words::suggest(name, design.catalog.rows.keys()))]),
            ));
        };
        return console.result(record, |record| {
            let stated = record.fields().into_iter().filter(|field| !field.1.is_empty());
            stated.map(|(field, value)| format!("{field:<25} {value}\n")).collect()
        });
    }
    let is_kind = |kind: SystemKind| {
        arguments
            .kind
            .as_ref()
            .is_none_or(|wanted| format!("{kind:?}").eq_ignore_ascii_case(wanted))
    };
    records.retain(|record| {
        is_kind(record.kind)
            && arguments.filter.as_ref().is_none_or(|text| record.name.contains(text))
            && arguments.chips.is_none_or(|chips| record.chips == chips)
    });
    console.result(&json!({"schema": 1, "systems": records}), |_| {
        table::render(&Record::COLUMNS, records.iter().map(Record::cells))
    })
}
