//! Draws Clos fabrics on a floor. The bill is counted again from the cable plan alone, and each
//! phase of growth is compared with the next.

use std::collections::{BTreeMap, BTreeSet};

use oorandom::Rand32;
use topoc::{Declaration, Design};

use crate::Seen;
use crate::rows::{self, Row};

const UNIT_METRES: f64 = 0.04445;
const RACK_UNITS: f64 = 20.0;
const RACK_WIDTH: f64 = 0.6;
const SLACK: f64 = 0.5;
const COPPER_LENGTHS: [f64; 3] = [1.0, 2.0, 3.0];
const FIBRE_LENGTHS: [f64; 5] = [2.0, 5.0, 10.0, 30.0, 100.0];

struct Site {
    declaration: Declaration,
    text: String,
    last_hosts: u32,
    /// Ports in a cage of a switch.
    twins: u32,
    /// The NICs' links in a port of a leaf.
    legs: u32,
    row_pitch: f64,
}

fn draw(seed: u64) -> Site {
    let random = &mut Rand32::new(seed);
    let mut pick = |options: &[u32]| crate::random::pick(random, options);
    let (nics, twins, legs) = (pick(&[1, 2, 4]), pick(&[1, 2]), pick(&[1, 1, 2]));
    let (rails, down, group) = (pick(&[1, nics]), 4 * legs, pick(&[0, 0, 1, 2]));
    let last_hosts = pick(&[3, 7, 12, 20]);
    let (per_row, row_pitch) = (pick(&[2, 3, 8]), pick(&[1, 2, 4]));
    let stand = ["apart", "with-hosts"][pick(&[0, 1]) as usize];
    let upper = match group {
        0 => "tier spine switch=sw speed=\"400G\"".to_owned(),
        _ => format!("tier spine switch=sw speed=\"400G\" group={group}; tier core switch=sw"),
    };
    let text = format!(
        r#"
        param hosts 1
        param last {last_hosts}
        switch sw ports=32 speed="400G" breakout=2 cages={cages} units=1 cost=1000 power="100W"
        system box units=4 cost=5000 power="1kW" {{
            accelerators gpu count={nics}
            scale-up switched speed="1Tbps"
            nics count={nics} speed="{nic_gbps}G"
        }}
        accelerator gpu
        module cage ports={twins} speed="400G" at=switch cost=70 power="8W"
        module plug speed="{nic_gbps}G" at=host cost=50 power="5W"
        cable fibre speed="400G" modules="cage,plug" lengths="2m,5m,10m,30m,100m" cost=10 cost-per-metre=2 power="0W"
        cable split speed="200G" legs=2 modules="cage,plug" lengths="2m,5m,10m,30m,100m" cost=10 cost-per-metre=2 power="0W"
        cable trunk speed="400G" links={twins} lengths="1m,2m,3m" cost=20 power="1W" tier=spine
        cable whip speed="{nic_gbps}G" legs={fan} lengths="1m,2m,3m" cost=20 power="1W" tier=leaf
        rack frame units=20 cost=300
        floor rack=frame racks-per-row={per_row} row-pitch="{row_pitch}m" slack="0.5m" {{
            switches leaf stand={stand}
        }}
        cluster site {{
            hosts box count=hosts grow-to=last
            fabric f clos {{ rails {rails}; tier leaf switch=sw down={down} uplinks=4; {upper}; }}
        }}
        "#,
        cages = 32 / twins,
        nic_gbps = 400 / legs,
        fan = twins * legs,
    );
    let declaration = Declaration::parse("site.kdl", &text).unwrap();
    Site { declaration, text, last_hosts, twins, legs, row_pitch: row_pitch.into() }
}

impl Site {
    fn compile(&self, hosts: u32) -> Option<Design> {
        match self.declaration.compile(&[("hosts", &hosts.to_string())]) {
            Ok(design) => Some(design),
            Err(report) => {
                let is_too_large = |code| ["capacity::ports", "physical::overfull"].contains(&code);
                assert!(report.codes().any(is_too_large), "{report}");
                None
            }
        }
    }

    /// The device and the number of the cage at one end of a row.
    fn cage(&self, row: &Row, end: &str) -> (String, String) {
        let (device, port) = (&row[&format!("{end}_device")], &row[&format!("{end}_port")]);
        let number = port
            .strip_prefix("swp")
            .map(|name| name.split('s').next().unwrap().parse::<u32>().unwrap() - 1);
        (device.clone(), number.map_or(port.clone(), |number| (number / self.twins).to_string()))
    }

    /// What the rows that share one cable have in common.
    fn cable(&self, row: &Row) -> String {
        match row["type"].as_str() {
            "trunk" | "whip" => format!("{:?}", self.cage(row, "b")),
            "split" => {
                format!(
                    "{} {:?}",
                    row["b_device"],
                    row["b_port"].rsplit_once('s').map(|(port, _)| port)
                )
            }
            _ => format!("{} {}", row["a_device"], row["a_port"]),
        }
    }

    /// Within a rack straight up, and otherwise by the tray above the racks.
    fn run(&self, row: &Row) -> f64 {
        let [[a_row, a_slot, a_unit], [b_row, b_slot, b_unit]] = ["a", "b"].map(|end| {
            let (line, slot) = row[&format!("{end}_rack")][1..].split_once('-').unwrap();
            [line, slot, &row[&format!("{end}_unit")]].map(|text| text.parse::<f64>().unwrap())
        });
        if (a_row, a_slot) == (b_row, b_slot) {
            return (a_unit - b_unit).abs() * UNIT_METRES + SLACK;
        }
        let climbs = (2.0 * (RACK_UNITS + 1.0) - a_unit - b_unit) * UNIT_METRES;
        climbs
            + (a_slot - b_slot).abs() * RACK_WIDTH
            + (a_row - b_row).abs() * self.row_pitch
            + SLACK
    }

    /// Quantities by kind, part and length.
    fn recount(&self, plan: &[Row]) -> BTreeMap<[String; 3], usize> {
        let mut things = BTreeMap::<[String; 3], BTreeSet<String>>::new();
        let mut add = |line: [&str; 3], thing: String| {
            things.entry(line.map(String::from)).or_default().insert(thing);
        };
        for row in plan {
            add(["cable", &row["type"], &row["length_m"]], self.cable(row));
            for end in ["a", "b"] {
                let device = &row[&format!("{end}_device")];
                let is_host = device.starts_with("host");
                add(
                    if is_host { ["host", "box", ""] } else { ["switch", "sw", ""] },
                    device.clone(),
                );
                add(["rack", "frame", ""], row[&format!("{end}_rack")].clone());
                if ["fibre", "split"].contains(&row["type"].as_str()) {
                    let module = if is_host { "plug" } else { "cage" };
                    add(["module", module, ""], format!("{:?}", self.cage(row, end)));
                }
            }
        }
        things.into_iter().map(|(line, things)| (line, things.len())).collect()
    }
}

fn file(design: &Design, output: &str) -> Vec<Row> {
    rows::read(&design.build(&[output], &[]).unwrap().files()[0].to_bytes())
}

fn unit_cost([kind, part, length]: &[String; 3]) -> f64 {
    match (kind.as_str(), part.as_str()) {
        ("cable", "fibre" | "split") => 10.0 + 2.0 * length.parse::<f64>().unwrap(),
        ("cable", _) => 20.0,
        (_, "box") => 5000.0,
        (_, "sw") => 1000.0,
        (_, "cage") => 70.0,
        (_, "plug") => 50.0,
        _ => 300.0,
    }
}

/// Each cable is the shortest in stock for its longest link, and plain copper is used wherever it reaches.
fn check_lengths(site: &Site, plan: &[Row], seen: &mut Seen) {
    let mut cables = BTreeMap::<_, Vec<&Row>>::new();
    plan.iter()
        .for_each(|row| cables.entry((&row["type"], site.cable(row))).or_default().push(row));
    for ((kind, _), links) in cables {
        let run = links.iter().map(|row| site.run(row)).fold(0.0, f64::max) - 1e-9;
        let is_copper = ["trunk", "whip"].contains(&kind.as_str());
        let stock = if is_copper { &COPPER_LENGTHS[..] } else { &FIBRE_LENGTHS };
        let length = stock.iter().find(|&&length| length >= run).unwrap();
        assert!(links.iter().all(|row| row["length_m"] == length.to_string()), "{run}: {links:?}");
        if site.twins * site.legs == 1 && links[0]["tier"] != "core" {
            assert_eq!(is_copper, run <= 3.0, "{links:?}");
        }
        seen.note("copper", is_copper);
        seen.note("fibre", !is_copper);
        seen.note("shared copper", is_copper && links.len() > 1);
        seen.note("splitter", !is_copper && links.len() > 1);
    }
}

fn check_no_overlap(plan: &[Row]) {
    let mut taken = BTreeMap::new();
    for (row, end) in plan.iter().flat_map(|row| [(row, "a"), (row, "b")]) {
        let [device, rack, unit] =
            ["device", "rack", "unit"].map(|field| &row[&format!("{end}_{field}")]);
        let first: u32 = unit.parse().unwrap();
        for unit in first..first + if device.starts_with("host") { 4 } else { 1 } {
            assert!((1..=RACK_UNITS as u32).contains(&unit), "{row:?}");
            assert_eq!(*taken.entry((rack, unit)).or_insert(device), device);
        }
    }
}

#[test]
fn the_bill_is_what_the_cable_plan_needs() {
    let mut seen = Seen::default();
    for site in (0..120).map(draw) {
        println!("{}", site.text);
        for hosts in [site.last_hosts, site.last_hosts / 2] {
            let Some(design) = site.compile(hosts) else { continue };
            let (plan, mut billed, mut cost) = (file(&design, "cables"), BTreeMap::new(), 0.0);
            for line in file(&design, "bom") {
                let key = ["kind", "part", "length_m"].map(|column| line[column].clone());
                *billed.entry(key).or_default() += line["quantity"].parse::<usize>().unwrap();
                cost += line["cost"].parse::<f64>().unwrap();
            }
            let needed = site.recount(&plan);
            assert_eq!(billed, needed, "{hosts} hosts");
            let expected: f64 =
                needed.iter().map(|(line, &count)| unit_cost(line) * count as f64).sum();
            assert_eq!(cost, expected);
            check_no_overlap(&plan);
            if hosts == site.last_hosts {
                check_lengths(&site, &plan, &mut seen);
            }
        }
    }
    seen.assert_several(&["copper", "fibre", "shared copper", "splitter"]);
}

#[test]
fn no_phase_of_growth_moves_a_cable() {
    let mut seen = Seen::default();
    for site in (200..260).map(draw) {
        println!("{}", site.text);
        let whole = site.text.replace("count=hosts grow-to=last", "count=last");
        let Ok(whole) = topoc::Compiler::new().compile("site.kdl", &whole) else { continue };
        let mut later = BTreeSet::from_iter(file(&whole, "cables"));
        let all = later.len();
        for hosts in (1..=site.last_hosts).rev() {
            let design = site.compile(hosts).unwrap();
            let phase = BTreeSet::from_iter(file(&design, "cables"));
            assert_eq!(phase.difference(&later).next(), None, "{hosts} hosts");
            assert_eq!(phase.len() == all, hosts == site.last_hosts);
            let cabled = phase
                .iter()
                .map(|row| &row["a_device"])
                .filter(|device| device.starts_with("host"));
            assert_eq!(BTreeSet::from_iter(cabled).len(), hosts as usize);
            let [switches_now, switches_later] = [&phase, &later]
                .map(|rows| BTreeSet::from_iter(rows.iter().map(|row| &row["b_device"])).len());
            seen.note("switches bought later", switches_now < switches_later);
            seen.note("three tiers", phase.iter().any(|row| row["tier"] == "core"));
            later = phase;
        }
    }
    seen.assert_several(&["switches bought later", "three tiers"]);
}
