//! Each command's JSON is the result of the call behind it.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};
use topoc::estimate::{Alone, Collective, Pattern, Request, Work};
use topoc::{Declaration, Design, Inputs, SweepRequest};
use topoc_core::api::diff::Moves;
use topoc_core::api::observe::{Affinity, Parts};
use topoc_core::api::verify::{CablingRequest, Dumps, HostRequest, Outcome, Selection};
use topoc_core::api::{
    bind, build, diff, draft, estimate, explain, order, presets, records, search, show, simai,
    sweep, systems, verify,
};

use crate::review::start_repository;
use crate::support::{Sandbox, compile, example, repository};

const POD: &str = "std/clusters/superpod-h100";

fn pod(nodes: &str) -> Design {
    Declaration::preset(POD).unwrap().compile(&[("nodes", nodes)]).unwrap()
}

#[track_caller]
fn assert_gives(sandbox: &Sandbox, command: &str, result: impl Serialize) {
    // Through text, as the command's numbers have come.
    let result: Value = serde_json::from_str(&serde_json::to_string(&result).unwrap()).unwrap();
    assert_eq!(sandbox.topoc(&format!("{command} --format json")).ok().json(), result);
}

#[test]
fn the_commands_on_designs() {
    let (sandbox, design) = (Sandbox::new(), pod("32"));
    let file = format!("{POD} --set nodes=32");
    assert_gives(&sandbox, &format!("show {file}"), show::summary(&design).unwrap());
    let tree = show::tree_json(&design, None).ok().unwrap().to_bytes();
    assert_gives(
        &sandbox,
        &format!("tree {file}"),
        serde_json::from_slice::<Value>(&tree).unwrap(),
    );
    let system = systems::find(&design, POD, "dgx-h100").unwrap();
    assert_gives(&sandbox, &format!("systems {POD} dgx-h100"), system);

    let change = diff::compare([&design, &pod("64")], Moves::All, &Alone);
    assert_gives(&sandbox, &format!("diff {file} --new-set nodes=64"), change);

    let work = Work::Each(vec![Pattern::of_all(Collective::AllReduce)], vec![1 << 30]);
    let mut comparer = estimate::Comparer::new(Request::new(work), 1).unwrap();
    comparer.add(POD, &design, &Alone).unwrap();
    let command = format!("estimate {file} --collective all-reduce --size 1GiB");
    assert_gives(&sandbox, &command, comparer.finish().unwrap().0.json());

    let hosts = Some("host[9,2]".to_owned());
    let request = order::Request { hosts, work: None, options: Default::default() };
    let (ordered, _) = order::hosts(&design, &request, &Alone).ok().unwrap();
    assert_gives(&sandbox, &format!("order {file} --hosts host[9,2]"), ordered);
}

#[test]
fn the_commands_on_files() {
    let text = example("starter").replace("{\n", "{\n\n\n\t");
    let (sandbox, design) = (Sandbox::with(&text), compile(&text));

    let built = design.build(&["simai", "cables"], &[]).unwrap();
    let paths = Vec::from_iter(built.files().iter().map(|file| format!("build/{}", file.name())));
    let result = json!({"schema": 1, "files": paths, "simulations": build::simulations(&built)});
    assert_gives(&sandbox, "build --emit simai,cables", result);
    for (path, file) in paths.iter().zip(built.files()) {
        assert_eq!(sandbox.read(path).as_bytes(), file.to_bytes(), "{path}");
    }

    let result =
        json!({"schema": 1, "ok": true, "files": 1, "changed": ["cluster.kdl"], "with_errors": 0});
    assert_gives(&sandbox, "fmt", result);
    assert_eq!(sandbox.read("cluster.kdl"), topoc::format("cluster.kdl", &text).unwrap());
}

#[test]
fn the_command_that_reviews() {
    let sized = |hosts: u32| format!("use \"{POD}\" nodes={hosts}");
    let sandbox = Sandbox::with(&sized(32));
    start_repository(&sandbox);
    sandbox.write("cluster.kdl", sized(64));

    let side = |hosts| Some(topoc::Compiler::new().compile("cluster.kdl", &sized(hosts)));
    let mut reviewer = diff::Reviewer::new(Moves::All, &Alone, &str::to_owned);
    reviewer.add("cluster.kdl", side(32), side(64));
    let (designs, _) = reviewer.finish();
    let base = "HEAD".to_owned();
    let review = diff::Review { schema: 1, base, changed: true, designs, shared_libraries: vec![] };
    assert_gives(&sandbox, "diff --base HEAD", review);
}

#[test]
fn the_command_that_checks() {
    let text = "cluster c { hosts nothing count=1; }";
    let errors = topoc::Compiler::new().compile("cluster.kdl", text).err().unwrap();
    let diagnostics: Value = serde_json::from_str(&errors.to_json()).unwrap();
    assert_eq!(
        Sandbox::with(text).topoc("check --format json").exits(1).json(),
        json!({"schema": 1, "ok": false, "files": 1, "diagnostics": diagnostics})
    );
}

#[test]
fn the_command_for_simais_script() {
    let flags = simai::Flags {
        topology: Some("Spectrum-X".to_owned()),
        stated_shape: simai::Shape::default(),
        gpu: Some(128),
        error_rate: "0".to_owned(),
        gpu_per_server: 8,
        gpu_type: "H100".to_owned(),
        nv_switch_per_server: 1,
        nvlink_bw: "2880Gbps".to_owned(),
        nv_latency: "0.000025ms".to_owned(),
        latency: "0.0005ms".to_owned(),
        bandwidth: None,
        asw_switch_num: None,
        nics_per_aswitch: None,
        psw_switch_num: None,
        ap_bandwidth: "400Gbps".to_owned(),
        asw_per_psw: None,
    };
    let (sandbox, template) = (Sandbox::new(), simai::Template::new(&flags, &|_| ()).unwrap());
    let (file, _) = template.file().unwrap();
    let result = json!({"schema": 1, "files": [file.name()]});
    assert_gives(&sandbox, "simai -topo Spectrum-X -g 128", result);
    assert_eq!(sandbox.read(file.name()).as_bytes(), file.to_bytes());
}

#[test]
fn the_commands_that_search() {
    let (sandbox, declaration) = (Sandbox::new(), Declaration::preset(POD).unwrap());
    let mut request = SweepRequest::default();
    request.vary = vec![("nodes".to_owned(), "32,64".to_owned())];
    let swept = sweep::run(&declaration, &request, &Alone).ok().unwrap();
    assert_gives(&sandbox, &format!("sweep {POD} --vary nodes=32,64"), swept);

    let request =
        search::Request { system: "dgx-h100".to_owned(), hosts: 16, ..Default::default() };
    let parts = search::presets_for(&request.system);
    let (answer, _) = search::run(&parts, None, &request, &Alone, &|_| ()).ok().unwrap();
    assert_gives(&sandbox, "design --system dgx-h100 --hosts 16", answer);
}

#[test]
fn the_commands_that_explain() {
    let sandbox = Sandbox::new();
    let list = presets::list().unwrap();
    assert_gives(&sandbox, "presets", json!({"schema": 1, "presets": list}));
    assert_gives(&sandbox, "explain tier.down", explain::topic("", "tier.down").unwrap());
}

#[test]
fn the_commands_on_cables() {
    let dumps = [repository("tests/fixtures/release-1/fabric.dump")];
    let (reader, dump) = (Inputs::default(), dumps[0].display());
    let (text, _) = draft::run(draft::Source::Cabling(&dumps), &reader).ok().unwrap();
    let sandbox = Sandbox::with(&text);
    assert_gives(&sandbox, &format!("import cabling {dump}"), json!({"schema": 1, "text": text}));

    let (design, seen) = (compile(&text), Dumps::read(&dumps, &reader).unwrap());
    let request = CablingRequest { fabric: None, planes: &[], ignore: None, strict: false };
    let verdict = verify::cables(&design, &seen, &request).unwrap();
    assert_gives(&sandbox, &format!("verify --cabling {dump}"), verdict.data());
    let drift = diff::dumps(&dumps[0], &dumps[0], &reader).unwrap();
    assert_gives(&sandbox, &format!("diff {dump} {dump}"), drift);
}

#[test]
fn the_commands_on_hosts() {
    let file: PathBuf = repository("tests/fixtures/snapshot-v2.json");
    let snapshot = records::read_snapshot(&file, &Inputs::default()).unwrap();
    let (sandbox, design) = (Sandbox::with(&example("placement")), compile(&example("placement")));
    let verdict = verify::hosts(&design, &snapshot, &HostRequest::default()).ok().unwrap();
    assert_gives(&sandbox, &format!("verify --snapshot {}", file.display()), verdict.data());

    let parts = Parts { threads: true, nics: true, accelerators: true, fabric: true, hints: true };
    let command = format!("observe --enable-omp --snapshot {}", file.display());
    assert_gives(&sandbox, &command, Affinity::new(&snapshot, parts));

    let wrapper =
        bind::command(crate::support::TOPOC.as_ref(), "cluster.kdl".as_ref(), &[], &[], None);
    let selection = Selection::default();
    let request =
        bind::Request { selection, ranks: None, assumed: None, wrapper: &wrapper, look: None };
    assert_gives(&sandbox, "bind", bind::run(&design, &request).ok().unwrap().binding);
}

#[test]
fn a_later_failure_hides_no_earlier_diagnostic() {
    let sandbox = Sandbox::with("cluster c { hosts nothing count=1; }");
    let snapshot = repository("tests/fixtures/snapshot-v2.json");
    let command = format!("verify --snapshot {} --save cluster.kdl", snapshot.display());
    sandbox.topoc(&command).exits(2).says("name::undefined");
    sandbox.topoc("simai -g 16 -asn 3 -psn 0 -npa 1 --kdl").exits(1).says("simai::ignored");

    sandbox.write("cluster.kdl", "use \"./parts\"").write("parts.kdl", [0xff]);
    sandbox.topoc("check").exits(1).says("UTF-8");
}
