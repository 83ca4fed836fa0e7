//! Expands seeded random Clos fabrics into petgraph, and recounts what their plans claim.

use std::collections::{BTreeMap, BTreeSet};

use oorandom::Rand32;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use super::reach;
use crate::diagnostic::{Sink, Sources};
use crate::plan::{Link, Network, Node, NodeId, Plan, View};
use crate::resolve::{self, Environment, Unit};

#[path = "../../tests/support/link_list.rs"]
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
    let (environment, sink) =
        (Environment { settings: &[], search_path: &[], files: &crate::NoFiles }, Sink::default());
    let model = resolve::resolve(&unit, &environment, &mut Sources::default(), &sink);
    assert!(!sink.has_errors(), "{text}\n{:?}", sink.finish());
    Plan::new(&model.cluster?, &sink).filter(|plan| plan.complete)
}

fn expand(network: &Network) -> Graph {
    let mut graph = Graph::default();
    (0..network.nodes()).for_each(|_| _ = graph.add_node(()));
    network.for_each_link(View::Intact, |link| {
        _ = graph.add_edge(link.from.0.into(), link.to.0.into(), *link)
    });
    graph
}

fn recount_tiers(network: &Network, graph: &Graph) {
    let (fabric, first) = (&network.fabric, network.members.first_switch());
    let cables = |links: &mut dyn Iterator<Item = &Link>| {
        links.filter(|l| !l.repeat).map(|l| u64::from(l.cables)).sum::<u64>()
    };
    let scale_up = cables(&mut graph.edge_weights().filter(|link| network.is_scale_up(link)));
    assert_eq!(scale_up, network.members.scale_up_links);
    let names: BTreeSet<_> =
        (0..network.nodes()).map(|node| network.name_of(NodeId(node))).collect();
    assert_eq!(names.len(), graph.node_count());

    for (index, tier) in fabric.tiers().iter().enumerate() {
        let switches: Vec<u32> =
            (first..network.nodes()).filter(|id| fabric.switch(id - first).tier == index).collect();
        assert_eq!(switches.len() as u64, tier.switches);
        let at = |id: u32| graph.edges(id.into()).map(|edge| edge.weight());
        let down: Vec<u64> =
            switches.iter().map(|&id| cables(&mut at(id).filter(|l| l.to.0 == id))).collect();
        assert_eq!(down.iter().sum::<u64>(), tier.links());
        let fullest = down.into_iter().max().unwrap();
        assert!(fullest == tier.loads[0].links || index == 0 && fullest < tier.loads[0].links);
        for id in switches {
            let up = at(id).filter(|link| link.from.0 == id);
            assert_eq!(cables(&mut up.clone()), tier.loads.get(1).map_or(0, |load| load.links));
            let plane = |id: u32| fabric.switch(id - first).plane;
            assert!(up.clone().all(|link| plane(link.to.0) == plane(id)), "planes share no switch");
        }
    }
}

/// No leg of a port takes two cables, and no port carries more than its rate.
fn recount_ports(network: &Network) {
    let (mut legs, mut rates) = (BTreeSet::new(), BTreeMap::new());
    let mut leaves_of_nic = BTreeSet::new();
    network.for_each_link(View::Installed, |link| {
        for (node, lane) in [(link.from, link.from_lane), (link.to, link.to_lane)] {
            match network.node(node) {
                Node::Switch(switch) if !link.repeat => {
                    let model = network.fabric.tiers()[network.fabric.switch(switch).tier]
                        .model
                        .clone()
                        .unwrap();
                    for port in
                        (lane..lane + link.cables).map(|lane| network.fabric.port(switch, lane))
                    {
                        let rate = rates.entry((switch, port.number)).or_insert(0);
                        *rate += link.rate.0;
                        assert!(legs.insert((switch, port)) && *rate <= model.speed.value.0);
                        assert!(port.number < model.ports.value);
                    }
                }
                Node::Endpoint(endpoint) if !network.is_scale_up(link) => {
                    let nic = lane / network.run(&endpoint).nics().unwrap().ports.value;
                    assert!(leaves_of_nic.insert((node, nic, link.to)), "sides share no leaf");
                }
                _ => {}
            }
        }
    });
}

/// The endpoints that `source` reaches, by the definition.
fn reached(network: &Network, graph: &Graph, source: usize) -> BTreeSet<usize> {
    let endpoints = network.members.endpoints as usize;
    let spread = |mut found: BTreeSet<usize>, scale_up: bool| {
        let mut open = Vec::from_iter(found.clone());
        while let Some(node) = open.pop() {
            let links = graph.edges(NodeIndex::new(node));
            let links = links.filter(|edge| network.is_scale_up(edge.weight()) == scale_up);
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
        let network = &plan.networks[0];
        if network.links() > 1500 {
            continue;
        }
        println!("{text}");
        let (graph, endpoints) = (expand(network), network.members.endpoints as usize);
        recount_tiers(network, &graph);
        if network.fabric.tiers().iter().all(|tier| tier.has_ports()) {
            recount_ports(network);
        }
        let surveyed = reach::survey(network, View::Intact);
        assert_eq!(reach::check(network).ok(), surveyed.ok());
        match surveyed {
            Ok(_) => {
                assert!((0..endpoints).all(|a| reached(network, &graph, a).len() == endpoints))
            }
            Err((a, b)) => assert!(!reached(network, &graph, a.index()).contains(&b.index())),
        }
        cut_off += u32::from(surveyed.is_err());

        let Ok(design) = crate::Compiler::new().compile("random", &text) else { continue };
        let mut file = Vec::new();
        if let Ok(notes) = design.emit("simai", &[], &mut file) {
            let list = link_list::LinkList::simai(std::str::from_utf8(&file).unwrap());
            let warned = notes.to_string().contains("AS_PXN_ENABLE");
            assert_eq!((list.endpoints, list.is_routable()), (endpoints, !warned));
            (built, relayed) = (built + 1, relayed + u32::from(warned));
        }
    }
    assert!(built > 100 && cut_off > 30 && relayed > 5, "{built} {cut_off} {relayed}");
}
