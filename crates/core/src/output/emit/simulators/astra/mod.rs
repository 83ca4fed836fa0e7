//! `astra-analytical` and `astra-ns3`, each with the system file that matches its dimensions.

mod analytical;
mod computing;
mod cuts;
mod declared;
mod dimensions;
mod given;
mod ns3;
mod part;
mod rank_order;
mod rates;
mod system;
mod trace;
mod traced_part;

pub use analytical::EMITTER as ANALYTICAL;
pub use ns3::EMITTER as NS3;
