//! The Kueue output against a real Kubernetes API server that has Kueue's CRDs.

use serde_json::{Value, json};

use crate::shared;
use crate::support::{Run, Sandbox, repository};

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
    let list: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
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
    assert!(resources.as_object().unwrap().values().all(|own| *own == json!({"cpu": "4"})));
}
