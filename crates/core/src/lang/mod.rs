//! From text to a model of what it declares.

pub mod diagnostic;
pub mod limits;
pub mod model;
pub mod resolve;
pub mod syntax;
pub mod units;
