//! The hosts of each block of leaves, with those that are off, and the places that are empty.

use foldhash::HashSet;
use num_integer::Integer;

use super::columns::Columns;
use super::draft::{Seats, System};
use super::fitter::Fitter;
use crate::units::{natural_order, split_number, usual};

/// The hosts in the order of the leaves.
pub struct Roster {
    pub down: u32,
    pub seats: Vec<Seats>,
    /// Hosts that no dump names.
    pub inferred: Vec<String>,
}

struct Row<'a> {
    hosts: Vec<(String, &'a System)>,
    /// On its fullest leaf.
    nameless: u32,
}

/// Most of a row's names: a prefix, and numbers of some width.
struct Series<'a> {
    prefix: String,
    width: usize,
    numbers: Vec<u32>,
    system: &'a System,
}

impl Series<'_> {
    fn name(&self, number: u32) -> String {
        format!("{}{number:0width$}", self.prefix, width = self.width)
    }
}

struct Seater<'a> {
    fitter: &'a Fitter<'a>,
    columns: u32,
    inferred: HashSet<String>,
}

/// `blocks` has `None` for one that holds no host.
pub fn seat(fitter: &Fitter, blocks: &[Option<usize>], columns: &Columns) -> Option<Roster> {
    let row = |block: &Option<usize>| {
        let block = block.map(|block| &fitter.forest.blocks[block]);
        let member = |&host: &usize| {
            Some((
                fitter.site.hosts[host].name.clone(),
                columns.systems.get(&fitter.kinds.of_host[host]?)?,
            ))
        };
        let leaves =
            block.iter().flat_map(|block| &block.switches).map(|&leaf| &fitter.site.switches[leaf]);
        let hosts: Vec<_> =
            block.iter().flat_map(|block| &block.hosts).filter_map(member).collect();
        // A host that is named on one leaf may be nameless on the next.
        let present = |leaf: &super::site::Switch| {
            leaf.hosts.iter().filter(|&host| member(host).is_some()).count() as u32 + leaf.nameless
        };
        let lanes: u32 =
            hosts.iter().map(|host| host.1.interfaces.len() as u32 / columns.count).sum();
        let nameless = leaves
            .map(|leaf| present(leaf).saturating_sub(lanes).min(leaf.nameless))
            .max()
            .unwrap_or(0);
        Row { hosts, nameless }
    };
    let mut rows: Vec<Row> = blocks.iter().map(row).collect();
    let mut seater = Seater { fitter, columns: columns.count, inferred: HashSet::default() };
    let with_gaps = rows.iter().filter(|row| !row.hosts.is_empty()).map(|row| {
        seater.lanes(row)
            + seater.series(row).map_or(0, |series| {
                seater.gaps(row, &series).len() as u32 * seater.width(series.system)
            })
    });
    let fullest =
        rows.iter().map(|row| seater.lanes(row) + row.nameless).max()?.max(usual(with_gaps)?);
    let step = columns.systems.values().fold(1, |step, system| seater.width(system).lcm(&step));
    let down = if rows.len() == 1 { fullest } else { fullest.next_multiple_of(step) };
    rows.iter_mut().for_each(|row| seater.fill(row, down));

    let (mut seats, mut last_width, count) = (Vec::new(), 1, rows.len());
    for (nth, mut row) in rows.into_iter().enumerate() {
        let room = down - seater.lanes(&row);
        if row.hosts.last().is_some_and(|last| !room.is_multiple_of(seater.width(last.1))) {
            row.hosts.sort_by_key(|host| std::cmp::Reverse(seater.width(host.1)));
        }
        let needs_slots = nth + 1 < count || row.hosts.is_empty();
        for (name, system) in row.hosts {
            last_width = seater.width(system);
            match seats.last_mut() {
                Some(Seats::Hosts(known, names)) if known == system => names.push(name),
                _ => seats.push(Seats::Hosts(system.clone(), vec![name])),
            }
        }
        match seats.last_mut() {
            _ if room == 0 || !needs_slots => {}
            _ if !room.is_multiple_of(last_width) => return None,
            Some(Seats::Slots(slots)) => *slots += room / last_width,
            _ => seats.push(Seats::Slots(room / last_width)),
        }
    }
    let mut inferred = Vec::from_iter(seater.inferred);
    inferred.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
    Some(Roster { down, seats, inferred })
}

impl Seater<'_> {
    /// The links of such a host to one leaf.
    fn width(&self, system: &System) -> u32 {
        system.interfaces.len() as u32 / self.columns
    }

    fn lanes(&self, row: &Row) -> u32 {
        row.hosts.iter().map(|host| self.width(host.1)).sum()
    }

    fn series<'r>(&self, row: &Row<'r>) -> Option<Series<'r>> {
        let numbered = || {
            row.hosts.iter().filter_map(|(name, system)| {
                Some((split_number(name).0, split_number(name).1?, name, *system))
            })
        };
        let prefix =
            usual(numbered().map(|host| host.0)).filter(|_| self.fitter.site.has_host_names)?;
        let own = || numbered().filter(move |host| host.0 == prefix);
        let mut numbers: Vec<u32> = own().map(|host| host.1).collect();
        numbers.sort_unstable();
        let width = own().map(|host| host.2.len() - prefix.len()).min()?;
        Some(Series { prefix: prefix.to_owned(), width, numbers, system: own().next()?.3 })
    }

    fn is_free(&self, name: &str) -> bool {
        !self.fitter.site.has_host(name) && !self.inferred.contains(name)
    }

    /// The numbers that a row skips, unless it skips so many that this is its habit.
    fn gaps(&self, row: &Row, series: &Series) -> Vec<u32> {
        let (low, high, present) = (
            series.numbers[0],
            series.numbers[series.numbers.len() - 1],
            series.numbers.len() as u32,
        );
        if (high - low).saturating_sub(present - 1) > row.nameless + present.div_ceil(3)
            || present < 3
        {
            return Vec::new();
        }
        (low..high).filter(|&number| self.is_free(&series.name(number))).collect()
    }

    /// Adds the hosts that the numbering implies, as far as the row has room. A row that lacks over
    /// a quarter of its hosts at one end is taken to be part-filled.
    fn fill(&mut self, row: &mut Row, down: u32) {
        let Some(series) = self.series(row) else { return };
        let (width, numbering) = (self.width(series.system), &self.fitter.numbering);
        let (mut added, room) = (self.gaps(row, &series), (down - self.lanes(row)) / width);
        let Some(room) = room.checked_sub(added.len() as u32) else { return };
        let nameless = (row.nameless / width).saturating_sub(added.len() as u32);
        let most = (nameless + (down / width / 4).max(1)) as usize;
        let (low, high) = (series.numbers[0], series.numbers[series.numbers.len() - 1]);
        let (is_free, reach) =
            (|number: u32| self.is_free(&series.name(number)), 2 * room as usize + 1);
        let is_implied = |number: u32, beyond: &mut dyn Iterator<Item = u32>| {
            numbering.implies(&series.prefix, number, beyond.take(reach))
        };
        let below = (0..low)
            .rev()
            .take_while(|&number| is_free(number) && is_implied(number, &mut (0..=number).rev()));
        let below = Some(Vec::from_iter(below.take(room as usize)))
            .filter(|end| end.len() <= most)
            .unwrap_or_default();
        let is_seen = |number: u32| number - high + below.len() as u32 <= nameless;
        let above = (high.saturating_add(1)..u32::MAX).take_while(|&number| {
            is_free(number) && (is_seen(number) || is_implied(number, &mut (number..u32::MAX)))
        });
        let above = Some(Vec::from_iter(above.take(room as usize - below.len())))
            .filter(|end| end.len() <= most)
            .unwrap_or_default();
        added.extend(below.into_iter().chain(above));
        self.inferred.extend(added.iter().map(|&number| series.name(number)));
        row.hosts.extend(added.iter().map(|&number| (series.name(number), series.system)));
        row.hosts.sort_by(|a, b| natural_order(&a.0).cmp(&natural_order(&b.0)));
    }
}
