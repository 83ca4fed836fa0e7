//! The architecture page is true of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use crate::support::repository;

/// The modules that follow `prefix`, as in `prefix::a` or `prefix::{a::b, c}`.
fn named_after(text: &str, prefix: &str) -> Vec<String> {
    let first_word = |path: &str| {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from)
    };
    let uses = text.match_indices(prefix).filter(|(at, _)| !text[..*at].ends_with("::"));
    let paths = uses.flat_map(|(at, _)| match text[at + prefix.len()..].strip_prefix('{') {
        None => vec![&text[at + prefix.len()..]],
        Some(list) => {
            let mut depth = 0;
            let is_between = move |c: char| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == ',' && depth == 0
            };
            list.split(';').next().unwrap().split(is_between).collect()
        }
    });
    paths.filter_map(first_word).collect()
}

/// For each module directly in a folder, the others there that it uses outside its tests.
fn uses_within(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let inside = folder.strip_prefix(repository("src")).unwrap().iter();
    let by_path =
        inside.fold("crate::".to_owned(), |path, own| format!("{path}{}::", own.display()));
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in walkdir::WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap)
        .filter(|own| own.file_type().is_file())
    {
        let first = entry.path().strip_prefix(folder).unwrap().iter().next().unwrap();
        let module = Path::new(first).file_stem().unwrap().display().to_string();
        let text = fs::read_to_string(entry.path()).unwrap();
        let text = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        let steps_up = entry.depth() - usize::from(entry.file_name() == "mod.rs");
        if steps_up > 0 && !entry.path().ends_with("check/recount.rs") {
            let named =
                [&by_path, &"super::".repeat(steps_up)].map(|prefix| named_after(text, prefix));
            uses.entry(module).or_default().extend(named.concat());
        }
    }
    let modules = BTreeSet::from_iter(uses.keys().cloned());
    uses.iter_mut()
        .for_each(|(user, used)| used.retain(|own| own != user && modules.contains(own)));
    uses
}

#[test]
fn no_two_modules_of_a_folder_use_each_other() {
    let entries = walkdir::WalkDir::new(repository("src")).into_iter().map(Result::unwrap);
    for folder in entries.filter(|own| own.file_type().is_dir()) {
        let uses = uses_within(folder.path());
        let names = Vec::from_iter(uses.keys());
        let at = |name: &String| names.binary_search(&name).unwrap() as u32;
        let edges =
            uses.iter().flat_map(|(user, used)| used.iter().map(move |own| (at(user), at(own))));
        for group in tarjan_scc(&DiGraph::<(), ()>::from_edges(edges)) {
            let circle = Vec::from_iter(group.iter().map(|own| names[own.index()]));
            assert!(circle.len() == 1, "{circle:?} in {:?}", folder.path());
        }
    }
}

#[test]
fn each_folder_is_in_the_table_and_uses_only_those_above_it() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let table = page.split("| Folder of").nth(1).unwrap().split("\n\n").next().unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let order = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    let is_folder = |name: &&String| repository("src").join(name).is_dir();
    let place = |name: &str| {
        order
            .iter()
            .position(|own| *own == name)
            .unwrap_or_else(|| panic!("{name} is not in the table"))
    };
    let uses = uses_within(&repository("src"));
    assert!(uses["plan"].contains("topology"), "{uses:?}");
    for (user, used) in uses.iter().filter(|(user, _)| is_folder(user)) {
        used.iter()
            .filter(is_folder)
            .for_each(|own| assert!(place(own) < place(user), "{user} uses {own}"));
    }
}
