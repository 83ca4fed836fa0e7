//! Each file of `tests/diagnostics/` has what a user would see beside it. Its first line states
//! the codes to expect, and after `;` any arguments.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Sandbox, repository};

#[test]
fn messages_match_their_snapshots() {
    let directory = repository("tests/diagnostics");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&directory);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "kdl") {
            let text = fs::read_to_string(&path).unwrap();
            let header = text.lines().next().unwrap().trim_start_matches("// ");
            let (codes, arguments) = header.split_once(';').unwrap_or((header, ""));
            let run = Sandbox::with(&text).topoc(&format!("check {arguments}"));
            let has_error = run.stderr.lines().any(|line| line.starts_with("error["));
            let stderr = run.exits(has_error.into()).stderr;
            let headlines = stderr.lines().filter(|line| !line.starts_with(' '));
            let found: Vec<_> =
                headlines.filter_map(|line| line.split(['[', ']']).nth(1)).collect();
            assert_eq!(found.join(" "), codes, "{path:?}\n{stderr}");
            settings.bind(|| {
                insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), stderr)
            });
        }
    }
}

#[test]
fn the_manual_explains_exactly_the_codes_that_the_source_has() {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let is_code =
        |text: &&str| text.split_once("::").is_some_and(|(a, b)| is_word(a) && is_word(b));
    let mut in_source = BTreeSet::new();
    for entry in ["src", "crates/core/src", "crates/probe/src"]
        .map(repository)
        .into_iter()
        .flat_map(walkdir::WalkDir::new)
    {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        in_source.extend(text.split('"').filter(is_code).map(str::to_owned));
    }
    let explained =
        Sandbox::new().topoc("explain").ok().stdout.lines().map(str::to_owned).collect();
    assert_eq!(in_source.symmetric_difference(&explained).collect::<Vec<_>>(), [""; 0]);
    Sandbox::new().topoc("explain capacity::ports").ok().prints("breakout");
}
