//! The published nccl-tests runs, each declared as a cluster and routed.

use std::collections::BTreeMap;

use topoc::Compiler;
use topoc::estimate::{Algorithm, Alone, Curve, Options, Pattern};

use crate::data::{self, Row};

pub const ACCELERATORS: [&str; 6] = ["a100", "h100", "b200", "b300", "gh200", "mi300x"];

/// By the start of a series' hardware: the preset that it takes its figures from, and its GB/s to
/// the NVSwitches or to each peer.
const HARDWARE: [(&str, &str, f64, f64); 10] = [
    ("A100", "a100", 300.0, 100.0),
    ("H100", "h100", 450.0, 0.0),
    ("H200", "h100", 450.0, 0.0),
    ("B200", "b200", 900.0, 0.0),
    ("GB200", "b200", 900.0, 0.0),
    ("B300", "b300", 900.0, 0.0),
    ("GB300", "b300", 900.0, 0.0),
    ("GH200", "gh200", 0.0, 150.0),
    ("MI300X", "mi300x", 0.0, 64.0),
    ("MI355X", "mi300x", 0.0, 76.8),
];

/// By the start of a series' NICs: how many a host has, and the Gb/s of each. 0 is one for each GPU.
const NICS: [(&str, u32, u32); 11] = [
    ("-", 0, 400),
    ("400G per GPU", 0, 400),
    ("4x200G", 4, 200),
    ("4x400G", 4, 400),
    ("8x200G", 8, 200),
    ("8x400G", 8, 400),
    ("8x2x400G", 16, 400),
    ("2 Slingshot", 2, 200),
    ("4 EFA", 4, 100),
    ("32 EFA", 32, 100),
    ("1.6T a host", 8, 200),
];

pub struct Series {
    pub name: String,
    pub source: String,
    /// Its place in `ACCELERATORS`.
    pub accelerator: usize,
    pub is_on_slingshot: bool,
    /// By bytes: the seconds that NCCL's tuner predicts, where its table has these hosts.
    pub of_the_tuner: BTreeMap<u64, f64>,
    /// Bytes a second from one accelerator to its domain.
    pub scale_up_rate: f64,
    pub curve: Curve,
    /// Bytes and seconds.
    pub points: Vec<(u64, f64)>,
}

pub fn all() -> Vec<Series> {
    let measured = data::table("measured.tsv");
    let tuner = data::table("nccl-tuner.tsv");
    data::table("series.tsv").iter().map(|row| series(row, &measured, &tuner)).collect()
}

/// The tuner's table has hosts of eight GPUs. It has one figure for all Blackwell GPUs, and the NICs of
/// a single host do not matter. It knows nothing of all-to-all or EFA.
fn of_the_tuner(
    row: &Row,
    accelerator: &str,
    gbps_per_host: u32,
    tuner: &[Row],
) -> BTreeMap<u64, f64> {
    let (gpu, gbps) = match accelerator {
        "a100" => ("A100", 200),
        "h100" => ("H100", 400),
        "b200" | "b300" => ("B300", 800),
        _ => return BTreeMap::new(),
    };
    let has_its_nics = row["hosts"] == "1" || gbps_per_host == 8 * gbps && row["fabric"] != "EFA";
    if row["gpus_per_host"] != "8" || !has_its_nics {
        return BTreeMap::new();
    }
    let nvls = if gpu == "A100" || row["algorithm"].starts_with("Ring") { "off" } else { "on" };
    let host = format!("8x{gpu}+8x{gbps}G");
    let collective = row["collective"].replace('-', "_");
    let wanted = [
        ("host", &host[..]),
        ("hosts", &row["hosts"]),
        ("nvls", nvls),
        ("collective", &collective),
    ];
    let lines =
        tuner.iter().filter(|line| wanted.iter().all(|&(column, value)| line[column] == value));
    lines
        .map(|line| {
            (line["bytes"].parse().unwrap(), line["model_time_us"].parse::<f64>().unwrap() / 1e6)
        })
        .collect()
}

fn series(row: &Row, measured: &[Row], tuner: &[Row]) -> Series {
    let &(_, accelerator, to_switches, to_peer) =
        HARDWARE.iter().find(|(prefix, ..)| row["hardware"].starts_with(prefix)).unwrap();
    let (hosts, gpus): (u32, u32) =
        (row["hosts"].parse().unwrap(), row["gpus_per_host"].parse().unwrap());
    let racks = if row["scale_up"].contains("2 racks") { 2 } else { 1 };
    let (scale_up, rate) = match &row["scale_up"] {
        kind if kind.contains("mesh") => {
            (format!("mesh speed=\"{to_peer}GB/s\""), to_peer * f64::from(gpus - 1))
        }
        kind if kind.contains("NVL72") => {
            (format!("switched hosts={} speed=\"{to_switches}GB/s\"", hosts / racks), to_switches)
        }
        _ => (format!("switched speed=\"{to_switches}GB/s\""), to_switches),
    };
    let scale_up =
        if gpus > 1 { format!("scale-up {scale_up} latency=\"25ns\"") } else { String::new() };
    let &(_, nics, gbps) =
        NICS.iter().find(|(prefix, ..)| row["nics_per_host"].starts_with(prefix)).unwrap();
    let nics = if nics == 0 { gpus } else { nics };
    // No source gives its tiers, so each gets two without oversubscription.
    let text = format!(
        r#"use "std/nvidia"; use "std/amd"
        system node {{ accelerators {accelerator} count={gpus}; nics count={nics} speed="{gbps}Gbps"; {scale_up}
        }}
        cluster c {{ hosts node count={hosts}; fabric net clos latency="500ns" {{ tier leaf down=32; tier spine count=32; }}; }}"#
    );
    let design = Compiler::new().compile(&row["series"], &text).unwrap();
    let mut options = Options::default();
    options.algorithm = row["algorithm"].starts_with("Ring").then_some(Algorithm::Ring);
    let pattern = Pattern::of_all(data::collective(&row["collective"]));
    let point = |sample: &Row| {
        (sample["bytes"].parse().unwrap(), sample["time_us"].parse::<f64>().unwrap() / 1e6)
    };
    let repository: Vec<&str> = row["source"].split('/').skip(3).take(2).collect();
    Series {
        name: row["series"].clone(),
        source: if repository.is_empty() { row["source"].clone() } else { repository.join("/") },
        accelerator: ACCELERATORS.iter().position(|name| *name == accelerator).unwrap(),
        is_on_slingshot: row["fabric"].starts_with("Slingshot"),
        of_the_tuner: of_the_tuner(row, accelerator, nics * gbps, tuner),
        scale_up_rate: rate * 1e9,
        curve: design.curves(&[pattern], &options, &Alone).unwrap().0.remove(0),
        points: measured
            .iter()
            .filter(|sample| sample["series"] == row["series"])
            .map(point)
            .collect(),
    }
}
