//! The `nic-` figures of each kind of network. `cargo bench --bench accuracy` writes them.

/// `nic-step`, `nic-slice` and `nic-peer` in seconds, and `nic-efficiency`.
pub const VERBS: [f64; 4] = [6.34e-6, 5.36e-6, 5.12e-6, 1.00e0];
pub const SLINGSHOT: [f64; 4] = [4.19e-6, 9.68e-5, 2.18e-5, 1.00e0];
