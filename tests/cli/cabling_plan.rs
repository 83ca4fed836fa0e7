//! `cables`, `dot` and the `naming` node.

use std::collections::HashSet;

use crate::support::planted::POD;
use crate::support::{Sandbox, example};

fn rows(sandbox: &Sandbox, arguments: &str) -> Vec<csv::StringRecord> {
    let text = sandbox.topoc(&format!("build --emit cables -o - {arguments}")).ok().stdout;
    csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect()
}

fn line(row: &csv::StringRecord) -> String {
    row.iter().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_cable_has_one_row_and_every_socket_one_cable() {
    let torus = r#"accelerator chip
        system board { accelerators chip count=4; }
        cluster slice { hosts board count=16; fabric ici torus shape="4x4x4" wrap=#true speed="90GB/s"; }"#;
    for (declaration, arguments, cables) in [
        // 256 NICs of two ports, and 2 blocks x 8 rails x 2 planes with 60 uplinks each.
        (example("hpn"), "--set gpus=2048", 2048 * 2 + 32 * 60),
        // 64 hosts with standby ones, and 16 leaves of 24 uplinks.
        (example("mixed"), "--option fabric=compute", 64 * 8 + 16 * 24),
        (torus.to_owned(), "", 64 * 3),
    ] {
        let rows = rows(&Sandbox::with(&declaration), arguments);
        let sockets: HashSet<_> =
            rows.iter().flat_map(|r| [(&r[2], &r[3]), (&r[5], &r[6])]).collect();
        assert_eq!((rows.len(), sockets.len()), (cables, 2 * cables));
    }
}

#[test]
fn a_row_gives_legs_planes_and_rails() {
    let rows = rows(&Sandbox::with(&example("hpn")), "--set gpus=2048");
    // The fourth host's third NIC, second port. Two 200G legs share a port, so hosts take 64.
    assert_eq!(
        line(&rows[3 * 16 + 5]),
        "backend tor host3 eth6  backend-tor-p1-b0-s0-r2 swp2s1 1 200Gbps 1 2"
    );
    assert_eq!(
        line(&rows[4096]),
        "backend agg backend-tor-p0-b0-s0-r0 swp65  backend-agg-p0-b0-0 swp1  400Gbps 0 0"
    );
}

#[test]
fn a_sites_names_reach_both_outputs_and_the_narrowest_node_wins() {
    let naming = r#"
        naming tier=tor switches="su{block+1}-rail{rail}-{plane:02}" breakouts="Ethernet{port*8 + leg*4}"
        naming switches="{tier}{number+1:03}" ports="Ethernet{port*8}" interfaces="rdma[0-15]""#;
    let sandbox = Sandbox::with(&(example("hpn") + naming));
    let rows = rows(&sandbox, "--set gpus=2048");
    assert_eq!(
        line(&rows[3 * 16 + 5]),
        "backend tor host3 rdma5  su1-rail2-01 Ethernet12 1 200Gbps 1 2"
    );
    (sandbox.topoc("build --emit dot -o - --set gpus=2048 --option switch-os=sonic").ok())
        .prints(r#""agg120" [function="spine" os="sonic"]"#)
        .prints(r#""agg002":"Ethernet0" -- "su1-rail0-00":"Ethernet520""#);
}

#[test]
fn a_slip_in_a_naming_node_is_refused() {
    for (properties, error) in [
        (r#"switches="leaf{numbr}""#, "did you mean `number`?"),
        (r#"switches="leaf{number""#, "close each `{`"),
        (r#"ports="p{rail}""#, "`rail` is no placeholder here"),
        (r#"switches="a\n{number}""#, "on one line"),
        (r#"tier=leef switches="l{number}""#, "did you mean `leaf`?"),
        (r#"fabric=backnd ports="p{port}""#, "did you mean `backend`?"),
        (r#"switches="sw{number}""#, "would both be named `sw0`"),
        (r#"tier=leaf switches="gpu{number:03}""#, "a switch and a host"),
        (r#"ports="eth""#, "two ports of a leaf switch"),
        (r#"interfaces="ib[0-3]""#, "8 ports on `backend`, but the list has 4"),
        (r#"interfaces="ib[0-6],ib0""#, "two interfaces"),
        ("tier=leaf", "names nothing"),
    ] {
        let sandbox = Sandbox::with(&format!("{}naming {properties}", example("starter")));
        sandbox.topoc("check").exits(1).says(error);
    }
}

#[test]
fn a_name_stays_one_cell_and_is_no_formula() {
    let naming =
        r#"naming switches="=cmd|\"a\",{tier}{number}" ports="+{port}" interfaces="@n[1-8]""#;
    let sandbox = Sandbox::with(&(example("starter") + naming));
    let first = &rows(&sandbox, "")[0];
    assert_eq!([&first[3], &first[5], &first[6]], ["'@n1", "'=cmd|\"a\",leaf0", "'+0"]);
    sandbox.write("cluster.kdl", example("starter") + r#"naming switches="{tier}{number}\\""#);
    sandbox.topoc("build --emit dot").exits(1).says("PTM would misread");
    assert_eq!(sandbox.list("build"), [""; 0]);
}

#[test]
fn a_list_names_a_tier_and_must_have_its_length() {
    let sandbox = Sandbox::with(&format!(
        "{POD}\nnaming tier=spine names=\"west[1-2],east[1-2]\"\nfault {{ remove east1; }}"
    ));
    sandbox.topoc("build --emit cables -o -").ok().prints("ib-leaf-p0-b0-s0-r0,swp25,,east1,swp1");
    for (node, error) in [
        ("tier=spine names=\"s[1-3]\"", "has 4 switches, but the list has 3 names"),
        ("tier=spine names=\"s[1-3],s1\"", "would both be named `s1`"),
        ("names=\"s[1-4]\"", "add `tier=`"),
        ("tier=spine names=\"s[1-4]\" switches=\"s{number}\"", "both a pattern and a list"),
    ] {
        Sandbox::with(&format!("{POD}\nnaming {node}")).topoc("check").exits(1).says(error);
    }
}
