//! Who started this process, and which rank it is.

use serde::{Deserialize, Serialize};

use topoc_core::api::limits;
use topoc_core::api::{Diagnostic, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub launcher: String,
    pub rank: u32,
    /// `None` where only MPI can tell.
    pub size: Option<u32>,
    pub local_rank: Option<u32>,
    pub mpi_bootstrap: MpiBootstrap,
    /// The same for all ranks of one run, and different for runs at the same time.
    pub identity: String,
    /// Whether Slurm's variables are of this host. Other launchers copy them from the first.
    pub has_slurms_host: bool,
}

/// How the launcher lets an MPI library find the other ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MpiBootstrap {
    Pmix,
    Pmi,
    Cray,
    None,
}

const TORCHRUN: &str = "torchrun";
const SRUN: &str = "srun";
const PALS: &str = "pals";

/// Scripts for PyTorch set `RANK` and the like under any launcher, but only torchrun sets this.
const TORCHRUN_MARK: &str = "TORCHELASTIC_RUN_ID";
/// Each host's torchrun may be a Slurm step of its own.
const TORCHRUN_IDENTITY: [&str; 5] =
    [TORCHRUN_MARK, "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID"];

/// Name, then the variables for rank, size and local rank, in order of precedence: under mpirun
/// inside an allocation, Slurm's variables describe the launcher's daemon. So they do under torchrun.
const LAUNCHERS: [(&str, [&str; 3]); 7] = [
    (TORCHRUN, ["RANK", "WORLD_SIZE", "LOCAL_RANK"]),
    ("mpirun", ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"]),
    ("mpiexec", ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"]),
    ("flux", ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"]),
    (SRUN, ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"]),
    (PALS, ["PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID"]),
    ("PMI", ["PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"]),
];

const IDENTITY: [&str; 9] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_orte_precondition_transports",
    "SLURM_CLUSTER_NAME",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "FLUX_JOB_ID",
    "PALS_APID",
    "PBS_JOBID",
    "LSB_JOBID",
];

/// `None` for a process that runs alone, as in a shell or a batch script.
pub fn detect(variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Launch>, Diagnostic> {
    let is_set = |name: &str| variable(name).is_some();
    // `srun --mpi=pmi2` sets Hydra's rank and size too, but not its local rank.
    let started = |(name, [rank, size, local]): &&(&str, [&str; 3])| {
        let is_marked = match *name {
            TORCHRUN => is_set(TORCHRUN_MARK),
            "mpiexec" => is_set(local),
            _ => true,
        };
        is_set(rank) && (is_set(size) || *name == PALS) && is_marked
    };
    let Some(&(launcher, [rank, size, local])) = LAUNCHERS.iter().find(started) else {
        let stray = ["PMIX_RANK", "PMI_RANK", "PMI_ID"].into_iter().find(|n| is_set(n));
        return stray.map_or(Ok(None), |name| {
            Err(unusable(format!("{name} is set, but no variable gives the number of ranks")))
        });
    };
    let number = |name: &str| {
        let text = variable(name).unwrap_or_default();
        let number = text.trim().parse().ok().filter(|&n: &u32| n <= limits::COUNT);
        number.ok_or_else(|| unusable(format!("{name} is {}", words::quote(&text))))
    };
    let ranks = is_set(size).then(|| number(size)).transpose()?;
    if number(rank)? >= ranks.unwrap_or(u32::MAX) {
        return Err(unusable(format!("{rank} is not below {size}")));
    }
    let mpi_bootstrap = match launcher {
        // The MPI bootstrap of an outer launcher is for torchrun itself, and not for its ranks.
        TORCHRUN => MpiBootstrap::None,
        "mpirun" => MpiBootstrap::Pmix,
        "mpiexec" => MpiBootstrap::Pmi,
        PALS => MpiBootstrap::Cray,
        _ if is_set("PMI_CONTROL_PORT") || is_set("PALS_APID") => MpiBootstrap::Cray,
        _ if is_set("PMIX_RANK") => MpiBootstrap::Pmix,
        _ if is_set("PMI_FD") => MpiBootstrap::Pmi,
        _ => MpiBootstrap::None,
    };
    let names: &[&str] = if launcher == TORCHRUN { &TORCHRUN_IDENTITY } else { &IDENTITY };
    let identity =
        format!("{ranks:?} {:?}", Vec::from_iter(names.iter().map(|name| variable(name))));
    let outer = LAUNCHERS.iter().filter(started).find(|(name, _)| *name != TORCHRUN);
    Ok(Some(Launch {
        launcher: launcher.to_owned(),
        rank: number(rank)?,
        size: ranks,
        local_rank: number(local).ok(),
        mpi_bootstrap,
        identity,
        has_slurms_host: outer.is_none_or(|(name, _)| *name == SRUN),
    }))
}

fn unusable(cause: String) -> Diagnostic {
    Diagnostic::error("observe::launcher", format!("cannot tell which rank this is: {cause}"))
        .help("start it with srun, mpirun, mpiexec or torchrun, or set PMI_RANK and PMI_SIZE for each rank")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(settings: &str) -> Result<Option<Launch>, Diagnostic> {
        let pairs: Vec<_> = settings.split(' ').filter_map(|word| word.split_once('=')).collect();
        detect(&|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
    }

    const STEP: &str = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0";

    #[test]
    fn a_batch_script_is_not_a_job_of_four() {
        assert_eq!(launch("SLURM_PROCID=0 SLURM_NTASKS=4"), Ok(None));
    }

    #[test]
    fn mpirun_inside_an_allocation_outranks_slurm() {
        let found = launch(&format!("{STEP} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8"));
        let found = found.unwrap().unwrap();
        assert_eq!((&*found.launcher, found.rank, found.size), ("mpirun", 5, Some(8)));
    }

    #[test]
    fn srun_with_pmi2_is_still_srun() {
        let found = launch(&format!("{STEP} PMI_RANK=1 PMI_SIZE=2 PMI_FD=9")).unwrap().unwrap();
        assert_eq!(
            (&*found.launcher, found.local_rank, found.mpi_bootstrap),
            (SRUN, Some(0), MpiBootstrap::Pmi)
        );
    }

    #[test]
    fn torchrun_outranks_what_started_it_and_its_variables_alone_are_no_launcher() {
        let variables = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1";
        assert_eq!(launch(variables), Ok(None));
        let found = launch(&format!("{STEP} PMIX_RANK=1 {variables} {TORCHRUN_MARK}=none"))
            .unwrap()
            .unwrap();
        assert_eq!((found.rank, found.size, found.local_rank), (5, Some(8), Some(1)));
        assert_eq!((found.mpi_bootstrap, found.has_slurms_host), (MpiBootstrap::None, true));
    }

    #[test]
    fn pals_gives_no_size_and_slurm_may_set_its_variables_too() {
        let pals = "PALS_RANKID=5 PALS_LOCAL_RANKID=1 PMIX_RANK=5";
        let found = launch(pals).unwrap().unwrap();
        assert_eq!((found.rank, found.local_rank, found.size), (5, Some(1), None));
        assert_eq!(launch(&format!("{STEP} {pals}")).unwrap().unwrap().launcher, SRUN);
    }

    #[test]
    fn a_rank_of_unknown_company_is_not_taken_for_the_job() {
        assert!(launch("PMIX_RANK=0").is_err());
        assert!(launch("PMI_RANK=2 PMI_SIZE=2").is_err());
    }
}
