//! How long collectives take on a design, and which links limit them.
//!
//! ```
//! # use topoc_core as topoc;
//! use topoc::estimate::{Alone, Collective, Pattern, Request, Work};
//!
//! let design = topoc::Declaration::preset("std/clusters/superpod-h100").unwrap().compile(&[])?;
//! let work = Work::Each(vec![Pattern::of_all(Collective::AllReduce)], vec![1 << 30]);
//! let (result, _notes) = design.estimate(&Request::new(work), &Alone)?;
//! let estimate = &result.estimates[0];
//! assert!(estimate.seconds > estimate.floor_seconds);
//! assert_eq!(estimate.bottleneck.tier, "leaf");
//! # Ok::<(), topoc::Report>(())
//! ```
//!
//! An estimate has three layers. A *schedule* turns a collective into phases of traffic. *Routing*
//! turns traffic into the load of each link. *Timing* adds a library's overheads. The first two do
//! not depend on the size, so their result is a curve over all sizes.

mod bottleneck;
mod curve;
mod estimator;
mod floor;
mod host_loads;
mod kinds;
mod measured;
mod milder;
pub(crate) mod nesting;
mod network;
pub(crate) mod ordering;
mod overheads;
mod request;
mod results;
mod route;
mod router;
mod schedule;
mod session;
mod setting;
mod straddling;
pub(crate) mod survey;
mod timing;
mod totals;
mod traffic;
mod trials;
pub(crate) mod workers;

#[doc(hidden)]
pub use curve::Curve;
pub use request::{Algorithm, CountedFailure, Failure, Library, Options, Pattern, Request, Work};
pub use results::{Bottleneck, Estimate, Estimates, LEFT_OUT, Subtotal, Total, Trials};
#[doc(hidden)]
pub use results::{Flow, Hop};
pub(crate) use session::{Session, WIDEST_KNOWN_SEND};
pub use workers::{Alone, Workers};

pub use crate::model::{Collective, Order, Routing};
#[doc(hidden)]
pub use crate::model::{Overhead, OverheadUnit, Overheads};
