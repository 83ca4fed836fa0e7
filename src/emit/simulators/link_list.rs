//! The link list that SimAI and ASTRA-sim's ns-3 backend both read.
//!
//! Their readers keep only the last link of a pair, know no NICs, and never forward through an
//! endpoint. So parallel links are merged, a shared NIC's rate is split, and where endpoints must
//! forward, each gets a switch of its own: its router.

use std::io::{self, Write};

use super::latency;
use crate::plan::{Link, LinkClass, Network, NodeId, View};
use crate::units::{Number, Rate, decimal};

/// What becomes of the scale-up switches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScaleUpSwitches {
    Separate,
    /// One for each domain, where every domain has this many.
    Merged(u32),
    /// There are none, so each endpoint gets an idle one.
    Idle,
}

/// Which of an endpoint's links move to its router.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routers {
    None,
    /// All but those to scale-up switches.
    Direct,
    All,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub a: u32,
    pub b: u32,
    /// One past the network's classes for a link that only the file has.
    pub class: usize,
    pub cables: u32,
    pub rate: Rate,
    pub shared: bool,
}

/// Ids run: endpoints, scale-up switches, the fabric's switches, routers.
pub struct LinkList<'a> {
    pub network: &'a Network,
    pub scale_up: ScaleUpSwitches,
    pub routers: Routers,
    pub first_switch: u32,
    pub first_router: u32,
    pub nodes: u32,
    /// The rate of the links to routers and idle switches: the most that any endpoint can send.
    pub injection: Rate,
    /// Each endpoint's id in the file, where a grid orders them.
    pub ranks: Option<Vec<u32>>,
}

impl<'a> LinkList<'a> {
    pub fn new(network: &'a Network, scale_up: ScaleUpSwitches, routers: Routers) -> Self {
        let (endpoints, declared) = (network.members.endpoints, network.members.scale_up_switches);
        let first_switch = match scale_up {
            ScaleUpSwitches::Separate => endpoints + declared,
            ScaleUpSwitches::Merged(each) => endpoints + declared / each,
            ScaleUpSwitches::Idle => 2 * endpoints,
        };
        let first_router = first_switch + network.switches();
        let nodes = first_router + if routers == Routers::None { 0 } else { endpoints };
        let adds_links = routers != Routers::None || scale_up == ScaleUpSwitches::Idle;
        let injection = if adds_links { injection(network) } else { Rate(0) };
        Self {
            network,
            scale_up,
            routers,
            first_switch,
            first_router,
            nodes,
            injection,
            ranks: network.fabric.grid_order(),
        }
    }

    /// Calls `visit` with the lines of each node in turn.
    pub fn for_each_node<E>(
        &self,
        mut visit: impl FnMut(&[Line]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (endpoints, class) = (self.network.members.endpoints, self.network.classes.len());
        let (mut stream, mut lines) = (self.network.stream(View::Running), Vec::new());
        while let Some((node, links)) = stream.next_node() {
            lines.clear();
            if node.0 < endpoints && self.injection.0 > 0 {
                let a = self.rank(node.0);
                let added =
                    |b| Line { a, b, class, cables: 1, rate: self.injection, shared: false };
                lines
                    .extend((self.scale_up == ScaleUpSwitches::Idle).then(|| added(endpoints + a)));
                lines.extend((self.routers != Routers::None).then(|| added(self.first_router + a)));
            }
            let (start, mut highest) = (lines.len(), None);
            for line in links.iter().map(|link| self.line(link)) {
                let is_new = highest < Some(line.b);
                highest = highest.max(Some(line.b));
                match lines[start..]
                    .iter_mut()
                    .rev()
                    .take_while(|_| !is_new)
                    .find(|l| l.b == line.b)
                {
                    Some(same) => {
                        (same.rate, same.cables) =
                            (same.rate + line.rate, same.cables + line.cables)
                    }
                    None => lines.push(line),
                }
            }
            visit(&lines)?;
        }
        Ok(())
    }

    #[inline]
    fn rank(&self, endpoint: u32) -> u32 {
        self.ranks.as_ref().map_or(endpoint, |ranks| ranks[endpoint as usize])
    }

    #[inline]
    fn line(&self, link: &Link) -> Line {
        let members = &self.network.members;
        let id = |NodeId(node), routed: bool| match self.scale_up {
            _ if node >= members.first_switch() => {
                node - members.first_switch() + self.first_switch
            }
            _ if node < members.endpoints && routed => self.first_router + self.rank(node),
            _ if node < members.endpoints => self.rank(node),
            ScaleUpSwitches::Merged(each) if each > 1 => {
                members.endpoints + (node - members.endpoints) / each
            }
            _ => node,
        };
        let routed = match self.routers {
            Routers::None => false,
            Routers::Direct => !(members.endpoints..members.first_switch()).contains(&link.to.0),
            Routers::All => true,
        };
        let (class, cables) = (link.class.0 as usize, link.cables);
        Line {
            a: id(link.from, routed),
            b: id(link.to, routed),
            class,
            cables,
            rate: link.own_rate(),
            shared: link.sharers > 1,
        }
    }

    /// A name for the node that has `id` in the file.
    pub fn name_of(&self, id: u32) -> String {
        let members = &self.network.members;
        match id.checked_sub(self.first_switch) {
            _ if id >= self.first_router => "a forwarding switch".to_owned(),
            Some(switch) => self.network.name_of(NodeId(members.first_switch() + switch)),
            None => "a scale-up switch".to_owned(),
        }
    }

    /// The usual end of a line, after its two ids.
    pub fn tail(&self, class: Option<&LinkClass>, rate: Rate) -> String {
        let nanoseconds = class.map_or(Number::ZERO, |class| latency(class).nanoseconds().round());
        let error_rate = class.map(|class| class.quality.error_rate).unwrap_or_default();
        format!("{} {}ms {error_rate}", spell_rate(rate), decimal(nanoseconds / 1_000_000, 6))
    }

    /// Writes the line of switch ids and the links. `tail` is asked once for each run of a rate.
    pub fn write_body(
        &self,
        out: &mut dyn Write,
        tail: &dyn Fn(Option<&LinkClass>, Rate) -> String,
    ) -> io::Result<()> {
        let mut text = Text { out, bytes: vec![0; Text::CHUNK + Text::SLACK], len: 0 };
        for id in self.network.members.endpoints..self.nodes {
            text.id(id);
            text.flush_if_full()?;
        }
        text.push(&Piece::new("\n"))?;
        let mut tails = vec![(Rate(0), Piece::new("")); self.network.classes.len() + 1];
        self.for_each_node(|lines| {
            for line in lines {
                let (rate, piece) = &mut tails[line.class];
                if *rate != line.rate {
                    let spelled = tail(self.network.classes.get(line.class), line.rate);
                    (*rate, *piece) = (line.rate, Piece::new(&(spelled + "\n")));
                }
                text.id(line.a);
                text.id(line.b);
                text.push(piece)?;
            }
            io::Result::Ok(())
        })?;
        text.out.write_all(&text.bytes[..text.len])
    }
}

fn injection(network: &Network) -> Rate {
    let mut totals = vec![Rate(0); network.members.endpoints as usize];
    network.for_each_link(View::Intact, |link| {
        for end in [link.from, link.to] {
            if let Some(total) = totals.get_mut(end.index()) {
                *total = *total + link.own_rate();
            }
        }
    });
    totals.into_iter().max().filter(|rate| rate.0 > 0).unwrap_or(Rate::GBPS.times(400u32))
}

/// A whole number of the largest unit that the readers know. They abort on `Tbps`.
pub fn spell_rate(Rate(bits): Rate) -> String {
    let units = [(1_000_000_000, "Gbps"), (1_000_000, "Mbps"), (1000, "kbps")];
    let (scale, unit) =
        units.into_iter().find(|unit| bits.is_multiple_of(unit.0)).unwrap_or((1, "bps"));
    format!("{}{unit}", bits / scale)
}

/// Text padded to whole blocks, which copy faster than a run of odd length.
#[derive(Clone)]
struct Piece {
    blocks: Vec<[u8; 32]>,
    len: usize,
}

impl Piece {
    fn new(text: &str) -> Self {
        let block = |part: &[u8]| std::array::from_fn(|at| part.get(at).copied().unwrap_or(0));
        Self { blocks: text.as_bytes().chunks(32).map(block).collect(), len: text.len() }
    }
}

/// An output buffer that is filled by stores of a fixed size.
struct Text<'a> {
    out: &'a mut dyn Write,
    bytes: Vec<u8>,
    len: usize,
}

impl Text<'_> {
    /// Small enough to stay in the processor's cache until the kernel has copied it.
    const CHUNK: usize = 256 << 10;
    /// Room for one more line.
    const SLACK: usize = 4096;

    /// An id and a space.
    #[inline]
    fn id(&mut self, id: u32) {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(id).as_bytes();
        self.bytes[self.len..][..digits.len()].copy_from_slice(digits);
        self.bytes[self.len + digits.len()] = b' ';
        self.len += digits.len() + 1;
    }

    #[inline]
    fn push(&mut self, piece: &Piece) -> io::Result<()> {
        for (index, block) in piece.blocks.iter().enumerate() {
            self.bytes[self.len + 32 * index..][..32].copy_from_slice(block);
        }
        self.len += piece.len;
        self.flush_if_full()
    }

    #[inline]
    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.len >= Self::CHUNK {
            self.out.write_all(&self.bytes[..std::mem::take(&mut self.len)])?;
        }
        Ok(())
    }
}
