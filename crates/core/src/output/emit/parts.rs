//! Lists of parts in words and tables, for `show`, `diff` and the report.

use super::document::{Block, optional};
use super::overview::{list_if_any, rounded};
use crate::analyze::parts::{OrderedPart, Parts};
use crate::diagnostic::words::list;

/// A cost and a power in watts.
type Figures = [Option<f64>; 2];

pub fn blocks(parts: &Parts) -> Vec<Block> {
    let table = ordered(&in_any_length(&parts.ordered), [parts.cost, parts.power_watts]);
    let lacking =
        lacking([(parts.cost, &parts.without_cost), (parts.power_watts, &parts.without_power)]);
    [Block::Heading("parts".to_owned()), table].into_iter().chain(lacking).collect()
}

/// What the two totals leave out. Without a total, everything is.
pub fn lacking(totals: [(Option<f64>, &Vec<String>); 2]) -> Option<Block> {
    if totals.iter().all(|(total, _)| total.is_none()) {
        return None;
    }
    let mut facts = Vec::new();
    for (name, (total, parts)) in ["no price", "no power"].into_iter().zip(totals) {
        if !parts.is_empty() {
            facts.push((name, if total.is_some() { list(parts) } else { "any part".to_owned() }));
        }
    }
    (!facts.is_empty()).then_some(Block::Facts(facts))
}

/// With columns for cost and power, and a row for their totals, if there is a total.
pub fn ordered(parts: &[OrderedPart], totals: Figures) -> Block {
    let mut header = vec!["part", "name", "count", "for"];
    let mut rows = Vec::from_iter(parts.iter().map(cells));
    if totals != [None; 2] {
        header.extend(["cost", "power, kW"]);
        rows.push(["total", "of what has a figure", "-", "-"].map(String::from).to_vec());
        let figures = parts.iter().map(|part| [part.cost, part.watts]).chain([totals]);
        for (row, [cost, watts]) in rows.iter_mut().zip(figures) {
            let kilowatts = watts.map(|watts| watts / 1000.0);
            row.extend([cost, kilowatts].map(|figure| optional(figure.map(rounded))));
        }
    }
    Block::Table { header, rows }
}

fn cells(part: &OrderedPart) -> Vec<String> {
    let place = part.fabric.iter().cloned().chain(part.at.map(|at| format!("at {at}")));
    let name =
        part.length_m.map_or(part.part.clone(), |metres| format!("{}, {metres} m", part.part));
    vec![part.kind.to_owned(), name, part.quantity.to_string(), optional(list_if_any(place))]
}

/// With one row for all lengths of a cable.
fn in_any_length(parts: &[OrderedPart]) -> Vec<OrderedPart> {
    let is_same = |a: &OrderedPart, b: &OrderedPart| {
        (a.kind, &a.part, &a.fabric, a.at) == (b.kind, &b.part, &b.fabric, b.at)
    };
    let merged = |alike: &[OrderedPart]| OrderedPart {
        length_m: None,
        quantity: alike.iter().map(|part| part.quantity).sum(),
        cost: alike.iter().map(|part| part.cost).sum(),
        watts: alike.iter().map(|part| part.watts).sum(),
        ..alike[0].clone()
    };
    parts.chunk_by(is_same).map(merged).collect()
}
