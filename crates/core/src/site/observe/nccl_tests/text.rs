//! The text of nccl-tests, of any version since 2019.
//!
//! Lines are known by their words and not by their starts, so a launcher's prefix does no harm. A row is
//! printed in three pieces, and NCCL's debug lines may come between them.

use foldhash::HashSet;

use super::run::{Ending, Rank, Run, Test, address, check_count};
use super::table::{Row, Table, element_bytes};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;

/// What the script of an acceptance plan writes ahead of each run.
const ROUND_MARK: &str = "# topoc acceptance: ";
const COMPLAINT_WIDTH: usize = 160;

/// The parts of a run, in their order. A part that goes back starts the next run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Nothing,
    Mark,
    Name,
    Settings,
    Ranks,
    Header,
    Rows,
    End,
}

/// Where the values stand among the fields that follow `root`.
struct Columns {
    has_root: bool,
    algbw: usize,
    /// One for each half of the table.
    checks: Vec<usize>,
    /// Before 2022 the check is the largest deviation, which is not zero when all is well.
    counts_errors: bool,
}

impl Default for Columns {
    fn default() -> Self {
        Self { has_root: true, algbw: 1, checks: vec![3, 7], counts_errors: true }
    }
}

/// A row that may still lack some fields.
struct OpenRow<'a> {
    row: Row,
    fields: Vec<&'a str>,
}

#[derive(Default)]
struct Draft<'a> {
    run: Run,
    stage: Stage,
    planned: Vec<Rank>,
    hosts: HashSet<&'a str>,
    columns: Columns,
    table: Table,
    open_row: Option<OpenRow<'a>>,
    /// The size of the largest row, even if it could not be read.
    largest_begun: u64,
}

#[derive(Default)]
struct Reader<'a> {
    runs: Vec<Run>,
    draft: Draft<'a>,
    line: usize,
}

pub fn parse(text: &str) -> Result<Vec<Run>, Diagnostic> {
    let mut reader = Reader::default();
    let mut words = Vec::new();
    for line in text.lines() {
        reader.line += 1;
        let line = reader.draft.without_debug_message(line);
        words.clear();
        words.extend(line.split_whitespace());
        reader.read(line, &words);
        check_count(reader.runs.len())?;
    }
    reader.close();
    Ok(reader.runs)
}

impl<'a> Reader<'a> {
    fn read(&mut self, line: &'a str, words: &[&'a str]) {
        let after = |key: &str| line.split_once(key).map(|(_, rest)| rest.trim());
        let position = |word: &str| words.iter().position(|&other| other == word);
        if let Some(row) = open_row(words) {
            self.enter(Stage::Rows, self.draft.stage == Stage::End);
            self.draft.close_row();
            self.draft.open_row = Some(row);
            self.draft.close_row_if_whole();
        } else if let Some(rank) = position("Rank").and_then(|at| rank_line(&words[at..])) {
            let is_again = rank.number < self.draft.run.rank_count;
            self.enter(Stage::Ranks, self.draft.stage > Stage::Ranks || is_again);
            self.draft.add_rank(rank);
        } else if ["size", "count", "type", "busbw"].iter().all(|name| words.contains(name)) {
            self.start(Stage::Header);
            self.draft.read_header(words);
        } else if position("nGpus").is_some() && position("minBytes").is_some() {
            self.start(Stage::Settings);
        } else if let Some(program) = after("Collective test starting:") {
            self.start(Stage::Name);
            self.draft.run.test = Test::of_program(program);
        } else if let Some(outcome) = after("Out of bounds values") {
            self.enter(Stage::End, self.draft.stage == Stage::End);
            let has_failed = outcome.contains("FAILED");
            self.draft.run.ending = if has_failed { Ending::Wrong } else { Ending::Finished };
        } else if let Some(mark) = after(ROUND_MARK) {
            self.start(Stage::Mark);
            self.draft.read_mark(mark);
        } else if position("Test").is_some_and(|at| is_a_failure(&words[at + 1..])) {
            // The summary is the last that a run prints, so a failure after it is the next one's.
            let has_ended = self.draft.stage == Stage::End;
            self.enter(
                if has_ended { Stage::Mark } else { self.draft.stage.max(Stage::Mark) },
                has_ended,
            );
            self.draft
                .run
                .complaint
                .get_or_insert_with(|| words::clip(line.trim(), COMPLAINT_WIDTH));
        } else if self.draft.stage == Stage::Ranks && is_an_ellipsis(words) {
            self.draft.run.is_shortened = true;
        } else {
            self.draft.continue_row(words);
        }
    }

    /// For a part that a run has only once.
    fn start(&mut self, stage: Stage) {
        self.enter(stage, self.draft.stage >= stage);
    }

    fn enter(&mut self, stage: Stage, is_next_run: bool) {
        if is_next_run {
            self.close();
        }
        if self.draft.stage == Stage::Nothing {
            self.draft.run.line = self.line;
        }
        self.draft.stage = stage;
    }

    fn close(&mut self) {
        let draft = std::mem::take(&mut self.draft);
        if draft.stage != Stage::Nothing {
            self.runs.push(draft.finish());
        }
    }
}

struct RankLine<'a> {
    number: u32,
    group: u32,
    host: &'a str,
    address: &'a str,
    model: String,
}

/// `Rank 0 Group 0 Pid 338 on gpu01 device 0 [0000:1b:00] NVIDIA H100`. Old versions have no group.
fn rank_line<'a>(words: &[&'a str]) -> Option<RankLine<'a>> {
    let (number, group, rest) = match words {
        [_, number, "Group", group, rest @ ..] => (number, group.parse().ok()?, rest),
        [_, number, rest @ ..] => (number, 0, rest),
        _ => return None,
    };
    let ["Pid", _, "on", host, "device", _, address, model @ ..] = rest else { return None };
    let number = number.parse().ok().filter(|&number| number < limits::COUNT)?;
    Some(RankLine { number, group, host, address, model: model.join(" ") })
}

/// `size count type` start a row. A prefix may stick to a size that fills its column.
fn open_row<'a>(words: &[&'a str]) -> Option<OpenRow<'a>> {
    let (at, element) = (2..words.len()).find_map(|at| Some((at, element_bytes(words[at])?)))?;
    if words[..at].iter().any(|word| word.ends_with('#')) {
        return None;
    }
    let bytes = words[at - 2].rsplit([':', ']']).next()?.parse().ok()?;
    let count: u64 = words[at - 1].parse().ok()?;
    let mut row = Row { bytes, counted_bytes: count.checked_mul(element)?, ..Row::default() };
    let mut fields = &words[at + 1..];
    if let [redop, rest @ ..] = fields
        && leading_values(&[redop]).is_empty()
    {
        (row.reduces, fields) = (!redop.starts_with("none"), rest);
    }
    Some(OpenRow { row, fields: leading_values(fields) })
}

/// Up to where another line breaks in, whose start may stick to the last of them.
fn leading_values<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut values = Vec::from_iter(words.iter().copied().take_while(|word| is_a_value(word)));
    if let Some(torn) = words.get(values.len()) {
        let start = if torn.starts_with("N/A") {
            Some("N/A")
        } else {
            torn.split(|c: char| c == '[' || c.is_alphabetic()).next()
        };
        values.extend(start.filter(|start| is_a_value(start)));
    }
    values
}

/// rccl-tests marks a count of errors with an asterisk.
fn value(field: &str) -> Option<f64> {
    field.trim_end_matches('*').parse().ok()
}

fn is_a_value(field: &str) -> bool {
    field == "N/A" || value(field).is_some()
}

/// The words after `Test`, as in `NCCL failure` or `timeout`.
fn is_a_failure(words: &[&str]) -> bool {
    words.iter().take(2).any(|word| ["failure", "timeout"].contains(word))
}

fn is_an_ellipsis(words: &[&str]) -> bool {
    words.iter().any(|word| word.contains("...") || word.contains('…')) && words.len() <= 3
}

impl<'a> Draft<'a> {
    fn add_rank(&mut self, line: RankLine<'a>) {
        let address = address(line.address.trim_matches(['[', ']']));
        let host = line.host.to_owned();
        self.run.ranks.push(Rank { group: line.group, host, address, planned: None });
        self.run.rank_count = line.number + 1;
        self.run.add_model(&line.model);
        self.hosts.insert(line.host);
    }

    /// `round 3 of job 17, sendrecv_perf on gpu01:2-2,gpu07:5-5`.
    fn read_mark(&mut self, mark: &str) -> Option<()> {
        let (round, rest) = mark.split_once(", ")?;
        let (program, seats) = rest.split_once(" on ")?;
        self.run.round = Some(round.to_owned());
        self.run.test = Test::of_program(program);
        for seat in seats.split(',').take(limits::PER_HOST as usize) {
            let (host, accelerators) = seat.rsplit_once(':')?;
            let (first, last) = accelerators.split_once('-')?;
            for accelerator in first.parse::<u8>().ok()?..=last.parse().ok()? {
                let planned = Some(accelerator.into());
                self.planned.push(Rank { host: host.to_owned(), planned, ..Rank::default() });
            }
        }
        Some(())
    }

    fn read_header(&mut self, words: &[&str]) {
        let is_time = |word: &&str| ["time", "cputime"].contains(word);
        let Some(first) = words.iter().position(is_time) else { return };
        let names = &words[first..];
        self.run.has_cpu_times = names[0] == "cputime";
        let is_a_check = |&at: &usize| ["#wrong", "error"].contains(&names[at]);
        self.columns = Columns {
            has_root: words[..first].contains(&"root"),
            algbw: names.iter().position(|&name| name == "algbw").unwrap_or(1),
            checks: (0..names.len()).filter(is_a_check).collect(),
            counts_errors: names.contains(&"#wrong"),
        };
    }

    /// What a line has ahead of a message of NCCL, which starts with `HOST:PID:TID [GPU] NCCL`.
    fn without_debug_message(&mut self, line: &'a str) -> &'a str {
        let Some((before, message)) = line.split_once("] NCCL ") else { return line };
        let Some((up_to_host, _)) =
            before.rsplit_once(':').and_then(|(rest, _)| rest.rsplit_once(':'))
        else {
            return line;
        };
        // Nothing parts the host from what came before it, so only its name can.
        let earliest = up_to_host.len().saturating_sub(limits::NAME_BYTES);
        let is_a_host =
            |&at: &usize| up_to_host.get(at..).is_some_and(|end| self.hosts.contains(end));
        let Some(start) = (earliest..up_to_host.len()).find(is_a_host) else {
            return up_to_host;
        };
        self.read_debug_message(&up_to_host[start..], message);
        &up_to_host[..start]
    }

    fn read_debug_message(&mut self, host: &str, message: &str) {
        let is_tcp = ["NET/Socket : Using", "via NET/Socket", "Using network Socket"]
            .iter()
            .any(|sign| message.contains(sign));
        let is_over_verbs = message.contains("via NET/IB/");
        let found = message.split_once("NET/IB : Using ").map(|(_, list)| list);
        if !is_tcp && !is_over_verbs && found.is_none() {
            return;
        }
        let transport = self.run.transports.entry(host.to_owned()).or_default();
        transport.uses_tcp |= is_tcp;
        transport.lacks_gpudirect |= is_over_verbs && !message.contains("GDRDMA");
        if let Some(list) = found {
            // `[0]mlx5_0:1/IB`, or `[0]mlx5_0+mlx5_1:1/IB` for two that are used as one.
            let entries = list
                .split_whitespace()
                .filter(|entry| entry.starts_with('[') && entry.contains(':'));
            let ports = entries.map(|entry| entry.split('+').count() as u32).sum();
            transport.nics = transport.nics.max(Some(ports));
        }
    }

    fn continue_row(&mut self, words: &[&'a str]) {
        const SHORTEST_PIECE: usize = 4;
        let Some(open) = &mut self.open_row else { return };
        let Some(first) = words.iter().position(|word| is_a_value(word)) else { return };
        let piece = leading_values(&words[first..]);
        if piece.len() >= SHORTEST_PIECE {
            open.fields.extend(piece);
            self.close_row_if_whole();
        }
    }

    fn close_row_if_whole(&mut self) {
        let last = self.columns.checks.last().unwrap_or(&0) + usize::from(self.columns.has_root);
        if self.open_row.as_ref().is_some_and(|open| open.fields.len() > last) {
            self.close_row();
        }
    }

    /// Drops a row that stops before its first check.
    fn close_row(&mut self) -> Option<()> {
        let OpenRow { mut row, fields } = self.open_row.take()?;
        self.largest_begun = self.largest_begun.max(row.bytes);
        let mut fields = &fields[..];
        if self.columns.has_root {
            row.has_root = fields.split_off_first()?.parse::<i32>().ok()? >= 0;
        }
        let bandwidth =
            |at: usize| value(fields.get(at)?).filter(|rate| rate.is_finite() && *rate >= 0.0);
        fields.get(self.columns.algbw + 2)?;
        row.algbw = bandwidth(self.columns.algbw)?;
        row.busbw = bandwidth(self.columns.algbw + 1)?;
        for (is_checked, &at) in row.is_checked.iter_mut().zip(&self.columns.checks) {
            let check = fields.get(at).and_then(|field| value(field));
            *is_checked = check.is_some();
            // A count has decimals only with an exponent. Any other field is of a column that has no header.
            let is_a_count =
                fields.get(at).is_some_and(|field| !field.contains('.') || field.contains("e+"));
            row.has_errors |= self.columns.counts_errors && is_a_count && check > Some(0.0);
        }
        self.table.add(row);
        Some(())
    }

    fn finish(mut self) -> Run {
        self.close_row();
        let mut run = self.run;
        if run.ranks.is_empty() {
            run.rank_count = self.planned.len() as u32;
            run.ranks = self.planned;
        } else {
            for rank in &mut run.ranks {
                let mut on_its_host =
                    self.planned.iter().filter(|planned| planned.host == rank.host);
                if let (Some(only), None) = (on_its_host.next(), on_its_host.next()) {
                    rank.planned = only.planned;
                }
            }
        }
        if self.table.has_errors {
            run.ending = Ending::Wrong;
        }
        self.table.describe(&mut run);
        if run.ending == Ending::Finished && run.bytes < self.largest_begun {
            run.busbw = None;
        }
        run
    }
}
