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
            return Some((
                outline.nodes[node].name.clone(),
                text.reduce(|all, own| format!("{all}\n{own}"))?,
            ));
        }
        Place::Key { node, entry } | Place::Value { node, entry } => (node, entry),
        _ => return None,
    };
    let spec = *outline.specs(node).first()?;
    let (field, own) = (outline.field(spec, node, entry)?, &outline.nodes[node].entries[entry]);
    let start = own.key.as_ref().unwrap_or(&own.value).start;
    Some((start..own.value.end, format!("**{}**: {}", spec.spell(&field), field.summary())))
}

fn of_target(target: &Target, names: &Names, facts: &Facts) -> String {
    match target {
        Target::File(file) => {
            let lines = names.files[*file].text.lines();
            let heading = code(lines.take_while(|line| line.starts_with("//")));
            let parameters =
                names.definitions.iter().filter(|own| own.file == *file && own.keyword == "param");
            let text = heading + &code(parameters.flat_map(|own| names.head(own).lines()));
            if text.is_empty() { code([names.files[*file].name.as_str()]) } else { text }
        }
        Target::Definitions(all) => {
            Vec::from_iter(all.iter().map(|own| of_definition(own, names, facts))).join("\n")
        }
    }
}

fn of_definition(own: &Definition, names: &Names, facts: &Facts) -> String {
    let is_binding = own.file == 0 && BINDERS.contains(&own.keyword);
    let remark = match facts.values.get(&own.name).filter(|_| is_binding) {
        Some(value) => format!("// is {value}"),
        None => format!("// in {}", names.files[own.file].name),
    };
    code(names.head(own).lines().chain(remark.lines()))
}

/// Indented, so that nothing in a user's text is taken for Markdown.
fn code<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines
        .into_iter()
        .flat_map(|line| line.split('\r'))
        .map(|line| format!("    {line}\n"))
        .collect()
}
