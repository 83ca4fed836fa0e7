//! The hosts of each block of leaves, with those that are off, and the places that are empty.
//!
//! Suppose that three leaves have n[01-03,05-08], n[09-12] and n[17-24]. The fullest has 8 hosts, so
//! `down=8`. The first has room for one more and skips a number, so n04 is taken to be off. The second
//! would lack half of its hosts at one end, so it is taken to be part-filled, and gets 4 slots.

use std::cmp::Reverse;

use foldhash::HashSet;
use num_integer::Integer;

use super::blocks::BlockId;
use super::columns::Columns;
use super::draft::{NicSet, Seats};
use super::fitter::Fitter;
use crate::observe::cabling::HostId;
use crate::units::{natural_order, split_number, usual};

/// A block that skips more than one number in so many does so by habit.
const HABITUAL_GAPS: u32 = 3;
/// With fewer hosts, it has no habit to go by.
const FEWEST_FOR_GAPS: u32 = 3;
/// At one end of a block, at most one host in so many is off, if the numbers go on in the next block,
const OFF_WITHIN_A_SERIES: u32 = 4;
/// or else if only other racks have those numbers.
const OFF_BY_ANALOGY: u32 = 8;

/// The hosts in the order of the leaves.
pub struct Roster {
    pub down: u32,
    pub seats: Vec<Seats>,
    /// Hosts that no dump names.
    pub inferred: Vec<String>,
}

struct Host<'a> {
    name: String,
    nics: &'a NicSet,
    /// Its links to one leaf.
    width: u32,
}

/// A block of leaves.
#[derive(Default)]
struct Row<'a> {
    hosts: Vec<Host<'a>>,
    /// The links of its fullest leaf that only unnamed adapters take.
    unnamed: u32,
    series: Option<Series<'a>>,
}

/// Most of a row's names: a prefix, and numbers of some width.
struct Series<'a> {
    prefix: String,
    digits: usize,
    /// In order, and never empty.
    numbers: Vec<u32>,
    nics: &'a NicSet,
    width: u32,
}

/// Knows which names are free.
struct Inference<'a> {
    fitter: &'a Fitter<'a>,
    inferred: HashSet<String>,
}

/// `blocks` has `None` for one that holds no host.
pub fn seat(fitter: &Fitter, blocks: &[Option<BlockId>], columns: &Columns) -> Option<Roster> {
    let row = |block: &Option<BlockId>| {
        block.map(|block| Row::new(fitter, block, columns)).unwrap_or_default()
    };
    let mut rows: Vec<Row> = blocks.iter().map(row).collect();
    let mut inference = Inference { fitter, inferred: HashSet::default() };
    let down = links_down(&rows, columns, &inference)?;
    // A number between two rows goes to the one that has fewer of the series.
    let mut shortest_first = Vec::from_iter(&mut rows);
    shortest_first.sort_by_key(|row| row.series.as_ref().map(|series| series.numbers.len()));
    for row in shortest_first {
        inference.add_hosts_that_are_off(row, down);
    }
    let mut inferred = Vec::from_iter(inference.inferred);
    inferred.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
    Some(Roster { down, seats: seats(rows, down)?, inferred })
}

/// The links down from a leaf: enough for the fullest row, and for the usual row with its gaps filled.
fn links_down(rows: &[Row], columns: &Columns, inference: &Inference) -> Option<u32> {
    let with_gaps = |row: &Row| match &row.series {
        Some(series) => row.links() + inference.gaps(row, series).len() as u32 * series.width,
        None => row.links(),
    };
    let usual_links = usual(rows.iter().filter(|row| !row.hosts.is_empty()).map(with_gaps))?;
    let fullest = rows.iter().map(|row| row.links() + row.unnamed).max()?.max(usual_links);
    if rows.len() == 1 {
        return Some(fullest);
    }
    let widths = columns.nics.values().map(|nics| nics.interfaces.len() as u32 / columns.count);
    let step = widths.fold(1, |step: u32, width| width.lcm(&step));
    Some(fullest.next_multiple_of(step))
}

/// Slots fill up each row but the last. They are as wide as the host before them.
fn seats(rows: Vec<Row>, down: u32) -> Option<Vec<Seats>> {
    let mut seats = Vec::new();
    let mut slot_width = 1;
    let last = rows.len() - 1;
    for (nth, mut row) in rows.into_iter().enumerate() {
        let room = down - row.links();
        if row.hosts.last().is_some_and(|host| !room.is_multiple_of(host.width)) {
            row.hosts.sort_by_key(|host| Reverse(host.width));
        }
        let needs_slots = room > 0 && (nth < last || row.hosts.is_empty());
        for Host { name, nics, width } in row.hosts {
            slot_width = width;
            match seats.last_mut() {
                Some(Seats::Hosts(known, names)) if known == nics => names.push(name),
                _ => seats.push(Seats::Hosts(nics.clone(), vec![name])),
            }
        }
        if !needs_slots {
            continue;
        }
        if !room.is_multiple_of(slot_width) {
            return None;
        }
        match seats.last_mut() {
            Some(Seats::Slots(slots)) => *slots += room / slot_width,
            _ => seats.push(Seats::Slots(room / slot_width)),
        }
    }
    Some(seats)
}

impl<'a> Row<'a> {
    fn new(fitter: &Fitter, block: BlockId, columns: &'a Columns) -> Self {
        let Fitter { network, facts, .. } = *fitter;
        let block = &fitter.forest.blocks[block];
        let nics_of = |host: HostId| columns.nics.get(fitter.kinds.of_host.get(&host)?);
        let mut row = Self::default();
        let mut of_majority = Vec::new();
        for &host in &block.hosts {
            let Some(nics) = nics_of(host) else { continue };
            if !facts.is_of_a_handful(host) {
                of_majority.push(row.hosts.len());
            }
            let width = nics.interfaces.len() as u32 / columns.count;
            row.hosts.push(Host { name: network[host].name.clone(), nics, width });
        }
        for &leaf in &block.switches {
            // A host that is named on one leaf may be unnamed on the next.
            let unnamed = (network[leaf].nics.len() - network.hosts_on(leaf).count()) as u32;
            let seated =
                network.hosts_on(leaf).filter(|&host| nics_of(host).is_some()).count() as u32;
            row.unnamed =
                row.unnamed.max((seated + unnamed).saturating_sub(row.links()).min(unnamed));
        }
        if facts.has_host_names && !facts.is_plan {
            row.series =
                Series::of(&Vec::from_iter(of_majority.into_iter().map(|nth| &row.hosts[nth])));
        }
        row
    }

    /// On each of its leaves.
    fn links(&self) -> u32 {
        self.hosts.iter().map(|host| host.width).sum()
    }
}

impl<'a> Series<'a> {
    fn of(hosts: &[&Host<'a>]) -> Option<Self> {
        let names = hosts.iter().map(|host| split_number(&host.name));
        let prefix = usual(names.filter(|(_, number)| number.is_some()).map(|(prefix, _)| prefix))?;
        let mut members = Vec::new();
        for &host in hosts {
            if let (stem, Some(number)) = split_number(&host.name)
                && stem == prefix
            {
                members.push((number, host));
            }
        }
        members.sort_by_key(|&(number, _)| number);
        let &(_, first) = members.first()?;
        Some(Self {
            prefix: prefix.to_owned(),
            digits: members.iter().map(|(_, host)| host.name.len() - prefix.len()).min()?,
            numbers: members.iter().map(|&(number, _)| number).collect(),
            nics: first.nics,
            width: first.width,
        })
    }

    fn name(&self, number: u32) -> String {
        format!("{}{number:0digits$}", self.prefix, digits = self.digits)
    }

    fn lowest(&self) -> u32 {
        self.numbers[0]
    }

    fn highest(&self) -> u32 {
        self.numbers[self.numbers.len() - 1]
    }
}

impl Inference<'_> {
    fn is_free(&self, series: &Series, number: u32) -> bool {
        let name = series.name(number);
        !self.fitter.facts.has_host(&name) && !self.inferred.contains(&name)
    }

    /// The numbers that a row skips, unless that is its habit.
    fn gaps(&self, row: &Row, series: &Series) -> Vec<u32> {
        let present = series.numbers.len() as u32;
        let skipped = (series.highest() - series.lowest()).saturating_sub(present - 1);
        if present < FEWEST_FOR_GAPS || skipped > row.unnamed + present.div_ceil(HABITUAL_GAPS) {
            return Vec::new();
        }
        (series.lowest()..series.highest()).filter(|&number| self.is_free(series, number)).collect()
    }

    /// Adds the hosts that the numbering implies, as far as the row has room.
    fn add_hosts_that_are_off(&mut self, row: &mut Row, down: u32) {
        let Some(series) = row.series.take() else { return };
        let mut added = self.gaps(row, &series);
        let places = down / series.width;
        let room = ((down - row.links()) / series.width) as usize;
        if added.len() > room {
            return;
        }
        let unnamed = (row.unnamed / series.width) as usize;
        let reach = 2 * room + 1;

        let below: Vec<u32> = (0..series.lowest()).rev().take(reach).collect();
        let room_left = room - added.len();
        let unnamed_left = unnamed.saturating_sub(added.len());
        added.extend(self.at_one_end(&series, &below, room_left, places, unnamed_left));

        let above: Vec<u32> = (series.highest().saturating_add(1)..u32::MAX).take(reach).collect();
        let room_left = room - added.len();
        let unnamed_left = unnamed.saturating_sub(added.len());
        let mut at_top = self.at_one_end(&series, &above, room_left, places, unnamed_left);
        // Past the last host of all, or where nothing is implied, only an unnamed adapter shows a host.
        let is_last = self.fitter.facts.numbering.is_last(&series.name(series.highest()));
        if is_last || at_top.len() < unnamed_left {
            let free = above.into_iter().take_while(|&number| self.is_free(&series, number));
            at_top = free.take(unnamed_left.min(room_left)).collect();
        }
        for number in added.into_iter().chain(at_top) {
            let name = series.name(number);
            self.inferred.insert(name.clone());
            row.hosts.push(Host { name, nics: series.nics, width: series.width });
        }
        row.hosts.sort_by(|a, b| natural_order(&a.name).cmp(&natural_order(&b.name)));
    }

    /// `beyond` leads away from the series. The row has `room` of its `places` free, of which unnamed
    /// adapters take some.
    fn at_one_end(
        &self,
        series: &Series,
        beyond: &[u32],
        room: usize,
        places: u32,
        unnamed: usize,
    ) -> Vec<u32> {
        let numbering = &self.fitter.facts.numbering;
        let goes_on = beyond.iter().any(|&number| numbering.has(&series.prefix, number));
        let is_implied = |&number: &u32| {
            self.is_free(series, number) && (goes_on || numbering.is_common(&series.prefix, number))
        };
        let implied: Vec<u32> = beyond.iter().copied().take_while(is_implied).take(room).collect();
        let share = if goes_on { OFF_WITHIN_A_SERIES } else { OFF_BY_ANALOGY };
        let most = unnamed + (places / share).max(1) as usize;
        if implied.len() <= most { implied } else { Vec::new() }
    }
}
