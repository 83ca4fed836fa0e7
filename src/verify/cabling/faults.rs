//! Findings about the cables that were seen: where each is, and where it belongs.

use std::collections::{BTreeMap, HashSet};

use super::Case;
use super::compare::Plug;
use super::item::{Chore, Item, Socket};
use super::planned::Terminal;
use super::survey::SeenAs;
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::verify::finding::{Code, Finding, Move};

/// Pairs of a NIC, as host, fabric and number, and an observed switch with several of its ports.
type Crowded = HashSet<((usize, usize, u32), usize)>;

impl Case<'_> {
    pub fn report_faults(&self, verdict: &mut CablingVerdict) {
        let crowded = self.crowded_nics();
        self.report_misnamed(verdict);
        for &swap in &self.differences.swapped {
            let [(first, _), (second, _)] = swap;
            let moves = [(first, self.seen_socket(second)), (second, self.seen_socket(first))];
            verdict.add(self.swapped(swap, &crowded), self.to_move(moves));
        }
        for &(plug, cable) in &self.differences.misplaced {
            let item = self.to_move([(plug, self.planned_socket(self.target(plug, cable)))]);
            verdict.add(self.misplaced(plug, cable, &crowded), item);
        }
        self.report_unnamed(verdict);
        let mut elsewhere = 0u64;
        for &seen in &self.differences.extra {
            match self.differences.located[seen] {
                [None, None] => elsewhere += 1,
                _ => self.report_extra(seen, verdict),
            }
        }
        if elsewhere > 0 {
            let count = words::count(elsewhere, "cable");
            verdict.notes.push(format!("left out: {count} between devices outside the plan"));
        }
        self.report_matched(verdict);
    }

    fn crowded_nics(&self) -> Crowded {
        let (mut once, mut twice) = (HashSet::new(), HashSet::new());
        let differences = self.differences;
        let wrong = differences.swapped.iter().flatten().chain(&differences.misplaced);
        let suspects: HashSet<_> = wrong.filter_map(|&((seen, _), _)| self.nic_on(seen)).collect();
        let all = (0..self.survey.cables.len()).filter(|_| !suspects.is_empty());
        for pair in all.filter_map(|seen| self.nic_on(seen)).filter(|pair| suspects.contains(pair))
        {
            if !once.insert(pair) {
                twice.insert(pair);
            }
        }
        twice
    }

    fn nic_on(&self, seen: usize) -> Option<((usize, usize, u32), usize)> {
        let [a, b] = self.survey.cables[seen].ends.map(|end| end.seen_as);
        let (SeenAs::Nic { host, port }, SeenAs::Switch(switch)) = (a.min(b), a.max(b)) else {
            return None;
        };
        let port = self.planned.host_port(host, port);
        Some(((host, port.fabric, port.nic), switch))
    }

    fn switch_at(&self, (seen, side): Plug) -> Option<usize> {
        match self.differences.located[seen][side]?.0 {
            Terminal::Switch(switch) => Some(switch),
            Terminal::Nic { .. } => None,
        }
    }

    /// Such as `plane 0 and plane 1`, if two switches must never meet.
    fn separate_planes(&self, a: usize, b: usize) -> Option<[String; 2]> {
        let [a, b] = [a, b].map(|switch| &self.planned.switches[switch]);
        if a.fabric != b.fabric {
            let name = |fabric: usize| &self.planned.fabrics[fabric].topology.name;
            return Some([a, b].map(|switch| format!("fabric {}", name(switch.fabric))));
        }
        (a.place.plane != b.place.plane).then(|| [a, b].map(|s| format!("plane {}", s.place.plane)))
    }

    fn joined_planes(&self, seen: usize) -> Option<String> {
        let mut planes =
            self.separate_planes(self.switch_at((seen, 0))?, self.switch_at((seen, 1))?)?;
        planes.sort();
        Some(planes.join(" and "))
    }

    /// Where `plug` must go to complete `cable`.
    fn target(&self, (seen, side): Plug, cable: usize) -> (Terminal, crate::topology::Port) {
        let staying = self.differences.located[seen][1 - side].expect("one end is in the plan");
        self.planned.cable(cable).far_from(staying.0)
    }

    /// The code for a plug in the wrong place, and the harm that it does.
    fn harm(&self, plug: Plug, cable: usize, crowded: &Crowded) -> (Code, String) {
        let staying = self.seen_end((plug.0, 1 - plug.1));
        let target = self.target(plug, cable);
        if let Some(planes) = self.joined_planes(plug.0) {
            return (Code::JoinsPlanes, format!("{} joins {planes}", self.seen_cable(plug.0)));
        }
        if let (Some(pair), Terminal::Switch(wanted)) = (self.nic_on(plug.0), target.0) {
            if crowded.contains(&pair) {
                let switch = self.seen_switch(pair.1);
                let harm = format!("{staying} is on {switch}, as another port of that NIC is");
                return (Code::SameTor, harm);
            }
            if let Some(found) = self.switch_at(plug) {
                if let Some([found, wanted]) = self.separate_planes(found, wanted) {
                    return (Code::WrongPlane, format!("{staying} is in {found}, not {wanted}"));
                }
                let rails = [found, wanted].map(|switch| self.planned.switches[switch].place.rail);
                if let [Some(found), Some(wanted)] = rails
                    && found != wanted
                {
                    let harm = format!("{staying} is on rail {found}, not rail {wanted}");
                    return (Code::WrongRail, harm);
                }
            }
        }
        let (found, wanted) = (self.seen_end(plug), self.planned_end(target));
        (Code::WrongDevice, format!("{staying} leads to {found}, not to {wanted}"))
    }

    fn movement(&self, plug: Plug, to: String) -> Move {
        Move { cable: self.seen_end((plug.0, 1 - plug.1)), from: self.seen_end(plug), to }
    }

    fn swapped(&self, swap: [(Plug, usize); 2], crowded: &Crowded) -> Finding {
        let [(first, _), (second, _)] = swap;
        let moves =
            [(first, second), (second, first)].map(|(a, b)| self.movement(a, self.seen_end(b)));
        let message =
            format!("the cables of {} and {} are swapped", moves[0].cable, moves[1].cable);
        Finding {
            details: swap.map(|(plug, cable)| self.harm(plug, cable, crowded).1).into(),
            moves: moves.into(),
            cables: 2,
            ..Finding::fail(Code::SwappedCables, message).at(self.span_of(swap[0].1))
        }
    }

    fn misplaced(&self, plug: Plug, cable: usize, crowded: &Crowded) -> Finding {
        let (code, message) = self.harm(plug, cable, crowded);
        let moves = vec![self.movement(plug, self.planned_end(self.target(plug, cable)))];
        Finding { moves, cables: 1, ..Finding::fail(code, message).at(self.span_of(cable)) }
    }

    fn to_move<const N: usize>(&self, moves: [(Plug, Socket); N]) -> Item {
        let subjects = moves.iter().map(|(plug, _)| self.seen_subject(plug.0)).collect();
        let chore = |(plug, target): (Plug, Socket)| Chore {
            move_to: Some(target),
            ..Chore::new(
                "move the far end",
                [(plug.0, 1 - plug.1), plug].map(|end| self.seen_socket(end)),
            )
        };
        Item { subjects, chores: moves.map(chore).into(), ..Item::default() }
    }

    /// Such a cable is neither right nor wrong, but its speed is known.
    fn report_unnamed(&self, verdict: &mut CablingVerdict) {
        let (unidentified, headcounts) =
            (&self.differences.unidentified, &self.differences.headcounts);
        let standing_in = headcounts.iter().map(|own| own.nameless.len().min(own.candidates.len()));
        verdict.cables.unknown += (unidentified.len() + standing_in.sum::<usize>()) as u64;
        let cables = unidentified
            .iter()
            .map(|pair| &pair.0)
            .chain(headcounts.iter().flat_map(|own| &own.nameless));
        verdict.add_list(
            "cable",
            Finding::unknown(Code::UnseenCable, "to a NIC that its name does not identify")
                .help("set each adapter's node description to `HOST DEVICE`, as rdma-ndd does"),
            cables.map(|&seen| self.item(seen, None)).collect(),
        );
    }

    /// Only a cable between planes is sure to do harm. Any other may be a peer link, or a manager's.
    fn report_extra(&self, seen: usize, verdict: &mut CablingVerdict) {
        let cable = self.seen_cable(seen);
        let switches = self.switch_at((seen, 0)).zip(self.switch_at((seen, 1)));
        let fabric = |switch: usize| self.planned.switches[switch].fabric;
        let (finding, action) = match (self.joined_planes(seen), switches) {
            (Some(planes), Some((a, b))) => {
                let action = if fabric(a) == fabric(b) {
                    "unplug it"
                } else {
                    "unplug it, unless the fabrics are meant to meet"
                };
                (
                    Finding::fail(Code::JoinsPlanes, format!("{cable} joins {planes}"))
                        .help(action),
                    action,
                )
            }
            _ => {
                let help = match switches {
                    Some((a, b)) if a != b => {
                        "if it is meant, as peer links are, declare it with `link` or `peer-links=`"
                    }
                    Some(_) => "if this loop is meant, `accept` it",
                    None => {
                        "if it is meant, declare the device, `accept` it, or leave it out with `--ignore NAME`"
                    }
                };
                (
                    Finding::fail(Code::ExtraCable, format!("{cable} is not in the plan"))
                        .help(help),
                    "find out what it is for",
                )
            }
        };
        verdict.add(finding, self.item(seen, Some(action)));
    }

    /// Switches that bear one planned name and have the cables of another.
    fn report_misnamed(&self, verdict: &mut CablingVerdict) {
        let mut lines = Vec::new();
        for (seen, switch) in self.survey.switches.iter().enumerate() {
            if let Some(named) = self.planned.switch_named(&switch.device.name)
                && let Some(wired) = self.identities.planned_as[seen].filter(|&own| own != named)
            {
                let name = &self.planned.switches[wired].name;
                let text = format!("{} has the cables of {name}", self.seen_switch(seen));
                let sockets =
                    [self.seen_switch(seen), String::new()].map(|device| [device, String::new()]);
                let chores =
                    vec![Chore::new(format!("rename it {name}, or move all its cables"), sockets)];
                lines.push(Item {
                    text,
                    subjects: vec![self.device_subject(Terminal::Switch(wired), 1)],
                    chores,
                });
            }
        }
        let finding = Finding::fail(Code::SwitchName, "under another's name")
            .help("rename the switches, or move all their cables");
        verdict.add_list("switch", finding, lines);
    }

    /// Cables that join the right devices may still be slow, or on other ports.
    fn report_matched(&self, verdict: &mut CablingVerdict) {
        let mut support = vec![0u32; self.planned.switches.len()];
        for &(seen, ..) in &self.differences.matched {
            (0..2).filter_map(|side| self.switch_at((seen, side))).for_each(|s| support[s] += 1);
        }
        // One cable fits any switch, so it proves nothing about a switch known by it alone.
        let is_guess = |plug: Plug| match (self.end(plug).seen_as, self.switch_at(plug)) {
            (SeenAs::Switch(seen), Some(switch)) => {
                let is_listed = self.survey.switches[seen].listed_by.is_some();
                support[switch] == 1 && !is_listed && !self.identities.by_name[seen]
            }
            _ => false,
        };
        let (mut slow, mut moved, mut guessed) = (BTreeMap::<_, Vec<_>>::new(), vec![], vec![]);
        let mut unrated = [0u64; 2];
        for &(seen, cable, is_exact) in &self.differences.matched {
            let planned = self.planned.cable(cable);
            if (0..2).any(|side| is_guess((seen, side))) {
                guessed.push(self.item(seen, None));
                continue;
            }
            match self.survey.cables[seen].rate {
                Some(rate) if rate < planned.rate => {
                    let kind = (self.span_of(cable), planned.rate, rate);
                    slow.entry(kind).or_default().push((seen, true));
                    continue;
                }
                Some(_) => {}
                None => unrated[usize::from(self.is_from_lldp(seen))] += 1,
            }
            verdict.cables.right += 1;
            if !is_exact {
                let text =
                    format!("{}; planned: {}", self.seen_cable(seen), self.planned_cable(cable));
                moved.push(Item {
                    text,
                    subjects: vec![self.seen_subject(seen)],
                    ..Item::default()
                });
            }
        }
        for (seen, cable) in self.differences.unmatched_pairs() {
            let planned = self.planned.cable(cable).rate;
            if let Some(rate) = self.survey.cables[seen].rate.filter(|&rate| rate < planned) {
                slow.entry((self.span_of(cable), planned, rate)).or_default().push((seen, false));
            }
        }
        for ((span, planned, rate), cables) in slow {
            let finding = Finding::fail(Code::SlowCable, "")
                .at(span)
                .help("reseat or replace each, and check the ports' settings");
            let action = format!("reseat or replace it: it runs at {rate}, not {planned}");
            // One in the wrong place is counted there.
            let items = cables
                .into_iter()
                .map(|(seen, is_in_place)| (is_in_place, self.item(seen, Some(&action))));
            for (finding, own) in verdict.divide(&finding, items) {
                verdict.push(Finding {
                    message: format!(
                        "{} at {rate}, not {planned}",
                        words::count(own.len() as u64, "cable")
                    ),
                    cables: own.iter().filter(|(is_in_place, _)| *is_in_place).count() as u64,
                    details: own.into_iter().map(|(_, text)| text).collect(),
                    ..finding
                });
            }
        }
        let state = "between the right devices, on other ports than planned";
        let finding = Finding::warning(Code::OtherPort, state);
        verdict.add_list(
            "cable",
            finding.help("this is harmless: every path is as planned"),
            moved,
        );
        verdict.cables.unknown += guessed.len() as u64;
        let finding =
            Finding::unknown(Code::UnseenCable, "to a switch that nothing else identifies");
        verdict.add_list(
            "cable",
            finding.help("add more hosts' files, or name the switches with `naming`"),
            guessed,
        );
        let reasons = ["the dump gives no speed that topoc knows", "LLDP does not report it"];
        for (count, reason) in unrated.into_iter().zip(reasons).filter(|unrated| unrated.0 > 0) {
            let message =
                format!("the speed of {} is unknown: {reason}", words::count(count, "cable"));
            verdict.add(Finding::unknown(Code::UnseenCable, message), Item::default());
        }
    }
}
