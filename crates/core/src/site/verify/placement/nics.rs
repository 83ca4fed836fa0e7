//! The NICs of each rank. Each library reads a variable of its own, so each choice is judged.

use super::accelerators::Holder;
use super::regions::{self, regions};
use super::{Scene, blame};
use crate::diagnostic::words;
use crate::model::NicRule;
use crate::observe::{Device, NicChoice, Rank};
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding, Status};
use crate::verify::hardware::inventory::Group;
use crate::verify::ledger::Checks;

/// The NICs that one library of one rank will choose from.
struct Choice<'a> {
    position: u32,
    /// As the variable has them.
    names: &'a [String],
    setting: &'a str,
    /// Those that are there, and not down.
    usable: Vec<&'a Device>,
}

impl Choice<'_> {
    fn describe(&self) -> String {
        match self.setting {
            "" => words::list(self.names),
            setting => format!("{} ({setting})", words::list(self.names)),
        }
    }

    fn has(&self, nic: &Device) -> bool {
        self.usable.iter().any(|usable| usable.pci == nic.pci)
    }
}

pub fn check(scene: &Scene, holders: &[Holder], checks: &mut Checks) {
    // A missing NIC explains whatever its ranks select.
    if scene.inventory.nics.iter().any(|group| group.has_gaps) {
        checks.skip_if(scene.placement.nic.is_some(), Code::FarNic);
        return;
    }
    let ranks = (0..).zip(&scene.host.ranks);
    let choices: Vec<_> = ranks.flat_map(|(at, rank)| choices_of(scene, at, rank)).collect();
    let is_sound =
        choices.is_empty() || checks.record(Code::SelectedNics, unusable(scene, &choices));
    let Some(rule) = &scene.placement.nic else { return };
    let is_misnumbered = checks.skip_if(!scene.numbering.holds(rule.near), Code::FarNic);
    if is_misnumbered || scene.bound().next().is_none() {
        return;
    }
    let Some(group) = rule.group_in(scene.system) else { return };
    let group = &scene.inventory.nics[group];
    let regions = if group.is_complete() { regions(scene, group, rule.near) } else { None };
    let Some(regions) = regions else {
        return checks.add(regions::unknown(Code::FarNic, group, rule.near));
    };
    let nearby = Nearby { scene, rule, group, regions, holders };
    let finding = nearby.far(&choices);
    let has_failed = finding.as_ref().is_some_and(Finding::has_failed);
    checks.record(Code::FarNic, if is_sound || has_failed { finding } else { None });
    if !has_failed && is_sound && !choices.is_empty() {
        let is_paired = checks.record(Code::NicSwitch, nearby.off_switch(&choices));
        if is_paired && scene.is_full {
            checks.record(Code::SharedNics, nearby.crowded(&choices));
        }
    }
}

fn choices_of<'a>(scene: &Scene<'a>, position: u32, rank: &'a Rank) -> Vec<Choice<'a>> {
    let choice = |names: &'a [String], setting| {
        let devices = names.iter().filter_map(|name| scene.hardware.nic(name));
        Choice { position, names, setting, usable: devices.filter(|nic| !nic.is_dead()).collect() }
    };
    let by_variables = rank.nic_choices.iter().map(|told| choice(&told.nics, &told.setting));
    let is_told_apart =
        !rank.nics.is_empty() && rank.nic_choices.iter().all(|told| told.nics != rank.nics);
    is_told_apart.then(|| choice(&rank.nics, "")).into_iter().chain(by_variables).collect()
}

/// NICs that are selected, but absent or down. A declared one that is down has its own finding.
fn unusable(scene: &Scene, choices: &[Choice]) -> Vec<Finding> {
    let hardware = scene.hardware;
    let stem = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    // Other names may be those of bonds or VLANs, which are no PCI devices.
    let is_absent = |name: &&String| {
        let mut siblings = hardware.nics.iter().filter_map(Device::rdma_name);
        hardware.nic(name).is_none()
            && stem(name) != **name
            && siblings.any(|n| stem(n) == stem(name))
    };
    let declared = || scene.inventory.nics.iter().flat_map(Group::devices);
    let is_declared = |nic: &Device| declared().any(|(_, other)| other.pci == nic.pci);
    let complain = |choice: &Choice| {
        let told = &scene.host.ranks[choice.position as usize].nic_choices;
        let told = told.iter().filter(|variable| variable.setting == choice.setting);
        let absent = told.flat_map(|NicChoice { absent, .. }| absent);
        let absent = absent.chain(choice.names.iter().filter(is_absent));
        let down = choice.names.iter().filter_map(|name| hardware.nic(name));
        // A library passes over a port that is down, where it has another.
        let down = down.filter(|nic| choice.usable.is_empty() && !is_declared(nic));
        let faults = (absent.map(|name| format!("{name} is absent")))
            .chain(down.map(|nic| format!("{} is down", nic.name())));
        let faults = Some(words::list(faults)).filter(|faults| !faults.is_empty())?;
        let setting = if choice.setting.is_empty() { "selected" } else { choice.setting };
        Some((choice.position, format!("{setting}: {faults}")))
    };
    let finding = |status, message: &str, has_usable: bool| {
        let concerned = choices.iter().filter(|choice| choice.usable.is_empty() != has_usable);
        let finding = Finding::new(status, Code::SelectedNics, message)
            .help("mend the variable; UCX needs a port, as in mlx5_0:1");
        blame(concerned.filter_map(complain), finding)
    };
    let failure = finding(Status::Fail, "ranks select no NIC that works", false);
    let warning = finding(Status::Warning, "ranks select a NIC that is absent", true);
    failure.into_iter().chain(warning).collect()
}

/// Finds the declared NICs that suit a rank.
struct Nearby<'a> {
    scene: &'a Scene<'a>,
    rule: &'a NicRule,
    group: &'a Group<'a>,
    /// By slot.
    regions: Vec<u32>,
    holders: &'a [Holder<'a>],
}

impl<'a> Nearby<'a> {
    fn next_to(&self, cores: &IdSet) -> Vec<&'a Device> {
        let of_cores = self.scene.hardware.regions_of(cores, self.rule.near);
        let is_near = |slot: u32| of_cores.contains(self.regions[slot as usize]);
        self.group.devices().filter(|&(slot, _)| is_near(slot)).map(|(_, nic)| nic).collect()
    }

    /// The working ones behind the switches of a rank's accelerators.
    fn paired_with(&self, position: u32) -> Vec<&'a Device> {
        let holder = self.holders.iter().find(|holder| holder.position == position);
        let gpus = self.scene.inventory.accelerators.iter().flat_map(Group::found);
        let gpus =
            gpus.filter(|(slot, _)| holder.is_some_and(|holder| holder.slots.contains(*slot)));
        let gpus: Vec<_> = gpus.map(|(_, found)| found.device).collect();
        let nics = self.group.devices().map(|(_, nic)| nic).filter(|nic| !nic.is_dead());
        nics.filter(|nic| gpus.iter().any(|gpu| gpu.shares_switch_with(nic))).collect()
    }

    fn far(&self, choices: &[Choice]) -> Option<Finding> {
        let place = self.rule.near.noun();
        let (mut complaints, mut is_untold) = (Vec::new(), false);
        for (position, cores) in self.scene.bound() {
            let near = self.next_to(cores);
            if near.is_empty() {
                let of_cores = self.scene.hardware.regions_of(cores, self.rule.near);
                complaints.push((position, format!("no NIC is in {}", of_cores.named(place))));
                continue;
            }
            let is_near = |nic: &&Device| near.iter().any(|n| n.pci.card() == nic.pci.card());
            let of_rank =
                || choices.iter().filter(|c| c.position == position && !c.usable.is_empty());
            // From a list with near and far NICs, the library makes its own choice.
            is_untold |= of_rank().next().is_none()
                || of_rank().any(|choice| !choice.usable.iter().all(is_near));
            if let Some(far) = of_rank().find(|choice| !choice.usable.iter().any(is_near)) {
                let (uses, names, cores) = (far.describe(), names(&near), cores.named("core"));
                let complaint = format!("uses {uses}, but {names} is next to its {cores}");
                complaints.push((position, complaint));
            }
        }
        let failure = Finding::fail(Code::FarNic, "ranks use a NIC far from their cores")
            .declared(self.rule.span, format!("in the same {place}"));
        let message = "each rank has a NIC nearby, but nothing tells that it will use no other";
        let help = "select it with UCX_NET_DEVICES, FI_CXI_DEVICE_NAME or NCCL_IB_HCA, which holds \
                    prefixes unless it starts with `=`; or gather through Cray MPICH";
        let doubt = Finding::unknown(Code::FarNic, message).help(help);
        blame(complaints, failure).or(is_untold.then_some(doubt))
    }

    fn off_switch(&self, choices: &[Choice]) -> Option<Finding> {
        let mut complaints = Vec::new();
        for choice in choices.iter().filter(|choice| !choice.usable.is_empty()) {
            let paired = self.paired_with(choice.position);
            let is_beside =
                |nic: &&Device| paired.iter().any(|other| other.shares_switch_with(nic));
            if !paired.is_empty() && !choice.usable.iter().any(is_beside) {
                let (uses, names) = (choice.describe(), names(&paired));
                complaints
                    .push((choice.position, format!("uses {uses}, but {names} is beside its GPU")));
            }
        }
        let message = "ranks use a NIC that is off their GPU's PCIe switch";
        let help = "GPUDirect RDMA then crosses the CPU, or is not used";
        blame(complaints, Finding::warning(Code::NicSwitch, message).at(self.rule.span).help(help))
    }

    /// Ranks that have one NIC and share it, though another that suits them has no rank.
    fn crowded(&self, choices: &[Choice]) -> Option<Finding> {
        let complaints = choices.iter().filter_map(|choice| {
            let [only] = choice.usable[..] else { return None };
            let is_rival = |other: &Choice| {
                other.position != choice.position && other.usable.len() == 1 && other.has(only)
            };
            let cores = self.scene.cores[choice.position as usize].as_ref()?;
            if !choices.iter().any(is_rival) {
                return None;
            }
            let mut suiting = self.paired_with(choice.position);
            if suiting.is_empty() {
                suiting = self.next_to(cores);
            }
            suiting.retain(|nic| !nic.is_dead() && choices.iter().all(|any| !any.has(nic)));
            let complaint = format!("share {}, while {} is idle", only.name(), names(&suiting));
            (!suiting.is_empty()).then_some((choice.position, complaint))
        });
        let finding = Finding::warning(Code::SharedNics, "ranks share a NIC while another is idle");
        blame(complaints, finding.at(self.rule.span))
    }
}

fn names(nics: &[&Device]) -> String {
    words::list(nics.iter().map(|nic| nic.name()))
}
