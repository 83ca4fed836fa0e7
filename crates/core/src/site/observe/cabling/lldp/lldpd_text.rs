//! What `lldpctl` prints by default: a paragraph for each neighbour, and a rule after each.

use super::Neighbour;
use crate::diagnostic::words;
use crate::observe::cabling::dump::{Malformed, last_line};

const TITLE: &str = "LLDP neighbors:";
const RULE: &str = "--------";
const RULE_WIDTH: usize = 79;

pub fn starts(line: &str) -> bool {
    line.starts_with(RULE) || line == TITLE || line.starts_with("Interface:")
}

pub fn neighbours(text: &str) -> Result<Vec<Neighbour<'_>>, Malformed> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let (mut neighbours, mut paragraph) = (Vec::new(), Vec::new());
    let (mut start, mut has_title, mut is_closed) = (0, false, false);
    for (line, content) in lines {
        is_closed = content.starts_with(RULE) && content.len() >= RULE_WIDTH;
        match content.split_once(':').map(|(key, value)| (key, value.trim())) {
            _ if content == TITLE => has_title = true,
            _ if is_closed && paragraph.is_empty() => {}
            _ if is_closed => {
                let Some(neighbour) = neighbour(&paragraph) else {
                    return Malformed::at(start, "this neighbour lacks a ChassisID or a PortID");
                };
                neighbours.push(neighbour);
                paragraph.clear();
            }
            Some(field @ ("Interface", _)) if paragraph.is_empty() => {
                (start, paragraph) = (line, vec![field])
            }
            Some(("Interface", _)) => {
                return Malformed::at(line, "the neighbour before this one is cut off");
            }
            // A description may run over several lines.
            field if !paragraph.is_empty() => paragraph.extend(field),
            _ if content.starts_with('-') => {}
            _ => {
                let cause =
                    format!("{} is no line of lldpctl's list of neighbours", words::quote(content));
                return Err(Malformed { line, cause });
            }
        }
    }
    if !is_closed || !has_title && neighbours.is_empty() {
        let cause = "the list is cut off: it ends without its line of dashes";
        return Malformed::at(last_line(text), cause);
    }
    Ok(neighbours)
}

fn neighbour<'a>(fields: &[(&'a str, &'a str)]) -> Option<Neighbour<'a>> {
    let all = |wanted: &'static str| {
        fields.iter().filter(move |field| field.0 == wanted).map(|field| field.1)
    };
    let typed =
        |key| all(key).next()?.split_once(char::is_whitespace).map(|(kind, id)| (kind, id.trim()));
    let (id_type, id) = typed("PortID")?;
    let description = all("PortDescr").next().filter(|text| *text != "Not received");
    Some(Neighbour {
        local_port: all("Interface").next()?.split(',').next()?,
        chassis_id: typed("ChassisID")?.1,
        name: all("SysName").next().filter(|name| !name.is_empty() && *name != "Not received"),
        port: super::port_name(id_type, id, description),
        capabilities: all("Capability").filter_map(|text| text.strip_suffix(", on")).collect(),
        medium: all("MAU oper type").next(),
    })
}
