//! What an editor asks about a declaration, by byte offsets. `cli::lsp` speaks the protocol.
//!
//! Diagnostics and hints come from the compiler. All else comes from an `outline` and the schema,
//! and so works while the file does not compile.

pub mod analysis;
pub mod complete;
pub mod hover;
pub mod names;
pub mod outline;
