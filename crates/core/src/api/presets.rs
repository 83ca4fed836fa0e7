//! `topoc presets`.

use serde::Serialize;

use crate::diagnostic::{Diagnostic, words};
use crate::resolve::{Unit, presets};
use crate::{Declaration, Report};

/// An entry of the list.
#[derive(Serialize)]
pub struct Preset {
    name: String,
    about: &'static str,
    parameters: Vec<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    default: String,
    doc: Option<String>,
}

/// Libraries first, then clusters.
pub fn list() -> Result<Vec<Preset>, Report> {
    let mut list = Vec::new();
    for (name, text) in presets::all() {
        let unit = Unit { name: name.clone(), text: text.to_owned(), is_preset: true };
        let mut parameters = Vec::new();
        for parameter in Declaration::of(unit).compile(&[])?.model.parameters {
            let default = parameter.default.to_string();
            parameters.push(Parameter { name: parameter.name, default, doc: parameter.doc });
        }
        let about = text.lines().next().unwrap_or_default().trim_start_matches("// ");
        list.push(Preset { name, about, parameters });
    }
    Ok(list)
}

/// That list for people.
pub fn text(list: &[Preset]) -> String {
    let mut text = String::new();
    for Preset { name, about, parameters } in list {
        text += &format!("{name:<28} {about}\n");
        for Parameter { name, default, doc } in parameters {
            let setting = words::clip(&format!("{name}={default}"), 21);
            text += &format!("    {setting:<24}   {}\n", doc.as_deref().unwrap_or_default());
        }
    }
    text
}

/// The declaration of a preset, whose `std/` or `std/clusters/` may be left out.
pub fn source(name: &str) -> Result<&'static str, Diagnostic> {
    for folder in ["", "std/", "std/clusters/"] {
        if let Some((_, text)) = presets::find(&format!("{folder}{name}")) {
            return Ok(text);
        }
    }
    Err(Diagnostic::usage(format!("there is no preset `{name}`"), presets::suggest(name)))
}
