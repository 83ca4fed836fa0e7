//! `topoc tree`.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::input::Input;
use super::{Console, Failure, Format, Outcome, show, table};
use crate::analyze::summary::Gbps;
use crate::analyze::tree::Tree;
use crate::analyze::tree::links::{Edges, MOST_ON_A_SWITCH, Neighbourhood, among_children};
use crate::diagnostic::words::{self, count};
use crate::plan::{Network, NodeId};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The fabric to follow [default: the first]
    #[arg(long, value_name = "NAME")]
    fabric: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let plan = show::cluster(&design, console)?;
    let name = arguments.fabric.as_ref().unwrap_or(&plan.networks[0].name);
    let network = plan.networks.iter().find(|network| network.name == *name).ok_or_else(|| {
        Failure::usage(
            format!("there is no fabric `{name}`"),
            words::suggest(name, plan.fabrics().map(|n| &n.name)),
        )
    })?;

    let mut tree = Tree::new(network, false);
    let edges = among_children(&tree, network);
    let sideways = edges.iter().flatten().filter(|((_, _, b), _)| b.is_some());
    match sideways.map(|(_, (cables, _))| cables).sum::<u64>() {
        0 => {}
        cables => tree
            .omissions
            .push(format!("{} between siblings are no edges of the tree", count(cables, "link"))),
    }
    if network
        .fabric
        .tiers()
        .iter()
        .flat_map(|tier| &tier.loads)
        .any(|load| load.links > MOST_ON_A_SWITCH as u64)
    {
        tree.omissions.push(format!(
            "neighbours that meet only on a switch of over {MOST_ON_A_SWITCH} ranks"
        ));
    }
    let others = plan.fabrics().filter(|other| other.name != *name);
    tree.omissions.extend(others.map(|other| format!("fabric {}", other.name)));
    match console.format {
        Format::Json => console.stream(|out| write_json(out, &plan.name, network, &tree, &edges)),
        _ => console.print(&text(&plan.name, &tree, &edges)),
    }
}

fn text(cluster: &str, tree: &Tree, edges: &[Edges]) -> String {
    let row = |(depth, edges): (usize, &Edges)| {
        let (level, below) = (&tree.levels[depth], tree.levels.get(depth + 1));
        let mut children = vec![0u32; level.groups.len()];
        match below {
            Some(below) => {
                below.groups.iter().for_each(|group| children[group.parent as usize] += 1)
            }
            None => level.of_rank.iter().for_each(|&group| children[group as usize] += 1),
        }
        let (fewest, most) =
            (children.iter().min().unwrap_or(&0), children.iter().max().unwrap_or(&0));
        let range = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
        let cables = |ends: usize| {
            let matching =
                edges.iter().filter(|((_, a, b), _)| [a, b].into_iter().flatten().count() == ends);
            matching.map(|(_, (cables, _))| cables).sum::<u64>()
        };
        let kinds = [(2, "between children"), (1, "up to its switches"), (0, "among its switches")];
        let links = kinds
            .into_iter()
            .filter(|kind| cables(kind.0) > 0)
            .map(|(ends, kind)| format!("{} {kind}", cables(ends)));
        let branch =
            if depth == 0 { String::new() } else { format!("{}└ ", "  ".repeat(depth - 1)) };
        let holds = format!("{range} x {}", below.map_or("rank", |below| &below.name));
        vec![branch + &level.name, level.groups.len().to_string(), holds, words::list(links)]
    };
    let rows = table::render(
        &["level", "groups", "each holds", "links at this level, in all"],
        edges.iter().enumerate().map(row),
    );
    let omissions: String =
        tree.omissions.iter().map(|omission| format!("  - {omission}\n")).collect();
    let omissions =
        if omissions.is_empty() { " nothing.\n".to_owned() } else { format!(":\n{omissions}") };
    format!("cluster {cluster}\n{rows}\nThe tree leaves out{omissions}")
}

/// One group or rank to a line, because there may be millions.
fn write_json(
    out: &mut dyn Write,
    cluster: &str,
    network: &Network,
    tree: &Tree,
    edges: &[Edges],
) -> io::Result<()> {
    let (cluster, fabric, omissions) = (json!(cluster), json!(network.name), json!(tree.omissions));
    write!(
        out,
        "{{\"schema\":1,\"cluster\":{cluster},\"fabric\":{fabric},\"omissions\":{omissions},\"levels\":["
    )?;
    for (depth, (level, edges)) in tree.levels.iter().zip(edges).enumerate() {
        write!(
            out,
            "{}\n{{\"name\":{},\"groups\":",
            if depth > 0 { "," } else { "" },
            json!(level.name)
        )?;
        let groups = level.groups.iter().zip(0..).map(|(group, index)| {
            let own = edges.range((index, None, None)..(index + 1, None, None));
            let own = own.map(|(&(_, from, to), &(cables, rate))| json!({"from": from, "to": to, "cables": cables, "gbps": Gbps(rate)}));
            json!({"name": group.name, "parent": (depth > 0).then_some(group.parent), "edges": own.collect::<Vec<_>>()})
        });
        write_array(out, groups)?;
        write!(out, "}}")?;
    }

    write!(out, "],\"ranks\":")?;
    let (neighbourhood, grid_order) = (Neighbourhood::new(network), network.fabric.grid_order());
    let mut sizes: Vec<Vec<u32>> =
        tree.levels.iter().map(|level| vec![0; level.groups.len()]).collect();
    let ranks = (0..network.members.endpoints).map(|rank| {
        let colours: Vec<u32> = tree.levels.iter().map(|level| level.of_rank[rank as usize]).collect();
        let take_key = |(sizes, &colour): (&mut Vec<u32>, &u32)| {
            sizes[colour as usize] += 1;
            sizes[colour as usize] - 1
        };
        let keys: Vec<u32> = sizes.iter_mut().zip(&colours).map(take_key).collect();
        let near = neighbourhood.of(rank);
        let weights: Vec<i128> = near.values().map(|rate| rate.gbps().ceil().to_integer()).collect();
        let (name, neighbours) = (network.name_of(NodeId(rank)), Vec::from_iter(near.keys()));
        let simulator_id = grid_order.as_ref().map_or(rank, |order| order[rank as usize]);
 json!({"rank": rank, "simulator_id": simulator_id, "name": name, "colours": colours, "keys": keys, "neighbours": neighbours, "weights": weights})
    });
    write_array(out, ranks)?;
    writeln!(out, "}}")
}

fn write_array(out: &mut dyn Write, items: impl Iterator<Item = Value>) -> io::Result<()> {
    write!(out, "[")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n{item}", if index > 0 { "," } else { "" })?;
    }
    write!(out, "]")
}
