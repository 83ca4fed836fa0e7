//! `topoc explain`, which prints from the manual and the schema, so that none of them can differ.

use super::{Console, Failure, Outcome};
use crate::diagnostic::words;
use crate::resolve::reference::{self, Entry};
use crate::resolve::schema::WHEN;

const MANUAL: &str = include_str!("../../docs/diagnostics.md");

#[derive(clap::Args)]
pub struct Arguments {
    /// A code such as capacity::ports, a node such as tier, or a property such as tier.down. Without one, the codes are listed
    code: Option<String>,
    /// Print every node and property, as Markdown
    #[arg(long, conflicts_with = "code")]
    reference: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    if arguments.reference {
        return console.print(&reference::page());
    }
    if let Some((topic, text)) =
        arguments.code.as_ref().and_then(|own| Some((own, of_language(own).transpose()?)))
    {
        let text = text?;
        return console
            .result(&serde_json::json!({"schema": 1, "topic": topic, "text": text}), |_| {
                text.clone()
            });
    }
    let sections = MANUAL.split("\n### ").skip(1).filter_map(|section| section.split_once('\n'));
    let sections = sections.map(|(code, text)| {
        (code.trim().trim_matches('`'), text.split("\n## ").next().unwrap_or(text).trim())
    });
    let codes = sections.clone().map(|section| section.0);
    let Some(code) = &arguments.code else {
        return console.result(&codes.collect::<Vec<_>>(), |codes| codes.join("\n") + "\n");
    };
    let Some((code, text)) = sections.clone().find(|section| section.0 == code) else {
        let ending = codes.clone().find(|known| known.ends_with(&format!("::{code}")));
        let near =
            words::nearest(code, codes.chain(reference::entries().iter().map(|own| own.spec.name)));
        let near = ending.map(str::to_owned).or_else(|| owner_of(code)).or(near.map(str::to_owned));
        let help = near.map_or(
            "`topoc explain` lists the codes, and `--reference` the nodes; docs/figures.md explains what `show` prints".to_owned(),
            |near| format!("did you mean `{near}`?"),
        );
        return Err(Failure::usage(
            format!("there is no code or node {}", words::quote(code)),
            help,
        ));
    };
    console.result(&serde_json::json!({"schema": 1, "code": code, "text": text}), |_| {
        format!("{code}\n\n{text}\n")
    })
}

/// `None` unless the topic starts with the name of a node.
fn of_language(topic: &str) -> Outcome<Option<String>> {
    let (node, property) =
        topic.split_once('.').map_or((topic, None), |(node, own)| (node, Some(own)));
    if property.unwrap_or(node) == WHEN.name {
        return Ok(Some(format!("Any node but a `param` or a `let`: when=\n\n{}", WHEN.summary())));
    }
    let mut entries = reference::entries();
    entries.retain(|own| own.spec.name == node);
    entries.sort_by_key(|own| own.heading().ends_with("in `floor`"));
    let Some(property) = property.filter(|_| !entries.is_empty()) else {
        return Ok(entries.iter().map(whole).reduce(|all, own| format!("{all}\n{own}")));
    };
    let fields =
        || entries.iter().flat_map(|entry| entry.spec.fields().map(move |field| (entry, field)));
    let found = fields().filter(|(_, field)| field.name == property.trim_end_matches('='));
    let found = found.map(|(entry, field)| {
        format!("{}: {}\n\n{}", entry.heading(), entry.spec.spell(&field), field.summary())
    });
    found.reduce(|all, own| format!("{all}\n{own}")).map(Some).ok_or_else(|| {
        let known = indexmap::IndexSet::<_>::from_iter(fields().map(|(_, field)| field.name));
        Failure::usage(
            format!("`{node}` has no property {}", words::quote(property)),
            words::suggest(property, known),
        )
    })
}

fn whole(entry: &Entry) -> String {
    let mut text = format!("{}\n\n{}", entry.heading(), entry.spec.summary());
    text.extend(Some(entry.places()).filter(|own| !own.is_empty()).map(|own| format!("\n{own}\n")));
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
