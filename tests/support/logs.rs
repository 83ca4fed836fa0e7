//! Writes logs as nccl-tests does.

/// No preset has these.
pub fn bus(accelerator: usize) -> usize {
    0x10 + 0x11 * accelerator
}

/// `ranks` has the host and the accelerator of each. Without `busbw`, the run hangs.
pub fn log<S: AsRef<str>>(collective: &str, ranks: &[(S, usize)], busbw: Option<f64>) -> String {
    let (count, bytes) = (ranks.len() as f64, 1u64 << 30);
    let (program, factor, elements, in_place) = match collective {
        "all-reduce" => ("all_reduce_perf", 2.0 - 2.0 / count, bytes / 4, "0"),
        "all-to-all" => ("alltoall_perf", 1.0 - 1.0 / count, bytes / 4 / count as u64, "N/A"),
        "send" => ("sendrecv_perf", 1.0, bytes / 4, "N/A"),
        other => panic!("{other}"),
    };
    let mut text = format!(
        "# Collective test starting: {program}\n\
         # nThread 1 nGpus 1 minBytes {bytes} maxBytes {bytes} step: 2(factor) warmup iters: 1 iters: 20\n#\n# Using devices\n"
    );
    for (rank, (host, accelerator)) in ranks.iter().enumerate() {
        let (host, bus) = (host.as_ref(), bus(*accelerator));
        text += &format!(
            "#  Rank {rank:2} Group  0 Pid 4321 on {host} device  0 [0000:{bus:02x}:00] Some GPU\n"
        );
    }
    let Some(busbw) = busbw else { return text };
    let algbw = busbw / factor;
    let half = format!("{:9.1} {algbw:7.2} {busbw:7.2}", bytes as f64 / algbw / 1e3);
    text + &format!(
        "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong\n\
         #        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)\n\
         {bytes:12} {elements:13}     float     sum      -1 {half}      0 {half} {in_place:>6}\n\
         # Out of bounds values : 0 OK\n# Avg bus bandwidth    : {busbw:.2}\n#\n"
    )
}

/// One run of `acceptance.csv`.
pub struct Planned {
    pub round: usize,
    pub collective: String,
    pub ranks: Vec<(String, usize)>,
}

pub fn plan(csv: &str) -> Vec<Planned> {
    let rows = Vec::from_iter(csv.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    let of_rows = |rows: &[Vec<&str>]| Planned {
        round: rows[0][0].parse().unwrap(),
        collective: rows[0][2].to_owned(),
        ranks: rows.iter().map(|row| (row[4].to_owned(), row[5].parse().unwrap())).collect(),
    };
    rows.chunk_by(|a, b| a[1] == b[1]).map(of_rows).collect()
}

impl Planned {
    /// As the plan's script leaves it.
    pub fn log(&self, job: usize, busbw: Option<f64>) -> String {
        let (round, (host, accelerator)) = (self.round, &self.ranks[0]);
        format!(
            "# topoc acceptance: round {round} of job {job}, test on {host}:{accelerator}-{accelerator}\n"
        ) + &log(&self.collective, &self.ranks, busbw)
    }
}
