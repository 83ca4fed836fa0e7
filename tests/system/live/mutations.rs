//! A draft loses nothing: take one element out of a real file, or alter it, and the draft changes.

use std::ops::Range;

use roxmltree::{Document, Node, ParsingOptions};

use crate::support::Sandbox;
use crate::support::paths::shared;

/// A part of a file, and what takes its place.
struct Edit {
    range: Range<usize>,
    text: String,
}

fn removal(element: Node) -> Edit {
    Edit { range: element.range(), text: String::new() }
}

fn alteration(element: Node, attribute: &str, value: &str) -> Option<Edit> {
    let old = element.attribute_node(attribute).filter(|old| old.value() != value)?;
    Some(Edit { range: old.range_value(), text: value.to_owned() })
}

/// Gives how many there were.
fn assert_each_shows(reader: &str, file: &str, text: &str, edits: Vec<Edit>) -> usize {
    let sandbox = Sandbox::new();
    let draft = |text: &str| sandbox.write("file", text).topoc(&format!("import {reader} file"));
    let whole = draft(text).ok().stdout;
    for edit in &edits {
        let mut edited = text.to_owned();
        edited.replace_range(edit.range.clone(), &edit.text);
        let run = draft(&edited);
        let line = text[..edit.range.start].lines().count();
        assert!([Some(0), Some(2)].contains(&run.status), "{run}");
        assert_ne!(run.stdout, whole, "{file}:{line} with {:?}", edit.text);
    }
    edits.len()
}

fn in_xml(reader: &str, file: &str, edits_of: impl Fn(Node) -> Vec<Option<Edit>>) -> usize {
    let text = std::fs::read_to_string(shared(file)).unwrap();
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options).unwrap();
    let edits = document.descendants().flat_map(edits_of).flatten().collect();
    assert_each_shows(reader, file, &text, edits)
}

#[test]
fn in_the_files_of_nccl_and_rccl() {
    let edits = |element: Node| {
        let is_device = !element.children().any(|child| child.has_tag_name("pci"));
        let is_on_pci = element.ancestors().any(|above| above.has_tag_name("pci"));
        let has_a_link = element.attribute("link_width").is_some_and(|lanes| lanes != "0");
        let mut edits = match element.tag_name().name() {
            "cpu" => vec![alteration(element, "numaid", "9")],
            "pci" if is_device => vec![
                alteration(element, "busid", "0009:09:09.0"),
                alteration(element, "class", "0x010802"),
                alteration(element, "device", "0x9999"),
            ],
            "net" if is_on_pci => {
                vec![alteration(element, "name", "mlx5_99"), alteration(element, "speed", "25000")]
            }
            // A link of a GPU to itself is left out, with a comment.
            "nvlink" | "xgmi" if element.attribute("count") != Some("12") => {
                vec![alteration(element, "count", "2")]
            }
            "pci" | "net" | "nvlink" => Vec::new(),
            _ => return Vec::new(),
        };
        // Its `gpu` or `nic` tells the class again.
        if element.has_tag_name("pci") && is_device && element.first_element_child().is_some() {
            edits.remove(1);
        }
        if element.has_tag_name("pci") && has_a_link {
            edits.push(alteration(element, "link_width", "1"));
        }
        edits.push(Some(removal(element)));
        edits
    };
    let files = ["aws-g5.48xl", "aws-p4d-24xl", "azure-ncv4", "azure-ndv4", "azure-ndv5"];
    let files = files.into_iter().chain(["oci-H100-topology"]);
    let files = files.map(|name| format!("data/nccl-xml/{name}.xml"));
    for file in files.chain(["cases/rccl-xgmi-dropped/topo.xml".to_owned()]) {
        assert!(in_xml("nccl", &file, edits) >= 10, "{file}");
    }
}

#[test]
fn in_dumps_of_hwloc() {
    let edits = |element: Node| {
        let class = element.attribute("pci_type").unwrap_or_default();
        let is_nic = class.starts_with("02");
        let is_gpu = class.starts_with("0302") || class.starts_with("0380");
        let is_first = element.attribute("os_index") == Some("0");
        match element.attribute("type") {
            Some("PCIDev") if is_nic || is_gpu => vec![Some(removal(element))],
            Some("Core" | "Package") if is_first => vec![Some(removal(element))],
            Some("NUMANode") if is_first => vec![alteration(element, "local_memory", "1073741824")],
            // It follows from the links.
            _ if element.attribute("name") == Some("XGMIHops") => Vec::new(),
            _ if element.has_tag_name("distances2") => vec![Some(removal(element))],
            _ if element.attribute("name") == Some("Port1State") => {
                let is_active = element.attribute("value") == Some("4");
                vec![alteration(element, "value", if is_active { "1" } else { "4" })]
            }
            _ => Vec::new(),
        }
    };
    for name in ["dgx2", "power8-p100", "tioga-mi250x", "g4dn-t4", "corona-mi50", "turin-h200"] {
        assert!(in_xml("hwloc", &format!("data/hwloc/{name}.xml"), edits) >= 5, "{name}");
    }
}

#[test]
fn in_a_matrix_of_nvidia_smi() {
    let file = "cases/smi-lost-tabs/whole.txt";
    let text = std::fs::read_to_string(shared(file)).unwrap();
    let legend = text.find("Legend:").unwrap()..text.find("NIC Legend:").unwrap();
    let mut edits = Vec::new();
    for (old, new) in [
        ("NV12", "NV6"),
        ("NV18", "NV6"),
        ("NV4", "SYS"),
        ("PIX", "SYS"),
        ("PXB", "SYS"),
        ("mlx5_", "mlx4_"),
    ] {
        for (start, _) in text.match_indices(old).filter(|(start, _)| !legend.contains(start)) {
            edits.push(Edit { range: start..start + old.len(), text: new.to_owned() });
        }
    }
    assert!(assert_each_shows("nvidia-smi", file, &text, edits) >= 8);
}
