//! Tori and meshes.

use topoc::Design;
use topoc::estimate::Algorithm::{Dimensions, Direct, Hierarchical, Ring};
use topoc::estimate::Collective::{AllGather, AllReduce, AllToAll};
use topoc::estimate::Pattern;

use crate::{assert_near, compile, draws, estimate, grouped, request, seconds, transfer};

/// With 800 Gb/s links. `more` continues the `fabric` node.
pub fn grid(kind: &str, lengths: &[u32], more: &str) -> Design {
    let shape = lengths.iter().map(u32::to_string).collect::<Vec<_>>().join("x");
    compile(&format!(
        r#"accelerator chip; system host {{ accelerators chip count=1; }}
        cluster c {{ hosts host count={}; fabric ici {kind} shape="{shape}" speed="800G" {more}
        }}"#,
        lengths.iter().product::<u32>()
    ))
}

#[test]
fn a_torus_uses_every_link_in_both_directions() {
    for mut random in draws(40) {
        let lengths: Vec<u32> =
            (0..random.rand_range(1..4)).map(|_| random.rand_range(3..8)).collect();
        let design = grid("torus", &lengths, "");
        let (n, links) = (f64::from(lengths.iter().product::<u32>()), 2.0 * lengths.len() as f64);
        let best = estimate(&design, &request(AllReduce, None));
        assert_near(best.seconds, transfer(2.0 * (n - 1.0) / n, links * 800.0));
        assert_near(best.floor_seconds, best.seconds);
        assert_near(seconds(&design, AllGather, Dimensions), best.seconds / 2.0);

        // The mean distance along a ring of k, shared by a chip's two links on that axis.
        let busiest =
            lengths.iter().map(|&k| f64::from(k * k / 4) / f64::from(k) / 2.0).fold(0.0, f64::max);
        assert_near(seconds(&design, AllToAll, Direct), transfer(busiest, 800.0));

        let k = f64::from(lengths[0]);
        let rows = Pattern { collective: AllReduce, group: Some(lengths[0]), stride: 1 };
        assert_near(
            estimate(&design, &grouped(rows, Some(Ring))).seconds,
            transfer(2.0 - 2.0 / k, 800.0),
        );
        assert_near(
            estimate(&design, &grouped(rows, Some(Dimensions))).seconds,
            transfer(2.0 - 2.0 / k, 1600.0),
        );
    }
}

#[test]
fn a_mesh_has_half_of_that() {
    for k in 3..9 {
        let (design, n) = (grid("mesh", &[k, k], ""), f64::from(k * k));
        assert_near(
            seconds(&design, AllReduce, Dimensions),
            transfer(2.0 * (n - 1.0) / n, 2.0 * 800.0),
        );
        let across_the_middle = f64::from(k / 2 * k * (k - k / 2) * k) / n;
        let by_hand = transfer(across_the_middle, f64::from(k) * 800.0);
        let ours = estimate(&design, &request(AllToAll, None));
        assert!((0.99999..1.01).contains(&(ours.seconds / by_hand)), "{k}: {ours:?}");
        assert_near(ours.floor_seconds, by_hand);
    }
}

#[test]
fn a_ring_with_a_dead_link_is_a_line() {
    for n in 4..12 {
        let design = grid("torus", &[n], "\nfault { remove host1-acc0 host2-acc0; }");
        let (ranks, half) = (f64::from(n), f64::from(n / 2));
        assert_near(
            seconds(&design, AllToAll, Direct),
            transfer(half * (ranks - half) / ranks, 800.0),
        );
        assert_near(seconds(&design, AllReduce, Dimensions), transfer(2.0 - 2.0 / ranks, 800.0));
    }
}

#[test]
fn slices_sum_over_their_own_links_before_the_network() {
    let design = compile(
        r#"accelerator chip; system host { accelerators chip count=4; nics count=1 speed="100G"; }
        cluster c {
            pod slice count=3 { hosts host count=4; fabric ici torus shape="4x4" speed="800G"; }
            fabric dcn clos { tier leaf down=12; }
        }"#,
    );
    let all = estimate(&design, &request(AllReduce, Some(Hierarchical)));
    assert_eq!(all.fabric, "dcn");
    assert_near(
        all.seconds,
        transfer(2.0 * 15.0 / 16.0, 4.0 * 800.0) + transfer(2.0 * 2.0 / 3.0, 400.0),
    );
    let each = estimate(
        &design,
        &grouped(Pattern { collective: AllReduce, group: Some(16), stride: 1 }, None),
    );
    assert_eq!((each.fabric.as_str(), each.algorithm), ("ici", Dimensions));
}

/// A cable that is slower by a hair makes each chip search for itself.
#[test]
fn one_chip_stands_for_all_of_a_whole_torus() {
    for (lengths, twist) in
        [(&[4, 4, 8][..], "twist=#true"), (&[4, 8, 8], "twist=#true"), (&[2, 5, 6], "")]
    {
        let searched =
            format!("{twist}\nfault {{ degrade host0-acc0 host1-acc0 speed=\"799.9G\"; }}");
        let [whole, searched] =
            [twist, &searched].map(|more| seconds(&grid("torus", lengths, more), AllToAll, Direct));
        assert!((0.999..1.01).contains(&(searched / whole)), "{lengths:?}: {whole} {searched}");
    }
}
