//! Fits the overheads to measured series.
//!
//! Each figure has one value for all hardware. A few have a factor for one kind of it, where several
//! sources show the difference. Moving a value costs something, so one with few runs stays near its start.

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

/// NCCL's tuner triples a hop inside a host, in a ring that spans hosts.
const SPANNING_STEPS: f64 = 3.0;

/// What a parameter applies to.
#[derive(Clone, Copy, PartialEq)]
enum Hardware {
    Any,
    Accelerator(&'static str),
    Slingshot,
}

struct Parameter {
    overhead: Overhead,
    hardware: Hardware,
    /// Follows NCCL's tuner where that has such a figure. The copy rate is relative to the scale-up rate.
    start: f64,
    /// How freely it may move, as a logarithm.
    freedom: f64,
}

const fn common(overhead: Overhead, start: f64, freedom: f64) -> Parameter {
    Parameter { overhead, hardware: Hardware::Any, start, freedom }
}

const fn factor(overhead: Overhead, hardware: Hardware, freedom: f64) -> Parameter {
    Parameter { overhead, hardware, start: 1.0, freedom }
}

const PARAMETERS: [Parameter; FREE_FIGURES] = [
    common(Overhead::Launch, 6.6e-6, 1.0),
    common(Overhead::Step, 0.6e-6, 1.0),
    common(Overhead::Slice, 2e-6, 1.0),
    common(Overhead::Efficiency, 0.8, 0.3),
    common(Overhead::CopyRate, 2.2, 1.0),
    common(Overhead::TreeEfficiency, 0.9, 0.3),
    common(Overhead::AllToAllEfficiency, 0.95, 0.3),
    common(Overhead::InSwitchEfficiency, 0.6, 0.3),
    common(Overhead::InSwitchStep, 25e-6, 0.3),
    common(Overhead::NicStep, 4e-6, 1.0),
    common(Overhead::NicSlice, 15e-6, 1.0),
    common(Overhead::NicPeer, 4e-6, 1.0),
    common(Overhead::NicEfficiency, 0.93, 0.3),
    factor(Overhead::Efficiency, Hardware::Accelerator("mi300x"), 0.05),
    factor(Overhead::InSwitchEfficiency, Hardware::Accelerator("h100"), 0.1),
    factor(Overhead::NicStep, Hardware::Slingshot, 0.5),
    factor(Overhead::NicSlice, Hardware::Slingshot, 1.0),
    factor(Overhead::NicPeer, Hardware::Slingshot, 0.5),
];
pub const FREE_FIGURES: usize = 18;

/// Each parameter is a logarithm, in units of its freedom.
#[derive(Clone)]
pub struct Fit(DVector<f64>);

impl Fit {
    pub fn new(series: &[&Series]) -> Self {
        let problem = Problem { series, fit: Self(DVector::zeros(FREE_FIGURES)) };
        LevenbergMarquardt::new().with_tol(1e-5).with_patience(5).minimize(problem).0.fit
    }

    pub fn overheads(&self, series: &Series, is_on_slingshot: bool) -> Overheads {
        let mut overheads = Overheads::default();
        for (parameter, moved) in PARAMETERS.iter().zip(&self.0) {
            let value = parameter.start * (parameter.freedom * moved).exp();
            match parameter.hardware {
                Hardware::Any => overheads[parameter.overhead] = value,
                Hardware::Slingshot if !is_on_slingshot => {}
                Hardware::Accelerator(name) if name != ACCELERATORS[series.accelerator] => {}
                _ => overheads[parameter.overhead] *= value,
            }
        }
        for &overhead in
            Overhead::ALL.iter().filter(|overhead| overhead.unit() == OverheadUnit::Share)
        {
            overheads[overhead] = overheads[overhead].min(1.0);
        }
        overheads[Overhead::CopyRate] *= series.scale_up_rate;
        overheads[Overhead::SpanningStep] = SPANNING_STEPS * overheads[Overhead::Step];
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
        let of_series = |series: &&Series| {
            let weight = (ROWS_OF_A_SERIES / series.points.len() as f64).min(1.0);
            let residual = move |(bytes, ratio): (u64, f64)| {
                let error =
                    ratio.ln() / USUAL_ERROR * if bytes >= LARGE { WEIGHT_OF_LARGE } else { 1.0 };
                (weight * (error * error).ln_1p()).sqrt().copysign(error)
            };
            self.ratios(series).map(residual).collect::<Vec<_>>()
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

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        const NUDGE: f64 = 1e-4;
        let here = self.fit.residuals(self.series);
        let mut slopes = DMatrix::zeros(here.len(), FREE_FIGURES);
        for nth in 0..FREE_FIGURES {
            let mut nudged = self.fit.clone();
            nudged.0[nth] += NUDGE;
            slopes.set_column(nth, &((nudged.residuals(self.series) - &here) / NUDGE));
        }
        Some(slopes)
    }
}
