//! `topoc man`.

use std::path::PathBuf;

use super::{Console, Outcome, output};
use crate::File;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write a page for each command, such as ~/.local/share/man/man1. Without it, the
    /// main page is printed
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, topoc: clap::Command, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let mut topoc = topoc.disable_help_subcommand(true);
    topoc.build();
    let pages = pages(&topoc);
    match &arguments.output {
        Some(directory) => output::write_files(directory, &pages, console),
        None => console.stream(|out| pages[0].write(out)),
    }
}

fn pages(command: &clap::Command) -> Vec<File<'static>> {
    let page = clap_mangen::Man::new(command.clone());
    let file = File::new(&page.get_filename(), move |out| page.render(out));
    std::iter::once(file).chain(command.get_subcommands().flat_map(pages)).collect()
}
