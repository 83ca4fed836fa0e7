//! Findings about cables that may well join the right devices: they can still be slow, on other
//! ports, or impossible to tell from others.

use std::collections::BTreeMap;

use super::compare::{Comparison, Pair};
use super::item::{Item, spell_cable, unseen};
use super::planned::{PlannedSwitchId, Terminal};
use super::verdict::CablingVerdict;
use crate::diagnostic::words;
use crate::observe::cabling::{SwitchId, Tool};
use crate::verify::finding::{Code, Finding};

impl Comparison<'_> {
    pub fn report_cables_in_place(&self, verdict: &mut CablingVerdict) {
        self.report_unnamed(verdict);
        self.report_slow(verdict);
        let (guessed, sure) = self.part_guesses();
        self.report_other_ports(&sure, verdict);
        let finding = unseen("to a switch that nothing else identifies")
            .help("add more hosts' files, or name the switches with `naming`");
        verdict.add_counted("cable", finding, self.paired_items(&guessed, None));
        let disputed = sure.iter().filter(|pair| self.network[pair.seen].is_disputed);
        let help =
            "save both files again; if they still differ, one port does not send or hear LLDP";
        let finding = unseen("in the LLDP file of one end, and not in that of the other");
        verdict.add_counted("cable", finding.help(help), self.paired_items(disputed, None));
        self.report_unknown_speeds(&sure, verdict);
    }

    fn paired_items<'p>(
        &self,
        pairs: impl IntoIterator<Item = &'p Pair>,
        action: Option<&str>,
    ) -> Vec<Item> {
        let item =
            |pair: &Pair| Item { cables: vec![pair.planned], ..self.item(pair.seen, action) };
        pairs.into_iter().map(item).collect()
    }

    pub fn is_slow(&self, pair: Pair) -> bool {
        let (_, planned) = self.planned.installed(pair.planned);
        self.network[pair.seen].rate.is_some_and(|rate| rate < planned.rate)
    }

    pub fn is_fast(&self, pair: Pair) -> bool {
        self.network[pair.seen].rate > Some(self.planned.installed(pair.planned).1.rate)
    }

    /// Such a cable is neither right nor wrong, but its speed is known.
    fn report_unnamed(&self, verdict: &mut CablingVerdict) {
        let mut items = self.paired_items(&self.unidentified, None);
        for headcount in &self.headcounts {
            items.extend(self.paired_items(&headcount.standing_in, None));
            items.extend(headcount.surplus.iter().map(|&cable| self.item(cable, None)));
        }
        let finding = unseen("to a NIC that its name does not identify")
            .help("set each adapter's node description to `HOST DEVICE`, as rdma-ndd does");
        verdict.add_counted("cable", finding, items);
    }

    /// What LLDP claims is often wrong, so it only warns.
    fn report_slow(&self, verdict: &mut CablingVerdict) {
        let mut alike = BTreeMap::<_, Vec<Pair>>::new();
        for pair in self.pairs().filter(|&pair| self.is_slow(pair)) {
            let seen = &self.network[pair.seen];
            let planned_rate = self.planned.cable(pair.planned).rate;
            let rate = seen.rate.unwrap_or_default();
            let kind = (self.span_of(pair.planned), planned_rate, rate, seen.tool);
            alike.entry(kind).or_default().push(pair);
        }
        for ((span, planned, rate, tool), pairs) in alike {
            let finding = if tool == Tool::Lldp {
                Finding::warning(Code::SlowCable, format!("at {rate}, not {planned}, says LLDP"))
                    .help("check each with `ethtool`: some drivers report a wrong rate")
            } else {
                Finding::fail(Code::SlowCable, format!("at {rate}, not {planned}"))
                    .help("reseat or replace each, and check the ports' settings")
            };
            let action = format!("reseat or replace it: it runs at {rate}, not {planned}");
            verdict.add_counted(
                "cable",
                finding.at(span),
                self.paired_items(&pairs, Some(&action)),
            );
        }
        let mut fast = self.matched.iter().filter(|&&pair| self.is_fast(pair));
        if let Some(first) = fast.next() {
            let count = words::count(1 + fast.count() as u64, "cable");
            let example = self.seen_cable(first.seen);
            verdict.notes.push(format!("faster than declared: {count}, such as {example}"));
        }
    }

    /// One cable fits any switch, so it proves nothing about a switch that is known by it alone.
    /// Gives the matched cables of such switches, and the others.
    fn part_guesses(&self) -> (Vec<Pair>, Vec<Pair>) {
        let switches = |pair: &Pair| {
            self.terminals(pair.seen).into_iter().flatten().filter_map(Terminal::switch)
        };
        let mut cables = self.planned.by_switch(0u32);
        for switch in self.matched.iter().flat_map(switches) {
            cables[switch] += 1;
        }
        let is_guess = |switch: PlannedSwitchId| {
            let is_obscure = |seen: SwitchId| {
                self.network[seen].listed_by.is_none() && !self.switches.is_known_by_name[seen]
            };
            cables[switch] == 1 && self.switches.seen_as[switch].is_some_and(is_obscure)
        };
        self.matched.iter().partition(|pair| switches(pair).any(is_guess))
    }

    fn report_other_ports(&self, pairs: &[Pair], verdict: &mut CablingVerdict) {
        let mut items = Vec::new();
        for &pair in pairs {
            let is_reported_as_slow =
                self.is_slow(pair) && self.network[pair.seen].tool != Tool::Lldp;
            if !is_reported_as_slow && !self.is_on_planned_ports(pair) {
                let planned =
                    self.planned.cable(pair.planned).ends.map(|end| self.planned_socket(end));
                let mut item = self.item(pair.seen, None);
                item.details[0] += &format!("; planned: {}", spell_cable(&planned));
                items.push(item);
            }
        }
        let state = "between the right devices, on other ports than planned";
        let help = "this is harmless: every path is as planned";
        verdict.add_counted("cable", Finding::warning(Code::OtherPort, state).help(help), items);
    }

    fn report_unknown_speeds(&self, pairs: &[Pair], verdict: &mut CablingVerdict) {
        let cables = || pairs.iter().map(|pair| &self.network[pair.seen]);
        let without_rate =
            cables().filter(|cable| cable.tool != Tool::Lldp && cable.rate.is_none());
        let by_lldp = cables().filter(|cable| cable.tool == Tool::Lldp);
        for (count, reason) in [
            (without_rate.count(), "the dump gives no speed that topoc knows"),
            (by_lldp.count(), "LLDP does not report it"),
        ] {
            if count > 0 {
                let count = words::count(count as u64, "cable");
                let finding = unseen(format!("the speed of {count} is unknown: {reason}"));
                verdict.add(finding, Item::default());
            }
        }
    }
}
