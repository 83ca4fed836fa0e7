//! What `topoc diff` prints for two observations.

use super::document::{Block, optional};
use crate::analyze::drift::Drift;
use crate::diagnostic::words;

const ROWS_OF_A_KIND: usize = 20;

pub fn blocks(drift: &Drift) -> Vec<Block> {
    let mut blocks = Vec::new();
    for alike in drift.changes.chunk_by(|a, b| a.kind == b.kind) {
        let rows = alike.iter().take(ROWS_OF_A_KIND).map(|change| {
            vec![
                change.subject.clone(),
                optional(change.old.as_ref()),
                optional(change.new.as_ref()),
            ]
        });
        blocks.push(Block::Heading(format!("{}: {}", alike[0].kind.title(), alike.len())));
        blocks.push(Block::Table { header: vec!["what", "old", "new"], rows: rows.collect() });
        if let Some(more) = alike.len().checked_sub(ROWS_OF_A_KIND).filter(|&more| more > 0) {
            blocks.push(Block::Line(format!("... and {more} more (--format json lists them)")));
        }
    }
    blocks.extend((!drift.changed).then(|| Block::Line("nothing changed".to_owned())));
    blocks.extend(
        drift.notes.iter().map(|note| Block::Line(format!("note: {}", words::clip(note, 400)))),
    );
    blocks
}
