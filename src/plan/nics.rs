//! Which NICs a fabric cables, and how they pair with accelerators.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{Fabric, Rules, System};
use crate::topology::{HostGroup, Link, Member, Run};
use crate::units::{Rate, divisors};

/// The hosts on the fabric.
pub fn select(fabric: &Fabric, hosts: &[HostGroup]) -> Result<Vec<Member>, Diagnostic> {
    let mut selected = Vec::new();
    for group in hosts {
        // A torus links chips to each other, and a graph may.
        let (nics, is_member) = match (&fabric.rules, group.system()) {
            (Rules::Torus(_), _) => (None, true),
            (Rules::Graph(_), system) => (group_of(fabric, system)?, fabric.nics.is_none()),
            (_, system) => (group_of(fabric, system)?, false),
        };
        selected.extend(
            (is_member || nics.is_some()).then(|| Member { group: group.clone(), nic_group: nics }),
        );
    }
    if selected.iter().any(|member| member.group.is(crate::model::Role::Active)) {
        return Ok(selected);
    }
    let groups =
        hosts.iter().flat_map(|group| &group.system().nics).filter_map(|n| n.group.as_ref());
    Err(match &fabric.nics {
        Some(name) => {
            let message = format!("no host has a NIC group {}", words::quote(&name.value));
            Diagnostic::error("fabric::nics", message)
                .at(name.span)
                .help(words::suggest(&name.value, groups))
        }
        None => Diagnostic::error(
            "fabric::nics",
            format!("fabric `{}` has no NICs to cable", fabric.name),
        )
        .at(fabric.span)
        .labels(hosts.first().map(|group| (group.system().span, "has no `nics`".to_owned())))
        .help("add `nics count=8 speed=\"400Gbps\"` to the system"),
    })
}

fn group_of(fabric: &Fabric, system: &System) -> Result<Option<usize>, Diagnostic> {
    let wanted = fabric.nics.as_ref().map(|name| &name.value);
    match (system.nics.iter().position(|nics| nics.group.as_ref() == wanted), &system.nics[..]) {
        (None, [_]) if wanted.is_none() => Ok(Some(0)),
        (None, [_, _, ..]) if wanted.is_none() => {
            let groups = words::list(system.nics.iter().filter_map(|nics| nics.group.as_ref()));
            let message = format!("fabric `{}` does not say which NICs it cables", fabric.name);
            Err(Diagnostic::error("fabric::nics", message)
                .at(fabric.span)
                .label(system.span, "has several groups")
                .help(format!("add `nics=` with one of: {groups}")))
        }
        (found, _) => Ok(found),
    }
}

/// One host's NICs on a fabric.
#[derive(Clone, Copy)]
pub struct HostNics {
    pub count: Spanned<u32>,
    pub ports: Spanned<u32>,
    pub speed: Spanned<Rate>,
    /// NICs of one endpoint, and endpoints of one NIC. One of the two is 1.
    per_endpoint: u32,
    sharers: u32,
}

impl HostNics {
    /// `link_speed` is the rate of the cables, where it is not simply the NIC's.
    pub fn of(run: &Run, link_speed: Option<Spanned<Rate>>) -> Result<Self, Diagnostic> {
        let (system, nics) = (run.system(), run.nics().expect("a cabled run has NICs"));
        let (count, endpoints) = (nics.count.value, system.endpoints());
        if let Some(accelerators) = &system.accelerators
            && !count.is_multiple_of(endpoints)
            && !endpoints.is_multiple_of(count)
        {
            let message = format!("{count} NICs cannot be paired with {endpoints} accelerators");
            let fitting = words::list(divisors(endpoints.into()));
            return Err(Diagnostic::error("capacity::divisibility", message)
                .label(nics.count.span, format!("{count} NICs"))
                .label(accelerators.count.span, format!("{endpoints} accelerators"))
                .number("nics", count)
                .number("accelerators", endpoints)
                .help(format!(
                    "one count must divide the other: {fitting} or a multiple would fit"
                )));
        }
        if let Some((link, port)) = link_speed.zip(nics.speed).filter(|(l, p)| l.value > p.value) {
            return Err(too_fast(link, port, "the NIC"));
        }
        let speed = link_speed.or(nics.speed).ok_or_else(|| {
            Diagnostic::error("schema::missing", "these NICs are cabled, but lack a `speed=`")
                .at(nics.span)
                .help("give the rate of each port, such as speed=\"400Gbps\"")
        })?;
        let (per_endpoint, sharers) = ((count / endpoints).max(1), (endpoints / count).max(1));
        Ok(Self { count: nics.count, ports: nics.ports, speed, per_endpoint, sharers })
    }

    pub fn total_ports(&self) -> u32 {
        self.count.value * self.ports.value
    }

    /// The host's ports that serve its `local`-th endpoint, NIC by NIC.
    #[inline]
    pub fn ports_of(&self, local: u32) -> Range<u32> {
        let width = self.per_endpoint * self.ports.value;
        let first = if self.sharers == 1 { local } else { local / self.sharers } * width;
        first..first + width
    }

    /// Marks `link` as the `local`-th endpoint's view of a cable that it may share.
    #[inline]
    pub fn share(&self, link: Link, local: u32) -> Link {
        let is_repeat = self.sharers > 1 && !local.is_multiple_of(self.sharers);
        Link { sharers: self.sharers, is_repeat, ..link }
    }
}

/// A warning if an accelerator's NICs, which follow from their order, are behind another one's switch.
pub fn crossed_pairing(run: &Run) -> Option<Diagnostic> {
    let of_gpus = run.system().accelerators.as_ref()?.locality.pcie_switch.as_ref()?;
    let of_nics = run.nics()?.locality.pcie_switch.as_ref()?;
    let (gpus, nics) = (&of_gpus.value, &of_nics.value);
    let is_crossed =
        |&(nic, gpu): &(usize, usize)| nics[nic] != gpus[gpu] && gpus.contains(&nics[nic]);
    // Where accelerators share a NIC, it need be beside only one of them.
    let pairs = (0..nics.len()).map(|nic| (nic, nic * gpus.len() / nics.len()));
    let mut served = pairs.filter(|&(nic, gpu)| {
        !gpus[gpu..].iter().take(gpus.len() / nics.len()).any(|own| *own == nics[nic])
    });
    let (nic, gpu) = served.find(is_crossed)?;
    let message =
        format!("NIC {nic} is paired with accelerator {gpu}, but is behind another's PCIe switch");
    let warning = Diagnostic::warning("fabric::pairing", message).at(of_nics.span).at(of_gpus.span);
    Some(
        warning.help(
            "fabrics pair them in order, so list the NICs in the order of their accelerators",
        ),
    )
}

pub fn too_fast(link: Spanned<Rate>, port: Spanned<Rate>, device: &str) -> Diagnostic {
    let (wanted, offered) = (link.value, port.value);
    let message = format!("a link of {wanted} is faster than the {offered} ports of {device}");
    Diagnostic::error("capacity::speed", message)
        .label(link.span, format!("the link runs at {wanted}"))
        .label(port.span, format!("a port carries {offered}"))
        .number("link_bps", wanted.0 as u64)
        .number("port_bps", offered.0 as u64)
        .help(format!("run the link at speed=\"{offered}\" or less, or use faster ports"))
}
