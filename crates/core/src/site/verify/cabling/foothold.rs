//! Refuses dumps that cannot be laid over the plan, where every cable would look wrong.

use indexmap::IndexSet;

use super::compare::Comparison;
use super::nics::NicIdentity;
use crate::diagnostic::{Diagnostic, words};
use crate::observe::cabling::NicId;

/// The most that are looked at for an error's examples.
const EXAMPLES: usize = 1000;

fn examples<'a>(names: impl Iterator<Item = &'a str>) -> String {
    words::list(IndexSet::<_>::from_iter(names.take(EXAMPLES)).into_iter().map(words::quote))
}

impl Comparison<'_> {
    /// `unplaced` has the LLDP files whose names tell of no device.
    pub fn require_a_foothold(&self, unplaced: &[&str]) -> Result<(), Diagnostic> {
        let network = self.network;
        let mut unmatched = Vec::new();
        let mut strangers = Vec::new();
        for nic in network.cabled_nics() {
            match self.nics.of_nic[nic] {
                NicIdentity::Port { .. } => return Ok(()),
                NicIdentity::OfHost(_) if network[nic].interface.device.is_empty() => return Ok(()),
                NicIdentity::OfHost(_) => unmatched.push(nic),
                NicIdentity::Unnamed | NicIdentity::Stranger => strangers.push(nic),
            }
        }
        if !unmatched.is_empty() {
            let seen = examples(unmatched.iter().map(|&nic| &*network[nic].interface.device));
            let message = format!("cannot tell which declared NICs the dumps mean by {seen}");
            return Err(Diagnostic::error("cabling::names", message).help(
                "list the fabric's, NIC by NIC, as in `naming interfaces=\"mlx5_[0,3-6,9-11]\"`",
            ));
        }
        // Hosts need not run LLDP, so a stranger there does not show that the declared names are wrong.
        let is_named_adapter =
            |&nic: &NicId| network[nic].host.is_some() && !network[nic].description.is_empty();
        let has_named_switch = self.switches.is_known_by_name.iter().any(|&is_known| is_known);
        let is_of_a_lone_host = network.cables().next().is_none()
            && network.hosts.iter().any(|host| self.planned.host_named(&host.full_name).is_some());
        if is_of_a_lone_host || has_named_switch && !strangers.iter().any(is_named_adapter) {
            return Ok(());
        }
        let hosts = strangers.iter().map(|&nic| network.owner_of(nic));
        let switches = network.switches.iter().map(|switch| switch.name.as_str());
        let seen = examples(hosts.chain(switches).chain(unplaced.iter().copied()));
        let declared =
            self.planned.hosts.first().map_or(String::new(), |host| words::quote(&host.name));
        let message =
            format!("no declared host, such as {declared}, is in the dumps; they have {seen}");
        Err(Diagnostic::error("cabling::names", message).help(
            "give the real names with `hosts ... names=`, and name each LLDP file after the device that wrote it",
        ))
    }
}
