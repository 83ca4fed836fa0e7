//! `topoc._native`: the Rust API in plain values and JSON. `python/topoc` gives it its Python form.
//! Every call that does any work lets go of the GIL.

mod host;
mod request;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::exceptions::{PyException, PyKeyError, PyRuntimeError};
use pyo3::prelude::*;
use topoc::{DeviceRole, Files, Report, SweepRequest, VerdictRequest};

use self::host::{Cores, Disk};

type Pairs = Vec<(String, String)>;
/// Diagnostics as text, and as JSON.
type Said = (String, String);
/// Its name, and its bytes.
type File = (String, Vec<u8>);
/// Its name, its role, the position of its tier, and its host.
type Device = (String, &'static str, Option<usize>, Option<String>);
/// The positions of its devices, their ports, its Gb/s, and the position of its tier.
type Cable = ([usize; 2], [String; 2], f64, usize);

pyo3::create_exception!(
    _native,
    Refused,
    PyException,
    "Its arguments are diagnostics, as text and as JSON."
);

fn said(report: &Report) -> Said {
    (report.to_string(), report.to_json())
}

fn refused(report: Report) -> PyErr {
    Refused::new_err(said(&report))
}

fn borrowed(pairs: &Pairs) -> Vec<(&str, &str)> {
    pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

fn json(encoded: serde_json::Result<String>) -> PyResult<String> {
    encoded.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

#[pyclass(frozen)]
struct Declaration(topoc::Declaration);

#[pymethods]
impl Declaration {
    #[staticmethod]
    fn parse(py: Python, path: &str, text: &str, search_path: Vec<PathBuf>) -> PyResult<Self> {
        let parsed = py.detach(|| topoc::Declaration::parse(path, text)).map_err(refused)?;
        Ok(Self(parsed.files(Disk, search_path)))
    }

    #[staticmethod]
    fn preset(name: &str) -> Option<Self> {
        topoc::Declaration::preset(name).map(Self)
    }

    fn compile(&self, py: Python, parameters: Pairs) -> PyResult<Design> {
        py.detach(|| self.0.compile(&borrowed(&parameters))).map(Design).map_err(refused)
    }

    fn sweep(
        &self,
        py: Python,
        parameters: Pairs,
        vary: Pairs,
        minimize: Vec<String>,
        columns: Vec<String>,
    ) -> PyResult<String> {
        let mut request = SweepRequest::default();
        (request.set, request.vary, request.minimize, request.columns) =
            (parameters, vary, minimize, columns);
        py.detach(|| self.0.sweep(&request, &Cores)).map_err(refused)
    }
}

#[pyclass(frozen)]
struct Design(topoc::Design);

#[pymethods]
impl Design {
    fn warnings(&self) -> Said {
        said(self.0.warnings())
    }

    fn fabrics(&self) -> Vec<String> {
        self.0.topologies().map(|own| own.name().to_owned()).collect()
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        json(py.detach(|| serde_json::to_string(&self.0.summary())))
    }

    /// Every device, and the cables of the fabric.
    fn graph(&self, py: Python, fabric: &str) -> PyResult<(Vec<Device>, Vec<Cable>)> {
        let topology =
            self.0.topology(fabric).ok_or_else(|| PyKeyError::new_err(fabric.to_owned()))?;
        let device = |id| {
            let role = match topology.role(id) {
                DeviceRole::Accelerator => "accelerator",
                DeviceRole::Host => "host",
                DeviceRole::Switch => "switch",
                DeviceRole::ScaleUpSwitch => "scale-up switch",
                _ => "standby",
            };
            (topology.device_name(id), role, topology.tier(id), topology.host_name(id))
        };
        let cable = |own: topoc::Cable| {
            let ports = own.ends.map(|end| topology.port_name(end));
            (
                own.ends.map(|end| end.device.index()),
                ports,
                own.rate.gigabits_per_second(),
                own.tier,
            )
        };
        Ok(py.detach(|| {
            (topology.devices().map(device).collect(), topology.cables().map(cable).collect())
        }))
    }

    /// With `only`, no other file is made.
    #[pyo3(signature = (outputs, options, only=None))]
    fn build(
        &self,
        py: Python,
        outputs: Vec<String>,
        options: Pairs,
        only: Option<&str>,
    ) -> PyResult<(Vec<File>, Said)> {
        py.detach(|| {
            let outputs = Vec::from_iter(outputs.iter().map(String::as_str));
            let build = self.0.build(&outputs, &borrowed(&options)).map_err(refused)?;
            let files =
                build.files().iter().filter(|own| only.is_none_or(|name| own.name() == name));
            Ok((
                files.map(|own| (own.name().to_owned(), own.to_bytes())).collect(),
                said(build.notes()),
            ))
        })
    }

    fn estimate(&self, py: Python, arguments: request::Arguments) -> PyResult<(String, Said)> {
        let request = arguments.request()?;
        let (estimates, notes) =
            py.detach(|| self.0.estimate(&request, &Cores)).map_err(refused)?;
        Ok((json(serde_json::to_string(&estimates))?, said(&notes)))
    }

    /// Whether nothing fails, the findings, the notes, and the hosts that are left out.
    fn verify(
        &self,
        py: Python,
        snapshot: &str,
        system: Option<String>,
        placement: Option<String>,
        no_placement: bool,
        strict: bool,
    ) -> PyResult<(bool, Said, Vec<String>, u64)> {
        let mut request = VerdictRequest::default();
        (request.system, request.placement) = (system, placement);
        (request.no_placement, request.strict) = (no_placement, strict);
        let verdict = py.detach(|| self.0.verdict(snapshot, &request)).map_err(refused)?;
        Ok((verdict.ok, said(&verdict.findings), verdict.notes, verdict.hosts_left_out))
    }
}

#[pyfunction]
fn read(path: PathBuf) -> PyResult<String> {
    Ok(Disk.read(&path)?)
}

#[pyfunction]
fn command_line(py: Python, relaunch: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| topoc::command_line_within(relaunch, arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Declaration, Design, Refused, command_line, read};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
