//! The settings of the RDMA model that SimAI and ASTRA-sim's ns-3 backend share.

use crate::diagnostic::Diagnostic;
use crate::emit::Job;

pub const CONGESTION_CONTROL: &str = "congestion-control";
pub const PAYLOAD: &str = "payload";

/// With the number that `CC_MODE` gives each. HPCC is left out: SimAI crashes with it, and ASTRA-sim's
/// knows only seven link rates.
const CONTROLS: [(&str, u32); 4] = [("dcqcn", 1), ("timely", 7), ("dctcp", 8), ("none", 12)];

/// The values are those that both simulators ship. Without `L2_ACK_INTERVAL` no run finishes, and
/// without `TRACE_OUTPUT_FILE` each crashes.
const COMMON: [(&str, &str); 29] = [
    ("ENABLE_QCN", "1"),
    ("USE_DYNAMIC_PFC_THRESHOLD", "1"),
    ("ALPHA_RESUME_INTERVAL", "1"),
    ("RATE_DECREASE_INTERVAL", "4"),
    ("CLAMP_TARGET_RATE", "0"),
    ("RP_TIMER", "900"),
    ("EWMA_GAIN", "0.00390625"),
    ("FAST_RECOVERY_TIMES", "1"),
    ("RATE_AI", "50Mb/s"),
    ("RATE_HAI", "100Mb/s"),
    ("MIN_RATE", "100Mb/s"),
    ("DCTCP_RATE_AI", "1000Mb/s"),
    ("L2_CHUNK_SIZE", "4000"),
    ("L2_ACK_INTERVAL", "1"),
    ("L2_BACK_TO_ZERO", "0"),
    ("HAS_WIN", "1"),
    ("GLOBAL_T", "0"),
    ("VAR_WIN", "1"),
    ("FAST_REACT", "1"),
    ("U_TARGET", "0.95"),
    ("MI_THRESH", "0"),
    ("INT_MULTI", "1"),
    ("MULTI_RATE", "0"),
    ("SAMPLE_FEEDBACK", "0"),
    ("RATE_BOUND", "1"),
    ("ACK_HIGH_PRIO", "0"),
    ("TRACE_OUTPUT_FILE", "trace.tr"),
    ("FCT_OUTPUT_FILE", "fct.txt"),
    ("PFC_OUTPUT_FILE", "pfc.txt"),
];

pub struct PacketConfig {
    control: u32,
    /// In bytes.
    pub payload: u32,
}

impl PacketConfig {
    /// The options, or else what the simulator ships.
    pub fn new(job: &Job, usual_control: &str, usual_payload: u32) -> Result<Self, Diagnostic> {
        let mut controls = CONTROLS;
        controls.sort_by_key(|(name, _)| *name != usual_control);
        Ok(Self {
            control: job.choice(CONGESTION_CONTROL, &controls)?,
            payload: job.number(PAYLOAD, 256..=9000)?.unwrap_or(usual_payload),
        })
    }

    /// The format has no comments.
    pub fn text(&self, buffer_mib: u64, settings: &[(&str, &str)], rate_maps: &str) -> String {
        let Self { control, payload } = self;
        let lines = settings.iter().chain(&COMMON).map(|(key, value)| format!("{key} {value}\n"));
        let lines: String = lines.collect();
        format!(
            "{lines}CC_MODE {control}\nPACKET_PAYLOAD_SIZE {payload}\nBUFFER_SIZE {buffer_mib}\n{rate_maps}"
        )
    }
}
