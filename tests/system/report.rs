//! The report in headless Chromium.

use std::os::unix::fs::MetadataExt;

use crate::support::{Run, Sandbox, example};

/// The page as Chromium holds it after loading, its console lines, and the addresses that the page
/// asked for.
fn load(sandbox: &Sandbox, page: &str) -> (String, Vec<String>, Vec<String>) {
    let mut chromium = sandbox.command("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    // No name resolves, so a request shows in the log without leaving the machine.
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--enable-logging=stderr",
        "--log-net-log=net.json",
    ]);
    chromium.args((sandbox.path(".").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let run =
        Run::of(chromium.arg("--dump-dom").arg(format!("file://{}", sandbox.path(page).display())))
            .ok();
    let console =
        run.stderr.lines().filter(|line| line.contains("CONSOLE")).map(str::to_owned).collect();
    // A file's origin is "null"; the browser's own requests have none.
    let log = sandbox.read("net.json");
    let requests = log
        .lines()
        .filter(|line| line.contains("\"url\":") && line.contains("\"initiator\":\"null\""));
    (run.stdout, console, requests.map(str::to_owned).collect())
}

#[test]
fn reports_load_without_a_console_error_or_a_request() {
    let sandbox = Sandbox::with(
        &example("hpn").replace("cluster hpn", "cluster \"<script>console.log(1)</script>'\""),
    );
    let host = "\"</title></svg><img src=x>\"";
    sandbox.write(
        "graph.kdl",
        example("graph")
            .replace("dgx-1", host)
            .replace("count=4\n", "count=4 names=\"<b>&[1-4]\"\n"),
    );
    let presets =
        ["tpu-slice", "frontier", "leonardo", "slimfly"].map(|name| format!("std/clusters/{name}"));
    for design in ["cluster.kdl", "graph.kdl"].into_iter().chain(presets.iter().map(String::as_str))
    {
        sandbox.topoc(&format!("build {design} --emit report")).ok();
        let (page, console, requests) = load(&sandbox, "build/report.html");
        assert_eq!((console, requests), (vec![], vec![]), "{design}");
        // The fabric and the host, and but for a large cluster the bandwidths and the tiers' loads.
        let drawings = if design.ends_with("frontier") { 2 } else { 4 };
        assert_eq!(page.matches("<svg").count(), drawings, "{design}");
        assert!(["<script", "<img", "<b>"].iter().all(|tag| !page.contains(tag)), "{design}");
        assert_eq!(page.contains("&lt;script&gt;console.log(1)"), design == "cluster.kdl");
    }
}

#[test]
fn the_probe_sees_a_console_error_and_a_request() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "bad.html",
        "<script>console.error('x')</script><img src='http://report.invalid/x'>",
    );
    let (_, console, requests) = load(&sandbox, "bad.html");
    assert!(
        !console.is_empty() && requests.iter().any(|line| line.contains("report.invalid")),
        "{console:?} {requests:?}"
    );
}
