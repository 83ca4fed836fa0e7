//! `topoc presets`.

use serde_json::json;

use super::{Console, Failure, Outcome};
use crate::Compiler;
use crate::model::Parameter;
use crate::resolve::{Unit, presets};

#[derive(clap::Args)]
pub struct Arguments {
    /// A preset to print; without one, all are listed with their parameters
    name: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    if let Some(name) = &arguments.name {
        let text = text_of(name)?;
        return console.result(&json!({"schema": 1, "text": text}), |_| text.to_owned());
    }
    let (mut entries, mut listing) = (Vec::new(), String::new());
    for (name, text) in presets::all() {
        let unit = Unit { name: name.clone(), text: text.to_owned(), is_preset: true };
        let parameters = Compiler::new()
            .compile_unit(&unit, crate::check::Purpose::Anything)
            .map_err(|errors| console.reject(&errors))?
            .model
            .parameters;
        let about = text.lines().next().unwrap_or_default().trim_start_matches("// ");
        listing += &format!("{name:<28} {about}\n");
        for Parameter { name, default, doc, .. } in &parameters {
            let setting = crate::diagnostic::words::clip(&format!("{name}={default}"), 21);
            listing += &format!("    {setting:<24}   {}\n", doc.as_deref().unwrap_or_default());
        }
        let parameters = parameters
            .iter()
            .map(|p| json!({"name": p.name, "default": p.default.to_string(), "doc": p.doc}));
        entries.push(
            json!({"name": name, "about": about, "parameters": parameters.collect::<Vec<_>>()}),
        );
    }
    console.result(&json!({"schema": 1, "presets": entries}), |_| listing)
}

/// The text of a preset, whose `std/` or `std/clusters/` may be left out.
pub fn text_of(name: &str) -> Outcome<&'static str> {
    let found = ["", "std/", "std/clusters/"]
        .iter()
        .find_map(|folder| presets::find(&format!("{folder}{name}")));
    found.map(|preset| preset.1).ok_or_else(|| {
        Failure::usage(format!("there is no preset `{name}`"), presets::suggest(name))
    })
}
