//! One row for each combination of the values of some parameters.

use indexmap::{IndexMap, IndexSet};

use super::axis::{Axis, check_points};
use super::column::{Column, Readings};
use super::front;
use crate::check::results::UNMET;
use crate::diagnostic::{Diagnostic, Severity, words};
use crate::estimate::{Workers, workers};
use crate::model::Model;
use crate::syntax::Value;
use crate::units::{Figure, Number};
use crate::{Declaration, Design, Report};

/// Between two lines of progress.
const POINTS_AT_ONCE: usize = 2048;

/// What `topoc sweep` takes as flags, each in the same spelling.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SweepRequest {
    /// Parameters, each with its one value.
    pub set: Vec<(String, String)>,
    /// Parameters, each with a list or a range, such as `64..256:64`.
    pub vary: Vec<(String, String)>,
    /// Expressions to rank by.
    pub minimize: Vec<String>,
    /// Further expressions to work out.
    pub columns: Vec<String>,
}

pub struct Sweep<'a> {
    declaration: &'a Declaration,
    fixed: &'a [(String, String)],
    pub axes: Vec<Axis>,
    /// Those that are minimized come first.
    pub columns: Vec<Column>,
    pub minimized: usize,
}

pub struct Row {
    /// Its place among the combinations, in which the last axis runs fastest.
    pub point: usize,
    pub outcome: Result<Built, Remark>,
}

pub struct Built {
    /// `None` where this design has no such result.
    pub values: Vec<Option<Figure<Value>>>,
    pub remarks: Vec<Remark>,
    pub is_on_front: bool,
    unpriced_parts: u64,
}

/// A diagnostic, without its place.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Remark {
    pub code: &'static str,
    pub message: String,
}

impl Remark {
    pub fn of(diagnostic: &Diagnostic) -> Self {
        let is_unmet = diagnostic.code == UNMET;
        let figures = if is_unmet { diagnostic.labels.first() } else { None };
        let message = match figures.filter(|label| !label.text.is_empty()) {
            Some(label) => format!("{} ({})", diagnostic.message, label.text),
            None => diagnostic.message.clone(),
        };
        Self { code: diagnostic.code, message }
    }

    pub fn of_refusal(report: &Report) -> Self {
        let errors =
            report.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        Self::of(errors.chain(&report.diagnostics).next().expect("a refusal has a diagnostic"))
    }
}

impl<'a> Sweep<'a> {
    /// `model` is what the declaration gives with the settings that do not vary.
    pub fn new(
        declaration: &'a Declaration,
        model: &Model,
        request: &'a SweepRequest,
    ) -> Result<Self, Diagnostic> {
        let SweepRequest { set: fixed, vary: varied, minimize: minimized, columns: shown } =
            request;
        let mut names = IndexSet::<_>::from_iter(fixed.iter().map(|(name, _)| name));
        let mut axes = Vec::new();
        for (name, text) in varied {
            let quoted = words::quote(name);
            if !names.insert(name) {
                let help = "give all its values in one `--vary`, and no `--set`";
                return Err(Diagnostic::usage(format!("{quoted} is given twice"), help));
            }
            let Some(parameter) = model.parameters.iter().find(|known| known.name == *name) else {
                let message = format!("there is no parameter {quoted} to vary");
                let help = words::suggest(name, model.parameters.iter().map(|known| &known.name));
                return Err(Diagnostic::error("name::parameter", message).help(help));
            };
            axes.push(Axis::parse(parameter, text)?);
            check_points(axes.iter().map(|axis| axis.values.len() as u128).product())?;
        }
        let usual = if shown.is_empty() { usual_columns(model) } else { Vec::new() };
        let minimized = IndexSet::<_>::from_iter(minimized.iter().map(|text| text.trim()));
        let others = shown.iter().chain(&usual).map(|text| text.trim());
        let texts = IndexSet::<_>::from_iter(minimized.iter().copied().chain(others));
        let columns = texts.into_iter().map(Column::parse).collect::<Result<_, _>>()?;
        Ok(Self { declaration, fixed, axes, columns, minimized: minimized.len() })
    }

    pub fn points(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// The value of each axis at a point, and its spelling.
    pub fn settings(&self, point: usize) -> impl Iterator<Item = (&str, &(String, Value))> {
        let mut stride = self.points();
        self.axes.iter().map(move |axis| {
            stride /= axis.values.len();
            (axis.name.as_str(), &axis.values[point / stride % axis.values.len()])
        })
    }

    pub fn compile(&self, point: usize) -> Result<Design, Report> {
        let fixed = self.fixed.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let varied = self.settings(point).map(|(name, (text, _))| (name, text.as_str()));
        self.declaration.compile(&Vec::from_iter(fixed.chain(varied)))
    }

    /// The best first, or in the order of the points where nothing is minimized.
    pub fn run(&self, workers: &dyn Workers) -> Result<Vec<Row>, Diagnostic> {
        let (points, mut rows) = (self.points(), Vec::new());
        while rows.len() < points {
            let done = rows.len();
            workers.begin(&format!("compiling designs, {done} of {points} done"));
            let next = POINTS_AT_ONCE.min(points - done);
            rows.extend(workers::map(workers, next, |nth| self.row(done + nth)));
        }
        self.check_columns(&rows)?;
        if self.minimized == 0 { Ok(rows) } else { self.rank(rows) }
    }

    fn row(&self, point: usize) -> Row {
        let built = |design: Design| {
            let readings = Readings::of(&design, &self.columns);
            let found = design.warnings.diagnostics.iter().chain(&readings.notes);
            let unknown = readings.values.iter().filter_map(|value| value.as_ref().err());
            let remarks = IndexSet::<_>::from_iter(found.chain(unknown).map(Remark::of));
            Built {
                remarks: Vec::from_iter(remarks),
                is_on_front: false,
                unpriced_parts: readings.unpriced_parts(),
                values: readings.values.into_iter().map(Result::ok).collect(),
            }
        };
        let outcome = self.compile(point).map(built).map_err(|errors| Remark::of_refusal(&errors));
        Row { point, outcome }
    }

    /// A column that no design has is a slip.
    fn check_columns(&self, rows: &[Row]) -> Result<(), Diagnostic> {
        let built = || rows.iter().filter_map(|row| Some((row.point, row.outcome.as_ref().ok()?)));
        let is_unknown = |&at: &usize| built().all(|(_, design)| design.values[at].is_none());
        let unknown = (0..self.columns.len()).find(is_unknown);
        let Some((column, (point, _))) = unknown.zip(built().next()) else { return Ok(()) };
        let again = self.compile(point).map(|design| Readings::of(&design, &self.columns));
        again.map_or(Ok(()), |mut readings| readings.values.swap_remove(column).map(drop))
    }

    /// A design whose sums leave out more parts than another's is not cheaper for that.
    fn rank(&self, rows: Vec<Row>) -> Result<Vec<Row>, Diagnostic> {
        let (mut ranked, mut others) = (Vec::new(), Vec::new());
        for row in rows {
            match row.outcome.as_ref().ok().map(|built| self.score(built)).transpose()?.flatten() {
                Some(score) => ranked.push((score, row)),
                None => others.push(row),
            }
        }
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        others.sort_by_key(|row| row.outcome.is_err());
        let fewest = ranked.first().map(|((unpriced, _), _)| *unpriced);
        let rivals = ranked.iter().take_while(|((unpriced, _), _)| Some(*unpriced) == fewest);
        let on_front =
            front::of_sorted(&Vec::from_iter(rivals.map(|((_, amounts), _)| &amounts[..])));
        let mut rows = Vec::from_iter(ranked.into_iter().map(|(_, row)| row));
        for (row, is_on_front) in rows.iter_mut().zip(on_front) {
            row.outcome.iter_mut().for_each(|built| built.is_on_front = is_on_front);
        }
        rows.sort_by_key(|row| !row.is_on_front());
        rows.extend(others);
        Ok(rows)
    }

    /// `None` if it lacks a figure that is minimized.
    fn score(&self, built: &Built) -> Result<Option<(u64, Vec<Number>)>, Diagnostic> {
        let figures = self.columns.iter().zip(&built.values).take(self.minimized);
        let amounts = figures.map(|(column, figure)| Some(column.amount(&figure.as_ref()?.value)));
        let amounts = amounts.collect::<Option<Result<Vec<_>, _>>>().transpose()?;
        Ok(amounts.map(|amounts| (built.unpriced_parts, amounts)))
    }
}

impl Row {
    pub fn is_on_front(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|built| built.is_on_front)
    }

    pub fn value(&self, column: usize) -> Option<&Figure<Value>> {
        self.outcome.as_ref().ok()?.values[column].as_ref()
    }
}

/// The remarks of the designs that were built, the first of each code, with how many have that code.
pub fn common_remarks(rows: &[Row]) -> Vec<(&Remark, u64)> {
    let mut found = IndexMap::<_, (&Remark, u64)>::new();
    for built in rows.iter().filter_map(|row| row.outcome.as_ref().ok()) {
        let last_first = built.remarks.iter().rev().map(|remark| (remark.code, remark));
        let first_by_code = IndexMap::<_, _>::from_iter(last_first);
        for (code, remark) in first_by_code.into_iter().rev() {
            let (_, designs) = found.entry(code).or_insert((remark, 0));
            *designs += 1;
        }
    }
    found.into_values().collect()
}

fn usual_columns(model: &Model) -> Vec<String> {
    let fabrics = model.cluster.iter().flat_map(|cluster| &cluster.fabrics);
    let counts = fabrics
        .flat_map(|fabric| ["switches", "links"].map(|field| format!("{}.{field}", fabric.name)));
    ["cluster.accelerators".to_owned()].into_iter().chain(counts).collect()
}
