//! The main bounds on input and on work. Each is far above real use, and `docs/limits.md` lists them.
//! What another program can read, such as SimAI or Slurm, is stated beside its emitter instead.

use std::cell::Cell;

// A declaration's text.

/// The KDL parser needs about two seconds and 115 MB for a megabyte.
pub const SOURCE_BYTES: usize = 1 << 20;
pub const TOTAL_SOURCE_BYTES: usize = 2 << 20;
pub const FILES: usize = 256;
/// Of blocks, parentheses, `extends` and `use`.
pub const NESTING: usize = 32;
pub const EXPRESSION_BYTES: usize = 4096;
pub const EXPRESSION_OPERATORS: usize = 256;
pub const NAME_BYTES: usize = 128;
pub const TEXT_BYTES: usize = 64 << 10;
/// All the text that `${...}` produces in one run.
pub const TOTAL_TEXT_BYTES: usize = 16 << 20;
/// A system is read again for each one that extends it.
pub const INHERITED_BYTES: usize = 4 << 20;
/// Diagnostics kept in one run; further ones are only counted.
pub const DIAGNOSTICS: usize = 200;

// What it declares.

/// Any one count, and the endpoints or switches of a fabric. Small enough that device ids fit
/// 32 bits and a product of five counts fits 128.
pub const COUNT: u32 = 1 << 24;
pub const LINKS: u64 = 1 << 28;
/// One petabit per second, which keeps a link's rate inside 64 bits and every sum far inside 128.
pub const LINK_BITS_PER_SECOND: i128 = 1_000_000_000_000_000;
/// Of a fraction. It keeps products with counts and rates inside 128 bits.
pub const TERM: i128 = 1_000_000_000_000;
/// Accelerators, NIC ports, scale-up switches or ranks in one host or scale-up domain.
pub const PER_HOST: u32 = 4096;
/// Between two devices of a scale-up network, an explicit graph or a dragonfly's group.
pub const PARALLEL_LINKS: u32 = 1024;
/// A direct scale-up network keeps a list of its pairs, so it has fewer accelerators than others.
pub const DIRECT_DOMAIN: u32 = 256;
/// What is held as a list: the endpoints, switches or links of an explicit graph, the nodes of an
/// imported one, and the linked pairs of all direct scale-up networks.
pub const LISTED: u32 = 1 << 20;
/// The collectives of a workload, with their repeats, and the buffer of one.
pub const COLLECTIVES: u32 = 1 << 16;
pub const COLLECTIVE_BYTES: u64 = 1 << 40;
/// The layers of an AICB file.
pub const LAYERS: u32 = 1 << 17;
/// The pairs that the `link` nodes of a Clos fabric join.
pub const EXTRA_LINKS: u64 = 1 << 14;
pub const TIERS: usize = 32;
pub const AXES: usize = 16;
pub const FABRICS: usize = 64;
pub const HOST_LINES: usize = 4096;
/// NIC ports of one host, summed over the `hosts` and `slots` nodes of a Clos fabric.
pub const DISTINCT_PORTS: u32 = 1 << 18;
/// Slice shapes of all systems together, those that a rule tries and drops included.
pub const SLICES: usize = 100_000;
/// Nodes inside one `slices`.
pub const SLICE_RULES: usize = 64;
/// Each looks at every link.
pub const RANDOM_FAULTS: usize = 64;
pub const DAMAGED_CABLES: u64 = 1 << 21;

pub const METRES: i128 = 100_000;
pub const RACK_UNITS: u32 = 200;
/// Types of cable, the modules or stock lengths of one, and the rules of a floor. Each cable of a
/// cluster is tried against each type.
pub const CABLE_TYPES: usize = 64;

// What a command holds in memory, which these keep under 2 GiB.

/// The vertices or edges of a `Graph`, at about 20 bytes each. Past it, a figure is a bound.
pub const GRAPH_SIZE: u64 = 1 << 25;
/// Those of the merged graph in which a bisection is sought, at about 150 bytes each.
pub const CUT_GRAPH_SIZE: u64 = 1 << 22;
/// The hosts and switches of a tree view.
pub const TREE_DEVICES: u32 = 1 << 22;
/// Its ranks times its levels, at 4 to 12 bytes each.
pub const TREE_CELLS: u64 = 6 << 24;
/// The cables of a cabling check, or of the JSON of a tree view.
pub const HELD_CABLES: u64 = 1 << 23;
/// The hosts and switches of a cabling check or of NetBox files, and the switches of a Slurm tree, at about 500 bytes
/// each.
pub const NAMED_DEVICES: u64 = 1 << 20;
/// The cables that are given a length and a type, at about 100 bytes each.
pub const ORDERED_CABLES: u64 = 1 << 22;
/// The moves that a diff names. It counts them all.
pub const LISTED_MOVES: usize = 1 << 22;
/// About a second of one search. Past it, a figure is a bound.
pub const SEARCH_STEPS: u64 = 200_000_000;

// An estimate.

/// Fabric and scale-up links together, at about 200 bytes each.
pub const ESTIMATED_LINKS: u64 = 1 << 23;
/// Links looked at in one pass of routing, which is about a minute of one core.
pub const ROUTING_STEPS: u64 = 1 << 33;
/// Those of all the passes that balance one phase. Past it, the time is a bound.
pub const BALANCING_STEPS: u64 = 1 << 27;
/// The flows of one phase under `ecmp`, each of which is walked.
pub const HASHED_FLOWS: u64 = 1 << 29;
/// The flows that are listed with their paths.
pub const LISTED_FLOWS: u64 = 1 << 22;
/// Kinds of scale-up domain times ranks, which is the work of an all-to-all with PXN.
pub const RAIL_EXCHANGES: u64 = 1 << 26;
pub const TRIALS: u32 = 10_000;
/// Trials times links.
pub const TRIAL_LINKS: u64 = 1 << 30;

// Sweeps and searches.

/// The points of a sweep.
pub const SWEEP_POINTS: u64 = 100_000;
/// The fabrics that `design` sizes by arithmetic. Past it, the answer is not proven the best.
pub const DESIGNS_SIZED: u64 = 200_000_000;
/// The fabrics that it compiles unless `--tries` says otherwise, and their links where each takes a
/// pass over them all.
pub const DESIGN_TRIES: u64 = 1000;
pub const DESIGN_LINKS: u64 = 1_500_000;
/// Its table of cables grows with the cube of this.
pub const DESIGN_MODELS: usize = 32;

// Other tools' files.

/// A link list or an hwloc dump.
pub const IMPORT_BYTES: usize = 32 << 20;
/// One rank's Chakra trace. Decoding it takes up to thirty times its size.
pub const TRACE_BYTES: usize = 64 << 20;
pub const TOTAL_TRACE_BYTES: usize = 1 << 30;
pub const TRACE_NODE_BYTES: usize = 1 << 20;
pub const TRACE_NODES: usize = 1 << 20;
/// The nodes and dependencies of all traces, at up to 150 bytes each.
pub const TRACE_ITEMS: usize = 1 << 23;
pub const XML_TAGS: usize = 256 << 10;
pub const XML_ATTRIBUTES: usize = 1 << 20;
pub const XML_DEPTH: usize = 128;
/// Every list of devices or NUMA nodes that a host is seen to have.
pub const HOST_DEVICES: usize = 1024;
/// Linux supports 8,192 CPUs.
pub const CPU_ID: u32 = 16_384;
pub const SNAPSHOT_BYTES: usize = 256 << 20;
pub const SNAPSHOT_VALUES: usize = 6_000_000;
/// About 400,000 InfiniBand cables, eight times what one subnet can address.
pub const DUMP_BYTES: usize = 128 << 20;
/// A switch with a thousand neighbours, in the longest form, takes about a megabyte.
pub const LLDP_BYTES: usize = 16 << 20;
/// About 200,000 cables. Parsing takes some twenty times the size in memory.
pub const DOT_BYTES: usize = 16 << 20;

/// What is left of a limit that a whole run shares.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self(Cell::new(limit))
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    /// Asking for too much uses up the rest, so that no later request repeats the work.
    pub fn take(&self, amount: usize) -> Option<()> {
        let left = self.0.get().checked_sub(amount);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}

/// One log of nccl-tests. With NCCL's debug lines, a rank writes about 50 kB.
pub const LOG_BYTES: usize = 256 << 20;
/// The runs of all logs, at about 2 kB each. All pairs of 1,024 hosts, twice, are within it.
pub const RUNS: usize = 1 << 20;
