//! The scheduler outputs against a real Slurm, PyYAML and Kueue's schemas.

use crate::python;
use crate::support::paths::shared;
use crate::support::{Run, Sandbox, repository};

/// Eight blocks of 16 hosts, in two groups of four.
const HALL: &str = r#"
    param domain 1
    accelerator h100
    system "HGX: \"on\"" {
        cpu packages=2 numa=2 cores=112 threads=2 reserved="0"
        memory "2048GiB"
        accelerators h100 count=8 numa="0,0,0,0,1,1,1,1"
        scale-up switched speed="3600Gbps" hosts=domain
        nics count=8 speed="400Gbps"
    }
    cluster "=hall, \"1\"" {
        hosts "HGX: \"on\"" names="gpu[001-128]"
        fabric ib clos { rails 8; tier leaf down=16; tier spine group=4 count=8; tier core count=4; }
    }"#;

/// A first start finds no saved state, and says so as an error.
#[track_caller]
fn assert_no_complaint(log: &str) {
    let is_complaint =
        |line: &&str| ["error", "warning", "fatal"].iter().any(|w| line.to_lowercase().contains(w));
    let complaints =
        log.lines().filter(is_complaint).filter(|line| !line.to_lowercase().contains("state"));
    assert_eq!(complaints.collect::<Vec<_>>(), [""; 0]);
}

/// The `Nodes=` of those lines of `scontrol show topology` that are chosen.
fn nodes_of(shown: &str, is_chosen: impl Fn(&str) -> bool) -> Vec<&str> {
    let words = shown.lines().filter(|line| is_chosen(line)).flat_map(|line| line.split(' '));
    words.filter_map(|word| word.strip_prefix("Nodes=")).collect()
}

/// The hosts of `HALL`, in hostlists of `size` each.
fn hosts_in_groups_of(size: usize) -> Vec<String> {
    (0..128).step_by(size).map(|n| format!("gpu[{:03}-{:03}]", n + 1, n + size)).collect()
}

#[test]
fn slurm_loads_the_tree_nodes_and_gres_and_keeps_a_job_in_one_block() {
    let sandbox = Sandbox::with(HALL);
    let devices = sandbox.path("dev/gpu[0-7]");
    let outputs = "slurm-topology,slurm-nodes,slurm-gres";
    sandbox
        .topoc(&format!("build -o . --emit {outputs} --option devices={}", devices.display()))
        .ok();
    // With a node of the first block drained, the first 16 free nodes would straddle two blocks.
    let script = "scontrol show topology > shown; scontrol show node gpu128 > node
        slurmd -G -N gpu077 > gres 2>&1
        scontrol update NodeName=gpu003 State=DRAIN Reason=test
        sbatch --test-only -N16 --gres=gpu:h100:8 --wrap true 2> job";
    let load = repository("tests/system/slurm-load.sh");
    sandbox.shell(&format!("{} '{script}'", load.display())).ok();

    assert_no_complaint(&(sandbox.read("slurmctld.log") + &sandbox.read("gres")));

    let shown = sandbox.read("shown");
    for (level, size) in [16, 64, 128].into_iter().enumerate() {
        let nodes = nodes_of(&shown, |line| line.contains(&format!(" Level={level} ")));
        assert_eq!(nodes, hosts_in_groups_of(size), "{shown}");
    }
    assert_eq!(shown.lines().count(), 8 + 2 + 1);
    let (node, gres, job) = (sandbox.read("node"), sandbox.read("gres"), sandbox.read("job"));
    assert!(node.contains("CPUTot=224") && node.contains("Gres=gpu:h100:8"), "{node}");
    assert_eq!(gres.matches("Cores=56-111 CoreCnt=224").count(), 4, "{gres}");
    let is_block = |first: u32| job.contains(&format!("gpu[{first:03}-{:03}] ", first + 15));
    assert!((17..128).step_by(16).any(is_block), "{job}");
}

/// The domains are half a leaf's hosts, so that no tree could give these results.
#[test]
fn a_newer_slurm_loads_the_blocks_and_keeps_each_segment_in_one_domain() {
    let sandbox = Sandbox::with(HALL);
    let outputs = "slurm-topology,slurm-nodes,slurm-gres";
    let options = "--option plugin=block --option devices=/tmp/dev/gpu[0-7]";
    sandbox.topoc(&format!("build -o . --emit {outputs} {options} --set domain=8")).ok();
    // Only the fourth and the tenth domain stay whole.
    let drained = (0..16).filter(|domain| ![3, 9].contains(domain));
    let drained = Vec::from_iter(drained.map(|domain| format!("gpu{:03}", domain * 8 + 3)));
    let script = format!(
        "scontrol show topology > shown; slurmd -G -N gpu077 > gres 2>&1
        scontrol update NodeName={} State=DRAIN Reason=test
        sbatch --test-only -N16 --segment=8 --gres=gpu:h100:8 --wrap true 2> job",
        drained.join(",")
    );
    let mut load = sandbox.command(repository("tests/system/slurm-load.sh"));
    load.env("SLURM_ROOT", repository("target/slurm")).env("TOPOLOGY_PLUGIN", "block");
    Run::of(load.arg(script)).ok();

    let (shown, gres, job) = (sandbox.read("shown"), sandbox.read("gres"), sandbox.read("job"));
    assert_no_complaint(&(sandbox.read("slurmctld.log") + &gres));
    for size in [8, 16, 32, 64, 128] {
        let nodes = nodes_of(&shown, |line| line.ends_with(&format!(" BlockSize={size}")));
        assert_eq!(nodes, hosts_in_groups_of(size), "{shown}");
    }
    assert_eq!(gres.matches("Cores=56-111 CoreCnt=224").count(), 4, "{gres}");
    assert!(job.contains(" gpu[025-032,073-080] "), "{job}");
}

#[test]
fn slurm_loads_pods_of_different_depths() {
    let sandbox = Sandbox::with(
        r#"system s { cpu packages=1 cores=2 threads=1; nics count=1 speed="1G"; }
        cluster c {
            pod deep count=2 { hosts s names="a[1-8]"; fabric f clos { tier leaf down=2; tier spine count=1; }; }
            pod flat { hosts s names="b[1-3]"; fabric f clos { tier tor down=3; }; }
            fabric f clos { tier core count=1; }
        }"#,
    );
    sandbox.topoc("build -o . --emit slurm-topology,slurm-nodes").ok();
    sandbox.write("gres.conf", "");
    let load = repository("tests/system/slurm-load.sh");
    sandbox.shell(&format!("{} 'scontrol show topology > shown'", load.display())).ok();
    let shown = sandbox.read("shown");
    let nodes = nodes_of(&shown, |line| line.contains("SwitchName=pod-"));
    assert_eq!(nodes, ["a[1-4]", "a[5-8]", "b[1-3]"], "{shown}");
}

#[test]
fn slurm_expands_hostlists_as_topoc_does_and_reads_back_what_it_compresses() {
    let sandbox = Sandbox::new();
    sandbox.write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n");
    let by_slurm = |list: &str| {
        sandbox
            .shell(&format!("SLURM_CONF=$PWD/slurm.conf scontrol show hostnames '{list}'"))
            .ok()
            .stdout
    };
    for seed in 0..40 {
        let mut random = oorandom::Rand32::new(seed);
        let mut pattern = |stem: &str| {
            let (mut next, width) = (random.rand_range(0..120), random.rand_range(0..5) as usize);
            let ranges = (0..random.rand_range(1..5)).map(|_| {
                let (first, last) = (next, next + random.rand_range(0..12));
                next = last + random.rand_range(1..4);
                format!("{first:0width$}-{last:0width$}")
            });
            format!("{stem}[{}]", ranges.collect::<Vec<_>>().join(","))
        };
        let list =
            [pattern("gpu"), "login".into(), pattern("r[8-10]n"), pattern("a1-"), pattern("b0")]
                .join(",");
        let declaration = format!(
            r#"system node {{ nics count=1 speed="1Gbps"; }}
            cluster lab {{ hosts node names="{list}"; fabric net clos {{ tier leaf down=4096; }}; }}"#
        );
        sandbox
            .write("cluster.kdl", declaration)
            .topoc("build -o . --emit cables,slurm-nodes")
            .ok();
        let cables = sandbox.read("cables.csv");
        let ours: String = cables
            .lines()
            .skip(1)
            .map(|row| format!("{}\n", row.split(',').nth(2).unwrap()))
            .collect();
        assert_eq!(ours, by_slurm(&list), "{list}");
        let compressed = sandbox.read("nodes.conf");
        assert_eq!(ours, by_slurm(compressed.rsplit_once('=').unwrap().1.trim()), "{compressed}");
    }
}

/// Debian 13's Slurm predates topology.yaml, so this applies the rules of its manual page.
#[test]
fn topology_yaml_follows_its_manual() {
    let sandbox = Sandbox::with(HALL);
    sandbox.topoc("build -o . --emit slurm-topology --option format=yaml --set domain=16").ok();
    let script = r#"
import yaml
tree, block = entries = yaml.safe_load(open("topology.yaml"))
assert [list(entry) for entry in entries] == [["topology", "cluster_default", kind] for kind in ("tree", "block")]
assert [entry["cluster_default"] for entry in entries] == [True, False]
switches = tree["tree"]["switches"]
assert all(set(s) in ({"switch", "nodes"}, {"switch", "children"}) for s in switches)
assert len({s["switch"] for s in switches}) == len(switches) == 11
racks = [f"gpu[{n + 1:03}-{n + 16:03}]" for n in range(0, 128, 16)]
assert [s["nodes"] for s in switches if "nodes" in s] == racks
assert [b["nodes"] for b in block["block"]["blocks"]] == racks
print(block["block"]["block_sizes"])"#;
    assert_eq!(python(&sandbox, "tools", script), "[16, 32, 64, 128]\n");
}

#[test]
fn kueue_manifests_fit_the_crds_and_the_labels_group_nodes_as_the_plan_does() {
    let script = r#"
import collections, re, jsonschema, yaml
def closed(schema):
    if "properties" in schema:
        schema["additionalProperties"] = False
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        closed(child)
    return schema
topology, flavor = yaml.safe_load_all(open("kueue.yaml"))
for manifest, plural in [(topology, "topologies"), (flavor, "resourceflavors")]:
    crd = yaml.safe_load(open(f"{CRDS}/kueue.x-k8s.io_{plural}.yaml"))["spec"]
    [version] = [v for v in crd["versions"] if f"{crd['group']}/{v['name']}" == manifest["apiVersion"]]
    assert manifest["kind"] == crd["names"]["kind"]
    assert re.fullmatch("[a-z0-9]([-a-z0-9]*[a-z0-9])?", manifest["metadata"]["name"])
    jsonschema.validate(manifest, closed(version["schema"]["openAPIV3Schema"]))
assert flavor["spec"]["topologyName"] == topology["metadata"]["name"]
*keys, last = [level["nodeLabel"] for level in topology["spec"]["levels"]]
nodes = [node["metadata"]["labels"] for node in yaml.safe_load_all(open("kueue-nodes.yaml"))]
assert all(flavor["spec"]["nodeLabels"].items() <= labels.items() for labels in nodes)
sizes = [set(collections.Counter(labels[key] for labels in nodes).values()) for key in keys]
print(last, sizes[-3:])"#;
    let sandbox = Sandbox::with(HALL);
    let script = format!("CRDS = {:?}{script}", shared("data/kueue"));
    for api in ["v1beta2", "v1beta1"] {
        sandbox.topoc(&format!("build -o . --emit kueue --set domain=4 --option api={api}")).ok();
        assert_eq!(
            python(&sandbox, "tools", &script),
            "kubernetes.io/hostname [{64}, {16}, {4}]\n"
        );
    }
}
