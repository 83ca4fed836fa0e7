//! The sum of a workload's steps.

use indexmap::IndexMap;

use super::results::{Estimate, Subtotal, Total};

/// The subtotal of the steps without a name, where others have one.
const UNNAMED: &str = "(other)";

impl Estimate {
    pub(crate) fn seconds_with_repeats(&self) -> f64 {
        self.seconds * f64::from(self.repeat)
    }
}

/// Of one trial.
pub fn of(workload: &str, steps: &[Estimate]) -> Total {
    let mut total = Total { workload: workload.to_owned(), ..Total::default() };
    let has_names = steps.iter().any(|step| step.name.is_some());
    let mut by_name = IndexMap::<&str, Vec<&Estimate>>::new();
    for step in steps {
        total.seconds += step.seconds_with_repeats();
        total.floor_seconds += step.floor_seconds * f64::from(step.repeat);
        total.cut_off = total.cut_off.max(step.cut_off);
        if has_names {
            by_name.entry(step.name.as_deref().unwrap_or(UNNAMED)).or_default().push(step);
        }
    }
    for (name, mut named) in by_name {
        let seconds = named.iter().map(|step| step.seconds_with_repeats()).sum();
        named.sort_by(|a, b| b.seconds_with_repeats().total_cmp(&a.seconds_with_repeats()));
        let bottleneck = named[0].bottleneck.clone();
        total.subtotals.push(Subtotal { name: name.to_owned(), seconds, bottleneck });
    }
    total
}
