//! Figures that follow from a topology's links, whatever kind of fabric laid them.
//!
//! Each takes a `View`, and so holds as designed or after faults. Where the fabric's structure
//! proves a figure, that saves the search. Where a search would pass `limits::SEARCH_STEPS`, the
//! figure comes back as a bound, and says so.

mod bisection;
mod diameter;
pub mod distance;
mod outage;
mod oversubscription;
mod pieces;
mod reach;

pub use bisection::bisection;
pub use diameter::{NoDiameter, diameter, pair_without_path};
pub use outage::{Loss, worst_losses};
pub use oversubscription::cabled_oversubscription;
pub use pieces::{Separated, components};
pub use reach::{Reach, reach};

use crate::topology::{Topology, View};

/// Whether the view has exactly the links that the fabric's structure describes.
fn is_as_designed(topology: &Topology, view: View) -> bool {
    view != View::Running || topology.faults.is_empty()
}
