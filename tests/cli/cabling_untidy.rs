//! Seeded sites with what real ones have beside their rules.

use oorandom::Rand32;

use crate::support::Sandbox;
use crate::support::each_cable::{self, Ends, Harm};
use crate::support::random::{pick, seeds};
use crate::support::wiring::{Wiring, shuffle, wire};

const SEEDS: u64 = 8;

struct Site {
    random: Rand32,
    wiring: Wiring,
    leaves: Vec<String>,
    /// The switches that uplinks go to, which are a director's line chips if there is one.
    spines: Vec<String>,
    /// The cables that are down.
    dead: Vec<Ends>,
}

impl Site {
    fn new(seed: u64) -> Self {
        let mut site = Self {
            random: Rand32::new(seed),
            wiring: Wiring(Vec::new()),
            leaves: Vec::new(),
            spines: Vec::new(),
            dead: Vec::new(),
        };
        site.add_spines(seed % 4 == 1);
        site.add_compute();
        let regular = site.wiring.clone();
        let oddities: [fn(&mut Self); 5] = [
            Self::add_storage,
            Self::add_chained_leaf,
            Self::add_manager,
            Self::add_login_host,
            Self::add_peer_links,
        ];
        for add in oddities {
            if site.random.rand_range(0..3) > 0 {
                add(&mut site);
            }
        }
        let mut doomed = regular.0;
        shuffle(&mut doomed, seed);
        for cable in doomed.iter().take(seed as usize % 3) {
            site.dead.push(
                each_cable::listed(&Wiring(vec![cable.clone()]).topology_file()).remove(0).ends,
            );
            site.wiring.0.retain(|wire| wire.ends != cable.ends);
        }
        if seed.is_multiple_of(2) {
            site.wiring.shuffle_ports(seed);
        }
        site
    }

    /// On the next free ports.
    fn join(&mut self, lower: &str, upper: &str, speed: &'static str) {
        let free = |device: &str| {
            let sockets = self.wiring.0.iter().flat_map(|wire| &wire.ends);
            1 + sockets.filter(|socket| socket.0 == device).count() as u32
        };
        self.wiring.0.push(wire((lower, free(lower)), (upper, free(upper)), speed));
    }

    fn any(&mut self, switches: &[String]) -> String {
        switches[self.random.rand_range(0..switches.len() as u32) as usize].clone()
    }

    fn add_spines(&mut self, are_of_a_director: bool) {
        for nth in 1..=pick(&mut self.random, &[2, 3, 4]) {
            if !are_of_a_director {
                self.spines.push(format!("Spine_{nth}.ib.example.org"));
                continue;
            }
            let chip = format!("MF0;core1:CS8500/L{nth:02}/U1");
            for board in [1, 1, 2, 2] {
                self.join(&chip, &format!("MF0;core1:CS8500/S{board:02}/U1"), "4xHDR");
            }
            self.spines.push(chip);
        }
    }

    fn add_compute(&mut self) {
        let rails = pick(&mut self.random, &[1, 2, 4]);
        let in_a_block = pick(&mut self.random, &[3, 4, 6]);
        let links = pick(&mut self.random, &[1, 2]);
        let name = pick(&mut self.random, &["gpu0N", "10N", "R1-Node_N.example.org", "nNb"]);
        for block in 0..pick(&mut self.random, &[2, 3]) {
            for rail in 0..rails {
                let leaf = format!("MF0;su{block}-r{rail}:MQM8700/U1");
                for host in block * in_a_block..(block + 1) * in_a_block {
                    let (stem, ending) = name.rsplit_once('N').unwrap();
                    self.join(&format!("{stem}{}{ending} mlx5_{rail}", host + 11), &leaf, "4xHDR");
                }
                for spine in self.spines.clone() {
                    for _ in 0..links {
                        self.join(&leaf, &spine, "4xHDR");
                    }
                }
                self.leaves.push(leaf);
            }
        }
    }

    fn add_storage(&mut self) {
        for host in 1..=3 {
            for nic in 0..2 {
                self.join(&format!("oss{host} mlx5_{nic}"), "storage-leaf", "4xEDR");
            }
        }
        for spine in self.spines.clone().into_iter().take(2) {
            self.join("storage-leaf", &spine, "4xHDR");
        }
    }

    fn add_chained_leaf(&mut self) {
        let leaf = self.any(&self.leaves.clone());
        for host in 1..=4 {
            self.join(&format!("old{host} mlx5_0"), "annex", "4xEDR");
        }
        for _ in 0..2 {
            self.join("annex", &leaf, "4xEDR");
        }
    }

    fn add_manager(&mut self) {
        let spine = self.any(&self.spines.clone());
        self.join("UFM-A mlx5_0", &spine, "4xHDR");
    }

    fn add_login_host(&mut self) {
        let leaf = self.any(&self.leaves.clone());
        self.join("login mlx5_2", &leaf, "4xHDR");
    }

    fn add_peer_links(&mut self) {
        for _ in 0..2 {
            self.join(&self.leaves[0].clone(), &self.leaves[1].clone(), "4xHDR");
        }
    }
}

#[test]
fn each_cable_that_is_cut_fails_the_sites_draft_by_name() {
    for seed in seeds(SEEDS) {
        each_cable::harm_each(&Sandbox::new(), &Site::new(seed).wiring.topology_file(), Harm::Cut);
    }
}

#[test]
fn each_cable_that_is_slowed_fails_the_sites_draft_by_name() {
    for seed in seeds(SEEDS) {
        each_cable::harm_each(&Sandbox::new(), &Site::new(seed).wiring.ports_file(), Harm::Slow);
    }
}

#[test]
fn a_draft_has_the_cables_of_the_dump_and_no_others_but_dead_ones() {
    for seed in seeds(8 * SEEDS) {
        let site = Site::new(seed);
        let dump = site.wiring.topology_file();
        let sandbox = Sandbox::new();
        let draft = each_cable::draft(sandbox.write("dump/ib", &dump));
        println!("seed {seed}:\n{draft}");
        let seen = each_cable::listed(&dump).into_iter().map(|cable| cable.ends);
        let unseen = each_cable::less(each_cable::drafted(&sandbox), seen);
        each_cable::less(site.dead, unseen.clone());

        let missing = "accept \"cabling::missing";
        sandbox.write("cluster.kdl", draft.replace(missing, &format!("/- {missing}")));
        assert_eq!(each_cable::verdict(&sandbox)["cables"]["wrong"], unseen.len());
    }
}
