//! No file is lost to an output, and none is called current that is not.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use crate::support::hosts::Machine;
use crate::support::{Sandbox, example};

const SNAPSHOT: &str = include_str!("../fixtures/snapshot-v1.json");

#[test]
fn no_input_is_overwritten_under_any_name() {
    let sandbox = Sandbox::with("use \"./site.kdl\"");
    sandbox
        .write("site.kdl", example("starter"))
        .write("job.json", SNAPSHOT)
        .write("host.kdl", "system s");
    fs::create_dir(sandbox.path("linked")).unwrap();
    symlink("../site.kdl", sandbox.path("linked/summary.json")).unwrap();
    for command in [
        "build -o . --emit summary --option file=cluster.kdl",
        "build -o linked/.. --emit summary --option file=site.kdl",
        "build -o linked",
        "verify host.kdl --snapshot job.json --save host.kdl",
        "verify cluster.kdl --snapshot job.json --save site.kdl",
        "observe --snapshot job.json --save ./job.json",
    ] {
        sandbox.topoc(command).exits(2).says("would overwrite the input");
    }
    let kept = ["cluster.kdl", "site.kdl", "job.json", "host.kdl"].map(|name| sandbox.read(name));
    assert_eq!(kept, ["use \"./site.kdl\"", &example("starter"), SNAPSHOT, "system s"]);
    assert_eq!(sandbox.list("linked"), ["summary.json"], "nothing else is written either");
}

#[test]
fn a_symbolic_link_is_followed_and_the_mode_is_kept() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.write("etc/real.json", "old").write("build/other", "");
    fs::set_permissions(sandbox.path("etc/real.json"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../etc/real.json", sandbox.path("build/summary.json")).unwrap();
    symlink("../etc/new.csv", sandbox.path("build/cables.csv")).unwrap();
    sandbox.topoc("build --emit summary,cables").ok();
    assert!(
        sandbox.path("build/summary.json").is_symlink()
            && sandbox.path("build/cables.csv").is_symlink()
    );
    assert!(
        sandbox.read("etc/real.json").starts_with('{')
            && sandbox.read("etc/new.csv").starts_with("fabric,")
    );
    assert_eq!(
        sandbox.path("etc/real.json").metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
    sandbox.topoc("build --emit summary,cables --check").ok();

    symlink("cables.csv", sandbox.path("build/topology.dot")).unwrap();
    sandbox.topoc("build --emit cables,dot").exits(2).says("are one file");
    symlink("systems.md", sandbox.path("build/systems.md")).unwrap();
    sandbox.topoc("build --emit systems-markdown").exits(2).says("cannot write build/systems.md");
}

#[test]
fn a_fifo_or_device_is_written_into() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.write("job.json", SNAPSHOT);
    let script = "mkdir build; mkfifo build/summary.json saved; ln -s /dev/null build/cables.csv
        cat build/summary.json > summary & cat saved > snapshot &
        topoc build --emit summary,cables
        topoc observe --snapshot job.json --save saved
        wait
        topoc observe --snapshot job.json --save /dev/stdout > both";
    sandbox.shell(script).ok();
    for fifo in ["build/summary.json", "saved"] {
        assert!(sandbox.path(fifo).metadata().unwrap().file_type().is_fifo());
    }
    assert!(sandbox.path("build/cables.csv").metadata().unwrap().file_type().is_char_device());
    assert!(
        sandbox.read("summary").contains("\"cluster\"")
            && sandbox.read("snapshot").contains("topoc_snapshot")
    );
    assert!(
        sandbox.read("both").starts_with(&sandbox.read("snapshot"))
            && sandbox.read("both").contains("Total:")
    );
    sandbox.topoc("build --emit summary --check").exits(1).says("is not a regular file");
}

#[test]
fn a_file_of_an_output_that_no_longer_applies_is_named() {
    let mixed =
        "use \"std/nvidia\"; param mixed #false; system cpu { nics count=8 speed=\"400G\"; }
        cluster c { hosts dgx-h100 count=4; hosts cpu count=2 when=mixed
            fabric f clos { tier leaf down=16; tier spine count=2; }; }";
    let switched_off = example("starter")
        + "param mixed #false; emit summary; emit dot file=\"a.dot\" when=\"!mixed\"";
    for (declaration, file) in [(mixed, "build/simai-topology.txt"), (&switched_off, "build/a.dot")]
    {
        let sandbox = Sandbox::with(declaration);
        sandbox.topoc("build").ok();
        let named = format!("{file} is outdated");
        sandbox.topoc("build --set mixed=true").ok().says(&named);
        sandbox.topoc("build --set mixed=true --check").exits(1).says(&named);
        sandbox.topoc("build --set mixed=true --check --emit summary").ok();
        sandbox.shell("rm -f build/simai-* build/astra-* build/a.dot").ok();
        sandbox.topoc("build --set mixed=true --check").ok();
    }
}

#[test]
fn a_file_from_another_build_fails_no_check() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.topoc("build --emit cables").ok();
    sandbox.topoc("build").ok();
    assert!(!sandbox.topoc("build --check").ok().stderr.contains("cables.csv"));
    sandbox.topoc("build --set nodes=32").ok();
    sandbox
        .topoc("build --set nodes=32 --check")
        .ok()
        .says("cables.csv is not what `--emit cables`");
}

#[test]
fn a_failed_write_leaves_every_old_file() {
    let sandbox = Sandbox::with(&example("hpn"));
    sandbox.topoc("build --set gpus=8").ok();
    let contents = || {
        sandbox
            .list("build")
            .iter()
            .map(|n| sandbox.read(&format!("build/{n}")))
            .collect::<Vec<_>>()
    };
    let before = contents();
    sandbox.shell("trap '' XFSZ; ulimit -f 100; topoc build").exits(2).says("io::write");
    assert_eq!(contents(), before);
    sandbox.shell("topoc show > /dev/full").exits(2).says("No space left");
    sandbox.topoc("build -o cluster.kdl/x").exits(2).says("io::write");
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_in_the_middle_of_a_file_leaves_nothing() {
    let sandbox = Sandbox::with(&example("hpn"));
    // The kernel kills the process as the file passes the size limit.
    sandbox.shell("ulimit -c 0 -f 100; topoc build || test $? -gt 128").ok();
    assert_eq!(sandbox.list("build"), [""; 0]);
}

#[test]
fn two_builds_into_one_directory_leave_the_files_of_one() {
    let sandbox = Sandbox::with(&example("hpn"));
    sandbox.shell("topoc build --set gpus=4096 & topoc build --set gpus=4104; wait $!").ok();
    sandbox
        .shell("topoc build --check --set gpus=4096 || topoc build --check --set gpus=4104")
        .ok();
}

#[test]
fn no_file_is_replaced_by_one_of_another_kind() {
    let sandbox = Sandbox::with(&example("starter"));
    let others = [
        ("other.kdl", "system s".to_owned()),
        ("site.txt", "/* Ours. */\n// All of it.\nsystem s".to_owned()),
        ("host.xml", Machine::new(1, 2, vec![]).xml()),
        ("fabric", include_str!("../fixtures/release-1/fabric.dump").to_owned()),
        ("older.json", SNAPSHOT.to_owned()),
    ];
    for (file, text) in &others {
        sandbox.write(file, text);
    }
    sandbox.write("job.json", SNAPSHOT).write("notes.md", "Ours.");
    symlink("other.kdl", sandbox.path("link")).unwrap();
    let save = "observe --snapshot job.json --save";
    let plot = "sweep --vary nodes=16,32 --plot";
    let output = "build -o . --emit summary --option";
    for file in ["other.kdl", "new.kdl", "link", "site.txt", "host.xml", "fabric"] {
        let drawing = format!("{file}.svg");
        symlink(file, sandbox.path(&drawing)).unwrap();
        for command in
            [format!("{save} {file}"), format!("{plot} {drawing}"), format!("{output} file={file}")]
        {
            sandbox.topoc(&command).exits(2).says("io::overwrite");
        }
    }
    sandbox.topoc(&format!("{save} notes.md")).exits(2).says("is not a snapshot");
    sandbox.topoc(&format!("{output} file=older.json")).exits(2).says("is a snapshot");
    for (file, text) in &others {
        assert_eq!(sandbox.read(file), *text);
    }
    for _ in 0..2 {
        sandbox.topoc(&format!("{save} older.json")).ok();
        sandbox.topoc(&format!("{plot} plot.svg")).ok();
    }
}

#[test]
fn each_output_replaces_itself() {
    let sandbox = Sandbox::with(&example("starter"));
    let listed = sandbox.topoc("build --emit none-such").stderr;
    let mut rebuilt = 0;
    for output in listed.split_once("choose from:").unwrap().1.split(',') {
        if sandbox.topoc(&format!("build --emit {output}")).status == Some(0) {
            sandbox.topoc(&format!("build --emit {output} --set nodes=32")).ok();
            rebuilt += 1;
        }
    }
    assert!(rebuilt >= 12, "{listed}");
}

#[test]
fn a_read_only_file_is_left_alone() {
    let sandbox = Sandbox::with("use \"std/clusters/fat-tree\" k=4");
    sandbox
        .shell("topoc build --emit cables; chmod a-w build/cables.csv; topoc build --emit cables")
        .ok();
    let sent = sandbox.read("build/cables.csv");
    sandbox.write("cluster.kdl", "use \"std/clusters/fat-tree\" k=6");
    sandbox.topoc("build --emit bom,cables").exits(2).says("cables.csv is read-only");
    assert_eq!((sandbox.read("build/cables.csv"), sandbox.list("build").len()), (sent, 1));
}
