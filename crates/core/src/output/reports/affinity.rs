//! The affinity table: a row for each host, then its ranks, then their threads.

use anstyle::{AnsiColor, Style};
use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};

use crate::diagnostic::words;
use crate::observe::Snapshot;
use crate::observe::affinity::{Affinity, Cpus, Task};

pub struct Look {
    pub width: u16,
    pub palette: Palette,
    pub banner: bool,
    pub verbose: bool,
}

pub struct Palette {
    heading: Style,
    hint: Style,
}

impl Palette {
    pub const PLAIN: Self = Self { heading: Style::new(), hint: Style::new() };
    pub const DARK: Self = Self::new(AnsiColor::BrightCyan, AnsiColor::BrightYellow);
    pub const LIGHT: Self = Self::new(AnsiColor::Blue, AnsiColor::Red);

    const fn new(heading: AnsiColor, hint: AnsiColor) -> Self {
        Self { heading: heading.on_default().bold(), hint: hint.on_default() }
    }
}

/// Each heading has two lines. Only the columns that hold lists wrap.
const COLUMNS: [(&str, bool); 13] = [
    ("FABRIC\nGROUP", false),
    ("HOST\nNODE", true),
    ("MPI\nRANK", false),
    ("OMP\nID", false),
    ("LOGICAL\nPROC", true),
    ("PHYSICAL\nCORE", true),
    ("CPU\nNUMA", true),
    ("ACCEL\nID", true),
    ("PCIE\nADDR.", true),
    ("ACCEL\nNUMA", true),
    ("NETWORK\nINTERFACE", true),
    ("NIC\nNUMA", true),
    ("\nHINTS", true),
];

type Row = [String; COLUMNS.len()];

fn row(cells: impl IntoIterator<Item = (usize, String)>) -> Row {
    let mut row = Row::default();
    for (column, text) in cells {
        row[column] = words::clip(&text, 4096);
    }
    row
}

fn cpu_cells(cpus: &Cpus) -> impl Iterator<Item = (usize, String)> {
    (4..).zip([&cpus.logical_proc, &cpus.physical_core, &cpus.numa].map(ToString::to_string))
}

fn rank_row(task: &Task) -> Row {
    let gpus = task.accelerators.iter().flat_map(|gpus| {
        let mark = if gpus.inferred { "?" } else { "" };
        (7..).zip([format!("{}{mark}", gpus.visible), gpus.pci.clone(), gpus.numa.to_string()])
    });
    let nics = task.network.iter().map(|nic| {
        (format!("{}{}", if nic.nearest { "~" } else { "" }, nic.interface), nic.numa.to_string())
    });
    let (names, domains): (Vec<_>, Vec<_>) = nics.unzip();
    let letters: String = task.hints.iter().map(|letter| format!(" {letter})")).collect();
    let hints = (!letters.is_empty()).then(|| (12, format!(">>>{letters}")));
    let others = [(2, task.rank.to_string()), (10, names.join(",")), (11, domains.join(","))];
    row(cpu_cells(&task.cpus).chain(gpus).chain(others).chain(hints))
}

pub fn render(affinity: &Affinity, snapshot: &Snapshot, look: &Look) -> String {
    let mut rows = Vec::new();
    for node in &affinity.nodes {
        let group = node.fabric_group_id.map(|group| (0, group.to_string()));
        rows.push(row(group.into_iter().chain([(1, node.name.clone())])));
        for task in &node.mpi {
            rows.push(rank_row(task));
            rows.extend(
                task.omp.iter().map(|t| row(cpu_cells(&t.cpus).chain([(3, t.thread.to_string())]))),
            );
        }
    }
    let is_used = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
    let used: Vec<usize> = (0..COLUMNS.len()).filter(is_used).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(used.iter().map(|&column| COLUMNS[column].0));
    for row in &rows {
        table.add_row(used.iter().map(|&column| &row[column]));
    }
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(look.width);
    for (column, &kind) in table.column_iter_mut().zip(&used) {
        column.set_padding((0, if look.width < 100 { 1 } else { 2 }));
        column.set_delimiter(if kind + 1 == COLUMNS.len() { ' ' } else { ',' });
        if !COLUMNS[kind].1 {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }

    let Palette { heading, hint } = look.palette;
    let mut text = String::new();
    if let Some(version) = &affinity.mpiversion
        && look.banner
    {
        text += &format!("{}\n\n", words::clip(version, look.width.into()));
    }
    for (number, line) in table.trim_fmt().lines().enumerate() {
        let style = match number {
            0 | 1 => heading,
            _ if line.contains(">>>") => hint,
            _ => Style::new(),
        };
        text += &format!("{style}{line}{style:#}\n");
    }
    if look.banner {
        text += &format!("\n{}\n", footer(affinity, snapshot, look.verbose).join("\n"));
    }
    text
}

fn footer(affinity: &Affinity, snapshot: &Snapshot, verbose: bool) -> Vec<String> {
    let totals = [
        (affinity.total_fabric_groups, "fabric group"),
        (Some(affinity.total_nodes), "node"),
        (Some(affinity.total_mpi_ranks), "rank"),
        (affinity.total_omp_threads, "OpenMP thread"),
    ];
    let totals = totals.iter().filter_map(|&(total, noun)| Some(words::count(total? as u64, noun)));
    let runtime = match (&snapshot.openmp, affinity.total_omp_threads) {
        (Some(name), Some(_)) => format!(" ({})", words::clip(name, 40)),
        _ => String::new(),
    };
    let mut lines = vec![format!("Total: {}{runtime}", words::list(totals))];
    let tasks = || affinity.nodes.iter().flat_map(|node| &node.mpi);
    if tasks().flat_map(|task| &task.accelerators).any(|gpus| gpus.inferred) {
        lines.push("? inferred from PCI data, without the vendor's library".to_owned());
    }
    if tasks().flat_map(|task| &task.network).any(|nic| nic.nearest) {
        lines.push("~ the nearest NIC; nothing tells which one will be used".to_owned());
    }
    lines.extend(affinity.hints.split_terminator("; ").map(|hint| format!(">>> {hint}")));
    if verbose {
        let launcher = words::clip(snapshot.launcher.as_deref().unwrap_or("none"), 20);
        let kinds = words::count(snapshot.hardware.len() as u64, "kind");
        let transport = if snapshot.mpi.is_some() { "through MPI" } else { "without MPI" };
        lines.push(format!("Launcher: {launcher}; gathered {transport}; {kinds} of host"));
    }
    lines
}
