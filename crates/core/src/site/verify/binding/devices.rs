//! The variables that select a rank's accelerators and NICs.

use super::{Environment, Site};
use crate::diagnostic::Diagnostic;
use crate::model::{Accelerators, Nics, Placement, System};
use crate::observe::{Device, Surroundings, Unit};
use crate::units::{IdSet, Vendor};
use crate::verify::hardware::inventory::{self, Found};
use crate::verify::ledger::Checks;

const AMAZON: u16 = 0x1d0f;

/// The declared devices, with those of the host that stand for them.
pub struct Devices<'a> {
    placement: &'a Placement,
    site: &'a Site<'a>,
    accelerators: Option<&'a Accelerators>,
    nics: Option<&'a Nics>,
    /// By slot. Empty where the host was not seen.
    found_accelerators: Vec<Option<Found<'a>>>,
    found_nics: Vec<Option<Found<'a>>>,
    vendor_indexes: Vec<u32>,
}

impl<'a> Devices<'a> {
    pub fn find(placement: &'a Placement, system: &'a System, site: &'a Site<'a>) -> Self {
        let group = placement.nic.as_ref().and_then(|rule| rule.group_in(system));
        let seen =
            site.hardware.map(|hardware| inventory::take(system, hardware, &mut Checks::default()));
        let (gpus, nics) = seen.map(|seen| (seen.accelerators, seen.nics)).unwrap_or_default();
        let nics = group.and_then(|group| nics.into_iter().nth(group));
        // Where none is found, this is not the declared host, or it hides its devices.
        let slots = |group: Option<inventory::Group<'a>>| match group {
            Some(group) if !group.is_empty() => group.slots,
            _ => Vec::new(),
        };
        let accelerators = system.accelerators.as_ref();
        Self {
            placement,
            site,
            accelerators,
            nics: group.map(|group| &system.nics[group]),
            found_accelerators: slots(gpus),
            found_nics: slots(nics),
            vendor_indexes: accelerators.map(Accelerators::vendor_indexes).unwrap_or_default(),
        }
    }

    pub fn vendor(&self) -> Option<Vendor> {
        let seen = || self.site.hardware?.accelerators.first()?.vendor();
        let by_id = || {
            Vendor::from_pci_id(self.accelerators?.model.pci_ids.as_ref()?.value.first()?.vendor)
        };
        self.accelerators?.vendor().or_else(seen).or_else(by_id)
    }

    /// Whether the declared accelerators are tiles, several to a card.
    pub fn counts_tiles(&self) -> bool {
        let pci = self.accelerators.and_then(|declared| declared.locality.pci.as_ref());
        pci.is_some_and(|pci| pci.value.windows(2).any(|pair| pair[0] == pair[1]))
            || self.found_accelerators.iter().flatten().any(|found| found.part.is_some())
    }

    fn unit(&self, slot: u32) -> Option<Unit> {
        self.found_accelerators.get(slot as usize)?.as_ref().map(Found::unit)
    }

    /// Those that the launcher has given the job. `None` before it runs.
    pub fn held_accelerators(&self) -> Result<Option<Vec<u32>>, Diagnostic> {
        let Some(share) = self.placement.accelerators else { return Ok(None) };
        let Some(surroundings) = self.site.surroundings else { return Ok(None) };
        let visible =
            if self.found_accelerators.is_empty() { None } else { surroundings.visible.as_ref() };
        let visible = visible.ok_or_else(|| {
            Diagnostic::error("placement::bind", "cannot tell which accelerators the job holds")
                .at(share.span)
                .help("put the vendor's library on LD_LIBRARY_PATH, and run `topoc verify`")
        })?;
        let is_held = |found: Unit| visible.iter().any(|unit| unit.overlaps(found));
        let slots = 0..self.found_accelerators.len() as u32;
        Ok(Some(slots.filter(|&slot| self.unit(slot).is_some_and(is_held)).collect()))
    }

    /// Into how many devices AMD's runtime divides each declared accelerator.
    fn partitions(&self) -> u32 {
        let is_divided = self.vendor() == Some(Vendor::Amd) && !self.counts_tiles();
        match self.accelerators.and_then(|declared| declared.partitions) {
            Some(partitions) if is_divided => partitions.value,
            _ => 1,
        }
    }

    pub fn partitions_by_local_rank(&self) -> Option<Diagnostic> {
        if !self.placement.by_local_rank || self.partitions() == 1 {
            return None;
        }
        let message =
            "by their local ranks, the ranks will take partitions of the first accelerator";
        let warning =
            Diagnostic::warning("placement::bind", message).at(self.placement.accelerators?.span);
        Some(warning.help("remove `by=local-rank`, or declare each partition as an accelerator"))
    }

    /// What the vendor's variable calls an accelerator, or each of its partitions. A cgroup, a lost GPU
    /// or AMD's own order can each shift the indexes, so the list of the vendor's library goes first.
    fn entries(&self, slot: u32) -> Result<Vec<String>, Diagnostic> {
        let mut entries = Vec::new();
        if let Some(Surroundings { listed: Some(listed), instances, .. }) = self.site.surroundings
            && !self.found_accelerators.is_empty()
        {
            let is_part = |other: &Unit| self.unit(slot).is_some_and(|unit| unit.overlaps(*other));
            let instances = instances.iter().filter(|(instance, _)| is_part(instance));
            entries.extend(instances.map(|(_, uuid)| uuid.clone()));
            if entries.is_empty() {
                let indexes = (0..listed.len()).filter(|&index| is_part(&listed[index]));
                entries.extend(indexes.map(|index| index.to_string()));
            }
        } else {
            let first = self.vendor_indexes[slot as usize] * self.partitions();
            entries.extend((first..first + self.partitions()).map(|index| index.to_string()));
        }
        if entries.is_empty() {
            let message = format!("accelerator {slot} cannot be used here");
            let help = "check the host with `topoc verify`; for a part of a host, pass `--ranks`";
            return Err(Diagnostic::error("placement::bind", message).help(help));
        }
        Ok(entries)
    }

    pub fn select_accelerators(&self, slots: &[u32]) -> Result<Environment, Diagnostic> {
        if slots.is_empty() || self.placement.by_local_rank {
            return Ok(Environment::new());
        }
        let name = match self.vendor() {
            Some(Vendor::Amd) => "ROCR_VISIBLE_DEVICES",
            Some(Vendor::Intel) => "ZE_AFFINITY_MASK",
            // AMD's HIP reads this one too.
            Some(Vendor::Nvidia) | None => "CUDA_VISIBLE_DEVICES",
        };
        let mut entries = Vec::new();
        for &slot in slots {
            entries.extend(self.entries(slot)?);
        }
        Ok(Environment::from([(name, entries.join(","))]))
    }

    fn nic(&self, slot: u32) -> Option<&'a Device> {
        Some(self.found_nics.get(slot as usize)?.as_ref()?.device)
    }

    /// Those that are missing, or down.
    pub fn dead_nics(&self) -> IdSet {
        let slots = 0..self.found_nics.len() as u32;
        slots.filter(|&slot| self.nic(slot).is_none_or(Device::is_dead)).collect()
    }

    pub fn nic_name(&self, slot: u32) -> Option<String> {
        let seen = self.nic(slot).and_then(|nic| nic.names.first().cloned());
        seen.or_else(|| Some(self.nics?.locality.names.as_ref()?.value.get(slot)))
    }

    /// NCCL's own variable is left alone: NCCL chooses by PCIe distance, and may need every NIC.
    pub fn select_nics(&self, slots: &[u32]) -> Option<(&'static str, String)> {
        let names: Vec<String> = slots.iter().map(|&n| self.nic_name(n)).collect::<Option<_>>()?;
        let ids = self.nics?.pci_ids.iter().flat_map(|ids| &ids.value).copied();
        let mut ids = ids.chain(self.nic(*slots.first()?).map(Device::product));
        // Cray MPICH has a policy in place of a list.
        if names[0].starts_with("cxi") {
            return None;
        }
        if ids.any(|id| id.vendor == AMAZON) || names[0].starts_with("efa") {
            return Some(("FI_EFA_IFACE", names.join(",")));
        }
        let with_port = |(&slot, name): (&u32, &String)| match self.nic(slot) {
            Some(nic) if nic.rdma_name().is_some() => {
                format!("{name}:{}", 1 + nic.ports.iter().position(|p| !p.is_dead()).unwrap_or(0))
            }
            _ if is_interface(name) => name.clone(),
            _ => format!("{name}:1"),
        };
        let entries: Vec<_> = slots.iter().zip(&names).map(with_port).collect();
        Some(("UCX_NET_DEVICES", entries.join(",")))
    }
}

/// By the names that Linux gives network interfaces, which have no port numbers.
fn is_interface(name: &str) -> bool {
    let stem = name.split(|c: char| c.is_ascii_digit()).next().unwrap_or(name);
    ["bond", "eno", "enp", "enP", "ens", "eth", "hsn", "ib"].contains(&stem)
}
