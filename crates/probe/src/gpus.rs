//! The GPUs of this process, from whichever vendor's library answers.

use super::survey::{Scope, Survey};
use super::visible::{self, Variables};
use super::{ffi, nvidia, sysfs};
use topoc_core::api::observe::Visible;

pub struct Gpus {
    /// One for each library that is installed, and can list all of its vendor's GPUs.
    pub surveys: Vec<Survey>,
    /// `None` if no library answers, and inside that where its answer is open.
    pub visible: Option<Option<Visible>>,
    pub is_confined: bool,
}

pub fn look(variables: &Variables, wants_facts: bool) -> Gpus {
    let scope = Scope { wants_facts, is_confined: sysfs::is_confined() };
    let mut surveys = Vec::from_iter(nvidia::survey(scope));
    if surveys.iter().all(|survey| survey.listed.is_empty()) || wants_facts {
        surveys.extend(ffi::rocm::survey(scope));
    }
    let is_confined = scope.is_confined || surveys.iter().any(|survey| survey.is_confined);
    let resolve = |survey: &Survey| {
        let visible = visible::resolve(survey.vendor, &survey.listed, variables)?;
        let reachable = survey.listed.iter().map(|gpu| gpu.unit.pci).collect();
        Some(Visible { confined_to: survey.is_confined.then_some(reachable), ..visible })
    };
    let by_level_zero = || {
        let seen = ffi::level_zero::visible().filter(|seen| !seen.is_empty())?;
        Some(Some(visible::filtered_by_level_zero(&seen, variables)))
    };
    let denied_all =
        || surveys.iter().find(|survey| survey.is_confined && survey.start_failure.is_none());
    let visible = (surveys.iter().find(|survey| !survey.listed.is_empty()).map(resolve))
        .or_else(by_level_zero)
        .or_else(|| denied_all().map(resolve));
    Gpus { surveys, visible, is_confined }
}
