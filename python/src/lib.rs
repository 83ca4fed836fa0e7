//! `topoc._native`: the Rust API in plain values and JSON. `python/topoc` gives it its Python form.
//! Every call that does any work lets go of the GIL.

mod host;
mod request;

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::exceptions::{PyException, PyKeyError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use topoc::{DeviceRole, Files, Inputs, Report, SweepRequest, estimate};
use topoc_core::api::draft::Source;
use topoc_core::api::verify::{
    self, CablingRequest, Dumps, HostRequest, Logs, Outcome, RunsRequest, Selection,
};
use topoc_core::api::{self, Purpose, layout, records, rows};

use self::host::{Cores, Disk, Recorder, Recording};

type Pairs = Vec<(String, String)>;
/// Diagnostics as text, and as JSON.
type Printed = (String, String);
/// The command's JSON, the findings, and the notes.
type Verdict = (String, Printed, Vec<String>);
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

fn printed(report: &Report) -> Printed {
    (report.to_string(), report.to_json())
}

fn refused(error: impl Into<api::Error>) -> PyErr {
    Refused::new_err(printed(&Report::from(error.into())))
}

fn borrowed(pairs: &Pairs) -> Vec<(&str, &str)> {
    pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

fn json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyRuntimeError::new_err(error.to_string()))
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

    /// With a `recording`, it reads no file.
    fn compile(
        &self,
        py: Python,
        parameters: Pairs,
        only_to_estimate: bool,
        recording: Option<Recording>,
    ) -> PyResult<Design> {
        let purpose = if only_to_estimate { Purpose::Estimating } else { Purpose::Anything };
        py.detach(|| {
            let recorder = Recorder::default();
            let files: &dyn Files = match &recording {
                Some(recording) => recording,
                None => &recorder,
            };
            let design = self.0.compile_with(files, purpose, &borrowed(&parameters));
            Ok(Design(design.map_err(refused)?, recording.unwrap_or(recorder.0.take())))
        })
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
struct Design(topoc::Design, Recording);

#[pymethods]
impl Design {
    fn warnings(&self) -> Printed {
        printed(self.0.warnings())
    }

    fn recording(&self) -> Recording {
        self.1.clone()
    }

    fn cables(&self, py: Python, fabric: Option<&str>) -> PyResult<(String, Printed)> {
        py.detach(|| {
            let (rows, notes) = rows::cables(&self.0, fabric).map_err(refused)?;
            Ok((json(&rows)?, printed(&notes)))
        })
    }

    fn bill(&self, py: Python) -> PyResult<(String, Printed)> {
        py.detach(|| {
            let (rows, notes) = rows::bill(&self.0).map_err(refused)?;
            Ok((json(&rows)?, printed(&notes)))
        })
    }

    fn fabrics(&self) -> Vec<String> {
        self.0.topologies().map(|topology| topology.name().to_owned()).collect()
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        py.detach(|| json(&self.0.summary()))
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
        let cable = |cable: topoc::Cable| {
            let ports = cable.ends.map(|end| topology.port_name(end));
            (
                cable.ends.map(|end| end.device.index()),
                ports,
                cable.rate.gigabits_per_second(),
                cable.tier,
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
    ) -> PyResult<(Vec<File>, Printed)> {
        py.detach(|| {
            let outputs = Vec::from_iter(outputs.iter().map(String::as_str));
            let build = self.0.build(&outputs, &borrowed(&options)).map_err(refused)?;
            let files =
                build.files().iter().filter(|file| only.is_none_or(|name| file.name() == name));
            Ok((
                files.map(|file| (file.name().to_owned(), file.to_bytes())).collect(),
                printed(build.notes()),
            ))
        })
    }

    fn estimate(&self, py: Python, arguments: request::Arguments) -> PyResult<(String, Printed)> {
        let request = arguments.request()?;
        let (estimates, notes) =
            py.detach(|| self.0.estimate(&request, &Cores)).map_err(refused)?;
        Ok((json(&estimates)?, printed(&notes)))
    }

    fn order(&self, py: Python, arguments: request::Arguments) -> PyResult<(String, Printed)> {
        let estimate::Request { work, mut options, .. } = arguments.request()?;
        let hosts = options.hosts.take();
        let work = if matches!(work, estimate::Work::Workload(None)) { None } else { Some(work) };
        let request = api::order::Request { hosts, work, options };
        let (ordered, notes) =
            py.detach(|| api::order::hosts(&self.0, &request, &Cores)).map_err(refused)?;
        Ok((json(&ordered)?, printed(&notes)))
    }

    /// `origin` is this design's file and parameters, for advice that has a `topoc bind` command.
    fn verify_hosts(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        are_snapshots: bool,
        selection: (Option<String>, Option<String>, bool),
        strict: bool,
        origin: (PathBuf, Vec<(String, String)>),
    ) -> PyResult<Verdict> {
        py.detach(|| {
            let read = if are_snapshots { records::read_snapshots } else { records::read_hosts };
            let snapshot = read(&paths, &Inputs::default()).map_err(refused)?;
            let (system, placement, no_placement) = selection;
            let selection = Selection { system, placement, no_placement };
            let (file, settings) = origin;
            let wrapper = api::bind::command("topoc".as_ref(), &file, &settings, &[], None);
            let request = HostRequest { selection, strict, wrapper, expected: None };
            verdict(&verify::hosts(&self.0, &snapshot, &request).map_err(refused)?)
        })
    }

    /// With the picture.
    fn verify_runs(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        collective: Option<&str>,
        fabric: Option<&str>,
        strict: bool,
    ) -> PyResult<(Verdict, String)> {
        let collective = request::collective(collective)?;
        py.detach(|| {
            let logs = Logs::read(&paths, collective, &Inputs::default()).map_err(refused)?;
            let checked =
                verify::runs(&self.0, &logs, &RunsRequest { fabric, strict }).map_err(refused)?;
            Ok((
                (json(&checked.data())?, printed(&checked.findings()), Vec::new()),
                checked.picture(),
            ))
        })
    }

    fn verify_cables(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        fabric: Option<&str>,
        planes: Vec<u32>,
        ignore: Option<&str>,
        strict: bool,
    ) -> PyResult<Verdict> {
        py.detach(|| {
            let dumps = Dumps::read(&paths, &Inputs::default()).map_err(refused)?;
            let request = CablingRequest { fabric, planes: &planes, ignore, strict };
            verdict(&verify::cables(&self.0, &dumps, &request).map_err(refused)?)
        })
    }
}

fn verdict(outcome: &dyn Outcome) -> PyResult<Verdict> {
    let data = outcome.data();
    let notes = data["notes"].as_array().into_iter().flatten().filter_map(|note| note.as_str());
    Ok((json(&data)?, printed(&outcome.findings()), notes.map(api::words::printable).collect()))
}

#[pyfunction]
fn draft(py: Python, kind: &str, paths: Vec<PathBuf>) -> PyResult<(String, Printed)> {
    let source = match (kind, &paths[..]) {
        ("cabling", [_, ..]) => Source::Cabling(&paths),
        ("hwloc", [_, ..]) => Source::Hwloc(&paths),
        ("simai", [file]) => Source::Simai(file),
        ("aicb", [file]) => Source::Aicb(file),
        ("nccl", [file]) => Source::Nccl(file),
        ("nvidia-smi", [file]) => Source::NvidiaSmi(file),
        _ => {
            return Err(PyValueError::new_err(
                "give cabling or hwloc with one or more files, \
                 or simai, aicb, nccl or nvidia-smi with one",
            ));
        }
    };
    let drafted = py.detach(|| api::draft::run(source, &Inputs::default()));
    let (text, warnings) = drafted.map_err(refused)?;
    Ok((text, printed(&warnings)))
}

/// Gives the command's JSON, its text and its Markdown.
#[pyfunction]
fn diff(py: Python, old: &Design, new: &Design) -> PyResult<(String, String, String)> {
    py.detach(|| {
        // Each side has read its libraries when it was loaded, so none is shared.
        let diff = api::diff::compare([&old.0, &new.0], api::diff::Moves::All, &Cores);
        let blocks = api::diff::blocks(&diff);
        Ok((json(&diff)?, layout::text(&blocks), layout::markdown(&blocks)))
    })
}

/// Gives the command's JSON, its text and its diagnostics. `parts` were read from `file`.
#[pyfunction]
fn search(
    py: Python,
    parts: Option<&Declaration>,
    file: Option<PathBuf>,
    arguments: request::SearchArguments,
) -> PyResult<(String, String, Vec<Printed>)> {
    let request = arguments.request()?;
    py.detach(|| {
        let presets = api::search::presets_for(&request.system);
        let parts = parts.map_or(&presets, |parts| &parts.0);
        let heard = RefCell::new(Vec::new());
        let warn = |warning: &Report| heard.borrow_mut().push(printed(warning));
        let found = api::search::run(parts, file.as_deref(), &request, &Cores, &warn);
        let (answer, reports) = found.map_err(refused)?;
        let reports = heard.take().into_iter().chain(reports.iter().map(printed)).collect();
        Ok((json(&answer)?, api::search::text(&answer), reports))
    })
}

#[pyfunction]
fn read(path: PathBuf) -> PyResult<String> {
    Ok(Disk.read(&path)?)
}

#[pyfunction]
fn command_line(py: Python, relaunch: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| topoc::command_line(relaunch, arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Declaration, Design, Refused, command_line, diff, draft, read, search};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
