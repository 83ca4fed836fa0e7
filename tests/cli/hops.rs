//! The packet simulators route by hop count. No flow within a scale-up domain may then leave it.

use std::collections::VecDeque;

use oorandom::Rand32;

use crate::support::Sandbox;
use crate::support::link_list::LinkList;
use crate::support::random::{pick, seeds};

/// The latency of the fabric's links, which no other link has.
const FABRIC_NS: u64 = 777;

/// Each with the accelerators of a host, and the hosts of a domain.
const SCALE_UPS: &[(&str, usize, usize)] = &[
    ("switched", 4, 1),
    ("switched switches=2", 8, 1),
    ("switched hosts=2", 4, 2),
    ("mesh", 4, 1),
    ("ring", 8, 1),
    ("torus shape=\"4x4\"", 16, 1),
    ("torus shape=\"2x2x3\" hosts=3", 4, 3),
];
const FABRICS: &[&str] = &[
    "tier leaf down=192",
    "tier leaf down=16; tier spine count=2",
    "tier leaf down=2; tier spine count=2",
    "rails 4; tier leaf down=48",
    "rails 2; tier leaf down=8; tier spine count=2",
];

/// From `start`, where only switches forward.
fn hops_from(list: &LinkList, neighbours: &[Vec<usize>], start: usize) -> Vec<Option<usize>> {
    let mut hops = vec![None; list.nodes];
    hops[start] = Some(0);
    let mut open = VecDeque::from([start]);
    while let Some(node) = open.pop_front() {
        for &next in &neighbours[node] {
            if hops[next].is_none() {
                hops[next] = hops[node].map(|hops| hops + 1);
                open.extend(Some(next).filter(|&next| next >= list.endpoints));
            }
        }
    }
    hops
}

/// Two members of a domain with a shortest path through the fabric.
fn strays(list: &LinkList, domain: usize) -> Option<[usize; 2]> {
    let neighbours: Vec<_> = (0..list.nodes).map(|node| list.neighbours(node)).collect();
    let hops: Vec<_> = (0..list.endpoints).map(|rank| hops_from(list, &neighbours, rank)).collect();
    let fabric = list.links.iter().filter(|(_, (_, latency))| *latency == FABRIC_NS);
    let arcs: Vec<_> = fabric.flat_map(|(&(a, b), _)| [(a, b), (b, a)]).collect();
    assert!(!arcs.is_empty());
    for from in 0..list.endpoints {
        for to in from + 1..(from / domain + 1) * domain {
            let forwards = |node: usize| node >= list.endpoints || node == from || node == to;
            let is_on_a_shortest_path = |&(a, b): &(usize, usize)| {
                let through = hops[from][a].zip(hops[to][b]).map(|(ahead, back)| ahead + 1 + back);
                forwards(a) && forwards(b) && through.is_some() && through == hops[from][to]
            };
            if arcs.iter().any(is_on_a_shortest_path) {
                return Some([from, to]);
            }
        }
    }
    None
}

#[test]
fn no_flow_within_a_scale_up_domain_leaves_it() {
    for seed in seeds(60) {
        let random = &mut Rand32::new(seed);
        let (scale_up, accelerators, hosts) = pick(random, SCALE_UPS);
        let fabric = pick(random, FABRICS);
        // Without this link, the far side of a ring is almost twice as far.
        let fault = match scale_up {
            "ring" => pick(random, &["", "fault { remove host1-acc0 host1-acc1; }"]),
            _ => "",
        };
        let declaration = format!(
            "accelerator a simai=H100
            system s {{
                accelerators a count={accelerators}
                scale-up {scale_up} speed=\"800G\" latency=\"25ns\"
                nics count={accelerators} speed=\"400G\"
            }}
            cluster c {{ hosts s count={}; fabric f clos latency=\"{FABRIC_NS}ns\" {{ {fabric}; }}; }}
            {fault}",
            hosts * pick(random, &[2, 4])
        );
        let sandbox = Sandbox::with(&declaration);
        let domain = accelerators * hosts;
        assert_eq!(strays(&sandbox.ns3_list(), domain), None, "{declaration}");
        // Between the GPUs of an NVSwitch, SimAI takes no other way.
        if !scale_up.starts_with("switched") {
            assert_eq!(strays(&sandbox.simai_list(), domain), None, "{declaration}");
        }
    }
}

#[test]
fn rails_get_no_added_switch() {
    let list = Sandbox::with("use \"std/clusters/superpod-h100\" nodes=4").ns3_list();
    assert!(list.links.values().all(|&(_, latency)| latency > 0));
}

#[test]
fn a_step_within_slices_runs_on_their_grids_and_never_on_their_nics() {
    let sandbox = Sandbox::with("use \"std/clusters/tpu-multislice\" slices=2 shape=\"4x4x4\"");
    let build = |flags: &str| {
        sandbox
            .topoc(&format!("build --emit astra-ns3 --collective all-reduce --size 1MiB {flags}"))
    };
    build("--group 64").ok().says("holds fabric `ici`");
    build("--stride 64").ok().says("holds fabric `dcn`");
    build("").exits(1).says("would talk over fabric `ici`");
    build("--group 64 --option fabric=dcn").exits(1).says("would talk over fabric `ici`");
}
