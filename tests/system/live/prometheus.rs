//! `--format prometheus`, read by promtool and served by node_exporter.

use crate::support::hosts::{Card, Machine};
use crate::support::{Sandbox, repository};

/// It listens on the loopback of a network of its own.
const SERVE: &str = "ip link set lo up
    bin/prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
        --collector.textfile --collector.textfile.directory=metrics 2> exporter.log &
    trap 'kill $!' EXIT
    curl --silent --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:9100/metrics";

#[test]
fn hosts_and_cables_are_served_together_with_their_awkward_names() {
    let dead = Card {
        names: vec![r"mlx5_é\&quot;}".to_owned()],
        facts: vec![("Port1State", "1")],
        ..Card::infiniband(1, 2, 0)
    };
    let xml = Machine::new(1, 2, vec![Card::infiniband(0, 1, 0), dead]).xml();
    let name = r#"<info name="HostName" value="gpu &quot;1\n{x=,#"/><object type="Package""#;
    let site = repository("tests/fixtures/release-2/damaged");
    let draft = std::fs::read_to_string(site.join("cluster.kdl")).unwrap();
    let dump = std::fs::read_to_string(site.join("dump")).unwrap();
    let sandbox = Sandbox::with("system s { nics count=2 pci=\"01,02\"; }");
    sandbox
        .write("host.xml", xml.replace("<object type=\"Package\"", name))
        .write("site.kdl", draft.split("\naccept").next().unwrap())
        .write("dump", dump)
        .write("serve.sh", SERVE);
    std::os::unix::fs::symlink(repository("target/prometheus/usr/bin"), sandbox.path("bin"))
        .unwrap();
    for (file, arguments) in
        [("hosts", "--hwloc-xml host.xml"), ("cables", "site.kdl --cabling dump")]
    {
        let metrics = sandbox.topoc(&format!("verify {arguments} --format prometheus")).exits(1);
        sandbox.write(&format!("metrics/{file}.prom"), metrics.stdout);
        sandbox.shell(&format!("bin/promtool check metrics < metrics/{file}.prom")).ok();
    }
    let served = sandbox
        .shell("unshare --net bash serve.sh")
        .ok()
        .prints("\nnode_textfile_scrape_error 0\n")
        .prints(r#"code="verify::nic-ports",device="mlx5_é\\\"}""#)
        .prints(r#"host="gpu \"1\\n{x=,#""#)
        .prints(r#"source="cabling",status="fail"} 1"#);
    let verdicts = served.stdout.lines().filter(|line| line.starts_with("topoc_verify_ok"));
    assert_eq!(Vec::from_iter(verdicts.map(|line| line.ends_with(" 0"))), [true, true]);
}
