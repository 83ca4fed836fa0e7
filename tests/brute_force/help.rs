//! Does what the help of an error says, as a user would, and checks that the error goes.

use serde_json::Value;
use topoc::Report;

use crate::Seen;
use crate::draft::{Draft, Kind};

fn errors(report: &Report) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&report.to_json()).unwrap();
    all.into_iter().filter(|diagnostic| diagnostic["severity"] == "error").collect()
}

fn number_after(text: &str, lead: &str) -> Option<u32> {
    text.split_once(lead)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The tier that a message is about.
fn tier_of(message: &str) -> Option<usize> {
    (0..4).find(|nth| message.contains(&format!("t{nth} ")))
}

/// Each draft that the help leads to, with a name for that kind of help.
fn remedies(draft: &Draft, message: &str, help: &str) -> Vec<(&'static str, Draft)> {
    let mut remedies = Vec::new();
    let mut try_out = |name, lead: &str, change: &dyn Fn(&mut Draft, u32)| {
        if let Some(number) = number_after(help, lead) {
            let mut changed = draft.clone();
            change(&mut changed, number);
            remedies.push((name, changed));
        }
    };
    let set = |draft: &mut Draft, tier: usize, key, number: u32| {
        draft.tiers[tier].insert(key, number.to_string());
    };
    if draft.kind == Kind::Pods {
        try_out("count=", "count=", &|draft, count| {
            set(draft, tier_of(message).unwrap() - 2, "count", count)
        });
        let hosts = number_after(help, "pods (")
            .or(number_after(help, "pod ("))
            .map(|hosts| draft.with_hosts(hosts));
        return remedies.into_iter().chain(hosts.map(|fewer| ("fewer pods", fewer))).collect();
    }
    if draft.kind == Kind::Direct {
        try_out("down=", "down=", &|draft, down| _ = draft.fabric.insert("down", down.to_string()));
        return remedies;
    }
    try_out("first-uplink=", "first-uplink=", &|draft, port| set(draft, 0, "first-uplink", port));
    let tier = || tier_of(message).unwrap();
    try_out("down=", "down=", &|draft, down| set(draft, 0, "down", down));
    try_out("group=", "group=", &|draft, group| set(draft, tier(), "group", group));
    try_out("spare=", "; spare=", &|draft, spare| set(draft, 0, "spare", spare));
    try_out("room for", "there is room for ", &|draft, hosts| draft.standby = hosts);
    try_out("holds at most", "holds at most ", &|draft, hosts| {
        if draft.kind == Kind::Clos {
            return *draft = draft.with_hosts(hosts);
        }
        let mut left = hosts;
        for count in
            draft.hosts.iter_mut().flat_map(|line| [&mut line.slots_before, &mut line.count])
        {
            *count = left.min(*count);
            left -= *count;
        }
        draft.standby = draft.standby.min(left);
    });
    try_out("uplinks", "each switch needs ", &|draft, uplinks| {
        let above = &mut draft.tiers[tier() + 1];
        above.shift_remove("links");
        let stripes = above.get("stripes").map_or(1, |stripes| stripes.parse().unwrap());
        set(draft, tier() + 1, "count", uplinks * stripes);
    });
    try_out("would fit", "the rails that would fit: ", &|draft, rails| draft.rails = rails);
    try_out("would fit", "the planes that would fit: ", &|draft, planes| draft.planes = planes);
    if let Some(end) =
        help.split_once("as in `link ").and_then(|(_, rest)| rest.split_once(" SWITCH"))
    {
        let mut changed = draft.clone();
        changed.nodes.push(format!("link {} a0 speed=\"100G\"", end.0));
        remedies.push(("link by name", changed));
    }
    if help.contains("the faults cut them off") {
        remedies.push(("fewer faults", Draft { fault: String::new(), ..draft.clone() }));
    }
    if help.starts_with("add a tier above") && draft.kind == Kind::Clos {
        let mut changed = draft.clone();
        changed.tiers.push([("count", "1".to_owned())].into());
        remedies.push(("add a tier", changed));
    }
    remedies
}

pub fn check(draft: &Draft, report: &Report, seen: &mut Seen) {
    for error in errors(report) {
        let text =
            |error: &Value, field: &str| error[field].as_str().unwrap_or_default().to_owned();
        let (code, message, help) =
            (text(&error, "code"), text(&error, "message"), text(&error, "help"));
        assert!(
            !["syntax", "schema", "name", "value"].iter().any(|stage| code.starts_with(stage)),
            "{report}"
        );
        for (name, changed) in remedies(draft, &message, &help) {
            // Another error may have been hidden behind this one, such as the rails behind the blocks.
            let is_same = |other: &Value| {
                let first_words = |help: &str| {
                    help.split([' ', '='])
                        .take(2)
                        .filter(|word| word.parse::<u32>().is_err())
                        .collect::<String>()
                };
                other["code"] == error["code"]
                    && tier_of(&text(other, "message")) == tier_of(&message)
                    && text(other, "message").split(' ').take(2).eq(message.split(' ').take(2))
                    && text(other, "message").contains("of pod") == message.contains("of pod")
                    && (code == "capacity::ports"
                        || first_words(&text(other, "help")) == first_words(&help))
            };
            let after = changed.compile().err();
            assert!(
                !after.iter().flat_map(errors).any(|other| is_same(&other)),
                "{report}\n{changed}\n{after:?}"
            );
            seen.note(name, true);
        }
    }
}
