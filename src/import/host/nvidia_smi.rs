//! From the matrix of `nvidia-smi topo -m`, as piped or as pasted.

use std::collections::BTreeMap;

use super::devices::{NO_RATE, Place, Switches, group, nics_head};
use super::draft::{self, Node};
use super::links::{self, Bundle};
use crate::diagnostic::{Diagnostic, words};

const MOST_COLUMNS: usize = 256;
/// No GPU has more, so where the cells of a row add up to more, they count the same links.
const MOST_NVLINKS: u32 = 18;
/// Of one link from Volta to Hopper, in MB/s.
const USUAL_SPEED: u32 = 25_000;

/// How two devices are joined, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Itself,
    NvLinks(u32),
    OneBridge,
    Bridges,
    SameDomain,
    OtherDomain,
}

impl Cell {
    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "X" => Self::Itself,
            "PIX" => Self::OneBridge,
            "PXB" => Self::Bridges,
            "PHB" | "NODE" | "C2C" => Self::SameDomain,
            "SYS" | "SOC" => Self::OtherDomain,
            _ => Self::NvLinks(
                word.strip_prefix("NV")?.parse().ok().filter(|n| (1..=64).contains(n))?,
            ),
        })
    }
}

struct Row {
    name: String,
    cells: Vec<Cell>,
    numa: Option<u32>,
}

pub fn draft(text: &str) -> Result<String, Diagnostic> {
    let rows = rows(&without_escapes(text)).map_err(|cause| {
        Diagnostic::error("import::nvidia-smi", format!("this is no usable matrix: {cause}"))
            .help("write one on the host with `nvidia-smi topo -m > topo.txt`")
    })?;
    let count = rows.iter().take_while(|row| is_gpu(&row.name)).count();
    let (gpu_rows, nic_rows) = rows.split_at(count);
    let (gpus, nics) = places(gpu_rows, nic_rows);
    let switches = Switches::of(&gpus, nics.iter());

    let mut accelerator = Node::new("accelerator gpu");
    accelerator.set("kind", Some("gpu"));
    accelerator
        .comments
        .push("The matrix does not tell the model. Add `model=` or `pci-id=`.".into());
    let mut body = vec![group("accelerators gpu".to_owned(), &gpus, &switches, &[])];
    body[0].set("vendor", Some("nvidia"));
    if gpus.iter().any(|gpu| gpu.numa >= Some(8)) {
        body[0].comments.push(
            "`numa=` has the kernel's numbers. Renumber them from 0 if they have gaps.".into(),
        );
    }
    body.extend(scale_up(gpu_rows));
    let (paired, apart): (Vec<_>, Vec<_>) =
        nics.into_iter().partition(|nic| nic.is_beside_any(&gpus));
    for (position, mut nics) in [paired, apart].into_iter().filter(|g| !g.is_empty()).enumerate() {
        nics.sort_by_cached_key(|nic| nic.order(&gpus));
        let mut node = group(nics_head(position), &nics, &switches, &[]);
        if position == 0 {
            let doubt =
                "The matrix lists NICs for storage, and those that are down, like any other.";
            node.comments.extend([doubt, NO_RATE].map(str::to_owned));
        }
        body.push(node);
    }
    Ok(draft::render("`nvidia-smi topo -m`", "host", Some(&accelerator), &body))
}

fn is_gpu(name: &str) -> bool {
    name.strip_prefix("GPU").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The header is underlined even in a pipe. A paste may have lost the escape character itself.
fn without_escapes(text: &str) -> String {
    text.replace(['\u{1b}', '\u{feff}'], "").replace("[4m", " ").replace("[0m", " ")
}

/// Goes by words, so that it matters neither how they are spaced nor where lines are wrapped.
fn rows(text: &str) -> Result<Vec<Row>, String> {
    let (matrix, legend) = text.split_once("Legend:").unwrap_or((text, ""));
    let mut words = matrix.split_whitespace().skip_while(|word| *word != "GPU0").peekable();
    let mut columns = vec![words.next().ok_or("it has no column GPU0")?];
    while let Some(name) = words.next_if(|word| !["GPU0", "CPU", "NUMA"].contains(word)) {
        columns.push(name);
        if columns.len() > MOST_COLUMNS {
            return Err(format!("it has more than {MOST_COLUMNS} columns"));
        }
    }
    while words.next_if(|word| *word != "GPU0").is_some() {}
    let mut rows = Vec::new();
    for (index, &name) in columns.iter().enumerate() {
        let quoted = words::quote(name);
        words.next_if_eq(&name).ok_or(format!("the row of {quoted} is missing"))?;
        let cells: Option<Vec<_>> = columns.iter().map(|_| Cell::parse(words.next()?)).collect();
        let cells = cells.filter(|cells| cells[index] == Cell::Itself).ok_or_else(|| {
            format!(
                "the row of {quoted} does not have {} cells like PIX, with X in its own",
                columns.len()
            )
        })?;
        let is_next_row = |word: &&str| columns.get(index + 1) == Some(word);
        let rest: Vec<_> =
            std::iter::from_fn(|| words.next_if(|word| !is_next_row(word))).take(3).collect();
        // After the CPUs comes their domain, which on Grace is followed by those of GPU memory.
        let numa = rest.get(1).and_then(|list| list.split(',').next()?.parse().ok());
        let mut entries = legend.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
        let device =
            entries.find(|(label, _)| label.trim() == name).map_or(name, |(_, own)| own.trim());
        rows.push(Row { name: device.to_owned(), cells, numa: numa.filter(|&id| id < 1024) });
    }
    Ok(rows)
}

/// NVLinks hide how two GPUs are joined otherwise, so switches are told apart by their NICs.
fn places(gpu_rows: &[Row], nic_rows: &[Row]) -> (Vec<Place>, Vec<Place>) {
    let rows: Vec<&Row> = gpu_rows.iter().chain(nic_rows).collect();
    // The first device that is joined to it in one of these ways stands for its switch.
    let first_within = |own: usize, ways: &[Cell]| {
        let joined = |of: usize| {
            let cells = rows[of].cells.iter().enumerate();
            cells.filter(|(_, cell)| ways.contains(cell)).map(|(other, _)| other).chain([of])
        };
        joined(own).flat_map(joined).min().unwrap_or(own) as u64
    };
    let place = |(own, row): (usize, &&Row)| {
        let near = gpu_rows.iter().zip(&row.cells).filter(|(_, cell)| **cell != Cell::OtherDomain);
        let is_nic = own >= gpu_rows.len();
        let inferred = super::devices::common(near.map(|(gpu, _)| gpu.numa));
        let ways: [&[Cell]; 2] = [&[Cell::OneBridge, Cell::Bridges], &[Cell::OneBridge]];
        Place {
            name: Some(row.name.clone()).filter(|name| is_nic && !name.starts_with("NIC")),
            pci: None,
            numa: if is_nic { inferred } else { row.numa },
            path: ways.map(|ways| first_within(own, ways)).to_vec(),
        }
    };
    let mut gpus: Vec<Place> = rows.iter().enumerate().map(place).collect();
    let nics = gpus.split_off(gpu_rows.len());
    (gpus, nics)
}

fn scale_up(gpus: &[Row]) -> Option<Node> {
    let links = |gpu: &Row| {
        let counts = gpu.cells[..gpus.len()].iter();
        counts
            .map(|cell| if let Cell::NvLinks(count) = cell { *count } else { 0 })
            .collect::<Vec<_>>()
    };
    let matrix: Vec<Vec<u32>> = gpus.iter().map(links).collect();
    let most = matrix.iter().flatten().copied().max().filter(|&most| most > 0)?;
    let bundle = |count| Bundle { count, speed: USUAL_SPEED };
    let linked: Vec<_> = matrix.iter().filter(|row| row.iter().any(|&count| count > 0)).collect();
    let joins_all =
        linked.iter().all(|row| row.iter().filter(|&&count| count > 0).count() + 1 == linked.len());
    let is_too_many =
        most >= MOST_NVLINKS || linked.iter().any(|row| row.iter().sum::<u32>() > MOST_NVLINKS);
    let mut node = if joins_all && is_too_many {
        links::switched(bundle(most))
    } else {
        let pairs = (0..gpus.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
        let pairs = pairs.filter(|&(from, to)| matrix[from][to] > 0);
        links::direct(
            &pairs
                .map(|(from, to)| ((from, to), bundle(matrix[from][to])))
                .collect::<BTreeMap<_, _>>(),
        )?
    };
    let short = gpus.iter().zip(&matrix).filter(|(_, row)| !row.contains(&most));
    let short = words::list(short.map(|(gpu, _)| &gpu.name));
    node.comments.extend(
        (!short.is_empty())
            .then(|| format!("Fewer links were seen of {short}, which may be a fault.")),
    );
    node.comments
        .push("The speed is assumed. It is 20GB/s on Pascal, and 50GB/s on Blackwell.".into());
    Some(node)
}
