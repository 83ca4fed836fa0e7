//! `topoc diff --base`, and the two-file form where libraries are involved.

use serde_json::{Value, json};

use crate::support::Sandbox;

const GIT: &str =
    "git -c user.name=team -c user.email=team@example.com -c protocol.file.allow=always";
const PARTS: &str = r#"system node { nics count=1 speed="400Gbps"; }
switch sw ports=64 speed="400Gbps" cost=48000
"#;

fn cluster(name: &str, hosts: u32) -> String {
    format!(
        "use parts\ncluster {name} {{\n    hosts node count={hosts}\n    \
         fabric net clos {{ tier leaf switch=sw; tier spine switch=sw; }}\n}}\n"
    )
}

/// `east` has 2 leaves and a spine, `west` 4 leaves and 2 spines, and `alone` uses no library.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("lib/parts.kdl", PARTS)
        .write("clusters/alone.kdl", "use \"std/clusters/fat-tree\" k=4");
    sandbox.write("clusters/east.kdl", cluster("east", 64));
    sandbox.write("clusters/west.kdl", cluster("west", 128));
    start_repository(&sandbox);
    sandbox
}

/// With all the files in its first commit.
pub fn start_repository(sandbox: &Sandbox) {
    sandbox.shell(&format!("git init -q; git add .; {GIT} commit -qm first")).ok();
}

fn review(sandbox: &Sandbox, status: i32) -> Value {
    let from_root = sandbox.topoc("diff --base HEAD -I lib --format json").exits(status).json();
    let script =
        "mkdir -p lib clusters; cd clusters; topoc diff --base HEAD -I ../lib --format json";
    let statuses_from_below = statuses(&sandbox.shell(script).exits(status).json());
    assert_eq!(statuses_from_below, statuses(&from_root));
    from_root
}

/// Of the files that are not the same.
fn statuses(review: &Value) -> Vec<String> {
    let designs = review["designs"].as_array().unwrap().iter();
    let differing = designs.filter(|design| design["status"] != "same");
    differing
        .map(|design| format!("{} {}", design["status"], design["file"]).replace('"', ""))
        .collect()
}

fn figure(review: &Value, file: &str, name: &str) -> Value {
    let design = review["designs"].as_array().unwrap().iter().find(|design| design["file"] == file);
    let figures = design.unwrap()["diff"]["figures"].as_array().unwrap();
    let figure = figures.iter().find(|figure| figure["name"] == name).unwrap();
    json!(
        [&figure["old"], &figure["new"]].map(|side| side
            .to_string()
            .trim_matches('"')
            .parse::<f64>()
            .unwrap())
    )
}

const ALL_CHANGE: [&str; 3] =
    ["changed clusters/east.kdl", "changed clusters/west.kdl", "changed lib/parts.kdl"];

#[test]
fn a_price_reaches_each_design_that_uses_the_library() {
    let sandbox = repository();
    sandbox.write("lib/parts.kdl", PARTS.replace("48000", "96000"));
    let state =
        "cksum .git/index; find . -path ./.git -prune -o -type f -print | sort | xargs cksum";
    let before = sandbox.shell(state).ok().stdout;
    let found = review(&sandbox, 0);
    assert_eq!(statuses(&found), ALL_CHANGE);
    assert_eq!(figure(&found, "clusters/east.kdl", "cost"), json!([3.0 * 48000.0, 3.0 * 96000.0]));
    assert_eq!(figure(&found, "clusters/west.kdl", "cost"), json!([6.0 * 48000.0, 6.0 * 96000.0]));
    assert_eq!(found["designs"][0]["through"], json!(["lib/parts.kdl"]));
    sandbox
        .topoc("diff --base HEAD -I lib --format markdown --exit-code")
        .exits(1)
        .prints("| clusters/east.kdl | changes | lib/parts.kdl | cost 144000 to 288000 |")
        .prints("## clusters/west.kdl");
    let one = sandbox.topoc("diff --base HEAD clusters/west.kdl -I lib --format json").ok().json();
    assert_eq!(statuses(&one), ["changed clusters/west.kdl"]);
    assert_eq!(sandbox.shell(state).ok().stdout, before);
}

#[test]
fn a_port_count_resizes_a_design_or_breaks_it() {
    let sandbox = repository();
    sandbox.write("lib/parts.kdl", PARTS.replace("ports=64", "ports=32"));
    let found = review(&sandbox, 0);
    assert_eq!(figure(&found, "clusters/west.kdl", "net leaf switches"), json!([4.0, 8.0]));
    // Two tiers of 12 ports hold 72 hosts.
    sandbox.write("lib/parts.kdl", PARTS.replace("ports=64", "ports=12"));
    assert_eq!(statuses(&review(&sandbox, 1))[..2], ["broken clusters/west.kdl", ALL_CHANGE[0]]);
    sandbox.topoc("diff --base HEAD -I lib").exits(1).says("error[capacity::ports]");
}

#[test]
fn a_library_that_is_renamed_or_deleted_breaks_its_designs() {
    let sandbox = repository();
    let broken = ["broken clusters/east.kdl", "broken clusters/west.kdl"];
    sandbox.shell("git mv lib/parts.kdl lib/kit.kdl").ok();
    let renamed = ["new lib/kit.kdl", "gone lib/parts.kdl"];
    assert_eq!(statuses(&review(&sandbox, 1)), [broken, renamed].concat());
    sandbox.shell("sed -i.old 's/use parts/use kit/' clusters/*.kdl").ok();
    assert_eq!(statuses(&review(&sandbox, 0)), renamed);
    sandbox.shell("rm -r lib").ok();
    assert_eq!(statuses(&review(&sandbox, 1)), [&broken[..], &renamed[1..]].concat());
}

#[test]
fn a_comment_changes_nothing() {
    let sandbox = repository();
    sandbox.write("lib/parts.kdl", format!("// Checked with the vendor.\n{PARTS}"));
    sandbox
        .write(".gitignore", "build\n")
        .write("build/stale.kdl", "{")
        .write(".config/a.kdl", "{");
    assert_eq!(review(&sandbox, 0)["changed"], false);
    let run = sandbox.topoc("diff --base HEAD -I lib --exit-code").ok();
    assert_eq!([run.stdout, run.stderr], ["Of 4 files, none has changed since HEAD.\n", ""]);
}

#[test]
fn designs_come_and_go_and_a_moved_one_is_still_compared() {
    let sandbox = repository();
    sandbox.shell("rm clusters/alone.kdl clusters/east.kdl").ok();
    sandbox.write("sites/a|b.kdl", cluster("east", 96)).write("north.kdl", cluster("north", 64));
    let found = review(&sandbox, 0);
    assert_eq!(
        statuses(&found),
        ["changed sites/a|b.kdl", "new north.kdl", "gone clusters/alone.kdl"]
    );
    assert_eq!(found["designs"][0]["renamed_from"], "clusters/east.kdl");
    assert_eq!(figure(&found, "sites/a|b.kdl", "hosts"), json!([64.0, 96.0]));
    sandbox
        .topoc("diff --base HEAD -I lib --format markdown")
        .ok()
        .prints("| sites/a\\|b.kdl | changes");
}

#[test]
fn a_file_that_compiles_only_within_a_design_is_judged_there() {
    let sandbox = repository();
    sandbox.write("lib/policy.kdl", "require \"net.switches <= 6\"");
    sandbox.write("clusters/west.kdl", format!("use policy\n{}", cluster("west", 128)));
    assert_eq!(
        statuses(&review(&sandbox, 0)),
        ["changed clusters/west.kdl", "part lib/policy.kdl"]
    );
}

#[test]
fn symbolic_links_and_submodules_are_read_as_they_were() {
    let sandbox = repository();
    let commit = format!("git add -A; {GIT} commit -qm next");
    sandbox
        .shell(&format!("mv lib v1; ln -s v1 lib; {commit}; cp -r v1 v2; rm lib; ln -s v2 lib"))
        .ok();
    sandbox.write("v2/parts.kdl", PARTS.replace("48000", "50000"));
    assert_eq!(figure(&review(&sandbox, 0), "clusters/east.kdl", "cost"), json!([144e3, 150e3]));

    let vendor = Sandbox::new();
    vendor.write("parts.kdl", PARTS).shell(&format!("git init -q; {commit}")).ok();
    let add = format!("{GIT} submodule -q add {} lib", vendor.path("").display());
    sandbox.shell(&format!("rm -r lib v1 v2; {commit}; {add}; {commit}")).ok();
    sandbox.write("lib/parts.kdl", PARTS.replace("48000", "1000"));
    sandbox.shell(&format!("cd lib; {commit}")).ok();
    assert_eq!(figure(&review(&sandbox, 0), "clusters/east.kdl", "cost"), json!([144e3, 3e3]));
}

#[test]
fn a_library_outside_the_repository_is_named_as_not_compared() {
    let (sandbox, elsewhere) = (repository(), Sandbox::new());
    let folder = elsewhere.write("parts.kdl", PARTS).path("");
    sandbox.topoc(&format!("diff --base HEAD -I {}", folder.display())).ok().prints("Not compared");
}

#[test]
fn a_clean_work_tree_has_no_changes_however_it_is_checked_out() {
    let ignored = format!("git rm -qr --cached lib; echo lib > .gitignore; {GIT} commit -qm more");
    for (script, remark) in [
        (ignored.as_str(), "Not compared: lib/parts.kdl"),
        ("git sparse-checkout set lib", "the sparse checkout lacks 3 files"),
        ("git config core.autocrlf true; rm -r lib clusters; git checkout -q .", "Of 4 files"),
    ] {
        let sandbox = repository();
        sandbox.shell(script).ok();
        sandbox.topoc("diff --base HEAD -I lib --exit-code").ok().mentions(remark);
    }
}

#[test]
fn designs_that_compile_on_neither_side_are_not_called_unchanged() {
    let sandbox = repository();
    sandbox.write("lib/parts.kdl", PARTS.replace("48000", "96000"));
    // Without `-I lib`, neither side finds the library.
    let run = sandbox.topoc("diff --base HEAD clusters --exit-code").exits(1);
    assert!(run.stdout.contains("none has changed since HEAD, and 2 cannot be compared"));
}

#[test]
fn an_unknown_revision_and_a_folder_outside_git_are_refused() {
    let (sandbox, outside) = (repository(), Sandbox::with(""));
    sandbox.topoc("diff --base mian").exits(2).says("has no revision `mian`");
    sandbox.topoc("diff --base=--output=x").exits(2).says("has no revision");
    sandbox
        .topoc("diff --base HEAD clusters/eats.kdl")
        .exits(2)
        .says("no .kdl file on either side");
    outside.topoc("diff --base HEAD").exits(2).says("is in no git work tree");
    let two = format!("diff --base HEAD clusters {}", outside.path("").display());
    sandbox.topoc(&two).exits(2).says("is outside the repository");
}

#[test]
fn two_files_use_their_own_libraries_or_say_that_they_share_one() {
    let sandbox = repository();
    sandbox.shell("git worktree add -q --detach .base HEAD; cp clusters/east.kdl old.kdl").ok();
    sandbox.write("lib/parts.kdl", PARTS.replace("48000", "96000"));
    sandbox
        .topoc("diff .base/clusters/east.kdl clusters/east.kdl -I lib --exit-code")
        .exits(1)
        .prints("288000");
    let blind =
        sandbox.topoc("diff old.kdl clusters/east.kdl -I lib").ok().says("diff::same-library");
    assert!(
        blind.stdout.starts_with("Not compared: lib/parts.kdl")
            && !blind.stdout.contains("No figure")
    );
}
