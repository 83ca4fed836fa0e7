//! Which installed cables stay, move, go or are new. A cable is known by the port at its lower end.

use std::collections::HashMap;

use serde::Serialize;

use crate::plan::{Network, Node, NodeId, Port, View};
use crate::units::Rate;

#[derive(Serialize, Default, Clone, PartialEq)]
pub struct Recabling {
    pub fabric: String,
    pub tier: String,
    pub kept: u64,
    /// The upper end goes to another port of the same switch, or to another switch.
    pub moved_port: u64,
    pub moved_switch: u64,
    /// Those that must change switch even if the ports are chosen freely.
    pub fewest_moves: u64,
    pub removed: u64,
    pub added: u64,
    /// Of those that stay or move, the ones that change speed.
    pub speed_changed: u64,
    pub moves: Vec<Move>,
}

#[derive(Serialize, Clone, PartialEq)]
pub struct Move {
    pub end: String,
    pub from: String,
    pub to: String,
}

/// A device, by an id that both plans share, and its port.
type End = (u32, Port);

struct Cable {
    lower: End,
    upper: End,
    rate: Rate,
    tier: usize,
    /// In the cable's own plan.
    nodes: [NodeId; 2],
}

/// Gives equal ids to the switches, and to the hosts, that have equal names.
#[derive(Default)]
struct Registry {
    ids: HashMap<(bool, String), u32>,
}

impl Registry {
    fn id(&mut self, is_switch: bool, name: String) -> u32 {
        let next = self.ids.len() as u32;
        *self.ids.entry((is_switch, name)).or_insert(next)
    }

    fn cables(&mut self, network: &Network) -> Vec<Cable> {
        let switches: Vec<u32> =
            (0..network.switches()).map(|n| self.id(true, network.fabric.switch(n).name)).collect();
        let ids = |run: &crate::plan::Run| {
            (0..run.count()).map(|host| self.id(false, run.host_name(host))).collect()
        };
        let hosts: Vec<Vec<u32>> = network.members.runs.iter().map(ids).collect();
        let end = |node, lane| match network.node(node) {
            Node::Switch(index) => (switches[index as usize], network.fabric.port(index, lane)),
            // A NIC's lanes count through the host, and those of a chip on a grid only the chip.
            Node::Endpoint(at) => {
                let chip = network.fabric.axes().first().map(|_| at.local);
                (hosts[at.run][at.host as usize], Port { number: lane, leg: chip })
            }
            Node::ScaleUpSwitch { .. } => unreachable!("scale-up links are no cables"),
        };
        let mut cables = Vec::with_capacity(network.links() as usize);
        network.for_each_link(View::Installed, |link| {
            if let Some(tier) = network.class(link.class).tier.filter(|_| !link.repeat) {
                cables.extend((0..link.cables).map(|nth| Cable {
                    lower: end(link.from, link.from_lane + nth),
                    upper: end(link.to, link.to_lane + nth),
                    rate: link.rate,
                    tier,
                    nodes: [link.from, link.to],
                }));
            }
        });
        cables.sort_by_key(|cable| cable.lower);
        cables
    }
}

/// Compares one fabric before and after, by tier, naming up to `most_moves` moves in each.
pub fn compare(old: Option<&Network>, new: Option<&Network>, most_moves: usize) -> Vec<Recabling> {
    let mut registry = Registry::default();
    let [before, after] =
        [old, new].map(|network| network.map_or(Vec::new(), |network| registry.cables(network)));
    let mut rows = indexmap::IndexMap::new();
    let [old_rows, new_rows] = [old, new].map(|network| {
        let tiers = network
            .into_iter()
            .flat_map(|network| network.fabric.tiers().iter().map(move |tier| (network, tier)));
        let row = |(network, tier): (&Network, &crate::plan::Tier)| {
            let empty = Recabling {
                fabric: network.name.clone(),
                tier: tier.name.clone(),
                ..Recabling::default()
            };
            rows.insert_full(tier.name.clone(), empty).0
        };
        tiers.map(row).collect::<Vec<_>>()
    });

    // For each tier and pair of devices, the cables that leave it less those that come.
    let mut balances = HashMap::<(usize, u32, u32), i64>::new();
    let mut after = after.iter().peekable();
    for was in &before {
        while let Some(fresh) = after.next_if(|is| is.lower < was.lower) {
            rows[new_rows[fresh.tier]].added += 1;
        }
        let row = &mut rows[old_rows[was.tier]];
        let Some(is) = after.next_if(|is| is.lower == was.lower) else {
            row.removed += 1;
            continue;
        };
        if is.upper.0 != was.upper.0 {
            for (device, change) in [(was.upper.0, 1), (is.upper.0, -1)] {
                *balances.entry((old_rows[was.tier], was.lower.0, device)).or_default() += change;
            }
        }
        row.speed_changed += u64::from(is.rate != was.rate);
        *match (is.upper == was.upper, is.upper.0 == was.upper.0) {
            (true, _) => &mut row.kept,
            (false, true) => &mut row.moved_port,
            (false, false) => &mut row.moved_switch,
        } += 1;
        if let Some((old, new)) =
            old.zip(new).filter(|_| is.upper != was.upper && row.moves.len() < most_moves)
        {
            let (end, from) =
                (describe(old, was.nodes[0], was.lower), describe(old, was.nodes[1], was.upper));
            row.moves.push(Move { end, from, to: describe(new, is.nodes[1], is.upper) });
        }
    }
    after.for_each(|fresh| rows[new_rows[fresh.tier]].added += 1);
    balances
        .into_iter()
        .for_each(|((row, ..), balance)| rows[row].fewest_moves += balance.max(0) as u64);
    rows.into_values().collect()
}

/// Ports count from 1 here, as on a front panel.
fn describe(network: &Network, node: NodeId, (_, port): End) -> String {
    let leg = port.leg.filter(|_| matches!(network.node(node), Node::Switch(_)));
    format!(
        "{} port {}{}",
        network.name_of(node),
        port.number + 1,
        leg.map_or(String::new(), |leg| format!(" leg {leg}"))
    )
}
