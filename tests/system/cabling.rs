//! The cable plan through ibsim and ibnetdiscover, lldpd and Graphviz.

use std::collections::BTreeSet;

use crate::support::planted::{self, POD};
use crate::support::{Sandbox, example};

/// The simulator's sockets are abstract, so a network namespace keeps runs apart.
const DISCOVER: &str = r#"unshare --net bash -euc '
    ibsim -s -n fabric.net > ibsim.log 2>&1 &
    trap "kill $!" EXIT
    for _ in $(seq 500); do grep -q "sim:ctl" /proc/net/unix && break; sleep 0.01; done
    timeout -s KILL 60 ibsim-run ibnetdiscover'"#;

#[test]
fn each_fault_planted_in_ibsim_is_found_in_what_ibnetdiscover_prints() {
    planted::find_each(|sandbox, piece| {
        sandbox.write("fabric.net", piece.topology_file());
        sandbox.shell(DISCOVER).ok().prints("# Topology file: generated on").stdout
    });
}

#[test]
fn what_ibnetdiscover_prints_with_ports_and_progress_is_the_same_fabric_and_imports() {
    let sandbox = Sandbox::with(POD);
    sandbox.write("fabric.net", planted::planned_wiring(&sandbox, "").topology_file());
    for (file, flags) in [("full", "-s"), ("ports", "-p -s")] {
        let run = sandbox
            .shell(&DISCOVER.replace("ibnetdiscover", &format!("ibnetdiscover {flags} 2>&1")))
            .ok()
            .prints("DR path");
        sandbox
            .write(file, run.stdout)
            .topoc(&format!("verify --strict --cabling {file}"))
            .ok()
            .prints("512 of 512");
        sandbox
            .topoc(&format!("import cabling {file}"))
            .ok()
            .prints("rails 8")
            .prints("count=4 links=4");
    }
    sandbox.topoc("diff full ports --exit-code").ok();
}

#[test]
fn each_form_of_iblinkinfo_is_the_fabric_that_ibnetdiscover_prints() {
    let sandbox = Sandbox::with(POD);
    let mut wiring = planted::planned_wiring(&sandbox, "");
    wiring.unplug("gpu07 mlx5_3");
    sandbox.write("fabric.net", wiring.topology_file());
    sandbox.write("full", sandbox.shell(DISCOVER).ok().stdout);
    for flags in ["", "-l", "--switches-only", "-l --switches-only"] {
        let script = DISCOVER.replace("ibnetdiscover", &format!("iblinkinfo {flags}"));
        sandbox.write("links", sandbox.shell(&script).ok().stdout);
        let run = sandbox.topoc("verify --cabling links").exits(1);
        run.prints("gpu07 mlx5_3")
            .prints("511 of 512 cables as planned, 1 wrong")
            .prints("not Active");
        sandbox.topoc("diff full links --exit-code").ok();
    }
}

/// Two hosts and a leaf, each an lldpd with a host name of its own, joined by veth pairs.
const LLDP_LAB: &str = r#"
trap 'kill $(jobs -p)' EXIT
mount -t tmpfs none /run
mkdir /run/lldpd
# lldpd resolves its own name, and its client runs as another user.
echo "127.0.0.1 localhost n1 n2 ib-leaf-p0-b0-s0-r0" > /run/hosts
mount --bind /run/hosts /etc/hosts
for pair in swp1:ens1 swp2:ens2; do
    ip link add name "${pair%:*}" type veth peer name "${pair#*:}"
    ip link set "${pair%:*}" up
    ip link set "${pair#*:}" up
done
start() {
    printf '%s\n' 'configure lldp tx-interval 1' "configure system hostname $1" "$3" > "/run/$1.conf"
    lldpd -d -I "$2" -C "$2" -u "/run/$1.sock" -O "/run/$1.conf" 2> "$1.log" &
}
start ib-leaf-p0-b0-s0-r0 'swp*' 'configure lldp portidsubtype ifname'
start n1 ens1 ''
start n2 ens2 ''
for device in n1 n2 ib-leaf-p0-b0-s0-r0; do
    case $device in n?) wanted=1 ;; *) wanted=2 ;; esac
    for _ in $(seq 100); do
        [ "$(lldpcli -u "/run/$device.sock" show neighbors | grep -c SysName)" = $wanted ] && break
        sleep 0.1
    done
    for format in json json0 plain; do
        mkdir -p $format
        lldpcli -u "/run/$device.sock" -f $format show neighbors details > "$format/$device.json"
    done
done
"#;

#[test]
fn the_text_and_both_json_forms_of_a_real_lldpcli_are_read() {
    let sandbox = Sandbox::with(
        r#"param nodes 2
        system first { nics count=1 speed="10Gbps" names=ens1; }
        system other { nics count=1 speed="10Gbps" names=ens2; }
        cluster lab { hosts first names=n1; hosts other names=n2; fabric ib clos { tier leaf down=2; }; }"#,
    );
    sandbox.write("lab.sh", LLDP_LAB).shell("unshare --net --mount bash -eu lab.sh").ok();
    for format in ["json", "json0", "plain"] {
        for (files, summary) in [("*", "2 of 2"), ("ib*", "2 of 2"), ("n2*", "1 of 2")] {
            let run = sandbox
                .shell(&format!("topoc verify --cabling {format}/{files}"))
                .ok()
                .prints(summary);
            assert!(!run.stdout.contains("warning"), "{}", run.stdout);
        }
    }
}

#[test]
fn graphviz_reads_the_same_cables_as_the_csv_has_whatever_the_names() {
    let hostile = r#"naming switches="{tier}\"--\"x; {number}, [a=b] //" ports="p\"{port}""#;
    for (declaration, settings) in
        [(format!("{POD}\n{hostile}"), ""), (example("hpn"), "--set gpus=128")]
    {
        let sandbox = Sandbox::with(&declaration);
        sandbox.topoc(&format!("build --emit dot,cables -o . {settings}")).ok();
        let program = r#"E { printf("%s|%s|%s|%s\n", head.name, headport, tail.name, tailport) }"#;
        let run = sandbox.write("edges.g", program).shell("gvpr -f edges.g topology.dot").ok();
        let rows = csv::Reader::from_path(sandbox.path("cables.csv")).unwrap().into_records();
        let rows =
            rows.map(Result::unwrap).map(|row| [2, 3, 5, 6].map(|cell| &row[cell]).join("|"));
        let edges: BTreeSet<_> = run.stdout.lines().map(str::to_owned).collect();
        assert!(edges.len() >= 512 && edges == rows.collect(), "{:.500}", run.stdout);
        assert_eq!(run.stderr, "");
    }
}
