//! One depth-first search over the forwarding devices finds, for each of them, the subtrees that
//! hang on it alone: those from which no link leads to a device that was found before it.

use std::ops::Range;

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use crate::topology::Graph;

pub struct Forest {
    /// In the order of discovery, so that a subtree is a range.
    order: Vec<NodeIndex>,
    /// By vertex: its position in `order`.
    position: Vec<u32>,
    /// For a device, the subtrees that only it joins to the rest, in ascending order.
    hanging: HashMap<NodeIndex, Vec<Range<u32>>>,
}

impl Forest {
    const UNSEEN: u32 = u32::MAX;

    pub fn new(graph: &Graph) -> Self {
        let position = vec![Self::UNSEEN; graph.len()];
        let mut forest = Self { order: Vec::new(), position, hanging: HashMap::default() };
        // Starting at the top tier keeps the hanging subtrees small.
        for root in graph.switches().rev() {
            if forest.position[root.index()] == Self::UNSEEN {
                forest.grow(graph, root);
            }
        }
        forest
    }

    /// The subtrees that only `device` joins to the rest.
    pub fn hanging_on(&self, device: NodeIndex) -> &[Range<u32>] {
        self.hanging.get(&device).map_or(&[], Vec::as_slice)
    }

    pub fn devices_of(&self, subtree: &Range<u32>) -> &[NodeIndex] {
        &self.order[subtree.start as usize..subtree.end as usize]
    }

    /// The number of the one among `subtrees` that holds `device`.
    pub fn subtree_of(&self, device: NodeIndex, subtrees: &[Range<u32>]) -> Option<usize> {
        let position = self.position[device.index()];
        let next = subtrees.partition_point(|subtree| subtree.end <= position);
        subtrees.get(next)?.contains(&position).then_some(next)
    }

    fn grow(&mut self, graph: &Graph, root: NodeIndex) {
        struct Visit<I> {
            at: NodeIndex,
            neighbours: I,
            /// The earliest position that a link from its subtree leads to.
            earliest: u32,
        }
        let enter = |forest: &mut Self, at: NodeIndex| {
            let earliest = forest.order.len() as u32;
            forest.position[at.index()] = earliest;
            forest.order.push(at);
            Visit { at, neighbours: graph.neighbours(at), earliest }
        };
        let mut path = vec![enter(self, root)];
        while let Some(visit) = path.last_mut() {
            if let Some(next) = visit.neighbours.find(|&next| graph.forwards(next)) {
                match self.position[next.index()] {
                    Self::UNSEEN => path.push(enter(self, next)),
                    position => visit.earliest = visit.earliest.min(position),
                }
                continue;
            }
            let (subtree, earliest) =
                (self.position[visit.at.index()]..self.order.len() as u32, visit.earliest);
            path.pop();
            if let Some(parent) = path.last_mut() {
                parent.earliest = parent.earliest.min(earliest);
                if earliest >= self.position[parent.at.index()] {
                    self.hanging.entry(parent.at).or_default().push(subtree);
                }
            }
        }
    }
}
