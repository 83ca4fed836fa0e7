//! Plans and dumps as sites keep them. A draft has their devices and cables, and no others.

use crate::support::Sandbox;
use crate::support::each_cable::{drafted, ends, less};
use crate::support::planted::pod;

/// `cables` has words like `a-b`.
#[track_caller]
fn check(files: &[(&str, &str)], cables: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(&format!("dump/{name}"), text);
    }
    let draft = sandbox.topoc("import cabling dump").ok().stdout;
    sandbox.write("cluster.kdl", &draft);
    let pairs = cables.split_whitespace().map(|cable| cable.split_once('-').unwrap());
    let invented = less(drafted(&sandbox), pairs.map(|(a, b)| ends(a, b)));
    assert!(invented.is_empty() && !draft.contains("cabling::missing"), "{invented:?}\n{draft}");
    (sandbox, draft)
}

fn dot(edges: &str) -> String {
    let edge = |edge: &str| {
        let sockets: Vec<_> =
            edge.split('-').map(|end| format!("\"{}\"", end.replace(':', "\":\""))).collect();
        sockets.join(" -- ") + "\n"
    };
    format!("graph site {{\n{}}}\n", edges.split_whitespace().map(edge).collect::<String>())
}

#[test]
fn a_slurm_tree_keeps_its_gaps_its_dotted_names_and_its_empty_leaf_in_either_form() {
    let conf = "SwitchName = s.1 Nodes=n[1-2,4]\nSwitchName=s.2 Nodes=n[5-8]\nSwitchName=s.3\n\
        SwitchName=top Switches=s.[1-3]\n";
    let yaml = "---\n- topology: ib\n  cluster_default: true\n  tree:\n    switches:\n      \
        - {switch: top, children: \"s.[1-3]\"}\n      - switch: s.1\n        nodes: n[1-2,4]\n      \
        - switch: s.2\n        nodes: n[5-8]\n      - switch: s.3\n- topology: flat\n  flat: true\n";
    let cables = "n1-s.1 n2-s.1 n4-s.1 n5-s.2 n6-s.2 n7-s.2 n8-s.2 s.1-top s.2-top s.3-top";
    check(&[("topology.conf", conf)], cables);
    let (_, draft) = check(&[("topology.yaml", yaml)], cables);
    assert!(draft.contains("left out: `flat`"), "{draft}");
}

#[test]
fn islands_stay_apart_and_slurm_gets_a_forest() {
    let conf = "SwitchName=a1 Nodes=n[1-2]\nSwitchName=a2 Nodes=n[3-4]\nSwitchName=a Switches=a[1-2]\n\
        SwitchName=b Nodes=m[1-3]\n";
    let (sandbox, _) =
        check(&[("topology.conf", conf)], "n1-a1 n2-a1 n3-a2 n4-a2 a1-a a2-a m1-b m2-b m3-b");
    let written = sandbox.topoc("build --emit slurm-topology -o -").ok().stdout;
    let tops: Vec<_> = written.lines().filter_map(|line| line.split_once("Switches=")).collect();
    assert_eq!(tops, [("SwitchName=pod-0 ", "leaf-0"), ("SwitchName=pod-1 ", "leaf-[1-2]")]);
    assert!(written.contains("leaf-0 Nodes=m[1-3]"), "{written}");
}

#[test]
fn hosts_are_told_from_switches_whatever_they_and_their_ports_are_called() {
    let edges = "1001:data0-la:swp1 1002:data0-la:swp2 1003:data0-lb:swp1 1004:data0-lb:swp2 \
        la:swp9-s:swp1 lb:swp9-s:swp2";
    let (sandbox, _) =
        check(&[("plan.dot", &dot(edges))], "1001-la 1002-la 1003-lb 1004-lb la-s lb-s");
    assert_eq!(sandbox.summary()["hosts"], 4);
}

#[test]
fn a_fake_node_of_nvidia_air_has_no_cables_and_peer_links_leave_the_rules_standing() {
    let edges = "h1:eth1-la:swp1 h2:eth1-la:swp2 h3:eth1-lb:swp1 h4:eth1-lb:swp2 la:swp9-s:swp1 \
        lb:swp9-s:swp2 la:swp7-lb:swp7 la:swp8-lb:swp8 la:swp3-unused:eth1 s:swp3-unused:eth2";
    let plan = dot(edges).replace('}', "\"unused\" [function=\"fake\"]\n}");
    let (sandbox, _) =
        check(&[("plan.dot", &plan)], "h1-la h2-la h3-lb h4-lb la-s lb-s la-lb la-lb");
    assert_eq!(sandbox.fabric()["kind"], "clos");
}

#[test]
fn a_management_network_is_left_out_by_name() {
    let neighbour = |port: &str, switch: &str, far: usize, medium: &str| {
        serde_json::json!({ port: {
            "chassis": { switch: { "id": { "type": "mac", "value": switch } } },
            "port": {
                "id": { "type": "ifname", "value": format!("swp{far}") },
                "auto-negotiation": { "current": medium },
            },
        }})
    };
    let file = |host| {
        let neighbours = [
            neighbour("ens1", "leaf", host, "100GbaseCR4"),
            neighbour("eno1", "oob", host, "1000BaseTFD"),
        ];
        serde_json::json!({ "lldp": { "interface": neighbours } }).to_string()
    };
    let (_, draft) = check(&[("n1.json", &file(1)), ("n2.json", &file(2))], "n1-leaf n2-leaf");
    assert!(draft.contains("Left out, as a management network: oob"), "{draft}");
}

#[test]
fn iblinkinfo_gives_the_cables_that_are_up_with_their_rates() {
    let links = r#"CA: n1 mlx5_0:
      0x0000000000000011      5    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       2    1[  ] "leaf" ( )
CA: n2 mlx5_0:
      0x0000000000000021      6    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       2    3[  ] "leaf" ( )
Switch: 0x0000000000000030 leaf:
           2    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       5    1[  ] "n1 mlx5_0" ( )
           2    2[  ] ==(                Down/ Polling)==>             [  ] "" ( )
           2    3[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       6    1[  ] "n2 mlx5_0" ( )
"#;
    let (sandbox, draft) = check(&[("links", links)], "n1-leaf n2-leaf");
    assert!(draft.contains("200Gbps") && !draft.contains("Active"), "{draft}");
    let narrow = links.replacen("4X", "2X", 1);
    sandbox
        .write("dump/links", narrow)
        .topoc("verify --cabling dump")
        .exits(1)
        .prints("at 100Gbps");
    let idle = links.replacen("Active", "Initialize", 1);
    sandbox
        .write("dump/links", idle)
        .topoc("verify --cabling dump")
        .prints("1 port up but not Active");
}

#[test]
fn a_switch_of_which_a_cut_iblinkinfo_has_no_line_is_no_host() {
    let line = |near: &str, far: &str| {
        format!("{near}[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> {far} ( )\n")
    };
    let links = [
        line("0x11 \"n1 mlx5_0\" 5 1", "0x30 2 1[  ] \"leaf\""),
        line("0x21 \"n2 mlx5_0\" 6 1", "0x30 2 2[  ] \"leaf\""),
    ];
    let (sandbox, _) = check(&[("links", &links.concat())], "n1-leaf n2-leaf");
    assert_eq!(sandbox.summary()["hosts"], 2);
}

#[test]
fn a_dump_saved_with_its_prompts_is_the_same_dump() {
    let (sandbox, wiring) = pod();
    for prompt in ["root@ufm1:~# ", "[root@ufm1 ~]# ", "$ sudo "] {
        for dump in [wiring.topology_file(), wiring.ports_file()] {
            let last = prompt.trim_end_matches("sudo ");
            sandbox.write("dump", format!("{prompt}ibnetdiscover\n{dump}{last}"));
            sandbox.topoc("verify --strict --cabling dump").ok().prints("512 of 512");
            sandbox.write("dump", format!("```console\n{prompt}ibnetdiscover\n{dump}```\n"));
            sandbox.topoc("verify --strict --cabling dump").ok().prints("512 of 512");
            sandbox.write("dump", dump.replace('\n', "\r"));
            sandbox.topoc("verify --cabling dump").exits(2).says("end in CR alone");
        }
    }
}
