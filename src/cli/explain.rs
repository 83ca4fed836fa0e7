//! `topoc explain`.

use topoc_core::api::explain::{self, Explanation};

use super::{Console, Outcome};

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
        return console.print(&explain::reference());
    }
    if let Some(topic) = &arguments.code {
        return console.result(&explain::topic(MANUAL, topic)?, Explanation::text);
    }
    let codes: Vec<_> = explain::codes(MANUAL).map(|(code, _)| code).collect();
    console.result(&codes, |codes| codes.join("\n") + "\n")
}
