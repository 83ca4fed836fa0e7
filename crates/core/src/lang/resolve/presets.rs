//! The `std/` library: the files of `presets/`, built into the binary.

use include_dir::{Dir, include_dir};

static PRESETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/presets");

/// The canonical name and the text of a preset such as `std/nvidia`.
pub fn find(name: &str) -> Option<(String, &'static str)> {
    let name = name.strip_suffix(".kdl").unwrap_or(name);
    let path = format!("{}.kdl", name.strip_prefix("std/")?);
    let file = files().find(|file| file.path().as_os_str() == path.as_str())?;
    Some((name.to_owned(), file.contents_utf8()?))
}

fn files() -> impl Iterator<Item = &'static include_dir::File<'static>> {
    PRESETS.files().chain(PRESETS.dirs().flat_map(Dir::files))
}

/// Every preset's name and text: libraries first, then clusters.
pub fn all() -> Vec<(String, &'static str)> {
    let named = files().filter_map(|file| {
        let name = format!("std/{}", file.path().to_str()?.strip_suffix(".kdl")?);
        Some((name, file.contents_utf8()?))
    });
    named.collect()
}

/// Help for a name that is no preset.
pub fn suggest(typed: &str) -> String {
    let names: Vec<String> = all().into_iter().map(|preset| preset.0).collect();
    let leaf = |name: &str| name.rsplit('/').next().unwrap_or(name).to_owned();
    let by_leaf = || {
        let near = crate::diagnostic::words::nearest(&leaf(typed), names.iter().map(|n| leaf(n)))?;
        names.iter().find(|name| leaf(name) == near)
    };
    match crate::diagnostic::words::nearest(typed, &names).or_else(by_leaf) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "`topoc presets` lists them".to_owned(),
    }
}
