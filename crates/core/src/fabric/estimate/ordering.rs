//! The order of some hosts in which a workload is fastest, among a few that the fabric suggests.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use super::request::{Request, Work};
use super::results::{Estimate, Estimates};
use super::session::Session;
use crate::diagnostic::{Diagnostic, Sink};
use crate::job::order::Places;
use crate::job::{Directory, first_fabric};
use crate::model::{Allocation, Groups, Order};
use crate::plan::Plan;
use crate::topology::{DeviceId, Endpoint};

/// Each costs up to two estimates.
const SHAPES_TRIED: usize = 3;
/// A gain below this share is none.
pub const NOTICEABLE: f64 = 0.005;
/// Loads are summed in single precision.
const ROUNDING: f64 = 1e-6;

/// The hosts that a user has named, on the first fabric that has them all.
pub struct NamedHosts {
    given: Arc<[String]>,
    /// As the user spells them.
    names: HashMap<DeviceId, String>,
    places: Places,
    /// Those of the largest host.
    ranks_per_host: u32,
}

/// A workload's time in the order given, and in the one chosen.
#[derive(Clone, Copy, Serialize)]
pub struct Gain {
    /// In the order given.
    pub given_seconds: f64,
    /// In the order chosen. Never more, but for rounding.
    pub seconds: f64,
}

impl NamedHosts {
    pub fn find(
        plan: &Plan,
        given: Arc<[String]>,
        fabric: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let (position, hosts) =
            first_fabric(plan, fabric, |topology| Directory::new(topology).find_all(&given))?;
        let topology = &plan.topologies[position];
        let ranks = hosts.iter().map(|host| topology.run(host).system().endpoints());
        Ok(Self {
            names: hosts.iter().map(|host| host.id).zip(given.iter().cloned()).collect(),
            places: Places::new(topology, &hosts),
            ranks_per_host: ranks.max().unwrap_or(1),
            given,
        })
    }

    pub fn near_together(&self) -> Arc<[String]> {
        self.named(&self.places.near_together())
    }

    fn named(&self, hosts: &[Endpoint]) -> Arc<[String]> {
        hosts.iter().map(|host| self.names[&host.id].clone()).collect()
    }

    /// Of orders that are as fast, the plain one wins, and the given one comes last.
    pub fn fastest(
        &self,
        session: &Session,
        request: &Request,
        notes: &Sink,
    ) -> Result<(Arc<[String]>, Gain), Diagnostic> {
        let estimate = |hosts: &Arc<[String]>, notes: &Sink| {
            let (hosts, order) = (Some(hosts.clone()), Some(Order::Listed));
            let stated = Allocation { hosts, order, ..request.options.allocation()? };
            session.estimate_on(stated, request, notes)
        };
        let given = estimate(&self.given, notes)?;
        let mut orders = IndexSet::from([self.near_together()]);
        let per_domain = match &request.work {
            Work::Workload(name) => session.workload(name.as_deref())?.allocation.per_domain,
            Work::Each(..) => None,
        };
        let per_domain = request.options.per_domain.or(per_domain);
        let ranks_per_host = self.ranks_per_host.min(per_domain.unwrap_or(u32::MAX));
        for Groups { size, stride } in costliest_shapes(&given.estimates, ranks_per_host) {
            orders.insert(self.named(&self.places.in_runs_of((size * stride) as usize)));
            orders
                .insert(self.named(&self.places.in_strided_groups(size as usize, stride as usize)));
        }
        orders.insert(self.given.clone());

        let given_seconds = seconds(&given);
        let mut timed = Vec::new();
        for order in &orders {
            let time = if *order == self.given {
                given_seconds
            } else {
                // An order may lay a group across pods that nothing joins.
                estimate(order, &Sink::default()).map_or(f64::INFINITY, |found| {
                    if cut_off(&found) > cut_off(&given) { f64::INFINITY } else { seconds(&found) }
                })
            };
            timed.push((order, time));
        }
        let least = timed.iter().map(|&(_, time)| time).fold(given_seconds, f64::min);
        let enough = (least * (1.0 + NOTICEABLE)).min(given_seconds * (1.0 + ROUNDING));
        let (order, seconds) = timed
            .into_iter()
            .find(|&(_, time)| time <= enough)
            .expect("the fastest is fast enough");
        Ok((order.clone(), Gain { given_seconds, seconds }))
    }
}

fn seconds(found: &Estimates) -> f64 {
    found.estimates.iter().map(Estimate::seconds_with_repeats).sum()
}

fn cut_off(found: &Estimates) -> u32 {
    found.estimates.iter().map(|step| step.cut_off).sum()
}

/// The groups of the steps that take longest, counted in hosts. Those within a host are left out.
fn costliest_shapes(steps: &[Estimate], ranks_per_host: u32) -> Vec<Groups> {
    let mut steps = Vec::from_iter(steps);
    steps.sort_by(|a, b| b.seconds_with_repeats().total_cmp(&a.seconds_with_repeats()));
    let mut shapes = IndexSet::new();
    for step in steps {
        let stride = (step.stride / ranks_per_host).max(1);
        let size = step.group * step.stride / ranks_per_host / stride;
        if size > 1 {
            shapes.insert(Groups { size, stride });
        }
    }
    shapes.into_iter().take(SHAPES_TRIED).collect()
}
