//! The lines of a link list, in batches. Where a fabric repeats a pattern, one batch stands for all
//! its repeats, so that the work for each line is little more than writing it.

use indexmap::IndexSet;

use super::link_list::{LinkList, Routers, ScaleUpSwitches};
use crate::plan::{Link, NodeId, View};
use crate::units::Rate;

#[derive(Clone, Copy)]
pub struct Line {
    pub ids: [u32; 2],
    /// What each id gains from one repeat to the next.
    pub steps: [u32; 2],
    /// An index into the batch's `kinds`.
    pub kind: u32,
    pub is_merged: bool,
    pub is_shared: bool,
}

/// A class of links and a rate. The class is one past the network's for a link that only the file has.
pub type Kind = (usize, Rate);

pub struct Batch<'a> {
    pub lines: &'a [Line],
    pub repeats: u32,
    /// All that have come so far.
    pub kinds: &'a IndexSet<Kind>,
}

pub fn for_each_batch<E>(
    list: &LinkList,
    mut visit: impl FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    let last_kinds = vec![(Rate(0), 0); list.network.classes.len() + 1];
    let mut batcher = Batcher { list, lines: Vec::new(), kinds: IndexSet::new(), last_kinds };
    let mut stream = list.network.stream(View::Running);
    loop {
        // Two units of a pattern show how it advances.
        let (nodes, repeats) =
            stream.pattern().filter(|&(_, repeats)| repeats > 2).unwrap_or((1, 1));
        batcher.lines.clear();
        for _ in 0..nodes * repeats.min(2) {
            let Some((node, links)) = stream.next_node() else { return Ok(()) };
            batcher.add(node, links);
        }
        if repeats > 1 {
            let unit = batcher.lines.len() / 2;
            let (first, second) = batcher.lines.split_at_mut(unit);
            for (line, next) in first.iter_mut().zip(second) {
                line.steps = [next.ids[0] - line.ids[0], next.ids[1] - line.ids[1]];
            }
            batcher.lines.truncate(unit);
            stream.skip(nodes * (repeats - 2));
        }
        visit(Batch { lines: &batcher.lines, repeats, kinds: &batcher.kinds })?;
    }
}

struct Batcher<'a> {
    list: &'a LinkList<'a>,
    lines: Vec<Line>,
    kinds: IndexSet<Kind>,
    /// By class, which saves a search for nearly every line.
    last_kinds: Vec<(Rate, u32)>,
}

impl Batcher<'_> {
    fn add(&mut self, node: NodeId, links: &[Link]) {
        let (list, endpoints) = (self.list, self.list.network.members.endpoints);
        if node.0 < endpoints {
            let (id, added) = (list.rank(node.0), (list.network.classes.len(), list.injection));
            if list.scale_up == ScaleUpSwitches::Idle {
                self.push([id, endpoints + id], added, false, false);
            }
            if list.routers != Routers::None {
                self.push([id, list.first_router + id], added, false, false);
            }
        }
        let (start, mut highest) = (self.lines.len(), None);
        for link in links {
            let (ids, rate) = (list.ids(link), link.own_rate());
            // An id above all before it cannot repeat one.
            let candidates = if highest < Some(ids[1]) { self.lines.len() } else { start };
            highest = highest.max(Some(ids[1]));
            match (candidates..self.lines.len()).rfind(|&at| self.lines[at].ids[1] == ids[1]) {
                Some(at) => {
                    let (class, earlier) = self.kinds[self.lines[at].kind as usize];
                    self.lines[at] = Line {
                        kind: self.kind((class, earlier + rate)),
                        is_merged: true,
                        ..self.lines[at]
                    };
                }
                None => {
                    self.push(ids, (link.class.0 as usize, rate), link.cables > 1, link.sharers > 1)
                }
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, ids: [u32; 2], kind: Kind, is_merged: bool, is_shared: bool) {
        let kind = self.kind(kind);
        self.lines.push(Line { ids, steps: [0; 2], kind, is_merged, is_shared });
    }

    #[inline(always)]
    fn kind(&mut self, (class, rate): Kind) -> u32 {
        let last = &mut self.last_kinds[class];
        if last.0 != rate {
            *last = (rate, self.kinds.insert_full((class, rate)).0 as u32);
        }
        last.1
    }
}
