//! Compiles many designs, and ranks them: `sweep` those that a file's parameters give, and `design`
//! the Clos fabrics that its parts allow.

pub mod axis;
pub mod column;
pub mod design;
mod front;
pub mod plot;
pub mod rows;
pub mod sweep;
