//! From the matrix of `nvidia-smi topo -m`.

use std::collections::{BTreeMap, BTreeSet};

use super::devices::{NO_RATE, Place, Switches, group, nics_head};
use super::draft::{self, Node};
use super::links::{self, Bundle};
use super::matrix::{self, Cell, Row, is_gpu};
use crate::diagnostic::{Diagnostic, words};

/// No GPU has more, so where the cells of a row add up to more, they count the same links.
const MOST_NVLINKS: u32 = 18;
/// Of one link from Volta to Hopper, in MB/s.
const USUAL_SPEED: u32 = 25_000;

pub fn draft(text: &str) -> Result<String, Diagnostic> {
    let mut rows = matrix::rows(text).map_err(|cause| {
        Diagnostic::error("import::nvidia-smi", format!("this is no usable matrix: {cause}"))
            .help("write one on the host with `nvidia-smi topo -m > topo.txt`")
    })?;
    let count = rows.iter().take_while(|row| is_gpu(&row.name)).count();
    let are_domains_inferred = infer_domains(&mut rows[..count]);
    let (gpu_rows, nic_rows) = rows.split_at(count);
    let (gpus, nics) = places(gpu_rows, nic_rows);
    let switches = Switches::of(&gpus, nics.iter());

    let mut accelerator = Node::new("accelerator gpu");
    accelerator.set("kind", Some("gpu"));
    accelerator.comment("The matrix does not tell the model. Add `model=` or `pci-id=`.");
    let mut node = group("accelerators gpu".to_owned(), &gpus, &switches, &[]);
    node.set("vendor", Some("nvidia"));
    if gpus.iter().any(|gpu| gpu.numa >= Some(8)) {
        node.comment("`numa=` has the kernel's numbers. Renumber them from 0 if they have gaps.");
    }
    if are_domains_inferred {
        node.comment(
            "The matrix has no NUMA column, so `numa=` is from its CPUs and its SYS cells.",
        );
    }
    let lacking = words::list((0..count).filter(|&gpu| gpu_rows[gpu].numa.is_none()));
    if !lacking.is_empty() && gpu_rows.iter().any(|gpu| gpu.numa.is_some()) {
        node.comment(format!(
            "`numa=` is left out, since the matrix has none for the GPUs {lacking}."
        ));
    }
    let mut body = vec![node, scale_up(gpu_rows)];
    let nameless =
        words::list(nic_rows.iter().map(|row| &row.name).filter(|name| name.starts_with("NIC")));
    if !nameless.is_empty() {
        let remark =
            format!("The legend has no name for {nameless}, so their group gets no `names=`.");
        body.push(Node::remark(remark));
    }
    let (paired, apart): (Vec<_>, Vec<_>) =
        nics.into_iter().partition(|nic| nic.is_beside_any(&gpus));
    for (position, mut nics) in [paired, apart].into_iter().filter(|g| !g.is_empty()).enumerate() {
        nics.sort_by_cached_key(|nic| nic.order(&gpus));
        let mut node = group(nics_head(position), &nics, &switches, &[]);
        if position == 0 {
            node.comment(
                "The matrix lists NICs for storage, and those that are down, like any other.",
            );
            node.comment(NO_RATE);
        }
        body.push(node);
    }
    body.extend(disagreements(&rows));
    body.push(Node::remark("The CPUs are left out. `topoc import hwloc` drafts those."));
    if text.matches("CPU Affinity").count() > 1 {
        body.push(Node::remark("The file has several matrices, and this is from the first."));
    }
    Ok(draft::render("`nvidia-smi topo -m`", "host", Some(&accelerator), &body))
}

/// Each pair has two cells. Those of NVLinks are compared with the links.
fn disagreements(rows: &[Row]) -> Option<Node> {
    let mut pairs = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        for (other, &cell) in rows[..index].iter().zip(&row.cells) {
            if cell != other.cells[index] && !is_gpu(&row.name) {
                pairs.push(format!("{}-{}", other.name, row.name));
            }
        }
    }
    let pairs = words::list(pairs);
    let remark = format!("The two cells of {pairs} disagree, so check where those sit.");
    (!pairs.is_empty()).then(|| Node::remark(remark))
}

/// Older drivers print no NUMA column. Domains are then numbered by their first CPUs, or else in the
/// order of the GPUs that SYS cells part. Gives whether any was inferred.
fn infer_domains(gpus: &mut [Row]) -> bool {
    if gpus.iter().any(|gpu| gpu.numa.is_some()) {
        return false;
    }
    let by_cpus: Option<Vec<u32>> = gpus.iter().map(|gpu| gpu.cpus.as_ref()?.first()).collect();
    // NVLinks hide how two GPUs are joined otherwise, but GPUs of one domain are apart from the same NICs.
    let nics_apart = |gpu: &Row| {
        Vec::from_iter(gpu.cells[gpus.len()..].iter().map(|&cell| cell == Cell::OtherDomain))
    };
    let first_beside = |gpu: &Row| {
        let is_beside = |(other, &cell): (&Row, &Cell)| {
            cell != Cell::OtherDomain && nics_apart(other) == nics_apart(gpu)
        };
        gpus.iter().zip(&gpu.cells).position(is_beside).unwrap_or(0) as u32
    };
    let marks = by_cpus.unwrap_or_else(|| gpus.iter().map(first_beside).collect());
    let distinct: BTreeSet<u32> = marks.iter().copied().collect();
    if distinct.len() == 1 {
        return false;
    }
    for (gpu, mark) in gpus.iter_mut().zip(marks) {
        gpu.numa = Some(distinct.range(..mark).count() as u32);
    }
    true
}

/// NVLinks hide how two GPUs are joined otherwise, so switches are told apart by their NICs.
fn places(gpu_rows: &[Row], nic_rows: &[Row]) -> (Vec<Place>, Vec<Place>) {
    let rows: Vec<&Row> = gpu_rows.iter().chain(nic_rows).collect();
    // The first device that is joined to it in one of these ways stands for its switch.
    let first_within = |device: usize, ways: &[Cell]| {
        let joined = |of: usize| {
            let cells = rows[of].cells.iter().enumerate();
            cells.filter(|(_, cell)| ways.contains(cell)).map(|(other, _)| other).chain([of])
        };
        joined(device).flat_map(joined).min().unwrap_or(device) as u64
    };
    let place = |(device, row): (usize, &&Row)| {
        let near = gpu_rows.iter().zip(&row.cells).filter(|(_, cell)| **cell != Cell::OtherDomain);
        let is_nic = device >= gpu_rows.len();
        let inferred = super::devices::common(near.map(|(gpu, _)| gpu.numa));
        let ways: [&[Cell]; 2] = [&[Cell::OneBridge, Cell::Bridges], &[Cell::OneBridge]];
        Place {
            name: Some(row.name.clone()).filter(|name| is_nic && !name.starts_with("NIC")),
            pci: None,
            numa: if is_nic { inferred } else { row.numa },
            path: ways.map(|ways| first_within(device, ways)).to_vec(),
        }
    };
    let mut gpus: Vec<Place> = rows.iter().enumerate().map(place).collect();
    let nics = gpus.split_off(gpu_rows.len());
    (gpus, nics)
}

fn scale_up(gpus: &[Row]) -> Node {
    let mut listed = BTreeMap::new();
    for (from, gpu) in gpus.iter().enumerate() {
        for (to, &cell) in gpu.cells[..gpus.len()].iter().enumerate() {
            if let Cell::NvLinks(count) = cell {
                listed.insert((from, to), Bundle { count, speed: USUAL_SPEED });
            }
        }
    }
    let Some(most) = listed.values().copied().max() else { return links::none_seen(gpus.len()) };
    let of_gpu = |gpu: usize| listed.range((gpu, 0)..(gpu + 1, 0)).map(|(_, &bundle)| bundle);
    let has_too_many = |gpu| of_gpu(gpu).map(|bundle| bundle.count).sum::<u32>() > MOST_NVLINKS;
    let linked: Vec<usize> = (0..gpus.len()).filter(|&gpu| of_gpu(gpu).next().is_some()).collect();
    let has_most = |&gpu: &usize| 2 * of_gpu(gpu).count() >= linked.len();
    let is_switched = linked.iter().all(has_most)
        && (most.count >= MOST_NVLINKS || linked.iter().copied().any(has_too_many));
    let mut node = if is_switched {
        // A cell counts the links of whichever GPU has fewer.
        let none = Bundle { count: 0, ..most };
        let best: Vec<Bundle> =
            (0..gpus.len()).map(|gpu| of_gpu(gpu).max().unwrap_or(none)).collect();
        let mut node = links::switched(&best, false);
        let pairs = (0..gpus.len()).flat_map(|from| (0..gpus.len()).map(move |to| (from, to)));
        let is_short = |&(from, to): &(usize, usize)| {
            from != to
                && listed.get(&(from, to)).copied().unwrap_or(none) < best[from].min(best[to])
        };
        let short = words::list(pairs.filter(is_short).map(|(from, to)| format!("{from}-{to}")));
        if !short.is_empty() {
            node.comment(format!(
                "These pairs have fewer links than the switches should give them: {short}."
            ));
        }
        node
    } else {
        links::direct(&listed)
    };
    node.comment("The speed is assumed. It is 20GB/s on Pascal, and 50GB/s on Blackwell.");
    node
}
