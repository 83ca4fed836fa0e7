//! `topoc import simai`.

use crate::support::link_list::LinkList;
use crate::support::{Sandbox, example};

/// Imports a list, builds it again, and gives the declaration.
fn round_trip(list: &str, emitter: &str, read: fn(&str) -> LinkList) -> String {
    let declaration = Sandbox::new().write("list", list).topoc("import simai list").ok().stdout;
    let again =
        Sandbox::with(&declaration).topoc(&format!("build --emit {emitter} -o -")).ok().stdout;
    assert!(read(&again).links == read(list).links, "{declaration}");
    declaration
}

fn generated(flags: &str) -> String {
    Sandbox::new().topoc(&format!("simai {flags} -o -")).ok().stdout
}

#[test]
fn generated_lists_come_back_as_rules() {
    for (flags, rule) in [
        ("-topo AlibabaHPN --dp -g 1040 -psn 4", "planes 2 by=port"),
        ("-topo Spectrum-X -g 64 -er 0.001", "rails 8"),
        ("-topo DCN+ --dt -g 256", "ports=2"),
        ("--ro -g 16 -psn 0", "tier leaf down=2"),
    ] {
        assert!(round_trip(&generated(flags), "simai", LinkList::simai).contains(rule), "{flags}");
    }
    let deep = example("starter")
        .replace("leaf switch=qm9700 down=32", "leaf down=4; tier middle group=4 count=4");
    let list = Sandbox::with(&deep.replace("spine switch=qm9700", "top count=4 stripes=2"))
        .topoc("build --emit astra-ns3 -o -");
    assert!(
        round_trip(&list.ok().stdout, "astra-ns3", LinkList::ns3)
            .contains("tier core count=4 stripes=2")
    );
}

#[test]
fn an_added_link_makes_it_an_explicit_graph() {
    let list =
        generated("-g 16 -npa 8 -psn 2").replace(" 36 H100", " 37 H100") + "20 21 100Gbps 1us 0\n";
    let sandbox = Sandbox::new();
    sandbox.write("list", list.replace('\n', "\r\n\r\n").replace(' ', "\t"));
    let declaration = round_trip(&list.replace("1us", "0.001ms"), "simai", LinkList::simai);
    assert!(
        declaration.contains("link s20 s21 speed=\"100Gbps\" latency=\"1000ns\""),
        "{declaration}"
    );
    assert_eq!(sandbox.topoc("import simai list").ok().stdout, declaration);
}

#[test]
fn what_the_simulator_would_misread_is_named_with_its_line() {
    let list = generated("-topo Spectrum-X -g 8 -psn 1 -gt A100");
    assert!(list.starts_with("18 8 1 9 24 A100\n"));
    for (from, to, cause, line) in [
        (" 24 A100", " 20 A100", "20 declared, 24 found", 1),
        ("\n1 10 ", "\n9 0 ", "between 0 and 9 is given twice", 6),
        ("0 9 400Gbps", "0 9 400", "not a rate", 4),
        ("0 9 400Gbps", "0 9 1.6Tbps", "like 1600Gbps", 4),
        ("\n0 9 ", "\n0 18 ", "no node `18`", 4),
        ("\n8 9 ", "\n8 8 ", "not the switch id", 2),
        ("18 8", "# 18 8", "not the header", 1),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("list", list.replacen(from, to, 1))
            .topoc("import simai list")
            .exits(1)
            .says(cause)
            .says(&format!("list:{line}:"));
    }
    let apart = "6 2 4\n4 5\n0 4 1Gbps 1ns 0\n1 4 1Gbps 1ns 0\n2 5 1Gbps 1ns 0\n3 5 1Gbps 1ns 0\n";
    Sandbox::new().write("list", apart).topoc("import simai list").exits(1).says("2 components");
    let chain = "3 0 2\n\n0 1 1Gbps 1ns 0\n1 2 1Gbps 1ns 0\n";
    Sandbox::new()
        .write("list", chain)
        .topoc("import simai list")
        .ok()
        .says("cannot route from 0 to 2");
}

/// Two servers of two GPUs, on leaf 6. Leaf 7 and spine 8 lead nowhere.
const TWO_SERVERS: &str = "9 2 2 3 10 H100\n4 5 6 7 8\n\
    0 4 2400Gbps 0.000025ms 0\n1 4 2400Gbps 0.000025ms 0\n2 5 2400Gbps 0.000025ms 0\n3 5 2400Gbps 0.000025ms 0\n\
    0 6 200Gbps 0.0005ms 0\n1 6 200Gbps 0.0005ms 0\n2 6 200Gbps 0.0005ms 0\n3 6 200Gbps 0.0005ms 0\n\
    6 8 400Gbps 0.0005ms 0\n7 8 400Gbps 0.0005ms 0\n";

#[test]
fn servers_with_a_slow_nvlink_stay_servers() {
    let list = TWO_SERVERS.replace("1 4 2400", "1 4 1200").replace("2 5 2400", "2 5 600");
    let declaration = round_trip(&list, "simai", LinkList::simai);
    assert!(declaration.contains("count=2\n    scale-up switched"), "{declaration}");
    assert_eq!(declaration.matches("degrade ").count(), 2);
}

#[test]
fn switches_that_lead_nowhere_are_named() {
    let import = |list: &str| Sandbox::new().write("list", list).topoc("import simai list").ok();
    import(TWO_SERVERS).says("leads through switches 7-8");
    assert!(!import(&TWO_SERVERS.replace("3 6 ", "3 7 ")).stderr.contains("leads through"));
}

#[test]
fn a_list_whose_switches_come_first_is_renumbered() {
    let import = |list: &str| Sandbox::new().write("list", list).topoc("import simai list").ok();
    let first = import("4 1 3\n0\n0 1 1Gbps 1ns 0\n2 0 2Gbps 1ns 0\n0 3 1Gbps 1ns 0\n");
    let last = import("4 1 3\n3\n0 3 1Gbps 1ns 0\n1 3 2Gbps 1ns 0\n2 3 1Gbps 1ns 0\n");
    assert_eq!(first.says("renumbers").stdout, last.stdout);
}

#[test]
fn the_lists_of_other_forks_and_trailing_notes_give_the_same_draft() {
    let list = |header: &str, rate: &str, notes: &str| {
        let links =
            ["0 4", "1 4", "2 5", "3 5", "4 6", "5 6"].map(|ends| format!("{ends} {rate} 1us 0\n"));
        let sandbox = Sandbox::new();
        sandbox.write("list.txt", format!("{header}\n4 5 6\n{}{notes}", links.concat()));
        sandbox.topoc("import simai list.txt")
    };
    let clean = list("7 3 6", "25Gbps", "").ok().stdout;
    assert_eq!(list("7 3 2 6", "25000000000.0", "").ok().stdout, clean);
    assert_eq!(list("7 3 2 6 25000000000 25000000000", "25000000000", "").ok().stdout, clean);
    let with_notes = list("7 3 6", "25Gbps", "\n1 line for each link\nsrc dst rate delay error\n");
    assert_eq!(with_notes.ok().says("after the last link").stdout, clean);
    list("7 3 6", "25Gbps", "A note\n0 5 25Gbps 1us 0\n").exits(1).says("6 declared, 7 found");
}
