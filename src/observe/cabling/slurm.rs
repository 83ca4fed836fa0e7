//! Slurm's `topology.conf`, for a tree. It gives no ports, so each link counts as one cable, and a
//! host's are on `eth1`, `eth2`, ... in the order of the file.

use indexmap::IndexMap;

use super::{Cable, Device, DeviceKind, Dump, End, Malformed, PortId, Tool};
use crate::diagnostic::words;
use crate::limits;
use crate::units::Hostlist;

struct Switch {
    line: usize,
    nodes: Option<Hostlist>,
    switches: Option<Hostlist>,
}

pub fn starts(line: &str) -> bool {
    let key = line.split('=').next().unwrap_or(line).trim();
    ["SwitchName", "BlockName", "BlockSizes"].iter().any(|known| key.eq_ignore_ascii_case(known))
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    let (mut switches, mut links) = (IndexMap::new(), 0);
    let (mut statement, mut start) = (String::new(), None);
    for (line, content) in (1..).zip(text.lines().chain([""])) {
        let content = content.split('#').next().unwrap_or(content).trim();
        statement += content.trim_end_matches('\\');
        let line = *start.get_or_insert(line);
        if content.ends_with('\\') {
            continue;
        }
        start = None;
        if statement.is_empty() {
            continue;
        }
        let fail = |cause: String| Malformed { line, cause };
        let (name, switch) = switch(line, &std::mem::take(&mut statement)).map_err(fail)?;
        links += switch
            .nodes
            .iter()
            .chain(&switch.switches)
            .map(|list| u64::from(list.len()))
            .sum::<u64>();
        if links > limits::LISTED.into() {
            return Err(fail(format!("the tree has more than {} links", limits::LISTED)));
        }
        if let Some(earlier) = switches.insert(name, switch) {
            return Err(fail(format!("line {} declares this switch too", earlier.line)));
        }
    }
    link_up(&switches)
}

fn switch(line: usize, statement: &str) -> Result<(String, Switch), String> {
    let (mut name, mut switch) = (None, Switch { line, nodes: None, switches: None });
    let mut is_from_scontrol = false;
    for word in statement.split_whitespace() {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let value = value.trim_matches('"');
        let list = || Hostlist::parse(value).map(Some).map_err(|error| error.message.clone());
        match key.to_lowercase().as_str() {
            "switchname" if !value.is_empty() => name = Some(value.to_owned()),
            "nodes" => switch.nodes = list()?,
            "switches" => switch.switches = list()?,
            // Slurm gives it no unit.
            "linkspeed" => {}
            "level" => is_from_scontrol = true,
            "blockname" | "blocksizes" => {
                return Err("blocks say nothing about switches".to_owned());
            }
            _ => return Err(format!("{} is no setting of a topology.conf", words::quote(word))),
        }
    }
    // Above the leaves, `scontrol` lists the nodes as well.
    if switch.nodes.take_if(|_| switch.switches.is_some()).is_some() && !is_from_scontrol {
        return Err("a switch has `Nodes=` or `Switches=`, and not both".to_owned());
    }
    let has_children = switch.nodes.is_some() || switch.switches.is_some();
    let name = name
        .filter(|_| has_children)
        .ok_or("a line needs `SwitchName=`, and `Nodes=` or `Switches=`")?;
    Ok((name, switch))
}

fn link_up(switches: &IndexMap<String, Switch>) -> Result<Dump, Malformed> {
    let chassis =
        |name: &str, seems_a_host| Device::new("", name, DeviceKind::Chassis { seems_a_host });
    let (mut hosts, mut cables) = (IndexMap::<String, u32>::new(), Vec::<Cable>::new());
    for (upper, switch) in switches.values().enumerate() {
        let unnumbered = |device, cable: usize| End {
            device,
            port: PortId::Label(format!("link {}", cable + 1)),
        };
        for name in switch.nodes.iter().flat_map(Hostlist::iter) {
            let host = hosts.entry(name);
            let device = switches.len() + host.index();
            let ports = host.or_default();
            *ports += 1;
            let lower = End { device, port: PortId::Name(format!("eth{ports}")) };
            cables.push(Cable { ends: [lower, unnumbered(upper, cables.len())], rate: None });
        }
        for name in switch.switches.iter().flat_map(Hostlist::iter) {
            let cause = || format!("no line declares the switch {}", words::quote(&name));
            let lower = switches
                .get_index_of(&name)
                .ok_or_else(|| Malformed { line: switch.line, cause: cause() })?;
            cables.push(Cable {
                ends: [lower, upper].map(|end| unnumbered(end, cables.len())),
                rate: None,
            });
        }
    }
    let devices = switches
        .keys()
        .map(|name| chassis(name, false))
        .chain(hosts.keys().map(|name| chassis(name, true)));
    Ok(Dump::new(Tool::Slurm, devices.collect(), cables))
}
