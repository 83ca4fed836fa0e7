//! `topoc sweep`.

use std::path::PathBuf;

use serde_json::Value;

use super::cores::Cores;
use super::input::{Input, name_and_value, read_unit};
use super::kinds::Kind;
use super::{Console, Failure, Format, Outcome, output, table};
use crate::diagnostic::{Diagnostic, words};
use crate::search::column::{in_words, to_json};
use crate::search::plot;
use crate::search::rows::{bounds, json};
use crate::search::sweep::{Remark, Row, Sweep, common_remarks};
use crate::{Report, SweepRequest, emit};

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
    if extension.is_some_and(|own| !own.eq_ignore_ascii_case("svg")) {
        return Err(Failure::usage(
            "a plot is written as SVG",
            "give `--plot` a name that ends in .svg",
        ));
    }
    let declaration = settings.declaration(read_unit(file, console)?, console);
    let request = SweepRequest {
        set: settings.values.clone(),
        vary: vary.clone(),
        minimize: minimize.clone(),
        columns: column.clone(),
    };
    let model = declaration.readable(&request.set).map_err(|errors| console.reject(&errors))?;
    let sweep = Sweep::new(&declaration, &model, &request).map_err(Failure::CannotRun)?;
    let rows = sweep.run(&Cores(&console.progress)).map_err(Failure::CannotRun)?;
    let is_any_built = rows.iter().any(|row| row.outcome.is_ok());
    if let Some(path) = plot.as_ref().filter(|_| is_any_built) {
        output::write_file(
            path,
            plot::draw(&sweep, &rows).map_err(Failure::CannotRun)?,
            Kind::Plot,
            console,
        )?;
    }
    let remarks = common_remarks(&rows);
    match console.format {
        Format::Json => console.stream(|out| emit::write_json(out, &json(&sweep, &rows))),
        Format::Csv => console.stream(|out| emit::csv(out, csv(&sweep, &rows))),
        _ => console.print(&text(&sweep, &rows, &remarks)),
    }?;
    for (Remark { code, message }, designs) in remarks {
        let message = format!("in {}, such as: {message}", words::count(designs, "design"));
        let help = "`--format json` gives each row's own, and `topoc check --set` one in full";
        console.report(&Report::of(Diagnostic::note(code, message).help(help)))?;
    }
    if is_any_built {
        return Ok(());
    }
    sweep.compile(0).map(drop).map_err(|first| console.reject(&first))
}

fn names<'a>(sweep: &'a Sweep) -> impl Iterator<Item = &'a str> {
    let parameters = sweep.axes.iter().map(|axis| axis.name.as_str());
    parameters.chain(sweep.columns.iter().map(|column| column.text.as_str()))
}

fn settings<'a>(sweep: &'a Sweep, row: &Row) -> impl Iterator<Item = String> + use<'a> {
    sweep.settings(row.point).map(|(_, (text, _))| text.clone())
}

fn csv<'a>(sweep: &'a Sweep, rows: &'a [Row]) -> impl Iterator<Item = Vec<String>> {
    let header = names(sweep).chain(["ok", "pareto", "bounds", "code", "message"]);
    let row = move |row: &'a Row| {
        let cell = |at| match row.value(at).map(|figure| to_json(&figure.value)) {
            Some(Value::String(text)) => text,
            other => other.map(|value| value.to_string()).unwrap_or_default(),
        };
        let remark = row.outcome.as_ref().map_or_else(Some, |built| built.remarks.first());
        let rest = [
            row.outcome.is_ok().to_string(),
            if sweep.minimized > 0 { row.is_on_front().to_string() } else { String::new() },
            Vec::from_iter(bounds(sweep, row)).join("; "),
            remark.map(|own| own.code.to_owned()).unwrap_or_default(),
            remark.map(|own| own.message.clone()).unwrap_or_default(),
        ];
        settings(sweep, row).chain((0..sweep.columns.len()).map(cell)).chain(rest).collect()
    };
    [header.map(str::to_owned).collect()].into_iter().chain(rows.iter().map(row))
}

/// A remark that every built row has is left to the notes.
fn text(sweep: &Sweep, rows: &[Row], remarks: &[(&Remark, u64)]) -> String {
    let has_front = sweep.minimized > 1;
    let refused = rows.iter().filter(|row| row.outcome.is_err()).count();
    let of_all = remarks.iter().filter(|own| own.1 as usize == rows.len() - refused);
    let of_all = Vec::from_iter(of_all.map(|(remark, _)| remark.code));
    let row = |row: &Row| {
        let cell = |at| match row.value(at) {
            Some(figure) if figure.is_exact => in_words(&figure.value),
            Some(figure) => format!("{} (from a bound)", in_words(&figure.value)),
            None => "-".to_owned(),
        };
        let verdict = match &row.outcome {
            Err(Remark { code, message }) => format!("refused, {code}: {message}"),
            Ok(built) => {
                let codes =
                    indexmap::IndexSet::<_>::from_iter(built.remarks.iter().map(|own| own.code));
                let codes = codes.into_iter().filter(|code| !of_all.contains(code));
                let front = (has_front && built.is_on_front).then_some("front");
                Vec::from_iter(front.into_iter().chain(codes)).join(", ")
            }
        };
        settings(sweep, row).chain((0..sweep.columns.len()).map(cell)).chain([verdict]).collect()
    };
    let mut total = format!("{}, {refused} refused", words::count(rows.len() as u64, "design"));
    if has_front {
        total += &format!(
            ", {} on the Pareto front",
            rows.iter().filter(|row| row.is_on_front()).count()
        );
    }
    let header = Vec::from_iter(names(sweep).chain([""]));
    format!("{}\n{total}\n", table::render(&header, rows.iter().map(row)))
}
