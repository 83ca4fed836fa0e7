//! Columns: the leaves that have the same place in every block. They make rails, sides and planes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::draft::System;
use super::fitter::Fitter;
use crate::units::{tally, usual};

pub struct Columns {
    pub count: u32,
    pub planes: u32,
    pub rails: u32,
    /// Of a NIC. If there are several, planes go by port.
    pub ports: u32,
    /// By kind, for those that have as many cables in each column. The interfaces are in the order
    /// that the rules need.
    pub systems: BTreeMap<usize, System>,
}

/// By interface of a kind: its column.
type Assignment = Vec<usize>;

/// Numbers the distinct items in the order in which they first occur.
fn renumber<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut distinct = indexmap::IndexSet::new();
    items.into_iter().map(|item| distinct.insert_full(item).0).collect()
}

/// How many classes there are, if all have as many members.
fn even_classes(classes: &[usize]) -> Option<usize> {
    let sizes = tally(classes);
    sizes.iter().all(|size| size.1 == sizes[0].1).then_some(sizes.len())
}

impl Fitter<'_> {
    /// For the leaves under `top`.
    pub fn columns(&self, top: usize) -> Option<Columns> {
        // By kind, and by block: its hosts.
        let mut hosts = IndexMap::<usize, IndexMap<usize, Vec<usize>>>::new();
        for block in self.forest.under(top, 0) {
            for &host in &self.forest.blocks[block].hosts {
                hosts
                    .entry(self.kinds.of_host[host]?)
                    .or_default()
                    .entry(block)
                    .or_default()
                    .push(host);
            }
        }
        hosts.sort_by_cached_key(|&kind, blocks| {
            Reverse(
                self.kinds.list[kind].interfaces.len()
                    * blocks.values().map(Vec::len).sum::<usize>(),
            )
        });
        let (mut count, mut column_of, mut assignments) =
            (None, HashMap::default(), BTreeMap::new());
        for (&kind, blocks) in &hosts {
            let leaves: Vec<_> = blocks.values().map(|hosts| self.leaves_of(kind, hosts)).collect();
            let Some(assignment) = assign(&leaves, &column_of) else { continue };
            if even_classes(&assignment).is_some_and(|own| *count.get_or_insert(own) == own) {
                for (leaf, &column) in leaves.iter().flat_map(|block| block.iter().zip(&assignment))
                {
                    leaf.map(|leaf| column_of.entry(leaf).or_insert(column));
                }
                assignments.insert(kind, assignment);
            }
        }
        let [stripes, planes] = [1, usize::MAX]
            .map(|height| self.joined_below(top, height, count.unwrap_or(0), &column_of));
        self.arrange(&assignments, &stripes, &planes)
    }

    /// By interface: the leaf that it is on in most of these hosts.
    fn leaves_of(&self, kind: usize, hosts: &[usize]) -> Vec<Option<usize>> {
        let mut seen = HashMap::<&str, Vec<usize>>::default();
        let nics = hosts.iter().flat_map(|&host| &self.site.hosts[host].nics);
        nics.for_each(|nic| seen.entry(&nic.interface).or_default().push(nic.switch));
        self.kinds.list[kind]
            .interfaces
            .iter()
            .map(|name| usual(seen.remove(name.as_str())?))
            .collect()
    }

    /// By column: its class, among those that the tiers up to `height` join.
    fn joined_below(
        &self,
        top: usize,
        height: usize,
        columns: usize,
        column_of: &HashMap<usize, usize>,
    ) -> Vec<usize> {
        let forest = self.forest;
        if forest.blocks[top].level == 0 {
            return vec![0; columns];
        }
        let mut sets = UnionFind::<usize>::new(columns + forest.stripes.len());
        // A leaf in the wrong column must not join two planes.
        let mut votes = BTreeMap::<usize, Vec<usize>>::new();
        for (&leaf, &column) in column_of {
            if let Some(stripe) = forest.stripe_above[leaf] {
                votes.entry(stripe).or_default().push(column);
            }
        }
        for (stripe, own) in votes {
            let own = tally(own);
            let most = own.iter().map(|own| own.1).max().unwrap_or(0);
            own.iter()
                .filter(|own| 3 * own.1 > most)
                .for_each(|&(column, _)| _ = sets.union(column, columns + stripe));
        }
        for level in 1..forest.blocks[top].level.min(height) {
            for &stripe in
                forest.under(top, level).iter().flat_map(|&block| &forest.blocks[block].stripes)
            {
                for above in forest.stripes[stripe]
                    .switches
                    .iter()
                    .filter_map(|&switch| forest.stripe_above[switch])
                {
                    sets.union(columns + stripe, columns + above);
                }
            }
        }
        renumber((0..columns).map(|column| sets.find(column)))
    }

    /// Orders each kind's interfaces so that the rules give them their planes and stripes.
    fn arrange(
        &self,
        assignments: &BTreeMap<usize, Assignment>,
        stripes: &[usize],
        planes: &[usize],
    ) -> Option<Columns> {
        let (count, plane_count) = (planes.len(), even_classes(planes).filter(|&count| count > 0)?);
        let in_a_plane = even_classes(stripes)? / plane_count;
        let by_ports = |(&kind, assignment): (&usize, &Assignment)| {
            let interfaces = &self.kinds.list[kind].interfaces;
            let ports = ports_of_a_nic(interfaces)
                .filter(|ports| ports % plane_count == 0 && count % ports == 0)?;
            let rails = count / ports;
            let follows =
                |of: &dyn Fn(usize) -> usize, rule: &dyn Fn(usize, usize) -> (usize, usize)| {
                    let by_rule =
                        (0..interfaces.len()).map(|nth| rule(nth / ports % rails, nth % ports));
                    renumber(assignment.iter().map(|&column| of(column))) == renumber(by_rule)
                };
            let is_so = *assignment == renumber(assignment)
                && follows(&|column| column, &|rail, port| (rail, port))
                && follows(&|column| planes[column], &|_, port| (port % plane_count, 0))
                && follows(&|column| stripes[column], &|rail, port| {
                    (port % plane_count, (port / plane_count * rails + rail) % in_a_plane)
                });
            is_so.then_some(ports)
        };
        let ports = match &tally(assignments.iter().map(by_ports))[..] {
            [(Some(ports), _)] => *ports,
            _ => 1,
        };
        // Rail by rail, the stripes of a plane take turns, and within a rail the planes.
        let rank = |classes: &[usize], column: usize| {
            classes[..column].iter().filter(|&&class| class == classes[column]).count()
        };
        let position = |column: usize| {
            let earlier = (0..count).filter(|&other| {
                planes[other] == planes[column] && stripes[other] < stripes[column]
            });
            (
                rank(stripes, column),
                tally(earlier.map(|other| stripes[other])).len(),
                planes[column],
            )
        };
        let positions: Vec<_> = (0..count).map(position).collect();
        let system = |(&kind, assignment): (&usize, &Assignment)| {
            let own = &self.kinds.list[kind];
            let mut order: Vec<usize> = (0..assignment.len()).collect();
            if ports == 1 {
                order
                    .sort_by_cached_key(|&nth| (rank(assignment, nth), positions[assignment[nth]]));
            }
            (
                kind,
                System {
                    interfaces: order.iter().map(|&nth| own.interfaces[nth].clone()).collect(),
                    ports: ports as u32,
                    rate: own.rate,
                },
            )
        };
        let rails = if ports == 1 { count / plane_count } else { count / ports };
        let [count, planes, rails, ports] =
            [count, plane_count, rails, ports].map(|number| number as u32);
        Some(Columns {
            count,
            planes,
            rails,
            ports,
            systems: assignments.iter().map(system).collect(),
        })
    }
}

/// By the columns that other kinds have given to its leaves, or else as in most of its blocks.
fn assign(leaves: &[Vec<Option<usize>>], column_of: &HashMap<usize, usize>) -> Option<Assignment> {
    let interfaces = leaves[0].len();
    let known =
        |nth: usize| usual(leaves.iter().filter_map(|block| column_of.get(&block[nth]?).copied()));
    (0..interfaces).map(known).collect::<Option<_>>().or_else(|| {
        let whole = leaves.iter().filter(|block| !block.contains(&None));
        usual(whole.map(renumber).filter(|columns| even_classes(columns).is_some())).or_else(|| {
            let has_own_leaves = |block: &Vec<Option<usize>>| {
                tally(block.iter().flatten()).iter().all(|leaf| leaf.1 == 1)
            };
            leaves.iter().any(has_own_leaves).then(|| (0..interfaces).collect())
        })
    })
}

/// If the interfaces are NICs of several ports, as `mlx5_0` and `mlx5_0/2`, or `ens1f0np0` and `ens1f1np1`.
fn ports_of_a_nic(interfaces: &[String]) -> Option<usize> {
    let nic = |name: &String| {
        let function = name.starts_with("en").then(|| name.rfind('f')).flatten();
        name[..name.find('/').or(function).unwrap_or(name.len())].to_owned()
    };
    let nics = renumber(interfaces.iter().map(nic));
    even_classes(&nics)
        .map(|count| interfaces.len() / count)
        .filter(|&ports| ports > 1 && nics.is_sorted())
}
