//! `lldpcli show neighbors`, in the formats `json` and `json0`.
//!
//! In `json0` every element is an array of objects. In `json` a single element loses its array,
//! a named one is wrapped in an object keyed by its name, and plain text loses its `value` key.

use serde_json::Value;

use super::{Neighbour, Unreadable};

pub fn neighbours(document: &Value) -> Result<Vec<Neighbour<'_>>, Unreadable> {
    let root = each(&document["lldp"]).first().and_then(Value::as_object);
    let Some(root) = root.filter(|root| root.keys().all(|key| key == "interface")) else {
        return Err(Unreadable::foreign());
    };
    let mut neighbours = Vec::new();
    for element in root.get("interface").map_or(&[][..], each) {
        let interfaces = named(element, "chassis");
        if interfaces.is_empty() {
            return Err(Unreadable::foreign());
        }
        for (local, interface) in interfaces {
            let incomplete = || Unreadable::neighbour_on(local.unwrap_or("interface"));
            let found = local.and_then(|local| neighbour(local, interface));
            neighbours.push(found.ok_or_else(incomplete)?);
        }
    }
    Ok(neighbours)
}

fn neighbour<'a>(local_port: &'a str, interface: &'a Value) -> Option<Neighbour<'a>> {
    let (name, chassis) = *named(each(&interface["chassis"]).first()?, "id").first()?;
    let port = each(&interface["port"]).first()?;
    let port_id = each(&port["id"]).first()?;
    let is_enabled = |capability: &&Value| capability["enabled"] == true;
    let capabilities = each(&chassis["capability"]).iter().filter(is_enabled);
    let negotiation = each(&port["auto-negotiation"]).first();
    Some(Neighbour {
        local_port,
        chassis_id: text(&chassis["id"])?,
        name,
        port: super::port_name(port_id["type"].as_str()?, text(port_id)?, text(&port["descr"])),
        capabilities: capabilities.filter_map(|capability| capability["type"].as_str()).collect(),
        medium: negotiation.and_then(|negotiation| text(&negotiation["current"])),
    })
}

fn each(value: &Value) -> &[Value] {
    match value {
        Value::Array(elements) => elements,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn text(value: &Value) -> Option<&str> {
    let first = each(value).first()?;
    first.as_str().or(first["value"].as_str())
}

/// Elements with their names. `key` is one that the element itself always has.
fn named<'a>(value: &'a Value, key: &str) -> Vec<(Option<&'a str>, &'a Value)> {
    if value.get(key).is_some_and(|inner| inner.get(key).is_none()) {
        return vec![(text(&value["name"]), value)];
    }
    let wrapped = value.as_object().into_iter().flatten();
    wrapped.map(|(name, element)| (Some(name.as_str()), element)).collect()
}
