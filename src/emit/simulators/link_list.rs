//! The link list that SimAI and ASTRA-sim's ns-3 backend both read.
//!
//! Their readers keep only the last link of a pair, know no NICs, and never forward through an
//! endpoint. So parallel links are merged, a shared NIC's rate is split, and where endpoints must
//! forward, each gets a switch of its own: its router.

use std::io::{self, Write};

use super::latency;
use super::line_writer::{Id, LineWriter, Tail};
use crate::plan::{Axis, Link, LinkClass, Network, NodeId, Stream, Tier, View};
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

impl Routers {
    /// Routers where endpoints are linked to each other.
    pub fn for_direct_links(network: &Network) -> Self {
        let mut scale_ups =
            network.members.active_runs().filter_map(|run| run.system().scale_up.as_ref());
        let has_direct_links =
            network.fabric.endpoints_forward() || scale_ups.any(|s| s.switches() == 0);
        if has_direct_links { Self::Direct } else { Self::None }
    }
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

impl Line {
    #[inline]
    fn new(a: u32, b: u32, link: &Link) -> Self {
        let (class, cables, shared) = (link.class.0 as usize, link.cables, link.sharers > 1);
        Self { a, b, class, cables, rate: link.own_rate(), shared }
    }
}

type Speller<'a> = &'a dyn Fn(Option<&LinkClass>, Rate) -> String;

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

    /// Calls `visit` with each line of `stream`, and the number of hosts that it stands for.
    #[inline]
    pub fn for_each_line<E>(
        &self,
        mut stream: Stream,
        mut visit: impl FnMut(&Line, u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let (endpoints, class) = (self.network.members.endpoints, self.network.classes.len());
        let keeps_ids = self.routers == Routers::None
            && self.ranks.is_none()
            && matches!(self.scale_up, ScaleUpSwitches::Separate | ScaleUpSwitches::Merged(1));
        let merges_switches = matches!(self.scale_up, ScaleUpSwitches::Merged(2..));
        let mut lines: Vec<Line> = Vec::new();
        while let Some((node, links, weight)) = stream.next_weighted() {
            if node.0 < endpoints && self.injection.0 > 0 {
                let a = self.rank(node.0);
                let added =
                    |b| Line { a, b, class, cables: 1, rate: self.injection, shared: false };
                if self.scale_up == ScaleUpSwitches::Idle {
                    visit(&added(endpoints + a), weight)?;
                }
                if self.routers != Routers::None {
                    visit(&added(self.first_router + a), weight)?;
                }
            }
            // Most nodes have nothing to merge, which rising ids prove.
            if !merges_switches && links.is_sorted_by(|a, b| a.to < b.to) {
                for link in links {
                    visit(
                        &if keeps_ids {
                            Line::new(link.from.0, link.to.0, link)
                        } else {
                            self.line(link)
                        },
                        weight,
                    )?;
                }
                continue;
            }
            lines.clear();
            let mut highest = None;
            for line in links.iter().map(|link| self.line(link)) {
                let is_new = highest < Some(line.b);
                highest = highest.max(Some(line.b));
                match lines.iter_mut().rev().take_while(|_| !is_new).find(|l| l.b == line.b) {
                    Some(same) => {
                        (same.rate, same.cables) =
                            (same.rate + line.rate, same.cables + line.cables)
                    }
                    None => lines.push(line),
                }
            }
            lines.iter().try_for_each(|line| visit(line, weight))?;
        }
        Ok(())
    }

    #[inline]
    fn rank(&self, endpoint: u32) -> u32 {
        self.ranks.as_ref().map_or(endpoint, |ranks| ranks[endpoint as usize])
    }

    #[inline(always)]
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
        Line::new(id(link.from, routed), id(link.to, routed), link)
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
    pub fn write_body(&self, out: &mut dyn Write, tail: Speller) -> io::Result<()> {
        let mut writer = LineWriter::new(out);
        (self.network.members.endpoints..self.nodes)
            .try_for_each(|id| writer.write([Id::new(id)], None))?;
        writer.write([], Some(&Tail::new("")))?;
        let mut tails = vec![(Rate(0), Tail::new("")); self.network.classes.len() + 1];
        let mut source = (0, Id::new(0));
        self.for_each_line(
            self.network.stream(View::Running),
            #[inline(always)]
            |line, _| {
                let known = &mut tails[line.class];
                if known.0 != line.rate {
                    self.respell(known, line, tail);
                }
                if source.0 != line.a {
                    source = (line.a, Id::new(line.a));
                }
                writer.write([source.1, Id::new(line.b)], Some(&known.1))
            },
        )?;
        writer.flush()
    }

    #[cold]
    fn respell(&self, known: &mut (Rate, Tail), line: &Line, tail: Speller) {
        *known = (line.rate, Tail::new(&tail(self.network.classes.get(line.class), line.rate)));
    }
}

fn injection(network: &Network) -> Rate {
    let (endpoints, grid) = (network.members.endpoints, network.fabric.axes());
    // A chip in the middle of a grid has every link that any has.
    let on_axis = |(axis, tier): (&Axis, &Tier)| {
        Rate(tier.total_rate().0 / u128::from(axis.pairs(endpoints).max(1)))
            .times(axis.length.min(3) - 1)
    };
    let on_grid: Rate = grid.iter().zip(network.fabric.tiers()).map(on_axis).sum();
    let mut totals = vec![
        Rate(0);
        if on_grid.0 > 0 && network.members.scale_up_links == 0 {
            0
        } else {
            endpoints as usize
        }
    ];
    let mut stream = network.stream(View::Intact).sampled();
    while let Some((_, links)) = stream.next_node().filter(|(node, _)| node.index() < totals.len())
    {
        for link in links.iter().filter(|link| grid.is_empty() || network.is_scale_up(link)) {
            for end in [link.from, link.to].into_iter().filter(|end| end.0 < endpoints) {
                totals[end.index()] = totals[end.index()] + link.own_rate();
            }
        }
    }
    Some(on_grid + totals.into_iter().max().unwrap_or_default())
        .filter(|rate| rate.0 > 0)
        .unwrap_or(Rate::GBPS.times(400u32))
}

/// A whole number of the largest unit that the readers know. They abort on `Tbps`.
pub fn spell_rate(Rate(bits): Rate) -> String {
    let units = [(1_000_000_000, "Gbps"), (1_000_000, "Mbps"), (1000, "kbps")];
    let (scale, unit) =
        units.into_iter().find(|unit| bits.is_multiple_of(unit.0)).unwrap_or((1, "bps"));
    format!("{}{unit}", bits / scale)
}
