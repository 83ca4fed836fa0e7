//! The links inside a director that is declared as one switch.
//!
//! No plan says how many there should be, but one switch does not block. So a line card with 18 cables
//! of 100Gbps needs 18 such links to the spine boards, and as many as any other card has.

use std::collections::BTreeMap;

use super::compare::Comparison;
use super::item::{DeviceNames, Item, Subject, Task, spell_cable, unseen};
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::{Cable, Network, SwitchId};
use crate::units::Rate;
use crate::verify::finding::{Code, Finding};

#[derive(Default)]
struct Director<'a> {
    inner_links: Vec<&'a Cable>,
    chips: BTreeMap<SwitchId, Chip>,
    fastest: Rate,
}

#[derive(Default)]
struct Chip {
    inner_links: u64,
    /// Of all its cables.
    outer_rate: Rate,
}

impl Comparison<'_> {
    /// `by_chips` is the network before its chips were joined.
    pub fn report_directors(&self, by_chips: &Network, verdict: &mut CablingVerdict) {
        let mut directors = BTreeMap::<&str, Director>::new();
        for (_, cable) in by_chips.cables() {
            let chassis =
                cable.ends.each_ref().map(|end| by_chips[end.switch()?].chassis.as_deref());
            let is_inside = chassis[0] == chassis[1];
            for (side, end) in cable.ends.iter().enumerate() {
                let Some((chip, name)) = end.switch().zip(chassis[side]) else { continue };
                if by_chips[chip].is_plane() || self.network[chip].chassis.is_some() {
                    continue;
                }
                let director = directors.entry(name).or_default();
                let rate = cable.rate.unwrap_or_default();
                director.fastest = director.fastest.max(rate);
                let chip = director.chips.entry(chip).or_default();
                if is_inside {
                    chip.inner_links += 1;
                } else {
                    chip.outer_rate += rate;
                }
                if is_inside && side == 0 {
                    director.inner_links.push(cable);
                }
            }
        }
        for (name, director) in directors {
            if director.chips.keys().any(|&chip| self.switches.planned_as[chip].is_some()) {
                director.report(name, by_chips, verdict);
            }
        }
    }
}

impl Director<'_> {
    fn report(&self, name: &str, network: &Network, verdict: &mut CablingVerdict) {
        let names =
            |chip: SwitchId| DeviceNames::new(vec![network[chip].name.clone(), name.to_owned()]);
        let is_slow = |link: &&&Cable| link.rate.is_some_and(|rate| rate < self.fastest);
        let mut slow = Vec::new();
        for link in self.inner_links.iter().filter(is_slow) {
            let sockets = link.ends.each_ref().map(|end| network.socket(end));
            let ends = link.ends.each_ref().map(|end| end.switch().map(names).unwrap_or_default());
            let details = vec![spell_cable(&sockets)];
            let subject = Subject { ends, cables: 1, rate: link.rate };
            let task = Task::new("reseat or replace either board", sockets);
            slow.push(Item { details, unplanned: 1, ..Item::new(subject, task) });
        }
        let finding =
            Finding::fail(Code::SlowCable, format!("inside {name} at less than {}", self.fastest));
        verdict.add_counted("link", finding.help("reseat or replace its boards"), slow);

        let cards: Vec<_> =
            self.chips.iter().filter(|(_, chip)| chip.outer_rate > Rate(0)).collect();
        let fullest = cards.iter().map(|(_, card)| card.inner_links).max().unwrap_or(0);
        for &(&id, &Chip { inner_links: up, outer_rate }) in &cards {
            let needed = fullest.max(outer_rate.0.div_ceil(self.fastest.0) as u64);
            if cards.len() > 1 && up < needed {
                let chip = &network[id].name;
                let down = needed - up;
                let message = format!("{chip} has {up} of the {needed} inner links that it needs");
                let help =
                    "check the spine boards; if some are meant to be absent, declare each chip";
                let finding = Finding::fail(Code::MissingCable, message).help(help);
                let chassis = DeviceNames::new(vec![name.to_owned()]);
                let subject = Subject::between([names(id), chassis], down);
                let task = Task::on_device("check the spine boards", chip);
                verdict.add(finding, Item { unplanned: down, ..Item::new(subject, task) });
            }
        }

        let links = words::count(self.inner_links.len() as u64, "link");
        let message =
            format!("{name} has {links} inside, and no plan says how many it should have");
        let help = "declare each of its chips as a switch, as `topoc import cabling` does";
        verdict.add(unseen(message).help(help), Item::default());
    }
}
