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
    let commands =
        ["srun", "mpirun", "mpiexec"].map(|name| binding.command(Some(name)) + " PROGRAM\n");
    if is_part {
        let head = format!("{} on a part of {}", binding.placement, binding.system);
        return format!(
            "{head}; each rank chooses among what the job gets\n\n{}",
            commands.concat()
        );
    }
    format!(
        "{} on {}; the ranks start at CPUs {}\n\n{}\n{}",
        binding.placement,
        binding.system,
        joined(binding.ranks.iter().filter_map(|rank| rank.cpus.first()), ","),
        table::render(&header, binding.ranks.iter().map(row)),
        commands.concat()
    )
}
