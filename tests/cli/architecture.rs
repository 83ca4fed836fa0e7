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

/// The folders of the core that only group its stages.
const GROUPS: [&str; 4] = ["lang", "fabric", "output", "site"];

/// The Rust files at or below `path`, without their tests.
fn sources(path: &Path) -> impl Iterator<Item = (walkdir::DirEntry, String)> {
    let entries = walkdir::WalkDir::new(path).into_iter().map(Result::unwrap);
    let is_source = |entry: &walkdir::DirEntry| {
        entry.path().extension().is_some_and(|extension| extension == "rs")
            && !entry.path().ends_with("check/recount.rs")
    };
    entries.filter(is_source).map(|entry| {
        let text = fs::read_to_string(entry.path()).unwrap();
        (entry, text.split("#[cfg(test)]\nmod tests").next().unwrap().to_owned())
    })
}

/// For each module directly in a folder of the crate at `root`, the others there that it uses.
fn uses_within(root: &Path, folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let inside = folder.strip_prefix(root).unwrap().iter().map(|name| name.to_str().unwrap());
    let inside = inside.skip_while(|name| GROUPS.contains(name));
    let by_path = inside.fold("crate::".to_owned(), |path, name| format!("{path}{name}::"));
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for (entry, text) in sources(folder) {
        let first = entry.path().strip_prefix(folder).unwrap().iter().next().unwrap();
        let module = Path::new(first).file_stem().unwrap().display().to_string();
        let steps_up = entry.depth() - usize::from(entry.file_name() == "mod.rs");
        if steps_up > 0 {
            let named =
                [&by_path, &"super::".repeat(steps_up)].map(|prefix| named_after(&text, prefix));
            uses.entry(module).or_default().extend(named.concat());
        }
    }
    let modules = BTreeSet::from_iter(uses.keys().cloned());
    for (user, used) in &mut uses {
        used.retain(|module| module != user && modules.contains(module));
    }
    uses
}

#[test]
fn no_two_modules_of_a_folder_use_each_other() {
    for root in ["src", "crates/core/src", "crates/probe/src"].map(repository) {
        let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
        for folder in entries.filter(|entry| entry.file_type().is_dir()) {
            let uses = uses_within(&root, folder.path());
            let names = Vec::from_iter(uses.keys());
            let at = |name: &String| names.binary_search(&name).unwrap() as u32;
            let mut graph = Vec::new();
            for (user, used) in &uses {
                graph.extend(used.iter().map(|module| (at(user), at(module))));
            }
            for group in tarjan_scc(&DiGraph::<(), ()>::from_edges(graph)) {
                let circle = Vec::from_iter(group.iter().map(|node| names[node.index()]));
                assert!(circle.len() == 1, "{circle:?} in {:?}", folder.path());
            }
        }
    }
}

#[test]
fn each_stage_is_in_the_table_and_uses_only_those_above_it() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let table = page.split("| Folder of").nth(1).unwrap().split("\n\n").next().unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let folders = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    let place = |stage: &str| folders.iter().position(|path| Path::new(path).ends_with(stage));
    let root = repository("crates/core/src");
    let mut imports = 0;
    for (entry, text) in sources(&root).filter(|(entry, _)| entry.depth() > 1) {
        let path = entry.path().strip_prefix(&root).unwrap();
        if entry.depth() == 2 && GROUPS.iter().any(|group| path.starts_with(group)) {
            continue;
        }
        let user = folders.iter().position(|folder| path.starts_with(folder));
        let user = user.unwrap_or_else(|| panic!("{path:?} is not in the table"));
        for used in named_after(&text, "crate::").iter().filter_map(|stage| place(stage)) {
            assert!(used <= user, "{path:?} uses {}", folders[used]);
            imports += 1;
        }
    }
    assert!(imports > 500, "{imports}");
}
