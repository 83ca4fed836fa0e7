//! Tells Cargo that the presets are part of the binary.

#[allow(clippy::disallowed_macros)]
fn main() {
    println!("cargo::rerun-if-changed=presets");
}
