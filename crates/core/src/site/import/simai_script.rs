//! The pod that the flags of SimAI's `gen_Topo_Template.py` describe: its sizing, the script's
//! checks and file name, and the declaration that builds it.

use crate::diagnostic::{Diagnostic, words};
use crate::emit::simulators::simai::Spelling;
use crate::import::link_list::spelling;
use crate::{limits, syntax};

const TEMPLATES: [&str; 3] = ["Spectrum-X", "AlibabaHPN", "DCN+"];

/// The script's flags, under its names. `None` leaves the choice to the template.
pub struct Flags {
    pub topology: Option<String>,
    pub stated_shape: Shape,
    pub gpu: Option<i64>,
    pub error_rate: String,
    pub gpu_per_server: i64,
    pub gpu_type: String,
    pub nv_switch_per_server: i64,
    pub nvlink_bw: String,
    pub nv_latency: String,
    pub latency: String,
    pub bandwidth: Option<String>,
    pub asw_switch_num: Option<i64>,
    pub nics_per_aswitch: Option<i64>,
    pub psw_switch_num: Option<i64>,
    pub ap_bandwidth: String,
    pub asw_per_psw: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub rail_optimized: bool,
    pub dual_tor: bool,
    pub dual_plane: bool,
}

pub struct Pod<'a> {
    flags: &'a Flags,
    shape: Shape,
    gpus: i64,
    bandwidth: &'a str,
    nics_per_leaf: i64,
    spines: i64,
    leaves_per_spine: i64,
}

fn refusal(message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("simai::flag", message).help(help)
}

impl<'a> Pod<'a> {
    /// The pod, and all that is wrong or doubtful in the flags.
    pub fn read(flags: &'a Flags) -> (Self, Vec<Diagnostic>) {
        let template = Self::template(flags);
        let pod = Self {
            gpus: flags.gpu.unwrap_or(template.gpus),
            bandwidth: flags.bandwidth.as_deref().unwrap_or(template.bandwidth),
            nics_per_leaf: flags.nics_per_aswitch.unwrap_or(template.nics_per_leaf),
            spines: flags.psw_switch_num.unwrap_or(template.spines),
            leaves_per_spine: flags.asw_per_psw.unwrap_or(template.leaves_per_spine),
            ..template
        };
        let mut diagnostics = pod.check_each_flag();
        if diagnostics.is_empty() {
            diagnostics = pod.check_together();
        }
        (pod, diagnostics)
    }

    fn template(flags: &'a Flags) -> Self {
        let stated = flags.stated_shape;
        let plain = Self {
            flags,
            shape: stated,
            gpus: 32,
            bandwidth: "400Gbps",
            nics_per_leaf: 64,
            spines: 64,
            leaves_per_spine: 64,
        };
        let dual_tor = Self { bandwidth: "200Gbps", nics_per_leaf: 128, ..plain };
        match flags.topology.as_deref() {
            Some("Spectrum-X") => Self {
                shape: Shape { rail_optimized: true, ..Shape::default() },
                gpus: 4096,
                ..plain
            },
            Some("AlibabaHPN") => Self {
                shape: Shape { rail_optimized: true, dual_tor: true, ..stated },
                gpus: 15360,
                spines: 120,
                leaves_per_spine: if stated.dual_plane { 120 } else { 240 },
                ..dual_tor
            },
            Some("DCN+") => Self {
                shape: Shape { dual_tor: stated.dual_tor, ..Shape::default() },
                gpus: 512,
                spines: 8,
                leaves_per_spine: 8,
                ..if stated.dual_tor { dual_tor } else { plain }
            },
            _ => plain,
        }
    }

    fn check_each_flag(&self) -> Vec<Diagnostic> {
        let flags = self.flags;
        let mut errors = Vec::new();
        if let Some(template) = flags.topology.as_deref().filter(|name| !TEMPLATES.contains(name)) {
            let message = format!("there is no template {}", words::quote(template));
            errors.push(refusal(message, words::suggest(template, TEMPLATES)));
        }
        let no_nvswitch = "; SimAI crashes on a file without NVSwitches";
        for (flag, count, least, why) in [
            ("-g", self.gpus, 1, ""),
            ("-gps", flags.gpu_per_server, 1, ""),
            ("-nsps", flags.nv_switch_per_server, 1, no_nvswitch),
            ("-npa", self.nics_per_leaf, 1, ""),
            ("-psn", self.spines, 0, ""),
        ] {
            if !(least..=limits::COUNT.into()).contains(&count) {
                let help = format!("give {least} to {}{why}", limits::COUNT);
                errors.push(refusal(format!("{flag} {count} is out of range"), help));
            }
        }
        errors.extend(spelling::check_rate("-bw", self.bandwidth).err());
        errors.extend(spelling::check_rate("-nvbw", &flags.nvlink_bw).err());
        errors.extend(spelling::check_rate("-apbw", &flags.ap_bandwidth).err());
        errors.extend(spelling::check_time("-l", &flags.latency).err());
        errors.extend(spelling::check_time("-nl", &flags.nv_latency).err());
        errors.extend(spelling::check_probability("-er", &flags.error_rate).err());
        for (flag, text, example) in
            [("-bw", self.bandwidth, "400Gbps"), ("-gt", &flags.gpu_type, "H100")]
        {
            if text.contains(['/', '\\']) {
                let text = words::quote(text);
                let message =
                    format!("{flag} {text} goes into the file name, which cannot hold a slash");
                errors.push(refusal(message, format!("write it like {flag} {example}")));
            }
        }
        errors
    }

    fn check_together(&self) -> Vec<Diagnostic> {
        let (flags, gpus, spines, per_server) =
            (self.flags, self.gpus, self.spines, self.flags.gpu_per_server);
        let mut found = Vec::new();
        let rest = gpus % per_server;
        if rest != 0 {
            let message =
                format!("-g {gpus} leaves a partial server: {gpus} % {per_server} = {rest}");
            let whole = gpus - rest + per_server;
            found.push(refusal(
                message,
                format!("-g {whole} fills whole servers of -gps {per_server}"),
            ));
        }
        if self.shape.dual_plane && !(self.shape.rail_optimized && self.shape.dual_tor) {
            let help = "add --ro --dt, or declare other shapes in KDL";
            found.push(refusal("--dp needs rails and dual ToR".to_owned(), help));
            return found;
        } else if self.shape.dual_plane && spines % 2 != 0 {
            let half = spines / 2;
            let message =
                format!("-psn {spines} gives unequal planes, of {} and {half} spines", half + 1);
            let help = format!("-psn counts both planes: use -psn {}", spines + 1);
            found.push(refusal(message, help));
        }

        let rails = if self.shape.rail_optimized { per_server } else { 1 };
        let sides = 1 + i64::from(self.shape.dual_tor);
        let limit = self.leaves_per_spine;
        let segments = (gpus - 1) / (self.nics_per_leaf * rails) + 1;
        let leaves = segments * rails * sides;
        let per_spine = if self.shape.dual_plane { leaves / 2 } else { leaves };
        let message = format!(
            "{segments} segments x {} leaves = {per_spine} reach each spine, but -app is {limit}",
            per_spine / segments
        );
        // With rails the script counts one side only, so it lets dual ToR on one plane through.
        let counted = if self.shape.rail_optimized { segments * rails } else { leaves };
        if spines > 0 && counted > limit {
            let most = (limit / (per_spine / segments)).max(0) * self.nics_per_leaf * rails;
            let help = format!("this pod holds at most {most} GPUs; -app {per_spine} would fit");
            found.push(Diagnostic::error("capacity::ports", message).help(help));
        } else if spines > 0 && per_spine > limit {
            let help = format!(
                "the script lets this through, so the file is written; a real spine needs {per_spine} ports"
            );
            found.push(Diagnostic::warning("capacity::ports", message).help(help));
        }

        let mut ignored =
            |message: String| found.push(Diagnostic::warning("simai::ignored", message));
        if let Some(stated) = flags.asw_switch_num.filter(|&stated| stated != leaves) {
            ignored(format!("-asn {stated} is ignored: the GPUs need {leaves} leaves"));
        }
        let stated = flags.stated_shape;
        let shape = [
            ("--ro", stated.rail_optimized, self.shape.rail_optimized),
            ("--dt", stated.dual_tor, self.shape.dual_tor),
            ("--dp", stated.dual_plane, self.shape.dual_plane),
        ];
        for (flag, ..) in shape.into_iter().filter(|&(_, given, applied)| given && !applied) {
            ignored(format!("{flag} is ignored: the template fixes it"));
        }
        found
    }

    pub fn file_name(&self) -> String {
        let template = self.flags.topology.as_deref();
        let tor = if self.shape.dual_tor { "DualToR" } else { "SingleToR" };
        let plane = if self.shape.dual_plane { "DualPlane" } else { "SinglePlane" };
        let (prefix, infix) = match (template, self.shape.rail_optimized, self.shape.dual_tor) {
            (Some("DCN+"), ..) => (&*format!("DCN+{tor}"), String::new()),
            (_, false, _) => ("No_Rail_Opti", format!("{tor}_")),
            (_, true, false) => (template.unwrap_or("Rail_Opti_SingleToR"), String::new()),
            (_, true, true) => (template.unwrap_or("Rail_Opti"), format!("{tor}_{plane}_")),
        };
        let Flags { gpu_per_server, gpu_type, .. } = self.flags;
        format!("{prefix}_{}g_{gpu_per_server}gps_{infix}{}_{gpu_type}", self.gpus, self.bandwidth)
    }

    pub fn spelling(&self) -> Spelling {
        let Flags { nvlink_bw, nv_latency, latency, ap_bandwidth, error_rate, .. } = self.flags;
        let tails =
            [(nvlink_bw.as_str(), nv_latency), (self.bandwidth, latency), (ap_bandwidth, latency)];
        let tails = tails.map(|(rate, delay)| format!("{rate} {delay} {error_rate}"));
        Box::new(move |class| tails[class.tier.map_or(0, |tier| tier + 1)].clone())
    }

    pub fn declaration(&self) -> String {
        let Flags { gpu_per_server, nvlink_bw, nv_latency, latency, ap_bandwidth, .. } = self.flags;
        let Self { gpus, bandwidth, nics_per_leaf, .. } = self;
        let Shape { rail_optimized, dual_tor, dual_plane } = self.shape;
        let optional = |wanted: bool, text: String| if wanted { text } else { String::new() };
        let gpu_type = syntax::word(&self.flags.gpu_type);
        let nvswitches = self.flags.nv_switch_per_server;
        let error_rate = &self.flags.error_rate;
        let errors = optional(error_rate != "0", format!(" error-rate={error_rate}"));
        let ports = if dual_tor { " ports=2" } else { "" };
        let rails = optional(rail_optimized, format!("        rails {gpu_per_server}\n"));
        let planes = if dual_plane { "        planes 2 by=port\n" } else { "" };
        let count = self.spines / (1 + i64::from(dual_plane));
        let spines = format!("        tier psw count={count} speed=\"{ap_bandwidth}\"\n");
        let spines = optional(count > 0, spines);
        let separate = if nvswitches > 1 { " nvswitches=separate" } else { "" };
        format!(
            r#"// Give each tier a `switch=` to have its ports checked.
topoc 1

param gpus {gpus}

accelerator gpu kind=gpu simai={gpu_type}

system server {{
    accelerators gpu count={gpu_per_server}
    scale-up switched switches={nvswitches} speed="{nvlink_bw}" latency="{nv_latency}"{errors}
    nics count={gpu_per_server}{ports} speed="{bandwidth}"
}}

cluster pod {{
    hosts server count="gpus / {gpu_per_server}"
    fabric backend clos latency="{latency}"{errors} {{
{rails}{planes}        tier asw down={nics_per_leaf}
{spines}    }}
}}

emit simai{separate}
"#
        )
    }
}
