//! Answers requests about one plan.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::curve::Curve;
use super::estimator::{Estimator, Routed, TRY_AUTO, UNFIT};
use super::request::{Algorithm, Library, Options, Pattern, Request, Work};
use super::results::{Estimate, Estimates, Flow, Total};
use super::setting::{ASSUMED, Setting};
use super::workers::{self, Alone, Workers};
use super::{straddling, totals, trials};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::job::{BAD_REQUEST, Job};
use crate::limits;
use crate::model::{
    Allocation, Collective, Groups, Model, NamedStep, Order, PlacedStep, Workload, WorkloadStep,
};
use crate::plan::Plan;
use crate::units::{Size, duration};

/// On fabrics up to so many links, whole trials run side by side. Larger ones share each trial.
const SMALL_FABRIC: u64 = 1 << 17;

/// The estimate of a send fits published runs up to so many ranks. One of 80 reached a third of it.
pub const WIDEST_KNOWN_SEND: u32 = 16;

pub struct Session<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    pub workers: &'a dyn Workers,
}

/// What runs on which fabric. Steps that share it are routed once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Routable {
    fabric: usize,
    collective: Collective,
    groups: Groups,
}

impl Routable {
    fn of((fabric, step): (usize, PlacedStep)) -> Self {
        Self { fabric, collective: step.collective, groups: step.groups }
    }
}

/// A request with the job that it runs on, which is drawn with its seed.
struct Run<'a> {
    request: &'a Request,
    allocation: &'a Allocation,
    job: Job<'a>,
}

fn step_of(pattern: Pattern, bytes: u64) -> WorkloadStep {
    let Pattern { collective, group, stride } = pattern;
    WorkloadStep { span: None, collective, size: Size(bytes), group, stride, repeat: 1 }
}

impl Session<'_> {
    pub fn estimate(&self, request: &Request, notes: &Sink) -> Result<Estimates, Diagnostic> {
        self.estimate_on(request.options.allocation()?, request, notes)
    }

    /// What `stated` leaves open is as the workload has it. The request's own hosts do not count.
    pub fn estimate_on(
        &self,
        stated: Allocation,
        request: &Request,
        notes: &Sink,
    ) -> Result<Estimates, Diagnostic> {
        let workload = match &request.work {
            Work::Workload(name) => Some(self.workload(name.as_deref())?),
            Work::Each(..) => None,
        };
        let allocation = match workload {
            Some(workload) => workload.allocation.overridden_by(stated),
            None => stated,
        };
        let run = self.start(request, &allocation)?;
        let mut steps = Vec::new();
        if let Some(workload) = workload {
            steps = workload.steps(run.job.count())?;
        } else if let Work::Each(patterns, sizes) = &request.work {
            for &pattern in patterns {
                let at_size = |&bytes| NamedStep { name: None, step: step_of(pattern, bytes) };
                steps.extend(sizes.iter().map(at_size));
            }
        }
        let by_trial = self.time(&run, &steps, notes)?;
        let estimates = medians(&by_trial, request);
        let remarks = [
            estimates.iter().find_map(unproven),
            estimates.iter().find_map(wide_send),
            cut_off(&estimates),
            self.straddling_note(&run, &steps, &estimates),
            straddling::short_domains(self.plan, &run.job, &allocation),
        ];
        for remark in remarks.into_iter().flatten() {
            notes.report(remark);
        }
        let total = workload.map(|workload| {
            let mut all =
                Vec::from_iter(by_trial.iter().map(|steps| totals::of(&workload.name, steps)));
            let (median, summary) =
                trials::summarize(all.iter().map(|total| (total.seconds, total.cut_off)));
            Total { trials: request.trials.and(Some(summary)), ..all.swap_remove(median) }
        });
        Ok(Estimates { estimates, total })
    }

    fn start<'a>(
        &'a self,
        request: &'a Request,
        allocation: &'a Allocation,
    ) -> Result<Run<'a>, Diagnostic> {
        let Options { fabric, seed, .. } = &request.options;
        Ok(Run {
            request,
            allocation,
            job: Job::new(self.plan, allocation, fabric.as_deref(), *seed)?,
        })
    }

    /// For each trial, the estimate of each step.
    fn time(
        &self,
        run: &Run,
        steps: &[NamedStep],
        notes: &Sink,
    ) -> Result<Vec<Vec<Estimate>>, Diagnostic> {
        let (mut routables, mut positions) = (IndexSet::new(), Vec::new());
        for named in steps {
            positions.push(routables.insert_full(Routable::of(run.job.place(&named.step)?)).0);
        }
        let most_bytes = steps.iter().map(|named| named.step.size.0).max().unwrap_or(0);
        let mut by_trial = Vec::new();
        for curves in self.run_trials(run, &routables, most_bytes, notes)? {
            let estimate = |(NamedStep { name, step }, &position): (&NamedStep, &usize)| Estimate {
                name: name.clone(),
                repeat: step.repeat,
                ..curves[position].at(step.size.0)
            };
            by_trial.push(steps.iter().zip(&positions).map(estimate).collect());
        }
        Ok(by_trial)
    }

    /// About the longest step that `per-domain` would keep in fewer domains, if that makes it faster.
    fn straddling_note(
        &self,
        run: &Run,
        steps: &[NamedStep],
        estimates: &[Estimate],
    ) -> Option<Diagnostic> {
        let mut longest_first = Vec::from_iter(steps.iter().zip(estimates));
        longest_first
            .sort_by(|a, b| b.1.seconds_with_repeats().total_cmp(&a.1.seconds_with_repeats()));
        let mut seen = IndexSet::new();
        let (named, estimate, straddling) =
            longest_first.into_iter().find_map(|(named, estimate)| {
                let groups = Groups { size: estimate.group, stride: estimate.stride };
                if !seen.insert(groups) {
                    return None;
                }
                Some((
                    named,
                    estimate,
                    straddling::find(self.plan, &run.job, run.allocation, groups)?,
                ))
            })?;
        let step = WorkloadStep { group: Some(estimate.group), ..named.step };
        let aligned = self.start(run.request, &straddling.aligned).ok()?;
        let by_trial = self.time(&aligned, &[NamedStep { name: None, step }], &Sink::default());
        straddling.note(estimate, &medians(&by_trial.ok()?, run.request)[0])
    }

    pub fn curves(
        &self,
        patterns: &[Pattern],
        options: &Options,
        notes: &Sink,
    ) -> Result<Vec<Curve>, Diagnostic> {
        let request = Request { options: options.clone(), ..Request::new(Work::Workload(None)) };
        let allocation = options.allocation()?;
        let run = self.start(&request, &allocation)?;
        let (mut routables, mut positions) = (IndexSet::new(), Vec::new());
        for &pattern in patterns {
            let placed = run.job.place(&step_of(pattern, limits::COLLECTIVE_BYTES))?;
            positions.push(routables.insert_full(Routable::of(placed)).0);
        }
        let curves = self.run_trials(&run, &routables, u64::MAX, notes)?.swap_remove(0);
        Ok(positions.into_iter().map(|position| curves[position].clone()).collect())
    }

    pub fn flows(
        &self,
        pattern: Pattern,
        algorithm: Algorithm,
        options: &Options,
    ) -> Result<Vec<Flow>, Diagnostic> {
        let job =
            Job::new(self.plan, &options.allocation()?, options.fabric.as_deref(), options.seed)?;
        let (fabric, step) = job.place(&step_of(pattern, limits::COLLECTIVE_BYTES))?;
        let setting = Setting::new(self.model, self.plan, fabric, &job, options, &Sink::default())?;
        let faults = Cow::Borrowed(&setting.topology.faults);
        let estimator = Estimator::new(&setting, faults, options.seed.into());
        estimator.flows(job.ranks(fabric), step.collective, step.groups, algorithm)
    }

    pub fn workload(&self, name: Option<&str>) -> Result<&Workload, Diagnostic> {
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

    /// For each trial, the curve of each routable.
    fn run_trials(
        &self,
        run: &Run,
        routables: &IndexSet<Routable>,
        most_bytes: u64,
        notes: &Sink,
    ) -> Result<Vec<Vec<Curve>>, Diagnostic> {
        let (request, options) = (run.request, &run.request.options);
        let has_send = routables.iter().any(|routable| routable.collective == Collective::Send);
        if has_send && options.library == Some(Library::Simai) {
            let error = Diagnostic::error(UNFIT, "SimAI cannot run a send");
            return Err(error.help("choose another `--library`"));
        }
        let mut settings = IndexMap::new();
        for fabric in IndexSet::<usize>::from_iter(routables.iter().map(|routable| routable.fabric))
        {
            let setting = Setting::new(self.model, self.plan, fabric, &run.job, options, notes)?;
            settings.insert(fabric, setting);
        }
        let links = |setting: &Setting| {
            setting.topology.links() + u64::from(setting.topology.members.endpoints)
        };
        let links = settings.values().map(links).sum();
        let count = trials::check_count(request, links)? as usize;
        let run = |trial: usize, workers: &dyn Workers| {
            let seed = options.seed.wrapping_add(trial as u32);
            let reshuffled;
            let mut job = &run.job;
            if trial > 0 && job.order == Order::Shuffled {
                reshuffled = Job::new(self.plan, run.allocation, options.fabric.as_deref(), seed)?;
                job = &reshuffled;
            }
            Trial { request, job, seed, most_bytes, workers }.route(&settings, routables)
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

/// One draw of the failures, the hashes and the order.
struct Trial<'a> {
    request: &'a Request,
    job: &'a Job<'a>,
    seed: u32,
    most_bytes: u64,
    workers: &'a dyn Workers,
}

impl Trial<'_> {
    fn route(
        &self,
        settings: &IndexMap<usize, Setting>,
        routables: &IndexSet<Routable>,
    ) -> Result<Vec<Routed>, Diagnostic> {
        let Self { request, job, seed, most_bytes, workers } = *self;
        let mut by_position = BTreeMap::new();
        for (&fabric, setting) in settings {
            let faults = trials::faults(setting.topology, request, seed)?;
            let estimator = Estimator::new(setting, faults, seed.into());
            for (position, routable) in routables.iter().enumerate() {
                if routable.fabric == fabric {
                    let Routable { collective, groups, .. } = *routable;
                    let asked = request.options.algorithm;
                    let routed = estimator.route(
                        job.ranks(fabric),
                        collective,
                        groups,
                        asked,
                        most_bytes,
                        workers,
                    )?;
                    by_position.insert(position, routed);
                }
            }
        }
        Ok(by_position.into_values().collect())
    }
}

/// For each step, its estimate in the trial in which it takes the median time.
fn medians(by_trial: &[Vec<Estimate>], request: &Request) -> Vec<Estimate> {
    let median_of = |step: usize| {
        let outcomes = by_trial.iter().map(|steps| (steps[step].seconds, steps[step].cut_off));
        let (median, summary) = trials::summarize(outcomes);
        Estimate { trials: request.trials.and(Some(summary)), ..by_trial[median][step].clone() }
    };
    (0..by_trial[0].len()).map(median_of).collect()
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

fn wide_send(estimate: &Estimate) -> Option<Diagnostic> {
    let Estimate { collective, library, group, .. } = *estimate;
    if (collective, library) != (Collective::Send, Library::Nccl) || group <= WIDEST_KNOWN_SEND {
        return None;
    }
    let message =
        format!("a send among {group} ranks is taken to fill its links, which NCCL may not do");
    Some(
        Diagnostic::note(ASSUMED, message)
            .help("a published run on 80 ranks took three times as long as estimated"),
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
