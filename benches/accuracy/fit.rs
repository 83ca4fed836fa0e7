//! Fits the overheads to measured series.
//!
//! Each figure is a common value times a factor for the accelerator or, for a NIC's, for Slingshot.
//! Factors cost something, so hardware with few runs stays near the common values.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};
use topoc::estimate::{Overhead, OverheadUnit, Overheads};

use crate::measured::{ACCELERATORS, Series};

pub const LARGE: u64 = 256 << 20;
/// An error counts in full up to about this factor's logarithm, and an outlier less and less.
const USUAL_ERROR: f64 = 0.1;
/// A series with more rows counts as no more than so many.
const ROWS_OF_A_SERIES: f64 = 12.0;
/// Few rows are large, and they decide the efficiencies.
const WEIGHT_OF_LARGE: f64 = 2.0;

/// A figure, where its common value starts, and how freely it and a factor may move, as
/// logarithms. The starts follow NCCL's tuner where it has such a figure. The copy rate is
/// relative to the scale-up rate.
const FIGURES: [(Overhead, f64, f64, f64); 13] = [
    (Overhead::Launch, 6.6e-6, 1.0, 0.3),
    (Overhead::Step, 0.6e-6, 1.0, 0.3),
    (Overhead::Slice, 2e-6, 1.0, 0.3),
    (Overhead::Efficiency, 0.8, 0.3, 0.05),
    (Overhead::CopyRate, 2.2, 1.0, 0.2),
    (Overhead::TreeEfficiency, 0.9, 0.3, 0.0),
    (Overhead::AllToAllEfficiency, 0.95, 0.3, 0.0),
    (Overhead::InSwitchEfficiency, 0.6, 0.3, 0.1),
    (Overhead::InSwitchStep, 25e-6, 0.3, 0.2),
    (Overhead::NicStep, 4e-6, 1.0, 0.5),
    (Overhead::NicSlice, 15e-6, 1.0, 1.0),
    (Overhead::NicPeer, 4e-6, 1.0, 0.5),
    (Overhead::NicEfficiency, 0.93, 0.3, 0.1),
];

/// For each figure the common value, and then a factor for each accelerator. A NIC's figure uses
/// only the first factor.
const WIDTH: usize = 1 + ACCELERATORS.len();

fn factor(overhead: Overhead, accelerator: usize, is_on_slingshot: bool) -> Option<usize> {
    match overhead.is_of_the_network() {
        true => is_on_slingshot.then_some(1),
        false => Some(1 + accelerator),
    }
}

/// Each parameter is a logarithm, in units of its freedom.
#[derive(Clone)]
pub struct Fit(DVector<f64>);

impl Fit {
    pub fn new(series: &[&Series]) -> Self {
        let start = Self(DVector::zeros(FIGURES.len() * WIDTH));
        let problem = Problem { series, fit: start };
        LevenbergMarquardt::new().with_tol(1e-5).with_patience(1).minimize(problem).0.fit
    }

    pub fn overheads(&self, series: &Series, is_on_slingshot: bool) -> Overheads {
        let mut overheads = Overheads::default();
        for (nth, (overhead, start, freedom, own_freedom)) in FIGURES.into_iter().enumerate() {
            let factor = factor(overhead, series.accelerator, is_on_slingshot);
            let own = factor.map_or(0.0, |factor| self.0[nth * WIDTH + factor]);
            let value = start * (freedom * self.0[nth * WIDTH] + own_freedom * own).exp();
            overheads[overhead] = match overhead.unit() {
                OverheadUnit::Seconds => value,
                OverheadUnit::Share => value.min(1.0),
                OverheadUnit::BytesPerSecond => value * series.scale_up_rate,
            };
        }
        overheads
    }

    /// Each point's bytes, and its estimated over its measured time.
    pub fn ratios<'a>(&self, series: &'a Series) -> impl Iterator<Item = (u64, f64)> + use<'a> {
        let overheads = self.overheads(series, series.is_on_slingshot);
        let ratio = move |&(bytes, seconds): &(u64, f64)| {
            (bytes, series.curve.seconds_with(&overheads, bytes) / seconds)
        };
        series.points.iter().map(ratio)
    }

    /// Those whose squares sum to the Cauchy loss of the points, and then the parameters' cost.
    fn residuals(&self, series: &[&Series]) -> DVector<f64> {
        let of_series = |own: &&Series| {
            let weight = (ROWS_OF_A_SERIES / own.points.len() as f64).min(1.0);
            let residual = move |(bytes, ratio): (u64, f64)| {
                let error =
                    ratio.ln() / USUAL_ERROR * if bytes >= LARGE { WEIGHT_OF_LARGE } else { 1.0 };
                (weight * (error * error).ln_1p()).sqrt().copysign(error)
            };
            self.ratios(own).map(residual).collect::<Vec<_>>()
        };
        DVector::from_vec(series.iter().flat_map(of_series).chain(self.0.iter().copied()).collect())
    }
}

struct Problem<'a> {
    series: &'a [&'a Series],
    fit: Fit,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, parameters: &DVector<f64>) {
        self.fit.0.copy_from(parameters);
    }

    fn params(&self) -> DVector<f64> {
        self.fit.0.clone()
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(self.fit.residuals(self.series))
    }

    /// A factor moves the rows of its own series as the common value does, so only that is nudged.
    fn jacobian(&self) -> Option<DMatrix<f64>> {
        const NUDGE: f64 = 1e-4;
        let (here, parameters) = (self.fit.residuals(self.series), self.fit.0.len());
        let mut slopes = DMatrix::zeros(here.len(), parameters);
        for (nth, (overhead, _, freedom, own_freedom)) in FIGURES.into_iter().enumerate() {
            let mut nudged = self.fit.clone();
            nudged.0[nth * WIDTH] += NUDGE;
            let there = nudged.residuals(self.series);
            let rows = self.series.iter().flat_map(|own| own.points.iter().map(move |_| own));
            for (row, own) in rows.enumerate() {
                let slope = (there[row] - here[row]) / NUDGE;
                slopes[(row, nth * WIDTH)] = slope;
                if let Some(factor) = factor(overhead, own.accelerator, own.is_on_slingshot) {
                    slopes[(row, nth * WIDTH + factor)] = slope * own_freedom / freedom;
                }
            }
        }
        slopes.rows_mut(here.len() - parameters, parameters).fill_with_identity();
        Some(slopes)
    }
}
