//! The arguments of `Design.estimate` and of `search`, as requests.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use topoc::estimate::{
    Algorithm, Collective, Failure, Library, Order, Pattern, Request, Routing, Work,
};
use topoc_core::api::search::{self, Wanted};
use topoc_core::api::values;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Arguments {
    collective: Option<String>,
    size: Option<String>,
    workload: Option<String>,
    group: Option<u32>,
    stride: u32,
    hosts: Option<String>,
    per_domain: Option<u32>,
    ranks: Option<u32>,
    order: Option<String>,
    fabric: Option<String>,
    library: Option<String>,
    algorithm: Option<String>,
    routing: Option<String>,
    fail_links: f64,
    fail_switches: f64,
    trials: Option<u32>,
    seed: u32,
}

fn one_of<T: Copy>(
    all: &[T],
    word: fn(T) -> &'static str,
    typed: Option<&str>,
) -> PyResult<Option<T>> {
    let find = |typed| {
        all.iter().copied().find(|&choice| word(choice) == typed).ok_or_else(|| {
            let known = Vec::from_iter(all.iter().map(|&choice| word(choice)));
            PyValueError::new_err(format!("{typed:?} is not one of {}", known.join(", ")))
        })
    };
    typed.map(find).transpose()
}

pub fn collective(typed: Option<&str>) -> PyResult<Option<Collective>> {
    one_of(Collective::ALL, Collective::word, typed)
}

fn check(holds: bool, message: &'static str) -> PyResult<()> {
    holds.then_some(()).ok_or_else(|| PyValueError::new_err(message))
}

impl Arguments {
    pub fn request(self) -> PyResult<Request> {
        let Self { group, stride, trials, .. } = self;
        check(
            ![group, Some(stride), trials].contains(&Some(0)),
            "group, stride and trials are at least 1",
        )?;
        let collective = collective(self.collective.as_deref())?;
        let work = match (collective, self.size, self.workload) {
            (Some(collective), Some(size), None) => {
                let bytes = values::bytes(&size).map_err(|_| {
                    PyValueError::new_err(format!(
                        "{size:?} is no size: give bytes, or one such as \"64MiB\""
                    ))
                })?;
                Work::Each(vec![Pattern { collective, group, stride }], vec![bytes])
            }
            (None, None, workload) if (group, stride) == (None, 1) => Work::Workload(workload),
            _ => {
                return Err(PyValueError::new_err(
                    "give a collective with its size, or else a workload",
                ));
            }
        };
        let mut request = Request::new(work);
        for (of_switches, share) in [(false, self.fail_links), (true, self.fail_switches)] {
            check((0.0..=1.0).contains(&share), "a share that fails is from 0 to 1")?;
            request.failures.extend((share > 0.0).then_some(Failure {
                of_switches,
                share,
                tier: None,
            }));
        }
        request.trials = trials;
        let options = &mut request.options;
        options.library = one_of(Library::ALL, Library::word, self.library.as_deref())?;
        options.algorithm = one_of(
            Algorithm::ALL,
            Algorithm::word,
            self.algorithm.as_deref().filter(|&word| word != "auto"),
        )?;
        options.routing = one_of(Routing::ALL, Routing::word, self.routing.as_deref())?;
        options.order = one_of(Order::ALL, Order::word, self.order.as_deref())?;
        options.seed = self.seed;
        options.hosts = self.hosts;
        options.per_domain = self.per_domain;
        options.ranks = self.ranks;
        options.fabric = self.fabric;
        Ok(request.with_usual_trials())
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SearchArguments {
    system: String,
    hosts: u32,
    switches: Vec<String>,
    oversubscription: Option<String>,
    rail_only: bool,
    split_nics: bool,
    nics: Option<String>,
    minimize: Vec<String>,
    best: Option<u32>,
    tries: Option<u32>,
    parameters: Vec<(String, String)>,
}

impl SearchArguments {
    pub fn request(self) -> PyResult<search::Request> {
        let ratio = self.oversubscription.as_deref().map(values::ratio).transpose();
        Ok(search::Request {
            system: self.system,
            hosts: self.hosts,
            switches: self.switches,
            oversubscription: ratio.map_err(PyValueError::new_err)?,
            rail_only: self.rail_only,
            split_nics: self.split_nics,
            nics: self.nics,
            minimize: self.minimize,
            best: self.best,
            tries: self.tries,
            set: self.parameters,
            wanted: Wanted::Comparison,
        })
    }
}
