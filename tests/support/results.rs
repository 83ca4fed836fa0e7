//! Parts of topoc's JSON, in forms that are short to compare.

use serde_json::{Value, json};

/// The switches and the cables of each tier.
pub fn tiers(summary: &Value) -> Value {
    let tiers = summary["fabrics"][0]["tiers"].as_array().unwrap();
    let column = |name: &str| tiers.iter().map(|tier| tier[name].clone()).collect::<Vec<_>>();
    json!([column("switches"), column("links")])
}

/// The groups and the name of each level of a tree, such as `1 cluster, 2 leaf, 64 host`.
pub fn levels(tree: &Value) -> String {
    let level = |level: &Value| {
        format!("{} {}", level["groups"].as_array().unwrap().len(), level["name"].as_str().unwrap())
    };
    tree["levels"].as_array().unwrap().iter().map(level).collect::<Vec<_>>().join(", ")
}
