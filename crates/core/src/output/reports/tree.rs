//! The tree view as a table.

use crate::analyze::tree::{Tree, edges};
use crate::diagnostic::words;
use crate::emit::document::Block;
use crate::emit::tree::{Cables, TreeView};

pub fn blocks(view: &TreeView) -> Vec<Block> {
    let mut levels = vec![Cables::default(); view.tree.levels.len()];
    edges::for_each(&view.tree, view.topology, |depth, edge| levels[depth].add(&edge));
    let rows = levels.iter().enumerate().map(|(depth, cables)| row(&view.tree, depth, cables));
    let header = vec!["level", "groups", "each holds", "links at this level, in all"];
    let omissions = view.omissions(&levels);
    let ending = if omissions.is_empty() { " nothing." } else { ":" };
    let mut blocks = vec![
        Block::Heading(format!("cluster {}", view.plan.name)),
        Block::Table { header, rows: rows.collect() },
        Block::Heading(format!("The tree leaves out{ending}")),
    ];
    blocks.extend(omissions.iter().map(|omission| Block::Line(format!("  - {omission}"))));
    blocks
}

fn row(tree: &Tree, depth: usize, cables: &Cables) -> Vec<String> {
    let (level, below) = (&tree.levels[depth], tree.levels.get(depth + 1));
    let mut children = vec![0u32; level.groups.len()];
    match below {
        Some(below) => below.groups.iter().for_each(|child| children[child.parent as usize] += 1),
        None => level.of_rank.iter().for_each(|&group| children[group as usize] += 1),
    }
    let (fewest, most) = (children.iter().min().unwrap_or(&0), children.iter().max().unwrap_or(&0));
    let range = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let links = [
        (cables.between_children, "between children"),
        (cables.up_to_switches, "up to its switches"),
        (cables.among_switches, "among its switches"),
    ];
    let links = links.iter().filter(|(count, _)| *count > 0).map(|(n, kind)| format!("{n} {kind}"));
    let branch = depth.checked_sub(1).map_or(String::new(), |indent| "  ".repeat(indent) + "└ ");
    let holds = format!("{range} x {}", below.map_or("rank", |below| &below.name));
    vec![branch + &level.name, level.groups.len().to_string(), holds, words::list(links)]
}
