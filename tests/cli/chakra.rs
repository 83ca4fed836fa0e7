//! A user's Chakra traces, as cases. The traces are written and read here without topoc's code.

use std::collections::BTreeMap;

use crate::support::Sandbox;

const COMPUTE: u64 = 4;
const SEND: u64 = 5;
const RECEIVE: u64 = 6;
const COLLECTIVE: u64 = 7;
const ALL_REDUCE: u64 = 0;
const ALL_TO_ALL: u64 = 6;

#[derive(Clone, Debug, Default, PartialEq)]
struct Node {
    id: u64,
    kind: u64,
    after: Vec<u64>,
    microseconds: u64,
    inputs: String,
    numbers: BTreeMap<String, u64>,
    group: String,
    involved: Vec<u8>,
}

fn node(id: u64, kind: u64, after: &[u64], numbers: &[(&str, u64)]) -> Node {
    let numbers = numbers.iter().map(|&(name, number)| (name.to_owned(), number)).collect();
    Node { id, kind, after: after.to_vec(), numbers, ..Node::default() }
}

fn all_reduce(id: u64, after: &[u64], bytes: u64, group: impl ToString) -> Node {
    let numbers = [("comm_type", ALL_REDUCE), ("comm_size", bytes)];
    Node { group: group.to_string(), ..node(id, COLLECTIVE, after, &numbers) }
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn number_field(tag: u64, number: u64) -> Vec<u8> {
    [varint(tag << 3), varint(number)].concat()
}

fn bytes_field(tag: u64, bytes: &[u8]) -> Vec<u8> {
    [varint(tag << 3 | 2), varint(bytes.len() as u64), bytes.to_vec()].concat()
}

fn encode(nodes: &[Node]) -> Vec<u8> {
    let attribute = |name: &str, value: Vec<u8>| {
        bytes_field(10, &[bytes_field(1, name.as_bytes()), value].concat())
    };
    let mut file = vec![0];
    for node in nodes {
        let mut bytes = [number_field(1, node.id), number_field(3, node.kind)].concat();
        bytes.extend(node.after.iter().flat_map(|&id| number_field(5, id)));
        bytes.extend(number_field(7, node.microseconds));
        bytes.extend(bytes_field(8, &bytes_field(1, node.inputs.as_bytes())));
        for (name, &number) in &node.numbers {
            bytes.extend(attribute(name, number_field(9, number)));
        }
        bytes.extend(attribute("pg_name", bytes_field(29, node.group.as_bytes())));
        bytes.extend(attribute("involved_dim", bytes_field(28, &bytes_field(1, &node.involved))));
        file.extend([varint(bytes.len() as u64), bytes].concat());
    }
    file
}

fn take_varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    let digits = bytes.split_off(..length).unwrap();
    digits.iter().rev().fold(0, |number, digit| number << 7 | u64::from(digit & 0x7f))
}

fn take_message<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = take_varint(bytes) as usize;
    bytes.split_off(..length).unwrap()
}

fn decode_attribute(mut bytes: &[u8], node: &mut Node) {
    take_varint(&mut bytes);
    let name = String::from_utf8(take_message(&mut bytes).to_vec()).unwrap();
    match take_varint(&mut bytes) >> 3 {
        28 => node.involved = take_message(&mut bytes)[2..].to_vec(),
        29 => node.group = String::from_utf8(take_message(&mut bytes).to_vec()).unwrap(),
        _ => _ = node.numbers.insert(name, take_varint(&mut bytes)),
    }
}

fn decode(mut file: &[u8]) -> Vec<Node> {
    take_message(&mut file);
    let mut nodes = Vec::new();
    while !file.is_empty() {
        let (mut bytes, mut node) = (take_message(&mut file), Node::default());
        while !bytes.is_empty() {
            match take_varint(&mut bytes) >> 3 {
                1 => node.id = take_varint(&mut bytes),
                2 => _ = take_message(&mut bytes),
                3 => node.kind = take_varint(&mut bytes),
                5 => {
                    let mut ids = take_message(&mut bytes);
                    while !ids.is_empty() {
                        node.after.push(take_varint(&mut ids));
                    }
                }
                7 => node.microseconds = take_varint(&mut bytes),
                10 => decode_attribute(take_message(&mut bytes), &mut node),
                tag => panic!("field {tag}"),
            }
        }
        nodes.push(node);
    }
    nodes
}

/// 16 GPUs in servers of 4, with one server on each leaf.
fn with_traces(groups: &str, trace_of: impl Fn(u64) -> Vec<Node>) -> Sandbox {
    let sandbox = Sandbox::with(
        r#"param over 1
        accelerator a
        system s { accelerators a count=4; scale-up switched speed="2400G" latency="25ns"; nics count=4 speed="400G"; }
        cluster c { hosts s count=4; fabric f clos latency="500ns" { tier leaf down=4 oversubscription="over"; tier spine count="4 / over"; }; }"#,
    );
    for rank in 0..16 {
        sandbox.write(&format!("job.{rank}.et"), encode(&trace_of(rank)));
    }
    sandbox.write("job.json", groups);
    sandbox
}

/// As STAGE numbers them: pairs of neighbours are data-parallel, and the even and the odd ranks are
/// tensor-parallel.
fn stage(trace_of: impl Fn(u64, Vec<Node>) -> Vec<Node>) -> Sandbox {
    let mut groups = BTreeMap::<_, Vec<u64>>::new();
    for rank in 0..16 {
        groups.entry(1 + rank / 2).or_default().push(rank);
        groups.entry(9 + rank % 2).or_default().push(rank);
    }
    with_traces(&serde_json::to_string(&groups).unwrap(), |rank| {
        let nodes = vec![
            node(1, COMPUTE, &[], &[("num_ops", 5_000_000), ("tensor_size", 100)]),
            all_reduce(2, &[1], 1 << 20, 9 + rank % 2),
            all_reduce(3, &[1], 1 << 10, 1 + rank / 2),
        ];
        trace_of(rank, nodes)
    })
}

const NS3: &str = "build --workload-file job --emit astra-ns3";
const ANALYTICAL: &str = "build --workload-file job --emit astra-analytical";

fn written(sandbox: &Sandbox, archive: &str, rank: u32) -> Vec<Node> {
    sandbox.shell(&format!("tar -xmf build/{archive}-traces.tar")).ok();
    decode(&std::fs::read(sandbox.path(&format!("traces/workload.{rank}.et"))).unwrap())
}

fn analytical_list(sandbox: &Sandbox, key: &str) -> Vec<String> {
    let network = sandbox.read("build/astra-network.yml");
    let lines = network.lines().skip_while(|line| !line.starts_with(key)).skip(1);
    lines.map_while(|line| Some(line.trim().strip_prefix("- ")?.to_owned())).collect()
}

#[test]
fn groups_become_dimensions_and_so_pay_for_the_fabric() {
    let sandbox = stage(|_, nodes| nodes);
    let before = std::fs::read(sandbox.path("job.5.et")).unwrap();
    let rates = [1, 4].map(|over| {
        sandbox.topoc(&format!("{ANALYTICAL} --set over={over} --option algorithm=ring")).ok();
        analytical_list(&sandbox, "bandwidth")[2].parse::<f64>().unwrap()
    });
    assert!((rates[0] / rates[1] - 4.0).abs() < 1e-4, "{rates:?}");
    assert_eq!(analytical_list(&sandbox, "npus_count"), ["2", "2", "4"]);
    sandbox.topoc(NS3).ok().says("rank-order=traffic").says("tflops=");
    for archive in ["astra", "ns3"] {
        let nodes = written(&sandbox, archive, 5);
        assert_eq!((&nodes[1].involved, &nodes[2].involved), (&vec![0, 1, 1], &vec![1, 0, 0]));
        assert_eq!((nodes[1].numbers["comm_size"], &*nodes[1].group), (1 << 20, ""));
        // Both are ready at once, and every rank starts the same one.
        assert_eq!(nodes[2].after, [1, 2]);
    }
    assert_eq!(std::fs::read(sandbox.path("job.5.et")).unwrap(), before);
    sandbox.topoc("build --workload-file job --emit simai").exits(1).says("no Chakra traces");
    for path in ["job.0.et", "."] {
        sandbox.topoc(&format!("build --workload-file {path} --emit astra-ns3 --check")).ok();
    }
}

#[test]
fn by_traffic_the_busiest_groups_are_neighbours() {
    let sandbox = stage(|rank, mut nodes| {
        nodes[0].microseconds = 100 + rank;
        nodes
    });
    sandbox.topoc(&format!("{NS3} --option rank-order=traffic")).ok().says("0, 2, 4, 6, 8");
    assert_eq!(written(&sandbox, "ns3", 3)[0].microseconds, 106);
    let nodes = written(&sandbox, "ns3", 9);
    assert_eq!((nodes[0].microseconds, &nodes[1].involved), (103, &vec![1, 1, 0]));
}

#[test]
fn a_rate_times_the_counted_operations() {
    let sandbox = stage(|_, nodes| nodes);
    let run = sandbox.topoc(&format!("{NS3} --option tflops=989")).ok();
    assert!(!run.stderr.contains("computing takes none"));
    let system = sandbox.read_json("build/ns3-system.json");
    assert!(system["roofline-enabled"] == 1 && system["peak-perf"] == 989);
    assert_eq!(written(&sandbox, "ns3", 0)[0].numbers["num_ops"], 5_000_000);
    sandbox.topoc("build --emit astra-ns3 --option tflops=989").exits(1).says("Chakra traces");
}

fn two_stages() -> Sandbox {
    with_traces("{}", |rank| {
        let (kind, peer) = if rank < 8 {
            (SEND, ("comm_dst", rank + 8))
        } else {
            (RECEIVE, ("comm_src", rank - 8))
        };
        Vec::from([1, 2].map(|id| node(id, kind, &[], &[peer, ("comm_size", 1000 * id)])))
    })
}

#[test]
fn a_message_has_a_tag_of_its_own_and_the_whole_rate() {
    let sandbox = two_stages();
    sandbox.topoc(ANALYTICAL).ok();
    assert_eq!(analytical_list(&sandbox, "topology").last().unwrap(), "Switch");
    let tags = |rank| {
        Vec::from_iter(written(&sandbox, "astra", rank).iter().map(|node| node.numbers["comm_tag"]))
    };
    assert!(tags(3) == tags(11) && tags(3)[0] != tags(3)[1]);
}

#[test]
fn a_message_that_leaves_its_host_from_another_seat_pays_for_the_fabric() {
    let sandbox = with_traces("{}", |rank| {
        let size = ("comm_size", 1000);
        let mut nodes = vec![node(0, COMPUTE, &[], &[])];
        nodes.extend((rank > 0).then(|| node(1, RECEIVE, &[], &[("comm_src", rank - 1), size])));
        nodes.extend((rank < 15).then(|| node(2, SEND, &[], &[("comm_dst", rank + 1), size])));
        nodes
    });
    sandbox.topoc(ANALYTICAL).ok();
    let nodes = written(&sandbox, "astra", 3);
    // It pays for NVLink, which is six times as fast as a NIC.
    assert_eq!([nodes[1].numbers["comm_size"], nodes[2].numbers["comm_size"]], [1000, 6000]);
}

#[test]
fn the_analytical_back_end_refuses_a_rank_that_many_send_to() {
    let sandbox = with_traces("{}", |rank| {
        let message = |kind, end, peer| node(peer, kind, &[], &[(end, peer), ("comm_size", 8)]);
        match rank {
            0 => (1..16).map(|peer| message(RECEIVE, "comm_src", peer)).collect(),
            _ => vec![message(SEND, "comm_dst", 0)],
        }
    });
    sandbox.topoc(ANALYTICAL).exits(1).says("rank 0 receives from 15 others");
    sandbox.topoc(NS3).ok();
}

#[test]
fn heavy_messages_count_in_the_order_of_ranks() {
    let groups =
        serde_json::json!({"1": [0, 2, 4, 6, 8, 10, 12, 14], "2": [1, 3, 5, 7, 9, 11, 13, 15]});
    let sandbox = with_traces(&groups.to_string(), |rank| {
        let (kind, end) = if rank % 2 == 0 { (SEND, "comm_dst") } else { (RECEIVE, "comm_src") };
        let message = node(1, kind, &[], &[(end, rank ^ 1), ("comm_size", 1 << 30)]);
        vec![message, all_reduce(2, &[1], 1024, 1 + rank % 2)]
    });
    assert!(!sandbox.topoc(NS3).ok().stderr.contains("rank-order"));
    sandbox.topoc(&format!("{NS3} --option rank-order=traffic --check")).ok();
}

#[test]
fn a_small_collective_leaves_a_large_one_its_chunks() {
    let groups =
        r#"{"1": [0, 1, 2, 3], "2": [4, 5, 6, 7], "3": [8, 9, 10, 11], "4": [12, 13, 14, 15]}"#;
    let sandbox = with_traces(groups, |rank| {
        vec![all_reduce(1, &[], 1 << 30, ""), all_reduce(2, &[1], 8, 1 + rank / 4)]
    });
    sandbox.topoc(ANALYTICAL).ok().says("the 16 chunks of the largest").says("without `pg_name`");
    assert_eq!(sandbox.read_json("build/astra-system.json")["preferred-dataset-splits"], 16);
}

#[test]
fn under_the_roofline_each_node_keeps_its_processor_and_takes_some_time() {
    let sandbox = with_traces("{}", |_| {
        let measured = |node| Node { microseconds: 7, ..node };
        vec![
            node(1, COMPUTE, &[], &[("num_ops", 1), ("tensor_size", 50)]),
            measured(node(2, COMPUTE, &[], &[])),
            measured(node(3, COLLECTIVE, &[], &[("comm_type", 5), ("comm_size", 8)])),
            node(4, COLLECTIVE, &[], &[("comm_type", 9)]),
        ]
    });
    sandbox.topoc(&format!("{NS3} --option tflops=100")).ok().says("memory-bandwidth=");
    let nodes = written(&sandbox, "ns3", 0);
    assert!(nodes.iter().all(|node| node.numbers["is_cpu_op"] == 0));
    // 100 TFLOPS are 100,000 operations in a nanosecond.
    assert_eq!([nodes[0].numbers["num_ops"], nodes[1].numbers["num_ops"]], [200_000, 700_000_000]);
    assert_eq!((nodes[2].kind, nodes[2].microseconds), (COLLECTIVE, 7));
    assert_eq!(nodes[3].numbers["comm_type"], ALL_REDUCE);
}

#[test]
fn groups_that_are_no_dimensions_are_listed_for_ns3_and_refused_elsewhere() {
    let sandbox = with_traces(r#"{"tp": [0, 1, 5], "rest": [2, 3, 4]}"#, |rank| match rank {
        0 | 1 | 5 => vec![all_reduce(0, &[], 4096, "tp")],
        2..=4 => vec![all_reduce(0, &[], 4096, "rest")],
        _ => vec![node(0, COMPUTE, &[], &[])],
    });
    sandbox.topoc(ANALYTICAL).exits(1).says("never pay for the fabric").says("astra-ns3");
    sandbox.topoc(NS3).ok();
    let groups = sandbox.read_json("build/ns3-groups.json");
    assert_eq!(groups[&written(&sandbox, "ns3", 5)[0].group], serde_json::json!([0, 1, 5]));
}

#[test]
fn pytorchs_groups_come_from_its_metadata() {
    let sandbox = with_traces("{}", |rank| {
        let members = Vec::from_iter(rank / 4 * 4..rank / 4 * 4 + 4);
        let name = 1 + rank / 4;
        let inputs = format!(r#"['[{{"pg_name": "{name}", "ranks": {members:?}}}]']"#);
        let sizes = [("comm_type", ALL_TO_ALL), ("comm_size", 4000 + 4 * rank)];
        let uneven = Node { group: name.to_string(), ..node(2, COLLECTIVE, &[1], &sizes) };
        vec![Node { inputs, ..node(1, 1, &[], &[]) }, uneven]
    });
    sandbox.topoc(NS3).ok().says("uneven all-to-all");
    let all_to_all = &written(&sandbox, "ns3", 4)[1];
    assert_eq!((&all_to_all.involved, all_to_all.numbers["comm_size"]), (&vec![1, 0], 4028));
}

#[test]
fn traces_that_cannot_finish_are_refused_with_the_cause() {
    type Change = fn(&mut Vec<Node>);
    let changes: [(Change, &str); 11] = [
        (|nodes| _ = nodes[0].numbers.insert("num_ops".into(), u64::MAX), "number for `num_ops`"),
        (|nodes| nodes.truncate(2), "job.7.et, which has only 0 collectives"),
        (|nodes| nodes.clear(), "job.7.et: it has no nodes"),
        (|nodes| nodes[0].after = vec![3], "in a circle"),
        (|nodes| nodes[2].after = vec![9], "waits for node 9"),
        (|nodes| nodes[2].id = 2, "the id of an earlier one"),
        (|nodes| nodes[1] = all_reduce(2, &[], 8, 10), "has all-reduce of 8 bytes"),
        (|nodes| nodes[1].group = "9".into(), "which rank 7 is not in"),
        (|nodes| nodes[1].group = "77".into(), "list them in job.json"),
        (|nodes| _ = nodes[1].numbers.insert("comm_type".into(), 3), "`comm_type` 3"),
        (
            |nodes| nodes.push(node(4, SEND, &[], &[("comm_dst", 1), ("comm_size", 1)])),
            "0 messages",
        ),
    ];
    for (change, cause) in changes {
        let sandbox = stage(|rank, mut nodes| {
            if rank == 7 {
                change(&mut nodes);
            }
            nodes
        });
        sandbox.topoc(NS3).exits(2).says(cause);
        assert_eq!(sandbox.list("build"), [""; 0]);
    }
}

#[test]
fn a_set_that_is_not_whole_is_refused_with_the_cause() {
    for (damage, cause) in [
        ("truncate -s -3 job.2.et", "job.2.et: from byte"),
        ("gzip -c job.0.et > job.1.et", "unpack it"),
        ("echo '{\"schema\": \"1.0.1\"}' > job.0.et", "chakra_converter"),
        ("truncate -s 65M job.9.et", "larger than 64 MiB"),
        ("rm job.3.et", "job.3.et is missing"),
        ("rm job.15.et", "has rank 15, and the last trace is of rank 14"),
        ("rm job.json", "list them in job.json"),
        ("echo '{\"1\": [0, 1], \"1\": [2, 3]}' > job.json", "listed twice"),
        (
            "sed -i 's/s count=4; fabric/s count=2; fabric/' cluster.kdl",
            "of 16 ranks, and the cluster has 8",
        ),
    ] {
        let sandbox = stage(|_, nodes| nodes);
        sandbox.shell(damage).ok();
        let run = sandbox.topoc(NS3).says(cause);
        assert!(matches!(run.status, Some(1 | 2)) && sandbox.list("build").is_empty());
    }
}

#[test]
fn a_trace_that_is_cut_off_anywhere_is_refused() {
    let sandbox = stage(|_, nodes| nodes);
    let whole = std::fs::read(sandbox.path("job.0.et")).unwrap();
    for length in (0..whole.len()).step_by(7) {
        sandbox.write("job.0.et", &whole[..length]).topoc(NS3).exits(2).says("job.0.et");
    }
}

#[test]
fn a_declared_send_and_a_part_of_the_cluster_get_a_trace_for_each_rank() {
    let sandbox = with_traces("{}", |_| Vec::new());
    let workload = r#"workload w hosts="host[1-3]" {
        send size="1MB" stride=4 repeat=2
        all-reduce size="4MB" group=4
    }"#;
    sandbox.write("cluster.kdl", format!("{}\n{workload}", sandbox.read("cluster.kdl")));
    for (output, archive) in [("astra-analytical", "astra"), ("astra-ns3", "ns3")] {
        sandbox.topoc(&format!("build --emit {output}")).ok();
        let idle = written(&sandbox, archive, 2);
        assert_eq!(Vec::from_iter(idle.iter().map(|node| node.kind)), [COMPUTE]);

        // Endpoint 13 is in the last stage, so it sends to the first.
        let last = written(&sandbox, archive, 13);
        let kinds = Vec::from_iter(last.iter().map(|node| node.kind));
        assert_eq!(kinds, [RECEIVE, SEND, RECEIVE, SEND, COLLECTIVE]);
        assert_eq!([last[0].numbers["comm_src"], last[1].numbers["comm_dst"]], [9, 5]);
        assert_eq!(last[1].numbers["comm_size"], 1_000_000);
        assert_eq!(
            [&last[1].after[..], &last[3].after, &last[4].after],
            [&[][..], &[0, 1], &[2, 3]]
        );
        let first = written(&sandbox, archive, 5);
        assert_eq!(first[2].numbers["comm_tag"], last[3].numbers["comm_tag"]);
        assert_ne!(first[0].numbers["comm_tag"], last[3].numbers["comm_tag"]);
    }
}
