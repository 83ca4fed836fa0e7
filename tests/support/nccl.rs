//! A reader of NCCL's topology files that is as strict as NCCL's own, and shares no code with topoc.

use std::collections::BTreeMap;

const SPEEDS: [&str; 6] = ["2.5", "5.0", "8.0", "16.0", "32.0", "64.0"];

/// The path of each `pci` element with no other inside, such as `0/ffff:ff:01.0/0000:10:00.0`.
pub fn device_paths(text: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(text).unwrap();
    let is_pci = |node: &roxmltree::Node| node.has_tag_name("pci");
    let path = |device: roxmltree::Node| {
        let ids = device.ancestors().filter_map(|n| n.attribute("busid").or(n.attribute("numaid")));
        ids.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("/")
    };
    let devices =
        document.descendants().filter(is_pci).filter(|n| !n.children().any(|c| is_pci(&c)));
    let mut paths: Vec<_> = devices.map(path).collect();
    paths.sort();
    paths
}

/// Panics at whatever NCCL would refuse or misread.
pub fn read_strictly(text: &str) {
    let (mut rest, mut open, mut elements) = (text, Vec::new(), 0);
    loop {
        rest = rest.trim_start_matches([' ', '\n', '\r']);
        if let Some(comment) = rest.strip_prefix("<!--") {
            rest = comment.split_once("-->").unwrap().1;
            continue;
        }
        let Some((tag, after)) = rest.split_once('>') else { break };
        rest = after;
        let tag = tag.strip_prefix('<').unwrap_or_else(|| panic!("text before a tag: {tag:?}"));
        assert!(!tag.contains(['\t', '\n', '&']), "{tag:?}");
        if let Some(name) = tag.strip_prefix('/') {
            assert_eq!(open.pop(), Some(name));
            continue;
        }
        let (name, attributes) = tag.trim_end_matches('/').split_once(' ').unwrap();
        let pairs =
            attributes.trim_end_matches('"').split("\" ").map(|a| a.split_once("=\"").unwrap());
        check_element(open.last().copied(), name, &pairs.collect());
        elements += 1;
        open.extend((!tag.ends_with('/')).then_some(name));
    }
    assert!(rest.is_empty() && open.is_empty() && (1..=256).contains(&elements));
}

fn check_element(parent: Option<&str>, name: &str, attributes: &BTreeMap<&str, &str>) {
    assert!(attributes.len() <= 16 && attributes.values().all(|value| value.len() < 254));
    match (parent, name) {
        (None, "system") => assert_eq!(attributes["version"], "1"),
        (Some("system"), "cpu") => assert!(attributes["numaid"].parse::<u32>().is_ok()),
        (Some("cpu" | "pci"), "pci") => {
            let id = attributes["busid"];
            let form = id.replace(|c| "0123456789abcdef".contains(c), "h");
            assert_eq!(form, "hhhh:hh:hh.h", "{id}");
            // The host cannot complete an invented bridge.
            if id.starts_with("ffff") {
                assert_eq!(attributes["class"], "0x060400");
                assert!(
                    attributes.contains_key("link_speed") && attributes.contains_key("link_width")
                );
            }
            if let Some(speed) = attributes.get("link_speed") {
                assert!(SPEEDS.contains(&speed.strip_suffix(" GT/s PCIe").unwrap()), "{speed}");
            }
        }
        other => panic!("{other:?}"),
    }
}
