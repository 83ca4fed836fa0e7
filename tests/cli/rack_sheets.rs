//! The sheets of the `racks` output, against the cable plan and the bill.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::{Sandbox, example, rows};

fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

/// For each row: the cable's number, and the rest as `rack U: device port > rack U device port length type`.
fn rows_of_sheets(sandbox: &Sandbox) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for file in sandbox.list("build").iter().filter(|file| file.starts_with("racks")) {
        for table in between(&sandbox.read(&format!("build/{file}")), "<table", "</table>") {
            let device = between(table, "colspan=\"9\">", "<")[0];
            for row in between(table, "<tr><td>", "</td></tr>") {
                let cells: Vec<_> = row.split("</td><td>").collect();
                rows.push((cells[0].to_owned(), format!("{device} {}", cells[1..].join(" "))));
            }
        }
    }
    rows
}

fn check(sandbox: &Sandbox) {
    sandbox.topoc("build --emit racks,cables,bom").ok();
    let mut planned = BTreeSet::new();
    for row in rows::read(sandbox.read("build/cables.csv").as_bytes()) {
        for ends in [["a", "b"], ["b", "a"]] {
            let [[rack, unit, device, port], far] = ends.map(|end| {
                ["rack", "unit", "device", "port"]
                    .map(|field| row[&format!("{end}_{field}")].as_str())
            });
            let cable = format!("{} {}m {}", row["speed"], row["length_m"], row["type"]);
            planned.insert(format!("{rack} U{unit}: {device} {port} {} {cable}", far.join(" ")));
        }
    }
    let listed = rows_of_sheets(sandbox);
    assert_eq!(listed.len(), planned.len());
    assert_eq!(listed.iter().find(|(_, row)| !planned.contains(row)), None);

    let (mut numbers, mut billed) = (BTreeMap::<&str, BTreeSet<_>>::new(), BTreeMap::new());
    for (number, row) in &listed {
        numbers.entry(row.rsplit(' ').next().unwrap()).or_default().insert(number);
    }
    let bill = rows::read(sandbox.read("build/bom.csv").as_bytes());
    for line in bill.iter().filter(|line| line["kind"] == "cable") {
        *billed.entry(line["part"].as_str()).or_default() +=
            line["quantity"].parse::<usize>().unwrap();
    }
    let numbered = numbers.into_iter().map(|(kind, numbers)| (kind, numbers.len()));
    assert_eq!(BTreeMap::from_iter(numbered), billed);
}

#[test]
fn each_link_is_on_the_sheets_of_both_its_ends_and_each_cable_has_one_number() {
    let sandbox = Sandbox::with(&example("purchase"));
    check(&sandbox);
    assert_eq!(sandbox.list("build"), ["bom.csv", "cables.csv", "racks.html"]);
}

#[test]
fn a_large_cluster_has_volumes_and_its_index_leads_to_each_rack() {
    let sandbox = Sandbox::with("use \"std/clusters/superpod-h100\" nodes=256");
    check(&sandbox);
    let index = sandbox.read("build/racks.html");
    let links = between(&index, "<a href=\"", "\"");
    assert_eq!(links.len(), 256 / 4 + 96 / 16);
    for (file, rack) in links.iter().map(|link| link.split_once('#').unwrap()) {
        assert!(sandbox.read(&format!("build/{file}")).contains(&format!("id=\"{rack}\"")));
    }
}

#[test]
fn names_stay_text_and_a_floor_is_needed() {
    let text = r#"use "std/nvidia"; use "std/switches"
        cluster "<script>" { hosts dgx-h100 names="<u>[1-2]"; fabric f clos { tier leaf switch=qm9700; }; }"#;
    Sandbox::with(text).topoc("build --emit racks").exits(1).says("it has no floor");
    let floor = "rack \"<s>\" units=42; floor rack=\"<s>\" racks-per-row=4 row-pitch=\"2m\"";
    let page =
        Sandbox::with(&format!("{text}\n{floor}")).topoc("build --emit racks -o -").ok().stdout;
    assert!(
        page.contains("&lt;u&gt;1")
            && ["<script>", "<u>", "<s>"].iter().all(|tag| !page.contains(tag))
    );
}
