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
use crate::job::{Directory, Job, first_fabric, require_known};
use crate::model::{Allocation, Groups, Order};
use crate::plan::Plan;
use crate::topology::{DeviceId, Endpoint, Topology};

/// Each costs up to two estimates.
const SHAPES_TRIED: usize = 3;
/// A gain below this share is none.
pub const NOTICEABLE: f64 = 0.005;
/// Loads are summed in single precision.
const ROUNDING: f64 = 1e-6;

/// The hosts that a user has named, on the first fabric that has them all.
pub struct NamedHosts<'a> {
    topology: &'a Topology,
    given: Arc<[String]>,
    /// In the same order.
    hosts: Vec<Endpoint>,
    positions: HashMap<DeviceId, usize>,
}

/// A workload's time in the order given, and in the one chosen.
#[derive(Clone, Copy, Serialize)]
pub struct Gain {
    /// In the order given.
    pub given_seconds: f64,
    /// In the order chosen. Never more, but for rounding.
    pub seconds: f64,
}

impl<'a> NamedHosts<'a> {
    pub fn find(
        plan: &'a Plan,
        given: Arc<[String]>,
        fabric: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        require_known(plan, &given)?;
        let (position, hosts) =
            first_fabric(plan, fabric, |topology| Directory::new(topology).find_all(&given))?;
        let positions = hosts.iter().map(|host| host.id).zip(0..).collect();
        Ok(Self { topology: &plan.topologies[position], given, hosts, positions })
    }

    pub fn near_together(&self) -> Arc<[String]> {
        self.named(Places::new(self.topology, &self.hosts).near_together())
    }

    /// `first` as the user spells them, and then the other hosts in the order given.
    fn named(&self, first: Vec<Endpoint>) -> Arc<[String]> {
        let mut positions =
            IndexSet::<usize>::from_iter(first.iter().map(|host| self.positions[&host.id]));
        positions.extend(0..self.hosts.len());
        positions.into_iter().map(|position| self.given[position].clone()).collect()
    }

    /// The hosts that may move without changing which ranks the job has, and the ranks on the first.
    fn movable(
        &self,
        session: &Session,
        allocation: &Allocation,
    ) -> Result<(Vec<Endpoint>, u32), Diagnostic> {
        let job = Job::new(session.plan, allocation, Some(&self.topology.name), 0)?;
        let host_of = |rank| self.topology.members.endpoint(DeviceId(rank)).first_of_host();
        let of_ranks = Vec::from_iter(job.ranks(job.lead).endpoints().map(host_of));
        let mut hosts = Vec::from_iter(of_ranks.chunk_by(|a, b| a.id == b.id));
        let per_host = hosts[0].len();
        hosts.pop_if(|last| allocation.ranks.is_some() && last.len() < per_host);
        Ok((hosts.into_iter().map(|ranks| ranks[0]).collect(), per_host as u32))
    }

    /// Of orders that are as fast, the plain one wins, and the given one comes last.
    pub fn fastest(
        &self,
        session: &Session,
        request: &Request,
        notes: &Sink,
    ) -> Result<(Arc<[String]>, Gain), Diagnostic> {
        let (hosts, order) = (Some(self.given.clone()), Some(Order::Listed));
        let mut allocation = Allocation { hosts, order, ..request.options.allocation()? };
        if let Work::Workload(name) = &request.work {
            allocation = session.workload(name.as_deref())?.allocation.overridden_by(allocation);
        }
        let estimate = |hosts: &Arc<[String]>, notes: &Sink| {
            let stated = Allocation { hosts: Some(hosts.clone()), ..allocation.clone() };
            session.estimate_on(stated, request, notes)
        };
        let given = estimate(&self.given, notes)?;
        let (movable, ranks_per_host) = self.movable(session, &allocation)?;
        let places = Places::new(self.topology, &movable);
        let mut orders = IndexSet::from([self.named(places.near_together())]);
        for Groups { size, stride } in costliest_shapes(&given.estimates, ranks_per_host) {
            orders.insert(self.named(places.in_runs_of((size * stride) as usize)));
            orders.insert(self.named(places.in_strided_groups(size as usize, stride as usize)));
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
