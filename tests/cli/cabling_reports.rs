//! What a site does with the findings: a summary, a baseline, a work list and faults.

use crate::support::Sandbox;
use crate::support::planted::{DUAL_PLANE, LEAF, POD, findings, planned_wiring, pod};
use crate::support::wiring::{Wiring, socket};

/// Ports 17 to 20 of a leaf lead to the first spine.
fn damaged() -> (Sandbox, Wiring) {
    let (sandbox, mut wiring) = pod();
    wiring.swap(("gpu03 mlx5_1", 1), ("gpu05 mlx5_2", 1));
    wiring.at("gpu20 mlx5_5", 1).speed = "4xEDR";
    wiring.unplug("gpu07 mlx5_3");
    wiring.unplug("gpu09");
    wiring.unplug("ib-spine-p0-b0-2");
    wiring.pull(LEAF, 17);
    wiring.add(socket("=ufm1 mlx5_0", 1), socket(LEAF, 70));
    sandbox.write("dump", wiring.topology_file());
    (sandbox, wiring)
}

#[test]
fn a_baseline_covers_today_and_hides_nothing_new_even_beside_a_known_fault() {
    let (sandbox, today) = damaged();
    let baseline = sandbox.topoc("verify --cabling dump --print accept").ok().stdout;
    sandbox.write("cluster.kdl", format!("{POD}\n{baseline}"));
    sandbox.topoc("verify --strict --cabling dump").ok().prints("77 accepted");
    assert_eq!(sandbox.topoc("verify --cabling dump --print accept").ok().stdout, "");
    type Plant = fn(&mut Wiring);
    let news: [(Plant, &str); 8] = [
        (|wiring| wiring.at("gpu20 mlx5_5", 1).speed = "1xEDR", "fail slow"),
        (|wiring| wiring.add(socket("gpu09 mlx5_0", 1), socket(LEAF, 9)), "fail missing"),
        (|wiring| wiring.pull(LEAF, 18), "fail missing"),
        (|wiring| wiring.pull(LEAF, 21), "fail missing"),
        (|wiring| wiring.unplug("gpu07 mlx5_4"), "fail missing"),
        (|wiring| wiring.at("gpu20 mlx5_6", 1).speed = "4xEDR", "fail slow"),
        (|wiring| wiring.swap(("gpu03 mlx5_3", 1), ("gpu03 mlx5_4", 1)), "fail swapped"),
        (|wiring| wiring.add(socket("ufm2 mlx5_0", 1), socket(LEAF, 71)), "fail extra"),
    ];
    for (nth, (plant, expected)) in news.into_iter().enumerate() {
        let mut wiring = today.clone();
        plant(&mut wiring);
        let verdict = sandbox
            .write("later", wiring.topology_file())
            .topoc("verify --format json --cabling later")
            .exits(1)
            .json();
        let mut open = findings(&verdict);
        open.retain(|finding| {
            !finding.starts_with("accepted") && !finding.contains("unused-accept")
        });
        open.dedup();
        assert_eq!(open, [expected], "change {nth}");
    }
}

#[test]
fn the_other_end_and_a_count_are_only_for_cables() {
    for (node, error) in [
        ("\"verify::memory\" on=a to=b", "not about cables"),
        ("\"cabling::missing\" speed=\"100Gbps\"", "this check has no speed"),
        ("\"cabling::slow\" only=absent", "not about an absent device"),
        ("\"cabling::slow\" to=b", "name the first end"),
    ] {
        Sandbox::with(&format!("accept {node} reason=known")).topoc("check").exits(1).says(error);
    }
}

#[test]
fn the_work_list_has_a_row_for_each_thing_to_do_and_no_formula() {
    let list = damaged().0.topoc("verify --cabling dump --format csv").exits(1);
    assert_eq!(list.stdout.lines().count(), 1 + 8, "{}", list.stdout);
    list.prints("status,code,action,device,port,far_device,far_port,to_device,to_port\n")
        .prints("fail,cabling::swapped,move the far end,gpu03,mlx5_1,ib-leaf-p0-b0-s0-r2,port 5,ib-leaf-p0-b0-s0-r1,port 3\n")
        .prints("none of its 64 cables is up,ib-spine-p0-b0-2,,,,,\n")
        .prints(",gpu07,mlx5_3,ib-leaf-p0-b0-s0-r3,port 7,,\n")
        .prints(",'=ufm1,mlx5_0,");
}

#[test]
fn the_faults_take_what_the_dump_lacks_and_estimate_reads_them() {
    let (sandbox, _) = damaged();
    let faults = sandbox
        .topoc("verify --cabling dump --print fault")
        .ok()
        .prints("2 cables in the wrong place")
        .stdout;
    sandbox.write("today.kdl", format!("{POD}\n{faults}"));
    for line in [
        "remove \"ib-spine-p0-b0-2\"\n",
        "degrade \"gpu20-acc5\" \"ib-leaf-p0-b1-s0-r5\" cables=1 speed=\"100Gbps\"",
        "\"ib-spine-p0-b0-0\" cables=1",
    ] {
        assert!(faults.contains(line), "{faults}");
    }
    assert_eq!(faults.matches("remove").count(), 1 + 8 + 1 + 1);
    sandbox.topoc("estimate today.kdl --collective all-reduce --size 1GiB").ok().prints("cut off");

    // Faults that are declared already are not printed twice.
    sandbox
        .write("known.kdl", format!("{POD}\nfault {{ remove {LEAF} ib-spine-p0-b0-0 cables=1; }}"));
    assert!(
        !sandbox
            .topoc("verify known.kdl --cabling dump --print fault")
            .ok()
            .stdout
            .contains("ib-spine-p0-b0-0")
    );
}

#[test]
fn no_fault_is_printed_for_a_cable_of_an_absent_switch() {
    let (sandbox, mut wiring) = pod();
    let moved = wiring.at("gpu03 mlx5_1", 1);
    (moved.ends[1], moved.speed) = (socket(LEAF, 70), "4xEDR");
    wiring.unplug("ib-leaf-p0-b0-s0-r1");
    sandbox.write("dump", wiring.topology_file());
    let faults = sandbox.topoc("verify --cabling dump --print fault").ok().stdout;
    assert!(
        faults.contains("remove \"ib-leaf-p0-b0-s0-r1\"") && !faults.contains("degrade"),
        "{faults}"
    );
}

#[test]
fn dumps_of_two_days_are_refused_so_that_the_older_hides_nothing() {
    let (sandbox, mut wiring) = pod();
    sandbox.write("monday", wiring.topology_file()).write("again", wiring.ports_file());
    sandbox.topoc("verify --cabling monday again").ok();
    wiring.at(LEAF, 17).speed = "4xEDR";
    sandbox.write("tuesday", wiring.topology_file());
    for command in ["verify --cabling", "import cabling"] {
        sandbox
            .topoc(&format!("{command} monday tuesday"))
            .exits(2)
            .says("monday and tuesday give");
    }
}

#[test]
fn many_findings_fit_a_screen_with_the_worst_cause_first() {
    let sandbox = Sandbox::with(POD);
    let mut wiring = planned_wiring(&sandbox, DUAL_PLANE);
    (1..=30).for_each(|host| wiring.unplug(&format!("gpu{host:02} mlx5_{}", 2 + host % 8)));
    (1..=12).for_each(|host| wiring.at(&format!("gpu{host:02} mlx5_0"), 1).speed = "4xEDR");
    wiring.add(socket("ib-spine-p0-b0-0", 70), socket("ib-spine-p1-b0-0", 70));
    let run = sandbox
        .write("dump", wiring.topology_file())
        .topoc(&format!("verify {DUAL_PLANE} --cabling dump"))
        .exits(1);
    let causes: Vec<_> = run
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("fail[cabling::")?.split(']').next())
        .collect();
    assert_eq!(causes, ["joins-planes", "missing", "slow"]);
    assert!(
        run.stdout.lines().count() <= 24 && run.stdout.contains("30 findings, 30 cables"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_peer_link_is_neither_to_be_unplugged_nor_taken_for_a_missing_uplink() {
    let (sandbox, mut wiring) = pod();
    wiring.pull(LEAF, 17);
    wiring.add(socket(LEAF, 17), socket("ib-leaf-p0-b0-s0-r1", 70));
    let run = sandbox
        .write("dump", wiring.topology_file())
        .topoc("verify --all --cabling dump")
        .exits(1)
        .prints("peer-links=");
    assert!(!run.stdout.contains("unplug") && !run.stdout.contains("move"), "{}", run.stdout);
}
