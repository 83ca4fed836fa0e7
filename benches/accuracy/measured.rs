//! The published nccl-tests runs, each declared as a cluster and routed.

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
    /// Whether the figures of NCCL's tuner cover such runs.
    pub suits_the_tuner: bool,
    /// Bytes a second from one accelerator to its domain.
    pub scale_up_rate: f64,
    pub curve: Curve,
    /// Bytes and seconds.
    pub points: Vec<(u64, f64)>,
}

pub fn all() -> Vec<Series> {
    let measured = data::table("measured.tsv");
    data::table("series.tsv").iter().map(|row| series(row, &measured)).collect()
}

fn series(row: &Row, measured: &[Row]) -> Series {
    let &(_, accelerator, to_switches, to_peer) =
        HARDWARE.iter().find(|own| row["hardware"].starts_with(own.0)).unwrap();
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
    let &(_, nics, gbps) = NICS.iter().find(|own| row["nics_per_host"].starts_with(own.0)).unwrap();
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
    let point =
        |own: &Row| (own["bytes"].parse().unwrap(), own["time_us"].parse::<f64>().unwrap() / 1e6);
    let repository: Vec<&str> = row["source"].split('/').skip(3).take(2).collect();
    Series {
        name: row["series"].clone(),
        source: if repository.is_empty() { row["source"].clone() } else { repository.join("/") },
        accelerator: ACCELERATORS.iter().position(|own| *own == accelerator).unwrap(),
        is_on_slingshot: row["fabric"].starts_with("Slingshot"),
        suits_the_tuner: row["collective"] != "all-to-all" && row["fabric"] != "EFA",
        scale_up_rate: rate * 1e9,
        curve: design.curves(&[pattern], &options, &Alone).unwrap().0.remove(0),
        points: measured.iter().filter(|own| own["series"] == row["series"]).map(point).collect(),
    }
}
