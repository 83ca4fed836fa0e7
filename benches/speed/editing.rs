//! The time from an edit to its diagnostics, against `topoc check` of the same text as a process.

use std::time::Instant;

use crate::editor::{Editor, uri};
use crate::measure::{Bench, TOPOC, median};

const EDITS: usize = 21;

pub fn run(bench: &Bench) {
    bench.save("presets.json", "topoc presets --format json");
    let listing: serde_json::Value = serde_json::from_str(&bench.read("presets.json")).unwrap();
    let (mut editor, file) = (Editor::start(TOPOC), bench.path("preset.kdl"));
    let mut rows = Vec::new();
    for name in
        listing["presets"].as_array().unwrap().iter().map(|preset| preset["name"].as_str().unwrap())
    {
        bench.save("preset.kdl", &format!("topoc presets {name}"));
        let text = bench.read("preset.kdl");
        let edit = |nth| {
            let start = Instant::now();
            let found = editor.write(&uri(&file), &format!("{text}// {nth}\n"));
            assert!(found.is_empty(), "{name}: {found:?}");
            start.elapsed().as_secs_f64() * 1000.0
        };
        rows.push((
            median((0..EDITS).map(edit)),
            bench.compare(["topoc check preset.kdl"])[0],
            name,
        ));
    }
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("of {} presets, the three slowest and the median:", rows.len());
    for (edit, check, name) in [0, 1, 2, rows.len() / 2].map(|at| rows[at]) {
        println!("{name:<32} {edit:>6.1} ms {:>5.2} x", edit / check);
    }
}
