//! The checks that `verify` makes, and the findings that a declaration accepts.

use crate::diagnostic::Span;
use crate::units::{Hostlist, PciPattern, Rate};

/// An `accept` node.
#[derive(Debug)]
pub struct Acceptance {
    pub span: Span,
    pub code: Code,
    /// The hosts or switches that it is for. `None` for all.
    pub on: Option<Hostlist>,
    /// The accelerators or NICs that it is for. `None` for any one of each host.
    pub devices: Option<Vec<DeviceName>>,
    /// What the other end of a cable must be.
    pub to: Option<Hostlist>,
    /// The most that it covers on each device of `on`, or between each two of `on` and `to`.
    pub cables: Option<u32>,
    /// The lowest rate of a slow cable that it covers.
    pub speed: Option<Rate>,
    pub only: Option<AcceptOnly>,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceName {
    /// In the declaration.
    Number(u32),
    Address(PciPattern),
    Name(String),
}

impl std::fmt::Display for DeviceName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Address(address) => write!(f, "{address}"),
            Self::Name(name) => write!(f, "{name}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AcceptOnly {
    /// A failure of the check still counts.
    Unknown,
    /// A device with some of its cables up still counts.
    Absent,
    /// A cable that has taken the place of a planned one still counts.
    Extra,
}

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        /// What a finding is about. `docs/diagnostics.md` explains each, and none may be renamed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    AbsentHosts "verify::absent-hosts",
    Accelerators "verify::accelerators",
    AcceleratorHealth "verify::accelerator-health",
    AcceleratorModel "verify::accelerator-model",
    CoreCount "verify::core-count",
    Cpu "verify::cpu",
    CpuNumbering "verify::cpu-numbering",
    FabricState "verify::fabric-state",
    FarAccelerator "verify::far-accelerator",
    FarNic "verify::far-nic",
    HiddenPeers "verify::hidden-peers",
    Hosts "verify::hosts",
    IdleAccelerators "verify::idle-accelerators",
    Locality "verify::locality",
    Memory "verify::memory",
    MissingRanks "verify::missing-ranks",
    NicModel "verify::nic-model",
    NicPorts "verify::nic-ports",
    NicSwitch "verify::nic-switch",
    Nics "verify::nics",
    NumaDistances "verify::numa-distances",
    Partitions "verify::partitions",
    PcieAcs "verify::pcie-acs",
    PcieLink "verify::pcie-link",
    PcieSwitch "verify::pcie-switch",
    Peers "verify::peers",
    Position "verify::position",
    RankCount "verify::rank-count",
    ReservedCores "verify::reserved-cores",
    ScaleUp "verify::scale-up",
    ScaleUpDomain "verify::scale-up-domain",
    SelectedNics "verify::selected-nics",
    SharedAccelerators "verify::shared-accelerators",
    SharedCores "verify::shared-cores",
    SharedNics "verify::shared-nics",
    Spanning "verify::spanning",
    Threads "verify::threads",
    Unbound "verify::unbound",
    Unseen "verify::unseen",
    UnusedAccept "verify::unused-accept",
    VisibleAccelerators "verify::visible-accelerators",
    ExtraCable "cabling::extra",
    JoinsPlanes "cabling::joins-planes",
    MissingCable "cabling::missing",
    NoDump "cabling::no-dump",
    OtherPort "cabling::other-port",
    SameTor "cabling::same-tor",
    SlowCable "cabling::slow",
    SwappedCables "cabling::swapped",
    SwitchName "cabling::switch-name",
    UnseenCable "cabling::unseen",
    WrongDevice "cabling::wrong-device",
    WrongPlane "cabling::wrong-plane",
    WrongRail "cabling::wrong-rail",
    BeatsFloor "runs::beats-floor",
    BelowEstimate "runs::below-estimate",
    SlowRuns "runs::slow",
    Suspect "runs::suspect",
    Transport "runs::transport",
    UnfinishedRuns "runs::unfinished",
    UnjudgedRuns "runs::unjudged",
    WrongData "runs::wrong",
}

impl Code {
    /// Whether its failures name accelerators or NICs.
    pub fn is_about_devices(self) -> bool {
        use Code::*;
        matches!(
            self,
            Accelerators
                | AcceleratorHealth
                | AcceleratorModel
                | FabricState
                | Locality
                | NicModel
                | NicPorts
                | Nics
                | Partitions
                | PcieAcs
                | PcieLink
                | PcieSwitch
                | ScaleUp
        )
    }

    pub fn topic(self) -> Topic {
        match self.name().split_once("::") {
            Some(("cabling", _)) => Topic::Cables,
            Some(("runs", _)) => Topic::Runs,
            _ => Topic::Hosts,
        }
    }

    pub fn is_about_cables(self) -> bool {
        self.topic() == Topic::Cables
    }
}

/// What one call of `verify` looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Hosts,
    Cables,
    Runs,
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
