//! `require`, evaluated against the plan's results.

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{Requirement, Role};
use crate::plan::Plan;
use crate::resolve::FromValue;
use crate::syntax::{Dimension, Value, evaluate};

/// Where `is_partial`, errors have left results out, and a condition that needs one is skipped.
pub fn check(requirement: &Requirement, plan: Option<&Plan>, is_partial: bool, sink: &Sink) {
    let (condition, span) = (&requirement.condition.value, requirement.condition.span);
    let results = plan.map(results).unwrap_or_default();
    let lookup = |name: &str| {
        let found =
            requirement.bindings.get(name).cloned().map(Some).or(results.get(name).cloned());
        let error = |message| Diagnostic::error("name::unknown", message);
        match found {
            Some(Some(value)) => Ok(value),
            Some(None) => Err(error(format!("`{name}` is not defined for this fabric"))
                .help("a top tier has no oversubscription, and an explicit graph no bisection")),
            None => Err(error(format!("the plan has no result {}", words::quote(name)))
                .help(words::suggest(name, results.keys()))),
        }
    };
    let mut names = condition.names();
    // A name on a side that is not evaluated may be a tier that `when=` dropped; any other
    // slip there is still a slip.
    let misspelled = names.iter().find(|name| lookup(name).is_err() && !may_be_dropped(name));
    let verdict = misspelled.map_or_else(|| evaluate(condition, &lookup), |name| lookup(name));
    match verdict.and_then(|value| bool::from_value(&value)) {
        Ok(true) => {}
        Err(error) if is_partial && error.code == "name::unknown" => {}
        Err(error) => sink.report(error.at(span)),
        Ok(false) => {
            let mut seen = std::collections::HashSet::new();
            names.retain(|name| seen.insert(*name));
            let operands = names
                .iter()
                .filter_map(|name| Some(format!("{name} is {}", shown(lookup(name).ok()?))));
            let message = requirement.message.clone();
            let message = message
                .unwrap_or_else(|| format!("{} does not hold", words::quote(&requirement.text)));
            let error =
                Diagnostic::error("require::failed", message).label(span, words::list(operands));
            sink.report(
                error.help("change the design, or the requirement if it no longer applies"),
            );
        }
    }
}

fn shown(value: Value) -> String {
    match value {
        Value::Quantity(n, unit) if unit.is_number() && !n.is_integer() => {
            format!("{} ({n})", crate::units::decimal(n, 4))
        }
        value => words::clip(&value.to_string(), 40),
    }
}

fn may_be_dropped(name: &str) -> bool {
    let field = name.rsplit('.').next().unwrap_or(name);
    ["switches", "links", "oversubscription", "bisection", "diameter"].contains(&field)
        && !name.starts_with("cluster.")
}

/// Every result by name; `None` for one that the fabric does not define.
fn results(plan: &Plan) -> IndexMap<String, Option<Value>> {
    let count = |n: u64| Some(Value::number(i128::from(n)));
    let mut results = IndexMap::from([
        ("cluster.hosts".to_owned(), count(plan.count_hosts(Role::Active).into())),
        ("cluster.accelerators".to_owned(), count(plan.accelerators().into())),
    ]);
    for network in plan.fabrics() {
        let mut add =
            |field: &str, value| results.insert(format!("{}.{field}", network.name), value);
        add("switches", count(network.switches().into()));
        add("links", count(network.links()));
        add(
            "bisection",
            network.fabric.bisection().map(|r| Value::Quantity(r.number(), Dimension::Rate)),
        );
        add("diameter", network.fabric.diameter().and_then(|links| count(links.into())));
        for tier in network.fabric.tiers() {
            let ratio =
                tier.oversubscription.map(|ratio| Value::Quantity(ratio.0, Dimension::Ratio));
            add(&format!("{}.switches", tier.name), count(tier.switches));
            add(&format!("{}.links", tier.name), count(tier.links()));
            add(&format!("{}.oversubscription", tier.name), ratio);
        }
    }
    results
}
