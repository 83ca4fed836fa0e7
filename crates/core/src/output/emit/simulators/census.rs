//! One pass over a link list, for its header and for what its reader will make of it.

use std::collections::BTreeSet;
use std::convert::Infallible;

use super::batch::{Batch, LineKind};
use super::lines::for_each_batch;
use super::link_list::{LinkList, Routers, spell_rate};
use super::{case, latency};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::Job;
use crate::units::Rate;

// Limits of the ns-3 code that SimAI and ASTRA-sim share.
const MOST_PORTS: u32 = 1024;
const SHIPPED_BUFFER_MIB: u64 = 32;

#[derive(Default)]
pub struct Census {
    pub links: u64,
    /// The rates on the ports of switches that mark packets.
    pub marked_rates: BTreeSet<Rate>,
    merged_links: u64,
    shares_nics: bool,
    /// For each switch: its ports, and the bytes that they reserve for pausing.
    switches: Vec<(u32, u64)>,
}

impl Census {
    /// Switches from `first_marking` up need their rates in the ECN maps.
    pub fn take(list: &LinkList, first_marking: u32) -> Self {
        let (endpoints, classes) = (list.topology.members.endpoints, &list.topology.classes);
        let switches = vec![(0, 0); (list.nodes - endpoints) as usize];
        let mut census = Self { switches, ..Self::default() };
        // For each kind of line: the bytes that its port reserves, and whether a switch marks it.
        let mut kinds: Vec<(Rate, u64, bool)> = Vec::new();
        let Ok(()) = for_each_batch(list, |Batch { lines, repeats, kinds: known }| {
            while let Some(&LineKind { class, rate }) = known.get_index(kinds.len()) {
                let picoseconds = classes.get(class).map_or(0, |class| latency(class).0);
                let in_flight = rate.0.saturating_mul(picoseconds.into()) / 8_000_000_000_000;
                kinds.push((rate, 3 * in_flight.min(u32::MAX.into()) as u64 + 4096, false));
            }
            census.links += lines.len() as u64 * u64::from(repeats);
            for line in lines {
                let (_, bytes, is_marked) = &mut kinds[line.kind as usize];
                *is_marked |= line.ids[0].max(line.ids[1]) >= first_marking;
                census.merged_links += u64::from(if line.is_merged { repeats } else { 0 });
                census.shares_nics |= line.is_shared;
                for end in 0..2 {
                    let Some(first) = line.ids[end].checked_sub(endpoints) else { continue };
                    let (switches, each) =
                        if line.steps[end] == 0 { (1, repeats) } else { (repeats, 1) };
                    let (step, bytes) = (line.steps[end].max(1), u64::from(each) * *bytes);
                    let loads = census.switches[first as usize..].iter_mut();
                    for load in loads.step_by(step as usize).take(switches as usize) {
                        *load = (load.0 + each, load.1 + bytes);
                    }
                }
            }
            Ok::<(), Infallible>(())
        });
        census.marked_rates = kinds.iter().filter(|kind| kind.2).map(|kind| kind.0).collect();
        census
    }

    /// The links at the switches whose ids are below `end`.
    pub fn links_below(&self, list: &LinkList, end: u32) -> u32 {
        let below = &self.switches[..(end - list.topology.members.endpoints) as usize];
        below.iter().map(|(ports, _)| ports).sum()
    }

    /// The position of the switch whose ports reserve the most, and those MiB.
    fn most_reserved(&self) -> (usize, u64) {
        let fullest = self.switches.iter().enumerate().max_by_key(|(_, load)| load.1);
        fullest.map_or((0, 0), |(switch, load)| (switch, load.1.div_ceil(1 << 20)))
    }

    /// The shipped size, unless the ports reserve over half of that.
    pub fn buffer_mib(&self) -> u64 {
        SHIPPED_BUFFER_MIB.max(2 * self.most_reserved().1)
    }

    pub fn buffer_note(&self, job: &Job) -> Option<Diagnostic> {
        let (buffer, reserved) = (self.buffer_mib(), self.most_reserved().1);
        let message = format!(
            "each switch gets a buffer of {buffer} MiB, since the ports of one reserve {reserved}"
        );
        (buffer > SHIPPED_BUFFER_MIB).then(|| job.approximation(message))
    }

    /// What the list changes in the design, and which limits of its reader it passes. With a
    /// workload, such a limit is an error.
    pub fn notes(
        &self,
        job: &Job,
        list: &LinkList,
        most_links: u64,
        has_workload: bool,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let endpoints = list.topology.members.endpoints;
        let mut notes = self.changes(job, list);
        let mut pass_limit = |cause: String, help: &str| {
            if has_workload {
                let way_out = format!("{help}, or use `astra-analytical`");
                return Err(case::refusal(job, None, &cause, &way_out));
            }
            notes.push(job.warning("emit::reader-limit", cause).help(help));
            Ok(())
        };
        if self.links > most_links {
            pass_limit(
                format!("the file has {} links, and the simulator reads {most_links}", self.links),
                "it runs out of subnets and aborts; simulate a smaller cluster, or fewer spines",
            )?;
        }
        let mut switches = (endpoints..).zip(&self.switches);
        if let Some((id, (ports, _))) = switches.find(|(_, load)| load.0 > MOST_PORTS) {
            let name = list.name_of(id);
            let cause = format!("{name} has {ports} ports, and the simulator holds {MOST_PORTS}");
            pass_limit(cause, "it then exits without finishing; use more and smaller switches")?;
        }
        let (fullest, mib) = self.most_reserved();
        if mib > SHIPPED_BUFFER_MIB && !has_workload {
            let name = list.name_of(endpoints + fullest as u32);
            pass_limit(
                format!("the ports of {name} reserve {mib} MiB, and the shipped BUFFER_SIZE is 32"),
                &format!("pausing then goes wrong in silence; set BUFFER_SIZE above {mib}"),
            )?;
        }
        notes.extend(case::check_lossless(job, has_workload)?);
        Ok(notes)
    }

    fn changes(&self, job: &Job, list: &LinkList) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        if self.merged_links > 0 {
            let links = words::count(self.merged_links, "bundle");
            let effect = "and of the first cable's latency, so one flow can exceed a cable's rate";
            let message =
                format!("merged {links} of parallel cables into links of the summed rate {effect}");
            notes.push(job.note("emit::merged", message));
        }
        if self.shares_nics {
            let message =
                "accelerators that share a NIC each get a link with an equal part of its rate";
            notes.push(job.approximation(message));
        }
        if list.routers != Routers::None {
            let rate = spell_rate(list.injection);
            notes.push(job.approximation(format!(
                "endpoints never forward, so each gets a forwarding switch, on a {rate} link without latency"
            )));
        }
        if !list.relays.is_empty() {
            notes.push(job.approximation(format!(
                "some flows have no path without a relay, so {} lend their NICs over NVLink, and flows \
                 between rails take that way as under PXN",
                words::count(list.relays.len() as u64, "GPU")
            )));
        }
        if list.added_hops > 0 {
            notes.push(job.approximation(format!(
                "routes go by hop count, so each endpoint reaches the fabric through {} without latency, \
                 which keeps the traffic of a scale-up domain within it",
                words::count(list.added_hops, "added switch")
            )));
        }
        if list.ranks.is_some() {
            notes.push(job.approximation(super::GRID_ORDER));
        }
        if list.topology.classes.iter().any(|class| !latency(class).nanoseconds().is_integer()) {
            notes.push(job.approximation("latencies are rounded to whole nanoseconds"));
        }
        notes
    }
}
