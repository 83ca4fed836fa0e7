//! The Kueue output and the health check, against a real Kubernetes API server that has Kueue's CRDs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::paths::shared;
use crate::support::{Run, Sandbox, TOPOC, repository};

/// Leaves of two hosts, in groups of two leaves. YAML 1.1 would read the names of the cluster, the
/// system and the first hosts as booleans and numbers.
const LAB: &str = r#"
    param more "n[3-4]"
    system y { nics count=1 speed="1Gbps"; }
    cluster on {
        hosts y names="010,1e3,${more}"
        fabric net clos { tier leaf down=2; tier spine group=2 count=1; tier core count=1; }
    }"#;

/// `join` registers nodes as a kubelet does. `try NAME COMMAND` keeps the output and the exit status
/// in the file NAME, and `save NAME KINDS` the server's objects.
const PRELUDE: &str = r#"
    kubectl create -f "$CRDS"
    until kubectl get topologies,resourceflavors; do sleep 0.2; done
    join() {
        for name; do
            echo '{"apiVersion": "v1", "kind": "Node", "status": {"allocatable": {"cpu": "4"}},
                "metadata": {"name": "'$name'", "labels": {"kubernetes.io/hostname": "'$name'"}}}'
        done | kubectl create --field-manager kubelet -f -
    }
    try() { "${@:2}" > "$1" 2>&1 && echo "exit 0" >> "$1" || echo "exit $?" >> "$1"; }
    save() { kubectl get "$2" -o json > "$1"; }
"#;

fn with_api_server(sandbox: &Sandbox, script: &str) {
    let mut up = sandbox.command(repository("tests/system/kubernetes-up.sh"));
    Run::of(up.env("CRDS", shared("data/kueue")).arg(format!("{PRELUDE}{script}"))).ok();
}

/// One part of each saved object, by the object's name.
fn saved(sandbox: &Sandbox, file: &str, pointer: &str) -> Value {
    let list = sandbox.read_json(file);
    let entry = |item: &Value| {
        let name = item["metadata"]["name"].as_str().unwrap().to_owned();
        (name, item.pointer(pointer).cloned().unwrap_or_default())
    };
    Value::Object(list["items"].as_array().unwrap().iter().map(entry).collect())
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, file: &str, texts: &[&str]) {
    let output = sandbox.read(file);
    assert!(texts.iter().all(|text| output.contains(text)), "not all of {texts:?} in:\n{output}");
}

#[test]
fn labels_reach_the_nodes_that_have_joined_and_create_no_other() {
    let sandbox = Sandbox::with(LAB);
    sandbox.topoc("build -o . --emit kueue").ok();
    sandbox.topoc("build -o older --emit kueue --option api=v1beta1 --option topology=older").ok();
    with_api_server(
        &sandbox,
        "kubectl create --dry-run=server -f older/kueue.yaml
        kubectl apply --server-side -f kueue.yaml
        save objects topologies,resourceflavors
        join 1e3 n4 login
        try first kubectl apply --server-side -f kueue-nodes.yaml; save early nodes
        try second kubectl apply --server-side -f kueue-nodes.yaml; save again nodes
        try client-side kubectl apply -f kueue-nodes.yaml; save plain nodes
        join 010 n3
        kubectl apply --server-side -f kueue-nodes.yaml; save late nodes",
    );
    let (tier, hostname) = ("fabric.topograph.run/tier-0", "kubernetes.io/hostname");
    assert_eq!(
        saved(&sandbox, "objects", "/spec"),
        json!({
            "on": {"levels": [{"nodeLabel": tier}, {"nodeLabel": hostname}]},
            "y": {"topologyName": "on", "nodeLabels": {"topoc/system": "y"}},
        })
    );
    let labels = |name: &str, leaf: &str| json!({hostname: name, tier: leaf, "topoc/system": "y"});
    let mut expected = json!({
        "1e3": labels("1e3", "leaf-0"), "n4": labels("n4", "leaf-1"), "login": {hostname: "login"},
    });
    for (output, nodes) in [("first", "early"), ("second", "again"), ("client-side", "plain")] {
        assert_holds(&sandbox, output, &[r#""010" is invalid"#, "has-not-joined", "exit 1"]);
        assert_eq!(saved(&sandbox, nodes, "/metadata/labels"), expected);
    }
    assert_eq!(saved(&sandbox, "early", ""), saved(&sandbox, "again", ""));
    (expected["010"], expected["n3"]) = (labels("010", "leaf-0"), labels("n3", "leaf-1"));
    assert_eq!(saved(&sandbox, "late", "/metadata/labels"), expected);
    let resources = saved(&sandbox, "late", "/status/allocatable");
    assert!(
        resources
            .as_object()
            .unwrap()
            .values()
            .all(|allocatable| *allocatable == json!({"cpu": "4"}))
    );
}

#[test]
fn a_rebuild_warns_of_what_the_server_refuses_and_new_names_get_round_it() {
    let sandbox = Sandbox::with(LAB);
    sandbox.topoc("build -o before --emit kueue").ok();
    let grown = "--set more=n[3-8]";
    let rebuilds = [
        ("fewer", "--set more=n3".to_owned(), None),
        ("grown", grown.to_owned(), Some("spec.levels")),
        ("relabelled", "--option system-label=kind".to_owned(), Some("nodeLabels are immutable")),
        ("half", format!("{grown} --option topology=half"), Some("topologyName is immutable")),
        ("renamed", format!("{grown} --option topology=on-2 --option flavor-suffix=-2"), None),
    ];
    let mut script = "kubectl apply --server-side -f before/kueue.yaml
        join 010 1e3 n3 n4; kubectl apply --server-side -f before/kueue-nodes.yaml\n"
        .to_owned();
    for (name, arguments, refusal) in &rebuilds {
        sandbox.write(&format!("{name}/kueue.yaml"), sandbox.read("before/kueue.yaml"));
        let build = sandbox.topoc(&format!("build -o {name} --emit kueue {arguments}")).ok();
        assert_eq!(build.stderr.contains("warning[emit::immutable]"), refusal.is_some(), "{name}");
        script += &format!("try {name}.out kubectl apply --server-side -f {name}/kueue.yaml\n");
    }
    script += "join n{5..8}; kubectl apply --server-side -f renamed/kueue-nodes.yaml
        save nodes nodes; save both resourceflavors
        kubectl delete -f before/kueue.yaml; save topologies topologies";
    with_api_server(&sandbox, &script);

    for (name, _, refusal) in rebuilds {
        let texts = refusal.map_or(vec!["exit 0"], |reason| vec![reason, "immutable", "exit 1"]);
        assert_holds(&sandbox, &format!("{name}.out"), &texts);
    }
    let flavor = |topology| json!({"topologyName": topology, "nodeLabels": {"topoc/system": "y"}});
    assert_eq!(saved(&sandbox, "both", "/spec"), json!({"y": flavor("on"), "y-2": flavor("on-2")}));
    let nodes = saved(&sandbox, "nodes", "/metadata/labels");
    let levels = saved(&sandbox, "topologies", "/spec/levels");
    let domains = |level: &Value| {
        let key = level["nodeLabel"].as_str().unwrap();
        let labels = nodes.as_object().unwrap().values();
        BTreeSet::from_iter(labels.map(|labels| labels[key].as_str().unwrap())).len()
    };
    assert_eq!(Vec::from_iter(levels["on-2"].as_array().unwrap().iter().map(domains)), [2, 4, 8]);
    assert_eq!(nodes["n4"]["fabric.topograph.run/tier-0"], "leaf-1");
}

/// There is no kubelet, so the pod's script runs here for one round, with the pod's account.
#[test]
fn the_pod_of_the_recipe_taints_a_node_that_fails_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox
        .write("sound/cluster.kdl", "system s { memory cpuless-numa=0; }")
        .write("broken/cluster.kdl", "system s { cpu cores=4096; }")
        .write("misdeclared/cluster.kdl", "system s { cpu corse=2; }");
    let recipe = repository("examples/health-check.yaml");
    let script = format!(
        r#"kubectl apply -f '{}'
        join sound broken misdeclared
        kubectl -n topoc get daemonset health-check -o jsonpath='{{..containers[0].args[0]}}' > pod.sh
        token=$(kubectl -n topoc create token health-check)
        sed -i 's/^\( *\)sleep .*/\1exit/' pod.sh
        sed "s/token: \"[^\"]*\"/token: $token/" "$KUBECONFIG" > account
        for node in sound broken misdeclared broken; do
            KUBECONFIG=$PWD/account PATH=$(dirname '{TOPOC}'):$PATH NODE=$node \
                DECLARATION=$node/cluster.kdl sh pod.sh
        done
        try forbidden kubectl --kubeconfig account delete node sound
        save nodes nodes"#,
        recipe.display()
    );
    with_api_server(&sandbox, &script);
    let taints = saved(&sandbox, "nodes", "/spec/taints");
    let taint = json!({"key": "topoc/unhealthy", "effect": "NoSchedule"});
    let has_it = |node: &str| taints[node].as_array().is_some_and(|all| all.contains(&taint));
    assert_eq!(["sound", "broken", "misdeclared"].map(has_it), [false, true, false]);
    let reasons = saved(&sandbox, "nodes", "/metadata/annotations/topoc~1reason");
    assert!(reasons["broken"].as_str().unwrap().starts_with("topoc: [verify::cpu]"), "{reasons}");
    assert_holds(&sandbox, "forbidden", &["Forbidden"]);
}
