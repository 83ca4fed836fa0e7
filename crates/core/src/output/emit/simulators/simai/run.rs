//! The files and the script that run a workload in SimAI.

use super::needs::{Cluster, Needs};
use super::parts::{self, Part};
use crate::diagnostic::Diagnostic;
use crate::emit::simulators::case::{self, Runner};
use crate::emit::simulators::packet_config::PacketConfig;
use crate::emit::{File, Job};
use crate::model::PlacedStep;
use crate::resolve::{FromValue, constant};
use crate::units::Time;

pub const RUNNER: Runner =
    Runner { script: "run-simai.sh", program: "SimAI_simulator", body: &[include_str!("run.sh")] };

const USUAL_SEND_MICROSECONDS: u64 = 6;
/// SimAI crashes when a paused switch resumes, so no buffer may fill. It counts the bytes in 32 bits.
const BUFFER_MIB: u64 = 4095;

pub struct Run {
    parts: Vec<Part>,
    configuration: String,
    send_microseconds: u64,
}

impl Run {
    pub fn new(
        cluster: &Cluster,
        rate_maps: &str,
        mut steps: Vec<PlacedStep>,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let job = cluster.job;
        let send_microseconds = send_microseconds(job)?;
        let packets = PacketConfig::new(job, "dcqcn", 9000)?;
        let configuration = packets.text(BUFFER_MIB, &[], rate_maps);
        let needs = Needs::find(cluster, &steps, packets.payload, notes)?;
        case::raise_sizes(job, &mut steps, |step| needs.size_to_run(step), notes);
        notes.extend(case::remarks(job));
        let parts = match job.iteration() {
            Some(iteration) => {
                vec![parts::of_iteration(job, iteration, &steps, &needs, notes)?]
            }
            None => parts::of_steps(job, &steps, &needs)?,
        };
        Ok(Self { parts, configuration, send_microseconds })
    }

    pub fn add_files(self, job: &Job, files: &mut Vec<File>) {
        let mut settings = Vec::new();
        for (number, part) in (1..).zip(self.parts) {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            files.push(File::text(&format!("simai-workload{suffix}.txt"), part.workload));
            let [pxn, nvls] =
                [part.settings.pxn, part.settings.nvls].map(|flag| u8::from(flag == Some(true)));
            settings.push(format!("{pxn},{nvls}"));
        }
        files.push(File::text("simai.conf", self.configuration));
        let parts = format!("'{}'", settings.join(" "));
        let latency = self.send_microseconds;
        RUNNER.add_script(job, files, &[("send_latency_us", &latency), ("pxn_and_nvls", &parts)]);
    }
}

fn send_microseconds(job: &Job) -> Result<u64, Diagnostic> {
    let Some(text) = job.option("send-latency") else { return Ok(USUAL_SEND_MICROSECONDS) };
    let time = constant(text).ok().and_then(|value| Time::from_value(&value).ok());
    let microseconds =
        time.or((text == "0").then_some(Time(0))).map(|time| time.nanoseconds() / 1000);
    let whole = microseconds.filter(|count| count.is_integer() && *count <= 1_000_000.into());
    let help = "give whole microseconds up to a second, such as 3us";
    Ok(whole.ok_or_else(|| job.bad_option("send-latency", help))?.to_integer() as u64)
}
