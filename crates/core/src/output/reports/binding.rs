//! A binding, as a table of ranks and a command for each launcher.

use super::table;
use crate::verify::binding::{Binding, BoundRank, joined};

pub fn describe(binding: &Binding, is_part: bool) -> String {
    let row = |rank: &BoundRank| {
        let settings = rank.environment.iter().map(|(name, value)| format!("{name}={value}"));
        let cells = [
            rank.local_rank.to_string(),
            rank.cores.to_string(),
            rank.cpus.to_string(),
            joined(rank.accelerators.iter().copied(), ","),
            rank.nics.join(","),
            settings.collect::<Vec<_>>().join(" "),
        ];
        cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }).to_vec()
    };
    let header = ["local rank", "cores", "CPUs", "accelerators", "NIC", "environment"];
    let launchers = ["srun", "mpirun", "mpiexec"];
    let commands = launchers.map(|name| binding.command(Some(name)) + " PROGRAM\n").concat();
    let Binding { placement, system, ranks, .. } = binding;
    if is_part {
        let head = format!("{placement} on a part of {system}");
        return format!("{head}; each rank chooses among what the job gets\n\n{commands}");
    }
    let starts = joined(ranks.iter().filter_map(|rank| rank.cpus.first()), ",");
    let table = table::render(&header, ranks.iter().map(row));
    format!("{placement} on {system}; the ranks start at CPUs {starts}\n\n{table}\n{commands}")
}
