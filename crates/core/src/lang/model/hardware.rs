//! Accelerators, switches and hosts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Layout, Locality, Offering};
use crate::diagnostic::{Span, Spanned};
use crate::units::{
    Amount, LinkLayer, Number, PciId, Power, Probability, Rate, Size, Time, Vendor,
};

#[derive(Debug)]
pub struct Accelerator {
    pub name: String,
    pub span: Span,
    pub kind: AcceleratorKind,
    /// The GPU type in a SimAI header.
    pub simai: Option<Spanned<String>>,
    /// Tensor cores in one chip, which some TPU names count.
    pub cores: u32,
    /// Names of which the driver's must hold one.
    pub models: Option<Spanned<Vec<String>>>,
    pub pci_ids: Option<Spanned<Vec<PciId>>>,
    pub memory: Option<Spanned<Size>>,
    pub memory_bandwidth: Option<Rate>,
    /// Whether its scale-up switches can add up what they forward.
    pub reduces_in_switch: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AcceleratorKind {
    Gpu,
    Tpu,
    Other,
}

#[derive(Debug)]
pub struct SwitchModel {
    pub name: String,
    pub ports: Spanned<u32>,
    pub speed: Spanned<Rate>,
    pub breakout: u32,
    pub link_layer: Option<LinkLayer>,
    /// Without a number, each port has its own.
    pub cages: Option<u32>,
    /// Its height in a rack.
    pub units: Option<Spanned<u32>>,
    pub price: Price,
}

impl SwitchModel {
    /// How many links of `rate` one port carries. At least 1: too fast a link is its own error.
    pub fn links_per_port(&self, rate: Rate) -> u32 {
        if self.breakout == 1 {
            return 1;
        }
        // The language keeps the rate of one link far below 2^64.
        (self.speed.value.0 as u64 / rate.0 as u64).clamp(1, self.breakout.into()) as u32
    }

    pub fn ports_per_cage(&self) -> u32 {
        self.cages.map_or(1, |cages| self.ports.value / cages)
    }

    pub fn ports_for(&self, links: u64, rate: Rate) -> u64 {
        links.div_ceil(self.links_per_port(rate).into())
    }
}

/// What one part costs, in the user's currency, and draws.
#[derive(Clone, Copy, Debug, Default)]
pub struct Price {
    pub cost: Option<Number>,
    pub power: Option<Power>,
}

impl Price {
    /// Zero where no power is stated.
    pub fn watts(self) -> Amount {
        self.power.map_or(Amount::ZERO, Amount::from)
    }

    /// With what it lacks taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self { cost: self.cost.or(other.cost), power: self.power.or(other.power) }
    }
}

/// One host.
#[derive(Debug)]
pub struct System {
    pub name: String,
    pub span: Span,
    pub accelerators: Option<Accelerators>,
    pub scale_up: Option<ScaleUp>,
    pub nics: Vec<Nics>,
    pub layout: Layout,
    pub offering: Offering,
    /// Its height in a rack.
    pub units: Option<Spanned<u32>>,
    pub price: Price,
}

impl System {
    /// One that declares nothing.
    pub fn bare(name: &str, span: Span) -> Self {
        Self {
            name: name.to_owned(),
            span,
            accelerators: None,
            scale_up: None,
            nics: Vec::new(),
            layout: Layout::default(),
            offering: Offering::default(),
            units: None,
            price: Price::default(),
        }
    }

    /// The numbers of its accelerators, in the order of their PCI addresses where those are declared.
    pub fn accelerators_by_address(&self) -> Vec<u32> {
        let mut numbers = Vec::from_iter(0..self.accelerator_count());
        if let Some(addresses) =
            self.accelerators.as_ref().and_then(|all| all.locality.pci.as_ref())
        {
            numbers.sort_by_key(|&number| addresses.value.get(number as usize));
        }
        numbers
    }

    pub fn accelerator_count(&self) -> u32 {
        self.accelerators.as_ref().map_or(0, |accelerators| accelerators.count.value)
    }

    /// A host without accelerators is one endpoint.
    pub fn endpoints(&self) -> u32 {
        self.accelerator_count().max(1)
    }

    pub fn hosts_per_domain(&self) -> u32 {
        self.scale_up.as_ref().map_or(1, |scale_up| scale_up.hosts.value)
    }
}

#[derive(Debug)]
pub struct Accelerators {
    pub model: Arc<Accelerator>,
    pub count: Spanned<u32>,
    /// The MIG instances or partitions of each device.
    pub partitions: Option<Spanned<u32>>,
    pub locality: Locality,
}

impl Accelerators {
    pub fn vendor(&self) -> Option<Vendor> {
        self.locality.vendor.map(|vendor| vendor.value)
    }

    /// What the vendor's tools call each one. NVIDIA's count in PCI order, however they are
    /// declared; other vendors' orders are their own, so the declaration must follow them.
    pub fn vendor_indexes(&self) -> Vec<u32> {
        let mut slots: Vec<u32> = (0..self.count.value).collect();
        if let (Some(Vendor::Nvidia), Some(pci)) = (self.vendor(), &self.locality.pci) {
            slots.sort_by_key(|&slot| pci.value[slot as usize].completed());
        }
        let mut indexes = slots.clone();
        (0..).zip(slots).for_each(|(index, slot)| indexes[slot as usize] = index);
        indexes
    }
}

/// A group of equal NICs.
#[derive(Debug)]
pub struct Nics {
    pub group: Option<String>,
    pub span: Span,
    pub count: Spanned<u32>,
    pub ports: Spanned<u32>,
    /// Those of the whole group. Without a number, each port has its own.
    pub cages: Option<u32>,
    /// Of each port. Only a fabric needs it.
    pub speed: Option<Spanned<Rate>>,
    pub link_layer: Option<Spanned<LinkLayer>>,
    pub pci_ids: Option<Spanned<Vec<PciId>>>,
    /// Whether they belong to the whole host, and not to accelerators.
    pub serves_host: bool,
    pub locality: Locality,
}

impl Nics {
    pub fn total_ports(&self) -> u32 {
        self.count.value * self.ports.value
    }

    pub fn ports_per_cage(&self) -> u32 {
        self.cages.map_or(1, |cages| self.total_ports() / cages)
    }
}

/// The links among the accelerators of one domain.
#[derive(Debug)]
pub struct ScaleUp {
    pub span: Span,
    pub hosts: Spanned<u32>,
    pub speed: Spanned<Rate>,
    pub quality: LinkQuality,
    pub wiring: ScaleUpWiring,
}

#[derive(Debug)]
pub enum ScaleUpWiring {
    /// Each accelerator has `links[k]` links to switch k: the domain's, or with `upper` its host's.
    Switched { links: Vec<u32>, switch: Option<Arc<SwitchModel>>, upper: Option<UpperSwitches> },
    /// Sorted, with one edge for a pair.
    Direct(Vec<Edge>),
}

/// The second level of a switched domain. Switch k of every host links to a set of its own.
#[derive(Debug)]
pub struct UpperSwitches {
    pub span: Span,
    /// In each set.
    pub count: u32,
    /// From a host's switch to each of its set.
    pub links: u32,
    pub speed: Spanned<Rate>,
    pub switch: Option<Arc<SwitchModel>>,
}

/// Parallel links between two accelerators of a domain, with `from < to`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub count: u32,
    pub speed: Rate,
}

impl ScaleUp {
    /// The links of one domain whose hosts have `per_host` accelerators each, by rate.
    pub fn cables(&self, per_host: u32) -> BTreeMap<Rate, u64> {
        let mut cables = BTreeMap::new();
        match &self.wiring {
            ScaleUpWiring::Switched { links, upper, .. } => {
                let each = u64::from(links.iter().sum::<u32>());
                cables.insert(self.speed.value, u64::from(per_host * self.hosts.value) * each);
                if let Some(upper) = upper {
                    let lower = u64::from(self.hosts.value) * links.len() as u64;
                    *cables.entry(upper.speed.value).or_default() +=
                        lower * u64::from(upper.count * upper.links);
                }
            }
            ScaleUpWiring::Direct(edges) => {
                for edge in edges {
                    *cables.entry(edge.speed).or_default() += u64::from(edge.count);
                }
            }
        }
        cables
    }

    pub fn upper(&self) -> Option<&UpperSwitches> {
        match &self.wiring {
            ScaleUpWiring::Switched { upper, .. } => upper.as_ref(),
            ScaleUpWiring::Direct(_) => None,
        }
    }

    /// Of one domain: those of each host in turn, and then the upper ones.
    pub fn switches(&self) -> u32 {
        match &self.wiring {
            ScaleUpWiring::Switched { links, upper, .. } => {
                links.len() as u32
                    * upper.as_ref().map_or(1, |upper| self.hosts.value + upper.count)
            }
            ScaleUpWiring::Direct(_) => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkQuality {
    pub latency: Option<Time>,
    pub error_rate: Probability,
}

impl std::fmt::Display for LinkQuality {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.latency {
            Some(latency) => write!(f, "{latency}")?,
            None => f.write_str("none stated")?,
        }
        if self.error_rate.0 != 0.into() {
            write!(f, ", error rate {}", self.error_rate)?;
        }
        Ok(())
    }
}
