//! What `topoc diff` prints for two observations.

use crate::analyze::drift::Drift;
use crate::diagnostic::words;
use crate::emit::document::{Block, optional};

const ROWS_OF_A_KIND: usize = 20;

pub fn blocks(drift: &Drift) -> Vec<Block> {
    let mut blocks = Vec::new();
    for alike in drift.changes.chunk_by(|a, b| a.kind == b.kind) {
        let rows = alike.iter().take(ROWS_OF_A_KIND).map(|change| {
            let [old, new] = [&change.old, &change.new].map(|side| optional(side.as_ref()));
            vec![change.subject.clone(), old, new]
        });
        blocks.push(Block::Heading(format!("{}: {}", alike[0].kind.title(), alike.len())));
        blocks.push(Block::Table { header: vec!["what", "old", "new"], rows: rows.collect() });
        if let more @ 1.. = alike.len().saturating_sub(ROWS_OF_A_KIND) {
            blocks.push(Block::Line(format!("... and {more} more (--format json lists them)")));
        }
    }
    if !drift.changed {
        blocks.push(Block::Line("nothing changed".to_owned()));
    }
    for note in &drift.notes {
        blocks.push(Block::Line(format!("note: {}", words::clip(note, 400))));
    }
    blocks
}
