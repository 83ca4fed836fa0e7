//! Overheads, cut-off ranks, and lending threads.

use topoc::estimate::Collective::{AllGather, AllReduce, AllToAll};
use topoc::estimate::{Algorithm, Alone, Failure, Library, Routing, Workers};

use crate::{BYTES, assert_near, compile, estimate, rail_cluster, request, transfer};

#[test]
fn each_figure_enters_the_time_as_the_manual_says() {
    let design = compile(&format!(
        r#"{}
        accelerator other; nccl accelerator other launch="5us" step="1us" slice="2us" efficiency=0.8
        nccl accelerator gpu like=other copy-rate="1000GB/s" nic-step="4us" nic-slice="9us" nic-efficiency=0.5
        nccl accelerator gpu launch="7us"
        nccl fabric net nic-efficiency=0.9"#,
        rail_cluster(4, 8, "tier leaf down=8")
    ));
    let mut request = request(AllGather, None);
    request.options.library = None;
    let ours = estimate(&design, &request);
    let wire = transfer(31.0 / 32.0, 1600.0) / 0.9;
    let latency = (7.0 + 24.0 * 1.0 + 7.0 * 4.0) / 1e6;
    assert_eq!((ours.library, ours.algorithm), (Library::Nccl, Algorithm::Ring));
    assert_near(ours.latency_seconds, latency);
    assert_near(ours.seconds, latency + wire + BYTES / 32.0 / 1e12 + 2.0 * (wire * 11e-6).sqrt());
    assert_near(ours.busbw_gbytes_per_second, BYTES * 31.0 / 32.0 / ours.seconds / 1e9);
}

#[test]
fn ranks_that_a_failure_cuts_off_are_counted_and_the_rest_timed() {
    let design = compile(
        r#"accelerator gpu; system node { accelerators gpu count=1; nics count=1 speed="400G"; }
        cluster c { hosts node count=40; fabric net clos { tier leaf down=4; tier spine count=4; }; }"#,
    );
    let mut request = request(AllReduce, Some(Algorithm::Ring));
    request.failures.push(Failure { of_switches: true, share: 0.2, tier: Some("leaf".into()) });
    request.trials = Some(5);
    let ours = estimate(&design, &request);
    assert_eq!((ours.cut_off, ours.trials.as_ref().unwrap().with_cut_off), (8, 5));
    assert_near(ours.seconds, transfer(2.0 * 31.0 / 32.0, 400.0));
}

struct Backwards;

impl Workers for Backwards {
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        std::thread::scope(|scope| {
            (0..tasks).rev().for_each(|nth| _ = scope.spawn(move || task(nth)))
        });
    }
}

#[test]
fn threads_change_no_digit() {
    let design = compile(&rail_cluster(8, 64, "tier leaf down=2; tier spine count=2"));
    for routing in [Routing::Adaptive, Routing::Ecmp] {
        let mut request = request(AllToAll, Some(Algorithm::Direct));
        request.failures.push(Failure {
            of_switches: false,
            share: 0.01,
            tier: Some("spine".into()),
        });
        (request.trials, request.options.routing) = (Some(2), Some(routing));
        let result =
            |workers: &dyn Workers| format!("{:?}", design.estimate(&request, workers).unwrap().0);
        assert_eq!(result(&Alone), result(&Backwards));
    }
}

#[test]
fn a_slow_nic_gets_less_to_send_under_each_library() {
    let fault = r#"fault { degrade host2-acc1 net-leaf-p0-b0-s0-r1 speed="100G"; }"#;
    let design = compile(&format!(
        "{}{fault}\nnccl accelerator gpu",
        rail_cluster(4, 8, "tier leaf down=8")
    ));
    let mut request = request(AllGather, Some(Algorithm::Ring));
    assert_near(estimate(&design, &request).seconds, transfer(31.0 / 32.0, 3.0 * 400.0 + 100.0));
    request.options.library = Some(Library::Nccl);
    assert_near(estimate(&design, &request).seconds, transfer(31.0 / 32.0, 3.0 * 400.0 + 100.0));
}
