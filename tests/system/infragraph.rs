//! InfraGraph's own loader, against the plan.

use crate::python;
use crate::support::{Sandbox, example};

/// Loads the document, and prints what it holds as sorted lines: endpoints and switches with
/// their NICs and ports folded in, and the rate between each two.
const LOAD: &str = r#"
import collections, yaml
from infragraph.infragraph_service import InfraGraphService
text = open("infragraph.yaml").read()
service, document = InfraGraphService(), yaml.safe_load(text)
service.set_graph(text)
service.annotate_graph(open("infragraph-annotations.json").read())
graph, devices = service.get_networkx_graph(), {d["name"]: d for d in document["devices"]}
declared = {f"{i['name']}.{n}.{c['name']}.{k}" for i in document["instances"] for n in range(i["count"])
            for c in devices[i["device"]]["components"] for k in range(c["count"])}
assert set(graph.nodes) == declared, set(graph.nodes) ^ declared
assert all(graph.nodes[node]["device_type"] in ("host", "switch") for node in graph)
assert all(graph.degree(node) <= 2 for node in graph if ".port." in node), "a port with two cables"

def order(node):
    instance, index, part, nth = node.split(".")
    kind = 0 if part == "xpu" else 1 if part == "cpu" else 2 if part == "switch" else 3
    return kind, [i["name"] for i in document["instances"]].index(instance), int(index), int(nth)
ids = {node: n for n, node in enumerate(sorted((n for n in graph if ".nic." not in n and ".port." not in n), key=order))}
def owner(node):
    return node if node in ids else next(n for n in graph[node] if graph[node][n]["link"] in ("pcie", "internal"))
rates = {link["name"]: link["physical"]["bandwidth"]["gigabits_per_second"] for link in document["links"]}
links = collections.Counter()
for a, b, link in graph.edges(data="link"):
    if link in rates:
        links[tuple(sorted((ids[owner(a)], ids[owner(b)])))] += rates[link]
print(len(ids), sum(".switch." in node for node in graph))
for (a, b), rate in sorted(links.items()):
    print(a, b, round(rate))"#;

fn load(declaration: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with(declaration);
    sandbox.topoc("build -o . --emit infragraph,astra-ns3").ok();
    let loaded = python(&sandbox, "infragraph", LOAD);
    (sandbox, loaded)
}

/// `inside` counts the scale-up switches that are parts of hosts.
fn assert_loads_as_its_link_list(declaration: &str, inside: u32) {
    let (sandbox, loaded) = load(declaration);
    let list = crate::support::link_list::LinkList::ns3(&sandbox.read("ns3-topology.txt"));
    let devices = loaded.split(' ').next().unwrap().parse().unwrap();
    let rates = list.rates_among(devices);
    let links = rates.iter().map(|((a, b), bits)| format!("{a} {b} {}\n", bits / 1_000_000_000));
    assert_eq!(loaded, format!("{devices} {inside}\n{}", links.collect::<String>()));
}

#[test]
fn the_loaded_nodes_and_edges_are_those_of_the_link_list() {
    let small = example("starter").replace("nodes 64", "nodes 4");
    let four_switches = small.replace("speed=\"3600Gbps\"", "links=\"5,4,4,5\" speed=\"25GB/s\"");
    let domains = small.replace("switched", "switched switches=2 links=2 hosts=2");
    let planes = example("hpn")
        .replace("15360", "16")
        .replace("count=60", "count=2")
        .replace("require", "/-require");
    let dragonfly = example("dragonfly")
        .replace("groups 9", "groups 3")
        .replace("512", "8")
        .replace("switches=32 down=16", "switches=4 down=2");
    for (declaration, inside) in [(four_switches, 16), (domains, 0), (planes, 2), (dragonfly, 0)] {
        assert_loads_as_its_link_list(&declaration, inside);
    }
}

#[test]
fn pods_two_levels_and_a_crossed_pairing_load_as_their_link_lists() {
    let with = |system: &str, cluster: &str| {
        format!(
            "accelerator g; system s {{ accelerators g count=2 numa=\"0,1\"; {system}; }}; cluster c {{ {cluster}; }}"
        )
    };
    let nics = "nics count=2 speed=\"400G\" numa=\"1,0\"";
    let pods = "pod p count=3 { hosts s count=2; fabric f clos { tier leaf down=2; tier spine count=2; }; }";
    let two_levels = "scale-up switched switches=2 speed=\"800G\" { between-hosts switched hosts=2 switches=3; }";
    for declaration in [
        with(nics, &format!("{pods}; fabric f clos {{ tier core count=3; }}")),
        with(nics, &format!("{pods}; fabric f dragonfly global-links=3")),
        with(
            &format!("{nics}; {two_levels}"),
            "hosts s count=4; fabric f hyperx shape=\"2x2\" down=2",
        ),
    ] {
        assert_loads_as_its_link_list(&declaration, 0);
    }
}

#[test]
fn direct_links_join_the_accelerators_themselves() {
    let (_, square) = load("use \"std/tpu\"; cluster \"a.b[0]\" { hosts v5p slice=\"2x2x1\"; }");
    assert_eq!(square, "4 0\n0 1 720\n0 2 720\n1 3 720\n2 3 720\n");
    let (_, graph) = load(&example("graph"));
    assert_eq!(graph.lines().count(), 1 + 4 * 16 + 13);
    assert!(graph.contains("\n8 11 400\n") && graph.ends_with("\n34 35 100\n"), "{graph}");
}
