//! `topoc diff`.

mod base;
mod drift;
mod git;
mod revision;

use std::path::{Path, PathBuf};

use topoc_core::api::diff::{self, Moves, Reviewed};
use topoc_core::api::layout::{self, Block};

use super::cores::Cores;
use super::input::{Settings, name_and_value};
use super::{Console, Failure, Format, Outcome};

#[derive(clap::Args)]
#[command(override_usage = "topoc diff [OPTIONS] <OLD> [NEW]\n       \
                            topoc diff [OPTIONS] --base <REV> [FILE or DIR]...")]
pub struct Arguments {
    /// OLD and NEW: declarations or presets, snapshots, dumps of a fabric, or folders of dumps. NEW
    /// defaults to OLD, with other settings. With --base: what to review [default: the whole repository]
    #[arg(value_name = "PATH", required_unless_present = "base")]
    paths: Vec<PathBuf>,
    /// Compare each declaration with itself at this git revision, libraries included
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Set a parameter of OLD only
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    old_set: Vec<(String, String)>,
    /// Set a parameter of NEW only
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    new_set: Vec<(String, String)>,
    /// Exit with 1 if anything changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Arguments {
    /// `of_side` win over `--set`.
    fn settings_with(&self, of_side: &[(String, String)]) -> Settings {
        let mut settings = self.settings.clone();
        settings.values.retain(|(name, _)| of_side.iter().all(|(other, _)| other != name));
        settings.values.extend_from_slice(of_side);
        settings
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Markdown])?;
    let moves = if console.format == Format::Json { Moves::All } else { Moves::OneForEachTier };
    let mut sides =
        [&arguments.old_set, &arguments.new_set].map(|set| arguments.settings_with(set));
    if let Some(base) = &arguments.base {
        let review = base::review(base, &arguments.paths, &sides, moves, console)?;
        let may_differ = review.changed || review.count_uncompared() > 0;
        let fails =
            review.designs.iter().any(Reviewed::is_broken) || arguments.exit_code && may_differ;
        return conclude(&review, diff::review_blocks, fails, console);
    }
    let (old, new) = two_paths(arguments)?;
    let has_settings = sides.iter().any(|side| !side.values.is_empty());
    if let Some(drift) = drift::between(old, new, has_settings, console)? {
        return conclude(&drift, diff::drift_blocks, arguments.exit_code && drift.changed, console);
    }
    sides[0].include = search_path_of_copy(old, new, &sides[1].search_path());
    let (before, after) = (sides[0].compile(old, console)?, sides[1].compile(new, console)?);
    console.progress.begin("comparing the designs");
    let cores = Cores(&console.progress);
    let (diff, warnings) = diff::designs([&before, &after], moves, &console.inputs, &cores);
    console.report(&warnings)?;
    conclude(&diff, diff::blocks, arguments.exit_code && diff.changed, console)
}

fn two_paths(arguments: &Arguments) -> Outcome<(&Path, &Path)> {
    let has_sides = !arguments.old_set.is_empty() || !arguments.new_set.is_empty();
    match &arguments.paths[..] {
        [old, new] => Ok((old, new)),
        [both] if has_sides => Ok((both, both)),
        [_] => Err(Failure::usage(
            "there is nothing to compare with",
            "give NEW, or `--old-set` and `--new-set`, or `--base REV`",
        )),
        _ => Err(Failure::usage(
            "there are more than two paths",
            "give OLD and NEW, or `--base REV`",
        )),
    }
}

/// If OLD is `base/clusters/pod.kdl` and NEW is `head/clusters/pod.kdl`, then `base` is a copy of
/// `head`, and OLD looks in `base/lib` ahead of `head/lib`.
fn search_path_of_copy(old: &Path, new: &Path, search_path: &[PathBuf]) -> Vec<PathBuf> {
    let (Ok(mut copy), Ok(mut tree)) = (old.canonicalize(), new.canonicalize()) else {
        return search_path.to_vec();
    };
    while copy != tree && copy.file_name() == tree.file_name() {
        copy.pop();
        tree.pop();
    }
    let mut folders = Vec::new();
    for folder in search_path {
        if let Ok(real) = folder.canonicalize()
            && let Ok(within) = real.strip_prefix(&tree)
            && !(real.starts_with(&copy) && copy.starts_with(&tree))
            && copy.join(within).is_dir()
        {
            folders.push(copy.join(within));
        }
        folders.push(folder.clone());
    }
    folders
}

fn conclude<T: serde::Serialize>(
    result: &T,
    blocks: fn(&T) -> Vec<Block>,
    fails: bool,
    console: &Console,
) -> Outcome {
    let lay_out = if console.format == Format::Markdown { layout::markdown } else { layout::text };
    match console.result(result, |result| lay_out(&blocks(result))) {
        // A gate must fail even if nobody reads its output.
        Ok(()) | Err(Failure::ClosedPipe) if fails => Err(Failure::Rejected),
        printed => printed,
    }
}
