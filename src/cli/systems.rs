//! `topoc systems`.

use std::path::{Path, PathBuf};

use serde_json::json;

use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::systems::{self, DEFAULT_CATALOG, Filter, SystemKind};

use super::input::Settings;
use super::{Console, Outcome};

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
    if let Some(name) = name {
        let record = systems::find(&design, &file.display().to_string(), name)?;
        return console.result(&record, systems::text);
    }
    let kind = arguments.kind.as_ref().map(|word| match word.to_lowercase().as_str() {
        "gpu" => SystemKind::Gpu,
        "tpu" => SystemKind::Tpu,
        "cpu" => SystemKind::Cpu,
        _ => SystemKind::Other,
    });
    let filter = Filter { kind, text: arguments.filter.as_deref(), chips: arguments.chips };
    let records = systems::list(&design, &filter);
    console.result(&json!({"schema": 1, "systems": records}), |_| systems::table(&records))
}
