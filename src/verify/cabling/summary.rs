//! Findings that would not fit a screen: a heading for each cause, and the worst few under it.

use crate::diagnostic::words;
use crate::verify::finding::{Code, Finding, Findings, Status, TextOptions, tag};

const LINE_WIDTH: usize = 130;

/// At most `room` lines, unless there are more causes than that.
pub fn lines(findings: &Findings, room: usize, options: TextOptions) -> Vec<String> {
    let open = &findings.list
        [..findings.list.partition_point(|finding| finding.status != Status::Accepted)];
    let causes: Vec<_> = open.chunk_by(|a, b| (a.status, a.code) == (b.status, b.code)).collect();
    let mut closing = accepted(findings, options);
    closing
        .push("--all gives every finding with its remedy, and --format csv a work list".to_owned());

    // The lines that are left go round the causes, the worst first.
    let examples: Vec<Vec<&String>> = causes.iter().map(|cause| examples(cause)).collect();
    let mut shown = vec![0; causes.len()];
    let rounds = (0..room).flat_map(|round| (0..causes.len()).map(move |cause| (round, cause)));
    let turns = rounds.filter(|&(round, cause)| round < examples[cause].len());
    turns
        .take(room.saturating_sub(causes.len() + closing.len()))
        .for_each(|(_, cause)| shown[cause] += 1);

    let mut lines = Vec::new();
    for ((cause, examples), shown) in causes.iter().zip(&examples).zip(shown) {
        let part = if shown < examples.len() && shown > 0 {
            format!("; the first {shown}:")
        } else {
            String::new()
        };
        let heading = words::clip(&heading(cause), LINE_WIDTH);
        lines.push(format!(
            "{} {heading}{part}",
            tag(cause[0].status, Some(cause[0].code), options)
        ));
        lines.extend(
            examples[..shown].iter().map(|line| format!("  {}", words::clip(line, LINE_WIDTH))),
        );
    }
    [lines, closing].concat()
}

/// One line for all that is accepted, if anything is.
pub fn accepted(findings: &Findings, options: TextOptions) -> Vec<String> {
    let accepted = &findings.list
        [findings.list.partition_point(|finding| finding.status != Status::Accepted)..];
    let count = |cause: &[Finding]| format!("{} {}", cause.len(), cause[0].code.name());
    let causes = words::list(accepted.chunk_by(|a, b| a.code == b.code).map(count));
    let line = format!("{} {causes} (--all shows them)", tag(Status::Accepted, None, options));
    Vec::from_iter((!accepted.is_empty()).then_some(line))
}

fn heading(cause: &[Finding]) -> String {
    let cables: u64 = cause.iter().map(|finding| finding.cables).sum();
    match cause {
        [only] => only.message.clone(),
        _ if cables == 0 || cause[0].status != Status::Fail => {
            words::count(cause.len() as u64, "finding")
        }
        _ => format!(
            "{}, {}",
            words::count(cause.len() as u64, "finding"),
            words::count(cables, "cable")
        ),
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
