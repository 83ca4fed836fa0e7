//! `topoc explain`, which answers from the manual and the schema, so that none of them can differ.

use serde::Serialize;

use crate::diagnostic::{Diagnostic, words};
pub use crate::resolve::reference::page as reference;
use crate::resolve::reference::{self, Entry};
use crate::resolve::schema::WHEN;

/// What is said of one topic.
#[derive(Serialize)]
pub struct Explanation {
    schema: u32,
    #[serde(flatten)]
    subject: Subject,
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Topic(String),
    Code(String),
}

impl Explanation {
    /// For people.
    pub fn text(&self) -> String {
        match &self.subject {
            Subject::Topic(_) => self.text.clone(),
            Subject::Code(code) => format!("{code}\n\n{}\n", self.text),
        }
    }
}

/// Each code in the manual's page of diagnostics, with its text.
pub fn codes(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let sections = page.split("\n### ").skip(1).filter_map(|section| section.split_once('\n'));
    sections.map(|(code, text)| {
        (code.trim().trim_matches('`'), text.split("\n## ").next().unwrap_or(text).trim())
    })
}

/// A code in that `page`, a node or a property.
pub fn topic(page: &str, topic: &str) -> Result<Explanation, Diagnostic> {
    if let Some(text) = of_language(topic)? {
        return Ok(Explanation { schema: 1, subject: Subject::Topic(topic.to_owned()), text });
    }
    if let Some((_, text)) = codes(page).find(|&(code, _)| code == topic) {
        let subject = Subject::Code(topic.to_owned());
        return Ok(Explanation { schema: 1, subject, text: text.to_owned() });
    }
    let codes = || codes(page).map(|(code, _)| code);
    let ending = codes().find(|code| code.ends_with(&format!("::{topic}")));
    let nodes = reference::entries().into_iter().map(|entry| entry.spec.name);
    let near = words::nearest(topic, codes().chain(nodes));
    let near = ending.map(str::to_owned).or_else(|| owner_of(topic)).or(near.map(str::to_owned));
    let help = match near {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`topoc explain` lists the codes, and `--reference` the nodes; docs/figures.md \
                 explains what `show` prints"
            .to_owned(),
    };
    Err(Diagnostic::usage(format!("there is no code or node {}", words::quote(topic)), help))
}

/// `None` unless the topic starts with the name of a node.
fn of_language(topic: &str) -> Result<Option<String>, Diagnostic> {
    let (node, property) =
        topic.split_once('.').map_or((topic, None), |(node, property)| (node, Some(property)));
    if property.unwrap_or(node) == WHEN.name {
        return Ok(Some(format!("Any node but a `param` or a `let`: when=\n\n{}", WHEN.summary())));
    }
    let mut entries = reference::entries();
    entries.retain(|entry| entry.spec.name == node);
    entries.sort_by_key(|entry| entry.heading().ends_with("in `floor`"));
    if entries.is_empty() {
        return Ok(None);
    }
    let Some(property) = property else {
        return Ok(entries.iter().map(whole).reduce(|all, next| format!("{all}\n{next}")));
    };
    let fields =
        || entries.iter().flat_map(|entry| entry.spec.fields().map(move |field| (entry, field)));
    let found = fields().filter(|(_, field)| field.name == property.trim_end_matches('='));
    let found = found.map(|(entry, field)| {
        format!("{}: {}\n\n{}", entry.heading(), entry.spec.spell(&field), field.summary())
    });
    found.reduce(|all, next| format!("{all}\n{next}")).map(Some).ok_or_else(|| {
        let known = indexmap::IndexSet::<_>::from_iter(fields().map(|(_, field)| field.name));
        Diagnostic::usage(
            format!("`{node}` has no property {}", words::quote(property)),
            words::suggest(property, known),
        )
    })
}

fn whole(entry: &Entry) -> String {
    let mut text = format!("{}\n\n{}", entry.heading(), entry.spec.summary());
    let places = entry.places();
    if !places.is_empty() {
        text += &format!("\n{places}\n");
    }
    for [name, meaning, takes, default] in entry.rows() {
        let default = match default.as_str() {
            "" => String::new(),
            "Required" => " Required.".to_owned(),
            default => format!(" If left out: {default}."),
        };
        text += &format!("\n  {name}\n      {meaning}\n      Takes {takes}.{default}\n");
    }
    text
}

/// The topic that covers a bare property, or a kind such as `clos`.
fn owner_of(word: &str) -> Option<String> {
    reference::entries().into_iter().find_map(|Entry { spec, .. }| match spec.selector() {
        Some((_, kinds)) if kinds.contains(&word) => Some(spec.name.to_owned()),
        _ => spec.property(word).map(|_| format!("{}.{word}", spec.name)),
    })
}
