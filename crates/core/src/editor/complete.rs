//! What may be written at the cursor.

use std::ops::Range;

use indexmap::IndexMap;

use super::analysis::Facts;
use super::names::{Names, Refers, refers};
use super::outline::{Entry, Outline, Place};
use crate::emit::EMITTERS;
use crate::resolve::presets;
use crate::resolve::schema::{BINDERS, Field, FieldKind, Form, Spec, WHEN};
use crate::syntax::word;

#[derive(Clone, Copy)]
pub enum Sort {
    Node,
    Property,
    Word,
    Name,
    File,
}

pub struct Completion {
    pub sort: Sort,
    pub label: String,
    /// What takes the place of `bytes`.
    pub text: String,
    pub bytes: Range<usize>,
    /// One line, and then Markdown.
    pub detail: String,
    pub documentation: String,
}

pub struct Cursor<'a> {
    pub outline: &'a Outline<'a>,
    pub names: &'a Names,
    pub facts: &'a Facts,
    pub offset: usize,
}

impl Cursor<'_> {
    pub fn completions(&self) -> Vec<Completion> {
        let outline = self.outline;
        let found = match outline.place(self.offset) {
            Place::Comment => Vec::new(),
            Place::Name { parent, .. } => {
                let offer = |spec: &&Spec| Completion {
                    documentation: spec.summary(),
                    ..self.offer(Sort::Node, spec.name, "")
                };
                outline.children(parent).iter().map(offer).collect()
            }
            Place::Key { node, entry } => self.properties(node, Some(entry)),
            Place::Gap { node } => {
                let is_before = |entry: &Entry| entry.value.end < self.offset;
                self.entry(node, outline.nodes[node].entries.partition_point(is_before), None)
            }
            Place::Value { node, entry } => {
                let written = &outline.nodes[node].entries[entry];
                match written.key.is_some() || outline.text[written.value.clone()].contains('"') {
                    true => self.values(node, entry, Some(&written.value)),
                    false => self.entry(node, entry, Some(&written.value)),
                }
            }
        };
        let mut distinct = IndexMap::new();
        for offer in found {
            distinct.entry(offer.label.clone()).or_insert(offer);
        }
        distinct.into_values().collect()
    }

    fn offer(&self, sort: Sort, label: &str, detail: &str) -> Completion {
        Completion {
            sort,
            label: label.to_owned(),
            text: label.to_owned(),
            bytes: self.outline.name_at(self.offset, false),
            detail: detail.to_owned(),
            documentation: String::new(),
        }
    }

    /// A bare word may become an argument or a property. Arguments come first.
    fn entry(&self, node: usize, entry: usize, value: Option<&Range<usize>>) -> Vec<Completion> {
        let outline = self.outline;
        let is_last = value.is_some() || entry == outline.nodes[node].entries.len();
        let specs = if is_last { outline.specs(node) } else { Vec::new() };
        let with_field = |spec| Some((spec, outline.field(spec, node, entry)?));
        let fields = Vec::from_iter(specs.into_iter().filter_map(with_field));
        let is_due = fields
            .iter()
            .any(|(spec, field)| !spec.variadic && (field.required || field.name == "kind"));
        let mut found =
            if fields.is_empty() { Vec::new() } else { self.values(node, entry, value) };
        if !is_due {
            found.extend(self.properties(node, None));
        }
        found
    }

    /// Those that the node lacks. `edited` has its `=` already.
    fn properties(&self, node: usize, edited: Option<usize>) -> Vec<Completion> {
        let outline = self.outline;
        let written = &outline.nodes[node];
        let keyword = outline.word(&written.name);
        let when = (!BINDERS.contains(&keyword)).then_some(WHEN);
        let fields =
            outline.specs(node).into_iter().flat_map(|spec| spec.all_properties().chain(when));
        let fields = fields.map(|field| Completion {
            documentation: field.summary(),
            ..self.offer(Sort::Property, field.name, &field.takes().replace('`', ""))
        });
        let parameters = self.names.parameters(outline, node).map(|parameter| {
            self.offer(Sort::Property, &parameter.name, self.names.head(parameter))
        });
        let output = EMITTERS
            .iter()
            .find(|emitter| keyword == "emit" && Some(emitter.name) == outline.argument(node, 0));
        let options =
            output.into_iter().flat_map(|emitter| emitter.options.iter().chain(&["file"]));
        let options = options.map(|option| self.offer(Sort::Property, option, ""));
        let others = written.entries.iter().enumerate().filter(|(at, _)| Some(*at) != edited);
        let given =
            Vec::from_iter(others.filter_map(|(_, entry)| Some(outline.word(entry.key.as_ref()?))));
        let offers = parameters.chain(options).chain(fields);
        let lacking = offers.filter(|offer| !given.contains(&offer.label.as_str()));
        let sign = if edited.is_some() { "" } else { "=" };
        lacking.map(|offer| Completion { text: offer.label.clone() + sign, ..offer }).collect()
    }

    fn values(&self, node: usize, entry: usize, value: Option<&Range<usize>>) -> Vec<Completion> {
        let (outline, specs) = (self.outline, self.outline.specs(node));
        let is_quoted =
            value.is_some_and(|bytes| outline.text[bytes.start..self.offset].contains('"'));
        if value.is_some_and(|bytes| outline.is_in_hole(bytes, self.offset)) {
            return self.defined(Refers::Bindings, true);
        }
        let of_field = |field: Option<Field>| {
            let refers = refers(outline, node, field);
            let mut found = self.defined(refers, is_quoted);
            let words: Vec<&str> = match field {
                Some(Field { kind: FieldKind::Word(choices), .. }) => choices.to_vec(),
                Some(Field { form: Form::Flag, .. }) if !is_quoted => vec!["#true", "#false"],
                Some(Field { name: "name", .. }) if specs[0].name == "emit" => {
                    EMITTERS.iter().map(|emitter| emitter.name).collect()
                }
                // A new name is not one of the old.
                Some(Field { name: "name", .. }) if refers == Refers::Bindings => {
                    return Vec::new();
                }
                _ => Vec::new(),
            };
            found.extend(words.into_iter().map(|word| self.offer(Sort::Word, word, "")));
            if field.is_some_and(|field| matches!(field.kind, FieldKind::Condition)) && is_quoted {
                let bytes = outline.name_at(self.offset, true);
                found.extend(self.facts.results.iter().map(|result| Completion {
                    bytes: bytes.clone(),
                    ..self.offer(Sort::Name, result, "")
                }));
            }
            found
        };
        specs.iter().flat_map(|spec| of_field(outline.field(spec, node, entry))).collect()
    }

    fn defined(&self, refers: Refers, is_quoted: bool) -> Vec<Completion> {
        let spelled = |offer: Completion| Completion {
            text: if is_quoted { offer.label.clone() } else { word(&offer.label) },
            bytes: self.outline.name_at(self.offset, refers == Refers::Bindings),
            ..offer
        };
        let is_path =
            self.outline.text[self.outline.name_at(self.offset, false)].starts_with(['.', '/']);
        let presets = if refers == Refers::File && !is_path { presets::all() } else { Vec::new() };
        let presets = presets.into_iter().map(|(name, text)| {
            let description = text.lines().next().unwrap_or("").trim_start_matches("// ");
            self.offer(Sort::File, &name, description)
        });
        let definitions = self.names.visible(refers).into_iter().map(|definition| {
            let head = self.names.head(definition).lines().next().unwrap_or("");
            self.offer(Sort::Name, &definition.name, head)
        });
        presets.chain(definitions).map(spelled).collect()
    }
}
