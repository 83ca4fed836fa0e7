//! Scale-up domains of several hosts. Two GPUs share one if their cluster UUID and clique agree.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::finding::{Code, Finding};
use super::grouping::{self, Stray};
use super::ledger::CheckResults;
use crate::diagnostic::{Spanned, words};
use crate::model::Role;
use crate::observe::Host;
use crate::observe::cabling::short_name;
use crate::plan::Plan;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub host: &'a Host,
    /// The hosts that its system declares for a domain.
    pub size: Spanned<u32>,
}

pub fn check<'a>(plan: Option<&Plan>, members: &[Member<'a>], results: &mut CheckResults<'a>) {
    let mut by_domain = IndexMap::<&str, Vec<Member>>::new();
    for &member @ Member { host, size } in members {
        let code = Code::ScaleUpDomain;
        let fail =
            |message, seen: &str| Finding::fail(code, message).observed(seen).help(PARTITIONS);
        let finding = match &host.scale_up_domains[..] {
            [only] if only == Host::NO_DOMAIN => {
                fail("it is in no domain of several hosts", "a cluster UUID of zeros")
            }
            [only] => {
                by_domain.entry(only).or_default().push(member);
                results.record(&[host], code, None);
                continue;
            }
            [] => Finding::unknown(code, "nothing tells which scale-up domain it is in")
                .help("verify live, with NVML: it gives each GPU's cluster UUID and clique"),
            several => fail("its GPUs are in different scale-up domains", &words::list(several)),
        };
        let stated = words::count(size.value, "host") + " in each";
        results.record(&[host], code, Some(finding.declared(size.span, stated)));
    }

    let declared = plan.map(|plan| declared_domains(plan, members)).unwrap_or_default();
    let mut listed = Vec::new();
    for (&id, domain) in &by_domain {
        for &Member { host, .. } in domain {
            listed.extend(declared.get(short_name(&host.name)).map(|&number| (host, number, id)));
        }
    }
    let strays = grouping::strays(listed.into_iter());
    for stray in &strays {
        let size = by_domain[stray.observed][0].size;
        results.add_finding(&stray.hosts, blame(stray, size));
    }
    if !strays.is_empty() {
        return;
    }
    // Hosts without declared names can only be counted.
    for (id, domain) in &by_domain {
        let size = domain[0].size;
        if domain.len() as u32 > size.value {
            let finding = Finding::fail(Code::ScaleUpDomain, "too many hosts are in one domain")
                .declared(size.span, words::count(size.value, "host"))
                .observed(format!("{} in {id}", domain.len()));
            let hosts: Vec<_> = domain.iter().map(|member| member.host).collect();
            results.add_finding(&hosts, finding.help("mend `hosts=`"));
        }
    }
}

const PARTITIONS: &str = "check the rack's NVLink partitions, and the order of `names=`";

fn blame(stray: &Stray, size: Spanned<u32>) -> Finding {
    let usual = stray.usual.map(|usual| format!(", whose other hosts are in {usual}"));
    let other = stray.other.map(|other| format!(", with hosts of domain {other}"));
    Finding::fail(Code::ScaleUpDomain, "it is in another scale-up domain than declared")
        .declared(size.span, format!("in domain {}{}", stray.declared, usual.unwrap_or_default()))
        .observed(format!("{}{}", stray.observed, other.unwrap_or_default()))
        .help(PARTITIONS)
}

/// By short name. Domains are numbered through the fabrics, each host by the first that has it.
fn declared_domains(plan: &Plan, members: &[Member]) -> HashMap<String, u32> {
    if members.is_empty() {
        return HashMap::new();
    }
    let mut wanted: HashSet<&str> =
        members.iter().map(|member| short_name(&member.host.name)).collect();
    let (mut domains, mut before) = (HashMap::new(), 0);
    for topology in &plan.topologies {
        let runs = topology.members.runs.iter();
        for run in runs.filter(|run| run.is(Role::Active) && run.line.names.is_some()) {
            for host in 0..run.count() {
                let name = short_name(&run.host_name(host)).to_owned();
                if wanted.remove(name.as_str()) {
                    domains.insert(name, before + run.domain_of(host));
                }
            }
        }
        before += topology.members.hosts;
    }
    domains
}
