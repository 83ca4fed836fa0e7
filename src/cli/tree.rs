//! `topoc tree`.

use super::input::Input;
use super::{Console, Failure, Format, Outcome, show, table};
use crate::diagnostic::words;
use crate::emit::tree::TreeView;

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
    let plan = show::cluster(&design, console)?;
    let name = arguments.fabric.as_ref().unwrap_or(&plan.topologies[0].name);
    let topology = plan.topologies.iter().find(|own| own.name == *name).ok_or_else(|| {
        let help = words::suggest(name, plan.fabrics().map(|own| &own.name));
        Failure::usage(format!("there is no fabric `{name}`"), help)
    })?;

    console.progress.begin("grouping the hosts");
    let reject = |error| console.reject(&design.report(vec![error]));
    if console.format == Format::Json {
        let file = TreeView::json(plan, topology).map_err(reject)?;
        return console.stream(|out| file.write(out));
    }
    console.print(&table::lay_out(&TreeView::new(plan, topology).map_err(reject)?.blocks()))
}
