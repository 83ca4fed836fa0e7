//! The lines of a link list, in batches. Where a fabric repeats a pattern, one batch stands for all
//! its repeats, so that the work for each line is little more than writing it.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::batch::{Batch, Line, LineKind, Recording};
use super::link_list::{LinkList, Routers, ScaleUpSwitches};
use crate::emit::chunks::{Chunks, Padded, Piece};
use crate::topology::{DeviceId, Link, LinkClass, Repetition, Step, View};
use crate::units::Rate;

/// The most lines kept from one pass to the next: 4 MiB with their batches.
const KEPT_LINES: usize = 1 << 17;
/// From so many repeats on, it pays to spell the unchanging end of a line only once.
const MANY_REPEATS: u32 = 8;

// An id has at most eight digits: there are four kinds of node, each within the count limit.
const _: () = assert!(4 * crate::limits::COUNT < crate::emit::digits::END);

pub fn for_each_batch<E>(
    list: &LinkList,
    mut visit: impl FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    if let Some(Recording { lines, batches, kinds }) = list.recording.get() {
        let mut rest = &lines[..];
        return batches.iter().try_for_each(|&(length, repeats)| {
            let lines = rest.split_off(..length as usize).expect("the lengths add up");
            visit(Batch { lines, repeats, kinds })
        });
    }
    let mut recording = Some(Recording::default());
    let kinds = expand(list, |batch| {
        recording.take_if(|kept| kept.lines.len() + batch.lines.len() > KEPT_LINES);
        if let Some(kept) = &mut recording
            && !batch.lines.is_empty()
        {
            kept.lines.extend(batch.lines);
            kept.batches.push((batch.lines.len() as u32, batch.repeats));
        }
        visit(batch)
    })?;
    if let Some(recording) = recording {
        list.recording.get_or_init(|| Recording { kinds, ..recording });
    }
    Ok(())
}

/// Spells what follows the ids of a line. Links that only the file has are of no class.
type TailWriter<'a> = &'a dyn Fn(Option<&LinkClass>, Rate) -> String;

impl LinkList<'_> {
    /// Writes the line of switch ids and the links. `tail` is asked once for each kind of line.
    pub fn write_body(&self, out: &mut dyn Write, tail: TailWriter) -> io::Result<()> {
        let mut out = Chunks::new(out);
        for id in self.topology.members.endpoints..self.nodes {
            out.push_number(id);
            out.push(" ");
            out.end_item()?;
        }
        out.push("\n");

        let mut tails = Vec::new();
        for_each_batch(self, |batch| {
            while let Some(&LineKind { class, rate }) = batch.kinds.get_index(tails.len()) {
                let text = tail(self.topology.classes.get(class), rate);
                tails.push(Piece::new(&format!(" {text}\n")));
            }
            write_batch(&mut out, &batch, &tails)
        })?;
        out.finish()
    }
}

/// `tails` has what follows the second id, by kind of line.
///
/// Nearly all the time of a large build goes here, so spelled text is used again: the first id while
/// it stays the same, and the rest of each line whose second id does not advance.
fn write_batch(out: &mut Chunks, batch: &Batch, tails: &[Piece]) -> io::Result<()> {
    let Batch { lines, repeats, .. } = *batch;
    let has_fixed_end = |line: &Line| line.steps[1] == 0;
    let fixed_end = |line: &Line| {
        if has_fixed_end(line) { tails[line.kind as usize].after_number(line.ids[1]) } else { None }
    };
    let mut fixed_ends = Vec::new();
    if repeats >= MANY_REPEATS && lines.iter().any(has_fixed_end) {
        fixed_ends.extend(lines.iter().map(fixed_end));
    }

    let mut spelled_id = 0;
    let mut digits = Padded::digits(spelled_id);
    for repeat in 0..repeats {
        for (index, line) in lines.iter().enumerate() {
            let first_id = line.ids[0] + repeat * line.steps[0];
            if first_id != spelled_id {
                spelled_id = first_id;
                digits = Padded::digits(first_id);
            }
            out.push_padded(&digits);
            if let Some(Some(end)) = fixed_ends.get(index) {
                out.push_padded(end);
            } else {
                out.push(" ");
                out.push_padded(&Padded::digits(line.ids[1] + repeat * line.steps[1]));
                out.push_piece(&tails[line.kind as usize]);
            }
            out.end_item()?;
        }
    }
    Ok(())
}

fn expand<E>(
    list: &LinkList,
    mut visit: impl FnMut(Batch) -> Result<(), E>,
) -> Result<IndexSet<LineKind>, E> {
    let last_kinds = vec![(Rate(0), 0); list.topology.classes.len() + 1];
    let mut batcher = Batcher { list, lines: Vec::new(), kinds: IndexSet::new(), last_kinds };
    let mut stream = list.topology.stream(View::Running).for_each_sharer();
    loop {
        batcher.lines.clear();
        if let Some(Repetition { devices, repeats: repeats @ 3.. }) = stream.repetition() {
            // Two units of a pattern show how it advances.
            for _ in 0..2 * devices {
                let step = stream.next_device().expect("a repetition lies within the stream");
                batcher.add(step.device, step.links);
            }
            stream.skip(devices * (repeats - 2));
            visit(batcher.fold(repeats))?;
            continue;
        }
        let Some(Step { device: node, mut links, .. }) = stream.next_device() else {
            for &ids in &list.relays {
                batcher.push(ids, batcher.added_kind());
            }
            visit(batcher.batch(1))?;
            return Ok(batcher.kinds);
        };
        if node < list.topology.members.first_switch() || !links.is_sorted_by(|a, b| a.to < b.to) {
            batcher.add(node, links);
            visit(batcher.batch(1))?;
            continue;
        }
        // No two of this switch's links merge, so each even run of them is a pattern of one line.
        while let Some(run) = links.split_off(..even_run(links)).filter(|run| !run.is_empty()) {
            batcher.lines.clear();
            batcher.add(node, &run[..run.len().min(2)]);
            visit(if run.len() > 1 { batcher.fold(run.len() as u32) } else { batcher.batch(1) })?;
        }
    }
}

/// How many links, from the first on, are alike and lead to evenly spaced nodes.
fn even_run(links: &[Link]) -> usize {
    let [first, second, ..] = links else { return links.len() };
    let step = |a: &Link, b: &Link| b.to.0 - a.to.0;
    let kind = |link: &Link| (link.class, link.rate, link.cables);
    let goes_on = |pair: &&[Link]| {
        step(&pair[0], &pair[1]) == step(first, second) && kind(&pair[1]) == kind(first)
    };
    1 + links.windows(2).take_while(goes_on).count()
}

struct Batcher<'a> {
    list: &'a LinkList<'a>,
    lines: Vec<Line>,
    kinds: IndexSet<LineKind>,
    /// By class, which saves a search for nearly every line.
    last_kinds: Vec<(Rate, u32)>,
}

impl Batcher<'_> {
    fn batch(&self, repeats: u32) -> Batch<'_> {
        Batch { lines: &self.lines, repeats, kinds: &self.kinds }
    }

    /// That of a link that only the file has.
    fn added_kind(&self) -> LineKind {
        LineKind { class: self.list.topology.classes.len(), rate: self.list.injection }
    }

    /// The pattern whose first two units are the lines.
    fn fold(&mut self, repeats: u32) -> Batch<'_> {
        let unit = self.lines.len() / 2;
        let (first, second) = self.lines.split_at_mut(unit);
        for (line, next) in first.iter_mut().zip(second) {
            line.steps = [next.ids[0] - line.ids[0], next.ids[1] - line.ids[1]];
        }
        self.lines.truncate(unit);
        self.batch(repeats)
    }

    fn add(&mut self, node: DeviceId, links: &[Link]) {
        let (list, endpoints) = (self.list, self.list.topology.members.endpoints);
        if node.0 < endpoints {
            let id = list.rank(node.0);
            let added = self.added_kind();
            if list.scale_up == ScaleUpSwitches::Idle {
                self.push([id, endpoints + id], added);
            }
            for place in 0..list.chain_length() {
                let is_to_router = place == 0 && list.routers != Routers::None;
                let rate = if is_to_router { list.injection } else { list.fabric_injection };
                let ids = [list.in_chain(id, place), list.in_chain(id, place + 1)];
                self.push(ids, LineKind { rate, ..added });
            }
        }
        let (start, mut highest) = (self.lines.len(), None);
        for link in links {
            let (ids, rate) = (list.ids(link), link.own_rate());
            // Both levels of a domain's switches have been merged.
            if ids[0] == ids[1] {
                continue;
            }
            // An id above all before it cannot repeat one.
            let candidates = if highest < Some(ids[1]) { self.lines.len() } else { start };
            highest = highest.max(Some(ids[1]));
            match (candidates..self.lines.len()).rfind(|&at| self.lines[at].ids[1] == ids[1]) {
                Some(at) => {
                    let earlier = self.kinds[self.lines[at].kind as usize];
                    self.lines[at].kind =
                        self.kind(LineKind { rate: earlier.rate + rate, ..earlier });
                    self.lines[at].is_merged = true;
                }
                None => {
                    let line = self.push(ids, LineKind { class: link.class.index(), rate });
                    line.is_merged = link.cables > 1;
                    line.is_shared = link.sharers > 1;
                }
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, ids: [u32; 2], kind: LineKind) -> &mut Line {
        let kind = self.kind(kind);
        self.lines.push_mut(Line { ids, steps: [0; 2], kind, is_merged: false, is_shared: false })
    }

    #[inline(always)]
    fn kind(&mut self, kind @ LineKind { class, rate }: LineKind) -> u32 {
        let last = &mut self.last_kinds[class];
        if last.0 != rate {
            *last = (rate, self.kinds.insert_full(kind).0 as u32);
        }
        last.1
    }
}
