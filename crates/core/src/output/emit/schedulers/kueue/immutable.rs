//! What Kueue's CRDs refuse to change in an object that exists: a Topology's levels, and a
//! flavor's topology and labels.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, words};

const CODE: &str = "emit::immutable";

pub fn note() -> Diagnostic {
    Diagnostic::note(CODE, "Kueue cannot change a Topology's levels once it is applied")
        .help("if growth adds a level, give new names with `topology=` and `flavor-suffix=`")
}

/// Compares two builds of `kueue.yaml`.
pub fn warning(earlier: &str, now: &str) -> Option<Diagnostic> {
    let earlier: HashMap<_, _> =
        objects(earlier).map(|object| ((object.kind, object.name), object)).collect();
    let mut changes = Vec::new();
    for now in objects(now) {
        let part = match earlier.get(&(now.kind, now.name)) {
            Some(earlier) if earlier.levels != now.levels => "levels",
            Some(earlier) if earlier.topology != now.topology => "topology",
            Some(earlier) if earlier.selector != now.selector => "labels",
            _ => continue,
        };
        changes.push(format!("the {part} of {} {}", now.kind, words::quote(now.name)));
    }
    let message = format!("Kueue will refuse to change {}", words::list(&changes));
    let help = "if the earlier build is applied, give new names with `topology=` and \
                `flavor-suffix=`, and then move the ClusterQueues to the new flavors";
    (!changes.is_empty()).then(|| Diagnostic::warning(CODE, message).help(help))
}

#[derive(Default)]
struct Object<'a> {
    kind: &'a str,
    name: &'a str,
    levels: Vec<&'a str>,
    topology: &'a str,
    selector: &'a str,
}

/// Reads the lines that topoc writes, and passes over any that a site has added.
fn objects(text: &str) -> impl Iterator<Item = Object<'_>> {
    text.split("\n---").map(|document| {
        let (mut object, mut lines) = (Object::default(), document.lines().map(str::trim));
        while let Some(line) = lines.next() {
            let (key, value) = line.split_once(':').unwrap_or_default();
            let value = value.trim().trim_matches(['"', '\'']);
            match key {
                "kind" => object.kind = value,
                "name" => object.name = value,
                "- nodeLabel" => object.levels.push(value),
                "topologyName" => object.topology = value,
                "nodeLabels" => object.selector = lines.next().unwrap_or_default(),
                _ => {}
            }
        }
        object
    })
}
