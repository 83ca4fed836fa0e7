//! Times the release binary. Each figure is a ratio to another command of the same run.
//!
//! `cargo bench` runs every part; `cargo bench -- NAME` those whose name holds NAME.

mod cabling;
mod editing;
#[allow(dead_code)]
#[path = "../../tests/support/editor.rs"]
mod editor;
mod estimate;
mod fabrics;
// The tests use the rest of it.
#[allow(dead_code)]
#[path = "../../tests/support/hosts.rs"]
mod hosts;
mod jobs;
mod limits;
mod lists;
mod live;
#[path = "../../tests/support/logs.rs"]
mod logs;
mod measure;
mod review;
mod search;
mod simai;
#[path = "../../tests/support/simgrid.rs"]
mod simgrid;

use measure::Bench;

type Part = (&'static str, fn(&Bench));

const PARTS: &[Part] = &[
    ("cabling", cabling::run),
    ("simai", simai::run),
    ("cases", simai::cases),
    ("pods", simai::pods),
    ("fabrics", fabrics::run),
    ("catalog", fabrics::catalog),
    ("lists", lists::run),
    ("faults", lists::one_fault),
    ("limits", limits::run),
    ("review", review::run),
    ("revision", review::against_a_revision),
    ("search", search::run),
    ("editing", editing::run),
    ("estimate", estimate::run),
    ("shapes", estimate::every_shape),
    ("simgrid", estimate::against_simgrid),
    ("jobs", jobs::order_and_train),
    ("acceptance", jobs::acceptance),
    ("verify", live::replay),
    ("srun", live::under_srun),
];

fn main() {
    let filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (name, run) in PARTS.iter().filter(|(name, _)| name.contains(&filter)) {
        println!("\n{name}");
        run(&Bench::new());
    }
}
