//! Simulator cases, read by Google's protobuf and by shellcheck.

use crate::python;
use crate::support::Sandbox;

/// Prints each node of each trace, from the field numbers of Chakra's schema.
const DECODE: &str = r#"
import glob, io
from google.protobuf import descriptor_pb2, message_factory, proto, unknown_fields
Field = descriptor_pb2.FieldDescriptorProto
schema = descriptor_pb2.FileDescriptorProto(name="trace.proto", syntax="proto2")
for name, fields in {
    "Metadata": [("version", 1, "string")],
    "Flags": [("values", 1, "bool*")],
    "Attribute": [("name", 1, "string"), ("number", 9, "int64"), ("flag", 27, "bool"), ("flags", 28, "Flags"), ("text", 29, "string")],
    "Node": [("id", 1, "uint64"), ("name", 2, "string"), ("type", 3, "int32"), ("after", 5, "uint64*"), ("attr", 10, "Attribute*")],
}.items():
    message = schema.message_type.add(name=name)
    for field, number, kind in fields:
        label, kind = Field.LABEL_REPEATED if "*" in kind else Field.LABEL_OPTIONAL, kind.rstrip("*")
        kind = {"type": "TYPE_" + kind.upper()} if kind.islower() else {"type": "TYPE_MESSAGE", "type_name": "." + kind}
        message.field.add(name=field, number=number, label=label, **kind)
classes = message_factory.GetMessages([schema])
for path in sorted(glob.glob("build/*.et")):
    stream = io.BytesIO(open(path, "rb").read())
    assert proto.parse_length_prefixed(classes["Metadata"], stream).version == "0.0.4"
    while (node := proto.parse_length_prefixed(classes["Node"], stream)) is not None:
        assert node.type == 7 and not any(len(unknown_fields.UnknownFieldSet(part)) for part in [node, *node.attr])
        values = {attribute.name: attribute.ListFields()[1][1] for attribute in node.attr}
        assert values.pop("is_cpu_op") is False
        values["involved_dim"] = "".join(str(int(flag)) for flag in values["involved_dim"].values)
        print(path[6:], node.id, list(node.after), *values.values())"#;

fn build(cluster: &str, steps: &str, outputs: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!(
        r#"accelerator a simai=H100
        system s {{ accelerators a count=4; scale-up switched speed="2400G"; nics count=4 speed="400G"; }}
        system chip {{ accelerators a count=1; }}
        cluster c {{ {cluster}; }}
        workload w {{ {steps}; }}"#
    ));
    sandbox.topoc(&format!("build --emit {outputs}")).ok();
    sandbox.shell("shellcheck build/*.sh").ok();
    sandbox
}

const SERVERS: &str = "hosts s count=3; fabric f clos { tier leaf down=12; }";

#[test]
fn steps_are_chained_with_their_dimensions_and_astra_sims_sizes() {
    let steps = "all-reduce size=\"1KB\" group=4 repeat=2; all-gather size=\"12KB\" stride=4; \
        reduce-scatter size=\"3MB\"; all-to-all size=\"6KB\"";
    let nodes = [
        "0 [] 0 1000 10",
        "1 [0] 0 1000 10",
        "2 [1] 2 4000 01",
        "3 [2] 7 3000000 11",
        "4 [3] 6 6000 11",
    ];
    let expected = ["astra", "ns3"]
        .map(|backend| nodes.map(|node| format!("{backend}-trace.et {node}\n")).concat());
    let sandbox = build(SERVERS, steps, "astra-analytical,astra-ns3");
    assert_eq!(python(&sandbox, "tools", DECODE), expected.concat());
}

#[test]
fn a_size_is_rounded_up_to_equal_chunks() {
    let sandbox = build(SERVERS, "all-reduce size=\"3000000001B\"", "astra-analytical,astra-ns3");
    let expected = "astra-trace.et 0 [] 0 3000000016 11\nns3-trace.et 0 [] 0 3000000004 11\n";
    assert_eq!(python(&sandbox, "tools", DECODE), expected);
}

#[test]
fn a_fifth_dimension_takes_part() {
    let torus = "hosts chip count=48; fabric t torus shape=\"2x2x2x2x3\" speed=\"400G\"";
    let sandbox = build(torus, "all-reduce size=\"1MB\"", "simai,astra-analytical");
    assert_eq!(python(&sandbox, "tools", DECODE), "astra-trace.et 0 [] 0 1000000 11111\n");
}

#[test]
fn each_rank_names_the_groups_that_it_is_in() {
    let steps = "all-reduce size=\"1MB\" group=3; all-reduce size=\"1MB\" group=3 stride=2";
    let sandbox = build(SERVERS, steps, "astra-ns3");
    let nodes = python(&sandbox, "tools", DECODE);
    let groups = sandbox.read_json("build/ns3-groups.json");
    let traces = sandbox.read("build/ns3-traces.txt");
    assert_eq!(traces.lines().count(), 12);
    for (rank, trace) in traces.lines().enumerate() {
        let rank_nodes = nodes.lines().filter(|line| line.starts_with(trace));
        let rank_groups: Vec<_> =
            rank_nodes.map(|line| &groups[line.rsplit(' ').next().unwrap()]).collect();
        let (near, far) = (rank / 3 * 3, rank / 6 * 6 + rank % 2);
        assert_eq!(
            serde_json::json!(rank_groups),
            serde_json::json!([[near, near + 1, near + 2], [far, far + 2, far + 4]])
        );
    }
}
