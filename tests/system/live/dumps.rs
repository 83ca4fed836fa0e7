//! hwloc dumps of real hosts.

use std::fs;

use crate::support::Sandbox;
use crate::support::hosts::{GCDS, frontier_ranks, rank, snapshot};
use crate::support::paths::shared;

/// Packages, NUMA domains, cores and GPUs, as `hwloc-calc` and `lstopo` count them.
pub const DUMPS: [(&str, [u32; 4]); 10] = [
    ("dgx2", [2, 2, 4, 16]),
    ("power8-p100", [2, 2, 8, 4]),
    ("numa24", [24, 24, 192, 0]),
    ("cpuset-restricted", [6, 3, 10, 0]),
    ("tioga-mi250x", [1, 4, 64, 8]),
    ("lassen-v100", [2, 2, 40, 4]),
    ("g4dn-t4", [2, 2, 48, 8]),
    ("corona-mi50", [2, 2, 48, 8]),
    ("turin-h200", [2, 8, 128, 4]),
    ("p5-no-cores", [2, 2, 0, 8]),
];

/// A sandbox with the dump as `host.xml` and its import as `cluster.kdl`.
pub fn imported(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("host.xml", fs::read(shared(&format!("data/hwloc/{name}.xml"))).unwrap());
    sandbox.write("cluster.kdl", sandbox.topoc("import hwloc host.xml").ok().stdout);
    sandbox
}

#[test]
fn each_dump_imports_with_its_counts_and_verifies_against_that() {
    for (name, [packages, numa, cores, gpus]) in DUMPS {
        let sandbox = imported(name);
        let draft = sandbox.read("cluster.kdl");
        let counts = [format!("cpu packages={packages} numa={numa} "), format!(" cores={cores} ")];
        assert!(cores == 0 || counts.iter().all(|text| draft.contains(text)), "{draft}");
        assert_eq!(draft.contains(&format!(" count={gpus} vendor=")), gpus > 0, "{draft}");
        let is_partial = ["cpuset-restricted", "lassen-v100"].contains(&name);
        let lacks_port_states = ["numa24", "tioga-mi250x", "p5-no-cores"].contains(&name);
        assert!(!sandbox.topoc("verify --hwloc-xml host.xml").ok().stdout.contains("warning["));
        sandbox
            .topoc("verify --hwloc-xml host.xml --strict")
            .exits((is_partial || lacks_port_states).into());
    }
}

#[test]
fn the_h200_host_fails_once_its_dead_ports_are_declared() {
    let sandbox = imported("turin-h200");
    sandbox.write("cluster.kdl", "system s { nics count=6 names=\"mlx5_[0-5]\"; }");
    let run = sandbox.topoc("verify --hwloc-xml host.xml --format json").exits(1).json();
    let message = run["findings"][0]["message"].as_str().unwrap();
    let named: Vec<_> = (0..6).filter(|n| message.contains(&format!("mlx5_{n}"))).collect();
    assert_eq!(named, [0, 1, 2, 3]);
}

/// Debian's hwloc cannot write version 3, so that one is made by the rules that set it apart.
#[test]
fn versions_1_and_3_and_libhwloc_give_the_same_host() {
    let body = |draft: String| draft.lines().skip(1).collect::<Vec<_>>().join("\n");
    for name in ["tioga-mi250x", "g4dn-t4", "corona-mi50", "numa24"] {
        let sandbox = imported(name);
        sandbox.shell("lstopo-no-graphics -i host.xml --export-xml-flags v1 v1.xml").ok();
        assert!(!sandbox.read("v1.xml").contains("version=\"2.0\""));
        let flags = [("5", "12"), ("3", "48"), ("2", "16"), ("1", "4")].iter();
        let v3 = flags.fold(sandbox.read("host.xml"), |text, (old, new)| {
            text.replace(&format!("osdev_type=\"{old}\""), &format!("osdev_type=\"{new}\""))
        });
        sandbox.write("v3.xml", v3.replace("topology version=\"2.0\"", "topology version=\"3.0\""));
        let expected = body(sandbox.read("cluster.kdl"));
        assert_eq!(body(sandbox.topoc("import hwloc v3.xml").ok().stdout), expected);
        assert_eq!(
            body(sandbox.shell("HWLOC_XMLFILE=host.xml topoc import hwloc").ok().stdout),
            expected
        );
        sandbox.topoc("verify --hwloc-xml v1.xml").ok();
    }
    Sandbox::new().shell("HWLOC_XMLFILE=absent.xml topoc import hwloc").exits(2).says("no file");
}

#[test]
fn the_frontier_preset_fits_tioga_and_knows_its_gpus() {
    let sandbox = imported("tioga-mi250x");
    sandbox
        .topoc("verify std/hpe --hwloc-xml host.xml --save dump.json")
        .ok()
        .prints("8 checks passed");
    let hardware = [sandbox.read_json("dump.json")["hardware"][0].take()];
    let verify = |ranks| {
        sandbox.write("job.json", snapshot(&hardware, [(0, ranks)]).to_string());
        sandbox.topoc("verify std/hpe --snapshot job.json")
    };
    verify(frontier_ranks(7)).ok();
    verify(vec![rank("1-7", &[GCDS[0].0])])
        .exits(1)
        .prints("has GPU 0, but GPU 4 is next to its cores 1-7");
}
