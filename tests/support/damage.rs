//! The declarations that the fuzzer starts from, and seeded damage to them.

use std::fs;

use oorandom::Rand32;

use super::random::pick;
use super::repository;

/// Each path, with its text.
pub fn declarations(folders: &[&str]) -> Vec<(String, String)> {
    let entries = folders
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(repository(folder)).sort_by_file_name());
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "kdl"));
    paths.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

pub fn corpus() -> Vec<(String, String)> {
    declarations(&["examples", "crates/core/presets", "tests/diagnostics", "tests/fixtures"])
}

/// With a few pieces cut out or put in, anywhere.
pub fn damaged(text: &str, random: &mut Rand32) -> String {
    const PIECES: [&str; 22] = [
        "{", "}", ";", "\"", "\\", "\\\n", "\\\n\n", "/-", "/*", "*/", "/* é */", "//", "=", " ",
        "\n", "\r\n", "#", "${", "\"\"\"", "𝄞", "\u{200b}", "{}",
    ];
    let mut text = text.to_owned();
    for _ in 0..random.rand_range(1..4) {
        let start = text.floor_char_boundary(random.rand_range(0..text.len() as u32 + 1) as usize);
        let end = text.floor_char_boundary(start + pick(random, &[0, 0, 1, 4, 40]));
        text.replace_range(start..end, pick(random, &PIECES));
    }
    text
}
