//! What a phase puts on the links inside each host.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::network::PciePart::*;
use super::network::{Network, PcieLink, PciePart};
use super::results::Bottleneck;
use super::schedule::{Loan, Phase, Way};
use super::traffic::Exchange;
use crate::diagnostic::Diagnostic;
use crate::topology::DeviceId;
use crate::units::gigabytes;

pub const PCIE: &str = "pcie";

#[derive(Default)]
pub struct HostLoads {
    /// Seconds for each byte of a rank's buffer, on the busiest link.
    pub peak: f64,
    /// The first rank of that link's host, and the link.
    busiest: Option<(u32, PciePart)>,
    /// Each rate that matters and is not declared, as a message and its help.
    assumptions: IndexSet<(String, &'static str)>,
}

/// By link and then by direction, towards the CPUs first.
type Busy = Vec<[f64; 2]>;

impl HostLoads {
    /// `inside_busy` is by arc of the network's inside.
    pub fn new(network: &Network, phase: &Phase, inside_busy: &[f32]) -> Self {
        let mut loads = Self::default();
        let may_limit = network.pcie.iter().any(|pcie| pcie.may_limit);
        if !may_limit && phase.loans.is_empty() && network.pcie_cable_groups.is_empty() {
            return loads;
        }
        let mut of_peers = BTreeMap::<u32, Vec<(usize, [f32; 2])>>::new();
        for (cable_group, busy) in network.inside.cable_groups.iter().zip(inside_busy.as_chunks().0)
        {
            if cable_group.is_pcie && *busy != [0.0; 2] {
                let (host, link) = network.pcie_cable_groups[&cable_group.ends];
                of_peers.entry(host).or_default().push((link, *busy));
            }
        }
        let mut loans = BTreeMap::<u32, Vec<Loan>>::new();
        let mut through_nics = fabric_bytes(network, phase);
        for loan in &phase.loans {
            through_nics[loan.lender as usize][loan.way as usize] -= loan.bytes;
            loans.entry(network.host(loan.lender).start).or_default().push(*loan);
        }
        let mut next = 0;
        while next < network.fabric.ranks() {
            let host = network.host(next);
            next = host.end;
            let pcie = network.pcie_of(host.start);
            let peers = of_peers.remove(&host.start).unwrap_or_default();
            let mut transfers = loans.remove(&host.start).unwrap_or_default();
            if !pcie.may_limit && peers.is_empty() && transfers.is_empty() {
                continue;
            }
            for rank in host.clone() {
                for way in [Way::Out, Way::In] {
                    let bytes = through_nics[rank as usize][way as usize];
                    transfers.push(Loan { borrower: rank, lender: rank, way, bytes });
                }
            }
            let enters_anywhere = phase.passes_whole_hosts && peers.is_empty();
            let mut busy = to_and_from_nics(network, host.start, &transfers, enters_anywhere);
            for (link, busy) in pcie.links.iter().zip(&busy) {
                if link.is_rate_assumed && matches!(link.part, Cpu(_)) && *busy != [0.0; 2] {
                    loads.assume(link, link.rate);
                }
            }
            for (index, mut between_peers) in peers {
                let link = &pcie.links[index];
                if link.is_peer_rate_assumed {
                    loads.assume(link, link.peer_rate);
                }
                // With ACS, an uplink carries all that the accelerators below it send.
                if pcie.has_acs && matches!(link.part, Switch(_) | Bridge(_) | RootPort(_)) {
                    between_peers = [0.0; 2];
                }
                for (way, part) in between_peers.into_iter().enumerate() {
                    busy[index][way] += f64::from(part);
                    if pcie.has_acs
                        && let Some(uplink) = pcie.uplink_above(index)
                    {
                        busy[uplink][way] +=
                            f64::from(part) * link.peer_rate / pcie.links[uplink].peer_rate;
                    }
                }
            }
            for (link, [up, down]) in pcie.links.iter().zip(busy) {
                if up.max(down) > loads.peak * (1.0 + 1e-6) {
                    (loads.peak, loads.busiest) = (up.max(down), Some((host.start, link.part)));
                }
            }
        }
        loads
    }

    fn assume(&mut self, link: &PcieLink, bytes_per_second: f64) {
        let rate = gigabytes((bytes_per_second / 1e6) as u32);
        self.assumptions.insert(match link.part {
            Accelerator(_) | Nic(_) => {
                (format!("PCIe links are taken to carry {rate}"), "state `pcie-speed=`")
            }
            _ if bytes_per_second < link.rate => (
                format!("accelerators are taken to reach each other through a CPU at {rate}"),
                "state `pcie-switch=` or `pcie-uplink-speed=`, or the `scale-up` links that they have",
            ),
            Cpu(_) => (format!("the CPUs are taken to pass {rate} to each other"), "give `cpu` its `link-speed=`"),
            _ => (format!("PCIe uplinks are taken to carry {rate}"), "state `pcie-uplink-speed=`"),
        });
    }

    /// `other_peak` is that of the links outside the hosts.
    pub fn notes(mut self, network: &Network, other_peak: f64) -> Vec<Diagnostic> {
        if let Some((host, part)) = self.busiest
            && self.peak > other_peak
        {
            let mut links = network.pcie_of(host).links.iter();
            if let Some(&link) = links.find(|link| link.part == part && link.is_rate_assumed) {
                self.assume(&link, link.rate);
            }
        }
        let note = |(message, help)| Diagnostic::note(super::setting::ASSUMED, message).help(help);
        self.assumptions.into_iter().map(note).collect()
    }

    /// The first rank of the host with the busiest link.
    pub fn busiest_host(&self) -> Option<u32> {
        self.busiest.map(|(host, _)| host)
    }

    pub fn bottleneck(&self, network: &Network) -> Option<Bottleneck> {
        let (first, part) = self.busiest?;
        let host = network.fabric.topology.host_name(DeviceId(first))?;
        let accelerator = |number| network.fabric.name(first + number);
        let description = match part {
            Accelerator(number) => format!("PCIe link of {}", accelerator(number)),
            RootPort(number) => format!("PCIe path from {} to its CPU", accelerator(number)),
            Nic(number) => format!("PCIe link of NIC {number} of {host}"),
            NicRootPort(number) => format!("PCIe path from NIC {number} of {host} to its CPU"),
            Bridge(address) => format!("uplink of PCIe bridge {address} of {host}"),
            Switch(number) => format!("uplink of PCIe switch {number} of {host}"),
            Cpu(_) => format!("link between the CPUs of {host}"),
        };
        let device = match part {
            Accelerator(number) | RootPort(number) => accelerator(number),
            _ => host,
        };
        Some(Bottleneck { tier: PCIE.to_owned(), device, description })
    }
}

/// By rank and by way: what passes its NICs.
fn fabric_bytes(network: &Network, phase: &Phase) -> Vec<[f64; 2]> {
    let mut bytes = vec![[0.0; 2]; network.fabric.ranks() as usize];
    let mut add = |exchange: Exchange| {
        let sides = [exchange.senders, exchange.receivers];
        for way in [Way::Out as usize, Way::In as usize] {
            let of_others: f64 = sides[1 - way].iter().map(|member| member.weight).sum();
            for member in sides[way] {
                bytes[member.node as usize][way] += exchange.bytes * member.weight * of_others;
            }
        }
    };
    phase.fabric.for_each(|exchange| {
        add(exchange);
        exchange.take_back_islands(&network.island_of, &mut add);
    });
    bytes
}

/// Of the host that starts at rank `first`. A rank's bytes spread over its NICs by their rates.
fn to_and_from_nics(
    network: &Network,
    first: u32,
    transfers: &[Loan],
    enters_anywhere: bool,
) -> Busy {
    let pcie = network.pcie_of(first);
    let mut busy = vec![[0.0; 2]; pcie.links.len()];
    for transfer in transfers.iter().filter(|transfer| transfer.bytes > 1e-15) {
        let nics = pcie.nic_rates(network.fabric.cable_groups_from(transfer.lender));
        let total: f64 = nics.iter().map(|(_, rate)| rate).sum();
        for (nic, rate) in nics {
            let borrower = transfer.borrower - first;
            let accelerators =
                if enters_anywhere { pcie.nearest_to(nic, borrower) } else { vec![borrower] };
            let bytes = transfer.bytes * rate / total / accelerators.len() as f64;
            for accelerator in accelerators {
                pcie.path(accelerator, nic, |link, is_up| {
                    let direction = usize::from(is_up != (transfer.way == Way::Out));
                    busy[link][direction] += bytes / pcie.links[link].rate;
                });
            }
        }
    }
    busy
}
