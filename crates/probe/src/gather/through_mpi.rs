//! Gathering through MPI. A library that does not fit the launcher either aborts or makes every
//! rank a world of one, so it is chosen before `MPI_Init` and its size is checked after.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Harvest;
use crate::ffi::mpi::{Mpi, World};
use crate::launcher::{Launch, MpiBootstrap};
use crate::rank::{Probed, Record};
use crate::variable;
use topoc_core::api::words;

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub launch: Launch,
    pub library: Option<String>,
    pub probed: Probed,
}

/// Rank 0 gets the harvest. An error says why MPI cannot serve.
pub type Answer = Result<Option<Harvest>, String>;

const OPEN_MPI: &[&str] = &["libmpi.so.40", "libmpi.so.80", "libmpi_abi.so.1", "libmpi.so.12"];
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_abi.so.1", "libmpi_abi.so.0"];
const CRAY: &[&str] = &["libmpi_cray.so.12", "libmpi_gnu.so.12", "libmpi.so.12"];

/// `chosen_nic` tells what the library has said of its NIC as it started.
pub fn exchange(task: Task, chosen_nic: impl FnOnce() -> Option<String>) -> Answer {
    let Task { launch, library, mut probed } = task;
    let (version, world) = start(&launch, library.as_deref())?;
    probed.record.host.ranks[0].nics.extend(chosen_nic());
    let on_host = variable("PALS_LOCAL_SIZE").and_then(|ranks| ranks.parse().ok()).unwrap_or(1);
    let fits = |size: u32| launch.size.map_or(size >= on_host, |started| started == size);
    let result = match world.rank_and_size() {
        Some((rank, size)) if rank == launch.rank && fits(size) => {
            let harvest = collect(&*world, rank, size, &probed);
            harvest.ok_or(format!("a collective of {version} failed"))
        }
        found => {
            let seen = words::count(found.map_or(0, |(_, size)| size), "rank");
            let started = launch.size.map_or("more".to_owned(), |size| size.to_string());
            Err(format!("{version} sees {seen}, but {} started {started}", launch.launcher))
        }
    };
    world.finalize();
    let harvest = Harvest { mpi: Some(version), ..result? };
    Ok((launch.rank == 0).then_some(harvest))
}

fn start(launch: &Launch, library: Option<&str>) -> Result<(String, Box<dyn World>), String> {
    let has_pmix = launch.mpi_bootstrap == MpiBootstrap::Pmix || variable("PMIX_RANK").is_some();
    let fits = |needs_pmix: bool| !needs_pmix || has_pmix;
    #[cfg(feature = "mpi")]
    if library.is_none() {
        // A second MPI library cannot be opened beside the linked one.
        let version = first_line(&super::linked::version());
        let world = fits(version.contains("Open MPI")).then(super::linked::init).flatten();
        let unfit = format!("the linked {version} cannot start under this {}", launch.launcher);
        return world.map(|world| (format!("{version} (linked)"), world)).ok_or(unfit);
    }
    let usual = match launch.mpi_bootstrap {
        MpiBootstrap::Pmix => OPEN_MPI,
        MpiBootstrap::Cray => CRAY,
        MpiBootstrap::Pmi | MpiBootstrap::None => MPICH,
    };
    let names = library.map_or(usual.to_vec(), |name| vec![name]);
    let mpi = names.iter().find_map(|name| Mpi::open(name));
    let mpi = mpi.ok_or_else(|| format!("no MPI library opens (tried {})", words::list(&names)))?;
    let version = first_line(&mpi.version);
    let unfit = format!("{version} cannot start under this {}", launch.launcher);
    let world = fits(mpi.needs_pmix).then(|| mpi.init()).flatten();
    Ok((version, world.ok_or(unfit)?))
}

fn first_line(version: &str) -> String {
    let line = version.split(['\n', ',', '\0']).next().unwrap_or_default();
    words::clip(&line.split_whitespace().collect::<Vec<_>>().join(" "), 80)
}

/// First the records, then the hardware from one rank of each distinct kind of host.
fn collect(world: &dyn World, rank: u32, size: u32, probed: &Probed) -> Option<Harvest> {
    let messages = world.gather(&serde_json::to_vec(&probed.record).ok()?)?;
    let (mut harvest, mut kinds) = (Harvest { size, ..Harvest::default() }, HashSet::new());
    let mut is_asked = vec![0; size as usize];
    for (rank, message) in messages.iter().enumerate() {
        let Ok(record) = serde_json::from_slice::<Record>(message) else { continue };
        is_asked[rank] = record.fingerprint.is_some_and(|print| kinds.insert(print)).into();
        harvest.records.push(record);
    }
    world.broadcast(&mut is_asked)?;
    let hardware = if is_asked[rank as usize] == 1 { probed.hardware.as_deref() } else { None };
    for json in world.gather(hardware.unwrap_or("null").as_bytes())? {
        harvest.add_hardware(&json);
    }
    Some(harvest)
}
