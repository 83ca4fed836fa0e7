//! Findings that would not fit a screen: one line for all that are accepted, and if need be only a
//! heading for each other cause, with the worst few under it.

use crate::diagnostic::{Sources, words};
use crate::verify::finding::{Code, Finding, Findings, Status, TextOptions, tag};

const LINE_WIDTH: usize = 130;

/// At most `room` lines, unless there are more causes than that.
pub fn lines(all: &Findings, sources: &Sources, room: usize, options: TextOptions) -> Vec<String> {
    let first_accepted = all.list.partition_point(|finding| finding.status != Status::Accepted);
    let (open, accepted) = all.list.split_at(first_accepted);
    let mut closing = Vec::new();
    if !accepted.is_empty() {
        let count = |cause: &[Finding]| format!("{} {}", cause.len(), cause[0].code.name());
        let causes = words::list(accepted.chunk_by(|a, b| a.code == b.code).map(count));
        let tag = tag(Status::Accepted, None, options);
        closing.push(format!("{tag} {causes} (--all shows them)"));
    }
    let mut lines = Findings { list: open.to_vec(), ..*all }.lines(sources, options);
    if lines.len() + closing.len() > room {
        let hint = "--all gives every finding with its remedy, and --format csv a work list";
        closing.push(hint.to_owned());
        lines = by_cause(open, room.saturating_sub(closing.len()), options);
    }
    [lines, closing].concat()
}

fn by_cause(open: &[Finding], room: usize, options: TextOptions) -> Vec<String> {
    let causes: Vec<_> = open.chunk_by(|a, b| (a.status, a.code) == (b.status, b.code)).collect();
    let examples: Vec<Vec<&String>> = causes.iter().map(|cause| examples(cause)).collect();
    // The lines that the headings leave go round the causes, the worst first.
    let mut shown = vec![0; causes.len()];
    let mut left = room.saturating_sub(causes.len());
    for _ in 0..room {
        for (shown, examples) in shown.iter_mut().zip(&examples) {
            if left > 0 && *shown < examples.len() {
                *shown += 1;
                left -= 1;
            }
        }
    }

    let mut lines = Vec::new();
    for ((cause, examples), shown) in causes.iter().zip(&examples).zip(shown) {
        let tag = tag(cause[0].status, Some(cause[0].code), options);
        let mut heading = words::clip(&heading(cause), LINE_WIDTH);
        if shown < examples.len() && shown > 0 {
            heading += &format!("; the first {shown}:");
        }
        lines.push(format!("{tag} {heading}"));
        for example in &examples[..shown] {
            lines.push(format!("  {}", words::clip(example, LINE_WIDTH)));
        }
    }
    lines
}

fn heading(cause: &[Finding]) -> String {
    let cables: u64 = cause.iter().map(|finding| finding.cables).sum();
    let findings = words::count(cause.len() as u64, "finding");
    match cause {
        [only] => only.message.clone(),
        _ if cables == 0 || cause[0].status != Status::Fail => findings,
        _ => format!("{findings}, {}", words::count(cables, "cable")),
    }
}

/// What is harmless or unknown needs none.
fn examples(cause: &[Finding]) -> Vec<&String> {
    match cause {
        [only] if only.status == Status::Unknown || only.code == Code::OtherPort => Vec::new(),
        [only] => only.details.iter().collect(),
        _ => cause.iter().map(|finding| &finding.message).collect(),
    }
}
