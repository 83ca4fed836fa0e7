//! Plants faults in clusters, makes the logs of the acceptance plan, and counts what is named.
//!
//! The model of the cluster here shares nothing with the estimator: it knows only the numbers of each shape.

use std::collections::{BTreeMap, BTreeSet};

use oorandom::Rand32;
use serde_json::Value;

use crate::support::logs::{self, Planned};
use crate::support::{Sandbox, random};

const NIC_GBYTES: f64 = 50.0;
const EFFICIENCY: f64 = 0.93;
const NOISE: f64 = 0.03;

struct Shape {
    hosts: usize,
    gpus: usize,
    /// Each GPU has a leaf of its own rail, or else all of a host share one.
    has_rails: bool,
    hosts_in_block: usize,
    hosts_in_domain: usize,
    /// Of a leaf. With none, the rails stand apart.
    uplinks: usize,
    /// With it, a third tier joins pods of so many blocks.
    blocks_in_pod: Option<usize>,
}

const RAILS: Shape = Shape {
    hosts: 32,
    gpus: 8,
    has_rails: true,
    hosts_in_block: 8,
    hosts_in_domain: 1,
    uplinks: 8,
    blocks_in_pod: None,
};

const SHAPES: [Shape; 9] = [
    RAILS,
    Shape { hosts: 8, ..RAILS },
    Shape { hosts: 29, uplinks: 2, ..RAILS },
    Shape { hosts: 16, hosts_in_block: 16, uplinks: 0, ..RAILS },
    Shape { hosts: 24, gpus: 4, has_rails: false, hosts_in_block: 4, ..RAILS },
    Shape { hosts: 48, gpus: 1, has_rails: false, ..RAILS },
    Shape { gpus: 4, hosts_in_block: 4, uplinks: 4, blocks_in_pod: Some(2), ..RAILS },
    Shape { hosts: 36, gpus: 4, hosts_in_block: 12, hosts_in_domain: 6, uplinks: 12, ..RAILS },
    Shape { hosts: 24, gpus: 4, hosts_in_block: 6, hosts_in_domain: 6, uplinks: 3, ..RAILS },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Host(usize),
    ScaleUp(usize),
    Nic(usize, usize),
    /// By block and rail.
    Uplinks(usize, usize),
    Leaf(usize, usize),
}

/// The share of its speed that each faulty part has.
type Faults = BTreeMap<Part, f64>;

fn number(host: &str) -> usize {
    host["host".len()..].parse().unwrap()
}

impl Shape {
    fn rails(&self) -> usize {
        if self.has_rails { self.gpus } else { 1 }
    }

    fn declaration(&self) -> String {
        let Self { hosts, gpus, hosts_in_domain, uplinks, .. } = self;
        let (rails, down) = (self.rails(), self.hosts_in_block * gpus / self.rails());
        let above = match self.blocks_in_pod {
            _ if *uplinks == 0 => String::new(),
            None => format!("tier spine count={uplinks}"),
            Some(blocks) => format!(
                "tier spine count={uplinks} group={blocks}; tier core count={} stripes=1",
                blocks * rails
            ),
        };
        let scale_up = format!(
            r#"scale-up switched hosts={hosts_in_domain} speed="450GB/s" when={}"#,
            if *gpus > 1 { "#true" } else { "#false" }
        );
        format!(
            r#"use "std/nvidia"
            system node {{ accelerators h100 count={gpus}; {scale_up}; nics count={gpus} speed="400Gbps"; }}
            cluster c {{ hosts node count={hosts}; fabric net clos {{ rails {rails}; tier leaf down={down}; {above} }}; }}"#
        )
    }

    fn draw(&self, random: &mut Rand32) -> Part {
        let mut below = |end: usize| random.rand_range(0..end as u32) as usize;
        let (host, gpu) = (below(self.hosts), below(self.gpus));
        let (block, rail) = (host / self.hosts_in_block, gpu % self.rails());
        match below(5) {
            0 => Part::Host(host),
            1 if self.gpus > 1 => Part::ScaleUp(host),
            2 if self.uplinks > 0 => Part::Uplinks(block, rail),
            3 => Part::Leaf(block, rail),
            _ => Part::Nic(host, gpu),
        }
    }

    /// In GB/s of bus bandwidth. Pairs that share uplinks share them fairly.
    fn speeds(&self, round: &[Planned], faults: &Faults) -> Vec<f64> {
        let health = |part| faults.get(&part).copied().unwrap_or(1.0);
        if round[0].collective != "send" {
            let slowest = |run: &Planned| {
                let hosts = run.ranks.iter().map(|(host, _)| number(host));
                hosts
                    .map(|host| health(Part::Host(host)) * health(Part::ScaleUp(host)))
                    .fold(1.0, f64::min)
            };
            return round.iter().map(|run| 330.0 * slowest(run)).collect();
        }
        let mut room = BTreeMap::<Part, f64>::new();
        let mut paths = Vec::new();
        for run in round {
            let ends = [0, 1].map(|end| (number(&run.ranks[end].0), run.ranks[end].1));
            let leaves = ends.map(|(host, gpu)| (host / self.hosts_in_block, gpu % self.rails()));
            let mut path = Vec::new();
            for ((host, gpu), (block, rail)) in ends.into_iter().zip(leaves) {
                let (nic, uplinks) = (Part::Nic(host, gpu), Part::Uplinks(block, rail));
                let leaf = health(Part::Leaf(block, rail));
                room.insert(nic, health(nic).min(health(Part::Host(host))).min(leaf));
                path.push(nic);
                if leaves[0] != leaves[1] {
                    room.insert(uplinks, self.uplinks as f64 * health(uplinks).min(leaf));
                    path.push(uplinks);
                }
            }
            paths.push(path);
        }
        let mut speeds = vec![None; round.len()];
        loop {
            let mut users = BTreeMap::<Part, Vec<usize>>::new();
            for run in (0..round.len()).filter(|&run| speeds[run].is_none()) {
                for &part in &paths[run] {
                    users.entry(part).or_default().push(run);
                }
            }
            let shares = users.iter().map(|(part, runs)| (room[part] / runs.len() as f64, runs));
            let shares = Vec::from_iter(shares);
            let Some(least) = shares.iter().map(|(share, _)| *share).reduce(f64::min) else {
                break;
            };
            for (_, runs) in shares.into_iter().filter(|(share, _)| *share <= least + 1e-9) {
                for &run in runs {
                    if speeds[run].replace(least).is_none() {
                        paths[run].iter().for_each(|part| *room.get_mut(part).unwrap() -= least);
                    }
                }
            }
        }
        speeds.into_iter().map(|share| share.unwrap() * NIC_GBYTES * EFFICIENCY).collect()
    }
}

impl Part {
    fn name(self) -> (&'static str, String) {
        match self {
            Self::Host(host) => ("host", format!("host{host}")),
            Self::ScaleUp(host) => ("scale-up", format!("host{host}")),
            Self::Nic(host, gpu) => ("nic", format!("host{host}-acc{gpu}")),
            Self::Uplinks(block, rail) => ("uplinks", format!("net-leaf-p0-b{block}-s0-r{rail}")),
            Self::Leaf(block, rail) => ("switch", format!("net-leaf-p0-b{block}-s0-r{rail}")),
        }
    }

    fn is_among(self, suspect: &Value) -> bool {
        let (kind, name) = self.name();
        let others =
            suspect["or_kinds"].as_array().unwrap().iter().zip(suspect["or"].as_array().unwrap());
        let mut all = others.chain([(&suspect["kind"], &suspect["name"])]);
        all.any(|(its_kind, its_name)| its_kind == kind && *its_name == *name)
    }

    fn host(self) -> Option<usize> {
        match self {
            Self::Host(host) | Self::ScaleUp(host) | Self::Nic(host, _) => Some(host),
            Self::Uplinks(..) | Self::Leaf(..) => None,
        }
    }
}

/// By Box and Muller.
fn gaussian(random: &mut Rand32) -> f64 {
    let [a, b] = [0; 2].map(|_| (f64::from(random.rand_u32()) + 0.5) / 2f64.powi(32));
    (-2.0 * a.ln()).sqrt() * (std::f64::consts::TAU * b).cos()
}

#[derive(Default)]
struct Score {
    planted: usize,
    found: usize,
    named: usize,
    sound: usize,
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { planted, found, named, sound } = self;
        write!(f, "{found} of {planted} faults named; {sound} of {named} named parts are sound")
    }
}

/// What other tools call slow, against the best or the median of a round.
const RULES: [(&str, f64, bool); 4] = [
    ("below 93% of the best", 0.93, true),
    ("below 80% of the best", 0.8, true),
    ("twice the median time", 0.5, false),
    ("5% below the median", 0.95, false),
];

/// They test again, so a host is blamed if it is slow in two rounds.
fn blamed_by(rule: (&str, f64, bool), rounds: &[(&[Planned], Vec<f64>)]) -> BTreeSet<usize> {
    let mut strikes = BTreeMap::<usize, usize>::new();
    for (round, speeds) in rounds {
        let mut sorted = speeds.clone();
        sorted.sort_by(f64::total_cmp);
        let bar = rule.1 * sorted[if rule.2 { sorted.len() - 1 } else { sorted.len() / 2 }];
        let slow = round.iter().zip(speeds).filter(|(_, speed)| **speed < bar);
        for host in
            BTreeSet::from_iter(slow.flat_map(|(run, _)| &run.ranks).map(|(host, _)| number(host)))
        {
            *strikes.entry(host).or_default() += 1;
        }
    }
    strikes.into_iter().filter(|&(_, count)| count > 1).map(|(host, _)| host).collect()
}

#[test]
fn planted_faults_are_named_and_sound_parts_are_not() {
    let (mut ours, mut peers) = (Score::default(), RULES.map(|_| Score::default()));
    let (mut alone, mut misses) = (0, Vec::new());
    for (shape_number, shape) in SHAPES.iter().enumerate() {
        let sandbox = Sandbox::with(&shape.declaration());
        let plan = logs::plan(&sandbox.topoc("build --emit acceptance -o -").ok().stdout);
        for seed in random::seeds(24) {
            let mut random = Rand32::new(seed * 100 + shape_number as u64);
            let mut faults = Faults::new();
            for _ in 0..seed % 4 {
                // The mildest, which is the hardest, is drawn in one case of four.
                faults.insert(
                    shape.draw(&mut random),
                    (0.1 + 0.8 * f64::from(random.rand_float())).min(0.7),
                );
            }
            let (mut text, mut rounds) = (String::new(), Vec::new());
            for round in plan.chunk_by(|a, b| a.round == b.round) {
                let mut speeds = shape.speeds(round, &faults);
                for (run, speed) in round.iter().zip(&mut speeds) {
                    *speed *= 1.0 + NOISE * gaussian(&mut random);
                    text += &run.log(1, Some(*speed));
                }
                rounds.push((round, speeds));
            }
            let verdict = sandbox
                .write("all.log", text)
                .topoc("verify --nccl-tests all.log --format json")
                .json();
            let suspects = verdict["suspects"].as_array().unwrap();
            assert!(
                !faults.is_empty() || verdict["ok"] == true && suspects.is_empty(),
                "{:#}",
                verdict["findings"]
            );

            let missed = faults
                .keys()
                .filter(|part| !suspects.iter().any(|suspect| part.is_among(suspect)))
                .count();
            let sound = suspects
                .iter()
                .filter(|suspect| !faults.keys().any(|part| part.is_among(suspect)))
                .count();
            alone += suspects.iter().filter(|suspect| suspect["or"][0].is_null()).count();
            ours.planted += faults.len();
            ours.found += faults.len() - missed;
            ours.named += suspects.len();
            ours.sound += sound;
            if missed + sound > 0 {
                misses.push(format!(
                    "shape {shape_number}: {faults:.2?} gave {:.300}",
                    verdict["suspects"].to_string()
                ));
            }
            let faulty = Vec::from_iter(faults.keys().filter_map(|part| part.host()));
            for (rule, score) in RULES.into_iter().zip(&mut peers) {
                let blamed = blamed_by(rule, &rounds);
                score.planted += faults.len();
                score.found += faulty.iter().filter(|host| blamed.contains(host)).count();
                score.named += blamed.len();
                score.sound += blamed.iter().filter(|host| !faulty.contains(host)).count();
            }
        }
    }
    println!("{}\ntopoc: {ours}; {alone} have no `or`", misses.join("\n"));
    for (rule, score) in RULES.iter().zip(peers) {
        println!("{}: {score}", rule.0);
    }
    assert!(100 * ours.found >= 95 * ours.planted && 100 * ours.sound <= ours.named);
}
