//! What a finding is about. `docs/diagnostics.md` explains each code, and none may be renamed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    // Hosts, and the placement of their ranks.
    Accelerators,
    CoreCount,
    Cpu,
    FarAccelerator,
    FarNic,
    Hosts,
    IdleAccelerators,
    Locality,
    Memory,
    MissingRanks,
    Nics,
    NumaDistances,
    PcieLink,
    PcieSwitch,
    Peers,
    Position,
    RankCount,
    ReservedCores,
    ScaleUp,
    SharedAccelerators,
    SharedCores,
    Spanning,
    Threads,
    Unbound,
    Unseen,
    VisibleAccelerators,
    // Cables.
    ExtraCable,
    JoinsPlanes,
    MissingCable,
    OtherPort,
    SameTor,
    SlowCable,
    SwappedCables,
    SwitchName,
    UnseenCable,
    WrongDevice,
    WrongPlane,
    WrongRail,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accelerators => "verify::accelerators",
            Self::CoreCount => "verify::core-count",
            Self::Cpu => "verify::cpu",
            Self::FarAccelerator => "verify::far-accelerator",
            Self::FarNic => "verify::far-nic",
            Self::Hosts => "verify::hosts",
            Self::IdleAccelerators => "verify::idle-accelerators",
            Self::Locality => "verify::locality",
            Self::Memory => "verify::memory",
            Self::MissingRanks => "verify::missing-ranks",
            Self::Nics => "verify::nics",
            Self::NumaDistances => "verify::numa-distances",
            Self::PcieLink => "verify::pcie-link",
            Self::PcieSwitch => "verify::pcie-switch",
            Self::Peers => "verify::peers",
            Self::Position => "verify::position",
            Self::RankCount => "verify::rank-count",
            Self::ReservedCores => "verify::reserved-cores",
            Self::ScaleUp => "verify::scale-up",
            Self::SharedAccelerators => "verify::shared-accelerators",
            Self::SharedCores => "verify::shared-cores",
            Self::Spanning => "verify::spanning",
            Self::Threads => "verify::threads",
            Self::Unbound => "verify::unbound",
            Self::Unseen => "verify::unseen",
            Self::VisibleAccelerators => "verify::visible-accelerators",
            Self::ExtraCable => "cabling::extra",
            Self::JoinsPlanes => "cabling::joins-planes",
            Self::MissingCable => "cabling::missing",
            Self::OtherPort => "cabling::other-port",
            Self::SameTor => "cabling::same-tor",
            Self::SlowCable => "cabling::slow",
            Self::SwappedCables => "cabling::swapped",
            Self::SwitchName => "cabling::switch-name",
            Self::UnseenCable => "cabling::unseen",
            Self::WrongDevice => "cabling::wrong-device",
            Self::WrongPlane => "cabling::wrong-plane",
            Self::WrongRail => "cabling::wrong-rail",
        }
    }

    pub fn is_about_cables(self) -> bool {
        self.name().starts_with("cabling::")
    }
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
