//! The table of system characteristics: a row for each system or slice, under each of its names.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Sink, Span, words};
use crate::model::{AcceleratorKind, Gke, Slice, System, Tie};

/// In the order of xpk's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum SystemKind {
    Gpu,
    Tpu,
    Cpu,
    Other,
}

pub struct Row {
    pub system: Arc<System>,
    pub kind: SystemKind,
    /// The row's own name. Other keys that lead to it are aliases.
    pub name: String,
    pub device_type: String,
    pub hosts: u32,
    /// For a host without accelerators, its vCPUs if they are known.
    pub chips_per_host: u32,
    pub slice: Option<Slice>,
}

impl Row {
    pub fn gke(&self) -> Option<&Gke> {
        self.system.offering.gke.as_ref()
    }

    pub fn topology(&self) -> Option<String> {
        let shape = self.slice.as_ref().and_then(|slice| slice.shape.as_ref());
        shape.map(ToString::to_string).or_else(|| self.gke()?.topology.clone())
    }

    pub fn machine_type(&self) -> Option<&str> {
        let of_slice = self.slice.as_ref().and_then(|slice| slice.machine_type.as_ref());
        of_slice.map(|name| name.value.as_str()).or(self.gke().map(|gke| gke.machine_type.as_str()))
    }

    pub fn has(&self, flag: impl Fn(&Slice) -> bool) -> bool {
        self.slice.as_ref().is_some_and(flag)
    }

    /// xpk gives every GPU row one.
    pub fn needs_workload_policy(&self) -> bool {
        self.kind == SystemKind::Gpu || self.has(|slice| slice.workload_policy)
    }

    fn span(&self) -> Span {
        self.slice.as_ref().map_or(self.system.span, |slice| slice.span)
    }
}

#[derive(Default)]
pub struct Catalog {
    pub rows: IndexMap<String, Arc<Row>>,
}

impl Catalog {
    pub fn new(systems: &[Arc<System>], sink: &Sink) -> Self {
        let mut systems: Vec<_> = systems.iter().collect();
        systems.sort_by_key(|system| kind(system));
        let mut catalog = Self::default();
        for system in systems {
            sink.accept(catalog.add(system));
        }
        catalog
    }

    fn add(&mut self, system: &Arc<System>) -> Result<(), Diagnostic> {
        let slices = system.offering.slices.as_ref().filter(|offered| !offered.slices.is_empty());
        let Some(offered) = slices else { return self.insert(None, &Arc::new(row(system, None))) };
        let rows: Vec<Arc<Row>> =
            offered.slices.iter().map(|slice| Arc::new(row(system, Some(slice)))).collect();
        let mut claims: HashMap<&str, Vec<&Arc<Row>>> = HashMap::new();
        for row in rows.iter().filter(|row| row.has(|slice| slice.shape.is_some())) {
            claims.entry(&row.device_type).or_default().push(row);
        }
        // An alias stands after the first shape that claims it, whichever gets it.
        let mut undecided = Ok(());
        for row in &rows {
            self.insert(None, row)?;
            if let Some(claimants) = claims.remove(row.device_type.as_str())
                && row.device_type != row.name
            {
                match winner(&claimants, offered.ties) {
                    Ok(winner) => self.insert(Some(&row.device_type), winner)?,
                    Err(error) => undecided = undecided.and(Err(error)),
                }
            }
        }
        undecided
    }

    fn insert(&mut self, alias: Option<&str>, row: &Arc<Row>) -> Result<(), Diagnostic> {
        let key = alias.unwrap_or(&row.name);
        let Some(earlier) = self.rows.insert(key.to_owned(), row.clone()) else { return Ok(()) };
        let what = format!("the row {}", words::quote(key));
        let error = Diagnostic::repeated("catalog::duplicate", &what, earlier.span(), row.span());
        Err(error.help("list each shape once, and give each system its own name, or `gke name=` where it has one"))
    }
}

fn kind(system: &System) -> SystemKind {
    match system.accelerators.as_ref().map(|accelerators| accelerators.model.kind) {
        None => SystemKind::Cpu,
        Some(AcceleratorKind::Gpu) => SystemKind::Gpu,
        Some(AcceleratorKind::Tpu) => SystemKind::Tpu,
        Some(AcceleratorKind::Other) => SystemKind::Other,
    }
}

fn row(system: &Arc<System>, slice: Option<&Slice>) -> Row {
    let gke = system.offering.gke.as_ref();
    let prefix = gke.and_then(|gke| gke.name.as_ref()).unwrap_or(&system.name);
    let cores =
        system.accelerators.as_ref().map_or(1, |accelerators| u64::from(accelerators.model.cores));
    let (name, alias) = match slice.map(|slice| (&slice.shape, slice.hosts)) {
        Some((Some(shape), _)) => (
            format!("{prefix}-{shape}"),
            Some(format!("{prefix}-{}", u64::from(shape.volume()) * cores)),
        ),
        Some((None, hosts)) => (format!("{prefix}-{hosts}"), None),
        None => (prefix.clone(), gke.and_then(|gke| gke.device_type.clone())),
    };
    let cpu = system.layout.cpu.as_ref();
    let threads = || Some(cpu?.cores?.value * cpu?.threads_per_core());
    let chips_per_host = match kind(system) {
        SystemKind::Cpu => gke.and_then(|gke| gke.vcpus).or_else(threads).unwrap_or(0),
        _ => slice.map_or(system.accelerator_count(), |slice| slice.chips_per_host),
    };
    Row {
        system: system.clone(),
        kind: kind(system),
        device_type: alias.unwrap_or(name.clone()),
        name,
        hosts: slice.map_or(1, |slice| slice.hosts),
        chips_per_host,
        slice: slice.cloned(),
    }
}

/// The shape that gets an alias: the preferred one, else by the stated rule.
fn winner<'a>(claimants: &[&'a Arc<Row>], ties: Option<Tie>) -> Result<&'a Arc<Row>, Diagnostic> {
    let is_preferred = |row: &&Arc<Row>| row.has(|slice| slice.preferred.is_some());
    let preferred: Vec<_> = claimants.iter().copied().filter(is_preferred).collect();
    let left = if preferred.is_empty() { claimants } else { &preferred };
    let is_ordered =
        preferred.is_empty() && left.iter().all(|row| row.has(|slice| slice.is_ordered));
    match (left, ties.or(is_ordered.then_some(Tie::First))) {
        ([only], _) | ([only, ..], Some(Tie::First)) | ([.., only], Some(Tie::Last)) => Ok(only),
        _ => {
            let shapes: Vec<String> = left.iter().filter_map(|row| row.topology()).collect();
            let (name, list) = (&left[0].device_type, words::list(&shapes));
            let message = format!("{} shapes claim the name `{name}`: {list}", left.len());
            let site = |row: &&Arc<Row>| {
                row.slice.as_ref().and_then(|slice| slice.preferred).unwrap_or(row.span())
            };
            let help = match preferred.len() {
                0 => format!(
                    "choose with `prefer \"{}\"`, or state a rule on `slices`: ties=first or ties=last",
                    shapes[0]
                ),
                _ => "prefer only one of them".to_owned(),
            };
            Err(Diagnostic::error("catalog::alias", message)
                .labels(left.iter().take(3).map(|row| (site(row), String::new())))
                .help(help))
        }
    }
}
