//! What is ordered, and where it goes.

pub mod bom;
pub mod netbox;
