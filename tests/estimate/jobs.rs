//! Jobs on some hosts and in some order, `send`, and `topoc order`.

use oorandom::Rand32;
use topoc::Design;
use topoc::estimate::Collective::{AllGather, AllReduce, AllToAll, Send};
use topoc::estimate::{Algorithm, Alone, Collective, Library, Order, Pattern, Request};
use topoc_core::api::order;

use crate::{assert_near, compile, draws, estimate, grouped, rail_cluster, request, transfer};

fn on_hosts(mut request: Request, hosts: &str) -> Request {
    request.options.hosts = Some(hosts.to_owned());
    request
}

fn in_groups(collective: Collective, group: u32, stride: u32) -> Request {
    grouped(Pattern { collective, group: Some(group), stride }, None)
}

/// Hosts of one GPU and one NIC of 400 Gb/s.
fn flat_cluster(hosts: u32, fabric: &str) -> Design {
    compile(&format!(
        r#"accelerator gpu; system node {{ accelerators gpu count=1; nics count=1 speed="400Gbps"; }}
        cluster c {{ hosts node count={hosts}; fabric net {fabric}; }}"#
    ))
}

fn list(hosts: &[u32]) -> String {
    Vec::from_iter(hosts.iter().map(|host| format!("host{host}"))).join(",")
}

fn ordered(design: &Design, hosts: &str, timed: Option<&Request>) -> order::Ordered {
    let work = timed.map(|request| request.work.clone());
    let options = timed.map(|request| request.options.clone()).unwrap_or_default();
    order::hosts(design, &order::Request { hosts: Some(hosts.to_owned()), work, options }, &Alone)
        .ok()
        .unwrap()
        .0
}

fn shuffle(hosts: &mut [u32], random: &mut Rand32) {
    for last in (1..hosts.len()).rev() {
        hosts.swap(last, random.rand_range(0..last as u32 + 1) as usize);
    }
}

#[test]
fn only_a_job_that_holds_a_slow_host_is_slowed() {
    let fault = "fault { degrade host2-acc0 net-leaf-p0-b0-s0-r0 speed=\"100Gbps\"; }";
    let design = compile(&(rail_cluster(1, 8, "tier leaf down=8") + fault));
    let ring = || request(AllGather, Some(Algorithm::Ring));
    assert_near(estimate(&design, &on_hosts(ring(), "host[4-7]")).seconds, transfer(0.75, 400.0));
    let slowed = estimate(&design, &on_hosts(ring(), "host[7,2,4,5]"));
    assert_near(slowed.seconds, transfer(0.75, 100.0));
    assert_eq!(slowed.bottleneck.device, "host2");
}

#[test]
fn sixteen_flows_on_four_uplinks_take_four_times_as_long() {
    let design = flat_cluster(32, "clos { tier leaf down=16; tier spine count=4; }");
    let alternating = Vec::from_iter((0..32).map(|seat| seat / 2 + seat % 2 * 16));
    for (collective, algorithm, buffers) in
        [(Send, Algorithm::Direct, 1.0), (AllGather, Algorithm::Ring, 31.0 / 32.0)]
    {
        let mut request = on_hosts(request(collective, Some(algorithm)), &list(&alternating));
        assert_near(estimate(&design, &request).seconds, 4.0 * transfer(buffers, 400.0));
        request.options.order = Some(Order::Fabric);
        assert_near(estimate(&design, &request).seconds, transfer(buffers, 400.0));
    }
}

#[test]
fn an_all_to_all_of_the_whole_job_is_the_same_in_any_order() {
    let design = compile(&rail_cluster(4, 8, "tier leaf down=4; tier spine count=1"));
    let sorted = estimate(&design, &on_hosts(request(AllToAll, None), "host[1,2,5,7]"));
    let mixed = estimate(&design, &on_hosts(request(AllToAll, None), "host[7,1,5,2]"));
    assert_eq!(sorted.seconds, mixed.seconds);
}

#[test]
fn a_send_is_relayed_only_by_a_rank_of_its_group() {
    // Two hosts share each leaf, whose one uplink has 100 Gb/s.
    let text = r#"use "std/nvidia"
        system node { accelerators h100 count=4; scale-up switched speed="3600Gbps"; nics count=4 speed="400Gbps"; }
        cluster c { hosts node count=2; fabric net clos { rails 4; tier leaf down=2; tier spine count=1 speed="100Gbps"; }; }"#;
    let design = compile(text);
    let direct = estimate(&design, &request(Send, Some(Algorithm::Direct)));
    assert_near(direct.seconds, transfer(2.0, 100.0));
    let relayed = estimate(&design, &request(Send, Some(Algorithm::Pxn)));
    assert_near(relayed.seconds, transfer(1.0, 400.0));
    assert_near(relayed.busbw_gbytes_per_second, 50.0);

    let mut by_nccl = request(Send, None);
    by_nccl.options.library = Some(Library::Nccl);
    assert_eq!(estimate(&design, &by_nccl).bottleneck.tier, "leaf");
    // Rank 3 sends to rank 4, on rail 0, and its group of ranks 3 to 5 has no rank 0.
    by_nccl.work = in_groups(Send, 3, 1).work;
    by_nccl.options.ranks = Some(6);
    assert_eq!(estimate(&design, &by_nccl).bottleneck.tier, "spine");
}

#[test]
fn per_domain_keeps_groups_in_their_racks() {
    let design = compile(
        r#"accelerator gpu
        system tray { accelerators gpu count=2; scale-up switched hosts=3 speed="3600Gbps"; nics count=2 speed="400Gbps"; }
        cluster c { hosts tray count=6; fabric net clos { tier leaf down=12; }; }"#,
    );
    let mut request = in_groups(AllToAll, 4, 1);
    let (straddling, notes) = design.estimate(&request, &Alone).unwrap();
    // Two ranks in each rack send half of their buffers to the other.
    assert_near(straddling.estimates[0].seconds, transfer(0.5, 400.0));
    let told = "1 of 3 groups straddle scale-up domains, so this all-to-all takes 10.7 ms; \
                with `per-domain=4` it takes 1.79 ms";
    assert!(notes.to_json().contains(told), "{notes}");

    request.options.per_domain = Some(4);
    let (aligned, notes) = design.estimate(&request, &Alone).unwrap();
    assert_near(aligned.estimates[0].seconds, transfer(0.75, 3600.0));
    assert_eq!(aligned.estimates[0].ranks, 8);
    assert!(notes.codes().all(|code| code != "estimate::straddling"));

    // A shuffle moves whole racks.
    request.options.order = Some(Order::Shuffled);
    for seed in 0..8 {
        request.options.seed = seed;
        assert_near(estimate(&design, &request).seconds, transfer(0.75, 3600.0));
    }
}

#[test]
fn each_trial_shuffles_anew() {
    let design = flat_cluster(16, "clos { tier leaf down=8; tier spine count=1; }");
    let mut request = request(Send, None);
    request.options.order = Some(Order::Shuffled);
    let of_seed = |seed| {
        let mut request = request.clone();
        request.options.seed = seed;
        estimate(&design, &request).seconds
    };
    let times = Vec::from_iter((0..9).map(of_seed));
    assert!(times.iter().any(|&time| time != times[0]));
    request.trials = Some(9);
    let worst = estimate(&design, &request).trials.unwrap().worst_seconds;
    assert_eq!(worst, times.into_iter().fold(0.0, f64::max));
}

#[test]
fn near_hosts_come_together_in_each_kind_of_fabric() {
    let kinds = [
        ("clos { tier leaf down=4; tier spine count=4; }", 4),
        ("clos { tier leaf down=2; tier middle count=2 group=2; tier spine count=2; }", 4),
        ("dragonfly groups=4 switches=2 down=2 global-links=1 speed=\"400Gbps\"", 4),
        ("hyperx shape=\"2x2\" down=4 speed=\"400Gbps\"", 4),
    ];
    for (fabric, together) in kinds {
        let design = flat_cluster(16, fabric);
        let mut hosts = Vec::from_iter(0..16);
        shuffle(&mut hosts, &mut Rand32::new(1));
        let found = ordered(&design, &list(&hosts), None).hosts;
        let numbers = found.iter().map(|name| name[4..].parse::<u32>().unwrap() / together);
        let mut groups = Vec::from_iter(numbers);
        groups.dedup();
        assert_eq!((found.len(), groups.len()), (16, 4), "{fabric}: {found:?}");
    }
    let torus = crate::tori::grid("torus", &[4, 4], "");
    let quarter = &ordered(&torus, "host[0-15]", None).hosts[..4];
    let mut quarter = Vec::from_iter(quarter.iter().map(|name| name[4..].parse::<u32>().unwrap()));
    quarter.sort_unstable();
    assert_eq!(quarter, [0, 1, 4, 5]);
}

#[test]
fn the_order_follows_the_cables_and_not_the_names() {
    let design = compile(
        r#"system node { nics count=1 speed="400Gbps"; }
        cluster c { hosts node names="n[1,3,2,4]"; fabric net clos { tier leaf down=2; tier spine count=1; }; }"#,
    );
    assert_eq!(ordered(&design, "n[1-4]", None).hosts, ["n1", "n3", "n2", "n4"]);
}

#[test]
fn the_order_suits_the_groups() {
    let design = flat_cluster(16, "clos { tier leaf down=4; tier spine count=1; }");
    // In the order given, each leaf has one member of each group.
    let strided = in_groups(AllToAll, 4, 4);
    let gain = ordered(&design, "host[0-15]", Some(&strided)).gain.unwrap();
    assert_near(gain.given_seconds, transfer(4.0 * 0.75, 400.0));
    assert_near(gain.seconds, transfer(0.75, 400.0));

    // One host, then four, then three: the plain order cuts both of the larger leaves' groups.
    let gain = ordered(&design, "host[0,4-10]", Some(&in_groups(AllToAll, 4, 1))).gain.unwrap();
    assert_near(gain.given_seconds, transfer(1.5, 400.0));
    assert_near(gain.seconds, transfer(0.75, 400.0));
}

fn for_each_order(hosts: &mut [u32], fixed: usize, visit: &mut impl FnMut(&[u32])) {
    if fixed == hosts.len() {
        return visit(hosts);
    }
    for other in fixed..hosts.len() {
        hosts.swap(fixed, other);
        for_each_order(hosts, fixed + 1, visit);
        hosts.swap(fixed, other);
    }
}

#[test]
fn the_order_is_never_worse_than_the_given_one_and_near_the_best() {
    let mut gaps = Vec::new();
    for mut random in draws(24) {
        let down = random.rand_range(2..5);
        let up = random.rand_range(1..down + 1);
        let fabric = match random.rand_range(0..4) {
            0 => "dragonfly groups=3 switches=2 down=2 global-links=1 speed=\"400Gbps\"".to_owned(),
            _ => format!("clos {{ tier leaf down={down}; tier spine count={up}; }}"),
        };
        let design = flat_cluster(12, &fabric);
        let mut hosts = Vec::from_iter(0..12);
        shuffle(&mut hosts, &mut random);
        hosts.truncate(6);
        let (group, stride) =
            [(6, 1), (3, 1), (2, 1), (3, 2), (2, 3)][random.rand_range(0..5) as usize];
        let collective = [AllGather, AllReduce, AllToAll, Send][random.rand_range(0..4) as usize];
        let request = in_groups(collective, group, stride);
        let time = |hosts: &str| estimate(&design, &on_hosts(request.clone(), hosts)).seconds;

        let given = time(&list(&hosts));
        let ours = time(&ordered(&design, &list(&hosts), Some(&request)).hosts.join("\n"));
        assert!(ours <= given * 1.00001, "{fabric} {hosts:?} {request:?}");
        let mut best = f64::MAX;
        // Every order is as fast as one with the same first host, since all seats are alike.
        for_each_order(&mut hosts, 1, &mut |hosts| best = best.min(time(&list(hosts))));
        gaps.push(ours / best);
    }
    let best_found = gaps.iter().filter(|&&gap| gap < 1.01).count();
    let worst = gaps.iter().copied().fold(0.0, f64::max);
    println!("within 1% of the best in {best_found} of {}; at worst {worst:.3} times", gaps.len());
    assert!(best_found * 10 >= gaps.len() * 8 && worst < 2.01, "{gaps:?}");
}
