//! On any cluster, with any failures, every algorithm gives a time, and none beats the floor.

use oorandom::Rand32;
use topoc::estimate::{
    Algorithm, Alone, Collective, Failure, Library, Pattern, Request, Routing, Work,
};
use topoc::{Design, DeviceRole};

use crate::draft::Kind;
use crate::random::pick;
use crate::{Seen, drafts};

fn check(design: &Design, random: &mut Rand32, seen: &mut Seen) {
    let topology = design.topologies().next().unwrap();
    let is_rank =
        |&device: &_| matches!(topology.role(device), DeviceRole::Accelerator | DeviceRole::Host);
    let ranks = topology.devices().filter(is_rank).count() as u32;
    let divisors = |of: u32| Vec::from_iter((1..=of).filter(|divisor| of.is_multiple_of(*divisor)));
    if ranks < 2 {
        return;
    }
    let group = pick(random, &divisors(ranks)[1..]);
    let stride = pick(random, &divisors(ranks / group));
    let patterns = Collective::ALL.iter().map(|&collective| Pattern {
        collective,
        group: Some(group),
        stride,
    });
    let mut request = Request::new(Work::Each(patterns.collect(), vec![1 << 40]));
    let share = pick(random, &[0.0, 0.1, 0.3]);
    request.failures.push(Failure { of_switches: false, share, tier: None });
    request.options.library = Some(pick(random, &[Library::Ideal, Library::Ideal, Library::Simai]));
    request.options.routing = Some(pick(random, Routing::ALL));
    for algorithm in [None, Some(pick(random, Algorithm::ALL))] {
        request.options.algorithm = algorithm;
        let estimates = match design.estimate(&request, &Alone) {
            Ok((result, _)) => result.estimates,
            Err(report) => {
                let is_misfit = |code| {
                    ["estimate::algorithm", "fault::target", "workload::ranks"].contains(&code)
                };
                assert!(report.codes().all(is_misfit), "{request:?}\n{report}");
                continue;
            }
        };
        for estimate in estimates {
            assert!(
                estimate.seconds.is_finite() && estimate.seconds >= estimate.floor_seconds,
                "{request:?}\n{estimate:?}"
            );
            assert!(
                estimate.floor_seconds > 0.0 || estimate.cut_off > 0,
                "{request:?}\n{estimate:?}"
            );
            assert!(
                estimate.tier_loads.values().all(|load| (0.0..=1.0).contains(load)),
                "{estimate:?}"
            );
            seen.note("cut off", estimate.cut_off > 0);
            seen.note("at the floor", estimate.seconds < 1.001 * estimate.floor_seconds);
            seen.note(estimate.algorithm.word(), true);
        }
    }
}

#[test]
fn no_estimate_beats_its_floor() {
    let (mut seen, mut random) = (Seen::default(), Rand32::new(0));
    for kind in [Kind::Clos, Kind::Pods, Kind::Direct, Kind::Dragonfly, Kind::Grid, Kind::Graph] {
        for draft in drafts(kind, 60) {
            println!("{draft}");
            draft.compile().iter().for_each(|design| check(design, &mut random, &mut seen));
        }
    }
    seen.assert_several(&[
        "cut off",
        "at the floor",
        "ring",
        "tree",
        "hierarchical",
        "direct",
        "pxn",
        "dimensions",
    ]);
}
