//! The topology files that cloud vendors publish.

use crate::support::Sandbox;
use crate::support::nccl::{device_paths, read_strictly};
use crate::support::paths::shared;

#[test]
fn each_published_file_emits_again_with_the_same_devices_under_the_same_parents() {
    let folder =
        std::fs::read_dir(shared("data/nccl-xml")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = folder
        .filter(|file| file.extension().is_some_and(|extension| extension == "xml"))
        .collect();
    assert!(files.len() >= 6);
    for file in files {
        let (sandbox, published) = (Sandbox::new(), std::fs::read_to_string(&file).unwrap());
        let draft = sandbox.write("t.xml", &published).topoc("import nccl t.xml").ok().stdout;
        let emitted = sandbox
            .write("cluster.kdl", draft)
            .topoc("build --emit nccl-topology -o -")
            .ok()
            .stdout;
        read_strictly(&emitted);
        assert_eq!(device_paths(&emitted), device_paths(&published), "{file:?}");
        for class in ["\"0x030200\"", "\"0x020700\"", "\"0x020000\"", "\"0x060400\""] {
            let count = |text: &str| text.matches(&format!(" class={class}")).count();
            assert_eq!(count(&emitted), count(&published), "{file:?} {class}");
        }
    }
}
