//! `--library simai` against runs of SimAI's packet simulator.

use topoc::Compiler;
use topoc::estimate::{Algorithm, Alone, Library, Pattern, Request, Work};

use crate::data::{self, Row};

pub struct Run {
    pub name: String,
    /// Estimated over simulated time.
    pub ratio: f64,
    /// The same for the fastest and the slowest hash, of those that were tried.
    pub ratios_by_hash: [f64; 2],
    /// The fastest and the slowest run of SimAI, over its usual time.
    pub spread: [f64; 2],
    pub is_limited_by_nvlink: bool,
}

const HASHES: u32 = 21;

/// Those from 16 MiB up.
pub fn runs() -> Vec<Run> {
    let is_meant =
        |row: &&Row| row["simulator"] == "simai" && number(row, "size_bytes") >= 16 << 20;
    data::table("simulated.tsv").iter().filter(is_meant).map(run).collect()
}

fn number(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap()
}

fn run(row: &Row) -> Run {
    let design = Compiler::new().compile(&row["kdl"], &data::read(&row["kdl"])).unwrap();
    let (collective, bytes) = (data::collective(&row["collective"]), number(row, "size_bytes"));
    let [group, stride] = ["group_size", "group_stride"].map(|column| number(row, column) as u32);
    let mut request = Request::new(Work::Each(
        vec![Pattern { collective, group: Some(group), stride }],
        vec![bytes],
    ));
    request.options.library = Some(Library::Simai);
    for setting in row["settings"].split(' ') {
        match setting.split_once('=').unwrap() {
            ("AS_SEND_LAT", us) => {
                request.options.send_latency = Some(us.parse::<f64>().unwrap() / 1e6)
            }
            ("AS_PXN_ENABLE", "1") => request.options.algorithm = Some(Algorithm::Pxn),
            ("AS_NVLS_ENABLE", "1") => request.options.algorithm = Some(Algorithm::InSwitch),
            other => panic!("{other:?}"),
        }
    }
    let simulated = number(row, "time_ns") as f64;
    let limit = design.estimate(&request, &Alone).unwrap().0.estimates.remove(0).bottleneck;
    let ratio = |seed| {
        request.options.seed = seed;
        design.estimate(&request, &Alone).unwrap().0.estimates[0].seconds * 1e9 / simulated
    };
    let ratios: Vec<f64> = (0..HASHES).map(ratio).collect();
    let name = row["kdl"].trim_start_matches("kdl/").trim_end_matches(".kdl");
    let algorithm = request
        .options
        .algorithm
        .map_or(String::new(), |algorithm| format!(", {}", algorithm.word()));
    Run {
        name: format!(
            "{name}, {} of {}, {} MiB{algorithm}",
            row["collective"],
            row["group"],
            bytes >> 20
        ),
        ratio: ratios[0],
        is_limited_by_nvlink: limit.tier == "scale-up",
        ratios_by_hash: [f64::min, f64::max]
            .map(|pick| ratios.iter().copied().reduce(pick).unwrap()),
        spread: ["min_ns", "max_ns"].map(|column| number(row, column) as f64 / simulated),
    }
}
