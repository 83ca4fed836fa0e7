//! What the word under the pointer means, as Markdown.

use std::ops::Range;

use super::analysis::Facts;
use super::names::{Definition, Names, Target};
use super::outline::{Outline, Place};
use crate::resolve::schema::BINDERS;

pub fn hover(
    outline: &Outline,
    names: &Names,
    facts: &Facts,
    offset: usize,
) -> Option<(Range<usize>, String)> {
    if let Some((bytes, target)) = names.target(outline, offset) {
        return Some((bytes, of_target(&target, names, facts)));
    }
    let (node, entry) = match outline.place(offset) {
        Place::Name { node: Some(node), .. } => {
            let specs = outline.specs(node).into_iter();
            let text = specs.map(|spec| format!("**{}**: {}", spec.title(), spec.summary()));
            let text = text.reduce(|all, line| format!("{all}\n{line}"))?;
            return Some((outline.nodes[node].name.clone(), text));
        }
        Place::Key { node, entry } | Place::Value { node, entry } => (node, entry),
        _ => return None,
    };
    let spec = *outline.specs(node).first()?;
    let field = outline.field(spec, node, entry)?;
    let written = &outline.nodes[node].entries[entry];
    let start = written.key.as_ref().unwrap_or(&written.value).start;
    Some((start..written.value.end, format!("**{}**: {}", spec.spell(&field), field.summary())))
}

fn of_target(target: &Target, names: &Names, facts: &Facts) -> String {
    match target {
        Target::File(file) => {
            let lines = names.files[*file].text.lines();
            let heading = code(lines.take_while(|line| line.starts_with("//")));
            let parameters = names.parameters_of(*file).flat_map(|found| names.head(found).lines());
            let text = heading + &code(parameters);
            if text.is_empty() { code([names.files[*file].name.as_str()]) } else { text }
        }
        Target::Definitions(all) => {
            Vec::from_iter(all.iter().map(|found| of_definition(found, names, facts))).join("\n")
        }
    }
}

fn of_definition(definition: &Definition, names: &Names, facts: &Facts) -> String {
    let is_binding = definition.file == 0 && BINDERS.contains(&definition.keyword);
    let remark = match facts.values.get(&definition.name) {
        Some(value) if is_binding => format!("// is {value}"),
        _ => format!("// in {}", names.files[definition.file].name),
    };
    code(names.head(definition).lines().chain(remark.lines()))
}

/// Indented, so that nothing in a user's text is taken for Markdown.
fn code<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines = lines.into_iter().flat_map(|line| line.split('\r'));
    lines.map(|line| format!("    {line}\n")).collect()
}
