//! `kueue`: a Topology, a ResourceFlavor for each system, and the labels of each node.
//!
//! The CRDs' schemas let through repeated levels and a misplaced hostname, which the API server
//! then refuses, and say nothing of nodes. Those rules are enforced here.

mod immutable;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::{groups_of_hosts, losses, word};
use crate::analyze::tree::{Hosts, Level, LevelKind, Tree};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::{self, Emitter, File, Job, Output};
use crate::topology::Topology;

pub const EMITTER: Emitter = Emitter {
    name: "kueue",
    files: &["kueue.yaml", "kueue-nodes.yaml"],
    options: &["fabric", "topology", "flavor-suffix", "levels", "system-label", "api"],
    prepare,
};

const HOSTNAME: &str = "kubernetes.io/hostname";
const SYSTEM_LABEL: &str = "topoc/system";
/// Every way of applying a Node creates it if it is missing. But the API server checks the `status`
/// of a Node that it creates, and ignores that of one it updates, so an invalid one prevents that.
const NOT_JOINED: &str = "topoc/has-not-joined";
const NODES_HEADER: &str = "\
# Apply with `kubectl apply --server-side`, and again whenever nodes have joined.
# Each `status` is invalid on purpose: Kubernetes ignores it for a node that exists, and refuses
# to create one that does not.
";
const MOST_LEVELS: usize = 16;
const KEY_SYNTAX: &str = "a key is up to 63 letters, digits and inner `-_.`, after an optional \
                          lower-case domain and `/`";

/// The flavor of each system.
type Flavors<'a> = IndexMap<&'a str, String>;

struct Labels<'a> {
    topology: &'a Topology,
    tree: Tree,
    /// Indices into the tree's levels, widest first, each with its label's key.
    levels: Vec<(usize, String)>,
    system_key: String,
    flavors: Flavors<'a>,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let topology = job.topology()?;
    let tree = Tree::new(topology, Hosts::WithStandby)?;
    let mut notes = losses(job, topology, &tree)?;
    check_node_names(job, topology, &tree)?;

    let is_label = |level: &Level| matches!(level.kind, LevelKind::Fabric | LevelKind::Domain);
    let mut levels: Vec<_> =
        (0..tree.levels.len()).filter(|&n| is_label(&tree.levels[n])).collect();
    if let excess @ 1.. = (levels.len() + 1).saturating_sub(MOST_LEVELS) {
        let dropped = words::list(levels.drain(..excess).map(|n| &tree.levels[n].name));
        let message =
            format!("Kueue takes {MOST_LEVELS} levels, so the widest are left out: {dropped}");
        notes.push(Diagnostic::note("emit::dropped", message));
    }
    let keys = level_keys(job, &levels.iter().map(|&n| &tree.levels[n]).collect::<Vec<_>>())?;
    let system_key = job.option("system-label").unwrap_or(SYSTEM_LABEL).to_owned();
    if !is_key(&system_key) {
        return Err(job.bad_option("system-label", KEY_SYNTAX));
    } else if keys.contains(&system_key) || system_key == HOSTNAME {
        let option = if job.option("system-label").is_some() { "system-label" } else { "levels" };
        return Err(job.bad_option(option, "the system's label needs a key that no level has"));
    }
    let flavors = flavors(job, topology, &tree)?;
    let levels = levels.into_iter().zip(keys).collect();
    let labels = Labels { topology, tree, levels, system_key, flavors };

    let manifests: String = manifests(job, &labels)?.iter().map(document).collect();
    notes.push(immutable::note());
    let files = vec![
        File { comparison: Some(immutable::warning), ..File::text("kueue.yaml", manifests) },
        File::new("kueue-nodes.yaml", move |out| {
            out.write_all(NODES_HEADER.as_bytes())?;
            labels.nodes().try_for_each(|node| out.write_all(document(&node).as_bytes()))
        }),
    ];
    Ok(Output::new(files, notes))
}

fn document(object: &Value) -> String {
    format!("---\n{}", emit::yaml(object))
}

fn manifests(job: &Job, labels: &Labels) -> Result<Vec<Value>, Diagnostic> {
    let api = job.choice("api", &[("v1beta2", "v1beta2"), ("v1beta1", "v1beta1")])?;
    let name = match job.option("topology") {
        Some(name) if is_subdomain(name) => name.to_owned(),
        Some(_) => {
            return Err(job.bad_option("topology", "use lower-case letters, digits, `-` and `.`"));
        }
        None => word(&job.plan()?.name, &['-']),
    };
    // Nodes keep their label, so that the old and the new flavors select them alike.
    let suffix = job.option("flavor-suffix").unwrap_or_default();
    if !labels.flavors.values().all(|flavor| is_subdomain(&format!("{flavor}{suffix}"))) {
        let help = "use lower-case letters, digits, `-` and `.`, and end with a letter or digit";
        return Err(job.bad_option("flavor-suffix", help));
    }
    let object = |kind: &str, name: &str, spec: Value| {
        let version = format!("kueue.x-k8s.io/{api}");
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let keys = labels.levels.iter().map(|level| level.1.as_str()).chain([HOSTNAME]);
    let levels: Vec<_> = keys.map(|key| json!({"nodeLabel": key})).collect();
    let flavors = labels.flavors.values().map(|flavor| {
        let spec = json!({"topologyName": name, "nodeLabels": {&labels.system_key: flavor}});
        object("ResourceFlavor", &format!("{flavor}{suffix}"), spec)
    });
    Ok([object("Topology", &name, json!({"levels": levels}))].into_iter().chain(flavors).collect())
}

impl Labels<'_> {
    /// The kubelet sets the hostname label itself.
    fn nodes(&self) -> impl Iterator<Item = Value> {
        let column = |(index, key): &(usize, String)| {
            let level = &self.tree.levels[*index];
            let values: Vec<_> = (0..level.groups.len())
                .map(|group| word(&self.tree.group_name(*index, group), &['-', '_', '.']))
                .collect();
            (key.clone(), values, groups_of_hosts(&self.tree, level).collect::<Vec<_>>())
        };
        let columns: Vec<_> = self.levels.iter().map(column).collect();
        self.tree.hosts.iter().enumerate().map(move |(index, host)| {
            let flavor = &self.flavors[self.topology.run(&host.endpoint).system().name.as_str()];
            let levels = columns.iter().map(|(key, values, groups)| (key, &values[groups[index]]));
            let labels: IndexMap<_, _> = levels.chain([(&self.system_key, flavor)]).collect();
            let metadata = json!({"name": host.name.to_ascii_lowercase(), "labels": labels});
            let status = json!({"allocatable": {NOT_JOINED: -1}});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
        })
    }
}

/// By default the keys of NVIDIA's topograph, whose tiers count from the leaves.
fn level_keys(job: &Job, levels: &[&Level]) -> Result<Vec<String>, Diagnostic> {
    let Some(list) = job.option("levels") else {
        let tiers = levels.iter().filter(|level| level.kind == LevelKind::Fabric).count();
        let key = |(nth, level): (usize, &&Level)| match level.kind {
            LevelKind::Fabric => format!("fabric.topograph.run/tier-{}", tiers - 1 - nth),
            _ => "accelerator.topograph.run/domain".to_owned(),
        };
        return Ok(levels.iter().enumerate().map(key).collect());
    };
    let mut keys: Vec<&str> = list.split(',').map(str::trim).collect();
    keys.pop_if(|last| *last == HOSTNAME);
    let help = if let Some(key) = keys.iter().find(|key| !is_key(key)) {
        format!("{} is no label key: {KEY_SYNTAX}", words::quote(key))
    } else if keys.contains(&HOSTNAME) {
        format!("{HOSTNAME} may only be the last level")
    } else if keys.iter().collect::<IndexSet<_>>().len() < keys.len() {
        "give each level a key of its own".to_owned()
    } else if keys.len() != levels.len() {
        let names = words::list(levels.iter().map(|level| &level.name));
        format!("give {}, widest first, for: {names}", words::count(levels.len() as u64, "key"))
    } else {
        return Ok(keys.into_iter().map(str::to_owned).collect());
    };
    Err(job.bad_option("levels", &help))
}

fn flavors<'a>(job: &Job, topology: &'a Topology, tree: &Tree) -> Result<Flavors<'a>, Diagnostic> {
    let mut flavors = Flavors::new();
    for system in tree.hosts.iter().map(|host| topology.run(&host.endpoint).system()) {
        if flavors.contains_key(system.name.as_str()) {
            continue;
        }
        let flavor = word(&system.name, &['-']);
        if flavors.values().any(|taken| *taken == flavor) {
            let reason = format!("two systems would both be the flavor `{flavor}`");
            return Err(job.cannot_hold(&reason, "rename one of them").at(system.span));
        }
        flavors.insert(&system.name, flavor);
    }
    Ok(flavors)
}

/// The kubelet registers a host under its name in lower case, which is also a label's value.
fn check_node_names(job: &Job, topology: &Topology, tree: &Tree) -> Result<(), Diagnostic> {
    let mut taken = std::collections::HashSet::new();
    for host in &tree.hosts {
        let name = host.name.to_ascii_lowercase();
        if !is_subdomain(&name) || name.len() > 63 || !taken.insert(name) {
            let line = &topology.run(&host.endpoint).line;
            let reason =
                format!("Kubernetes cannot have a node named {}", words::quote(&host.name));
            let span = line.names.as_ref().map_or(line.span, |names| names.span);
            let help = "use up to 63 letters, digits and inner `-` or `.`, distinct in lower case";
            return Err(job.cannot_hold(&reason, help).at(span));
        }
    }
    Ok(())
}

fn is_word(text: &str, inner: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || inner.contains(c))
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253
        && !text.contains(char::is_uppercase)
        && text.split('.').all(|p| is_word(p, "-"))
}

fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(p, name)| (Some(p), name));
    prefix.is_none_or(is_subdomain) && name.len() <= 63 && is_word(name, "-_.")
}
