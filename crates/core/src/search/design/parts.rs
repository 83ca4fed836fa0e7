//! The file of parts, prices and requirements that a search starts from.

use std::path::Path;

use crate::diagnostic::{Diagnostic, words};
use crate::model::Model;
use crate::resolve::{Unit, presets};
use crate::syntax::writing::Line;
use crate::syntax::{Value, quoted};
use crate::{Declaration, Report};

const DRAFT: &str = "<design>";
const SWITCHES: &str = "std/switches";

pub struct Parts {
    /// With only the floor and the requirements that hold for a design.
    pub model: Model,
    /// The name of a file beside this one, and the lines by which it uses it.
    pub name: String,
    pub preamble: String,
    /// A warning, if the file's own cluster takes some of those with it.
    pub left_out: Option<Diagnostic>,
}

impl Parts {
    /// Without a `file`, the declaration is one from `presets_with`.
    pub fn read(
        declaration: &Declaration,
        file: Option<&Path>,
        settings: &[(String, String)],
    ) -> Result<Self, Report> {
        let root = declaration.root();
        let (model, report) = declaration.resolve(root, settings);
        if report.has_errors() {
            return Err(report);
        }
        let (name, preamble) = match file {
            Some(file) => {
                (file.with_file_name(DRAFT).display().to_string(), use_line(root, &model, settings))
            }
            None => (DRAFT.to_owned(), root.text.clone()),
        };
        let mut parts = Self { model, name, preamble, left_out: None };
        parts.leave_out_cluster(declaration);
        Ok(parts)
    }

    /// A design takes the place of the file's own cluster, and of the floor and requirements within that.
    fn leave_out_cluster(&mut self, declaration: &Declaration) {
        let Self { model, name, preamble, left_out } = self;
        let Some(cluster) = &model.cluster else { return };
        let text = format!("{preamble}cluster design {{}}");
        let (outside, _) =
            declaration.resolve(&Unit { name: name.clone(), text, is_preset: false }, &[]);
        let mut lost = Vec::new();
        if outside.requirements.len() < model.requirements.len() {
            lost.push("requirements");
        }
        if outside.physical.floor.is_none() && model.physical.floor.is_some() {
            lost.push("floor");
        }
        if !lost.is_empty() {
            let (lost, cluster) = (words::list(lost), &cluster.name);
            let message = format!("a design does without the {lost} within cluster `{cluster}`");
            let help = "move what should hold for every design to the top level of the file";
            *left_out = Some(Diagnostic::warning("design::left-out", message).help(help));
        }
        (model.requirements, model.physical) = (outside.requirements, outside.physical);
    }
}

/// A file that uses the switches, and the library that has the system.
pub fn presets_with(system: &str) -> Unit {
    let unit = |names: &[String]| Unit {
        name: "<presets>".to_owned(),
        text: names.iter().map(|name| format!("use {}\n", quoted(name))).collect(),
        is_preset: false,
    };
    let systems = |name: &String| {
        let declaration = Declaration::of(unit(std::slice::from_ref(name)));
        declaration.resolve(declaration.root(), &[]).0.systems
    };
    let names = presets::all().into_iter().map(|(name, _)| name);
    let libraries = Vec::from_iter(names.filter(|name| {
        !["std/clusters/", "std/xpk", SWITCHES].iter().any(|other| name.starts_with(other))
    }));
    // Without the system, all of them are there to suggest another.
    let found =
        libraries.iter().find(|name| systems(name).iter().any(|declared| declared.name == system));
    unit(&[found.map_or(&libraries[..], std::slice::from_ref), &[SWITCHES.to_owned()]].concat())
}

/// What a file beside `root` would say to use it, with its settings.
fn use_line(root: &Unit, model: &Model, settings: &[(String, String)]) -> String {
    let beside =
        || format!("./{}", Path::new(&root.name).file_name().unwrap_or_default().display());
    let line =
        Line::new("use").and(quoted(&if root.is_preset { root.name.clone() } else { beside() }));
    let is_set = |name: &String| settings.iter().any(|(set_name, _)| set_name == name);
    let set = model.parameters.iter().filter(|parameter| is_set(&parameter.name));
    let spelled = |value: &Value| match value {
        Value::Quantity(amount, unit) if unit.is_number() && amount.is_integer() => {
            amount.to_string()
        }
        other => quoted(&other.to_string()),
    };
    set.fold(line, |line, parameter| line.with(&parameter.name, Some(spelled(&parameter.value))))
        .indented(0)
}
