//! Lists of parts in words and tables, for `show`, `diff` and the report.

use super::document::{Block, optional};
use super::overview::{list_if_any, rounded};
use crate::analyze::parts::{OrderedPart, Part, Parts};
use crate::diagnostic::words::list;

/// A cost and a power in watts.
type Figures = [Option<f64>; 2];

pub fn blocks(parts: &Parts) -> Vec<Block> {
    let totals = [parts.cost, parts.power_watts];
    let table = match parts.ordered.is_empty() {
        true => by_links(&parts.items, totals),
        false => ordered(&in_any_length(&parts.ordered), totals),
    };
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

fn by_links(items: &[Part], totals: Figures) -> Block {
    let row = |item: &Part| {
        let cells =
            [item.kind.to_owned(), item.name.clone(), item.count.to_string(), optional(item.ports)];
        (cells, [item.cost, item.power_watts])
    };
    table(&["part", "name", "count", "ports"], items.iter().map(row), totals)
}

pub fn ordered(parts: &[OrderedPart], totals: Figures) -> Block {
    let row = |part: &OrderedPart| {
        let place = part.fabric.iter().cloned().chain(part.at.map(|at| format!("at {at}")));
        let place = optional(list_if_any(place));
        let name =
            part.length_m.map_or(part.part.clone(), |metres| format!("{}, {metres} m", part.part));
        ([part.kind.to_owned(), name, part.quantity.to_string(), place], [part.cost, part.watts])
    };
    table(&["part", "name", "count", "for"], parts.iter().map(row), totals)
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

/// With columns for cost and power, and a row for their totals, if there is a total.
fn table(
    header: &[&'static str; 4],
    rows: impl Iterator<Item = ([String; 4], Figures)>,
    totals: Figures,
) -> Block {
    if totals == [None; 2] {
        let rows = rows.map(|(cells, _)| cells.to_vec()).collect();
        return Block::Table { header: header.to_vec(), rows };
    }
    let total = (["total", "of what has a figure", "-", "-"].map(String::from), totals);
    let with_figures = |(cells, [cost, watts]): ([String; 4], Figures)| {
        let figures = [cost, watts.map(|watts| watts / 1000.0)];
        cells.into_iter().chain(figures.map(|figure| optional(figure.map(rounded)))).collect()
    };
    let header = [&header[..], &["cost", "power, kW"]].concat();
    Block::Table { header, rows: rows.chain([total]).map(with_figures).collect() }
}
