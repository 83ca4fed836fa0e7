//! Findings about cables that lead to the wrong place, or that the plan lacks.

use super::compare::{Comparison, Misplaced, Plug};
use super::item::{Item, Socket, Subject, Task, spell};
use super::nics::NicIdentity;
use super::planned::{PlannedSwitchId, Terminal};
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::{CableId, NicId};
use crate::verify::finding::{Code, Finding, Move};

impl Comparison<'_> {
    pub fn report_miswiring(&self, verdict: &mut CablingVerdict) {
        self.report_misnamed(verdict);
        for &swap in &self.swapped {
            self.report_swap(swap, verdict);
        }
        for &misplaced in &self.misplaced {
            let (code, message) = self.harm(misplaced);
            let target = self.free_socket(self.target(misplaced));
            self.report_moves(Finding::fail(code, message), &[(misplaced, target)], verdict);
        }
        let mut elsewhere = 0u64;
        for cable in self.unplaced() {
            if self.located[cable] == [None, None] {
                elsewhere += 1;
            } else {
                self.report_extra(cable, verdict);
            }
        }
        if elsewhere > 0 {
            let count = words::count(elsewhere, "cable");
            verdict.notes.push(format!("left out: {count} between devices outside the plan"));
        }
    }

    fn report_swap(&self, [first, second]: [Misplaced; 2], verdict: &mut CablingVerdict) {
        let [a, b] = [first, second].map(|half| self.seen_end(half.plug.other()));
        let finding = Finding {
            details: [first, second].map(|half| self.harm(half).1).into(),
            ..Finding::fail(Code::SwappedCables, format!("the cables of {a} and {b} are swapped"))
        };
        let moves =
            [(first, self.seen_socket(second.plug)), (second, self.seen_socket(first.plug))];
        self.report_moves(finding, &moves, verdict);
    }

    /// Each plug must go into its socket.
    fn report_moves(
        &self,
        mut finding: Finding,
        moves: &[(Misplaced, Socket)],
        verdict: &mut CablingVerdict,
    ) {
        let mut item = Item::default();
        for (Misplaced { plug, planned }, target) in moves {
            let ends = [plug.other(), *plug].map(|end| self.seen_socket(end));
            let to = match target {
                [switch, port] if port.is_empty() => format!("a free port of {switch}"),
                _ => spell(target),
            };
            finding.moves.push(Move { cable: spell(&ends[0]), from: spell(&ends[1]), to });
            item.cables.push(*planned);
            item.subjects.push(self.seen_subject(plug.cable));
            let task = Task::new("move the far end", ends);
            item.tasks.push(Task { move_to: Some(target.clone()), ..task });
        }
        verdict.add(finding.at(self.span_of(item.cables[0])), item);
    }

    /// Such as `plane 0` and `plane 1`, if two switches must never meet.
    fn separate_planes(&self, switches: [PlannedSwitchId; 2]) -> Option<[String; 2]> {
        let [a, b] = switches.map(|switch| &self.planned.switches[switch]);
        if a.fabric != b.fabric {
            Some(switches.map(|switch| format!("fabric {}", self.planned.topology_of(switch).name)))
        } else if a.place.plane != b.place.plane {
            Some([a, b].map(|switch| format!("plane {}", switch.place.plane)))
        } else {
            None
        }
    }

    fn switches_of(&self, cable: CableId) -> Option<[PlannedSwitchId; 2]> {
        let [a, b] = self.terminals(cable)?;
        Some([a.switch()?, b.switch()?])
    }

    pub fn joined_planes(&self, cable: CableId) -> Option<String> {
        let mut planes = self.separate_planes(self.switches_of(cable)?)?;
        planes.sort();
        Some(planes.join(" and "))
    }

    /// Whether another port of the NIC at this plug is on the same switch.
    fn shares_its_switch(&self, plug: Plug) -> bool {
        let card_of = |nic: NicId| match self.nics.of_nic[nic] {
            NicIdentity::Port { host, port } => {
                let port = self.planned.host_port(host, port);
                Some((host, port.fabric, port.nic, self.network[nic].switch?))
            }
            _ => None,
        };
        let Some(nic) = self.end(plug).nic() else { return false };
        let Some(card @ (host, ..)) = card_of(nic) else { return false };
        self.nics.heard[&host].iter().any(|&other| other != nic && card_of(other) == Some(card))
    }

    /// The code for a plug in the wrong place, and the harm that it does.
    fn harm(&self, misplaced: Misplaced) -> (Code, String) {
        let plug = misplaced.plug;
        let staying = self.seen_end(plug.other());
        let target = self.target(misplaced);
        if let Some(planes) = self.joined_planes(plug.cable) {
            return (Code::JoinsPlanes, format!("{} joins {planes}", self.seen_cable(plug.cable)));
        }
        if self.shares_its_switch(plug.other()) {
            let [switch, _] = self.seen_socket(plug);
            let message = format!("{staying} is on {switch}, as another port of that NIC is");
            return (Code::SameTor, message);
        }
        if self.end(plug.other()).nic().is_some()
            && let Some(Terminal::Switch(found)) = self.terminal(plug)
            && let Terminal::Switch(wanted) = target.terminal
        {
            if let Some([found, wanted]) = self.separate_planes([found, wanted]) {
                return (Code::WrongPlane, format!("{staying} is in {found}, not {wanted}"));
            }
            let rails = [found, wanted].map(|leaf| self.planned.switches[leaf].place.rail);
            if let [Some(found), Some(wanted)] = rails
                && found != wanted
            {
                let message = format!("{staying} is on rail {found}, not rail {wanted}");
                return (Code::WrongRail, message);
            }
        }
        let wanted = spell(&self.free_socket(target));
        (Code::WrongDevice, format!("{staying} leads to {}, not to {wanted}", self.seen_end(plug)))
    }

    /// Only a cable between planes is sure to do harm. Any other may be a peer link, or a manager's.
    fn report_extra(&self, cable: CableId, verdict: &mut CablingVerdict) {
        let name = self.seen_cable(cable);
        let switches = self.switches_of(cable);
        let (finding, action) = if let Some(planes) = self.joined_planes(cable) {
            let fabric_of = |switch: PlannedSwitchId| self.planned.switches[switch].fabric;
            let action = match switches {
                Some([a, b]) if fabric_of(a) == fabric_of(b) => "unplug it",
                _ => "unplug it, unless the fabrics are meant to meet",
            };
            let finding = Finding::fail(Code::JoinsPlanes, format!("{name} joins {planes}"));
            (finding.help(action), action)
        } else {
            let help = match switches {
                Some([a, b]) if a == b => "if it is meant, declare it with `loop`",
                Some(_) => {
                    "if it is meant, as peer links are, declare it with `link` or `peer-links=`"
                }
                None => {
                    "if it is meant, declare the device and `link` it, or leave it out with `--ignore NAME`"
                }
            };
            let finding = Finding::fail(Code::ExtraCable, format!("{name} is not in the plan"));
            (finding.help(help), "find out what it is for")
        };
        let item = self.item(cable, Some(action));
        verdict.add(finding, Item { unplanned: 1, details: Vec::new(), ..item });
    }

    /// Switches that bear one planned name and have the cables of another.
    fn report_misnamed(&self, verdict: &mut CablingVerdict) {
        let mut items = Vec::new();
        for (seen, switch) in self.network.switches.iter_enumerated() {
            if let Some(named) = self.planned.switch_named(&switch.full_name)
                && let Some(wired) = self.switches.planned_as[seen]
                && wired != named
            {
                let name = &self.planned.switches[wired].name;
                let action = format!("rename it {name}, or move all its cables");
                let details = vec![format!("{} has the cables of {name}", switch.title())];
                let subject = Subject::device(self.names_of(Terminal::Switch(wired)), 1);
                let task = Task::on_device(action, &switch.title());
                items.push(Item { details, ..Item::new(subject, task) });
            }
        }
        let finding = Finding::fail(Code::SwitchName, "under another's name")
            .help("rename the switches, or move all their cables");
        verdict.add_counted("switch", finding, items);
    }
}
