//! Real hardware: what it is, whether it is as declared, and drafts of declarations from it.

pub mod import;
pub mod observe;
pub mod verify;
