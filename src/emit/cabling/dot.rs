//! `dot`: the `topology.dot` that Cumulus Linux's PTM checks links against, and NVIDIA Air loads.

use std::io::{self, Write};

use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output, cannot_hold};
use crate::plan::{HostGroup, Names, Port};

pub const EMITTER: Emitter = Emitter {
    name: "dot",
    options: &["fabric", "switch-os", "host-os", "match"],
    by_default: false,
    prepare,
};

struct Graph<'a> {
    name: &'a str,
    hosts: Vec<&'a HostGroup>,
    fabrics: Vec<Names<'a>>,
    /// Attributes, each with a leading space.
    switch_os: String,
    host_os: String,
    by_description: bool,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (plan, fabrics) = (job.plan()?, super::fabrics(job)?);
    let runs = fabrics.iter().flat_map(|names| &names.network.members.runs);
    let cabled: std::collections::HashSet<_> = runs.map(|run| run.line.span).collect();
    let os = |option| match job.option(option) {
        Some(image) if !is_writable(image) => Err(job.bad_option(option, ADVICE)),
        image => Ok(image.map_or(String::new(), |image| format!(" os={}", quoted(image)))),
    };
    let graph = Graph {
        name: &plan.name,
        hosts: plan.hosts.iter().filter(|group| cabled.contains(&group.line.span)).collect(),
        switch_os: os("switch-os")?,
        host_os: os("host-os")?,
        by_description: job.choice("match", &[("ifname", false), ("portdescr", true)])?,
        fabrics,
    };
    if let Some(name) = graph.names().find(|name| !is_writable(name)) {
        let reason = format!("PTM would misread the name {}", words::quote(&name));
        return Err(cannot_hold("dot", &reason).help(ADVICE));
    }
    let notes = super::notes(job, &graph.fabrics);
    Ok(Output { files: vec![File::new("topology.dot", move |out| graph.write(out))], notes })
}

const ADVICE: &str = "leave out backslashes, control characters, `headport` and `tailport`";

/// DOT has no escape for a backslash, and PTM rewrites two words wherever they stand.
fn is_writable(name: &str) -> bool {
    !name.contains(|c: char| c == '\\' || c.is_control())
        && !name.contains("headport")
        && !name.contains("tailport")
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\\\""))
}

impl Graph<'_> {
    fn host_names(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().flat_map(|group| &group.names).flat_map(|names| names.iter())
    }

    /// Every name that the file will hold; of a switch's ports, one of each form.
    fn names(&self) -> impl Iterator<Item = String> {
        let of_fabrics = self.fabrics.iter().flat_map(|names| {
            let switches = (0..names.network.switches()).map(|index| names.switch(index).name);
            let ports = (0..names.tiers.len()).flat_map(move |tier| {
                [None, Some(0)].map(|leg| names.port(tier, Port { number: 0, leg }))
            });
            let interfaces =
                names.network.members.runs.iter().enumerate().flat_map(move |(n, run)| {
                    (0..run.nic_ports()).map(move |port| names.interface(n, port))
                });
            switches.chain(ports).chain(interfaces)
        });
        [self.name.to_owned()].into_iter().chain(self.host_names()).chain(of_fabrics)
    }

    /// Not `strict`, which would fold parallel cables into one.
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "graph {} {{", quoted(self.name))?;
        if self.by_description {
            writeln!(out, "  LLDP=\"match_type=portdescr\"")?;
        }
        for host in self.host_names() {
            writeln!(out, "  {} [function=\"server\"{}]", quoted(&host), self.host_os)?;
        }
        for names in &self.fabrics {
            for switch in (0..names.network.switches()).map(|index| names.switch(index)) {
                let (name, role) = (quoted(&switch.name), ["leaf", "spine"][switch.tier.min(1)]);
                writeln!(out, "  {name} [function=\"{role}\"{}]", self.switch_os)?;
            }
        }
        for names in &self.fabrics {
            for cable in names.network.cables() {
                let [lower, upper] = cable.plugs.each_ref().map(|plug| {
                    let socket = names.socket(plug);
                    format!("{}:{}", quoted(&socket.device), quoted(&socket.port))
                });
                writeln!(out, "  {upper} -- {lower}")?;
            }
        }
        writeln!(out, "}}")
    }
}
