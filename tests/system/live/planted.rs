//! Each fault that a real dump can hold, planted alone, gives its finding and no other.

use std::collections::BTreeSet;

use roxmltree::{Document, Node};
use serde_json::Value;

use super::dumps::{DUMPS, imported};
use crate::support::Sandbox;

struct Fault {
    kind: &'static str,
    code: &'static str,
    /// What the finding must name.
    culprit: String,
    xml: String,
}

/// A dump, with the draft that says which of its devices count.
struct Dump<'a> {
    text: &'a str,
    document: Document<'a>,
    draft: String,
    faults: Vec<Fault>,
}

fn objects<'a, 'x>(top: Node<'a, 'x>, kind: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    top.descendants()
        .filter(move |node| node.attribute("type") == Some(kind) && node.has_tag_name("object"))
}

fn info<'a, 'x>(top: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    top.descendants()
        .filter(move |node| node.has_tag_name("info") && node.attribute("name") == Some(name))
}

fn has_class(device: Node, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| device.attribute("pci_type").unwrap().starts_with(prefix))
}

fn domain<'a>(device: Node<'a, '_>) -> Option<&'a str> {
    device.ancestors().find_map(|node| node.attribute("nodeset"))
}

/// The text with each of the ranges replaced.
fn edited(text: &str, mut edits: Vec<(std::ops::Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut text = text.to_owned();
    edits.into_iter().for_each(|(range, new)| text.replace_range(range, &new));
    text
}

fn set(node: Node, attribute: &str, value: impl ToString) -> (std::ops::Range<usize>, String) {
    (node.attribute_node(attribute).unwrap().range_value(), value.to_string())
}

impl Dump<'_> {
    fn plant_all(&mut self) {
        let (text, root, draft) = (self.text, self.document.root(), &self.draft);
        let mut plant = |kind, code, culprit: &str, edits: Vec<_>| {
            if !edits.is_empty() {
                self.faults.push(Fault {
                    kind,
                    code,
                    culprit: culprit.to_owned(),
                    xml: edited(text, edits),
                });
            }
        };
        let is_gpu =
            |device: &Node| has_class(*device, &["0302 [10de", "0300 [10de", "0380 [1002"]);
        let gpus: Vec<_> = objects(root, "PCIDev").filter(is_gpu).collect();
        let fabric = draft.split("/- nics").next().unwrap().split("// Left out").next().unwrap();
        let is_declared = |device: &Node| {
            let id = &device.attribute("pci_type").unwrap()[6..15];
            has_class(*device, &["02", "0c06"])
                && fabric.contains(id)
                && info(*device, "Port1State").all(|state| state.attribute("value") == Some("4"))
        };
        let nics: Vec<_> = objects(root, "PCIDev").filter(is_declared).collect();

        for (devices, [missing, model]) in
            [(&gpus, ["accelerators", "accelerator-model"]), (&nics, ["nics", "nic-model"])]
        {
            for &device in devices {
                let address = device.attribute("pci_busid").unwrap();
                plant("missing", missing, &address[5..7], vec![(device.range(), String::new())]);
                let id = device.attribute("pci_type").unwrap();
                // Slingshot is told by its id, which also gives it its name.
                let other = (!id.contains("17db"))
                    .then(|| set(device, "pci_type", format!("{}0001{}", &id[..11], &id[15..])));
                plant("another model", model, address, Vec::from_iter(other));
                if let Some(far) = devices.iter().find(|other| domain(**other) != domain(device)) {
                    let arrival = far.range().end..far.range().end;
                    let edits = vec![
                        (device.range(), String::new()),
                        (arrival, text[device.range()].to_owned()),
                    ];
                    plant("moved", "locality", address, edits);
                }
            }
        }
        let is_managed = |os_device: Node| {
            ["nvml", "rsmi"]
                .iter()
                .any(|stem| os_device.attribute("name").unwrap().starts_with(stem))
        };
        for &gpu in &gpus {
            let address = gpu.attribute("pci_busid").unwrap();
            let names = || objects(gpu, "OSDev");
            if names().any(is_managed) {
                let lost = names().map(|os_device| (os_device.range(), String::new()));
                plant("lost by its driver", "accelerator-health", address, lost.collect());
            }
            if draft.contains(" model=") {
                let renamed = info(gpu, "GPUModel").map(|model| set(model, "value", "Tesla K80"));
                plant("renamed", "accelerator-model", address, renamed.collect());
            }
            let sizes = ["CUDAGlobalMemorySize", "OpenCLGlobalMemorySize", "RSMIVRAMSize"]
                .into_iter()
                .flat_map(|key| info(gpu, key));
            plant(
                "less memory",
                "accelerator-model",
                address,
                sizes.map(|size| set(size, "value", 8 << 20)).collect(),
            );
            let second =
                names().find(|os_device| os_device.attribute("name").unwrap().starts_with("rsmi"));
            let second = second.map(|os_device| {
                (
                    os_device.range().end..os_device.range().end,
                    r#"<object type="OSDev" name="rsmi99"/>"#.to_owned(),
                )
            });
            plant("partitioned", "partitions", address, Vec::from_iter(second));
        }
        for &nic in &nics {
            let address = nic.attribute("pci_busid").unwrap();
            plant(
                "port down",
                "nic-ports",
                address,
                info(nic, "Port1State").map(|state| set(state, "value", 1)).collect(),
            );
            if fabric.contains("pcie-speed") {
                plant("slow link", "pcie-link", address, vec![set(nic, "pci_link_speed", 1)]);
                let bridge = nic
                    .ancestors()
                    .filter(|ancestor| ancestor.has_attribute("pci_link_speed"))
                    .skip(2)
                    .last();
                plant(
                    "slow uplink",
                    "pcie-link",
                    address,
                    Vec::from_iter(bridge.map(|bridge| set(bridge, "pci_link_speed", 1))),
                );
            }
            if has_class(nic, &["0207"]) {
                let class = set(
                    nic,
                    "pci_type",
                    nic.attribute("pci_type").unwrap().replacen("0207", "0200", 1),
                );
                let edits = info(nic, "Address")
                    .map(|mac| set(mac, "value", "00:00:00:00:00:01"))
                    .chain([class]);
                plant("in Ethernet mode", "nic-ports", address, edits.collect());
            }
        }

        if draft.contains("memory \"") {
            let nodes = objects(root, "NUMANode")
                .filter(|numa_node| numa_node.has_attribute("local_memory"));
            let halved = |numa_node: Node| {
                set(
                    numa_node,
                    "local_memory",
                    numa_node.attribute("local_memory").unwrap().parse::<u64>().unwrap() / 2,
                )
            };
            plant("lost memory", "memory", "memory", nodes.map(halved).collect());
        }
        if !draft.contains("lower bounds")
            && let Some(core) = objects(root, "Core").last()
        {
            let machine = objects(root, "Machine").next().unwrap();
            let complete =
                (machine.attribute_node("complete_cpuset").unwrap().range(), String::new());
            plant("lost core", "cpu", "cores", vec![(core.range(), String::new()), complete]);
        }
        for (name, code, stated) in [
            ("NUMALatency", "numa-distances", "numa-distances"),
            ("NVLinkBandwidth", "scale-up", "scale-up "),
        ] {
            if !draft.contains(stated) {
                continue;
            }
            let matrix = root.descendants().find(|element| element.attribute("name") == Some(name));
            let values = matrix
                .into_iter()
                .flat_map(|matrix| matrix.children())
                .filter(|child| child.has_tag_name("u64values"));
            // The first value that is off the diagonal and not 0 is lowered.
            let words = values.flat_map(|values| values.text().unwrap().split_whitespace());
            let edit = words.skip(1).find(|word| *word != "0").map(|word| {
                let start = word.as_ptr() as usize - text.as_ptr() as usize;
                (start..start + word.len(), (word.parse::<u32>().unwrap() / 2).to_string())
            });
            plant(name, code, "", Vec::from_iter(edit));
        }
    }
}

fn findings(sandbox: &Sandbox, xml: &str) -> Vec<Value> {
    let run =
        sandbox.write("changed.xml", xml).topoc("verify --hwloc-xml changed.xml --format json");
    run.json()["findings"].as_array().unwrap().clone()
}

#[test]
fn each_planted_fault_gives_its_finding_and_no_other() {
    let (mut kinds, mut wrong, mut planted) = (BTreeSet::new(), Vec::new(), 0);
    for (name, _) in DUMPS {
        let sandbox = imported(name);
        let (text, draft) = (sandbox.read("host.xml"), sandbox.read("cluster.kdl"));
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = Document::parse_with_options(&text, options).unwrap();
        let mut dump = Dump { text: &text, document, draft, faults: Vec::new() };
        dump.plant_all();
        let before = findings(&sandbox, &text);
        for Fault { kind, code, culprit, xml } in dump.faults {
            let mut found = findings(&sandbox, &xml);
            found.retain(|finding| !before.contains(finding));
            // A GPU behind the NIC's switch has that uplink too.
            if kind == "slow uplink" {
                found.retain(|finding| !finding["message"].as_str().unwrap().contains("of GPU"));
            }
            let is_right = |only: &Value| {
                only["status"] == "fail"
                    && only["code"] == format!("verify::{code}")
                    && only["message"].as_str().unwrap().contains(&culprit)
            };
            if !matches!(&found[..], [only] if is_right(only)) {
                let messages: Vec<_> = found
                    .iter()
                    .map(|finding| format!("{} {}", finding["code"], finding["message"]))
                    .collect();
                wrong.push(format!("{name}, {culprit} {kind}: {messages:?}"));
            }
            kinds.insert(kind);
            planted += 1;
        }
    }
    println!("{planted} faults were planted");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(kinds.len(), 15, "{kinds:?}");
}
