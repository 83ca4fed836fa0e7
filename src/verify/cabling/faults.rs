//! Findings about the cables that were seen: where each is, and where it belongs.

use std::collections::{BTreeMap, HashSet};

use super::Case;
use super::compare::Plug;
use super::planned::Terminal;
use super::survey::SeenAs;
use super::verdict::{CablingVerdict, Item};
use crate::diagnostic::words;
use crate::verify::finding::{Code, Finding, Move};

/// Pairs of a NIC, as host, fabric and number, and an observed switch with several of its ports.
type Crowded = HashSet<((usize, usize, u32), usize)>;

impl Case<'_> {
    pub fn report_faults(&self, verdict: &mut CablingVerdict) {
        let crowded = self.crowded_nics();
        self.report_misnamed(verdict);
        for &swap in &self.differences.swapped {
            let devices = swap.map(|((seen, _), _)| self.seen_devices(seen)).concat();
            verdict.add(self.swapped(swap, &crowded), &devices);
        }
        let mut nameless = Vec::new();
        for &(plug, cable) in &self.differences.misplaced {
            match self.could_be_right(plug, cable) {
                true => nameless.push(self.item(plug.0)),
                false => {
                    verdict.add(self.misplaced(plug, cable, &crowded), &self.seen_devices(plug.0))
                }
            }
        }
        verdict.cables.unknown += nameless.len() as u64;
        let mut elsewhere = 0u64;
        for &seen in &self.differences.extra {
            match self.differences.located[seen] {
                [None, None] => elsewhere += 1,
                _ if (0..2).any(|side| self.is_nameless((seen, side))) => {
                    nameless.push(self.item(seen));
                }
                _ => verdict.add(self.extra(seen), &self.seen_devices(seen)),
            }
        }
        verdict.add_list(
            "cable",
            Finding::unknown(Code::UnseenCable, "to a NIC that its name does not identify")
                .help("set each adapter's node description to `HOST DEVICE`, as rdma-ndd does"),
            nameless,
        );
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

    /// Whether an adapter still has the description that its firmware gave it.
    fn is_nameless(&self, plug: Plug) -> bool {
        let (end, name) = (self.end(plug), &self.end(plug).device.name);
        let is_factory = name.ends_with("Technologies") || name.starts_with("localhost");
        end.seen_as == SeenAs::Stranger && (is_factory || name.is_empty() || *name == end.device.id)
    }

    /// Whether the NIC at `plug` may be the planned one under another name.
    fn could_be_right(&self, plug: Plug, cable: usize) -> bool {
        match (self.end(plug).seen_as, self.target(plug, cable).0) {
            (SeenAs::OtherNic { host }, Terminal::Nic { host: wanted, .. }) => host == wanted,
            (_, Terminal::Nic { .. }) => self.is_nameless(plug),
            _ => false,
        }
    }

    fn extra(&self, seen: usize) -> Finding {
        let cable = self.seen_cable(seen);
        let (code, message) = match self.joined_planes(seen) {
            Some(planes) => (Code::JoinsPlanes, format!("{cable} joins {planes}")),
            None => (Code::ExtraCable, format!("{cable} is not in the plan")),
        };
        let help = match self.differences.located[seen].contains(&None) {
            true => "unplug it, declare the device, or leave it out with `--ignore NAME`",
            false => "unplug it",
        };
        Finding::fail(code, message).help(help)
    }

    /// Switches that bear one planned name and have the cables of another.
    fn report_misnamed(&self, verdict: &mut CablingVerdict) {
        let mut lines = Vec::new();
        for (seen, switch) in self.survey.switches.iter().enumerate() {
            if let Some(named) = self.planned.switch_named(&switch.device.name)
                && let Some(wired) = self.identities.planned_as[seen].filter(|&own| own != named)
            {
                let (name, devices) =
                    (&self.planned.switches[wired].name, self.names_of(Terminal::Switch(wired)));
                let text = format!("{} has the cables of {name}", self.seen_switch(seen));
                lines.push(Item { text, devices });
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
                guessed.push(self.item(seen));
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
                moved.push(Item { text, devices: self.seen_devices(seen) });
            }
        }
        // A cable in the wrong place is counted there, and may be slow as well.
        for &((seen, _), cable) in
            self.differences.swapped.iter().flatten().chain(&self.differences.misplaced)
        {
            let planned = self.planned.cable(cable).rate;
            if let Some(rate) = self.survey.cables[seen].rate.filter(|&rate| rate < planned) {
                slow.entry((self.span_of(cable), planned, rate)).or_default().push((seen, false));
            }
        }
        for ((span, planned, rate), cables) in slow {
            let finding = Finding::fail(Code::SlowCable, "")
                .at(span)
                .help("reseat or replace each, and check the ports' settings");
            for (finding, own) in verdict.divide(&finding, cables, |own| self.seen_devices(own.0)) {
                verdict.push(Finding {
                    message: format!(
                        "{} at {rate}, not {planned}",
                        words::count(own.len() as u64, "cable")
                    ),
                    details: own.iter().map(|&(seen, _)| self.seen_cable(seen)).collect(),
                    cables: own.iter().filter(|(_, is_in_place)| *is_in_place).count() as u64,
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
            verdict.add(Finding::unknown(Code::UnseenCable, message), &[]);
        }
    }
}
