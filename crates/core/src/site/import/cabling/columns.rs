//! Columns: the leaves that have the same place in every block. They make rails, sides and planes.
//!
//! Suppose that each host has `mlx5_[0-3]`, each on another leaf of its block. Those are four columns.
//! If one set of spines joins the columns of `mlx5_0` and `mlx5_1`, and another the rest, there are
//! two planes of two rails. The rules deal NICs round the planes, so the draft lists them as
//! `mlx5_[0,2,1,3]`. Were they `mlx5_0`, `mlx5_0/2`, `mlx5_1` and `mlx5_1/2`, with the first ports in
//! one plane, it would have two NICs of two ports, and planes by port.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::Idx;
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use super::blocks::{BlockId, StripeId};
use super::draft::NicSet;
use super::fitter::Fitter;
use super::kinds::KindId;
use crate::observe::cabling::{HostId, SwitchId};
use crate::units::{tally, usual};

/// A column is under a stripe unless another has so many times as many leaves there.
const STRAY_FACTOR: u32 = 3;

pub struct Columns {
    pub count: u32,
    pub planes: u32,
    pub rails: u32,
    /// Of a NIC. If there are several, planes go by port.
    pub ports: u32,
    /// For the kinds that have as many cables in each column. The interfaces are in the order that the
    /// rules need.
    pub nics: BTreeMap<KindId, NicSet>,
}

/// By interface of a kind: its column.
type Assignment = Vec<usize>;

/// Which columns the tiers above join. Each list is by column, and counts from 0.
struct Joins {
    stripes: Vec<usize>,
    planes: Vec<usize>,
    plane_count: usize,
    stripes_in_a_plane: usize,
}

/// Numbers the distinct items in the order in which they first occur.
fn renumber<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut distinct = IndexSet::new();
    items.into_iter().map(|item| distinct.insert_full(item).0).collect()
}

/// How many classes there are, if there are any and all have as many members.
fn even_classes(classes: &[usize]) -> Option<usize> {
    let sizes = tally(classes);
    let &(_, first) = sizes.first()?;
    sizes.iter().all(|&(_, size)| size == first).then_some(sizes.len())
}

/// How many earlier items are in the class of this one.
fn rank(classes: &[usize], item: usize) -> usize {
    classes[..item].iter().filter(|&&class| class == classes[item]).count()
}

impl Fitter<'_> {
    /// For the leaves under `top`. The kind with the most cables decides how many there are.
    pub fn columns(&self, top: BlockId) -> Option<Columns> {
        let by_kind = self.hosts_by_kind(top);
        let mut count = None;
        let mut column_of = HashMap::default();
        let mut assignments = BTreeMap::new();
        for (&kind, blocks) in &by_kind {
            let leaves: Vec<_> = blocks.values().map(|hosts| self.leaves_of(kind, hosts)).collect();
            let Some(assignment) = assign(&leaves, &column_of) else { continue };
            let Some(columns) = even_classes(&assignment) else { continue };
            let agreed = *count.get_or_insert(columns);
            if columns != agreed {
                continue;
            }
            for (leaf, &column) in leaves.iter().flat_map(|block| block.iter().zip(&assignment)) {
                if let Some(leaf) = leaf {
                    column_of.entry(*leaf).or_insert(column);
                }
            }
            assignments.insert(kind, assignment);
        }
        let count = count?;
        let stripes = self.joined_below(top, 1, count, &column_of);
        let planes = self.joined_below(top, usize::MAX, count, &column_of);
        let plane_count = even_classes(&planes)?;
        let stripes_in_a_plane = even_classes(&stripes)? / plane_count;
        let joins = Joins { stripes, planes, plane_count, stripes_in_a_plane };
        Some(self.arrange(&assignments, &joins))
    }

    /// The hosts under `top`, by kind and block. The kind with the most cables comes first.
    fn hosts_by_kind(&self, top: BlockId) -> IndexMap<KindId, IndexMap<BlockId, Vec<HostId>>> {
        let mut by_kind = IndexMap::<KindId, IndexMap<BlockId, Vec<HostId>>>::new();
        for block in self.forest.under(top, 0) {
            for &host in &self.forest.blocks[block].hosts {
                let blocks = by_kind.entry(self.kinds.of_host[&host]).or_default();
                blocks.entry(block).or_default().push(host);
            }
        }
        by_kind.sort_by_cached_key(|&kind, blocks| {
            let hosts: usize = blocks.values().map(Vec::len).sum();
            Reverse(hosts * self.kinds.list[kind].interfaces.len())
        });
        by_kind
    }

    /// By interface: the leaf that it is on in most of these hosts.
    fn leaves_of(&self, kind: KindId, hosts: &[HostId]) -> Vec<Option<SwitchId>> {
        let mut seen = HashMap::<&str, Vec<SwitchId>>::default();
        for &nic in hosts.iter().flat_map(|&host| &self.network[host].nics) {
            seen.entry(&self.facts.interfaces[nic]).or_default().extend(self.network[nic].switch);
        }
        let interfaces = self.kinds.list[kind].interfaces.iter();
        interfaces.map(|name| usual(seen.remove(name.as_str())?)).collect()
    }

    /// By column: its class, among those that the tiers up to `height` join.
    fn joined_below(
        &self,
        top: BlockId,
        height: usize,
        columns: usize,
        column_of: &HashMap<SwitchId, usize>,
    ) -> Vec<usize> {
        let forest = &self.forest;
        if forest.blocks[top].level == 0 {
            return vec![0; columns];
        }
        let set_of = |stripe: StripeId| columns + stripe.index();
        let mut sets = UnionFind::<usize>::new(columns + forest.stripes.len());
        let mut below = BTreeMap::<StripeId, Vec<usize>>::new();
        for (&leaf, &column) in column_of {
            if let Some(stripe) = forest.stripe_above[leaf] {
                below.entry(stripe).or_default().push(column);
            }
        }
        for (stripe, columns) in below {
            // A leaf in the wrong column must not join two planes.
            let mut leaves = tally(columns);
            let most = leaves.iter().map(|&(_, count)| count).max().unwrap_or(0);
            leaves.retain(|&(_, count)| STRAY_FACTOR * count > most);
            for (column, _) in leaves {
                sets.union(column, set_of(stripe));
            }
        }
        for level in 1..forest.blocks[top].level.min(height) {
            for &stripe in forest.blocks_under(top, level).flat_map(|block| &block.stripes) {
                let switches = forest.stripes[stripe].iter();
                for above in switches.filter_map(|&switch| forest.stripe_above[switch]) {
                    sets.union(set_of(stripe), set_of(above));
                }
            }
        }
        renumber((0..columns).map(|column| sets.find(column)))
    }

    /// Orders each kind's interfaces so that the rules give them their planes and stripes.
    fn arrange(&self, assignments: &BTreeMap<KindId, Assignment>, joins: &Joins) -> Columns {
        let count = joins.planes.len();
        let ports_by_kind = assignments.iter().map(|(&kind, assignment)| {
            joins.ports_by_rule(&self.kinds.list[kind].interfaces, assignment)
        });
        // A NIC has several ports only if all kinds agree on them.
        let ports = if let [(Some(ports), _)] = tally(ports_by_kind)[..] { ports } else { 1 };
        let turns: Vec<_> = (0..count).map(|column| joins.turn(column)).collect();
        let mut nics = BTreeMap::new();
        for (&id, assignment) in assignments {
            let kind = &self.kinds.list[id];
            let mut order: Vec<usize> = (0..assignment.len()).collect();
            if ports == 1 {
                order.sort_by_cached_key(|&nth| (rank(assignment, nth), turns[assignment[nth]]));
            }
            let interfaces = order.iter().map(|&nth| kind.interfaces[nth].clone()).collect();
            nics.insert(id, NicSet { interfaces, ports: ports as u32, rate: kind.rate });
        }
        let columns_in_a_rail = if ports == 1 { joins.plane_count } else { ports };
        let rails = (count / columns_in_a_rail) as u32;
        let planes = joins.plane_count as u32;
        Columns { count: count as u32, planes, rails, ports: ports as u32, nics }
    }
}

impl Joins {
    /// When the rules deal a NIC to a column: rail by rail the stripes of a plane take turns, and
    /// within a rail the planes.
    fn turn(&self, column: usize) -> [usize; 3] {
        let (plane, stripe) = (self.planes[column], self.stripes[column]);
        let earlier = (0..self.planes.len())
            .filter(|&other| self.planes[other] == plane && self.stripes[other] < stripe);
        [rank(&self.stripes, column), tally(earlier.map(|other| self.stripes[other])).len(), plane]
    }

    /// The ports of a NIC, if these interfaces are NICs of several, cabled as the rules cable those.
    fn ports_by_rule(&self, interfaces: &[String], assignment: &Assignment) -> Option<usize> {
        let ports = ports_of_a_nic(interfaces)?;
        if !ports.is_multiple_of(self.plane_count) || !self.planes.len().is_multiple_of(ports) {
            return None;
        }
        let rails = self.planes.len() / ports;
        let (mut columns, mut planes, mut stripes) = (Vec::new(), Vec::new(), Vec::new());
        for nth in 0..interfaces.len() {
            let (rail, port) = (nth / ports % rails, nth % ports);
            let (plane, side) = (port % self.plane_count, port / self.plane_count);
            columns.push((rail, port));
            planes.push(plane);
            stripes.push((plane, (side * rails + rail) % self.stripes_in_a_plane));
        }
        let as_seen =
            |classes: &[usize]| renumber(assignment.iter().map(|&column| classes[column]));
        let is_by_rule = *assignment == renumber(columns)
            && as_seen(&self.planes) == renumber(planes)
            && as_seen(&self.stripes) == renumber(stripes);
        is_by_rule.then_some(ports)
    }
}

/// By the columns that other kinds have given to its leaves, or else as in most of its blocks. `leaves`
/// is by block and interface.
fn assign(
    leaves: &[Vec<Option<SwitchId>>],
    column_of: &HashMap<SwitchId, usize>,
) -> Option<Assignment> {
    let interfaces = leaves[0].len();
    let known =
        |nth: usize| usual(leaves.iter().filter_map(|block| column_of.get(&block[nth]?).copied()));
    if let Some(assignment) = (0..interfaces).map(known).collect() {
        return Some(assignment);
    }
    let whole = leaves.iter().filter(|block| !block.contains(&None));
    let even = whole.map(renumber).filter(|columns| even_classes(columns).is_some());
    if let Some(assignment) = usual(even) {
        return Some(assignment);
    }
    let has_a_leaf_each = |block: &Vec<Option<SwitchId>>| {
        tally(block.iter().flatten()).iter().all(|&(_, count)| count == 1)
    };
    leaves.iter().any(has_a_leaf_each).then(|| (0..interfaces).collect())
}

/// If the interfaces are NICs of several ports, as `mlx5_0` and `mlx5_0/2`, or `ens1f0np0` and `ens1f1np1`.
fn ports_of_a_nic(interfaces: &[String]) -> Option<usize> {
    let card = |name: &String| {
        let function = if name.starts_with("en") { name.rfind('f') } else { None };
        name[..name.find('/').or(function).unwrap_or(name.len())].to_owned()
    };
    let cards = renumber(interfaces.iter().map(card));
    let ports = interfaces.len() / even_classes(&cards)?;
    (ports > 1 && cards.is_sorted()).then_some(ports)
}
