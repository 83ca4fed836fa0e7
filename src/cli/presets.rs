//! `topoc presets`.

use serde_json::json;

use topoc_core::api::presets;

use super::{Console, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A preset to print; without one, all are listed with their parameters
    name: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    if let Some(name) = &arguments.name {
        return console.text_result(presets::source(name)?);
    }
    let list = presets::list()?;
    console.result(&json!({"schema": 1, "presets": list}), |_| presets::text(&list))
}
