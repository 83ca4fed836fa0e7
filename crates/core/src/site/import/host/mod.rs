//! Drafts of a `system`, from what other tools tell of a host.

mod devices;
mod draft;
pub mod hwloc;
mod links;
mod matrix;
pub mod nccl;
pub mod nvidia_smi;
pub use draft::slug;
