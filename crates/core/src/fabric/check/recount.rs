//! Expands seeded random Clos fabrics into petgraph, and recounts what their plans claim.

#![allow(clippy::disallowed_macros)]

use std::collections::{BTreeMap, BTreeSet};

use oorandom::Rand32;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use crate::diagnostic::{Sink, Sources};
use crate::measure::{self, Separated};
use crate::plan::Plan;
use crate::resolve::{self, Environment, Unit};
use crate::topology::{Device, DeviceId, Link, Topology, View};

#[path = "../../../../../tests/support/link_list.rs"]
#[allow(dead_code)]
mod link_list;

type Graph = UnGraph<(), Link>;

fn random_declaration(random: &mut Rand32) -> String {
    let mut pick =
        |choices: &[&'static str]| choices[random.rand_range(0..choices.len() as u32) as usize];
    let scale_up = pick(&[
        "switched",
        "switched links=\"2,1\"",
        "switched hosts=2",
        "ring",
        "mesh when=#false",
    ]);
    let mut text = format!(
        "accelerator a simai=H100; switch sw ports={} speed=\"400Gbps\" breakout={}
        system s {{ accelerators a count={}; scale-up {scale_up} speed=\"1Tbps\"
                   nics count={} ports={} speed=\"200Gbps\"; }}
        system cpu {{ nics count=4 ports=2 speed=\"100Gbps\"; }}
        cluster c {{ {}; hosts s count={}; {}; hosts s count={}
        fabric f clos {{ rails {}; planes {}; tier t0 switch=sw down={} {}\n",
        pick(&["12", "16", "32", "64"]),
        pick(&["1", "2"]),
        pick(&["1", "2", "4"]),
        pick(&["2", "4", "4", "8"]),
        pick(&["1", "2", "2", "4"]),
        pick(&["hosts cpu count=0", "hosts cpu count=0", "hosts cpu count=3"]),
        pick(&["2", "4", "6"]),
        pick(&["slots count=0", "slots count=3", "hosts s count=1 standby=#true"]),
        pick(&["0", "2", "8"]),
        pick(&["1", "2", "4"]),
        pick(&["1", "1", "2", "2 by=nic"]),
        pick(&["auto", "2", "3", "4", "8"]),
        pick(&["", "spare=2", "spare=4 oversubscription=2"]),
    );
    for tier in 1..=pick(&["0", "1", "1", "2", "2", "3"]).parse().unwrap() {
        let size = pick(&[
            "",
            "",
            "links=2",
            "count=2",
            "count=4 stripes=2",
            "count=2 links=2",
            "stripes=2",
        ]);
        let (group, speed) = (pick(&["auto", "auto", "2", "3"]), pick(&["200Gbps", "400Gbps"]));
        text += &format!("tier t{tier} switch=sw group={group} {size} speed=\"{speed}\"\n");
    }
    text + "}; }"
}

/// The plan, whether or not it would pass the checks.
fn plan(text: &str) -> Option<Plan> {
    let unit = Unit { name: "random".to_owned(), text: text.to_owned(), is_preset: false };
    let (environment, sink) = (
        Environment {
            settings: &[],
            search_path: &[],
            files: &crate::api::compiler::NoFiles,
            parsed: &Default::default(),
        },
        Sink::default(),
    );
    let model = resolve::resolve(&unit, &environment, &mut Sources::default(), &sink);
    assert!(!sink.has_errors(), "{text}\n{:?}", sink.finish());
    Plan::new(&model.cluster?, &[], &sink).filter(|plan| plan.complete)
}

fn expand(topology: &Topology) -> Graph {
    let mut graph = Graph::default();
    (0..topology.active_devices()).for_each(|_| _ = graph.add_node(()));
    topology
        .stream(View::Intact)
        .for_each_sharer()
        .for_each_link(|link| _ = graph.add_edge(link.from.0.into(), link.to.0.into(), *link));
    graph
}

fn recount_tiers(topology: &Topology, graph: &Graph) {
    let first = topology.members.first_switch().0;
    let cables = |links: &mut dyn Iterator<Item = &Link>| {
        links.filter(|l| !l.is_repeat).map(|l| u64::from(l.cables)).sum::<u64>()
    };
    let scale_up = cables(&mut graph.edge_weights().filter(|link| topology.is_scale_up(link)));
    assert_eq!(scale_up, topology.members.scale_up_links);
    let names: BTreeSet<_> =
        (0..topology.active_devices()).map(|node| topology.default_name(DeviceId(node))).collect();
    assert_eq!(names.len(), graph.node_count());

    for (index, tier) in topology.tiers().iter().enumerate() {
        let switches: Vec<u32> = (first..topology.active_devices())
            .filter(|id| topology.place(id - first).tier == index)
            .collect();
        assert_eq!(switches.len() as u64, tier.switches);
        let at = |id: u32| graph.edges(id.into()).map(|edge| edge.weight());
        let down: Vec<u64> =
            switches.iter().map(|&id| cables(&mut at(id).filter(|l| l.to.0 == id))).collect();
        assert_eq!(down.iter().sum::<u64>(), tier.links());
        let (fullest, planned) = (down.into_iter().max().unwrap(), tier.loads[0].links.count());
        // With several rates, the leaf with most ports in use need not have the most links.
        let is_mixed = tier.cables.rates().count() > 1;
        assert!(fullest == planned || index == 0 && (fullest < planned || is_mixed));
        for id in switches {
            let up = at(id).filter(|link| link.from.0 == id);
            assert_eq!(
                cables(&mut up.clone()),
                tier.loads.get(1).map_or(0, |load| load.links.count())
            );
            let plane = |id: u32| topology.place(id - first).plane;
            assert!(up.clone().all(|link| plane(link.to.0) == plane(id)), "planes share no switch");
        }
    }
}

/// No leg of a port takes two cables, and no port carries more than its rate.
fn recount_ports(topology: &Topology) {
    let (mut legs, mut rates) = (BTreeSet::new(), BTreeMap::new());
    let mut leaves_of_nic = BTreeSet::new();
    topology.stream(View::Installed).for_each_sharer().for_each_link(|link| {
        for (node, lane) in [(link.from, link.from_lane), (link.to, link.to_lane)] {
            match topology.device(node) {
                Device::Switch(switch) if !link.is_repeat => {
                    let model =
                        topology.tiers()[topology.place(switch).tier].model.clone().unwrap();
                    for port in (lane..lane + link.cables)
                        .map(|lane| topology.fabric.switches().unwrap().port(switch, lane))
                    {
                        let rate = rates.entry((switch, port.number)).or_insert(0);
                        *rate += link.rate.0;
                        assert!(legs.insert((switch, port)) && *rate <= model.speed.value.0);
                        assert!(port.number < model.ports.value);
                    }
                }
                Device::Endpoint(endpoint) if !topology.is_scale_up(link) => {
                    let nic = topology.run(&endpoint).nic_port(lane).unwrap().nic_on_fabric;
                    assert!(leaves_of_nic.insert((node, nic, link.to)), "sides share no leaf");
                }
                _ => {}
            }
        }
    });
}

/// The endpoints that `source` reaches, by the definition.
fn reached(topology: &Topology, graph: &Graph, source: usize) -> BTreeSet<usize> {
    let endpoints = topology.members.endpoints as usize;
    let spread = |mut found: BTreeSet<usize>, scale_up: bool| {
        let mut open = Vec::from_iter(found.clone());
        while let Some(node) = open.pop() {
            let links = graph.edges(NodeIndex::new(node));
            let links = links.filter(|edge| topology.is_scale_up(edge.weight()) == scale_up);
            let fresh = links.map(|edge| edge.target().index()).filter(|&next| found.insert(next));
            open.extend(fresh.filter(|&next| scale_up || next >= endpoints));
        }
        found.retain(|&node| node < endpoints);
        found
    };
    spread(spread(spread(BTreeSet::from([source]), true), false), true)
}

#[test]
fn plans_agree_with_their_expanded_graphs() {
    let mut random = Rand32::new(1);
    let (mut built, mut cut_off, mut relayed) = (0, 0, 0);
    for _ in 0..900 {
        let text = random_declaration(&mut random);
        let Some(plan) = plan(&text) else { continue };
        let topology = &plan.topologies[0];
        if topology.links() > 1500 {
            continue;
        }
        println!("{text}");
        let (graph, endpoints) = (expand(topology), topology.members.endpoints as usize);
        recount_tiers(topology, &graph);
        if topology.tiers().iter().all(|tier| tier.has_ports()) {
            recount_ports(topology);
        }
        let surveyed = measure::reach(topology, View::Intact);
        match surveyed {
            Ok(_) => {
                assert!((0..endpoints).all(|a| reached(topology, &graph, a).len() == endpoints))
            }
            Err(Separated(a, b)) => {
                assert!(!reached(topology, &graph, a.index()).contains(&b.index()))
            }
        }
        cut_off += u32::from(surveyed.is_err());

        let Ok(design) = crate::Compiler::new().compile("random", &text) else { continue };
        if let Ok(build) = design.build(&["simai"], &[]) {
            let (file, notes) = (build.files()[0].to_bytes(), build.notes());
            let list = link_list::LinkList::simai(std::str::from_utf8(&file).unwrap());
            let warned = notes.to_string().contains("AS_PXN_ENABLE");
            assert_eq!((list.endpoints, list.is_routable()), (endpoints, !warned));
            (built, relayed) = (built + 1, relayed + u32::from(warned));
        }
    }
    assert!(built > 100 && cut_off > 30 && relayed > 5, "{built} {cut_off} {relayed}");
}
