//! `topoc diff`.

use std::path::PathBuf;

use super::cores::Cores;
use super::input::{Settings, name_and_value};
use super::{Console, Failure, Format, Outcome, table};
use crate::analyze::diff::{Diff, Moves};
use crate::emit::{document, review};

#[derive(clap::Args)]
pub struct Arguments {
    /// The declaration before the change: a path or a preset
    old: PathBuf,
    /// The declaration after it [default: OLD, with other settings]
    new: Option<PathBuf>,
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

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Markdown])?;
    if arguments.new.is_none() && arguments.old_set.is_empty() && arguments.new_set.is_empty() {
        return Err(Failure::usage(
            "there is nothing to compare with",
            "give NEW, or `--old-set` and `--new-set`",
        ));
    }
    let compile = |file, own: &[(String, String)]| {
        let mut settings = arguments.settings.clone();
        settings.values.retain(|(name, _)| own.iter().all(|(own, _)| own != name));
        settings.values.extend_from_slice(own);
        settings.compile(file, console)
    };
    let old = compile(&arguments.old, &arguments.old_set)?;
    let new = compile(arguments.new.as_ref().unwrap_or(&arguments.old), &arguments.new_set)?;
    let moves = if console.format == Format::Json { Moves::All } else { Moves::OneForEachTier };
    console.progress.begin("comparing the designs");
    let diff = Diff::new(old.subject(), new.subject(), moves, &Cores(&console.progress));
    let lay_out =
        if console.format == Format::Markdown { document::markdown } else { table::lay_out };
    match console.result(&diff, |diff| lay_out(&review::blocks(diff))) {
        // A gate must fail even if nobody reads its output.
        Ok(()) | Err(Failure::ClosedPipe) if arguments.exit_code && diff.changed => {
            Err(Failure::Rejected)
        }
        printed => printed,
    }
}
