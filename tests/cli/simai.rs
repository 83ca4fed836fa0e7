//! The `simai` output, and the stand-in for SimAI's script.

use sha2::{Digest, Sha256};

use crate::support::link_list::LinkList;
use crate::support::{Sandbox, example};

/// Flags, file name, header and SHA-256 of what `gen_Topo_Template.py` (cef83f9d) writes.
fn recorded() -> impl Iterator<Item = [&'static str; 4]> {
    let rows = include_str!("../fixtures/simai-hashes.tsv").lines().skip(1);
    rows.map(|row| row.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn every_recorded_file_matches_by_name_and_hash() {
    for [flags, name, header, hash] in recorded() {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.topoc(&format!("simai {flags}")).ok().stdout, format!("{name}\n"));
        assert_eq!(sandbox.list("."), [name]);
        let file = sandbox.read(name);
        assert_eq!((file.lines().next().unwrap(), &*sha256(&file)), (header, hash), "{flags}");
    }
}

#[test]
fn the_printed_declaration_builds_the_same_bytes() {
    for [flags, _, _, hash] in recorded().filter(|row| !row[0].contains("-app 100000")) {
        let sandbox =
            Sandbox::with(&Sandbox::new().topoc(&format!("simai --kdl {flags}")).ok().stdout);
        assert_eq!(sha256(&sandbox.topoc("build -o -").ok().stdout), hash, "{flags}");
    }
}

#[test]
fn the_presets_and_the_hpn_example_give_the_bytes_of_their_templates() {
    let sandbox = Sandbox::with(&example("hpn"));
    for (design, flags) in [
        ("cluster.kdl", "-topo AlibabaHPN --dp"),
        ("std/clusters/alibaba-hpn", "-topo AlibabaHPN --dp"),
        ("std/clusters/spectrum-x", "-topo Spectrum-X"),
        ("std/clusters/dcn-plus", "-topo DCN+"),
        ("std/clusters/dcn-plus --set dual_tor=true", "-topo DCN+ --dt"),
    ] {
        let [.., hash] = recorded().find(|row| row[0] == flags).unwrap();
        let file = sandbox.topoc(&format!("build {design} --emit simai -o -")).ok().stdout;
        assert_eq!(sha256(&file), hash, "{design}");
    }
}

#[test]
fn spellings_reach_the_file_as_typed() {
    let run =
        Sandbox::new().topoc("simai -g 8 -psn 1 -nl 25ns -l=0.5us -er 1e-3 -apbw 50GB/s -o -").ok();
    run.prints("\n0 8 2880Gbps 25ns 1e-3\n0 9 400Gbps 0.5us 1e-3\n")
        .prints("\n9 10 50GB/s 0.5us 1e-3\n");
}

#[test]
fn what_breaks_the_script_is_refused_and_leaves_no_file() {
    for (flags, cause) in [
        ("-g 12", "partial server"),
        ("-g 16 -nsps 0", "without NVSwitches"),
        ("--ro --dt --dp -psn 3", "unequal planes"),
        ("--dp", "needs rails and dual ToR"),
        ("--dp -g 8192", "needs rails and dual ToR"),
        ("-topo spectrum-x", "did you mean `Spectrum-X`"),
        ("-bw fast", "not a rate"),
        ("-apbw 1.6Tbps", "like 1600Gbps"),
        ("-bw 50GB/s", "file name"),
        ("-l 500", "not a delay"),
        ("-er 2", "from 0 to 1"),
        ("-g -8", "out of range"),
        ("-npa 0", "out of range"),
        ("-topo Spectrum-X -g 4104", "at most 4096 GPUs"),
        ("-topo DCN+ --dt -g 520", "at most 512 GPUs"),
        ("-g 128 -psn 0", "2 components"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.topoc(&format!("simai {flags}")).exits(1).says(cause);
        assert_eq!(sandbox.list("."), [""; 0], "{flags}");
    }
}

#[test]
fn each_limit_of_the_reader_gets_a_warning() {
    for (flags, warning) in [
        ("-topo AlibabaHPN", "74880 links, and the simulator reads 65024"),
        ("-topo AlibabaHPN -g 16384", "256 reach each spine, but -app is 240"),
        ("-g 8 -psn 2000", "2008 ports"),
        ("-g 8 -psn 417", "BUFFER_SIZE"),
        ("-g 65536 -app 9999 -psn 1", "16 bits"),
        ("-bw 800Gbps", "no ECN thresholds for 800Gbps"),
        ("-gt B200", "turns NVLS off"),
        ("-nsps 2", "under NVLS"),
        ("--ro -psn 0", "AS_PXN_ENABLE=1"),
        ("-topo Spectrum-X -g 8 --dt", "--dt is ignored"),
        ("--ro -asn 32", "need 8 leaves"),
    ] {
        Sandbox::new().topoc(&format!("simai {flags}")).ok().says(warning);
    }
    assert_eq!(Sandbox::new().topoc("simai -topo Spectrum-X").ok().stderr, "");
}

fn built(system: &str, cluster: &str) -> (LinkList, String) {
    let sandbox = Sandbox::with(&format!(
        "accelerator a simai=H100\nsystem s {{ {system} }}\ncluster c {{ {cluster} }}"
    ));
    let run = sandbox.topoc("build --emit simai").ok();
    let list = LinkList::simai(&sandbox.read("build/simai-topology.txt"));
    list.check_rate_maps(&sandbox.read("build/simai-rates.conf"));
    (list, run.stderr)
}

#[test]
fn four_nvswitches_become_one_link_of_the_summed_rate() {
    let system = r#"accelerators a count=8; scale-up switched links="5,4,4,5" speed="25GB/s""#;
    let (list, notes) = built(system, "hosts s count=1");
    assert_eq!((list.nodes, list.links.len(), list.links[&(0, 8)].0), (9, 8, 3_600_000_000_000));
    assert!(
        notes.contains("4 scale-up switches into one NVSwitch, with one 3600Gbps link"),
        "{notes}"
    );
    assert!(notes.contains("have no latency"), "{notes}");
}

#[test]
fn a_domain_of_eighteen_trays_is_one_server() {
    let system = r#"accelerators a count=4; nics count=4 speed="400Gbps"
        scale-up switched switches=18 hosts=18 speed="50GB/s""#;
    let fabric = "fabric f clos { rails 4; tier leaf down=18; tier spine count=2 links=3; }";
    let (list, notes) = built(system, &format!("hosts s count=10; hosts s count=26; {fabric}"));
    assert_eq!(
        (list.per_server, list.nvswitches, list.links[&(71, 144)].0),
        (72, 2, 7_200_000_000_000)
    );
    assert_eq!(list.links[&(146, 154)].0, 1_200_000_000_000);
    assert!(notes.contains("parallel cables") && list.is_routable(), "{notes}");
}

#[test]
fn hosts_without_a_scale_up_switch_become_servers_of_one_gpu() {
    let system = r#"accelerators a count=4; nics count=2 speed="400Gbps""#;
    let (list, notes) = built(system, "hosts s count=4; fabric f clos { tier leaf down=8; }");
    assert_eq!(
        (list.per_server, list.nvswitches, list.links[&(1, 32)].0),
        (1, 16, 200_000_000_000)
    );
    assert!(
        notes.contains("crashes without NVSwitches") && notes.contains("share a NIC"),
        "{notes}"
    );
}
