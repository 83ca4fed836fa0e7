//! Answers requests about one plan.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use super::curve::Curve;
use super::estimator::{Estimator, Routed, TRY_AUTO, UNFIT};
use super::request::{Algorithm, Options, Pattern, Request, Work};
use super::results::{Estimate, Estimates, Flow, Total};
use super::setting::{self, ASSUMED, BAD_REQUEST, Setting, step_of};
use super::trials;
use super::workers::{self, Alone, Workers};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::limits;
use crate::model::{Collective, Groups, Model, PlacedStep, Workload};
use crate::plan::Plan;
use crate::units::duration;

/// On fabrics up to so many links, whole trials run side by side. Larger ones share each trial.
const SMALL_FABRIC: u64 = 1 << 17;

pub struct Session<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    pub workers: &'a dyn Workers,
}

/// A fabric's position, and what runs on it. Steps that share one are routed once.
type Job = (usize, Collective, Groups);

impl Session<'_> {
    pub fn estimate(&self, request: &Request, notes: &Sink) -> Result<Estimates, Diagnostic> {
        let (workload, steps) = match &request.work {
            Work::Workload(name) => {
                let workload = self.workload(name.as_deref())?;
                (Some(workload), workload.steps.clone())
            }
            Work::Each(patterns, sizes) => {
                let at_each_size =
                    |&pattern| sizes.iter().map(move |&bytes| step_of(pattern, bytes));
                (None, patterns.iter().flat_map(at_each_size).collect())
            }
        };
        let placed = steps.iter().map(|step| setting::place(self.plan, &request.options, step));
        let placed: Vec<(usize, PlacedStep)> = placed.collect::<Result<_, _>>()?;
        let job = |(fabric, step): &(usize, PlacedStep)| (*fabric, step.collective, step.groups);
        let jobs: IndexSet<Job> = placed.iter().map(job).collect();
        let most_bytes = placed.iter().map(|(_, step)| step.bytes).max().unwrap_or(0);
        let trials = self.run_trials(&jobs, most_bytes, request, notes)?;

        let in_trial = |curves: &[Curve], step: &(usize, PlacedStep)| {
            let curve = &curves[jobs.get_index_of(&job(step)).expect("each step has its job")];
            Estimate { repeat: step.1.repeat, ..curve.at(step.1.bytes) }
        };
        let new_total = |workload: &Workload| Total {
            workload: workload.name.clone(),
            seconds: 0.0,
            floor_seconds: 0.0,
            cut_off: 0,
            trials: None,
        };
        let mut totals = workload.map(|workload| vec![new_total(workload); trials.len()]);
        let mut estimates = Vec::new();
        for step in &placed {
            let mut all: Vec<Estimate> =
                trials.iter().map(|curves| in_trial(curves, step)).collect();
            for (total, estimate) in totals.iter_mut().flatten().zip(&all) {
                total.seconds += estimate.seconds * f64::from(estimate.repeat);
                total.floor_seconds += estimate.floor_seconds * f64::from(estimate.repeat);
                total.cut_off = total.cut_off.max(estimate.cut_off);
            }
            let (median, summary) =
                trials::summarize(all.iter().map(|estimate| (estimate.seconds, estimate.cut_off)));
            estimates.push(Estimate {
                trials: request.trials.map(|_| summary),
                ..all.swap_remove(median)
            });
        }
        estimates.iter().filter_map(unproven).take(1).for_each(|note| notes.report(note));
        cut_off(&estimates).into_iter().for_each(|warning| notes.report(warning));
        let total = totals.map(|mut all| {
            let (median, summary) =
                trials::summarize(all.iter().map(|total| (total.seconds, total.cut_off)));
            Total { trials: request.trials.map(|_| summary), ..all.swap_remove(median) }
        });
        Ok(Estimates { estimates, total })
    }

    pub fn curves(
        &self,
        patterns: &[Pattern],
        options: &Options,
        notes: &Sink,
    ) -> Result<Vec<Curve>, Diagnostic> {
        let wanted = patterns
            .iter()
            .map(|&pattern| self.job(pattern, options))
            .collect::<Result<Vec<Job>, _>>()?;
        let jobs: IndexSet<Job> = wanted.iter().copied().collect();
        let request = Request { options: options.clone(), ..Request::new(Work::Workload(None)) };
        let curves = self.run_trials(&jobs, u64::MAX, &request, notes)?.swap_remove(0);
        Ok(wanted.iter().filter_map(|job| Some(curves[jobs.get_index_of(job)?].clone())).collect())
    }

    pub fn flows(
        &self,
        pattern: Pattern,
        algorithm: Algorithm,
        options: &Options,
    ) -> Result<Vec<Flow>, Diagnostic> {
        let (fabric, collective, groups) = self.job(pattern, options)?;
        let setting = Setting::new(self.model, self.plan, fabric, options, &Sink::default())?;
        let faults = Cow::Borrowed(&setting.topology.faults);
        Estimator::new(&setting, faults, options.seed.into()).flows(collective, groups, algorithm)
    }

    fn job(&self, pattern: Pattern, options: &Options) -> Result<Job, Diagnostic> {
        let (fabric, step) =
            setting::place(self.plan, options, &step_of(pattern, limits::COLLECTIVE_BYTES))?;
        Ok((fabric, step.collective, step.groups))
    }

    fn workload(&self, name: Option<&str>) -> Result<&Workload, Diagnostic> {
        let all = &self.model.workloads;
        let chosen: Vec<&Workload> = match name {
            Some(name) => all.iter().filter(|workload| workload.name == name).collect(),
            None => self.model.foremost_workloads().collect(),
        };
        let instead = "or pass `--collective all-reduce --size 1GiB`";
        let (message, help) = match (&chosen[..], name) {
            ([only], _) => return Ok(only),
            _ if all.is_empty() => (
                "there is no workload".to_owned(),
                format!("declare one with `workload`, {instead}"),
            ),
            (_, Some(name)) => (
                format!("there is no workload {}", words::quote(name)),
                words::suggest(name, all.iter().map(|workload| &workload.name)),
            ),
            (several, None) => (
                "there are several workloads".to_owned(),
                format!(
                    "choose with `--workload`: {}",
                    words::list(several.iter().map(|workload| &workload.name))
                ),
            ),
        };
        Err(Diagnostic::error(BAD_REQUEST, message).help(help))
    }

    /// For each trial, the curve of each job.
    fn run_trials(
        &self,
        jobs: &IndexSet<Job>,
        most_bytes: u64,
        request: &Request,
        notes: &Sink,
    ) -> Result<Vec<Vec<Curve>>, Diagnostic> {
        let mut settings = IndexMap::new();
        for fabric in jobs.iter().map(|job| job.0).collect::<IndexSet<_>>() {
            settings.insert(
                fabric,
                Setting::new(self.model, self.plan, fabric, &request.options, notes)?,
            );
        }
        let links = |setting: &Setting| {
            setting.topology.links() + u64::from(setting.topology.members.endpoints)
        };
        let links = settings.values().map(links).sum();
        let count = trials::check_count(request, links)? as usize;
        let run = |trial: usize, workers: &dyn Workers| {
            run_trial(
                &settings,
                jobs,
                most_bytes,
                request,
                request.options.seed.wrapping_add(trial as u32),
                workers,
            )
        };
        // A request that is wrong or too large fails here, before the other trials start.
        let first = run(0, self.workers)?;
        if first.iter().all(|routed| !routed.is_as_asked) && !first.is_empty() {
            let unfit =
                first.iter().flat_map(|routed| &routed.notes).filter(|note| note.code == UNFIT);
            let reasons: Vec<&str> = unfit.take(4).map(|note| &note.message[..]).collect();
            return Err(Diagnostic::error(UNFIT, reasons.join("; ")).help(TRY_AUTO));
        }
        let (outer, inner): (&dyn Workers, &dyn Workers) = if links <= SMALL_FABRIC {
            (self.workers, &Alone)
        } else {
            (&Alone, &Quietly(self.workers))
        };
        let others = workers::map(outer, count - 1, |nth| {
            self.workers.begin(&format!("trial {} of {count}", nth + 2));
            run(nth + 1, inner)
        });
        let curves = |trial: Result<Vec<Routed>, Diagnostic>| {
            let report = |Routed { curve, notes: curve_notes, .. }| {
                curve_notes.into_iter().for_each(|note| notes.report(note));
                curve
            };
            Ok(trial?.into_iter().map(report).collect())
        };
        std::iter::once(Ok(first)).chain(others).map(curves).collect()
    }
}

fn run_trial(
    settings: &IndexMap<usize, Setting>,
    jobs: &IndexSet<Job>,
    most_bytes: u64,
    request: &Request,
    seed: u32,
    workers: &dyn Workers,
) -> Result<Vec<Routed>, Diagnostic> {
    let mut routed = Vec::new();
    for (fabric, setting) in settings {
        let faults = trials::faults(setting.topology, request, seed)?;
        let estimator = Estimator::new(setting, faults, seed.into());
        for (nth, &(_, collective, groups)) in
            jobs.iter().enumerate().filter(|(_, job)| job.0 == *fabric)
        {
            routed.push((
                nth,
                estimator.route(
                    collective,
                    groups,
                    request.options.algorithm,
                    most_bytes,
                    workers,
                )?,
            ));
        }
    }
    routed.sort_by_key(|(nth, _)| *nth);
    Ok(routed.into_iter().map(|(_, routed)| routed).collect())
}

/// Runs tasks, and keeps their progress to itself.
struct Quietly<'a>(&'a dyn Workers);

impl Workers for Quietly<'_> {
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        self.0.run(tasks, task);
    }
}

fn unproven(estimate: &Estimate) -> Option<Diagnostic> {
    let (least, time) = (duration(estimate.at_least_seconds?), duration(estimate.seconds));
    let message = format!(
        "balancing {} was cut short, so its {time} is an upper bound",
        estimate.collective.word()
    );
    Some(
        Diagnostic::note(ASSUMED, message)
            .help(format!("no balance of its paths takes under {least}")),
    )
}

fn cut_off(estimates: &[Estimate]) -> Option<Diagnostic> {
    let ranks = |estimate: &Estimate| {
        estimate.trials.as_ref().map_or(estimate.cut_off, |trials| trials.most_cut_off)
    };
    let most = estimates.iter().map(ranks).max().filter(|&most| most > 0)?;
    let message = format!(
        "faults cut off up to {}, and the times are of the rest",
        words::count(most, "rank")
    );
    let help =
        "a smaller job may be faster, so do not set these times against those of a whole cluster";
    Some(Diagnostic::warning("estimate::cut-off", message).number("ranks", most).help(help))
}
