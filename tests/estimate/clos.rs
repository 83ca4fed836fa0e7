//! Clos fabrics, whole and with dead and slow cables.

use topoc::estimate::Algorithm::{Direct, Hierarchical, InSwitch, Pxn, Ring, Tree};
use topoc::estimate::Collective::{AllGather, AllReduce, AllToAll, ReduceScatter};
use topoc::estimate::Pattern;

use crate::random::pick;
use crate::{
    assert_near, compile, draws, estimate, grouped, rail_cluster, request, seconds, transfer,
};

#[test]
fn a_harmed_leaf_is_as_slow_as_what_is_left_of_its_uplinks() {
    let mut blamed = 0;
    for mut random in draws(150) {
        let [leaves, down, spines] = [2..7, 2..9, 2..7].map(|range| random.rand_range(range));
        let (uplink, slow_rate) =
            (pick(&mut random, &[100, 200, 400]), pick(&mut random, &[10, 25, 50]));
        let dead = random.rand_range(0..spines);
        let slow = random.rand_range(0..spines - dead + 1);
        let fault = |spine| match spine < dead {
            true => format!("remove net-leaf-p0-b1-s0-r0 net-spine-p0-b0-{spine}\n"),
            false => format!(
                "degrade net-leaf-p0-b1-s0-r0 net-spine-p0-b0-{spine} speed=\"{slow_rate}G\"\n"
            ),
        };
        let design = compile(&format!(
            r#"accelerator gpu; system node {{ accelerators gpu count=1; nics count=1 speed="400G"; }}
            cluster c {{ hosts node count={}; fabric net clos {{
                tier leaf down={down}; tier spine count={spines} links=1 speed="{uplink}G"
            }}; }}
            fault {{ {} }}"#,
            leaves * down,
            (0..dead + slow).map(fault).collect::<String>()
        ));
        let (n, down) = (f64::from(leaves * down), f64::from(down));
        let left = f64::from((spines - dead - slow) * uplink + slow * slow_rate);
        let (others, narrowest) = ((n - 1.0) / n, left.min(400.0));

        assert_near(seconds(&design, AllReduce, Ring), transfer(2.0 * others, narrowest));
        assert_near(seconds(&design, AllGather, Ring), transfer(others, narrowest));
        let (at_nics, at_uplinks) =
            (transfer(others, 400.0), transfer(down * (n - down) / n, left));
        let all_to_all = estimate(&design, &request(AllToAll, None));
        assert_near(all_to_all.seconds, at_nics.max(at_uplinks));
        assert_near(all_to_all.floor_seconds, at_nics.max(at_uplinks));
        if dead > 0 && slow == 0 && at_uplinks > 1.01 * at_nics {
            let words = format!("uplinks of net-leaf-p0-b1-s0-r0, {dead} of {spines} down");
            assert_eq!(
                (all_to_all.bottleneck.description, all_to_all.bottleneck.tier),
                (words, "spine".into())
            );
            blamed += 1;
        }
    }
    assert!(blamed > 10, "{blamed}");
}

#[test]
fn each_algorithm_on_whole_rails() {
    for mut random in draws(60) {
        let (gpus, blocks, down) =
            (pick(&mut random, &[2, 4, 8]), random.rand_range(2..5), pick(&mut random, &[2, 4]));
        let text = rail_cluster(
            gpus,
            blocks * down,
            &format!("tier leaf down={down}; tier spine count={down}"),
        );
        let design = compile(&text);
        let (m, hosts) = (f64::from(gpus), f64::from(blocks * down));
        let (n, inside) = (m * hosts, (m - 1.0) / m);

        let ring = transfer((n - 1.0) / n, 400.0 * m);
        assert_near(seconds(&design, ReduceScatter, Ring), ring);
        assert_near(seconds(&design, AllReduce, Ring), 2.0 * ring);
        let half = transfer(inside, 3600.0) + transfer((hosts - 1.0) / hosts, 400.0 * m);
        assert_near(seconds(&design, AllGather, Hierarchical), half);
        assert_near(seconds(&design, AllReduce, Hierarchical), 2.0 * half);
        // An inner host sends half a buffer to each of two parents and two children.
        assert_near(seconds(&design, AllReduce, Tree), transfer(2.0, 400.0 * m));
        assert_near(seconds(&design, AllToAll, Direct), transfer((n - m) / n, 400.0));
        assert_near(seconds(&design, AllToAll, Pxn), transfer((n - m) / n, 400.0));
        let floor = estimate(&design, &request(AllReduce, None)).floor_seconds;
        let at_each_gpu = transfer(2.0 * (n - 1.0) / n, 3600.0 + 400.0);
        assert_near(floor, transfer(2.0 * (hosts - 1.0) / hosts, 400.0 * m).max(at_each_gpu));

        let on_a_rail = Pattern { collective: AllReduce, group: None, stride: gpus };
        assert_near(
            estimate(&design, &grouped(on_a_rail, Some(Ring))).seconds,
            transfer(2.0 - 2.0 / hosts, 400.0),
        );
        let in_a_host = Pattern { collective: AllReduce, group: Some(gpus), stride: 1 };
        assert_near(
            estimate(&design, &grouped(in_a_host, Some(Ring))).seconds,
            transfer(2.0 * inside, 3600.0),
        );

        let adding = compile(
            &(text.replace("accelerator gpu", "accelerator gpu in-switch-reduction=#true")
                + "nccl fabric net in-switch-reduction=#true"),
        );
        assert_near(
            estimate(&adding, &grouped(in_a_host, Some(InSwitch))).seconds,
            transfer(1.0, 3600.0),
        );
        assert_near(seconds(&adding, AllReduce, InSwitch), transfer(1.0, 400.0 * m));
    }
}

#[test]
fn the_other_nics_of_a_host_take_over_from_dead_ones() {
    for mut random in draws(40) {
        let (gpus, hosts) = (pick(&mut random, &[4, 8]), random.rand_range(3..9));
        let (host, dead) = (random.rand_range(0..hosts), random.rand_range(1..gpus - 1));
        let faults: String = (0..dead)
            .map(|nic| format!("remove host{host}-acc{nic} net-leaf-p0-b0-s0-r{nic}\n"))
            .collect();
        for spine in ["", "; tier spine count=16"] {
            let fabric = format!("tier leaf down=16{spine}");
            let design =
                compile(&format!("{}fault {{ {faults} }}", rail_cluster(gpus, hosts, &fabric)));
            let (m, n, left) =
                (f64::from(gpus), f64::from(gpus * hosts), 400.0 * f64::from(gpus - dead));
            let ring = estimate(&design, &request(AllReduce, Some(Ring)));
            assert_near(ring.seconds, transfer(2.0 * (n - 1.0) / n, left));
            assert_eq!(
                ring.bottleneck.description,
                format!("NICs of host{host}, {dead} of {gpus} down")
            );
            assert_near(
                estimate(&design, &request(AllToAll, None)).seconds,
                transfer(m * (n - m) / n, left),
            );
        }
    }
}

#[test]
fn small_messages_pay_each_link_of_each_step() {
    let fabric = r#"tier leaf down=2 latency="1us"; tier spine count=2 latency="3us""#;
    let design = compile(
        &rail_cluster(4, 8, fabric).replace(r#""3600Gbps""#, r#""3600Gbps" latency="100ns""#),
    );
    let latency = |collective, algorithm| {
        estimate(&design, &request(collective, Some(algorithm))).latency_seconds * 1e6
    };
    // Half of a ring's hops between hosts stay on a leaf.
    assert_near(latency(AllGather, Ring), 24.0 * 0.2 + 7.0 * (2.0 + 8.0) / 2.0);
    assert_near(latency(AllReduce, Tree), 2.0 * (3.0 * 0.2 + 3.0 * 8.0));
    assert_near(latency(AllToAll, Direct), 8.0);
}

#[test]
fn planes_add_up_and_a_rank_keeps_the_one_that_is_left() {
    // Beyond 1,024 ranks with two leaves, like ones are routed together.
    for hosts in [32, 1280] {
        let design = compile(&format!(
            r#"accelerator gpu; system node {{ accelerators gpu count=1; nics count=1 ports=2 speed="200G"; }}
            cluster c {{ hosts node count={hosts}; fabric net clos {{ planes 2; tier leaf down=16; tier spine count=4 links=4; }}; }}
            fault {{ remove net-spine-p0-b0-0; remove net-spine-p0-b0-1; remove net-spine-p0-b0-2; }}"#
        ));
        let n = f64::from(hosts);
        let (uplinks, nics) =
            (transfer(16.0 * (n - 16.0) / n, 5.0 * 800.0), transfer((n - 1.0) / n, 400.0));
        assert_near(seconds(&design, AllToAll, Direct), uplinks.max(nics));
    }
}

#[test]
fn accelerators_wired_to_each_other_use_all_their_links() {
    let design = compile(
        r#"accelerator gpu; system node { accelerators gpu count=8; scale-up mesh speed="400G"; }
        cluster c { hosts node count=1; }"#,
    );
    assert_near(seconds(&design, AllReduce, Ring), transfer(2.0 * 7.0 / 8.0, 7.0 * 400.0));
    assert_near(seconds(&design, AllToAll, Direct), transfer(1.0 / 8.0, 400.0));
}
