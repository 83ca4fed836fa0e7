//! The page of the manual whose commands need Slurm.

use crate::support::manual::run_page;
use crate::support::repository;

#[test]
fn the_blocks_of_the_verifying_page_run_under_slurm() {
    let up = repository("tests/system/slurm-up.sh");
    let sandbox = run_page("docs/verifying.md", |sandbox, script| {
        let command = format!(
            "TOPOC_GATHER_DIR=$PWD/meet '{}' slurm timeout 120 bash -e block.sh",
            up.display()
        );
        sandbox.write("block.sh", script).shell(&command)
    });
    assert!(sandbox.read("host.kdl").contains("cpu packages="));
}
