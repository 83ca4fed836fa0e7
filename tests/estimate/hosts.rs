//! The links inside a host, and NCCL's rules for using them.

use topoc::estimate::Algorithm::{Direct, InSwitch, Pat, Ring, Tree};
use topoc::estimate::Collective::{AllGather, AllReduce, AllToAll, ReduceScatter};
use topoc::estimate::{Alone, Library, Pattern};

use crate::{assert_near, compile, estimate, grouped, rail_cluster, request, seconds, transfer};

/// With one NIC for management. `more` continues the `accelerators` node.
fn server(more: &str) -> topoc::Design {
    compile(&format!(
        r#"accelerator gpu; system s {{ nics count=1 speed="10G"; accelerators gpu count=8 {more}; }}
        cluster c {{ hosts s count=1; fabric net clos {{ tier leaf down=1; }}; }}"#
    ))
}

#[test]
fn accelerators_without_scale_up_links_talk_over_pcie() {
    let switched = r#"pcie-speed="400G" pcie-switch="0,0,0,0,1,1,1,1" pcie-uplink-speed="400G""#;
    assert_near(seconds(&server(switched), AllGather, Ring), transfer(7.0 / 8.0, 400.0));
    // Four GPUs each send half of their buffers up from one switch.
    let all_to_all = estimate(&server(switched), &request(AllToAll, None));
    assert_near(all_to_all.seconds, transfer(2.0, 400.0));
    assert_eq!(all_to_all.bottleneck.description, "uplink of PCIe switch 0 of host0");

    let interleaved = server(&switched.replace("0,0,0,0,1,1,1,1", "0,1,0,1,0,1,0,1"));
    assert_near(seconds(&interleaved, AllGather, Ring), transfer(7.0 / 8.0, 400.0));
    let with_acs = server(&format!("{switched} pcie-acs=#true"));
    assert_near(seconds(&with_acs, AllGather, Ring), transfer(4.0 * 7.0 / 8.0, 400.0));
    let bridged = server(r#"pcie-speed="400G" pcie-bridges="10,10,10,10,10,10,10,10""#);
    assert_near(seconds(&bridged, AllToAll, Direct), transfer(7.0 / 8.0, 400.0));

    let two_cpus =
        format!(r#"{switched} numa="0,0,0,0,1,1,1,1"; cpu packages=2 numa=2 link-speed="100G""#);
    let across = estimate(&server(&two_cpus), &request(AllGather, None));
    assert_near(across.seconds, transfer(7.0 / 8.0, 100.0));
    assert_eq!(across.bottleneck.description, "link between the CPUs of host0");

    let notes =
        |more| server(more).estimate(&request(AllGather, None), &Alone).unwrap().1.to_string();
    assert!(!notes(&two_cpus).contains("taken to"));
    assert!(notes("").contains("PCIe links are taken to carry 63GB/s"), "{}", notes(""));
    assert!(notes("").contains("through a CPU at 31.5GB/s"));
}

#[test]
fn bridged_pairs_use_their_own_links_and_pcie_between_them() {
    let design = server(
        r#"pcie-speed="400G" pcie-uplink-speed="400G"
        scale-up graph speed="4000G" { link 0 1; link 2 3; link 4 5; link 6 7; }"#,
    );
    let in_pairs = Pattern { collective: AllGather, group: Some(2), stride: 1 };
    assert_near(estimate(&design, &grouped(in_pairs, None)).seconds, transfer(0.5, 4000.0));
    assert_near(seconds(&design, AllToAll, Direct), transfer(6.0 / 8.0, 400.0));
}

#[test]
fn a_card_moves_no_more_than_its_pcie_link_or_its_switch() {
    let with = |accelerators: &str, nics: &str| {
        compile(&format!(
            r#"accelerator gpu
            system s {{ accelerators gpu count=8 {accelerators}; scale-up switched speed="9000G"; nics count=4 ports=2 speed="200G" {nics}; }}
            cluster c {{ hosts s count=4; fabric net clos {{ tier leaf down=32; }}; }}"#
        ))
    };
    let lap = 31.0 / 32.0;
    assert_near(seconds(&with("", ""), AllGather, Ring), transfer(lap, 4.0 * 400.0));
    let capped = estimate(&with("", r#"pcie-speed="250G""#), &request(AllGather, Some(Ring)));
    assert_near(capped.seconds, transfer(lap, 4.0 * 250.0));
    assert_eq!(capped.bottleneck.description, "PCIe link of NIC 0 of host0");
    assert_near(
        seconds(&with(r#"pcie-speed="100G""#, ""), AllGather, Ring),
        transfer(lap, 8.0 * 100.0),
    );
    // The NICs are behind a switch of their own, so all that they carry passes its uplink.
    let apart = with(
        r#"pcie-switch="0,0,0,0,1,1,1,1""#,
        r#"pcie-switch="2,2,2,2" pcie-uplink-speed="300G""#,
    );
    assert_near(seconds(&apart, AllGather, Ring), transfer(lap, 300.0));
    let paired =
        |more: &str| with(r#"pcie-switch="0,0,0,0,1,1,1,1" pcie-uplink-speed="300G""#, more);
    for (nics, gbps) in [
        (r#"pcie-switch="0,0,1,1""#, 1600.0),
        ("", 1600.0),
        (r#"pcie-switch="0,0,1,1" pcie-acs=#true"#, 300.0),
    ] {
        assert_near(seconds(&paired(nics), AllGather, Ring), transfer(lap, gbps));
    }
    // A ring meets the NICs at the GPUs of their own CPU, and an all-to-all has to cross.
    let on_one_cpu = with(r#"numa="0,0,0,0,1,1,1,1""#, r#"numa="0,0,0,0""#);
    assert_near(seconds(&on_one_cpu, AllGather, Ring), transfer(lap, 1600.0));
    assert_near(seconds(&on_one_cpu, AllToAll, Direct), transfer(4.0 * 0.75, 22.0 * 8.0));
}

/// Hosts of eight GPUs, four to a CPU, and an NCCL without overheads.
fn with_nccl(fault: &str) -> topoc::Design {
    let numa = r#"count=8 numa="0,0,0,0,1,1,1,1""#;
    let cluster =
        rail_cluster(8, 8, "tier leaf down=8; tier spine count=8").replacen("count=8", numa, 2);
    compile(&format!("{cluster}nccl accelerator gpu\nfault {{ {fault} }}"))
}

#[test]
fn nccl_relays_only_within_a_group_and_only_when_sending() {
    let nic = "host2-acc1 net-leaf-p0-b0-s0-r1";
    let slowdown = |fault: &str, pattern, library| {
        let mut request = grouped(pattern, None);
        request.options.library = Some(library);
        estimate(&with_nccl(fault), &request).seconds / estimate(&with_nccl(""), &request).seconds
    };
    let (dead, half_dead) = (format!("remove {nic}"), format!("degrade {nic} speed=\"200G\""));
    let one_in_each_host = Pattern { collective: AllReduce, group: None, stride: 8 };
    for pattern in [one_in_each_host, Pattern::of_all(AllToAll)] {
        assert_near(slowdown(&dead, pattern, Library::Nccl), 4.0 / 3.0);
        assert_near(slowdown(&half_dead, pattern, Library::Nccl), 4.0 / 3.5);
        assert_near(slowdown(&dead, pattern, Library::Ideal), 8.0 / 7.0);
    }
    assert_near(slowdown(&dead, Pattern::of_all(AllGather), Library::Nccl), 8.0 / 7.0);
}

#[test]
fn the_harmed_part_is_named_and_not_its_busier_neighbour() {
    let named = |fault, algorithm| {
        estimate(&with_nccl(fault), &request(AllReduce, Some(algorithm))).bottleneck.description
    };
    assert_eq!(named("remove host0-acc1 net-leaf-p0-b0-s0-r1", Tree), "NICs of host0, 1 of 8 down");
    assert_eq!(
        named("remove host3-acc2 scaleup-d3-0", Ring),
        "scale-up links of host3-acc2, 1 of 1 down"
    );
}

#[test]
fn pat_sends_what_a_ring_sends_in_a_logarithm_of_the_steps() {
    for hosts in [5, 8, 13, 64] {
        let design = compile(&rail_cluster(2, hosts, r#"tier leaf down=64 latency="1us""#));
        for collective in [AllGather, ReduceScatter] {
            let pat = estimate(
                &design,
                &grouped(Pattern { collective, group: None, stride: 2 }, Some(Pat)),
            );
            assert_near(pat.latency_seconds, 2e-6 * f64::from(hosts).log2().ceil());
            assert_near(
                pat.seconds - pat.latency_seconds,
                transfer(1.0 - 1.0 / f64::from(hosts), 400.0),
            );
        }
    }
}

#[test]
fn like_borrows_the_switches_that_add_and_the_network_has_its_own_figures() {
    let time = |chip: &str, more: &str, collective| {
        let hosts = if collective == AllReduce { 1 } else { 4 };
        let cluster = rail_cluster(8, hosts, "tier leaf down=8; tier spine count=8");
        let cluster = cluster.replace("accelerators gpu", &format!("accelerators {chip}"));
        let mut request = request(collective, None);
        request.options.library = None;
        let row = estimate(&compile(&format!("use \"std/nvidia\"\n{cluster}{more}")), &request);
        (row.algorithm, row.seconds)
    };
    assert_eq!(
        time("gpu", "nccl accelerator gpu like=h100", AllReduce),
        time("h100", "", AllReduce)
    );
    assert_eq!(time("h100", "", AllReduce).0, InSwitch);

    let on_verbs = time("h100", "", AllToAll);
    assert_eq!(time("gh200", "", AllToAll), on_verbs);
    let on_slingshot = time("h100", "nccl fabric net network=slingshot", AllToAll);
    assert_eq!(time("h100", "nccl fabric net like=gh200", AllToAll), on_slingshot);
    assert!(on_slingshot.1 > on_verbs.1);
}

#[test]
fn a_nic_that_still_outruns_its_pcie_link_costs_nothing() {
    let cluster = rail_cluster(4, 4, "tier leaf down=4; tier spine count=4").replacen(
        "count=4",
        r#"count=4 pcie-speed="128G""#,
        1,
    );
    let slowed = compile(&format!(
        r#"{cluster}fault {{ degrade host0-acc0 net-leaf-p0-b0-s0-r0 speed="200G"; }}"#
    ));
    assert_near(seconds(&slowed, AllToAll, Direct), transfer(12.0 / 16.0, 128.0));
}
