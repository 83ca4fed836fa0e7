//! Effects that are known from the literature.

use topoc::estimate::Collective::{AllReduce, AllToAll};
use topoc::estimate::{Algorithm, Alone, Pattern, Routing};

use crate::tori::grid;
use crate::{assert_near, compile, estimate, grouped, rail_cluster, request, transfer};

/// Wang and others, arXiv 2307.12169.
#[test]
fn rail_only_matches_full_bisection() {
    let [rail_only, full] = ["tier leaf down=32", "tier leaf down=8; tier spine count=8"]
        .map(|fabric| compile(&rail_cluster(8, 32, fabric)));
    for collective in [AllReduce, AllToAll] {
        let [ours, theirs] =
            [&rail_only, &full].map(|design| estimate(design, &request(collective, None)));
        assert_near(ours.seconds, theirs.seconds);
    }
    assert_eq!(estimate(&rail_only, &request(AllToAll, None)).algorithm, Algorithm::Pxn);
}

/// DeepSeek, arXiv 2505.09343.
#[test]
fn hashing_loses_to_adaptive_routing() {
    let design = compile(&rail_cluster(8, 64, "tier leaf down=8; tier spine count=8"));
    // Every rank's next is on another leaf.
    let mut request =
        grouped(Pattern { collective: AllReduce, group: None, stride: 64 }, Some(Algorithm::Ring));
    let adaptive = estimate(&design, &request);
    request.options.routing = Some(Routing::Ecmp);
    let hashed = estimate(&design, &request);
    assert_near(adaptive.seconds, adaptive.floor_seconds);
    // The busiest cable has a whole number of flows, and eight seldom take eight different ones.
    let flows = hashed.seconds / adaptive.seconds;
    assert!(flows > 1.9 && (flows - flows.round()).abs() < 1e-6, "{flows}");
    assert_eq!(hashed.bottleneck.tier, "spine");
}

/// Jouppi and others, arXiv 2304.01433, measured a factor of 1.63.
#[test]
fn a_twist_speeds_up_all_to_all() {
    let [plain, twisted] = ["", "twist=#true"]
        .map(|more| estimate(&grid("torus", &[4, 4, 8], more), &request(AllToAll, None)).seconds);
    assert!((1.5..1.8).contains(&(plain / twisted)), "{plain} {twisted}");
}

/// Kim and others, ISCA 2008: minimal routes put a group's traffic to the next on one global link.
#[test]
fn a_dragonfly_needs_detours_where_groups_send_to_their_neighbours() {
    let design = compile(
        r#"accelerator gpu; system node { accelerators gpu count=1; nics count=1 speed="200G"; }
        cluster c { hosts node count=72; fabric net dragonfly groups=9 switches=4 down=2 global-links=1 speed="200G"; }"#,
    );
    let mut request =
        grouped(Pattern { collective: AllReduce, group: None, stride: 8 }, Some(Algorithm::Ring));
    let adaptive = estimate(&design, &request);
    request.options.routing = Some(Routing::Minimal);
    let minimal = estimate(&design, &request);
    assert_eq!(minimal.detoured, Some(0.0));
    assert!(
        adaptive.detoured > Some(0.5) && minimal.seconds > 2.0 * adaptive.seconds,
        "{adaptive:?} {minimal:?}"
    );
}

#[test]
fn neighbours_in_a_group_are_not_held_to_the_one_link_between_them() {
    let design = compile(
        r#"accelerator gpu; system node { accelerators gpu count=1; nics count=1 speed="200G"; }
        cluster c { hosts node count=64; fabric net dragonfly groups=2 switches=8 down=4 global-links=1 speed="200G"; }"#,
    );
    // Hosts are dealt round the switches, so four pairs lie on each two of the first group's eight.
    let mut request = grouped(
        Pattern { collective: AllReduce, group: Some(2), stride: 4 },
        Some(Algorithm::Ring),
    );
    request.options.ranks = Some(32);
    assert!(estimate(&design, &request).seconds < transfer(1.2, 200.0));
    request.options.routing = Some(Routing::Minimal);
    assert_near(estimate(&design, &request).seconds, transfer(4.0, 200.0));
}

/// 256 GPUs with 40,000 NVLinks each have more than the 8,388,608 links that an estimate holds.
#[test]
fn only_a_scale_up_fault_makes_each_scale_up_link_count_against_the_limit() {
    let healthy = rail_cluster(8, 32, "tier leaf down=16; tier spine count=4")
        .replace(r#"speed="3600Gbps""#, r#"switches=40 links=1000 speed="90Mbps""#);
    let with_fault = |fault: &str| {
        let design = compile(&format!("{healthy} fault {{ {fault}; }}"));
        design.estimate(&request(AllReduce, Some(Algorithm::Ring)), &Alone).map(drop)
    };
    with_fault("remove net-leaf-p0-b0-s0-r0 net-spine-p0-b0-0 cables=1").unwrap();
    let refusal = with_fault("remove host0-acc0 scaleup-d0-0 cables=1").unwrap_err().to_string();
    assert!(refusal.contains("an estimate cannot hold"), "{refusal}");
}

/// 33 groups of 16 switches, each with one link to each other group and 4 ranks to a switch.
#[test]
fn a_large_dragonfly_is_routed_by_its_groups() {
    let with = |faults: &str| {
        compile(&format!(
            r#"accelerator gpu; system node {{ accelerators gpu count=1; nics count=1 speed="200G"; }}
            cluster c {{ hosts node count=2112; fabric net dragonfly groups=33 switches=16 down=4 global-links=1 speed="200G"; }}
            fault {{ {faults} }}"#
        ))
    };
    let between_groups = transfer(64.0 * 64.0 / 2112.0, 200.0);
    assert_near(estimate(&with(""), &request(AllToAll, None)).seconds, between_groups);
    // A group that loses 1 to 3 of its 32 global links shares them out over the rest.
    let harmed = estimate(&with("remove links=0.01 tier=global seed=1"), &request(AllToAll, None));
    assert!((32.0 / 31.0..1.15).contains(&(harmed.seconds / between_groups)), "{harmed:?}");

    // Each rank sends to the next group: over one link, or by Valiant's two hops over all 32.
    let mut request =
        grouped(Pattern { collective: AllReduce, group: None, stride: 64 }, Some(Algorithm::Ring));
    let from_a_group = 64.0 * 2.0 * 32.0 / 33.0;
    let adaptive =
        estimate(&with(""), &request).seconds / transfer(2.0 * from_a_group, 32.0 * 200.0);
    assert!((0.96..1.04).contains(&adaptive), "{adaptive}");
    request.options.routing = Some(Routing::Minimal);
    assert_near(estimate(&with(""), &request).seconds, transfer(from_a_group, 200.0));
}
