//! What each kind of step needs of a run, so that SimAI neither aborts nor stalls.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::flows::{Paths, Rings};
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::case;
use crate::emit::simulators::link_list::{LinkList, ScaleUpSwitches};
use crate::model::{Collective, Groups, PlacedStep};

/// SimAI raises a smaller forward collective to this.
const LEAST_BYTES: u64 = 4096;
/// SimAI takes a message for sent when a packet has from 61 to 8,999 bytes, and else stalls. These are
/// the payloads that give such a packet, whose headers have 52 bytes, or 60 under TIMELY.
const NOTICED_PAYLOADS: RangeInclusive<u64> = 9..=8939;
const LEAST_NVLS_GROUP: u32 = 8;
/// Under NVLS, a rank sends its buffer in so many.
const NVLS_MESSAGES: u64 = 4;

/// What the topology file holds, and the job that it is for.
pub struct Cluster<'a> {
    pub job: &'a Job<'a>,
    pub list: &'a LinkList<'a>,
    pub server_size: u32,
    pub gpu_type: &'a str,
}

/// The switches of a run. Each is `None` where it makes no difference.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub pxn: Option<bool>,
    pub nvls: Option<bool>,
}

pub struct Needs {
    patterns: Patterns,
    /// The bytes in a full packet.
    payload: u64,
}

/// Steps that differ only in their size have the same flows.
type Patterns = IndexMap<(Collective, Groups), Pattern>;

struct Pattern {
    /// The first of its kind.
    step: PlacedStep,
    /// By group. An all-to-all has none.
    rings: Vec<Rings>,
    /// Into how many equal messages some group cuts a rank's buffer.
    messages: BTreeSet<u64>,
    settings: Settings,
}

impl Settings {
    /// Those of a run that holds both, if one can.
    pub fn with(self, other: Self) -> Option<Self> {
        let clash = |a: Option<bool>, b: Option<bool>| a.zip(b).is_some_and(|(a, b)| a != b);
        if clash(self.pxn, other.pxn) || clash(self.nvls, other.nvls) {
            return None;
        }
        Some(Self { pxn: self.pxn.or(other.pxn), nvls: self.nvls.or(other.nvls) })
    }
}

impl Needs {
    pub fn find(
        cluster: &Cluster,
        steps: &[PlacedStep],
        payload: u32,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let mut needs = Self { patterns: patterns(cluster, steps)?, payload: payload.into() };
        notes.extend(needs.choose_pxn(cluster)?);
        if cluster.job.flag("nvls")? == Some(true) {
            notes.extend(needs.choose_nvls(cluster)?);
        }
        Ok(needs)
    }

    pub fn settings(&self, step: &PlacedStep) -> Settings {
        self.patterns[&(step.collective, step.groups)].settings
    }

    /// The least size, from the step's own up, with which it finishes. Two ranks stall on 18,000 bytes,
    /// which is one full packet each, and so get 18,018.
    pub fn size_to_run(&self, step: &PlacedStep) -> u64 {
        let pattern = &self.patterns[&(step.collective, step.groups)];
        let is_noticed = |message: u64| {
            NOTICED_PAYLOADS.contains(&(message % self.payload))
                || message >= self.payload && NOTICED_PAYLOADS.contains(&self.payload)
        };
        let mut bytes = step.bytes.max(LEAST_BYTES);
        while let Some(count) = pattern.messages.iter().find(|&count| !is_noticed(bytes / count)) {
            bytes = (bytes / count + 1) * count;
        }
        bytes
    }

    /// Without the option, PXN is on only where that gives an all-reduce its paths.
    fn choose_pxn(&mut self, cluster: &Cluster) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (job, paths, mut notes) = (cluster.job, Paths::new(cluster.list), Vec::new());
        let is_helped = |pattern: &Pattern| {
            pattern.gap(cluster, &paths, false).is_some()
                && pattern.gap(cluster, &paths, true).is_none()
        };
        let stated = job.flag("pxn")?;
        let is_on = stated.unwrap_or_else(|| self.patterns.values().any(is_helped));
        for pattern in self.patterns.values_mut() {
            if let Some(ids) = pattern.gap(cluster, &paths, is_on) {
                return Err(no_path(job, cluster.list, &pattern.step, ids));
            }
            let crosses = |rings: &Rings| rings.servers > 1 && rings.channels > 1;
            pattern.settings.pxn = match pattern.step.collective {
                Collective::AllReduce => Some(is_on),
                // With PXN it never finishes.
                Collective::ReduceScatter if pattern.rings.iter().any(crosses) => Some(false),
                _ => None,
            };
        }
        if is_on && self.patterns.values().all(|pattern| pattern.settings.pxn != Some(true)) {
            let warning = Diagnostic::warning("emit::dropped", "simai: `pxn` changes nothing here");
            notes.push(warning.help("it applies to an all-reduce"));
        }
        if is_on && stated.is_none() {
            let message = "simai: PXN is on, since the all-reduce has no path without it";
            notes.push(Diagnostic::note("emit::assumed", message));
        }
        Ok(notes)
    }

    fn choose_nvls(&mut self, cluster: &Cluster) -> Result<Option<Diagnostic>, Diagnostic> {
        for Pattern { step, settings, messages, .. } in self.patterns.values_mut() {
            let is_chosen = step.collective == Collective::AllReduce
                && step.groups.stride == 1
                && step.groups.size >= LEAST_NVLS_GROUP
                && ["H100", "H800"].contains(&cluster.gpu_type);
            if !is_chosen {
                continue;
            }
            if cluster.list.scale_up == ScaleUpSwitches::Separate
                || !cluster.server_size.is_multiple_of(step.groups.size)
            {
                let reason = "NVLS needs each group within one server, with one NVSwitch";
                let way_out = "leave `nvls` off, or lower the group";
                return Err(case::refusal(cluster.job, Some(step), reason, way_out));
            }
            settings.nvls = Some(true);
            *messages = BTreeSet::from([NVLS_MESSAGES]);
        }
        let is_idle = self.patterns.values().all(|pattern| pattern.settings.nvls.is_none());
        let help =
            "it applies to an all-reduce of 8 or more consecutive GPUs with `simai=H100` or `H800`";
        let warning = cluster.job.warning("emit::dropped", "`nvls` changes nothing here");
        Ok(is_idle.then(|| warning.help(help)))
    }
}

fn patterns(cluster: &Cluster, steps: &[PlacedStep]) -> Result<Patterns, Diagnostic> {
    let mut patterns = IndexMap::new();
    for step in steps {
        if !patterns.contains_key(&(step.collective, step.groups)) {
            patterns.insert((step.collective, step.groups), Pattern::new(cluster, step)?);
        }
    }
    Ok(patterns)
}

/// Whether every flow has a path, with PXN or without, as far as the `pxn` option leaves the choice.
pub fn are_routed(cluster: &Cluster, steps: &[PlacedStep]) -> Result<bool, Diagnostic> {
    let (patterns, paths) = (patterns(cluster, steps)?, Paths::new(cluster.list));
    let has_no_gap =
        |has_pxn| patterns.values().all(|pattern| pattern.gap(cluster, &paths, has_pxn).is_none());
    Ok(match cluster.job.flag("pxn")? {
        Some(stated) => has_no_gap(stated),
        None => has_no_gap(false) || has_no_gap(true),
    })
}

impl Pattern {
    fn new(cluster: &Cluster, step: &PlacedStep) -> Result<Self, Diagnostic> {
        let (groups, size) = (step.groups, cluster.server_size);
        let uneven = || {
            let reason = format!(
                "with {groups}, some group is spread unevenly over servers of {size}, and its rings \
                 would leave members out"
            );
            let way_out = "align the groups with the servers, or use `astra-ns3`";
            case::refusal(cluster.job, Some(step), &reason, way_out)
        };
        let (mut rings, mut messages) = (Vec::new(), BTreeSet::new());
        if step.collective == Collective::AllToAll {
            messages.insert(groups.size.into());
        } else {
            for number in 0..cluster.list.topology.members.endpoints / groups.size {
                let of_group = Rings::of(groups, number, size).ok_or_else(uneven)?;
                messages.insert(u64::from(groups.size) * u64::from(of_group.channels));
                rings.push(of_group);
            }
        }
        Ok(Self { step: *step, rings, messages, settings: Settings::default() })
    }

    /// Two members of a group that would exchange data, and have no path.
    fn gap(&self, cluster: &Cluster, paths: &Paths, has_pxn: bool) -> Option<[u32; 2]> {
        let PlacedStep { collective, groups, .. } = self.step;
        let keeps_rails = has_pxn && collective == Collective::AllReduce;
        (0..cluster.list.topology.members.endpoints / groups.size).find_map(|number| {
            let members: Vec<u32> = groups.members(number).collect();
            match self.rings.get(number as usize) {
                Some(&rings) => paths.gap_in_rings(&members, rings, keeps_rails),
                None => paths.gap_among(&members),
            }
        })
    }
}

/// `ids` are those of the file.
fn no_path(job: &Job, list: &LinkList, step: &PlacedStep, ids: [u32; 2]) -> Diagnostic {
    let endpoint = |id: u32| {
        list.ranks.iter().flatten().position(|&rank| rank == id).map_or(id, |at| at as u32)
    };
    let pair = case::pair(list.topology, ids.map(endpoint));
    let reason = format!("{pair} would exchange data, but have no path");
    let way_out = if list.scale_up == ScaleUpSwitches::Separate {
        "leave `nvswitches` out, so that GPUs can lend each other their NICs"
    } else if list.topology.faults.removed_cables > 0 {
        "mend a fault, or take those hosts out"
    } else {
        "keep the groups on their rails with a stride"
    };
    case::refusal(job, Some(step), &reason, way_out)
}
