//! The time that ASTRA-sim's congestion-unaware backend gives one collective, from its closed forms.
//! It shares no code with topoc.

use serde_json::Value;

const GIB_PER_NS: f64 = (1u64 << 30) as f64 / 1e9;

/// A lower bound in ns: it leaves out reduction, the endpoint's delay and waits in queues.
/// `read` gives a file of the case, and `bytes` is a rank's whole buffer.
pub fn least_time(read: impl Fn(&str) -> Vec<u8>, collective: &str, bytes: f64) -> f64 {
    let network = String::from_utf8(read("astra-network.yml")).unwrap();
    let items: Vec<_> = network.lines().filter_map(|line| line.trim().strip_prefix("- ")).collect();
    let lists: Vec<_> = items.chunks(items.len() / 4).collect();
    let system: Value = serde_json::from_slice(&read("astra-system.json")).unwrap();
    assert_eq!(system["active-chunks-per-dimension"], 1);
    let chunks = system["preferred-dataset-splits"].as_f64().unwrap();

    let (mut chunk, mut phases) = (bytes / chunks, Vec::new());
    for dimension in involved(&read("astra-trace.et")) {
        let [size, rate, latency] =
            [1, 2, 3].map(|list| lists[list][dimension].parse::<f64>().unwrap());
        let hops = if lists[0][dimension] == "Switch" { 2.0 } else { 1.0 };
        let algorithm = system[format!("{collective}-implementation")][dimension].as_str().unwrap();
        let steps = match (algorithm, collective) {
            ("direct", _) => 1.0,
            ("ring", "all-to-all") => size * (size - 1.0) / 2.0,
            ("ring" | "direct1", _) => size - 1.0,
            _ => panic!("{algorithm}"),
        };
        let passes = if collective == "all-reduce" { 2.0 } else { 1.0 };
        phases.push(passes * steps * (hops * latency + chunk / size / (rate * GIB_PER_NS)));
        chunk /= if collective == "all-to-all" { 1.0 } else { size };
    }
    let longest = phases.iter().copied().fold(0.0, f64::max);
    phases.iter().sum::<f64>().max(chunks * longest)
}

/// The dimensions that the first collective of a trace runs on.
fn involved(trace: &[u8]) -> Vec<usize> {
    // The name, and the tag of a list of booleans. Its length, a tag and their count follow.
    let key = b"involved_dim\xe2\x01";
    let at = trace.windows(key.len()).position(|window| window == key).unwrap() + key.len() + 2;
    (0..trace[at] as usize).filter(|dimension| trace[at + 1 + dimension] == 1).collect()
}
