//! The forms in which sites have their cabling, each whole, cut and mixed with other output.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::planted::{POD, findings, pod};
use crate::support::wiring::{Wiring, wire};

const TWO_HOSTS: &str = r#"
    param speed "200Gbps"
    system node { nics count=1 speed=speed; }
    cluster lab { hosts node names="n[1-2]"; fabric ib clos { tier leaf down=2; }; }"#;

fn found(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    findings(&sandbox.topoc(&format!("verify --format json {arguments}")).json())
}

#[test]
fn the_ports_form_gives_the_verdict_of_the_full_one_among_progress_and_warnings() {
    let (sandbox, mut wiring) = pod();
    wiring.swap(("gpu03 mlx5_1", 1), ("gpu05 mlx5_2", 1));
    wiring.unplug("gpu07 mlx5_3");
    wiring.at("gpu20 mlx5_5", 1).speed = "1xHDR";
    let chatter = "DR path slid 0; dlid 0; 0,1 -> new remote Switch {0000000000200000} port 1 base lid 1-1 \"x\"\n\
        ibwarn: [2171] _do_madrpc: recv failed: Connection timed out\n\
        src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110; Connection timed out\n";
    let unused = "SW     0 79 0x00000000000000ff 4x ???                    'idle'\n";
    sandbox.write("full", chatter.to_owned() + &wiring.topology_file());
    sandbox.write("ports", format!("{chatter}{}{unused}", wiring.ports_file()));
    let [full, ports] = ["full", "ports"]
        .map(|file| sandbox.topoc(&format!("verify --format json --cabling {file}")).json());
    assert_eq!(findings(&full), ["fail swapped", "fail slow", "fail missing"]);
    assert_eq!(full["findings"], ports["findings"]);
    sandbox.topoc("verify --cabling ports").prints("ports holds 2 warnings");
}

#[test]
fn a_cut_ports_form_is_an_error_within_a_line_and_proves_nothing_missing_between_two() {
    let (sandbox, wiring) = pod();
    let dump = wiring.ports_file();
    let start = dump.match_indices('\n').nth(299).unwrap().0 + 1;
    for end in (start + 1..start + dump[start..].find('\n').unwrap()).step_by(4) {
        sandbox.write("cut", &dump[..end]).topoc("verify --cabling cut").exits(2).says("cut:301: ");
    }
    sandbox
        .write("cut", &dump[..start])
        .topoc("verify --strict --cabling cut")
        .exits(1)
        .prints("cut or an excerpt");
    let mut kinds = found(&sandbox, "--cabling cut");
    kinds.dedup();
    assert_eq!(kinds, ["unknown unseen"]);
}

/// Each cable is a link in each of four chips, and an adapter has a port for each.
fn xdr_wiring() -> Wiring {
    let links = (1..=4).flat_map(|plane| {
        let chip = format!("MF0;q1:Q3400_RA/U{plane}");
        let router = wire((&format!("{chip}/RT mlx5_0"), 1), (&chip, 149), "1xXDR");
        [1, 2]
            .map(|host| wire((&format!("n{host} mlx5_0"), plane), (&chip, host), "1xXDR"))
            .into_iter()
            .chain([router])
    });
    Wiring(links.collect())
}

fn with_routers(dump: &str) -> String {
    let line = |line: &str| {
        if line.contains("/RT") {
            line.replace("Ca\t", "Rt\t").replace("/RT mlx5_0", "/RT")
        } else {
            line.to_owned()
        }
    };
    dump.lines().map(|original| line(original) + "\n").collect()
}

#[test]
fn the_four_planes_of_xdr_are_one_switch_and_one_cable_which_a_lost_plane_slows() {
    let (sandbox, mut wiring) = (Sandbox::with(TWO_HOSTS), xdr_wiring());
    sandbox.write("dump", with_routers(&wiring.topology_file()));
    sandbox
        .topoc("verify --strict --set speed=800Gbps --cabling dump")
        .ok()
        .prints("2 of 2 cables");
    sandbox
        .topoc("import cabling dump")
        .ok()
        .prints("nics count=1 speed=\"800Gbps\"")
        .prints("names=\"q1\"");
    wiring.pull("n2 mlx5_0", 1);
    sandbox.write("dump", with_routers(&wiring.topology_file()));
    sandbox
        .topoc("verify --set speed=800Gbps --cabling dump")
        .exits(1)
        .prints("1 cable at 600Gbps, not 800Gbps")
        .prints("n2 mlx5_0 - q1 port 2");
}

#[test]
fn a_director_is_one_switch_with_named_line_cards_unless_its_chips_are_declared() {
    let mellanox = |chip: &str| format!("MF0;core1:SX6536/{chip}/U1");
    let qlogic = |chip: &str| format!("QLogic 12800-180 GUID=0x00066a00e3001234 {chip}");
    for (chip, place) in
        [(&mellanox as &dyn Fn(&str) -> String, "core1 L02/U1 port 1"), (&qlogic, "L02 port 1")]
    {
        let mut wiring = Wiring(Vec::new());
        for card in [1, 2] {
            wiring.0.push(wire(
                (&format!("n{card} mlx5_0"), 1),
                (&chip(&format!("L0{card}")), 1),
                "4xHDR",
            ));
            wiring.0.push(wire((&chip(&format!("L0{card}")), 2), (&chip("S01"), card), "4xHDR"));
        }
        let sandbox = Sandbox::with(TWO_HOSTS);
        sandbox.write("dump", wiring.topology_file());
        assert_eq!(found(&sandbox, "--cabling dump"), ["unknown unseen"]);
        sandbox.write("chips.kdl", TWO_HOSTS.replace("down=2;", "down=1; tier spine count=1;"));
        sandbox.topoc("verify chips.kdl --strict --cabling dump").ok().prints("4 of 4 cables");
        sandbox
            .topoc("import cabling dump")
            .ok()
            .prints("tier spine")
            .prints("Each chip is a switch");
        wiring.at("n2 mlx5_0", 1).speed = "4xSDR";
        sandbox
            .write("dump", wiring.topology_file())
            .topoc("verify --cabling dump")
            .exits(1)
            .prints(place);
    }
}

fn lldpctl(neighbours: &[[&str; 3]]) -> String {
    let rule = "-".repeat(79);
    let paragraph = |[local, name, port]: &[&str; 3]| {
        let name =
            if name.is_empty() { String::new() } else { format!("    SysName:      {name}\n") };
        format!(
            "Interface:    {local}, via: LLDP, RID: 1, Time: 0 day, 00:01:00\n  Chassis:\n    ChassisID:    mac 02:00:00:00:00:{:02}\n\
             {name}    SysDescr:     Linux\n                  second line\n  Port:\n    PortID:       mac 02:00:00:00:01:01\n    PortDescr:    {port}\n{rule}\n",
            name.len()
        )
    };
    format!(
        "{rule}\nLLDP neighbors:\n{rule}\n{}",
        neighbours.iter().map(paragraph).collect::<String>()
    )
}

#[test]
fn two_neighbours_on_one_port_are_one_cable_and_a_cut_list_is_an_error() {
    let sandbox = Sandbox::with(TWO_HOSTS);
    let list = lldpctl(&[
        ["swp1", "", ""],
        ["swp1", "n1-bmc", "eth0"],
        ["swp1", "n1", "eth1"],
        ["swp2", "n2", "eth1"],
    ]);
    let run = sandbox.write("leaf.txt", &list).topoc("verify --cabling leaf.txt").ok();
    run.prints("2 of 2 cables").prints("left out: 2 LLDP neighbours on a port that has another");
    let last = list.rfind("Interface").unwrap();
    for end in (last + 1..list.len() - 1).step_by(7) {
        let lines = list[..end].lines().count();
        sandbox
            .write("cut.txt", &list[..end])
            .topoc("verify --cabling cut.txt")
            .exits(2)
            .says(&format!("cut.txt:{lines}: "));
    }
}

#[test]
fn aristas_json_is_read_and_its_short_form_is_refused() {
    let sandbox = Sandbox::with(&format!("{TWO_HOSTS}\nnaming ports=\"Ethernet{{port+1}}\""));
    let port = |name: &str, kind: &str, id: &str| {
        let info =
            json!({"interfaceIdType": kind, "interfaceId": id, "interfaceDescription": "eth1"});
        json!({"lldpNeighborInfo": [{"chassisId": name, "systemName": name, "neighborInterfaceInfo": info}]})
    };
    let ports = json!({
        "Ethernet1": port("n1", "interfaceName", "\"eth1\""), "Ethernet2": port("n2", "macAddress", "0200.0000.0002"),
        "Ethernet3": {"lldpNeighborInfo": []}, "Management1": port("oob", "interfaceName", "\"Ethernet9\""),
    });
    sandbox.write("leaf.json", json!({"lldpNeighbors": ports}).to_string());
    assert_eq!(found(&sandbox, "--cabling leaf.json"), ["unknown unseen"]);
    sandbox.topoc("verify --cabling leaf.json").prints("2 of 2 cables");
    sandbox
        .write("leaf.json", "{\n\"lldpNeighbors\": []}")
        .topoc("verify --cabling leaf.json")
        .exits(2)
        .says("leaf.json:2: ")
        .says("`detail`");
}

#[test]
fn our_own_dot_and_slurm_files_import_and_are_not_taken_for_observations() {
    let sandbox = Sandbox::with(POD);
    sandbox.topoc("build --emit dot,slurm-topology -o .").ok();
    let draft = sandbox
        .topoc("import cabling topology.dot")
        .ok()
        .prints("rails 8")
        .prints("down=16")
        .prints("count=4 links=4")
        .prints("assumed");
    assert!(!draft.stdout.contains("accept"), "{}", draft.stdout);
    let draft = sandbox
        .topoc("import cabling topology.conf")
        .ok()
        .prints("gpu[01-32]")
        .prints("down=16")
        .prints("count=1");
    assert!(!draft.stdout.contains("accept"), "{}", draft.stdout);
    for file in ["topology.dot", "topology.conf"] {
        sandbox.topoc(&format!("verify --cabling {file}")).exits(2).says("what should be cabled");
    }
}

#[test]
fn a_slurm_tree_as_people_write_it_imports() {
    let tree = "\u{feff}# site\r\nswitchname=s1 NODES=a[01-04] LinkSpeed=100 # rack 1\r\n\r\nSwitchName=s2 \\\r\n\tNodes=a[05-06]\r\n\
                SwitchName=s3 Nodes=b[1-4]\r\nSwitchName=top1 Switches=s[1-3]\r\nSwitchName=top2 Switches=s[1-3]";
    let draft =
        Sandbox::new().write("topology.conf", tree).topoc("import cabling topology.conf").ok();
    draft
        .prints("a[01-06]\"\n    slots count=2\n")
        .prints("tier spine count=2")
        .prints("switches=\"s{number+1}\"");
}

#[test]
fn a_cut_or_foreign_plan_is_an_error_with_its_line() {
    for (text, error) in [
        ("SwitchName=a Nodes=n1\nSwitchName=top Switches=a Nodes=io1", "file:2: a switch has"),
        ("SW 1 1 0x1 4x ??? 'a'\rSW 1 2 0x1 4x ??? 'a'\r", "file:1: the lines end in CR"),
        ("graph G {\n\"a\":\"swp1\" -- \"b\":\"eth1\"\n", "file:2: the graph is cut off"),
        (
            "graph G {\n\"a\":\"swp1\" -- \"b\":\"eth1\"\n\"a\":\"sw",
            "file:3: this is no whole statement",
        ),
        ("digraph G {\n\na -> b\n}\n", "file:3: an end of this edge names no port"),
        ("SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-", "file:2: `n[5-` is not a list"),
        (
            "SwitchName=a Nodes=n1\nSwitchName=top Switches=a,b\n",
            "file:2: no line declares the switch `b`",
        ),
        ("SwitchName=a Node=n1\n", "file:1: `Node=n1` is no setting"),
        ("SwitchName=a Nodes=n[1-9999]x[1-999]\n", "file:1: the tree has more than"),
        ("# blocks\nBlockName=b1 Nodes=n[1-4]\n", "file:2: blocks say nothing"),
        ("\nhost,port\nn1,1\n", "file:2: `host,port` is no line"),
    ] {
        Sandbox::new().write("file", text).topoc("import cabling file").exits(2).says(error);
    }
}
