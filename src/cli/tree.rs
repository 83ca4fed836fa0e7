//! `topoc tree`.

use topoc_core::api::show;

use super::input::Input;
use super::{Console, Format, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The fabric to follow [default: the first]
    #[arg(long, value_name = "NAME")]
    fabric: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let fabric = arguments.fabric.as_deref();
    console.progress.begin("grouping the hosts");
    if console.format == Format::Json {
        let file = show::tree_json(&design, fabric)?;
        return console.stream(|out| file.write(out));
    }
    console.print(&show::tree_text(&design, fabric)?)
}
