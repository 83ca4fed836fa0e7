//! A random declaration, kept in parts so that a test can change one.

use std::fmt;

use indexmap::IndexMap;
use oorandom::Rand32;
use topoc::{Compiler, Design, Report};

/// The rate of every port of the switch model.
pub const PORT_GBPS: u64 = 400;
const MOST_HOSTS: u32 = 9;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Clos,
    Dragonfly,
    Grid,
    Graph,
    Direct,
    Pods,
}

#[derive(Clone)]
pub struct System {
    pub accelerators: u32,
    pub nics: u32,
    pub ports: u32,
    pub gbps: u64,
    /// 0 without a scale-up network.
    pub hosts_per_domain: u32,
}

#[derive(Clone)]
pub struct Hosts {
    pub system: usize,
    pub count: u32,
    pub slots_before: u32,
    /// Among pods, each line is one with so many copies and these tiers.
    pub copies: u32,
    pub tiers: Vec<Properties>,
}

pub type Properties = IndexMap<&'static str, String>;

#[derive(Clone)]
pub struct Draft {
    pub kind: Kind,
    pub switch_ports: u64,
    pub breakout: u64,
    pub systems: Vec<System>,
    pub hosts: Vec<Hosts>,
    /// Of the first system.
    pub standby: u32,
    pub fabric: Properties,
    pub rails: u32,
    pub planes: u32,
    pub tiers: Vec<Properties>,
    /// Further nodes in the fabric.
    pub nodes: Vec<String>,
    pub fault: String,
}

struct Dice<'a>(&'a mut Rand32);

impl Dice<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        crate::random::pick(self.0, choices)
    }

    fn below(&mut self, end: u32) -> u32 {
        self.0.rand_range(0..end)
    }

    /// An empty choice leaves the property out.
    fn properties(&mut self, choices: &[(&'static str, &[&str])]) -> Properties {
        let picked = choices.iter().map(|&(key, values)| (key, self.pick(values).to_owned()));
        picked.filter(|(_, value)| !value.is_empty()).collect()
    }
}

impl System {
    pub fn endpoints(&self) -> u32 {
        self.accelerators.max(1)
    }
}

impl Draft {
    pub fn random(kind: Kind, random: &mut Rand32) -> Self {
        let mut dice = Dice(random);
        let mut system = |accelerators: &[u32]| {
            let accelerators = dice.pick(accelerators);
            System {
                accelerators,
                nics: dice.pick(&[1, 1, 2, 2, 2, 2, 3]),
                ports: dice.pick(&[1, 1, 2]),
                gbps: dice.pick(&[100, 100, 200, 400]),
                hosts_per_domain: if accelerators > 0 { dice.pick(&[0, 1, 1, 2]) } else { 0 },
            }
        };
        let systems = vec![system(&[1, 2, 2]), system(&[0, 0, 1, 2])];
        let (mut hosts, mut left) = (Vec::new(), MOST_HOSTS);
        for _ in 0..dice.pick(&[1, 2, 2, 3]) {
            let system = dice.below(2) as usize;
            let step = systems[system].hosts_per_domain.max(1);
            let count = (1 + dice.below(5)).next_multiple_of(step).min(left / step * step);
            let has_slots = !matches!(kind, Kind::Grid | Kind::Graph);
            let slots_before = if has_slots { dice.pick(&[0, 0, 0, 0, 1, 2]) } else { 0 };
            hosts.extend((count > 0).then_some(Hosts {
                system,
                count,
                slots_before,
                copies: 1,
                tiers: Vec::new(),
            }));
            left -= count;
        }
        let faults = [
            "",
            "",
            "remove links=0.15",
            "degrade links=0.3 speed=\"50G\"",
            "remove links=0.1; degrade links=0.2 speed=\"25G\" seed=9",
            "remove switches=0.2",
        ];
        let mut draft = Self {
            kind,
            switch_ports: dice.pick(&[4, 6, 8, 12, 16]),
            breakout: dice.pick(&[1, 2, 4, 4]),
            systems,
            hosts,
            standby: 0,
            fabric: Properties::new(),
            rails: 1,
            planes: 1,
            tiers: Vec::new(),
            nodes: Vec::new(),
            fault: dice.pick(&faults).to_owned(),
        };
        match kind {
            Kind::Clos => draft.draw_clos(&mut dice),
            Kind::Dragonfly => draft.draw_dragonfly(&mut dice),
            Kind::Grid => draft.draw_grid(&mut dice),
            Kind::Graph => draft.draw_graph(&mut dice),
            Kind::Direct => draft.draw_direct(&mut dice),
            Kind::Pods => draft.draw_pods(&mut dice),
        }
        draft
    }

    fn draw_clos(&mut self, dice: &mut Dice) {
        self.rails = dice.pick(&[1, 1, 2]);
        self.planes = dice.pick(&[1, 1, 1, 1, 2]);
        self.tiers.push(dice.properties(&[
            ("down", &["", "", "2", "3", "4", "6", "8"]),
            ("spare", &["", "", "1", "2"]),
            ("oversubscription", &["", "", "1", "2", "3"]),
        ]));
        let is_spare = self.tiers[0].contains_key("spare");
        self.standby = if is_spare { dice.pick(&[0, 1, 1, 3]) } else { 0 };
        let above = dice.pick(&[0, 1, 1, 1, 2]);
        for tier in 0..above {
            let groups: &[&str] = if tier + 1 < above { &["", "1", "2", "2"] } else { &[""] };
            self.tiers.push(dice.properties(&[
                ("count", &["", "", "1", "2", "2"]),
                ("group", groups),
                ("stripes", &["", "", "", "", "2"]),
                ("links", &["", "", "1", "2"]),
                ("speed", &["", "200G", "400G"]),
            ]));
        }
        if above > 0 {
            self.tiers[0].extend(dice.properties(&[("first-uplink", &["", "", "", "1", "3"])]));
        }
        if self.planes == 1 && self.hosts.iter().any(|line| self.systems[line.system].ports == 2) {
            self.tiers[0].extend(dice.properties(&[("peer-links", &["", "", "1", "2"])]));
        }
        let link = "link f-t0-p0-b0-s0-r0 f-t0-p0-b1-s0-r0";
        self.nodes.extend((dice.below(8) == 0).then(|| link.to_owned()));
    }

    fn draw_direct(&mut self, dice: &mut Dice) {
        self.fabric = dice.properties(&[
            ("switch", &["sw"]),
            ("down", &["2", "3", "4", "6"]),
            ("links", &["", "", "2"]),
            ("speed", &["", "100G", "400G"]),
        ]);
        self.fabric.extend(match dice.pick(&["2", "3x2", "2x2x2", "3x3", "1x4", ""]) {
            "" => [("q", "3".to_owned())],
            shape => [("shape", shape.to_owned())],
        });
        self.standby = dice.pick(&[0, 0, 0, 1]);
    }

    /// `fabric` has the properties of a dragonfly that continues the pods' fabrics, and else `tiers` has its tiers.
    fn draw_pods(&mut self, dice: &mut Dice) {
        self.switch_ports = dice.pick(&[6, 8, 12, 16]);
        self.planes = dice.pick(&[1, 1, 1, 2]);
        let mut left = MOST_HOSTS;
        for line in &mut self.hosts {
            line.count = (1 + dice.below(3))
                .next_multiple_of(self.systems[line.system].hosts_per_domain.max(1));
            line.copies = dice.pick(&[1, 2, 2, 3]).min(left / line.count);
            left -= line.count * line.copies;
            line.tiers.push(dice.properties(&[("down", &["", "2", "2", "4"])]));
            if dice.below(3) > 0 {
                line.tiers.push(
                    dice.properties(&[
                        ("count", &["", "1", "2"]),
                        ("speed", &["", "200G", "400G"]),
                    ]),
                );
            }
            let top = line.tiers.len() - 1;
            line.tiers[top].extend(dice.properties(&[("uplinks", &["", "", "", "2", "3"])]));
        }
        self.hosts.retain(|line| line.copies > 0);
        if dice.below(3) == 0 {
            self.fabric =
                dice.properties(&[("global-links", &["1", "2", "3"]), ("speed", &["", "100G"])]);
            return;
        }
        let above = dice.pick(&[1, 1, 2]);
        for tier in 0..above {
            self.tiers.push(dice.properties(&[
                ("count", &["", "", "1", "2", "3"]),
                ("group", if tier + 1 < above { &["", "1", "2"] } else { &[""] }),
                ("stripes", &["", "", "", "", "", "2"]),
                ("links", &["", "", "", "2"]),
                ("speed", &["", "", "100G", "400G"]),
            ]));
        }
    }

    fn draw_dragonfly(&mut self, dice: &mut Dice) {
        self.fabric = dice.properties(&[
            ("switch", &["sw"]),
            ("switches", &["1", "2", "2", "3", "4"]),
            ("down", &["2", "4", "4", "6"]),
            ("groups", &["", "", "2", "3"]),
            ("global-links", &["", "1", "2", "4"]),
            ("local-links", &["", "", "2"]),
            ("speed", &["", "100G", "400G"]),
        ]);
        self.standby = dice.pick(&[0, 0, 0, 1]);
    }

    fn draw_grid(&mut self, dice: &mut Dice) {
        let mut left = self.endpoints();
        let mut lengths = Vec::new();
        for _ in 0..dice.below(3) {
            let divisors: Vec<_> = (1..=left).filter(|&n| left.is_multiple_of(n)).collect();
            lengths.push(dice.pick(&divisors));
            left /= lengths[lengths.len() - 1];
        }
        let shape: Vec<_> = lengths.iter().chain([&left]).map(u32::to_string).collect();
        self.fabric = dice.properties(&[
            ("speed", &["100G"]),
            ("wrap", &["all", "none"]),
            ("links", &["", "2"]),
        ]);
        self.fabric.insert("shape", shape.join("x"));
    }

    fn draw_graph(&mut self, dice: &mut Dice) {
        for system in &mut self.systems {
            (system.nics, system.ports, system.gbps) = (8, 2, 400);
        }
        let switches: Vec<_> = ["a0", "a1", "a2", "b0", "b1"].into();
        self.nodes =
            vec!["switches a count=3 switch=sw".into(), "switches b count=2 switch=sw".into()];
        let mut ends = indexmap::IndexSet::new();
        let (endpoints, forwards) = (self.endpoints(), dice.below(3) == 0);
        for endpoint in 0..endpoints {
            for _ in 0..dice.pick(&[1, 1, 2]) {
                ends.insert(match dice.below(endpoints) {
                    peer if forwards && peer < endpoint => format!("{peer} {endpoint}"),
                    _ => format!("{endpoint} {}", dice.pick(&switches[..3])),
                });
            }
        }
        for (nth, lower) in switches.iter().enumerate() {
            for upper in &switches[nth + 1..] {
                if dice.below(5) < 2 {
                    ends.insert(format!("{lower} {upper}"));
                }
            }
        }
        self.standby = dice.pick(&[0, 0, 1]);
        ends.extend((self.standby > dice.below(2)).then(|| "standby0-acc0 a0".to_owned()));
        for ends in ends {
            let (count, gbps) = (dice.pick(&[1, 1, 2]), dice.pick(&[100, 100, 200, 400]));
            self.nodes.push(format!("link {ends} count={count} speed=\"{gbps}G\""));
        }
    }

    pub fn active_hosts(&self) -> u32 {
        self.hosts.iter().map(|line| line.count * line.copies).sum()
    }

    pub fn endpoints(&self) -> u32 {
        self.hosts
            .iter()
            .map(|line| line.count * line.copies * self.systems[line.system].endpoints())
            .sum()
    }

    pub fn has_slots(&self) -> bool {
        self.hosts.iter().any(|line| line.slots_before > 0)
    }

    /// Without faults, and with the first so many hosts; further ones are like the last.
    pub fn with_hosts(&self, mut left: u32) -> Self {
        let mut resized = Self { fault: String::new(), ..self.clone() };
        for (nth, line) in resized.hosts.iter_mut().enumerate() {
            let hosts =
                if nth + 1 == self.hosts.len() { left } else { left.min(line.count * line.copies) };
            match self.kind {
                Kind::Pods => line.copies = hosts.div_ceil(line.count),
                _ => line.count = hosts,
            }
            left -= hosts;
        }
        resized
    }

    pub fn compile(&self) -> Result<Design, Report> {
        Compiler::new().compile("random.kdl", &self.to_string())
    }
}

fn spelled(properties: &Properties) -> String {
    properties.iter().map(|(key, value)| format!(" {key}=\"{value}\"")).collect()
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ports, breakout) = (self.switch_ports, self.breakout);
        writeln!(
            f,
            "accelerator g; switch sw ports={ports} speed=\"{PORT_GBPS}G\" breakout={breakout}"
        )?;
        for (nth, System { accelerators, nics, ports, gbps, hosts_per_domain }) in
            self.systems.iter().enumerate()
        {
            write!(f, "system s{nth} {{ nics count={nics} ports={ports} speed=\"{gbps}G\";")?;
            if *accelerators > 0 {
                write!(f, " accelerators g count={accelerators};")?;
            }
            if *hosts_per_domain > 0 {
                write!(f, " scale-up switched hosts={hosts_per_domain} speed=\"1Tbps\";")?;
            }
            writeln!(f, " }}")?;
        }
        writeln!(f, "cluster c {{")?;
        let by = if self.systems.iter().all(|system| system.ports == 2) { "port" } else { "nic" };
        let splits = format!("rails {}; planes {} by={by}", self.rails, self.planes);
        let tiers = |tiers: &[Properties], first: usize| -> String {
            (first..)
                .zip(tiers)
                .map(|(nth, tier)| format!("    tier t{nth} switch=sw{}\n", spelled(tier)))
                .collect()
        };
        for (nth, line) in self.hosts.iter().enumerate() {
            let hosts = format!(
                "slots count={}; hosts s{} count={}",
                line.slots_before, line.system, line.count
            );
            match (self.kind, line.copies) {
                (Kind::Pods, 0) => {}
                (Kind::Pods, copies) => writeln!(
                    f,
                    "  pod pod{nth}_ count={copies} {{ {hosts}; fabric f clos {{ {splits}\n{}  }}; }}",
                    tiers(&line.tiers, 0)
                )?,
                _ => writeln!(f, "  {hosts}")?,
            }
        }
        writeln!(f, "  hosts s0 count={} standby=#true", self.standby)?;
        let kind = match self.kind {
            Kind::Direct if self.fabric.contains_key("q") => "slimfly",
            Kind::Pods if self.tiers.is_empty() => "dragonfly",
            kind => ["clos", "dragonfly", "torus", "graph", "hyperx", "clos"][kind as usize],
        };
        writeln!(f, "  fabric f {kind}{} {{", spelled(&self.fabric))?;
        if self.kind == Kind::Clos {
            writeln!(f, "    {splits}")?;
        }
        write!(f, "{}", tiers(&self.tiers, if self.kind == Kind::Pods { 2 } else { 0 }))?;
        self.nodes.iter().try_for_each(|node| writeln!(f, "    {node}"))?;
        writeln!(f, "  }}\n  fault {{ {} }}\n}}", self.fault)
    }
}
