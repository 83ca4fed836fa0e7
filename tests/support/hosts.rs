//! Made-up hosts as hwloc XML, and jobs on them as snapshots.

use serde_json::{Value, json};

/// Frontier's GCDs, from its user guide: PCI bus and first core of the L3 region beside each.
pub const GCDS: [(u8, u32); 8] =
    [(0xc1, 48), (0xc6, 56), (0xc9, 16), (0xce, 24), (0xd1, 0), (0xd6, 8), (0xd9, 32), (0xde, 40)];

#[derive(Clone)]
pub struct Card {
    pub bus: u8,
    /// `None` attaches it to the machine as a whole.
    pub numa: Option<u32>,
    pub pci_type: &'static str,
    pub names: Vec<String>,
    pub root_port: u8,
    pub gigabytes: f64,
    /// The `info` elements of each of its names.
    pub facts: Vec<(&'static str, &'static str)>,
}

impl Card {
    fn new(bus: u8, numa: u32, pci_type: &'static str, name: String) -> Self {
        let (numa, names, facts) = (Some(numa), vec![name], Vec::new());
        Self { bus, numa, pci_type, names, root_port: bus, gigabytes: 31.5, facts }
    }

    pub fn amd(number: usize, bus: u8, numa: u32) -> Self {
        let facts = vec![("RSMIVRAMSize", "67092480")];
        Self { facts, ..Self::new(bus, numa, "0380 [1002:7408]", format!("rsmi{number}")) }
    }

    pub fn nvidia(number: usize, bus: u8, numa: u32) -> Self {
        Self::new(bus, numa, "0302 [10de:2330]", format!("nvml{number}"))
    }

    pub fn infiniband(number: usize, bus: u8, numa: u32) -> Self {
        let card = Self::new(bus, numa, "0207 [15b3:1021]", format!("mlx5_{number}"));
        Self { gigabytes: 63.0, facts: vec![("Port1State", "4")], ..card }
    }

    fn xml(&self) -> String {
        let Self { bus, pci_type, root_port, gigabytes, .. } = self;
        let fact = |(name, value): &(_, _)| format!(r#"<info name="{name}" value="{value}"/>"#);
        let facts: String = self.facts.iter().map(fact).collect();
        let name = |name: &String| {
            let kind = if name.starts_with("mlx") { 3 } else { 1 };
            format!(r#"<object type="OSDev" name="{name}" osdev_type="{kind}">{facts}</object>"#)
        };
        let names: String = self.names.iter().map(name).collect();
        format!(
            r#"<object type="Bridge"><object type="Bridge" pci_busid="0000:{root_port:02x}:1f.0">
<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" pci_type="{pci_type} [0:0] 00" pci_link_speed="{gigabytes}">
{names}</object></object></object>
"#
        )
    }
}

/// One package, whose cores are divided evenly.
#[derive(Clone)]
pub struct Machine {
    pub numa: u32,
    pub l3: u32,
    pub cores: u32,
    pub threads: u32,
    pub gib_per_domain: u64,
    pub cpuless_numa: u32,
    pub cards: Vec<Card>,
}

impl Machine {
    pub fn new(numa: u32, cores: u32, cards: Vec<Card>) -> Self {
        Self { numa, l3: numa, cores, threads: 1, gib_per_domain: 126, cpuless_numa: 0, cards }
    }

    pub fn frontier() -> Self {
        let gcds = GCDS.iter().enumerate().map(|(n, &(bus, core))| Card::amd(n, bus, core / 16));
        let nics = [(0xc5, 3), (0xcd, 1), (0xd5, 0), (0xdd, 2)].into_iter().enumerate();
        let nics = nics
            .map(|(n, (bus, numa))| Card::new(bus, numa, "0200 [17db:0501]", format!("hsn{n}")));
        Self { l3: 8, threads: 2, ..Self::new(4, 64, gcds.chain(nics).collect()) }
    }

    fn cpus(&self, core: u32) -> impl Iterator<Item = u32> {
        (0..self.threads).map(move |thread| core + thread * self.cores)
    }

    fn cpuset(&self, cores: std::ops::Range<u32>) -> String {
        let mut words = vec![0u32; (self.cores * self.threads).div_ceil(32) as usize];
        cores
            .flat_map(|core| self.cpus(core))
            .for_each(|cpu| words[cpu as usize / 32] |= 1 << (cpu % 32));
        words.iter().rev().map(|word| format!("{word:#010x}")).collect::<Vec<_>>().join(",")
    }

    pub fn xml(&self) -> String {
        let object = |kind: &str, cores, rest: &str, inside: String| {
            format!(
                "<object type=\"{kind}\" cpuset=\"{}\" {rest}>\n{inside}</object>\n",
                self.cpuset(cores)
            )
        };
        let core = |core| {
            let thread = |cpu| format!("<object type=\"PU\" os_index=\"{cpu}\"/>");
            object("Core", core..core + 1, "", self.cpus(core).map(thread).collect())
        };
        let cards = |numa| self.cards.iter().filter(move |card| card.numa == numa).map(Card::xml);
        let memory = |index, cores| {
            let rest =
                format!("os_index=\"{index}\" local_memory=\"{}\"", self.gib_per_domain << 30);
            object("NUMANode", cores, &rest, String::new())
        };
        let (per_l3, per_domain) = (self.cores / self.l3, self.cores / self.numa);
        let domain = |numa| {
            let cores = numa * per_domain..(numa + 1) * per_domain;
            let l3 = |first| {
                object(
                    "L3Cache",
                    first..first + per_l3,
                    "",
                    (first..first + per_l3).map(core).collect(),
                )
            };
            let regions = cores.clone().step_by(per_l3 as usize).map(l3);
            let inside =
                [memory(numa, cores.clone())].into_iter().chain(regions).chain(cards(Some(numa)));
            object("Group", cores, "", inside.collect())
        };
        let all = || 0..self.cores;
        let cpuless = (0..self.cpuless_numa).map(|n| memory(self.numa + n, all()));
        let package =
            object("Package", all(), "", (0..self.numa).map(domain).chain(cpuless).collect());
        let machine = object("Machine", all(), "", package + &cards(None).collect::<String>());
        let pairs =
            (0..self.numa.pow(2)).map(|n| if n % (self.numa + 1) == 0 { "10 " } else { "12 " });
        let indexes: String = (0..self.numa).map(|n| format!("{n} ")).collect();
        format!(
            "<topology version=\"2.0\">\n{machine}<distances2 type=\"NUMANode\" name=\"NUMALatency\">\
             <indexes>{indexes}</indexes><u64values>{}</u64values></distances2>\n</topology>\n",
            pairs.collect::<String>()
        )
    }
}

/// A rank on `cpus` that sees the GPUs on `buses`.
pub fn rank(cpus: &str, buses: &[u8]) -> Value {
    let devices: Vec<_> =
        buses.iter().map(|bus| json!({"pci": format!("0000:{bus:02x}:00.0")})).collect();
    json!({"cpus": cpus, "accelerators": {"devices": devices}})
}

/// Frontier's eight ranks in their right places, each on `cores` cores.
pub fn frontier_ranks(cores: u32) -> Vec<Value> {
    GCDS.iter().map(|&(bus, l3)| rank(&format!("{}-{}", l3 + 1, l3 + cores), &[bus])).collect()
}

/// A job under srun. Each host is a position in `hardware` and its ranks; they are named from `n1`.
pub fn snapshot(hardware: &[Value], hosts: impl IntoIterator<Item = (usize, Vec<Value>)>) -> Value {
    let mut size = 0;
    let host = |(number, (kind, mut ranks)): (u32, (usize, Vec<Value>))| {
        for rank in &mut ranks {
            rank["rank"] = json!(size);
            size += 1;
        }
        json!({"name": format!("n{number}"), "hardware": kind, "switches": [], "ranks": ranks})
    };
    let hosts: Vec<Value> = (1..).zip(hosts).map(host).collect();
    json!({"topoc_snapshot": 2, "launcher": "srun", "size": size, "notes": [], "hardware": hardware, "hosts": hosts})
}
