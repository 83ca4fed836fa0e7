//! `require` and `emit`: what must hold of the plan, and what to write from it.

use super::loader::Module;
use super::reader::Reader;
use super::schema::{Field, FieldKind, Form, NAME, Spec, text};
use crate::model::{Emit, Requirement};

pub const REQUIRE: Spec = Spec {
    meaning: "A condition that the design must meet. It may name results, such as \
              `cluster.cost`.",
    arguments: &[Field::new("condition", FieldKind::Condition)
        .is(Form::Expression, "What must hold.")
        .required()],
    properties: &[&[text("message")
        .is(Form::Text, "What to say if it does not.")
        .or("The condition")]],
    repeats: true,
    ..Spec::new("require", "require \"cluster.hosts == 128\" message=\"the hall holds 128\"")
};

pub const EMIT: Spec = Spec {
    meaning: "An output that a plain `topoc build` writes. Further properties are its \
              options.",
    arguments: &[NAME],
    repeats: true,
    open: true,
    ..Spec::new("emit", "emit simai fabric=backend")
};

pub fn requirement(reader: Reader) -> Option<Requirement> {
    let entry = reader.node.entry("condition")?;
    let (condition, message) = (reader.scope.expression(entry)?, reader.string("message"));
    reader.sound()?;
    Some(Requirement {
        bindings: reader.scope.values(condition.names().into_iter()),
        text: entry.string().unwrap_or("#false").to_owned(),
        condition: entry.span.holding(condition.into_owned()),
        message,
    })
}

pub fn emits(root: &Module) -> Vec<Emit> {
    let dropped = root.dropped.iter().map(|node| Reader { node, scope: &root.scope });
    let dropped = dropped.filter(|reader| reader.is("emit")).map(|reader| emit(reader, false));
    root.all("emit").map(|reader| emit(reader, true)).chain(dropped).flatten().collect()
}

fn emit(reader: Reader, enabled: bool) -> Option<Emit> {
    let options = reader.node.entries.iter().filter_map(|entry| {
        let key = entry.key.clone().filter(|key| key != "name" && key != "when")?;
        let plain = reader.scope.check_text_spelling(entry);
        let unread = || Some(entry.span.holding(plain.unwrap_or_default()));
        Some((key, if enabled { reader.scope.read_text(entry) } else { unread() }?))
    });
    let (options, name) = (options.collect(), reader.text("name")?);
    reader.sound().map(|()| Emit { name, options, enabled })
}
