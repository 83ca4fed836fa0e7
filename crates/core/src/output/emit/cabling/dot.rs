//! `dot`: the `topology.dot` that Cumulus Linux's PTM checks links against, and NVIDIA Air loads.

use std::io::{self, Write};

use super::names::EndNames;
use crate::diagnostic::{Diagnostic, words};
use crate::emit::chunks::Chunks;
use crate::emit::{Emitter, File, Job, Output};
use crate::topology::{HostGroup, Port, Topology};

pub const EMITTER: Emitter = Emitter {
    name: "dot",
    files: &["topology.dot"],
    options: &["fabric", "switch-os", "host-os", "match"],
    prepare,
};

struct Graph<'a> {
    name: &'a str,
    hosts: Vec<&'a HostGroup>,
    fabrics: Vec<&'a Topology>,
    /// Attributes, each with a leading space.
    switch_os: String,
    host_os: String,
    by_description: bool,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (plan, fabrics) = (job.plan()?, super::fabrics(job)?);
    let runs = fabrics.iter().flat_map(|topology| &topology.members.runs);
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
        return Err(job.cannot_hold(&reason, ADVICE));
    }
    let notes = super::notes(job, &graph.fabrics);
    Ok(Output::new(vec![File::new("topology.dot", move |out| graph.write(out))], notes))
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
        let of_fabrics = self.fabrics.iter().flat_map(|&topology| {
            let switches = (0..topology.switches()).map(|switch| topology.switch_name(switch));
            let ports = (0..topology.tiers().len()).flat_map(move |tier| {
                [None, Some(0)].map(|leg| topology.site_names.port(tier, Port { number: 0, leg }))
            });
            let interfaces = topology.members.runs.iter().enumerate().flat_map(move |(n, run)| {
                (0..run.nic_ports()).map(move |port| topology.interface(n, port))
            });
            switches.chain(ports).chain(interfaces)
        });
        [self.name.to_owned()].into_iter().chain(self.host_names()).chain(of_fabrics)
    }

    /// Not `strict`, which would fold parallel cables into one.
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = Chunks::new(out);
        out.push_all(["graph ", &quoted(self.name), " {\n"]);
        if self.by_description {
            out.push("  LLDP=\"match_type=portdescr\"\n");
        }
        let mut node = |name: &str, function: &str, os: &str| {
            out.push_all(["  ", &quoted(name), " [function=\"", function, "\"", os, "]\n"]);
            out.end_item()
        };
        self.host_names().try_for_each(|host| node(&host, "server", &self.host_os))?;
        for topology in &self.fabrics {
            for switch in 0..topology.switches() {
                let place = topology.place(switch);
                let function =
                    if place.tier == 0 || place.rail.is_some() { "leaf" } else { "spine" };
                node(&topology.switch_name(switch), function, &self.switch_os)?;
            }
        }
        for topology in &self.fabrics {
            let mut names = EndNames::new(topology, quoted);
            for cable in topology.cables() {
                let [lower, upper] = cable.ends;
                for (start, end) in [("  ", upper), (" -- ", lower)] {
                    let named = names.of(end);
                    out.push(start);
                    out.push_piece(named.device);
                    out.push(":");
                    out.push_piece(named.port);
                }
                out.push("\n");
                out.end_item()?;
            }
        }
        out.push("}\n");
        out.finish()
    }
}
