//! Harms the cables of a dump one by one, and compares them with those of its draft.
//!
//! The dump is the folder `dump` of a sandbox, and its draft is `cluster.kdl`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Sandbox;

/// Two devices in order, as a draft calls them. An adapter that names no host is "".
pub type Ends = [String; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    Cut,
    Slow,
}

/// What one of the `ibnetdiscover` forms says of a cable.
pub struct Listed {
    pub ends: Ends,
    /// One for each end that lists it, from 0.
    lines: Vec<usize>,
}

pub fn ends(a: &str, b: &str) -> Ends {
    [a.min(b).to_owned(), a.max(b).to_owned()]
}

fn device(description: &str, is_switch: bool) -> String {
    if let Some(managed) = description.strip_prefix("MF0;") {
        let (name, model) = managed.split_once(':').unwrap();
        return match model.split_once('/').unwrap().1 {
            "U1" => name.to_owned(),
            chip => format!("{name}/{chip}"),
        };
    }
    if is_switch {
        return description.to_owned();
    }
    match description.split(' ').collect::<Vec<_>>()[..] {
        [host, _] if host != "localhost" => host.split('.').next().unwrap().to_owned(),
        _ => String::new(),
    }
}

/// The cables of `ibnetdiscover`'s output, in either form.
pub fn listed(dump: &str) -> Vec<Listed> {
    let mut cables = BTreeMap::<[String; 2], Listed>::new();
    let mut add = |sockets: [String; 2], near: &str, far: String, line| {
        let cable = Listed { ends: ends(near, &far), lines: Vec::new() };
        cables.entry(ends(&sockets[0], &sockets[1])).or_insert(cable).lines.push(line);
    };
    let mut node = Vec::new();
    for (nth, line) in dump.lines().enumerate() {
        let quoted: Vec<&str> = line.split(['"', '\'']).skip(1).step_by(2).collect();
        let words: Vec<&str> = line.split_whitespace().collect();
        if line.starts_with("Switch") || line.starts_with("Ca") {
            node = quoted;
        } else if line.starts_with('[') {
            if [node[1], quoted[1]].iter().any(|name| name.ends_with("Aggregation Node")) {
                continue;
            }
            let ports: Vec<&str> = line.split(['[', ']']).skip(1).step_by(2).collect();
            let sockets =
                [format!("{} {}", node[0], ports[0]), format!("{} {}", quoted[0], ports[1])];
            let near = device(node[1], node[0].starts_with('S'));
            add(sockets, &near, device(quoted[1], quoted[0].starts_with('S')), nth);
        } else if words.get(6) == Some(&"-") {
            let sockets =
                [[3, 2], [10, 9]].map(|[guid, port]| [words[guid], words[port]].join(" "));
            let near = device(quoted[0], words[0] == "SW");
            add(sockets, &near, device(quoted[1], words[7] == "SW"), nth);
        }
    }
    cables.into_values().collect()
}

impl Listed {
    pub fn harmed(&self, dump: &str, harm: Harm) -> String {
        let mut text = String::new();
        for (nth, line) in dump.lines().enumerate() {
            if !self.lines.contains(&nth) {
                text += line;
            } else if harm == Harm::Slow {
                let width = line.rfind(" 4x").unwrap();
                text += &format!("{} 2x{}", &line[..width], &line[width + 3..]);
            }
            text += "\n";
        }
        text
    }
}

/// Writes the draft of the sandbox's dump, which must verify without a warning.
pub fn draft(sandbox: &Sandbox) -> String {
    let draft = sandbox.topoc("import cabling dump").ok().stdout;
    let run = sandbox.write("cluster.kdl", &draft).topoc("verify --cabling dump").ok();
    assert!(!run.stdout.contains("warning"), "{draft}{run}");
    draft
}

pub fn verdict(sandbox: &Sandbox) -> Value {
    sandbox.topoc("verify --format json --cabling dump").json()
}

/// Whether a finding of this status names both devices, or one of them as absent.
pub fn names(verdict: &Value, status: &str, cable: &Ends) -> bool {
    let findings = verdict["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["status"] == status).any(|finding| {
        let text = format!("{} {}", finding["message"], finding["details"]);
        let words: Vec<&str> = text.split([' ', '"', ',', ':']).collect();
        // A chip is spelt with a blank after its director.
        let is_named = |device: &String| {
            device.is_empty()
                || words.contains(&device.as_str())
                || device.contains('/') && text.contains(&device.replacen('/', " ", 1))
        };
        cable.iter().all(is_named) || text.contains("absent") && cable.iter().any(is_named)
    })
}

/// Each cable of an `ibnetdiscover` dump must fail the check, by name.
pub fn harm_each(sandbox: &Sandbox, dump: &str, harm: Harm) {
    let draft = draft(sandbox.write("dump/ib", dump));
    let cables = listed(dump);
    assert!(!cables.is_empty());
    for cable in cables {
        let verdict = verdict(sandbox.write("dump/ib", cable.harmed(dump, harm)));
        // Once a swapped cable is gone, what is missing is its host's cable to the planned switch.
        let is_swapped =
            |host: &&String| draft.contains(&format!("accept \"cabling::swapped\" on=\"{host}\""));
        let ends = match cable.ends.iter().find(is_swapped) {
            Some(host) => [host.clone(), String::new()],
            None => cable.ends.clone(),
        };
        let is_found = verdict["ok"] == false && names(&verdict, "fail", &ends);
        assert!(is_found, "{harm:?} {:?}:\n{draft}{verdict:#}", cable.ends);
    }
}

/// The cables of the sandbox's draft.
pub fn drafted(sandbox: &Sandbox) -> Vec<Ends> {
    let table = sandbox.topoc("build --emit cables -o -").ok().stdout;
    let rows = csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap);
    rows.map(|row| ends(&row[2], &row[5])).collect()
}

/// What is left of `cables` once each of `taken` has gone from it. Panics if one is not there.
pub fn less(mut cables: Vec<Ends>, taken: impl IntoIterator<Item = Ends>) -> Vec<Ends> {
    for cable in taken {
        let nth = cables.iter().position(|known| *known == cable);
        cables.swap_remove(nth.unwrap_or_else(|| panic!("{cable:?} is not among {cables:?}")));
    }
    cables.sort();
    cables
}
