//! The manual stays true.

use std::fs;

use crate::support::manual::run_page;
use crate::support::{Sandbox, repository};

fn pages() -> Vec<String> {
    let docs = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|page| page.ends_with(".md"))
        .chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(String::from))
        .collect()
}

#[test]
fn every_block_runs() {
    // That page needs Slurm, so the system suite runs it.
    std::thread::scope(|scope| {
        for page in pages().into_iter().filter(|page| page != "docs/verifying.md") {
            scope.spawn(move || drop(run_page(&page, Sandbox::shell)));
        }
    });
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let kept = heading
        .trim_start_matches(['#', ' '])
        .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    kept.to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages().iter().map(|page| repository(page)) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let linked =
                fs::read_to_string(file).unwrap_or_else(|_| panic!("{page:?} links to {target}"));
            let mut headings = linked.lines().filter(|line| line.starts_with('#')).map(anchor_of);
            assert!(
                anchor.is_empty() || headings.any(|heading| heading == anchor),
                "{page:?} links to {target}"
            );
        }
    }
}

#[test]
fn the_drawing_in_the_readme_is_what_topoc_draws() {
    let sandbox = Sandbox::new();
    sandbox.topoc("build std/clusters/alibaba-hpn --emit report").ok();
    assert!(
        sandbox.read("build/fabric.svg") == include_str!("../../docs/alibaba-hpn.svg"),
        "copy the new fabric.svg"
    );
}

#[test]
fn every_command_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.topoc("man -o .").ok();
    assert!(
        sandbox.read("topoc-build.1").contains("\\-\\-emit")
            && sandbox.read("topoc-import-simai.1").contains("link list")
    );
    assert_eq!(sandbox.topoc("man").ok().stdout, sandbox.read("topoc.1"));
}

#[test]
fn the_reference_is_what_the_schema_says() {
    let page = Sandbox::new().topoc("explain --reference").ok().stdout;
    assert!(
        page == include_str!("../../docs/reference.md"),
        "run `topoc explain --reference > docs/reference.md`"
    );
    let sandbox = Sandbox::new();
    sandbox
        .topoc("explain tier")
        .ok()
        .prints("`tier` in `fabric clos`")
        .prints("oversubscription=");
    sandbox.topoc("explain floor.slack").ok().prints("a length").prints("If left out: 1 m");
    sandbox.topoc("explain tier.dwon").exits(2).says("did you mean `down`");
    sandbox.topoc("explain tier.when").ok().prints("only if this holds");
    sandbox.topoc("explain down").exits(2).says("did you mean `tier.down`");
    sandbox.topoc("explain teir").exits(2).says("did you mean `tier`");
}

#[test]
fn the_drawings_of_the_concepts_are_what_topoc_draws() {
    let sandbox = run_page("docs/concepts.md", Sandbox::shell);
    for word in ["rail", "block", "side", "plane", "stripe", "pod"] {
        sandbox.topoc(&format!("build {word}.kdl --emit report --option estimate=false")).ok();
        let kept = fs::read_to_string(repository(&format!("docs/concepts/{word}.svg"))).unwrap();
        assert!(sandbox.read("build/fabric.svg") == kept, "copy the new fabric.svg of {word}.kdl");
    }
}
