//! `iblinkinfo`: a heading for each node and a line for each of its ports, or with `-l` only lines.
//!
//! ```text
//! Switch: 0x0000000000200000 leaf1:
//!     1    3[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>    4    1[  ] "n3 HCA-1" ( )
//! ```
//!
//! Without `-l` a line gives no GUID for the far end, so the far end is the line that mirrors it.

use foldhash::{HashMap, HashSet};

use super::Line;
use super::port_lines::{self, ADAPTER, PortLine, ROUTER, SWITCH, Side};
use crate::diagnostic::words;
use crate::observe::cabling::dump::{Dump, Malformed};
use crate::units::Rate;

const MOST_PORTS_OF_AN_ADAPTER: u32 = 2;

/// A port as both ends of its cable give it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address<'a> {
    description: &'a str,
    lid: &'a str,
    port: u32,
}

struct Row<'a> {
    line: usize,
    /// `None` with `-l`.
    letter: Option<char>,
    guid: &'a str,
    near: Address<'a>,
    far: Option<Address<'a>>,
    far_guid: Option<&'a str>,
    rate: Option<Rate>,
    /// Whether a subnet manager has let it carry traffic.
    is_active: bool,
}

#[derive(Clone, Copy)]
struct Heading<'a> {
    letter: char,
    /// Only a switch has it here.
    guid: &'a str,
    description: &'a str,
}

impl Address<'_> {
    fn is_of_a_switch(&self) -> bool {
        self.port > MOST_PORTS_OF_AN_ADAPTER || self.description.starts_with("MF0;")
    }
}

pub fn starts(line: &str) -> bool {
    heading(line).is_some() || line.contains("] ==(")
}

pub fn parse<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Dump, Malformed> {
    let mut rows = Vec::new();
    let mut current = None;
    for (line, content) in lines {
        if let Some(row) = row(line, content, current) {
            rows.push(row);
        } else if let Some(heading) = heading(content) {
            current = Some(heading);
        } else {
            let content = words::quote(content);
            return Malformed::at(line, format!("{content} is not a whole line of `iblinkinfo`"));
        }
    }
    let mut dump = port_lines::pair(find_far_ends(&rows)?)?;
    let mut idle = rows.iter().filter(|row| row.far.is_some() && !row.is_active);
    if let Some(first) = idle.next() {
        let ports = words::count(1 + idle.count() as u64, "port");
        dump.caveat = Some(format!(
            "has {ports} up but not Active, as on line {}: no subnet manager lets those carry traffic yet",
            first.line
        ));
    }
    Ok(dump)
}

fn find_far_ends<'a>(rows: &[Row<'a>]) -> Result<Vec<PortLine<'a>>, Malformed> {
    let mut first_port_of = HashMap::default();
    let mut switches = HashSet::default();
    let mut mirrors = HashMap::<_, Vec<&Row>>::default();
    for row in rows {
        for (guid, address) in row.far_guid.zip(row.far).into_iter().chain([(row.guid, row.near)]) {
            // Each port of an adapter has a GUID, and all those of a switch share one.
            if *first_port_of.entry(guid).or_insert(address.port) != address.port
                || address.is_of_a_switch()
            {
                switches.insert(guid);
            }
        }
        mirrors.entry((row.far, Some(row.near))).or_default().push(row);
    }
    let letter_of = |guid| if switches.contains(guid) { SWITCH } else { ADAPTER };
    let side =
        |letter, guid, Address { description, port, .. }| Side { letter, guid, port, description };
    let near_side =
        |row: &Row<'a>| side(row.letter.unwrap_or(letter_of(row.guid)), row.guid, row.near);
    let lists_adapters = rows.iter().any(|row| near_side(row).letter == ADAPTER);
    let mut lines = Vec::new();
    for row in rows {
        let mirrors = mirrors.get(&(Some(row.near), row.far)).map_or(&[][..], Vec::as_slice);
        let far = match (row.far, row.far_guid, mirrors) {
            (None, ..) => None,
            // With `--switches-only`, an adapter has no line.
            (Some(far), guid, [])
                if !lists_adapters
                    && !far.is_of_a_switch()
                    && guid.is_none_or(|guid| letter_of(guid) == ADAPTER) =>
            {
                Some(side(ADAPTER, "", far))
            }
            (Some(far), Some(guid), _) => Some(side(letter_of(guid), guid, far)),
            (Some(_), None, [mirror]) => Some(near_side(mirror)),
            (Some(far), None, []) => {
                let far = words::quote(far.description);
                let cause = format!("the dump is cut off: it has no line of {far}");
                return Malformed::at(row.line, cause);
            }
            (Some(_), None, _) => {
                let cause = "several ports have the name and the LID of this one: add `-l`";
                return Malformed::at(row.line, cause);
            }
        };
        lines.push(PortLine { line: row.line, near: near_side(row), far, rate: row.rate });
    }
    Ok(lines)
}

/// `Switch: 0x0000000000200000 leaf1:` or `CA: n3 HCA-1:`
fn heading(line: &str) -> Option<Heading<'_>> {
    let (kind, rest) = line.strip_suffix(':')?.split_once(' ')?;
    match kind {
        "CA:" => Some(Heading { letter: ADAPTER, guid: "", description: rest.trim() }),
        "Router:" => Some(Heading { letter: ROUTER, guid: "", description: rest.trim() }),
        "Switch:" | "Switch" => {
            let (guid, description) = rest.strip_prefix("0x")?.split_once(' ')?;
            Some(Heading { letter: SWITCH, guid, description: description.trim() })
        }
        _ => None,
    }
}

fn row<'a>(line: usize, text: &'a str, heading: Option<Heading<'a>>) -> Option<Row<'a>> {
    let (near, rest) = text.split_once("==(")?;
    let (state, far) = rest.split_once(")==>")?;
    let (guid, description, numbers) = match (quoted(near), heading) {
        (Some((before, description, after)), _) => (guid_in(before)?, description, after),
        (None, Some(heading)) => (guid_in(near).unwrap_or(heading.guid), heading.description, near),
        (None, None) => return None,
    };
    let (far_numbers, far_description, _) = quoted(far).filter(|(.., end)| end.ends_with(')'))?;
    let is_up = state.contains("LinkUp") && !state.contains("Down");
    Some(Row {
        line,
        letter: heading.map(|heading| heading.letter),
        guid,
        near: address(description, numbers)?,
        far: if is_up { address(far_description, far_numbers) } else { None },
        far_guid: guid_in(far_numbers),
        rate: rate(state),
        is_active: state.contains("Active"),
    })
}

/// The text before, between and after the outermost quotes.
fn quoted(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once('"')?;
    let (between, after) = rest.rsplit_once('"')?;
    Some((before, between.trim(), after))
}

fn guid_in(text: &str) -> Option<&str> {
    text.split_whitespace().next()?.strip_prefix("0x")
}

/// `numbers` ends like `4    1[  ]`.
fn address<'a>(description: &'a str, numbers: &'a str) -> Option<Address<'a>> {
    let mut words = numbers.split_once('[')?.0.split_whitespace().rev();
    let port = words.next()?.parse().ok().filter(|&port| port > 0)?;
    Some(Address { description, lid: words.next()?, port })
}

/// From ` 4X  25.78125 Gbps Active/  LinkUp`.
fn rate(state: &str) -> Option<Rate> {
    let mut words = state.split_whitespace();
    let width = words.next()?.strip_suffix('X')?;
    let gigabits = words.next()?.split('.').next()?;
    super::rate(width, |known| known.signalling == gigabits)
}
