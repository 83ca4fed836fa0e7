//! A run of SimAI: its settings, and the workloads on which it would abort or stall.

use super::flows::{Paths, Rings};
use super::workload::{GroupKind, Parallelism};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::simulators::case::{self, Runner};
use crate::emit::simulators::census::Census;
use crate::emit::simulators::link_list::{LinkList, ScaleUpSwitches};
use crate::emit::simulators::packet_config::PacketConfig;
use crate::emit::{File, Job};
use crate::model::{Collective, PlacedStep};
use crate::resolve::{FromValue, constant};
use crate::units::Time;

pub const RUNNER: Runner =
    Runner { script: "run-simai.sh", program: "SimAI_simulator", body: &[include_str!("run.sh")] };

const USUAL_SEND_MICROSECONDS: u64 = 6;
/// SimAI raises a smaller collective to this.
const LEAST_BYTES: u64 = 4096;
const LEAST_NVLS_GROUP: u32 = 8;
const USE_ASTRA: &str = "use `astra-ns3`";

/// What the topology file holds.
pub struct Cluster<'a> {
    pub list: &'a LinkList<'a>,
    pub census: &'a Census,
    pub server_size: u32,
    pub gpu_type: &'a str,
    pub rate_maps: &'a str,
}

pub struct Run {
    workload: String,
    configuration: String,
    variables: [(&'static str, u64); 3],
}

/// One step, with the rings of each of its groups.
struct Mapped<'a> {
    step: &'a PlacedStep,
    kind: GroupKind,
    rings: Vec<Rings>,
}

impl Run {
    pub fn new(
        job: &Job,
        cluster: &Cluster,
        steps: &[PlacedStep],
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let ranks = cluster.list.topology.members.endpoints;
        let (send_latency, packets) =
            (send_microseconds(job)?, PacketConfig::new(job, "dcqcn", 9000)?);
        let parallelism = Parallelism::find(ranks, steps);
        let found = parallelism.and_then(|own| Some((own, own.kinds(steps)?)));
        let (parallelism, kinds) = found.ok_or_else(|| {
            let shapes: indexmap::IndexSet<_> = steps.iter().map(|step| step.groups).collect();
            let reason = format!(
                "it derives all groups from one tensor-parallel and one expert-parallel size, and no two sizes give all of: {}",
                words::list(shapes)
            );
            case::refusal(
                job,
                None,
                &reason,
                &format!("split the workload and add the times, or {USE_ASTRA}"),
            )
        })?;
        // Steps that differ only in their size have the same flows, and the smallest is the test.
        let mut distinct = indexmap::IndexMap::new();
        for (step, &kind) in steps.iter().zip(&kinds) {
            let least =
                distinct.entry((step.collective, step.groups, kind as u8)).or_insert((step, kind));
            *least = std::cmp::min_by_key(*least, (step, kind), |(step, _)| step.bytes);
        }
        let mapped = distinct.into_values().map(|(step, kind)| map(job, cluster, step, kind));
        let mapped: Vec<Mapped> = mapped.collect::<Result<_, _>>()?;
        let (pxn, nvls) = (pxn(job, cluster, &mapped, notes)?, nvls(job, cluster, &mapped, notes)?);
        Ok(Self {
            workload: parallelism.file(steps, &kinds),
            configuration: packets.text(cluster.census, &[], cluster.rate_maps),
            variables: [
                ("send_latency_us", send_latency),
                ("pxn", pxn.into()),
                ("nvls", nvls.into()),
            ],
        })
    }

    pub fn add_files(self, job: &Job, files: &mut Vec<File>) {
        files.push(File::text("simai-workload.txt", self.workload));
        files.push(File::text("simai.conf", self.configuration));
        RUNNER.add_script(job, files, &self.variables);
    }
}

fn send_microseconds(job: &Job) -> Result<u64, Diagnostic> {
    let Some(text) = job.option("send-latency") else { return Ok(USUAL_SEND_MICROSECONDS) };
    let time = constant(text).ok().and_then(|value| Time::from_value(&value).ok());
    let microseconds =
        time.or((text == "0").then_some(Time(0))).map(|time| time.nanoseconds() / 1000);
    let whole = microseconds.filter(|own| own.is_integer() && *own <= 1_000_000.into());
    whole.map(|own| own.to_integer() as u64).ok_or_else(|| {
        job.bad_option("send-latency", "give whole microseconds up to a second, such as 3us")
    })
}

fn map<'a>(
    job: &Job,
    cluster: &Cluster,
    step: &'a PlacedStep,
    kind: GroupKind,
) -> Result<Mapped<'a>, Diagnostic> {
    let (size, groups) = (cluster.server_size, step.groups);
    let numbers = 0..cluster.list.topology.members.endpoints / groups.size;
    let rings: Option<Vec<_>> = numbers.map(|number| Rings::of(step, kind, number, size)).collect();
    let rings = rings.ok_or_else(|| {
        let reason = format!("with {groups}, some group is spread unevenly over servers of {size}");
        case::refusal(
            job,
            Some(step),
            &reason,
            &format!("align the groups with the servers, or {USE_ASTRA}"),
        )
    })?;
    let channels = rings.iter().map(|own| own.channels).max().unwrap_or(1);
    let least = LEAST_BYTES.max(u64::from(groups.size) * u64::from(channels));
    if step.bytes < least {
        let reason =
            format!("it simulates no {} of under {least} bytes here", step.collective.word());
        return Err(case::refusal(job, Some(step), &reason, "raise the size"));
    }
    Ok(Mapped { step, kind, rings })
}

/// Without the option, PXN is on only where that gives every flow a path.
fn pxn(
    job: &Job,
    cluster: &Cluster,
    mapped: &[Mapped],
    notes: &mut Vec<Diagnostic>,
) -> Result<bool, Diagnostic> {
    let paths = Paths::new(cluster.list);
    let gap = |has_pxn: bool| {
        mapped.iter().find_map(|own| {
            let mut groups = (0..).zip(&own.rings);
            Some((
                own.step,
                groups.find_map(|(n, &rings)| paths.first_gap(own.step, n, rings, has_pxn))?,
            ))
        })
    };
    let stalling = mapped.iter().find(|own| {
        let crosses = |rings: &Rings| rings.servers > 1 && rings.channels > 1;
        own.step.collective == Collective::ReduceScatter && own.rings.iter().any(crosses)
    });
    let would_help = || stalling.is_none() && gap(false).is_some() && gap(true).is_none();
    let stated = job.flag("pxn")?;
    let is_on = stated.unwrap_or_else(would_help);
    if let Some(own) = stalling.filter(|_| is_on) {
        let reason = "with PXN, a reduce-scatter across servers never finishes";
        return Err(case::refusal(job, Some(own.step), reason, "leave `pxn` off"));
    }
    if let Some((step, (from, to))) = gap(is_on) {
        return Err(no_path(job, cluster.list, step, [from, to], would_help()));
    }
    if stated == Some(true) && mapped.iter().all(|own| own.step.collective != Collective::AllReduce)
    {
        let warning = Diagnostic::warning("emit::dropped", "simai: `pxn` changes nothing here");
        notes.push(warning.help("it applies to an all-reduce"));
    }
    if is_on && stated.is_none() {
        let message = "simai: PXN is on, since the all-reduce has no path without it";
        notes.push(Diagnostic::note("emit::assumed", message));
    }
    Ok(is_on)
}

/// `ids` are those of the file.
fn no_path(
    job: &Job,
    list: &LinkList,
    step: &PlacedStep,
    ids: [u32; 2],
    pxn_helps: bool,
) -> Diagnostic {
    let endpoint =
        |id: u32| list.ranks.iter().flatten().position(|&own| own == id).map_or(id, |at| at as u32);
    let pair = case::pair(list.topology, ids.map(endpoint));
    let reason = format!("{pair} would exchange data, but have no path unless a GPU forwards it");
    let way_out = if pxn_helps {
        "leave the `pxn` option out, so that PXN keeps the rings on their rails"
    } else if list.topology.faults.removed_cables > 0 {
        "if a fault took a NIC, `degrade` it instead, or use `astra-ns3`, where GPUs forward"
    } else {
        "keep the groups on their rails with a stride, or use `astra-ns3`, where GPUs forward"
    };
    case::refusal(job, Some(step), &reason, way_out)
}

fn nvls(
    job: &Job,
    cluster: &Cluster,
    mapped: &[Mapped],
    notes: &mut Vec<Diagnostic>,
) -> Result<bool, Diagnostic> {
    if job.flag("nvls")? != Some(true) {
        return Ok(false);
    }
    let uses_nvls = |own: &&Mapped| {
        (own.step.collective, own.kind) == (Collective::AllReduce, GroupKind::Tensor)
            && own.step.groups.size >= LEAST_NVLS_GROUP
            && ["H100", "H800"].contains(&cluster.gpu_type)
    };
    let (list, size) = (cluster.list, cluster.server_size);
    let has_several_switches = list.scale_up == ScaleUpSwitches::Separate;
    let is_unfit =
        |own: &&Mapped| has_several_switches || !size.is_multiple_of(own.step.groups.size);
    if let Some(own) = mapped.iter().filter(uses_nvls).find(is_unfit) {
        let reason = "NVLS needs each group within one server, with one NVSwitch";
        return Err(case::refusal(
            job,
            Some(own.step),
            reason,
            "leave `nvls` off, or lower the group",
        ));
    }
    if mapped.iter().find(uses_nvls).is_none() {
        let help =
            "it applies to an all-reduce of 8 or more consecutive GPUs with `simai=H100` or `H800`";
        notes.push(
            Diagnostic::warning("emit::dropped", "simai: `nvls` changes nothing here").help(help),
        );
    }
    Ok(true)
}
