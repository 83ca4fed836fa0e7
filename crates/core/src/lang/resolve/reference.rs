//! The schema in words, as Markdown: for `docs/reference.md`, `topoc explain` and an editor.

use super::FILE;
use super::schema::{Field, FieldKind, Spec, WHEN};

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

impl Entry {
    /// Several nodes share a name, and differ in where they stand.
    pub fn heading(&self) -> String {
        let parent = self.parents[0].map(|parent| format!(" in `{}`", parent.title()));
        format!("`{}`{}", self.spec.title(), parent.unwrap_or_default())
    }

    /// The nodes around it and in it.
    pub fn places(&self) -> String {
        let titles = |specs: &mut dyn Iterator<Item = &Spec>| {
            Vec::from_iter(specs.map(|spec| format!("`{}`", spec.title()))).join(", ")
        };
        let others = titles(&mut self.parents.iter().skip(1).flatten().copied());
        let is_also_top = self.parents[1..].iter().any(Option::is_none);
        let top = is_also_top.then(|| "It may stand at the top level too.".to_owned());
        let others = (!others.is_empty()).then(|| format!("It may stand in {others} too."));
        let children = titles(&mut self.spec.children.iter().copied());
        let children = (!children.is_empty()).then(|| format!("It holds {children}."));
        Vec::from_iter([top, others, children].into_iter().flatten()).join(" ")
    }

    /// For each argument and property: its spelling, its meaning, what it takes, and its default.
    pub fn rows(&self) -> impl Iterator<Item = [String; 4]> {
        self.spec.fields().map(|field| {
            let is_needed =
                field.required || field.name == "kind" && self.spec.selector().is_some();
            let default = if is_needed { "Required" } else { field.default };
            [self.spec.spell(&field), field.meaning.to_owned(), field.takes(), default.to_owned()]
        })
    }
}

pub fn page() -> String {
    let mut page = format!(
        "{INTRODUCTION}\nAny node but a `param` or a `let` also takes `when=`. {}\n",
        WHEN.meaning
    );
    for entry in entries() {
        let level = if entry.parents[0].is_none() { "##" } else { "###" };
        page += &format!("\n{level} {}\n\n{}", entry.heading(), entry.spec.summary());
        let places = entry.places();
        if !places.is_empty() {
            page += &format!("\n{places}\n");
        }
        if entry.rows().next().is_some() {
            page += "\n| | Meaning | Takes | If left out |\n|---|---|---|---|\n";
        }
        for [name, meaning, takes, default] in entry.rows() {
            page += &format!("| `{name}` | {meaning} | {takes} | {default} |\n");
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use super::super::schema::Form;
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
