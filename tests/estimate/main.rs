//! `topoc::estimate` against arithmetic that is done by hand.

mod clos;
mod effects;
mod hosts;
mod jobs;
mod laws;
mod library;
#[path = "../support/random.rs"]
mod random;
mod tori;
mod training;

use oorandom::Rand32;
use topoc::estimate::{Algorithm, Alone, Collective, Estimate, Library, Pattern, Request, Work};
use topoc::{Compiler, Design};

const BYTES: f64 = (1 << 30) as f64;

fn compile(text: &str) -> Design {
    Compiler::new().compile("test.kdl", text).unwrap_or_else(|report| panic!("{text}\n{report}"))
}

/// One GiB under `ideal`.
fn request(collective: Collective, algorithm: Option<Algorithm>) -> Request {
    grouped(Pattern::of_all(collective), algorithm)
}

fn grouped(pattern: Pattern, algorithm: Option<Algorithm>) -> Request {
    let mut request = Request::new(Work::Each(vec![pattern], vec![BYTES as u64]));
    request.options.library = Some(Library::Ideal);
    request.options.algorithm = algorithm;
    request
}

fn estimate(design: &Design, request: &Request) -> Estimate {
    design.estimate(request, &Alone).unwrap().0.estimates.remove(0)
}

fn seconds(design: &Design, collective: Collective, algorithm: Algorithm) -> f64 {
    estimate(design, &request(collective, Some(algorithm))).seconds
}

/// The time of so many buffers at so many Gb/s.
fn transfer(buffers: f64, gbps: f64) -> f64 {
    buffers * BYTES * 8.0 / (gbps * 1e9)
}

/// Balancing stops a little above the optimum.
#[track_caller]
fn assert_near(ours: f64, by_hand: f64) {
    assert!((0.99999..1.002).contains(&(ours / by_hand)), "{ours} is not {by_hand}");
}

fn draws(usual: u64) -> impl Iterator<Item = Rand32> {
    random::seeds(usual).map(Rand32::new)
}

/// Hosts of `gpus` GPUs with 3600 Gb/s to their NVSwitch and a 400 Gb/s NIC each.
fn rail_cluster(gpus: u32, hosts: u32, fabric: &str) -> String {
    format!(
        r#"accelerator gpu
        system node {{ accelerators gpu count={gpus}; scale-up switched speed="3600Gbps"; nics count={gpus} speed="400Gbps"; }}
        cluster c {{ hosts node count={hosts}; fabric net clos {{ rails {gpus}; {fabric}; }}; }}
        "#
    )
}
