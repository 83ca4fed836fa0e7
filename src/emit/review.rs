//! A diff in words and tables, with long lists cut short.

use serde_json::Value;

use super::document::Block;
use crate::analyze::diff::{Change, Diff, MOST_CABLES, Recabling};
use crate::diagnostic::words::{count, list};

const MOST_ROWS: usize = 12;

pub fn blocks(diff: &Diff) -> Vec<Block> {
    let unseen = |name| {
        Block::Line(format!("The cables of {name} are not compared: it has over {MOST_CABLES}."))
    };
    let mut blocks: Vec<Block> = diff.cables_not_compared.iter().map(unseen).collect();
    if !diff.changed {
        let compared = if blocks.is_empty() { "figure, cable" } else { "figure" };
        blocks.push(Block::Line(format!("No {compared} or row of the system table changes.")));
    }
    if !diff.aliases.is_empty() {
        blocks.push(Block::Heading(format!(
            "Take care: {} would mean another shape",
            count(diff.aliases.len() as u64, "name")
        )));
        changes(&["name", "was", "is"], &diff.aliases, 50, &mut blocks);
    }
    if !diff.figures.is_empty() {
        blocks.push(Block::Heading("Figures".to_owned()));
        changes(&["figure", "old", "new"], &diff.figures, usize::MAX, &mut blocks);
    }
    if diff.cables.iter().any(Recabling::is_change) {
        cables(&diff.cables, &mut blocks);
    }
    let rows = [("added", &diff.rows_added), ("removed", &diff.rows_removed)];
    let rows = rows.into_iter().filter(|(_, names)| !names.is_empty());
    let rows: Vec<_> =
        rows.map(|(verb, names)| (verb, format!("{}: {}", names.len(), list(names)))).collect();
    if !rows.is_empty() || !diff.rows_changed.is_empty() {
        blocks.extend([Block::Heading("System table".to_owned()), Block::Facts(rows)]);
        changes(&["row and field", "old", "new"], &diff.rows_changed, MOST_ROWS, &mut blocks);
    }
    blocks
}

fn changes(header: &'static [&str], changes: &[Change], most: usize, blocks: &mut Vec<Block>) {
    let text = |value: &Value| match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let rows = changes
        .iter()
        .take(most)
        .map(|change| vec![change.name.clone(), text(&change.old), text(&change.new)]);
    blocks.extend(changes.first().map(|_| Block::Table { header, rows: rows.collect() }));
    if changes.len() > most {
        blocks.push(Block::Line(format!(
            "... and {} more, which --format json lists.",
            changes.len() - most
        )));
    }
}

fn cables(tiers: &[Recabling], blocks: &mut Vec<Block>) {
    let moved: u64 = tiers.iter().map(|tier| tier.moved_port + tier.moved_switch).sum();
    let row = |tier: &Recabling| {
        let counts = [
            tier.kept,
            tier.moved_switch,
            tier.moved_port,
            tier.removed,
            tier.added,
            tier.speed_changed,
        ];
        std::iter::once(format!("{} {}", tier.fabric, tier.tier))
            .chain(counts.map(|n| n.to_string()))
            .collect()
    };
    let header =
        &["cables into", "stay", "change switch", "change port", "go", "are new", "change speed"];
    let fewest: u64 = tiers.iter().map(|tier| tier.fewest_moves).sum();
    let freely =
        if fewest < moved { format!(" ({fewest} if any port will do)") } else { String::new() };
    blocks.push(Block::Heading(format!(
        "Recabling: {} would move{freely}",
        count(moved, "existing cable")
    )));
    blocks.push(Block::Table { header, rows: tiers.iter().map(row).collect() });
    let examples = tiers.iter().filter_map(|tier| tier.moves.first());
    blocks.push(Block::Facts(
        examples.map(|m| ("such as", format!("{}: from {} to {}", m.end, m.from, m.to))).collect(),
    ));
}
