//! The Slurm and Kueue outputs, against the rules that their manuals give.

use crate::support::{Run, Sandbox, example};

const RACKS: &str = r#"
    param trays 36
    accelerator gb200
    system tray {
        accelerators gb200 count=4
        scale-up switched switches=18 hosts=18 speed="50GB/s"
        nics count=4 speed="400Gbps"
    }
    cluster hall {
        hosts tray count=trays names="gpu[001-${trays}]"
        fabric ib clos { rails 4; tier leaf down=18; tier spine count=4; }
    }"#;

fn emit(declaration: &str, arguments: &str) -> Run {
    Sandbox::with(declaration).topoc(&format!("build -o - --emit {arguments}"))
}

fn lines(declaration: &str, arguments: &str) -> Vec<String> {
    let text = emit(declaration, arguments).ok().stdout;
    text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect()
}

/// The value of `key` on each line that has it.
fn values(lines: &[String], key: &str) -> Vec<String> {
    let words = lines.iter().flat_map(|line| line.split(' '));
    words.filter_map(|word| Some(word.strip_prefix(key)?.to_owned())).collect()
}

fn host(inside: &str) -> String {
    format!(
        r#"accelerator a100
        system node {{ {inside}; scale-up mesh speed="64GB/s"; }}
        cluster one {{ hosts node names="n1"; }}"#
    )
}

#[test]
fn a_storage_fabric_does_not_put_every_node_under_one_leaf() {
    let declaration = r#"
        system node { nics compute count=1 speed="400Gbps"; nics storage count=1 speed="100Gbps"; }
        cluster lab {
            hosts node names="A,B,C,D,E,F"
            fabric compute clos nics=compute { tier leaf down=3; tier spine count=1; }
            fabric storage clos nics=storage { tier leaf down=6; }
        }"#;
    let tree = lines(declaration, "slurm-topology");
    assert_eq!(values(&tree, "Nodes="), ["A,B,C", "D,E,F"]);
    assert_eq!(tree.len(), 3);
    emit(declaration, "slurm-topology").says("leaves out: storage");
    let storage = lines(declaration, "slurm-topology --option fabric=storage");
    assert_eq!((values(&storage, "Nodes="), storage.len()), (vec!["A,B,C,D,E,F".to_owned()], 1));
}

#[test]
fn blocks_are_scale_up_domains_and_their_sizes_double() {
    let blocks = lines(RACKS, "slurm-topology --option plugin=block");
    assert_eq!(values(&blocks, "Nodes="), ["gpu[001-018]", "gpu[019-036]"]);
    assert_eq!(blocks[2], "BlockSizes=18,36");
    let seven = lines(RACKS, "slurm-topology --option plugin=block --set trays=126");
    assert_eq!(values(&seven, "BlockSizes="), ["18,36,72"]);

    let sandbox = Sandbox::with(&example("starter"));
    sandbox
        .topoc("build --emit slurm-topology --option plugin=block")
        .exits(1)
        .says("there are none");
    assert_eq!(sandbox.list("build"), [""; 0]);
}

#[test]
fn cores_are_whole_sockets_of_core_indices() {
    // The first GPU is local to threads 48-63 and 176-191.
    let smt =
        host(r#"cpu packages=2 numa=8 cores=128 threads=2; accelerators a100 count=2 numa="3,7""#);
    assert_eq!(values(&lines(&smt, "slurm-gres"), "Cores="), ["0-63", "64-127"]);
    assert_eq!(
        values(&lines(&smt, "slurm-gres --option sockets=numa"), "Cores="),
        ["48-63", "112-127"]
    );

    let split =
        host(r#"cpu packages=2 numa=4 cores=64 threads=1; accelerators a100 count=2 numa="0,3""#);
    emit(&split, "slurm-gres").prints("Cores=0-31 Links=-1,1").says("widens each GPU");
    let split = split + "\nemit slurm-gres sockets=numa";
    emit(&split, "slurm-gres").prints("Cores=0-15 ");
    emit(&split, "slurm-nodes").prints("numa_node_as_socket").prints("Sockets=4 CoresPerSocket=16");
    emit(&split, "slurm-nodes --option sockets=package").exits(1).says("the same `sockets=`");
}

#[test]
fn a_node_line_counts_threads_and_says_what_it_assumes() {
    let node = host(
        r#"cpu packages=2 cores=44 threads=2 reserved="0,22"; memory "1000GiB"; accelerators a100 count=4"#,
    );
    let line = "NodeName=n1 Sockets=2 CoresPerSocket=22 ThreadsPerCore=2 CpuSpecList=0-1,44-45 \
                RealMemory=972800 Gres=gpu:a100:4";
    assert_eq!(lines(&node, "slurm-nodes"), ["GresTypes=gpu", line]);
    emit(&node, "slurm-nodes --option memory-percent=100").prints("RealMemory=1024000 ");
    (emit(&example("mixed"), "slurm-nodes").ok().says("warning[emit::assumed]"))
        .prints("NodeName=spare[1-2] Gres=gpu:h100:8 State=DRAIN");
}

#[test]
fn a_name_that_a_scheduler_would_misread_is_refused_or_made_a_word() {
    for name in [r#"a\"b"#, "=a", "a#b", "a=b", "a;b"] {
        let declaration = example("starter").replace("\"gpu[", &format!("\"{name}["));
        for output in ["slurm-topology", "slurm-nodes", "slurm-gres", "kueue"] {
            emit(&declaration, output).exits(1).says("cannot have a node named");
        }
    }
    let declaration =
        example("starter").replace("accelerator h100", r#"accelerator "H100, \"80\" #x=1""#);
    let declaration =
        declaration.replace("accelerators h100", r#"accelerators "H100, \"80\" #x=1""#);
    assert_eq!(values(&lines(&declaration, "slurm-nodes"), "Gres="), ["gpu:h100---80---x-1:8"]);
}

#[test]
fn kueue_levels_follow_the_rules_that_its_schema_lacks() {
    let keys = |arguments: &str| {
        let lines = lines(RACKS, arguments);
        let keys = lines.iter().filter_map(|line| line.split_once("nodeLabel: "));
        keys.map(|(_, key)| key.trim_matches('"').to_owned()).collect::<Vec<_>>()
    };
    let defaults = keys("kueue");
    let narrowest = [
        "fabric.topograph.run/tier-0",
        "accelerator.topograph.run/domain",
        "kubernetes.io/hostname",
    ];
    assert_eq!(defaults[defaults.len() - 3..], narrowest);
    let custom: Vec<_> = (1..defaults.len()).map(|n| format!("example.com/l{n}")).collect();
    assert_eq!(
        keys(&format!("kueue --option levels={}", custom.join(",")))[..custom.len()],
        custom
    );
    for (option, error) in [
        ("levels=a,a", "a key of its own"),
        ("levels=kubernetes.io/hostname,a", "only be the last"),
        ("levels=Example.com/a,b", "is no label key"),
        ("levels=a,b,c,d,e", "widest first"),
        ("system-label=fabric.topograph.run/tier-0", "that no level has"),
        ("topology=Hall", "lower-case"),
        ("flavor-suffix=-2:", "end with a letter or digit"),
    ] {
        emit(RACKS, &format!("kueue --option {option}")).exits(1).says(error);
    }
}

#[test]
fn a_rebuild_warns_only_of_changes_that_kueue_refuses() {
    let rebuild = |arguments: &str| {
        let grown = "tier spine group=2 count=4; tier core count=1";
        let sandbox =
            Sandbox::with(&RACKS.replace("tier spine count=4", grown).replace("001-", "1-"));
        let first = sandbox.topoc("build --emit kueue").ok().says("note[emit::immutable]");
        assert!(!first.stderr.contains("warning[emit::immutable]"));
        let edited = sandbox.read("build/kueue.yaml") + "  tolerations:\n  - operator: Exists\n";
        sandbox.write("build/kueue.yaml", edited.replace('\n', "\r\n"));
        let run = sandbox.topoc(&format!("build --emit kueue {arguments}"));
        run.stderr.lines().find_map(|line| {
            Some(
                line.strip_prefix("warning[emit::immutable]: Kueue will refuse to change ")?
                    .to_owned(),
            )
        })
    };
    let renamed = "--set trays=72 --option topology=hall-2";
    for (arguments, refused) in [
        ("", None),
        ("--option api=v1beta1", None),
        ("--set trays=18", None),
        ("--set trays=72", Some("the levels of Topology `hall`")),
        ("--set trays=72 --check", Some("the levels of Topology `hall`")),
        ("--option system-label=kind", Some("the labels of ResourceFlavor `tray`")),
        (renamed, Some("the topology of ResourceFlavor `tray`")),
        (&format!("{renamed} --option flavor-suffix=-2"), None),
    ] {
        assert_eq!(rebuild(arguments).as_deref(), refused, "{arguments}");
    }
}

#[test]
fn gres_has_the_vendors_flag_and_files_and_says_what_it_assumes() {
    let emit = |name: &str, gpus: &str, options: &str| {
        let declared = format!(
            "accelerator {name}\nsystem s {{ cpu packages=2 numa=2 cores=4; accelerators {name} count=2 numa=\"0,1\" {gpus}
             nics count=1 speed=\"1Gbps\"; }}
             cluster c {{ hosts s names=\"n1\"; fabric f clos {{ tier leaf down=1; }}; }}"
        );
        Sandbox::with(&declared).topoc(&format!("build --emit slurm-gres -o - {options}")).ok()
    };
    emit("h100", "vendor=nvidia pci=\"90,10\"", "")
        .prints("File=/dev/nvidia0 Cores=2-3 Flags=nvidia_gpu_env\nNodeName=n1 Name=gpu Type=h100 File=/dev/nvidia1 Cores=0-1 ")
        .says("assumes that the GPUs of `s` are /dev/nvidia0 to /dev/nvidia1");
    emit("mi300x", "vendor=amd", "").prints("File=/dev/dri/renderD136 Cores=2-3 Flags=amd_gpu_env");
    emit("mi250", "vendor=amd", "").prints("File=/dev/dri/renderD129 ");
    emit("mi250", "vendor=amd", "--option devices=auto").prints("NodeName=n1 AutoDetect=rsmi\n");
    emit("a", "", "").says("no `Flags=`");
}

/// Slurm keeps a GPU that it detects only if its type is a part of the driver's name for it.
#[test]
fn a_detected_gpu_gets_a_type_that_slurm_matches_or_none() {
    let nodes = |accelerator: &str, devices: &str| {
        let declared = format!(
            "accelerator my-gpu {accelerator}
             system s {{ cpu cores=2; accelerators my-gpu count=2 vendor=amd; scale-up mesh speed=\"1G\"; }}
             cluster c {{ hosts s names=\"n1\"; }}
             emit slurm-gres {devices}; emit slurm-nodes"
        );
        let sandbox = Sandbox::with(&declared);
        sandbox.topoc("build").ok();
        sandbox.read("build/nodes.conf")
    };
    assert!(nodes("model=MI250X", "").contains("Gres=gpu:my-gpu:2"));
    assert!(nodes("model=MI250X", "devices=auto").contains("Gres=gpu:mi250x:2"));
    assert!(nodes("", "devices=auto").contains("Gres=gpu:2"));
}
