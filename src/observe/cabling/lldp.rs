//! `lldpcli show neighbors`, in the formats `json` and `json0`.
//!
//! In `json0` every element is an array of objects. In `json` a single element loses its array,
//! a named one is wrapped in an object keyed by its name, and plain text loses its `value` key.

use serde_json::Value;

use super::{Cable, Device, DeviceKind, End, Malformed, PortId};
use crate::diagnostic::words;
use crate::limits::LLDP_BYTES;

pub fn parse(writer: &str, text: &str) -> Result<(Vec<Device>, Vec<Cable>), Malformed> {
    // The tree keeps no positions, so a fault of shape is placed by a word near it.
    let fail = |near: &str, cause: String| {
        let line = text.lines().position(|line| line.contains(near)).unwrap_or(0) + 1;
        Malformed { line, cause }
    };
    if text.len() > LLDP_BYTES {
        return Err(fail("", format!("an LLDP file has at most {} MiB", LLDP_BYTES >> 20)));
    }
    let document: Value = serde_json::from_str(text).map_err(|error| {
        let cause = match error.is_eof() {
            true => "the JSON is cut off".to_owned(),
            false => format!("this is not one JSON document: {error}"),
        };
        Malformed { line: error.line().max(1), cause }
    })?;
    let foreign = || fail("\"", "this JSON is not a list of LLDP neighbours".to_owned());
    let root = each(&document["lldp"]).first().and_then(Value::as_object).ok_or_else(foreign)?;
    if root.keys().any(|key| key != "interface") {
        return Err(foreign());
    }

    let chassis = |id: &str, name: &str| Device {
        id: id.to_owned(),
        name: name.to_owned(),
        kind: DeviceKind::Chassis,
    };
    let (mut devices, mut cables) = (vec![chassis("", writer)], Vec::new());
    let elements = root.get("interface").map_or(&[][..], each);
    for element in elements {
        let interfaces = named(element, "chassis");
        if interfaces.is_empty() {
            return Err(foreign());
        }
        for (local, interface) in interfaces {
            let Some((local, (id, name, port))) = local.zip(neighbour(interface)) else {
                let local = local.unwrap_or("interface");
                let cause =
                    format!("the neighbour on {} lacks a chassis or a port", words::quote(local));
                return Err(fail(&format!("\"{local}\""), cause));
            };
            let end = |device, port: &str| End { device, port: PortId::Name(port.to_owned()) };
            cables.push(Cable { ends: [end(0, local), end(devices.len(), port)], rate: None });
            devices.push(chassis(id, name));
        }
    }
    Ok((devices, cables))
}

/// The chassis id, system name and port at the far end.
fn neighbour(interface: &Value) -> Option<(&str, &str, &str)> {
    let (name, chassis) = *named(each(&interface["chassis"]).first()?, "id").first()?;
    let id = text(&chassis["id"])?;
    let port = each(&interface["port"]).first()?;
    let port_id = each(&port["id"]).first()?;
    // By default lldpd sends the MAC as the id, and the interface's name as the description.
    let is_name = ["ifname", "ifalias"].contains(&port_id["type"].as_str()?);
    let is_local_name = port_id["type"] == "local" && text(port_id)?.contains(char::is_alphabetic);
    let described = text(&port["descr"]).filter(|_| !is_name && !is_local_name);
    Some((id, name.unwrap_or(id), described.or(text(port_id))?))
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
