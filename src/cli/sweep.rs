//! `topoc sweep`.

use std::path::PathBuf;

use topoc_core::api::{files, layout, sweep};

use super::cores::Cores;
use super::input::{Input, name_and_value};
use super::kinds::Kind;
use super::{Console, Failure, Format, Outcome, output};
use crate::SweepRequest;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// A parameter and its values: a list, FIRST..LAST, FIRST..LAST:STEP or FIRST..LAST:x2
    #[arg(long, required = true, value_name = "NAME=VALUES", value_parser = name_and_value)]
    vary: Vec<(String, String)>,
    /// A figure to print, written as in `require` [default: accelerators, switches and links]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    column: Vec<String>,
    /// A figure to rank by. Several give a Pareto front
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    minimize: Vec<String>,
    /// Write a plot of the first two minimized figures, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Csv])?;
    let Arguments { input: Input { file, settings }, vary, column, minimize, plot } = arguments;
    let extension = plot.as_ref().and_then(|path| path.extension());
    if extension.is_some_and(|extension| !extension.eq_ignore_ascii_case("svg")) {
        let help = "give `--plot` a name that ends in .svg";
        return Err(Failure::usage("a plot is written as SVG", help));
    }
    let declaration = settings.with_libraries(files::declaration(file, console)?, console);
    let mut request = SweepRequest::default();
    request.set.clone_from(&settings.values);
    request.vary.clone_from(vary);
    request.minimize.clone_from(minimize);
    request.columns.clone_from(column);
    let swept = sweep::run(&declaration, &request, &Cores(&console.progress))?;
    let refusal = swept.refusal();
    if let Some(path) = plot
        && refusal.is_none()
    {
        output::write_file(path, swept.plot()?, Kind::Plot, console)?;
    }
    match console.format {
        Format::Csv => console.stream(|out| layout::csv(out, swept.cells()))?,
        _ => console.result(&swept, sweep::Swept::text)?,
    }
    console.report(&swept.notes())?;
    refusal.map_or(Ok(()), |errors| Err(errors.into()))
}
