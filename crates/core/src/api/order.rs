//! `topoc order`.

use serde::Serialize;

use super::Error;
use crate::diagnostic::{Diagnostic, Sink};
pub use crate::estimate::ordering::Gain;
use crate::estimate::ordering::{NOTICEABLE, NamedHosts};
use crate::estimate::{self, Options, Session, Work, Workers};
use crate::model::host_names;
use crate::units::duration;
use crate::{Design, Report};

const GAIN: &str = "order::gain";

/// Some hosts, and what they will run.
pub struct Request {
    /// A hostlist. `None` for that of the workload.
    pub hosts: Option<String>,
    /// `None` for the declared workload, if there is one and it fits these hosts.
    pub work: Option<Work>,
    /// How to estimate it. The hosts and the order in it do not count.
    pub options: Options,
}

/// The hosts in the order of their ranks.
#[derive(Serialize)]
pub struct Ordered {
    schema: u32,
    /// As the request spells them.
    pub hosts: Vec<String>,
    /// Where there is work to estimate.
    pub gain: Option<Gain>,
}

/// The notes tell what the order gains.
pub fn hosts(
    design: &Design,
    request: &Request,
    workers: &dyn Workers,
) -> Result<(Ordered, Report), Error> {
    let refuse = |error| Error::Rejected(design.report(vec![error]));
    let session = Session { model: &design.model, plan: design.cluster()?, workers };
    let of_workload = || match request.work.as_ref().unwrap_or(&Work::Workload(None)) {
        Work::Workload(name) => session.workload(name.as_deref()).ok()?.allocation.hosts.clone(),
        Work::Each(..) => None,
    };
    let help = "list them, as in `--hosts gpu[01-16]`, or run this in a Slurm job";
    let given = match &request.hosts {
        Some(list) => host_names(list).map_err(refuse)?,
        None => {
            of_workload().ok_or_else(|| Diagnostic::usage("there are no hosts to order", help))?
        }
    };
    let named = NamedHosts::find(session.plan, given, request.options.fabric.as_deref());
    let named = named.map_err(refuse)?;
    let mut ordered = Ordered { schema: 1, hosts: named.near_together().to_vec(), gain: None };
    let notes = Sink::default();
    if request.work.is_some() || !design.model.workloads.is_empty() {
        let mut timed =
            estimate::Request::new(request.work.clone().unwrap_or(Work::Workload(None)));
        timed.options = request.options.clone();
        match named.fastest(&session, &timed, &notes) {
            Ok((hosts, gain)) => {
                notes.report(tell(gain, *hosts == *ordered.hosts));
                (ordered.hosts, ordered.gain) = (hosts.to_vec(), Some(gain));
            }
            // A job script needs its hosts, whatever else the file declares.
            Err(error) if request.work.is_none() => {
                let message = format!("no workload was timed: {}", error.message);
                let help =
                    "the order is the fabric's; name what runs with `--workload` or `--collective`";
                notes.report(Diagnostic::note(GAIN, message).help(help));
            }
            Err(error) => return Err(refuse(error)),
        }
    }
    Ok((ordered, design.report(notes.finish().0)))
}

fn tell(Gain { given_seconds, seconds }: Gain, is_plain: bool) -> Diagnostic {
    let (before, after) = (duration(given_seconds), duration(seconds));
    let saved = 1.0 - seconds / given_seconds;
    let message = if saved >= NOTICEABLE {
        format!(
            "this order gains {:.1}%: communicating takes {after}, against {before} in the order given",
            100.0 * saved
        )
    } else {
        format!("this order gains nothing: communicating takes {after}, as in the order given")
    };
    let note = Diagnostic::note(GAIN, message);
    if is_plain {
        note
    } else {
        note.help("it is fitted to this work, and so differs from the fabric's plain order")
    }
}
