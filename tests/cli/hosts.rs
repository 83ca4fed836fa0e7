//! Hosts and scale-up domains as they are built.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::support::link_list::LinkList;
use crate::support::{Sandbox, compile, example};

fn host(accelerators: &str, nics: &str) -> String {
    format!(
        "accelerator g; system s {{ accelerators g {accelerators}; nics speed=\"300G\" {nics}; }}
        cluster c {{ hosts s count=1; fabric f clos {{ tier leaf down=16; }}; }}"
    )
}

/// For each NIC, the accelerators that use it.
fn users(declaration: &str) -> String {
    let design = compile(declaration);
    let mut cables: Vec<_> = design.topology("f").unwrap().cables().collect();
    cables.sort_by_key(|cable| cable.ends[0].port.number);
    let users = |cable: &topoc::Cable| {
        (0..cable.sharers as usize)
            .map(|nth| (cable.ends[0].device.index() + nth).to_string())
            .collect()
    };
    cables.iter().map(users).collect::<Vec<String>>().join(" ")
}

#[test]
fn any_number_of_nics_is_shared_in_equal_teams() {
    assert_eq!(users(&host("count=6", "count=8")), "012 012 012 012 345 345 345 345");
    assert_eq!(users(&host("count=3", "count=2")), "012 012");
    assert_eq!(users(&host("count=4", "count=2")), "01 23");
    assert_eq!(users(&host("count=4", "count=2 serves=host")), "0123 0123");
    let list = Sandbox::with(&host("count=6", "count=8")).ns3_list();
    assert_eq!(Vec::from_iter(list.links.into_values().map(|link| link.0)), [400_000_000_000; 6]);
}

#[test]
fn teams_too_large_to_expand_are_refused() {
    let huge = host("count=4095", "count=4096").replace("s count=1;", "s count=4000;");
    Sandbox::with(&huge).topoc("check").exits(1).says("limit::size");
}

#[test]
fn pairing_follows_the_layout_or_warns() {
    let by_numa = host("count=4 numa=\"0,0,1,1\"", "count=4 numa=\"1,0,1,0\"");
    assert_eq!(users(&by_numa), "2 0 3 1");
    assert_eq!(compile(&by_numa).warnings().to_string(), "");
    assert_eq!(
        users(&host(
            "count=4 numa=\"0,0,1,1\" pcie-switch=\"0,1,2,3\"",
            "count=4 numa=\"0,0,1,1\" pcie-switch=\"1,0,3,2\""
        )),
        "1 0 3 2"
    );
    let shared = host("count=4 pcie-switch=\"0,1,2,3\"", "count=2 pcie-switch=\"2,0\"");
    assert_eq!(
        (users(&shared), compile(&shared).warnings().to_string()),
        ("23 01".into(), "".into())
    );
    let lopsided = Sandbox::with(&host("count=4 numa=\"0,0,1,1\"", "count=2 numa=\"0,0\""));
    lopsided.topoc("check").ok().says("NIC 1 is paired with accelerator 2").says("serves=host");
}

#[test]
fn fabrics_choose_their_groups() {
    let sandbox = Sandbox::with(&example("three-fabrics"));
    let summary = sandbox.summary();
    let of = |field: &str| json!([0, 1, 2].map(|nth| &summary["fabrics"][nth]["tiers"][0][field]));
    assert_eq!(of("links"), json!([71 * 4, 71 * 3 + 4 * 2, 75]));
    let plan = sandbox.topoc("build --emit cables --option fabric=ethernet -o -").ok().stdout;
    let ports: Vec<_> = plan
        .lines()
        .filter(|row| row.contains(",a01,"))
        .map(|row| row.split(',').collect::<Vec<_>>())
        .map(|cells| [cells[3], cells[8]])
        .collect();
    assert_eq!(ports, [["eth5", "200Gbps"], ["eth6", "200Gbps"], ["eth7", "100Gbps"]]);

    let with = |from: &str, to: &str| {
        Sandbox::with(&example("three-fabrics").replace(from, to)).topoc("check")
    };
    with("compute clos", "compute clos nics=default").ok();
    with("storage,inband", "storage,inbnad").exits(1).says("did you mean `inband`");
    with("nics=bmc", "nics=\"bmc,inband\"").exits(1).says("cable the same NICs");
}

fn racks(hosts: &str) -> Sandbox {
    Sandbox::with(&format!("use \"std/nvidia\"; cluster c {{ {hosts}; fabric f clos {{ rails 4; tier leaf down=72; }}; }}").replace("trays", "hosts gb200-nvl72"))
}

#[test]
fn slots_leave_a_rack_short() {
    for (hosts, blocks) in [
        ("trays count=12; slots count=6; trays count=12; slots count=6", "0-11 12-23"),
        ("trays count=18; trays count=16; slots count=2; trays count=18", "0-17 18-33 34-51"),
        ("slots count=2; trays count=34", "0-15 16-33"),
        ("trays count=8; slots count=1; trays count=27", "0-16 17-34"),
        ("trays count=9; slots count=9; trays count=9", "0-8 9-17"),
        // These only align the racks.
        ("trays count=18; slots count=14; trays count=18; slots count=14", "0-17 18-35"),
    ] {
        let sandbox = racks(hosts);
        let file =
            sandbox.topoc("build --emit slurm-topology --option plugin=block -o -").ok().stdout;
        let found: Vec<_> = file.lines().filter_map(|line| line.split(['[', ']']).nth(1)).collect();
        assert_eq!(found.join(" "), blocks);
        let summary = sandbox.summary();
        let (fabric, gpus) = (&summary["fabrics"][0], summary["accelerators"].as_u64().unwrap());
        assert_eq!(
            [&fabric["scale_up_switches"], &fabric["scale_up_links"]],
            [18 * found.len() as u64, 18 * gpus]
        );
        sandbox.topoc("build --emit astra-ns3,infragraph,report").ok();
    }
    racks("trays count=17").topoc("check").exits(1).says("slots count=1");
    racks("trays count=9; slots count=9; trays count=9").topoc("check").ok().says("slots count=9");
}

#[test]
fn simai_takes_short_racks_only_if_all_are_alike() {
    let even = racks("trays count=12; slots count=6; trays count=12; slots count=6");
    assert_eq!(even.simai_list().per_server, 48);
    racks("trays count=35; slots count=1")
        .topoc("build --emit simai")
        .exits(1)
        .says("some domains are short");
}

/// Each accelerator's or switch's neighbours on the scale-up network.
fn scale_up(design: &topoc::Design) -> BTreeMap<usize, BTreeSet<usize>> {
    let mut lists = BTreeMap::<_, BTreeSet<_>>::new();
    for link in design.topologies().next().unwrap().scale_up_links() {
        let [a, b] = link.ends.map(|end| end.index());
        assert!(lists.entry(a).or_default().insert(b) && lists.entry(b).or_default().insert(a));
    }
    lists
}

#[test]
fn like_chips_of_tori_form_rings_and_skip_an_empty_seat() {
    let whole = compile("use \"std/clusters/trn2-ultraserver\"");
    assert_eq!(scale_up(&whole)[&16], [17, 19, 20, 28, 0, 32].into());
    let text = Sandbox::new().topoc("presets std/clusters/trn2-ultraserver").ok().stdout;
    let text = text.replace(
        "hosts trn2 count=\"4 * servers\"",
        "hosts trn2 count=1; slots count=1; hosts trn2 count=2",
    );
    let short = compile(&text.replace("require", "/-require"));
    assert_eq!(scale_up(&short)[&0], [1, 3, 4, 12, 32].into());
    assert_eq!(short.summary().unwrap().fabrics[0].scale_up_links, 3 * 32 + 2 * 16);
}

#[test]
fn a_second_level_of_switches_has_a_set_for_each_switch_of_a_host() {
    let text = "accelerator g simai=H100; switch sw ports=6 speed=\"400G\"
        system s {
            accelerators g count=4; nics count=1 speed=\"100G\"
            scale-up switched switches=2 speed=\"400G\" switch=sw { between-hosts switched hosts=3 switches=2 speed=\"200G\" switch=sw; }
        }
        cluster c { hosts s count=6; fabric f clos { tier leaf down=6; }; }";
    let lists = scale_up(&compile(text));
    // The second domain's switches start at 24 + 10: six in its hosts, and four above.
    assert_eq!(lists[&37], [16, 17, 18, 19, 42, 43].into());
    assert_eq!(lists[&40], [34, 36, 38].into());
    let sandbox = Sandbox::with(&format!(
        "{text}\nfault {{ remove scaleup-d1-6; degrade host5-acc0 f-leaf-p0-b0-s0-r0 speed=\"40G\"; }}"
    ));
    sandbox.topoc("build").ok().says("second level of scale-up switches is left out");
    let list = LinkList::ns3(&sandbox.read("build/ns3-topology.txt"));
    assert_eq!((list.neighbours(40), list.neighbours(41)), (vec![], vec![34, 36, 38]));
    // Two rounds of 24 added hops follow the leaf.
    assert_eq!(list.links[&(44, 45 + 24 + 20)].0, 10_000_000_000);
    assert_eq!(LinkList::simai(&sandbox.read("build/simai-topology.txt")).per_server, 12);
    sandbox.shell("topoc tree --format json; topoc build --emit infragraph,report").ok();
    Sandbox::with(&text.replace("hosts=3 switches=2", "hosts=3 switches=3"))
        .topoc("check")
        .exits(1)
        .says("needs 4 down + 3 up");
}
