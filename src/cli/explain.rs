//! `topoc explain`, which prints from the manual so that the two cannot differ.

use super::{Console, Failure, Outcome};
use crate::diagnostic::words;

const MANUAL: &str = include_str!("../../docs/diagnostics.md");

#[derive(clap::Args)]
pub struct Arguments {
    /// A code such as capacity::ports; without one, all are listed
    code: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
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
        let near = ending.or_else(|| words::nearest(code, codes));
        let help = near.map_or("`topoc explain` lists the codes".to_owned(), |near| {
            format!("did you mean `{near}`?")
        });
        return Err(Failure::usage(format!("there is no code {}", words::quote(code)), help));
    };
    console.result(&serde_json::json!({"schema": 1, "code": code, "text": text}), |_| {
        format!("{code}\n\n{text}\n")
    })
}
