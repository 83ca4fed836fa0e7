//! Tells Cargo that the presets are part of the binary.

fn main() {
    println!("cargo::rerun-if-changed=presets");
}
