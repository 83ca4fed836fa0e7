//! topoc against real programs and shared data. A missing part fails a test; none is skipped.

#[path = "../support/mod.rs"]
mod support;

mod adoption;
mod aicb;
mod cabling;
mod cabling_each;
mod cabling_sites;
mod cases;
mod editor;
mod estimates;
mod infragraph;
mod kubernetes;
mod live;
mod manual;
mod report;
mod runs;
mod schedulers;
mod simai;
mod tables;
mod terminal;

/// Runs a script in one of the environments that `.ci/python-environments.sh` creates.
fn python(sandbox: &support::Sandbox, environment: &str, script: &str) -> String {
    let interpreter = support::repository(&format!("target/venv/{environment}/bin/python"));
    support::Run::of(sandbox.command(interpreter).args(["-c", script])).ok().stdout
}
