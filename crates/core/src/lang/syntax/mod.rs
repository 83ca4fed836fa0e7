//! From text to nodes and expressions. Nothing here knows what a node means.

mod evaluate;
pub mod expression;
pub mod format;
pub mod lexer;
mod prescan;
mod quantity;
mod slips;
mod tree;
mod value;
pub mod writing;

pub use evaluate::evaluate;
pub use tree::{Entry, Literal, Node, ParsedTexts, Reading, quoted, word};
pub use value::{Dimension, Value};
