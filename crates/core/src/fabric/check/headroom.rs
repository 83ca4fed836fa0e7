//! How many hosts a fabric holds, found by planning it again with more hosts like the last, or with
//! fewer. Planning is arithmetic, so each trial is quick, and what passes one does compile.

use crate::diagnostic::{Sink, words};
use crate::limits;
use crate::measure;
use crate::model::{self, Model, PodCopy, Role, Rules, Uplinks};
use crate::plan;
use crate::topology::{Advice, Growth, HostGroup, PodFabric, Problem, Run, Topology, View};
use crate::units::largest;

/// Up to so many endpoints, a top tier in several blocks is searched for paths. A larger one has none.
const SEARCHED_ENDPOINTS: u32 = 1 << 13;

/// The most active hosts. `None` where only topoc's own limits bound them.
#[derive(Clone, Copy, Default)]
pub struct Headroom {
    /// With every size that is not stated chosen anew.
    pub if_resized: Option<u64>,
    /// With every present cable staying on its ports.
    pub without_moving_a_cable: Option<u64>,
}

/// A topology with the rules that it was planned from.
#[derive(Clone, Copy)]
pub struct Resizer<'a> {
    pub topology: &'a Topology,
    rules: Option<&'a model::Fabric>,
}

enum Trial {
    Fits(Box<Topology>),
    Refused,
    PastLimits,
}

impl<'a> Resizer<'a> {
    pub fn new(model: &'a Model, topology: &'a Topology) -> Self {
        let mut fabrics = model.cluster.iter().flat_map(|cluster| &cluster.fabrics);
        let rules = fabrics.find(|fabric| fabric.name == topology.name);
        Self { topology, rules: if topology.structure().can_grow() { rules } else { None } }
    }

    /// One pod alone.
    pub fn of_pod(pod: &'a PodFabric) -> Self {
        let can_grow = pod.topology.structure().can_grow();
        Self { topology: &pod.topology, rules: can_grow.then_some(&*pod.rules) }
    }

    /// Whether a tier is the top one of a pod under a dragonfly.
    pub fn has_global_links(self, tier: usize) -> bool {
        let Some(Rules::Clos(clos)) = self.rules.map(|fabric| &fabric.rules) else { return false };
        tier + 1 == clos.tiers.len()
            && clos.above.is_some_and(|above| matches!(above.uplinks, Uplinks::Global { .. }))
    }

    /// For a topology that has passed its checks.
    pub fn headroom(self) -> Headroom {
        let keeps_cables = |grown: &Topology| match self.topology.fabric.cables_in(&*grown.fabric) {
            Growth::KeepsCables => true,
            Growth::ReseatsHosts => hosts_keep_their_ports(self.topology, grown),
            Growth::MovesCables => false,
        };
        Headroom {
            if_resized: self.most_hosts(|_| true),
            without_moving_a_cable: self.most_hosts(keeps_cables),
        }
    }

    /// Doubles the added scale-up domains, or pods, until they do not fit, and then bisects.
    fn most_hosts(self, is_wanted: impl Fn(&Topology) -> bool) -> Option<u64> {
        self.rules?;
        let members = &self.topology.members;
        let step = u64::from(match self.topology.pods().last() {
            Some(last) => last.topology.members.hosts,
            None => members.active_runs().next_back()?.system().hosts_per_domain(),
        });
        let hosts = |added: u64| u64::from(members.hosts) + added * step;
        let fits =
            |added| matches!(self.with(hosts(added)), Trial::Fits(grown) if is_wanted(&grown));
        let too_many = (0..).map(|power| 1 << power).find(|&added| !fits(added))?;
        let enough = too_many / 2;
        let added = enough + largest(too_many - enough - 1, |more| fits(enough + more));
        (!matches!(self.with(hosts(added + 1)), Trial::PastLimits)).then(|| hosts(added))
    }

    /// The fabric's advice, with the number of hosts that would fit where that helps.
    pub fn advise(self, problem: Problem) -> Advice {
        let mut advice = self.topology.fabric.advise(problem, &self.topology.members);
        if let Some(wording) = advice.with_capacity.take()
            && let Some(holds) = self.holds_at_most()
        {
            advice.help = format!("{} {holds}{}", wording.before, wording.after);
        }
        advice
    }

    fn holds_at_most(self) -> Option<String> {
        let fewer = u64::from(self.topology.members.hosts) - 1;
        let hosts = largest(fewer, |hosts| matches!(self.with(hosts), Trial::Fits(_)));
        let Trial::Fits(smaller) = self.with(hosts) else { return None };
        let hosts = words::count(smaller.members.hosts, "host");
        let pods: u32 = smaller.pods().iter().map(|pod| pod.copies).sum();
        Some(match smaller.members.accelerators {
            _ if pods > 0 => format!(
                "As it is, this fabric holds at most {} ({hosts})",
                words::count(pods, "pod")
            ),
            0 => format!("This fabric holds at most {hosts}"),
            n => format!("This fabric holds at most {hosts} ({n} accelerators)"),
        })
    }

    /// The fabric with the first so many active hosts, less a part-filled scale-up domain or pod.
    fn with(self, active_hosts: u64) -> Trial {
        let groups = match self.topology.pods() {
            [] => self.in_lines(active_hosts),
            _ => self.in_pods(active_hosts),
        };
        let Some(groups) = groups else { return Trial::PastLimits };
        if groups.is_empty() {
            return Trial::Refused;
        }
        let Some(rules) = self.rules else { return Trial::Refused };
        let sink = Sink::default();
        match plan::resized(self.topology, rules, &groups, &sink) {
            Some(topology) if passes(&topology) => Trial::Fits(Box::new(topology)),
            None if sink.finish().0.iter().any(|error| error.is_about_a_limit()) => {
                Trial::PastLimits
            }
            _ => Trial::Refused,
        }
    }

    /// The last pod gets as many copies as that needs. `None` past the limits.
    fn in_pods(self, mut left: u64) -> Option<Vec<HostGroup>> {
        let (pods, mut groups, mut endpoints) = (self.topology.pods(), Vec::new(), 0);
        for (index, fabric) in pods.iter().enumerate() {
            let members = &fabric.topology.members;
            let most = if index + 1 == pods.len() { u64::MAX } else { fabric.copies.into() };
            let copies = most.min(left / u64::from(members.hosts));
            left = if copies < most { 0 } else { left - copies * u64::from(members.hosts) };
            endpoints +=
                copies * members.runs.iter().map(|run| u64::from(run.endpoints())).sum::<u64>();
            let lines = groups.len() as u64 + copies * members.runs.len() as u64;
            if endpoints > limits::COUNT.into() || lines > limits::HOST_LINES as u64 {
                return None;
            }
            for copy in 0..copies as u32 {
                let pod =
                    PodCopy { pod: fabric.pod.clone(), copy, number: fabric.first_number + copy };
                for run in &members.runs {
                    let line = model::HostLine { pod: Some(pod.clone()), ..run.line.clone() };
                    groups.push(HostGroup { line, names: None });
                }
            }
        }
        Some(groups)
    }

    /// The last `hosts` line is made as long as that needs. `None` past the limits.
    fn in_lines(self, active_hosts: u64) -> Option<Vec<HostGroup>> {
        let runs = &self.topology.members.runs;
        let last = runs.iter().rposition(|run| run.is(Role::Active));
        let (mut groups, mut left, mut endpoints) = (Vec::<HostGroup>::new(), active_hosts, 0);
        for (index, run) in runs.iter().enumerate() {
            let mut count = u64::from(run.count());
            if run.is(Role::Active) {
                let is_last = Some(index) == last;
                if is_last || left <= count {
                    let in_first_domain = run.system().hosts_per_domain() - run.domain_phase;
                    // Slots may complete the last domain, so the last line gains or loses whole ones.
                    let like = if is_last { run.count() } else { in_first_domain };
                    count = in_whole_domains(run, std::mem::take(&mut left), like);
                } else {
                    left -= count;
                }
            }
            endpoints += count * u64::from(run.system().endpoints());
            (endpoints <= limits::COUNT.into()).then_some(())?;
            let mut line = run.line.clone();
            line.count.value = count as u32;
            groups.extend((count > 0).then_some(HostGroup { line, names: None }));
        }
        Some(groups)
    }
}

fn hosts_keep_their_ports(old: &Topology, grown: &Topology) -> bool {
    let far_ends = |topology: &Topology, run, host| {
        let mut links = Vec::new();
        topology.installed_links(topology.host(run, host).id, &mut links);
        let ends = links.iter().map(|link| topology.cable(link, 0).ends[1]);
        let place = |switch| topology.switch_number(switch).map(|number| topology.place(number));
        ends.map(|end| (place(end.device), end.port)).collect::<Vec<_>>()
    };
    let mut runs = old.members.runs.iter().enumerate().filter(|(_, run)| !run.is(Role::Empty));
    runs.all(|(index, run)| {
        (0..run.count()).all(|host| far_ends(old, index, host) == far_ends(grown, index, host))
    })
}

/// The most hosts, up to `most`, that differ from `like` by whole domains.
fn in_whole_domains(run: &Run, most: u64, like: u32) -> u64 {
    let size = run.system().hosts_per_domain();
    most.saturating_sub((most + u64::from(size - like % size)) % u64::from(size))
}

fn passes(topology: &Topology) -> bool {
    let (tiers, structure) = (topology.tiers(), topology.structure());
    let is_one_block =
        tiers.iter().rev().find_map(|top| top.blocks).is_none_or(|blocks| blocks == 1);
    // A deal above pods may leave them apart.
    let is_top_joined = structure.pieces.is_some()
        || is_one_block
            && (topology.pods().is_empty() || topology.members.endpoints > SEARCHED_ENDPOINTS);
    let has_paths = || match topology.members.endpoints {
        ..=SEARCHED_ENDPOINTS if !is_top_joined => measure::reach(topology, View::Intact).is_ok(),
        _ => is_top_joined,
    };
    let mut parts = (0..tiers.len()).flat_map(|tier| topology.tier_parts(tier));
    parts.all(|part| part.tier.has_ports() && part.tier.meets_bound()) && has_paths()
}
