//! Reads and checks a SimAI or ASTRA-sim ns-3 link list. The simulators check none of this.

use std::collections::hash_map::{Entry, HashMap};

use indexmap::IndexSet;

use super::spelling;
use crate::diagnostic::{Diagnostic, FileId, Sink, Span, words};
use crate::limits;
use crate::model::LinkQuality;
use crate::plan::ListedLink;
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkKind {
    pub rate: Rate,
    pub quality: LinkQuality,
}

/// From a SimAI header.
pub struct Servers {
    pub gpus_each: u32,
    /// Of all the servers.
    pub nvswitches: u32,
    pub gpu_type: String,
}

pub struct LinkList {
    pub header: Span,
    pub nodes: u32,
    pub endpoints: u32,
    pub servers: Option<Servers>,
    /// In the order of the file.
    pub kinds: IndexSet<LinkKind>,
    /// Sorted by their ends.
    pub links: Vec<ListedLink>,
    /// For each node, where the file does not number them endpoints first, then NVSwitches.
    pub ids_in_file: Option<Vec<u32>>,
}

impl LinkList {
    pub fn id_in_file(&self, id: u32) -> u32 {
        self.ids_in_file.as_ref().map_or(id, |ids| ids[id as usize])
    }

    fn renumber(&mut self, switches: &IndexSet<u32>) {
        let endpoints = (0..self.nodes).filter(|id| !switches.contains(id));
        let mut ids: Vec<u32> = endpoints.chain(switches.iter().copied()).collect();
        let (nvswitches, others) =
            ids[self.endpoints as usize..].split_at_mut(self.nvswitches() as usize);
        nvswitches.sort_unstable();
        others.sort_unstable();
        if ids.is_sorted() {
            return;
        }
        let mut new_ids = vec![0; ids.len()];
        for (new, &old) in (0..).zip(&ids) {
            new_ids[old as usize] = new;
        }
        for link in &mut self.links {
            let [a, b] = [link.from, link.to].map(|old| new_ids[old as usize]);
            (link.from, link.to) = (a.min(b), a.max(b));
        }
        self.ids_in_file = Some(ids);
    }

    pub fn nvswitches(&self) -> u32 {
        self.servers.as_ref().map_or(0, |servers| servers.nvswitches)
    }
}

impl LinkKind {
    pub fn of(link: &ListedLink) -> Self {
        Self { rate: link.rate, quality: link.quality }
    }
}

type Line<'a> = (Span, Vec<&'a str>);

fn malformed(span: Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("import::link-list", message).at(span).help(help)
}

pub fn parse(file: FileId, text: &str, sink: &Sink) -> Option<LinkList> {
    let mut start = 0;
    let lines = text.split_inclusive(['\n', '\r']).map(|line| {
        start += line.len();
        let span = Span::new(file, start - line.len()..start - line.len() + line.trim_end().len());
        (span, line.split_whitespace().take(limits::LISTED as usize + 1).collect::<Vec<_>>())
    });
    let mut lines = lines.filter(|(_, words)| !words.is_empty());
    let first = lines.next().unwrap_or((Span::new(file, 0..0), Vec::new()));
    let (mut list, declared) = sink.accept(header(&first))?;
    let switches = sink.accept(switch_ids(&list, &mut lines))?;

    let mut sites = HashMap::new();
    let mut spellings = HashMap::new();
    let mut found = 0u64;
    let mut errors = 0;
    let mut first_note = None;
    for line in lines {
        // The simulators stop at the declared count, so notes may follow. A further link is a slip.
        if found >= u64::from(declared) && !is_like_a_link(&line.1) {
            first_note.get_or_insert(line.0);
            continue;
        }
        found += 1;
        let link = link(&line, &mut list, &mut spellings).and_then(|link| {
            let Some(first) = sites.insert((link.from, link.to), line.0) else { return Ok(link) };
            let what = format!("the link between {} and {}", link.from, link.to);
            let help = "only the last would carry traffic; list it once, with the summed rate";
            Err(Diagnostic::repeated("graph::duplicate", &what, first, line.0).help(help))
        });
        errors += usize::from(link.is_err());
        list.links.extend(sink.accept(link));
        if errors > limits::DIAGNOSTICS {
            return None;
        }
    }
    if found != u64::from(declared) {
        let effect =
            if found > declared.into() { "drops the last links in silence" } else { "aborts" };
        let message =
            format!("the header's link count is wrong: {declared} declared, {found} found");
        let error =
            malformed(list.header, message, format!("the simulator {effect}; write {found}"));
        return sink.accept(Err(error.number("declared", declared).number("found", found)));
    }
    if let Some(span) = first_note {
        let message = "the text after the last link is left out, as in the simulators";
        sink.report(Diagnostic::note("import::link-list", message).at(span));
    }
    if list.servers.is_none() && first.1.len() > 3 {
        let message =
            "the header's further numbers are left out: the links tell the leaves and the rates";
        sink.report(Diagnostic::note("import::link-list", message).at(list.header));
    }
    list.renumber(&switches);
    list.links.sort_unstable_by_key(|link| (link.from, link.to));
    (errors == 0).then_some(list)
}

/// Two ids, and then a number with or without a unit.
fn is_like_a_link(words: &[&str]) -> bool {
    let [a, b, rate, ..] = words else { return false };
    a.parse::<u32>().is_ok()
        && b.parse::<u32>().is_ok()
        && rate.starts_with(|c: char| c.is_ascii_digit())
}

/// The list without its links, and how many it declares.
fn header((span, words): &Line) -> Result<(LinkList, u32), Diagnostic> {
    let numbers: Vec<u32> = words.iter().take(5).map_while(|word| word.parse().ok()).collect();
    let is_rate = |word: &str| spelling::bits_per_second(word).is_some();
    let (nodes, switches, links, servers) = match (&numbers[..], &words[..]) {
        (&[nodes, switches, links], [_, _, _]) => (nodes, switches, links, None),
        // The forks ns3-datacenter and Reverie count the leaves too, and the second adds two rates.
        (&[nodes, switches, _, links], [_, _, _, _]) => (nodes, switches, links, None),
        (&[nodes, switches, _, links, ..], [_, _, _, _, down, up])
            if is_rate(down) && is_rate(up) =>
        {
            (nodes, switches, links, None)
        }
        (&[nodes, gpus_each, nvswitches, switches, links], [_, _, _, _, _, gpu]) => {
            let servers = Servers { gpus_each, nvswitches, gpu_type: gpu.to_string() };
            (nodes, switches.saturating_add(nvswitches), links, Some(servers))
        }
        _ => {
            let help = "SimAI's is `nodes gpus-per-server nvswitches switches links gpu-type`, and \
                        ASTRA-sim's `nodes switches links`; neither takes comments";
            return Err(malformed(*span, "this is not the header of a link list", help));
        }
    };
    if nodes > limits::LISTED || switches >= nodes {
        let help =
            format!("give up to {} nodes, of which at least one is no switch", limits::LISTED);
        let message = format!("the header has {nodes} nodes and {switches} switches");
        return Err(malformed(*span, message, help));
    }
    let endpoints = nodes - switches;
    if let Some(Servers { gpus_each, .. }) = servers
        && !endpoints.is_multiple_of(gpus_each)
    {
        let message = format!("{endpoints} GPUs do not fill servers of {gpus_each}");
        let help = "SimAI crashes on that; GPUs are the nodes less all switches";
        return Err(malformed(*span, message, help));
    }
    let list = LinkList {
        header: *span,
        nodes,
        endpoints,
        servers,
        kinds: IndexSet::new(),
        links: Vec::new(),
        ids_in_file: None,
    };
    Ok((list, links))
}

/// In the order of the file, which has the NVSwitches first.
fn switch_ids<'a>(
    list: &LinkList,
    lines: &mut impl Iterator<Item = Line<'a>>,
) -> Result<IndexSet<u32>, Diagnostic> {
    let (count, last) = ((list.nodes - list.endpoints) as usize, list.nodes - 1);
    let help = format!(
        "after the header, list {count} different ids up to {last}: the NVSwitches, then the other switches"
    );
    let mut ids = IndexSet::new();
    while ids.len() < count {
        let missing = || malformed(list.header, "the switch ids are missing", &help);
        let (span, words) = lines.next().ok_or_else(missing)?;
        for word in words {
            let id = word.parse().ok().filter(|&id| id <= last && ids.len() < count);
            if !id.is_some_and(|id| ids.insert(id)) {
                let message =
                    format!("{} is not the switch id that is due here", words::quote(word));
                return Err(malformed(span, message, help));
            }
        }
    }
    Ok(ids)
}

fn link<'a>(
    (span, words): &Line<'a>,
    list: &mut LinkList,
    spellings: &mut HashMap<[&'a str; 3], LinkKind>,
) -> Result<ListedLink, Diagnostic> {
    let &[a, b, rate, delay, errors] = &words[..] else {
        let help =
            "write `a b rate delay error-rate`, as in `0 8 400Gbps 500ns 0`, with no comment";
        let message = format!("a link has 5 fields, and this line has {}", words.len());
        return Err(malformed(*span, message, help));
    };
    let node = |word: &str| {
        let help = format!("the header gives nodes 0 to {}", list.nodes - 1);
        word.parse().ok().filter(|id| *id < list.nodes).ok_or_else(|| {
            malformed(*span, format!("there is no node {}", words::quote(word)), help)
        })
    };
    let (a, b): (u32, u32) = (node(a)?, node(b)?);
    if a == b {
        return Err(crate::model::bad_pair(&a.to_string(), "", *span, None));
    }
    let LinkKind { rate, quality } = match spellings.entry([rate, delay, errors]) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => {
            let kind = link_kind(rate, delay, errors).map_err(|error| error.at(*span))?;
            list.kinds.insert(kind);
            *new.insert(kind)
        }
    };
    Ok(ListedLink { from: a.min(b), to: a.max(b), rate, quality })
}

fn link_kind(rate: &str, delay: &str, errors: &str) -> Result<LinkKind, Diagnostic> {
    let bare = spelling::bits_per_second(rate);
    let rate = bare.map_or_else(|| spelling::check_rate("the rate", rate), Ok)?;
    let latency = Some(spelling::check_time("the delay", delay)?);
    let error_rate = spelling::check_probability("the error rate", errors)?;
    Ok(LinkKind { rate, quality: LinkQuality { latency, error_rate } })
}
