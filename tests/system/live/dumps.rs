//! hwloc dumps of real hosts.

use std::fs;

use serde_json::Value;

use crate::shared;
use crate::support::Sandbox;
use crate::support::hosts::{GCDS, frontier_ranks, rank, snapshot};

/// Packages, NUMA domains, cores and GPUs, as `hwloc-calc` and `lstopo` count them.
const DUMPS: [(&str, [u32; 4]); 8] = [
    ("dgx2", [2, 2, 4, 16]),
    ("power8-p100", [2, 2, 8, 4]),
    ("numa24", [24, 24, 192, 0]),
    ("cpuset-restricted", [6, 3, 10, 0]),
    ("tioga-mi250x", [1, 4, 64, 8]),
    ("lassen-v100", [2, 2, 40, 4]),
    ("g4dn-t4", [2, 2, 48, 8]),
    ("corona-mi50", [2, 2, 48, 8]),
];

/// A sandbox with the dump as `host.xml` and its import as `cluster.kdl`.
fn imported(name: &str) -> Sandbox {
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
        assert!(draft.contains(&format!("cpu packages={packages} numa={numa} ")), "{draft}");
        assert!(draft.contains(&format!(" cores={cores} ")), "{draft}");
        assert_eq!(draft.contains(&format!(" count={gpus} vendor=")), gpus > 0, "{draft}");
        let is_partial = ["cpuset-restricted", "lassen-v100"].contains(&name);
        sandbox.topoc("verify --hwloc-xml host.xml").ok();
        sandbox.topoc("verify --hwloc-xml host.xml --strict").exits(is_partial.into());
    }
}

#[test]
fn each_gpu_that_is_removed_or_moved_is_named() {
    for (name, [.., gpus]) in DUMPS {
        let sandbox = imported(name);
        let text = sandbox.read("host.xml");
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options).unwrap();
        let is_gpu = |kind: &str| {
            ["0302 [10de", "0300 [10de", "0380 [1002"].iter().any(|p| kind.starts_with(p))
        };
        let found: Vec<_> = document
            .descendants()
            .filter(|n| n.attribute("pci_type").is_some_and(is_gpu))
            .collect();
        assert_eq!(found.len(), gpus as usize, "{name}");
        let domain = |gpu: &roxmltree::Node| {
            gpu.ancestors().find_map(|n| n.attribute("nodeset")).map(str::to_owned)
        };
        for gpu in &found {
            let (address, own) = (gpu.attribute("pci_busid").unwrap(), &text[gpu.range()]);
            let without = text.replace(own, "");
            let verify = |xml| {
                sandbox.write("changed.xml", xml).topoc("verify --hwloc-xml changed.xml").exits(1)
            };
            verify(without.clone()).says(&format!("{}) is missing", &address[5..7]));

            let far =
                &text[found.iter().find(|other| domain(other) != domain(gpu)).unwrap().range()];
            verify(without.replace(far, &format!("{far}{own}")))
                .says(&format!("({address}) is in another NUMA"));
        }
    }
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
        sandbox.topoc("verify --hwloc-xml v1.xml --strict").ok();
    }
    Sandbox::new().shell("HWLOC_XMLFILE=absent.xml topoc import hwloc").exits(2).says("no file");
}

#[test]
fn the_frontier_preset_fits_tioga_and_knows_its_gpus() {
    let sandbox = imported("tioga-mi250x");
    sandbox
        .topoc("verify std/hpe --hwloc-xml host.xml --save dump.json")
        .ok()
        .says("6 checks passed");
    let hardware =
        [serde_json::from_str::<Value>(&sandbox.read("dump.json")).unwrap()["hardware"][0].take()];
    let verify = |ranks| {
        sandbox.write("job.json", snapshot(&hardware, [(0, ranks)]).to_string());
        sandbox.topoc("verify std/hpe --snapshot job.json")
    };
    verify(frontier_ranks(7)).ok();
    verify(vec![rank("1-7", &[GCDS[0].0])])
        .exits(1)
        .says("has GPU 0, but GPU 4 is next to its cores 1-7");
}
