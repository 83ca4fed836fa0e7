//! Twisted tori, HyperX, Slim Fly, and the cables of a Clos fabric that lead neither down nor up.

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;

use crate::support::{Sandbox, compile};

const NODE: &str = r#"system n { nics count=1 speed="400G"; }; switch sw ports=16 speed="400G""#;

fn declare(hosts: u32, fabric: &str) -> String {
    format!("{NODE}\ncluster c {{ hosts n count={hosts}; fabric f {fabric}; }}")
}

fn figures(declaration: &str) -> Value {
    Sandbox::with(declaration).fabric()
}

/// Each device's neighbours over the cables from the tier `first` on, if it has any. No port has two cables.
fn neighbours(declaration: &str, first: usize) -> Vec<BTreeSet<usize>> {
    let design = compile(declaration);
    let topology = design.topologies().next().unwrap();
    let (mut lists, mut ports) = (vec![BTreeSet::new(); topology.devices().len()], BTreeSet::new());
    for cable in topology.cables().filter(|cable| cable.tier >= first) {
        let [a, b] = cable.ends.map(|end| end.device.index());
        assert!(
            lists[a].insert(b)
                && lists[b].insert(a)
                && cable.ends.iter().all(|&end| ports.insert(end))
        );
    }
    lists
}

fn farthest_from(start: usize, lists: &[BTreeSet<usize>]) -> u32 {
    let (mut seen, mut open, mut farthest) =
        (BTreeSet::from([start]), VecDeque::from([(start, 0)]), 0);
    while let Some((at, distance)) = open.pop_front() {
        farthest = distance;
        open.extend(
            lists[at].iter().filter(|&&next| seen.insert(next)).map(|&next| (next, distance + 1)),
        );
    }
    assert_eq!(seen.len(), lists.iter().filter(|list| !list.is_empty()).count());
    farthest
}

#[test]
fn a_twist_shortens_the_diameter() {
    let shapes =
        [([4, 4, 8], Some(6)), ([4, 8, 8], Some(6)), ([8, 8, 16], Some(12)), ([8, 4, 4], Some(6))];
    let others =
        [3, 5, 6].into_iter().flat_map(|a| [([a, a, 2 * a], None), ([2 * a, a, 2 * a], None)]);
    for ([x, y, z], published) in shapes.into_iter().chain(others) {
        let declaration =
            declare(x * y * z, &format!("torus shape=\"{x}x{y}x{z}\" twist=#true speed=\"1G\""));
        let lists = neighbours(&declaration, 0);
        assert!(lists.iter().all(|list| list.len() == 6));
        let diameter = farthest_from(7, &lists);
        assert!(published.is_none_or(|published| published == diameter));
        Sandbox::with(&format!("{declaration}\nrequire \"f.diameter == {diameter}\""))
            .topoc("check")
            .ok();
    }
    // The link round x from (3, 1, 6) arrives at (0, 1, 2).
    let lists = neighbours(&declare(128, "torus shape=\"4x4x8\" twist=#true speed=\"1G\""), 0);
    assert!(lists[3 + 4 + 6 * 16].contains(&(4 + 2 * 16)));
}

#[test]
fn a_twisted_slice_is_that_torus_with_its_chips_in_hosts() {
    let list =
        |declaration: &str| Vec::from_iter(Sandbox::with(declaration).ns3_list().links.into_keys());
    let slice = list("use \"std/tpu\"; cluster c { hosts v5p slice=\"4x8x8\" twist=#true; }");
    assert!(slice == list(&declare(256, "torus shape=\"4x8x8\" twist=#true speed=\"90GB/s\"")));
}

#[test]
fn hyperx_links_all_switches_along_each_axis() {
    let declaration = declare(672, "hyperx shape=\"12x8\" down=7");
    let fabric = figures(&declaration);
    assert_eq!([&fabric["switches"], &fabric["links"], &fabric["diameter"]], [96, 672 + 864, 4]);
    // Across the axis of 8, 4 x 4 links in each of 12 columns are cut.
    assert_eq!(fabric["bisection_gbps"], 16 * 12 * 400);
    for (switch, list) in neighbours(&declaration, 1)[672..].iter().enumerate() {
        let shares_a_line =
            |other: &usize| (other % 12 == switch % 12) != (other / 12 == switch / 12);
        assert_eq!(*list, (0..96).filter(shares_a_line).map(|other| 672 + other).collect());
    }
}

#[test]
fn slim_fly_has_diameter_two_for_every_prime_power() {
    for (q, degree) in [
        (3, 5),
        (4, 6),
        (5, 7),
        (7, 11),
        (8, 12),
        (9, 13),
        (11, 17),
        (13, 19),
        (16, 24),
        (25, 37),
        (27, 41),
    ] {
        let lists = neighbours(&declare(1, &format!("slimfly q={q} down=1")), 1);
        assert_eq!(Vec::from_iter(lists[1..].iter().map(BTreeSet::len)), vec![degree; 2 * q * q]);
        for start in (1..lists.len()).step_by(1 + q * q / 8) {
            assert_eq!(farthest_from(start, &lists), 2, "q={q}");
        }
    }
    for (q, nearest) in [
        (28, "q=27 gives 1458 switches, and q=29"),
        (6, "q=5 gives 50 switches, and q=7"),
        (2, ": q=3 gives"),
    ] {
        Sandbox::with(&declare(1, &format!("slimfly q={q} down=1")))
            .topoc("check")
            .exits(1)
            .says(nearest);
    }
}

fn plan(declaration: &str) -> String {
    Sandbox::with(declaration).topoc("build --emit cables -o -").ok().stdout
}

#[test]
fn peer_links_join_the_two_sides_on_the_last_ports() {
    let dual = declare(8, "clos { tier leaf switch=sw down=4 peer-links=2; tier spine count=2; }")
        .replace("count=1", "count=1 ports=2");
    assert!(
        plan(&dual).contains("f,peer,f-leaf-p0-b1-s0-r0,swp15,,f-leaf-p0-b1-s1-r0,swp15,,400Gbps")
    );
    let fabric = figures(&dual);
    assert_eq!(
        [&fabric["tiers"][0]["ports_used"], &fabric["tiers"][2]["links"]],
        [4 + 2 + 2, 2 * 2]
    );
    assert_eq!(figures(&dual.replace(" down=4", ""))["tiers"][0]["links_per_switch"]["down"], 12);
    Sandbox::with(&dual.replace(" ports=2", ""))
        .topoc("check")
        .exits(1)
        .says("not in dual-ToR pairs");
}

#[test]
fn uplinks_start_where_they_are_told_to() {
    let with = |port: u32| {
        declare(
            4,
            &format!(
                "clos {{ tier leaf switch=sw down=4 first-uplink={port}; tier spine count=2; }}"
            ),
        )
    };
    let ends = |port| {
        let rows = plan(&with(port));
        let cells = rows.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>());
        cells
            .map(|cells| cells[if cells[1] == "leaf" { 6 } else { 3 }][3..].to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(ends(15), "1 2 3 4 15 16");
    assert_eq!(ends(1), "3 4 5 6 1 2");
    Sandbox::with(&with(16)).topoc("check").exits(1).says("first-uplink=15 is the highest");
}

#[test]
fn a_link_adds_cables_that_follow_no_rule() {
    let with = |link: &str| {
        declare(8, &format!("clos {{ tier leaf switch=sw down=4; {link}; }}"))
            + "\nnaming switches=\"tor{number}\""
    };
    Sandbox::with(&with("rails 1")).topoc("check").exits(1).says("no path");
    let joined = with("link tor0 f-leaf-p0-b1-s0-r0 count=3 speed=\"100G\"");
    assert!(plan(&joined).contains("f,extra,tor0,swp14,,tor1,swp14,,100Gbps"));
    let fabric = figures(&joined);
    assert_eq!(
        [&fabric["bisection_gbps"], &fabric["diameter"], &fabric["tiers"][0]["ports_used"]],
        [300, 3, 7]
    );
    for (link, cause) in [
        ("link tor0 tor1 count=13", "tor0 needs 17 ports"),
        ("link tor0 tro1", "did you mean `tor1`"),
        ("link host0 tor1", "but none names host1"),
        ("link tor0 tor1; link tor1 tor0", "graph::duplicate"),
    ] {
        Sandbox::with(&with(link)).topoc("check").exits(1).says(cause);
    }
}

#[test]
fn headroom_follows_a_link_under_any_name_as_the_fabric_grows() {
    let most_hosts = |cluster: &str| {
        let fabric = figures(&format!(
            "switch sw ports=16 speed=\"100G\"\nsystem s {{ nics count=2 ports=2 speed=\"100G\"; }}
            cluster c {{ {cluster}; }}\nnaming switches=\"{{tier}}{{number}}\""
        ));
        fabric["max_hosts"].as_u64()
    };
    let clos = |switch: &str, link: &str| {
        most_hosts(&format!(
            "hosts s count=8; fabric f clos {{ planes 2 by=nic
                tier leaf {switch} down=4; tier spine {switch} count=2; link {link} count=4; }}"
        ))
    };
    // A block of 4 hosts has a leaf on each of two sides, and each takes one port of a spine.
    assert_eq!(clos("switch=sw", "spine2 spine3"), Some((16 - 4) / 2 * 4));
    assert_eq!(clos("switch=sw", "f-spine-p1-b0-0 f-spine-p1-b0-1"), Some((16 - 4) / 2 * 4));
    assert_eq!(clos("switch=sw", "leaf5 leaf7"), Some(16 / 2 * 4));
    assert_eq!(clos("", "spine2 spine3"), None);

    // A pod of 4 hosts has 4 uplinks, of which each core switch takes 2.
    let pods = "pod p count=2 { hosts s count=4; fabric f clos { tier leaf down=8 uplinks=2; }; }
        fabric f clos { tier core switch=sw count=2; link core0 core1 count=4; }";
    assert_eq!(most_hosts(pods), Some((16 - 4) / 2 * 4));
}
