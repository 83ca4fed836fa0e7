//! Hosts, switches and cables that a Clos fabric lists beside its rules.

use crate::support::Sandbox;
use crate::support::each_cable::{drafted, ends, less};

/// The rules give 8 × 2 cables of hosts, and 4 leaves × 2 spines. The lists add 1 + 6 + 2 + 2 + 1.
const SITE: &str = r#"
    accelerator g
    switch box ports=12 speed="400Gbps"
    system node { accelerators g count=2; scale-up switched speed="3600Gbps"; nics count=2 speed="400Gbps"; }
    system half extends=node { nics count=1 speed="400Gbps"; }
    system server { nics count=2 speed="200Gbps" names="mlx5_[0-1]"; }
    cluster site {
        hosts node names="gpu[1-8]"
        hosts half names="half1"
        hosts server names="oss[1-3]"
        hosts server names="ufm[1-2]" standby=#true
        fabric ib clos {
            rails 2
            tier leaf switch=box down=4
            tier spine switch=box count=2 links=1
            switches annex switch=box names="annex[1-2]"
            link half1 leaf2
            link "oss[1-3]" "annex[1-2]"
            link "ufm[1-2]" spine1 interfaces=mlx5_1 speed="100Gbps"
            link "annex[1-2]" spine2
            loop annex1 speed="100Gbps"
        }
    }
    naming tier=leaf switches="leaf{number+1}"
    naming tier=spine switches="spine{number+1}""#;

#[test]
fn the_cable_plan_has_those_of_the_rules_and_the_listed_ones() {
    let mut expected = vec![ends("half1", "leaf2"), ends("annex1", "annex1")];
    for host in 0..8 {
        for rail in 1..=2 {
            expected
                .push(ends(&format!("gpu{}", host + 1), &format!("leaf{}", host / 4 * 2 + rail)));
        }
    }
    for nth in 1..=2 {
        expected.extend((1..=4).map(|leaf| ends(&format!("leaf{leaf}"), &format!("spine{nth}"))));
        expected.extend((1..=3).map(|oss| ends(&format!("oss{oss}"), &format!("annex{nth}"))));
        expected
            .extend([ends(&format!("ufm{nth}"), "spine1"), ends(&format!("annex{nth}"), "spine2")]);
    }
    let sandbox = Sandbox::with(SITE);
    assert!(less(drafted(&sandbox), expected).is_empty());
    let plan = sandbox.topoc("build --emit cables -o -").ok();
    plan.prints("ufm2,mlx5_1,,spine1,swp11,,100Gbps").prints("oss1,mlx5_1,,annex2,swp1,,200Gbps");
}

#[test]
fn the_bill_the_scheduler_and_the_other_outputs_have_the_listed_devices() {
    let sandbox = Sandbox::with(SITE);
    sandbox.topoc("build --emit bom,netbox,infragraph,report,dot,astra-ns3,slurm-topology").ok();
    let tree = sandbox.read("build/topology.conf");
    assert!(tree.contains("Nodes=gpu[1-4],half1\n") && tree.contains("Nodes=oss[1-3]\n"), "{tree}");
    assert_eq!(sandbox.read("build/topology.dot").matches(" -- ").count(), 24 + 12);
    let bill = sandbox.read("build/bom.csv");
    let count = |kind: &str| -> u32 {
        let rows = bill.lines().map(|row| row.split(',').collect::<Vec<_>>());
        rows.filter(|row| row[0] == kind).map(|row| row[5].parse::<u32>().unwrap()).sum()
    };
    assert_eq!([count("switch"), count("cable")], [4 + 2 + 2, 24 + 12], "{bill}");
}

#[test]
fn a_linked_hosts_accelerators_take_part_at_the_rate_of_their_one_cable() {
    let sandbox = Sandbox::with(SITE);
    assert_eq!(sandbox.summary()["accelerators"], 8 * 2 + 2);
    sandbox.topoc("estimate --collective all-reduce --size 1GB").ok();
    sandbox.topoc("build --emit astra-analytical").exits(1).says("cannot hold this design");
}

#[test]
fn a_linked_host_without_accelerators_changes_no_estimate_and_no_simulators_file() {
    let site = |more: &str, link: &str| {
        Sandbox::with(&format!(
            r#"accelerator g simai=H100
            system node {{ accelerators g count=1; nics count=1 speed="400Gbps"; }}
            system manager {{ nics count=1 speed="100Gbps"; }}
            cluster site {{
                hosts node names="gpu[1-8]"
                {more}
                fabric ib clos {{ tier leaf down=4; tier spine count=2 links=2; {link} }}
            }}"#
        ))
    };
    let sites = [site("", ""), site("hosts manager names=ufm1", "link ufm1 ib-spine-p0-b0-0;")];
    for command in ["estimate --collective all-reduce --size 1GB", "build --emit simai -o -"] {
        let [plain, managed] = sites.each_ref().map(|site| site.topoc(command).ok().stdout);
        assert_eq!(plain, managed);
    }
    sites[1].topoc("build --emit simai -o -").says("leaves out 1 host without accelerators");
    assert_eq!(sites[1].summary()["hosts"], 9);
}

#[test]
fn managers_on_separate_planes_need_no_path_to_each_other() {
    let sandbox = Sandbox::with(
        r#"accelerator g
        system node { accelerators g count=1; nics count=2 speed="400Gbps"; }
        system manager { nics count=1 speed="400Gbps"; }
        cluster site {
            hosts node names="gpu[1-4]"
            hosts manager names="ufm[1-2]"
            fabric ib clos {
                planes 2 by=nic
                tier leaf down=4
                link ufm1 ib-leaf-p0-b0-s0-r0
                link ufm2 ib-leaf-p1-b0-s0-r0
            }
        }"#,
    );
    assert_eq!(drafted(&sandbox).len(), 4 * 2 + 2);
    sandbox.topoc("estimate --collective all-to-all --size 1GB").ok();
    sandbox.topoc("build --emit report,astra-ns3,slurm-topology,infragraph").ok();
}

#[test]
fn a_changed_link_is_a_difference() {
    let sandbox = Sandbox::with(SITE);
    sandbox.write("moved.kdl", SITE.replace("link half1 leaf2", "link half1 leaf4"));
    sandbox.topoc("diff cluster.kdl cluster.kdl --exit-code").ok();
    sandbox.topoc("diff cluster.kdl moved.kdl --exit-code").exits(1);
}

#[test]
fn each_slip_is_refused_with_its_cause() {
    for (right, wrong, cause) in [
        (r#"link "oss[1-3]""#, r#"link "oss[1-2]""#, "but none names oss3"),
        ("link half1 leaf2", "link half1 leaf2 count=2", "more links than the 1 port"),
        ("link half1 leaf2", "link half1 leaf9", "leaf9"),
        ("link half1 leaf2", "link half1 oss1", "both ends of this are hosts"),
        ("interfaces=mlx5_1", "interfaces=mlx5_7", "no interface `mlx5_7`"),
        ("mlx5_1 speed=\"100Gbps\"", "mlx5_1 speed=\"400Gbps\"", "200Gbps"),
        ("\"annex[1-2]\" spine2", "\"annex[1-2]\" spine2 interfaces=mlx5_0", "have no interfaces"),
        ("\"annex[1-2]\" spine2", "\"annex[1-2]\" spine2 count=5", "needs 14 ports"),
        ("link half1 leaf2", "switches lone; link half1 lone", "add links that join them"),
        ("switch=box names=\"annex[1-2]\"", "names=\"annex[1-2],gpu1\"", "is taken"),
        ("switches annex", "switches leaf", "a tier of their own"),
        ("names=\"oss[1-3]\"", "names=\"oss[1-3]\" grow-to=4", "grow-to"),
    ] {
        assert!(SITE.contains(right), "{right}");
        Sandbox::with(&SITE.replace(right, wrong)).topoc("check").exits(1).says(cause);
    }
}

#[test]
fn nic_names_in_another_order_than_the_fabrics_are_a_warning() {
    let declaration = |names: &str| {
        format!(
            r#"system node {{ nics count=2 speed="400Gbps" names="{names}"; }}
            cluster site {{ hosts node count=4; fabric ib clos {{ rails 2; tier leaf down=4; tier spine count=1; }}; }}
            naming interfaces="mlx5_[0-1]""#
        )
    };
    Sandbox::with(&declaration("mlx5_[1,0]")).topoc("check").ok().says("warning[naming::order]");
    let run = Sandbox::with(&declaration("mlx5_[0-1]")).topoc("check").ok();
    assert!(!run.stderr.contains("warning"), "{run}");
}
