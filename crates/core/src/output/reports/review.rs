//! A diff in words and tables, with long lists cut short.

use serde_json::Value;

use crate::analyze::diff::review::{Review, Reviewed, Status};
use crate::analyze::diff::{Change, Diff, Move, Purchases, Recabling, Retiming, Timing};
use crate::analyze::parts::OrderedPart;
use crate::diagnostic::words::{clip, count, list};
use crate::emit::document::{Block, optional};
use crate::emit::estimates::Comparison;
use crate::emit::parts;
use crate::units::duration;

const MOST_ROWS: usize = 12;
const MOST_OTHERS: usize = 50;

pub fn blocks(diff: &Diff) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !diff.shared_libraries.is_empty() {
        blocks.push(unseen(&diff.shared_libraries));
        if !diff.changed {
            blocks.push(Block::Line("The other files make no difference.".to_owned()));
        }
    } else if !diff.changed {
        let all = "figure, cable, declaration or row of the system table";
        blocks.push(Block::Line(format!("No {all} changes.")));
    }
    if !diff.aliases.is_empty() {
        let names = count(diff.aliases.len() as u64, "name");
        blocks.push(Block::Heading(format!("Take care: {names} would mean another shape")));
        changes(&["name", "was", "is"], &diff.aliases, MOST_OTHERS, &mut blocks);
    }
    if !diff.figures.is_empty() {
        blocks.push(Block::Heading("Figures".to_owned()));
        let figures: Vec<_> = diff.figures.iter().map(|change| with_bounds(diff, change)).collect();
        changes(&["figure", "old", "new"], &figures, usize::MAX, &mut blocks);
    }
    if diff.changed && !diff.workloads.is_empty() {
        let header = vec!["workload", "old", "new", "change", "limited by"];
        blocks.push(Block::Heading("Estimated times".to_owned()));
        blocks.push(Block::Table { header, rows: diff.workloads.iter().map(retiming).collect() });
        blocks.push(Block::Line(Comparison::left_out()));
    }
    if let Some(Change { name, old: Value::String(old), new: Value::String(new) }) =
        &diff.hosts_renamed
    {
        blocks.push(Block::Heading(format!("Renamed: {name}")));
        blocks.push(Block::Facts(vec![("from", clip(old, 200)), ("to", clip(new, 200))]));
    }
    if !diff.declarations.is_empty() {
        blocks.push(Block::Heading("Declarations".to_owned()));
        changes(&["declared", "old", "new"], &diff.declarations, MOST_OTHERS, &mut blocks);
    }
    if diff.cables.iter().any(Recabling::is_change) {
        cables(&diff.cables, &mut blocks);
    }
    diff.purchases.iter().for_each(|bought| purchases(bought, &mut blocks));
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

fn unseen(shared_libraries: &[String]) -> Block {
    let files = list(shared_libraries);
    Block::Line(format!("Not compared: {files}, of which both sides read one copy."))
}

/// A table of the designs, and then the diff of each.
pub fn review_blocks(review: &Review) -> Vec<Block> {
    let changes = review.designs.iter().filter(|design| design.is_change()).count();
    let (files, base) = (count(review.designs.len() as u64, "file"), &review.base);
    let mut headline = match changes {
        0 => format!("Of {files}, none has changed since {base}"),
        1 => format!("Of {files}, 1 has changed since {base}"),
        _ => format!("Of {files}, {changes} have changed since {base}"),
    };
    let uncompared = review.count_uncompared();
    if uncompared > 0 {
        headline += &format!(", and {uncompared} cannot be compared");
    }
    let is_quiet = changes + uncompared == 0;
    let mut blocks =
        vec![if is_quiet { Block::Line(headline + ".") } else { Block::Title(headline) }];
    let listed = review.designs.iter();
    let listed = listed.filter(|design| design.is_change() || design.status == Status::StillBroken);
    let rows: Vec<_> = listed.map(reviewed_row).collect();
    if !rows.is_empty() {
        blocks.push(Block::Table { header: vec!["file", "status", "through", "remark"], rows });
    }
    if !review.shared_libraries.is_empty() {
        blocks.push(unseen(&review.shared_libraries));
    }
    for design in &review.designs {
        if let Some(diff) = &design.diff {
            blocks.push(Block::Title(design.file.clone()));
            blocks.extend(self::blocks(diff));
        }
    }
    blocks
}

fn reviewed_row(design: &Reviewed) -> Vec<String> {
    let status = match design.status {
        Status::Broken => "does not compile",
        Status::Changed => "changes",
        Status::New => "new",
        Status::Gone => "gone",
        Status::Mended => "compiles, and did not",
        Status::StillBroken => "compiles on neither side",
        Status::Part | Status::Same => "same",
    };
    let through = if design.through.is_empty() { "-".to_owned() } else { list(&design.through) };
    let renaming = design.renamed_from.as_ref().map(|file| format!("was {file}"));
    let gist = design.diff.as_ref().and_then(gist);
    let remarks: Vec<_> = [renaming, design.remark.clone(), gist].into_iter().flatten().collect();
    vec![design.file.clone(), status.to_owned(), through, remarks.join("; ")]
}

/// What a reviewer must not miss: the money, and the cables to unplug.
fn gist(diff: &Diff) -> Option<String> {
    let mut points = Vec::new();
    for Change { name, old, new } in &diff.figures {
        if ["hosts", "cost"].contains(&name.as_str()) {
            points.push(format!("{name} {} to {}", cell(old), cell(new)));
        }
    }
    let moved: u64 = diff.cables.iter().map(Recabling::moved).sum();
    if moved > 0 {
        points.push(format!("{} to move", count(moved, "cable")));
    }
    (!points.is_empty()).then(|| list(points))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn purchases(purchases: &Purchases, blocks: &mut Vec<Block>) {
    let Purchases { to_buy, left_over, cost, power_watts, without_cost, without_power, is_aside } =
        purchases;
    if *is_aside {
        let total = |alike: &[OrderedPart]| alike.iter().map(|part| part.quantity).sum::<u64>();
        let kinds = to_buy.chunk_by(|a, b| a.kind == b.kind);
        let kinds = list(kinds.map(|alike| count(total(alike), alike[0].kind)));
        if !to_buy.is_empty() {
            blocks.push(Block::Line(format!("To buy: {kinds}. `--format json` lists them.")));
        }
        return;
    }
    if !to_buy.is_empty() {
        blocks.push(Block::Heading("To buy".to_owned()));
        blocks.push(parts::ordered(to_buy, [*cost, *power_watts]));
        blocks.extend(parts::lacking([(*cost, without_cost), (*power_watts, without_power)]));
    }
    if !left_over.is_empty() {
        blocks.push(Block::Heading("Left over".to_owned()));
        blocks.push(parts::ordered(left_over, [None; 2]));
    }
}

fn retiming(Retiming { workload, old, new }: &Retiming) -> Vec<String> {
    let [before, after] = [old, new].map(|side| match side {
        Some(Timing::Estimated { seconds, library, .. }) => Some((*seconds, library.word())),
        _ => None,
    });
    let time = |(seconds, library)| format!("{} ({library})", duration(seconds));
    let change =
        before.zip(after).map(|(old, new)| format!("{:+.1}%", 100.0 * (new.0 / old.0 - 1.0)));
    let limit = match new.as_ref().or(old.as_ref()) {
        Some(Timing::Estimated { bottleneck, .. }) => bottleneck.clone(),
        Some(Timing::Refused { reason }) => format!("not estimated: {reason}"),
        None => String::new(),
    };
    let [before, after] = [before, after].map(|side| optional(side.map(time)));
    vec![workload.clone(), before, after, optional(change), limit]
}

fn with_bounds(diff: &Diff, change: &Change) -> Change {
    let marked = |value: &Value, bounds: &[String]| match bounds.contains(&change.name) {
        true => Value::String(format!("at most {value}")),
        false => value.clone(),
    };
    let (old, new) = (marked(&change.old, &diff.old_bounds), marked(&change.new, &diff.new_bounds));
    Change { name: change.name.clone(), old, new }
}

fn changes(header: &'static [&str], changes: &[Change], most: usize, blocks: &mut Vec<Block>) {
    let row = |change: &Change| vec![change.name.clone(), cell(&change.old), cell(&change.new)];
    if !changes.is_empty() {
        let rows = changes.iter().take(most).map(row).collect();
        blocks.push(Block::Table { header: header.to_vec(), rows });
    }
    if let more @ 1.. = changes.len().saturating_sub(most) {
        blocks.push(Block::Line(format!("... and {more} more, which --format json lists.")));
    }
}

fn cables(tiers: &[Recabling], blocks: &mut Vec<Block>) {
    let moved: u64 = tiers.iter().map(Recabling::moved).sum();
    let row = |tier: &Recabling| {
        let &Recabling { kept, moved_switch, moved_port, removed, added, speed_changed, .. } = tier;
        let counts = [kept, moved_switch, moved_port, removed, added, speed_changed];
        let name = format!("{} {}", tier.fabric, tier.tier);
        [name].into_iter().chain(counts.map(|n| n.to_string())).collect()
    };
    let header =
        &["cables into", "stay", "change switch", "change port", "go", "are new", "change speed"];
    let fewest: u64 = tiers.iter().map(|tier| tier.fewest_moves).sum();
    let freely =
        if fewest < moved { format!(" ({fewest} if any port will do)") } else { String::new() };
    let moved = count(moved, "existing cable");
    blocks.push(Block::Heading(format!("Recabling: {moved} would move{freely}")));
    blocks.push(Block::Table { header: header.to_vec(), rows: tiers.iter().map(row).collect() });
    let moves = tiers.iter().filter_map(|tier| tier.moves.first());
    let moves = moves.map(|m| ("such as", format!("{}: from {} to {}", m.end, m.from, m.to)));
    let qualities = tiers.iter().filter_map(|tier| {
        let Move { end, from, to } = tier.quality_example.as_ref()?;
        let cables =
            format!("{} into {} {}", count(tier.quality_changed, "cable"), tier.fabric, tier.tier);
        Some(("latency", format!("changes on {cables}, such as {end}: from {from} to {to}")))
    });
    blocks.push(Block::Facts(moves.chain(qualities).collect()));
}
