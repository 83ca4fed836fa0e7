//! Reads the matrix of `nvidia-smi topo -m`, as piped or as pasted.
//!
//! It goes by words, so that it matters neither how they are spaced nor where lines are wrapped. A
//! terminal swallows the tab at its right edge, so a word such as `NODESYS` or `NIC1NIC2` is split.

use crate::diagnostic::words;
use crate::units::IdSet;

const MOST_COLUMNS: usize = 256;
/// A column's name is one of these and a number.
const STEMS: [&str; 4] = ["GPU", "NIC", "mlx5_", "mlx4_"];

/// How two devices are joined, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Itself,
    NvLinks(u32),
    OneBridge,
    Bridges,
    SameDomain,
    OtherDomain,
}

const CELLS: [(&str, Cell); 8] = [
    ("X", Cell::Itself),
    ("PIX", Cell::OneBridge),
    ("PXB", Cell::Bridges),
    ("PHB", Cell::SameDomain),
    ("NODE", Cell::SameDomain),
    ("C2C", Cell::SameDomain),
    ("SYS", Cell::OtherDomain),
    ("SOC", Cell::OtherDomain),
];

pub struct Row {
    pub name: String,
    pub cells: Vec<Cell>,
    pub cpus: Option<IdSet>,
    pub numa: Option<u32>,
}

/// The text that is still to be read.
struct Rest<'a>(&'a str);

pub fn is_gpu(name: &str) -> bool {
    name.strip_prefix("GPU").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

impl<'a> Rest<'a> {
    fn word(&self) -> &'a str {
        self.0.split_whitespace().next().unwrap_or_default()
    }

    /// From the start of the next word.
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.0.trim_start().split_at(bytes);
        self.0 = rest;
        taken
    }

    /// The next word, or its start if another name is joined to that.
    fn name(&self) -> &'a str {
        let word = self.word();
        let numbered =
            STEMS.iter().find_map(|stem| Some(stem.len() + digits(word.strip_prefix(stem)?)));
        let starts_another = |rest: &str| {
            STEMS.iter().chain(&["CPU"]).any(|stem| rest.starts_with(stem))
                || Rest(rest).cell().is_some()
        };
        match numbered {
            Some(length) if starts_another(&word[length..]) => &word[..length],
            _ => word,
        }
    }

    fn cell(&mut self) -> Option<Cell> {
        let word = self.word();
        if let Some(number) = word.strip_prefix("NV") {
            // In `NV120-15`, nothing tells where the CPUs start.
            let (count, rest) = number.split_at(digits(number));
            let count = count.parse().ok().filter(|count| (1..=64).contains(count))?;
            if rest.starts_with(['-', ',']) {
                return None;
            }
            self.take(word.len() - rest.len());
            return Some(Cell::NvLinks(count));
        }
        let &(spelling, cell) = CELLS.iter().find(|(spelling, _)| word.starts_with(spelling))?;
        self.take(spelling.len());
        Some(cell)
    }

    /// The words up to `name`, or to the end.
    fn skip_to(&mut self, name: Option<&str>) -> Vec<&'a str> {
        let mut skipped = Vec::new();
        while !self.word().is_empty() && Some(self.name()) != name {
            skipped.push(self.take(self.word().len()));
        }
        skipped
    }
}

/// The header is underlined even in a pipe, and a paste may have lost the escape character itself. It
/// may also be quoted, or be a table of Markdown.
fn plain(text: &str) -> String {
    let text = text.replace(['\u{1b}', '\u{feff}'], "").replace("[4m", " ").replace("[0m", " ");
    text.replace(['|', '>', '`'], " ")
}

/// From a line such as `NIC0: mlx5_0`, whatever stands before or after that.
fn name_in_legend<'a>(legend: &'a str, column: &str) -> Option<&'a str> {
    let (_, rest) = legend.split_once(&format!("{column}:"))?;
    rest.split(['\n', '\r']).next()?.split_whitespace().next()
}

pub fn rows(text: &str) -> Result<Vec<Row>, String> {
    let text = plain(text);
    let (matrix, legend) = text.split_once("Legend:").unwrap_or((&text, ""));
    let mut rest = Rest(matrix);
    rest.skip_to(Some("GPU0"));
    let mut columns = Vec::new();
    while !["", "CPU", "NUMA"].contains(&rest.name()) && columns.first() != Some(&rest.name()) {
        columns.push(rest.take(rest.name().len()));
        if columns.len() > MOST_COLUMNS {
            return Err(format!("it has more than {MOST_COLUMNS} columns"));
        }
    }
    if columns.is_empty() {
        return Err("it has no column GPU0".to_owned());
    }
    rest.skip_to(Some("GPU0"));
    let has_three_figures = matrix.contains("NUMA ID");
    let mut rows = Vec::new();
    for (index, &name) in columns.iter().enumerate() {
        let (quoted, count) = (words::quote(name), columns.len());
        if rest.name() != name {
            return Err(format!("the row of {quoted} is missing"));
        }
        rest.take(name.len());
        let cells: Option<Vec<_>> = columns.iter().map(|_| rest.cell()).collect();
        let Some(cells) = cells.filter(|cells| cells[index] == Cell::Itself) else {
            let next = words::quote(rest.word());
            return Err(format!(
                "the row of {quoted} does not have {count} cells like PIX, with X in its own, before {next}"
            ));
        };
        let affinity = rest.skip_to(columns.get(index + 1).copied());
        if affinity.first().is_some_and(|word| Rest(word).cell().is_some()) {
            return Err(format!("the row of {quoted} has more cells than the {count} columns"));
        }
        // The next line's prefix, such as `0:` of srun, is no figure.
        let is_a_figure = |word: &&str| {
            *word == "N/A" || word.starts_with(|c: char| c.is_ascii_digit()) && !word.ends_with(':')
        };
        let mut figures: Vec<&str> = affinity.into_iter().take_while(is_a_figure).collect();
        // Some drivers leave the CPUs blank.
        if has_three_figures && figures.len() == 2 && figures[0].parse::<u32>().is_ok() {
            figures.insert(0, "N/A");
        }
        let cpus: Option<IdSet> = figures.first().and_then(|list| list.parse().ok());
        // After the CPUs comes their domain, which on Grace is followed by those of GPU memory.
        let numa = figures.get(1).and_then(|list| list.split(',').next()?.parse().ok());
        let device = name_in_legend(legend, name).unwrap_or(name);
        rows.push(Row { name: device.to_owned(), cells, cpus, numa: numa.filter(|&id| id < 1024) });
    }
    Ok(rows)
}
