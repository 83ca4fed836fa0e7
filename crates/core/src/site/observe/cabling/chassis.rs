//! Switches that discovery shows as several chips: directors, and XDR's four planes.
//!
//! Port 3 of the line card `core1/L02/U1` becomes the port `L02/U1 port 3` of `core1`, and the links
//! between the chips go. The four links at port 3 of `q1/U1` to `q1/U4` become one cable at port 3 of
//! `q1`, with the sum of their rates.

use foldhash::HashMap;

use super::dump::Port;
use super::network::{CableId, End, Network, Switch, SwitchId};

/// An XDR cable has a link in each.
const PLANES: u32 = 4;

/// The two chips of a Q3200 are switches of their own.
pub fn has_planes(model: &str) -> bool {
    model.starts_with("Q34")
}

impl Switch {
    /// Whether it is one of the four chips of an XDR switch.
    pub fn is_plane(&self) -> bool {
        self.chassis.is_some() && has_planes(&self.model)
    }
}

impl Network {
    /// Makes one switch of all the chips of a chassis that `is_joined` takes. The first of them stands
    /// for it, and the others are left without cables.
    pub fn join_chips(&mut self, is_joined: impl Fn(&Switch) -> bool) {
        let mut first_chips = HashMap::default();
        let mut whole = HashMap::<SwitchId, SwitchId>::default();
        for (id, chip) in self.switches.iter_enumerated() {
            if let Some(chassis) = &chip.chassis
                && is_joined(chip)
            {
                whole.insert(id, *first_chips.entry(chassis).or_insert(id));
            }
        }
        if whole.is_empty() {
            return;
        }
        let chip_at = |end: &End| end.switch().filter(|chip| whole.contains_key(chip));
        let mut cable_at = HashMap::<End, CableId>::default();
        for id in self.cables.indices() {
            let Some(mut cable) = self.cables[id].take() else { continue };
            let chips = cable.ends.each_ref().map(chip_at);
            let is_in_planes = chips.iter().flatten().any(|&chip| self[chip].is_plane());
            let mut plane_ends = Vec::new();
            for end in &mut cable.ends {
                match end {
                    End::Switch(chip, port) if whole.contains_key(chip) => {
                        let switch = &self.switches[*chip];
                        *chip = whole[chip];
                        if switch.is_plane() {
                            plane_ends.push(end.clone());
                        } else {
                            let place = switch.name.split_once('/').map_or("", |(_, place)| place);
                            *port = Port::Label(format!("{place} {port}").into());
                        }
                    }
                    End::Nic(nic) if is_in_planes => {
                        let port = &mut self.nics[*nic].interface.port;
                        *port = port.div_ceil(PLANES);
                    }
                    _ => {}
                }
            }
            let is_inside = chips[0].is_some() && cable.ends[0].switch() == cable.ends[1].switch();
            let first = plane_ends.into_iter().min().map(|end| *cable_at.entry(end).or_insert(id));
            if let Some(first) = first.and_then(|first| self.cables[first].as_mut()) {
                first.rate = first.rate.zip(cable.rate).map(|(sum, plane)| sum + plane);
            } else if is_in_planes || !is_inside {
                self.cables[id] = Some(cable);
            }
        }
        for (chip, first) in whole {
            let switch = &mut self.switches[chip];
            if !switch.is_plane() {
                switch.ports = None;
            }
            let chassis = switch.chassis.take().unwrap_or_default();
            if chip == first {
                switch.id.clone_from(&chassis);
                switch.full_name.clone_from(&chassis);
                switch.name = chassis;
            } else {
                switch.listed_by = None;
            }
        }
        self.connect();
    }
}
