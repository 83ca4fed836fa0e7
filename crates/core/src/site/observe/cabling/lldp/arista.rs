//! `show lldp neighbors detail | json` of Arista's EOS.

use serde_json::Value;

use super::{Neighbour, Unreadable};

pub fn neighbours(ports: &Value) -> Result<Vec<Neighbour<'_>>, Unreadable> {
    let mut neighbours = Vec::new();
    let Some(ports) = ports.as_object() else {
        let cause =
            "this list of neighbours lacks their chassis ids, which `detail` adds".to_owned();
        return Err(Unreadable { near: "lldpNeighbors".to_owned(), cause });
    };
    for (local_port, port) in ports {
        let incomplete = || Unreadable::neighbour_on(local_port);
        for entry in port["lldpNeighborInfo"].as_array().ok_or_else(incomplete)? {
            neighbours.push(neighbour(local_port, entry).ok_or_else(incomplete)?);
        }
    }
    Ok(neighbours)
}

fn neighbour<'a>(local_port: &'a str, entry: &'a Value) -> Option<Neighbour<'a>> {
    let port = &entry["neighborInterfaceInfo"];
    // EOS puts quotes of its own round a name.
    let text = |value: &'a Value| Some(value.as_str()?.trim_matches('"'));
    let (id_type, id) = (text(&port["interfaceIdType"])?, text(&port["interfaceId"])?);
    let capabilities = entry["systemCapabilities"].as_object().into_iter().flatten();
    let enabled = capabilities.filter(|(_, on)| **on == true);
    Some(Neighbour {
        local_port,
        chassis_id: text(&entry["chassisId"])?,
        name: text(&entry["systemName"]).filter(|name| !name.is_empty()),
        port: super::port_name(id_type, id, text(&port["interfaceDescription"])),
        capabilities: enabled.map(|(name, _)| name.as_str()).collect(),
        medium: None,
    })
}
