//! `topoc show`.

use topoc_core::api::show;

use super::input::Input;
use super::{Console, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    console.progress.begin("measuring the fabrics");
    console.result(&show::summary(&design)?, show::text)
}
