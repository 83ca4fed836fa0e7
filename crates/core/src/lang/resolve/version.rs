//! The `topoc` node: the version of the language, and the oldest release that may read a file.

use super::schema::{Form, Spec, count, text};
use crate::diagnostic::{Diagnostic, Sink};
use crate::syntax::{Literal, Node};

const LANGUAGE: i128 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub const VERSION: Spec = Spec {
    meaning: "States the version of the language.",
    arguments: &[count("version", "It is 1.").required()],
    properties: &[&[text("minimum")
        .is(Form::Text, "The oldest release of topoc that may read this file, such as `\"0.3\"`.")
        .or("Any")]],
    ..Spec::new("topoc", "topoc 1")
};

/// False if this release must not read the file. A later one may have other nodes, so every other
/// complaint would mislead, and is dropped.
pub fn check(nodes: &[Node], file: &str, sink: &Sink) -> bool {
    let Some(node) = nodes.iter().find(|node| node.name == "topoc") else { return true };
    let Err(error) = check_minimum(node, file).and_then(|()| check_language(node)) else {
        return true;
    };
    sink.report_alone(error);
    false
}

fn check_language(node: &Node) -> Result<(), Diagnostic> {
    let Some(stated) = node.arguments().next() else { return Ok(()) };
    if matches!(stated.literal, Literal::Number(version, _) if version == LANGUAGE.into()) {
        return Ok(());
    }
    let message = format!("this topoc reads only language version {LANGUAGE}");
    let help = "write `topoc 1`, or upgrade topoc if the file needs a later version";
    Err(stated.span.error("schema::version", message).help(help))
}

fn check_minimum(node: &Node, file: &str) -> Result<(), Diagnostic> {
    let Some(stated) = node.entry("minimum") else { return Ok(()) };
    let spelling = match &stated.literal {
        Literal::String { text, .. } | Literal::Number(_, text) => text.trim(),
        Literal::Bool(_) => "",
        Literal::Invalid => return Ok(()),
    };
    let Some(minimum) = numbers(spelling) else {
        let help = "write up to three numbers, as in minimum=\"0.3\"";
        return Err(stated.span.error("schema::version", "this is no release of topoc").help(help));
    };
    if numbers(RELEASE).is_some_and(|release| release >= minimum) {
        return Ok(());
    }
    let message = format!("{file} needs topoc {spelling} or later, and this is {RELEASE}");
    Err(stated.span.error("schema::version", message).help("upgrade topoc"))
}

/// `0.3` is 0.3.0.
fn numbers(release: &str) -> Option<[u32; 3]> {
    let mut numbers = [0; 3];
    for (nth, digits) in release.trim_start_matches('v').split('.').enumerate() {
        *numbers.get_mut(nth)? = digits.parse().ok()?;
    }
    Some(numbers)
}
