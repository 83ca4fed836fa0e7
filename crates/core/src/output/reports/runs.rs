//! The hosts against each other, each pair in the colour of its slowest run.

use std::collections::BTreeMap;

use crate::diagnostic::words;
use crate::emit::svg::{INK, MUTED, PAPER, Svg};
use crate::verify::runs::{RunStatus, RunsVerdict};

const LEFT: f64 = 170.0;
const SIDE: f64 = 840.0;
const WIDEST_CELL: f64 = 40.0;
/// Beyond that, a cell stands for several neighbouring hosts.
const MOST_CELLS: usize = 120;
const LINE_HEIGHT: f64 = 18.0;
const SHOWN_FINDINGS: usize = 3;
/// A run on more hosts says little about any two of them.
const MOST_HOSTS_OF_A_RUN: usize = 8;

/// From the best to the worst. Blue and orange stay apart for the colour-blind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shade {
    Unknown,
    Sound,
    Slow,
    VerySlow,
    Failed,
}

const SHADES: [(Shade, &str, &str); 5] = [
    (Shade::Sound, "#b5d8ee", "as expected"),
    (Shade::Slow, "#f0a848", "slow"),
    (Shade::VerySlow, "#c2410c", "under half"),
    (Shade::Failed, INK, "unfinished or wrong"),
    (Shade::Unknown, "#c9ced4", "not judged"),
];

pub fn picture(verdict: &RunsVerdict) -> String {
    let hosts = &verdict.hosts;
    let per_cell = hosts.len().div_ceil(MOST_CELLS).max(1);
    let count = hosts.len().div_ceil(per_cell).max(1);
    let width = (SIDE / count as f64).min(WIDEST_CELL);
    let title = "The slowest run of each two hosts, with near hosts together";

    let mut svg = Svg::default();
    svg.text((12.0, LINE_HEIGHT), "start", INK, title);
    let mut y = LINE_HEIGHT;
    for finding in
        verdict.findings.list.iter().filter(|finding| finding.has_failed()).take(SHOWN_FINDINGS)
    {
        y += LINE_HEIGHT;
        svg.text((12.0, y), "start", MUTED, &finding.message);
    }
    y += 1.5 * LINE_HEIGHT;
    let keys = SHADES.map(|(_, fill, name)| ((fill, fill), name.to_owned()));
    svg.legend((LEFT, y), keys.into_iter().chain([((PAPER, MUTED), "no run".to_owned())]));
    let top = y + LINE_HEIGHT;
    let side = width * count as f64;
    svg.panel((LEFT, top), (side, side));

    let name = |cell: usize| match &hosts[cell * per_cell..hosts.len().min((cell + 1) * per_cell)] {
        [first, .., last] => format!("{first} to {last}"),
        only => only.concat(),
    };
    let middle = |cell: usize| (cell as f64 + 0.5) * width;
    for ([row, column], shade) in worst_of_cells(verdict, per_cell) {
        let (_, fill, state) =
            SHADES.iter().find(|(known, ..)| *known == shade).expect("each is listed");
        let tip = format!("{} with {}: {state}", name(row), name(column));
        let centre = (LEFT + middle(column), top + middle(row));
        svg.node(centre, (0.92 * width, 0.92 * width), (fill, "none"), &tip);
    }
    let step = (14.0 / width).ceil() as usize;
    for (row, host) in hosts.iter().step_by(per_cell).enumerate().step_by(step) {
        svg.text((LEFT - 6.0, top + middle(row)), "end", INK, &words::clip(host, 22));
    }
    let caption =
        "The columns are the same hosts, in the same order. A host's own runs are on the diagonal.";
    svg.text((LEFT, top + side + LINE_HEIGHT), "start", MUTED, caption);
    svg.finish(top + side + 2.0 * LINE_HEIGHT, title).to_svg()
}

fn worst_of_cells(verdict: &RunsVerdict, per_cell: usize) -> BTreeMap<[usize; 2], Shade> {
    let mut cells = BTreeMap::new();
    for run in verdict.runs.iter().filter(|run| run.hosts.len() <= MOST_HOSTS_OF_A_RUN) {
        let shade = match run.status {
            RunStatus::Ok => Shade::Sound,
            RunStatus::Slow if run.busbw < run.expected.map(|expected| expected / 2.0) => {
                Shade::VerySlow
            }
            RunStatus::Slow => Shade::Slow,
            RunStatus::Unfinished | RunStatus::Wrong => Shade::Failed,
            RunStatus::Unknown => Shade::Unknown,
        };
        for &row in &run.hosts {
            for &column in run.hosts.iter().filter(|&&column| column != row || run.hosts.len() == 1)
            {
                let worst = cells.entry([row / per_cell, column / per_cell]).or_insert(shade);
                *worst = shade.max(*worst);
            }
        }
    }
    cells
}
