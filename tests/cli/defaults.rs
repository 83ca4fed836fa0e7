//! A default that the reference gives as a plain value is the one that the compiler takes.

use std::collections::BTreeSet;
use std::fs;

use kdl::{KdlDocument, KdlNode};

use crate::support::damage::declarations;
use crate::support::repository;

/// A node of the reference, from a heading such as "`scale-up mesh/ring` in `system`".
struct Section<'a> {
    heading: &'a str,
    keyword: &'a str,
    /// Empty if the keyword has only one.
    kinds: &'a str,
    parent: &'a str,
    /// Each property, with its default as a file would state it.
    defaults: Vec<(&'a str, String)>,
}

fn sections(reference: &str) -> Vec<Section<'_>> {
    let sections = reference.split("\n#").skip(1).map(|text| {
        let heading = text.lines().next().unwrap();
        let mut titles = heading.split('`').skip(1).step_by(2);
        let mut title = || titles.next().map(|title| title.split_once(' ').unwrap_or((title, "")));
        let ((keyword, kinds), parent) = (title().unwrap(), title().unwrap_or_default().0);
        let mut defaults = Vec::from_iter(text.lines().filter_map(default_of_row));
        for (names, home) in text.lines().filter_map(|line| line.split_once(": as for ")) {
            let heading = format!("# {}\n", home.trim_end_matches('.'));
            let there = reference.split_once(&heading).unwrap().1.split("\n#").next().unwrap();
            let rows = there.lines().filter_map(default_of_row);
            defaults.extend(rows.filter(|(name, _)| names.contains(&format!("`{name}=`"))));
        }
        Section { heading, keyword, kinds, parent, defaults }
    });
    sections.collect()
}

/// `None` for a default in words, and for one that is another property's value.
fn default_of_row(row: &str) -> Option<(&str, String)> {
    let (name, rest) = row.strip_prefix("- `")?.split_once("=`")?;
    let (takes, default) = (rest.split_once(':')?.0, rest.split_once(" Default: ")?.1);
    let default = default.strip_suffix('.')?;
    let word = default.trim_matches('`');
    let is_number = word.trim_end_matches(" m").parse::<f64>().is_ok();
    let is_choice = default.starts_with('`') && takes.contains(default);
    match word {
        "#true" | "#false" => Some((name, word.to_owned())),
        _ if word.parse::<u32>().is_ok() => Some((name, word.to_owned())),
        _ => (is_number || is_choice).then(|| (name, format!("\"{word}\""))),
    }
}

fn section_of<'a>(
    sections: &'a [Section<'a>],
    node: &KdlNode,
    parent: &str,
) -> Option<&'a Section<'a>> {
    let arguments = || node.entries().iter().filter(|entry| entry.name().is_none());
    let has = |kind| arguments().any(|entry| entry.value().as_string() == Some(kind));
    let alike = sections.iter().filter(|section| {
        section.keyword == node.name().value()
            && (section.kinds.is_empty() || section.kinds.split('/').any(has))
    });
    // A pod has the nodes of a cluster, and a node that several parents take is listed once.
    alike.min_by_key(|section| section.parent != parent.replace("pod", "cluster"))
}

/// Each node, with the keyword of its parent.
fn all_nodes<'a>(document: &'a KdlDocument, parent: &'a str) -> Vec<(&'a KdlNode, &'a str)> {
    let with_children = |node: &'a KdlNode| {
        let children = node.children().map(|children| all_nodes(children, node.name().value()));
        children.into_iter().flatten().chain([(node, parent)])
    };
    document.nodes().iter().flat_map(with_children).collect()
}

fn outputs(text: &str) -> Result<Vec<Vec<u8>>, topoc::Report> {
    let design = topoc::Compiler::new().compile("file.kdl", text)?;
    let names = ["summary", "cables", "bom", "systems-yaml", "xpk-json", "astra-ns3"];
    let builds = names.iter().filter_map(|name| design.build(&[name], &[]).ok());
    Ok(builds
        .flat_map(|build| Vec::from_iter(build.files().iter().map(topoc::File::to_bytes)))
        .collect())
}

/// The manual's examples are small, and between them have most nodes.
fn samples() -> Vec<String> {
    let pages = ["language", "pods", "hosts", "ordering", "verifying", "simulating", "jobs"];
    let pages =
        pages.map(|page| fs::read_to_string(repository(&format!("docs/{page}.md"))).unwrap());
    let blocks = pages.iter().flat_map(|page| page.split("```kdl\n").skip(1));
    let blocks = blocks.map(|rest| rest.split("```").next().unwrap().to_owned());
    let files = declarations(&["crates/core/presets/tpu.kdl", "crates/core/presets/gke.kdl"])
        .into_iter()
        .map(|(_, text)| text);
    let mut samples = Vec::from_iter(blocks.chain(files));
    // These have thousands of cables.
    samples.retain(|text| !text.contains("alibaba-hpn") && !text.contains("15360"));
    samples
}

#[test]
fn stating_a_default_changes_no_output() {
    let sections = sections(include_str!("../../docs/reference.md"));
    let mut tried = BTreeSet::new();
    for text in samples() {
        let (document, wanted) = (text.parse().unwrap(), outputs(&text).unwrap());
        for (node, parent) in all_nodes(&document, "") {
            let Some(section) = section_of(&sections, node, parent) else { continue };
            let last = node.entries().last().map_or(node.name().span(), |entry| entry.span());
            let (before, after) = text.split_at(last.offset() + last.len());
            for (name, value) in &section.defaults {
                if node.get(*name).is_some() || tried.contains(&(section.heading, name)) {
                    continue;
                }
                match outputs(&format!("{before} {name}={value}{after}")) {
                    // Some properties need another beside them.
                    Err(errors) => {
                        assert!(errors.to_json().contains("schema::misplaced"), "{errors}")
                    }
                    Ok(found) => {
                        assert!(found == wanted, "{name}={value} of {}", section.heading);
                        tried.insert((section.heading, name));
                    }
                }
            }
        }
    }
    assert!(tried.len() >= 30, "{tried:?}");
}
