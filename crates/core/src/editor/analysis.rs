//! What compiling a file tells its editor.

use indexmap::IndexMap;

use super::outline::{Outline, Place};
use crate::check::results::Results;
use crate::diagnostic::{Sink, words};
use crate::topology::Tier;
use crate::{Design, Report};

#[derive(Default)]
pub struct Facts {
    /// Of the parameters and lets, if the text compiles.
    pub values: IndexMap<String, String>,
    /// The names that a `require` can use, as of the last text that compiled.
    pub results: Vec<String>,
}

/// Words to show after the node that ends at an offset.
pub type Hint = (usize, String);

impl Facts {
    pub fn of(design: &Design) -> Self {
        let (model, sink) = (&design.model, Sink::default());
        let results = design.plan.as_ref().map(|plan| Results::new(plan.source(model), &sink));
        let values = model.bindings.iter().map(|(name, value)| (name.clone(), value.to_string()));
        Self {
            values: values.collect(),
            results: results.iter().flat_map(Results::names).cloned().collect(),
        }
    }
}

/// What topoc has sized or computed in the file called `name`.
pub fn hints(design: &Design, name: &str, outline: &Outline) -> Vec<Hint> {
    let Report { sources, .. } = &design.warnings;
    let mut by_node = IndexMap::<usize, Vec<&Tier>>::new();
    let pods =
        design.topologies().flat_map(|topology| topology.pods().iter().map(|pod| &pod.topology));
    for topology in design.topologies().chain(pods) {
        for (at, tier) in topology.tiers().iter().enumerate() {
            // The tiers of pods say more than the totals over them.
            if !topology.is_total(at)
                && sources.position(tier.span).file == name
                && let Place::Name { node: Some(node), .. } =
                    outline.place(tier.span.start.min(outline.text.len()))
            {
                by_node.entry(node).or_default().push(tier);
            }
        }
    }
    let sized = by_node.iter().map(|(&node, tiers)| (outline.nodes[node].head_end(), sizes(tiers)));
    let mut hints = Vec::from_iter(sized);
    for (node, binder) in outline.nodes.iter().enumerate() {
        if binder.is_in_force()
            && outline.word(&binder.name) == "let"
            && let Some(name) = outline.argument(node, 0)
            && let Some(value) = design.model.bindings.get(name).map(ToString::to_string)
            && Some(value.as_str()) != outline.argument(node, 1)
        {
            hints.push((binder.head_end(), format!("= {}", words::clip(&value, 40))));
        }
    }
    hints.sort();
    hints
}

/// Such as `16 switches, 64 of 64 ports`. A fabric without `tier` nodes has all its tiers on one node.
fn sizes(tiers: &[&Tier]) -> String {
    let Some(first) = tiers.iter().find(|tier| tier.switches > 0) else {
        return words::count(tiers.iter().map(|tier| tier.links()).sum::<u64>(), "cable");
    };
    let switches = words::count(tiers.iter().map(|tier| tier.switches).sum::<u64>(), "switch");
    let ports = match &first.model {
        Some(model) => format!("{} of {} ports", first.ports_used(), model.ports.value),
        None => words::count(first.ports_used(), "port"),
    };
    let taper = first.oversubscription.filter(|ratio| ratio.0 > 1.into());
    format!("{switches}, {ports}{}", taper.map(|ratio| format!(", {ratio}")).unwrap_or_default())
}
