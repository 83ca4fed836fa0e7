//! The schema in words, as Markdown: for `docs/reference.md`, `topoc explain` and an editor.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::FILE;
use super::schema::{Field, FieldKind, Form, NAME, Spec, WHEN};

const INTRODUCTION: &str = "\
# Reference

Every node of the language, with its arguments (in capitals) and its properties. [The language](language.md)
explains how they work together. `topoc explain tier` or `topoc explain tier.down` prints one entry, and
`topoc explain --reference` writes this page from the schema that the compiler itself checks files against.
";

/// A node, and the nodes in which it may stand.
pub struct Entry {
    pub spec: &'static Spec,
    /// `None` is the top level.
    parents: Vec<Option<&'static Spec>>,
}

/// Each node once, and before its children.
pub fn entries() -> Vec<Entry> {
    fn add(parent: Option<&'static Spec>, children: &[&'static Spec], all: &mut Vec<Entry>) {
        for &spec in children {
            match all.iter_mut().find(|known| known.spec.example == spec.example) {
                Some(known) => known.parents.push(parent),
                None => {
                    all.push(Entry { spec, parents: vec![parent] });
                    add(Some(spec), spec.children, all);
                }
            }
        }
    }
    let mut all = Vec::new();
    add(None, FILE.children, &mut all);
    all
}

impl Spec {
    /// With the kinds that choose it, such as `fabric clos`.
    pub fn title(&self) -> String {
        let kinds = self.selector().map(|(_, kinds)| format!(" {}", kinds.join("/")));
        format!("{}{}", self.name, kinds.unwrap_or_default())
    }

    pub fn summary(&self) -> String {
        format!("{}\n\n    {}\n", self.meaning, self.example)
    }

    fn is_selector(&self, field: &Field) -> bool {
        field.name == "kind" && self.selector().is_some()
    }

    /// `NAME` or `down=`.
    pub fn spell(&self, field: &Field) -> String {
        match self.arguments.iter().position(|argument| argument.name == field.name) {
            Some(at) => {
                let more = if self.variadic && at + 1 == self.arguments.len() { "..." } else { "" };
                format!("{}{more}", field.name.to_uppercase().replace(' ', "-"))
            }
            None => format!("{}=", field.name),
        }
    }
}

impl Field {
    /// How its value is written.
    pub fn takes(&self) -> String {
        match self.kind {
            FieldKind::Word(choices) => {
                Vec::from_iter(choices.iter().map(|choice| format!("`{choice}`"))).join(", ")
            }
            FieldKind::Reference(definition) => {
                let article = if definition.starts_with('a') { "an" } else { "a" };
                format!("the name of {article} `{definition}`")
            }
            _ => self.form.in_words().to_owned(),
        }
    }

    pub fn summary(&self) -> String {
        let absent = match self.default {
            _ if self.required => "\n- It is required.".to_owned(),
            "" => String::new(),
            default => format!("\n- If left out: {default}"),
        };
        format!("{}\n\n- Takes: {}{absent}\n", self.meaning, self.takes())
    }
}

fn titles(specs: impl Iterator<Item = &'static Spec>) -> String {
    Vec::from_iter(specs.map(|spec| format!("`{}`", spec.title()))).join(", ")
}

impl Entry {
    /// Several nodes share a name, and differ in where they stand.
    pub fn heading(&self) -> String {
        let parent = self.parents[0].map(|parent| format!(" in `{}`", parent.title()));
        format!("`{}`{}", self.spec.title(), parent.unwrap_or_default())
    }

    /// The nodes around it and in it.
    pub fn places(&self) -> String {
        let mut sentences = self.other_places();
        if !self.spec.children.is_empty() {
            sentences.push(format!("It holds {}.", titles(self.spec.children.iter().copied())));
        }
        sentences.join(" ")
    }

    /// Where it may stand, besides what its heading says.
    fn other_places(&self) -> Vec<String> {
        let (mut sentences, others) = (Vec::new(), &self.parents[1..]);
        if others.iter().any(Option::is_none) {
            sentences.push("It may stand at the top level too.".to_owned());
        }
        if others.iter().any(Option::is_some) {
            sentences
                .push(format!("It may stand in {} too.", titles(others.iter().flatten().copied())));
        }
        sentences
    }

    /// For each argument and property: its spelling, its meaning, what it takes, and its default.
    pub fn rows(&self) -> impl Iterator<Item = [String; 4]> {
        self.spec.fields().map(|field| {
            let is_needed = field.required || self.spec.is_selector(&field);
            let default = if is_needed { "Required" } else { field.default };
            [self.spec.spell(&field), field.meaning.to_owned(), field.takes(), default.to_owned()]
        })
    }
}

impl Field {
    /// One item of the page. A form that is plain from the meaning is left out.
    fn item(&self, spelled: &str) -> String {
        let mut remarks = Vec::new();
        match self.kind {
            FieldKind::Word(_) => remarks.push(self.takes()),
            FieldKind::Reference(_) => {}
            _ => remarks.extend(self.form.word().map(String::from)),
        }
        if self.required {
            remarks.push("required".to_owned());
        }
        let mut item = format!("`{spelled}`");
        if !remarks.is_empty() {
            item += &format!(" ({})", remarks.join("; "));
        }
        item += &format!(": {}", self.meaning);
        if !self.default.is_empty() {
            item += &format!(" Default: {}.", self.default);
        }
        item
    }
}

pub fn page() -> String {
    use Form::*;
    let forms = [
        Flag, Share, Ratio, Money, Rate, Time, Size, Power, Length, Shape, List, Numbers, Hostlist,
    ];
    let forms = forms.map(Form::in_words);
    let mut page = format!(
        "{INTRODUCTION}\nA value is a name, a text or a whole number, unless it is marked as one of \
         these: a flag, {}.\n\nAny node but a `param` or a `let` also takes `when=`. {}\n",
        forms.join("; "),
        WHEN.meaning
    );
    // The heading under which each item first stands.
    let mut homes = HashMap::<String, String>::new();
    for entry in entries() {
        let (spec, heading) = (entry.spec, entry.heading());
        let level = if entry.parents[0].is_none() { "##" } else { "###" };
        page += &format!("\n{level} {heading}\n\n{}", spec.summary());
        let places = entry.other_places();
        if !places.is_empty() {
            page += &format!("\n{}\n", places.join(" "));
        }
        let mut lines = String::new();
        let mut repeated = IndexMap::<String, Vec<String>>::new();
        // The example and the heading show these.
        let is_plain = |field: &Field| field.meaning == NAME.meaning || spec.is_selector(field);
        for field in spec.fields().filter(|field| !is_plain(field)) {
            let spelled = spec.spell(&field);
            let item = field.item(&spelled);
            match homes.get(&item) {
                Some(home) => {
                    repeated.entry(home.clone()).or_default().push(format!("`{spelled}`"))
                }
                None => {
                    lines += &format!("- {item}\n");
                    homes.insert(item, heading.clone());
                }
            }
        }
        for (home, names) in repeated {
            lines += &format!("- {}: as for {home}.\n", names.join(", "));
        }
        if !lines.is_empty() {
            page += &format!("\n{lines}");
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_node_and_field_says_what_it_means() {
        let is_sentence = |text: &str| text.ends_with('.') && !text.contains('|');
        for Entry { spec, .. } in entries() {
            assert!(is_sentence(spec.meaning), "{}", spec.example);
            for field in spec.fields() {
                let place = format!("{} in {}", field.name, spec.example);
                assert!(is_sentence(field.meaning), "{place}");
                assert!(!field.required || field.default.is_empty(), "{place}");
                assert!(
                    !matches!(field.kind, FieldKind::Value) || field.form != Form::Name,
                    "{place}"
                );
            }
        }
    }
}
