//! `topoc simai`: the flags, file name and bytes of SimAI's `gen_Topo_Template.py`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use topoc_core::api::simai::{Flags, Shape, Template};

use super::{Console, Outcome, output};

/// The script's flags of one dash and several letters, which clap cannot parse.
const SHORT_FLAGS: [(&str, &str); 13] = [
    ("-topo", "--topology"),
    ("-er", "--error_rate"),
    ("-gps", "--gpu_per_server"),
    ("-gt", "--gpu_type"),
    ("-nsps", "--nv_switch_per_server"),
    ("-nvbw", "--nvlink_bw"),
    ("-nl", "--nv_latency"),
    ("-bw", "--bandwidth"),
    ("-asn", "--asw_switch_num"),
    ("-npa", "--nics_per_aswitch"),
    ("-psn", "--psw_switch_num"),
    ("-apbw", "--ap_bandwidth"),
    ("-app", "--asw_per_psw"),
];

#[derive(clap::Args)]
#[command(
    rename_all = "verbatim",
    args_override_self = true,
    infer_long_args = true,
    allow_negative_numbers = true
)]
pub struct Arguments {
    /// (-topo) A template: Spectrum-X, AlibabaHPN or DCN+
    #[arg(long, value_name = "TEMPLATE")]
    topology: Option<String>,
    /// Rail-optimized
    #[arg(long)]
    ro: bool,
    /// Dual ToR
    #[arg(long)]
    dt: bool,
    /// Dual plane
    #[arg(long)]
    dp: bool,
    /// GPUs [default: 32, or the template's]
    #[arg(short = 'g', long, value_name = "N")]
    gpu: Option<i64>,
    /// (-er) Packet error rate of every link
    #[arg(long, value_name = "P", default_value = "0")]
    error_rate: String,
    /// (-gps) GPUs in a server
    #[arg(long, value_name = "N", default_value_t = 8)]
    gpu_per_server: i64,
    /// (-gt) GPU type
    #[arg(long, value_name = "TYPE", default_value = "H100")]
    gpu_type: String,
    /// (-nsps) NVSwitches in a server
    #[arg(long, value_name = "N", default_value_t = 1)]
    nv_switch_per_server: i64,
    /// (-nvbw) NVLink rate
    #[arg(long, value_name = "RATE", default_value = "2880Gbps")]
    nvlink_bw: String,
    /// (-nl) NVLink latency
    #[arg(long, value_name = "TIME", default_value = "0.000025ms")]
    nv_latency: String,
    /// Latency of the other links
    #[arg(short = 'l', long, value_name = "TIME", default_value = "0.0005ms")]
    latency: String,
    /// (-bw) Rate from a NIC to a leaf [default: 400Gbps, or the template's]
    #[arg(long, value_name = "RATE")]
    bandwidth: Option<String>,
    /// (-asn) Leaves; always recomputed, as the script does
    #[arg(long, value_name = "N")]
    asw_switch_num: Option<i64>,
    /// (-npa) NICs on a leaf [default: 64, or the template's]
    #[arg(long, value_name = "N")]
    nics_per_aswitch: Option<i64>,
    /// (-psn) Spines of both planes together; 0 for none [default: 64, or the template's]
    #[arg(long, value_name = "N")]
    psw_switch_num: Option<i64>,
    /// (-apbw) Rate from a leaf to a spine
    #[arg(long, value_name = "RATE", default_value = "400Gbps")]
    ap_bandwidth: String,
    /// (-app) Leaves that a spine can take [default: 64, or the template's]
    #[arg(long, value_name = "N")]
    asw_per_psw: Option<i64>,
    /// Print the equivalent declaration instead
    #[arg(long)]
    kdl: bool,
    /// Where to write; `-` for stdout
    #[arg(short = 'o', long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
}

impl Arguments {
    fn flags(&self) -> Flags {
        Flags {
            topology: self.topology.clone(),
            stated_shape: Shape { rail_optimized: self.ro, dual_tor: self.dt, dual_plane: self.dp },
            gpu: self.gpu,
            error_rate: self.error_rate.clone(),
            gpu_per_server: self.gpu_per_server,
            gpu_type: self.gpu_type.clone(),
            nv_switch_per_server: self.nv_switch_per_server,
            nvlink_bw: self.nvlink_bw.clone(),
            nv_latency: self.nv_latency.clone(),
            latency: self.latency.clone(),
            bandwidth: self.bandwidth.clone(),
            asw_switch_num: self.asw_switch_num,
            nics_per_aswitch: self.nics_per_aswitch,
            psw_switch_num: self.psw_switch_num,
            ap_bandwidth: self.ap_bandwidth.clone(),
            asw_per_psw: self.asw_per_psw,
        }
    }
}

/// The process's arguments, with the script's short flags spelled out after `simai`.
pub fn with_long_flags(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (mut in_simai, mut is_past_flags) = (false, false);
    let spell_out = |argument: OsString| {
        in_simai |= argument == "simai";
        is_past_flags |= argument == "--";
        if !in_simai || is_past_flags {
            return argument;
        }
        let text = argument.to_str().unwrap_or_default();
        let (flag, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        let long = SHORT_FLAGS.iter().find(|known| known.0 == flag);
        long.map(|known| format!("{}{value}", known.1).into()).unwrap_or(argument)
    };
    arguments.map(spell_out).collect()
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let flags = arguments.flags();
    let template = Template::new(&flags, &|warnings| _ = console.report(warnings))?;
    if arguments.kdl {
        return console.print(&template.declaration());
    }
    console.progress.begin("preparing the file");
    let (file, notes) = template.file()?;
    console.report(&notes)?;
    if arguments.output == Path::new("-") {
        return console.stream(|out| file.write(out));
    }
    output::write_files(&arguments.output, std::slice::from_ref(&file), console)?;
    let name = file.name();
    console.result(&serde_json::json!({"schema": 1, "files": [name]}), |_| format!("{name}\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_of_a_program_that_bind_starts_are_left_alone() {
        let spelled = |line: &str| super::with_long_flags(line.split(' ').map(Into::into));
        assert_eq!(spelled("topoc simai -bw 400")[2], "--bandwidth");
        assert_eq!(spelled("topoc bind -- simai -bw 400")[4], "-bw");
    }
}
