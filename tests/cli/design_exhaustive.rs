//! `topoc design` against a search that prunes nothing, on small random catalogues. This one wires
//! every choice and counts its paths, and shares no rule with topoc's.

use oorandom::Rand32;

use crate::support::Sandbox;
use crate::support::random::seeds;

/// In units of 100 Gb/s. A NIC has 2.
const RATES: [u64; 3] = [1, 2, 4];
const NIC_RATE: u64 = 2;

#[derive(Clone, Copy, Debug)]
struct Switch {
    ports: u64,
    speed: u64,
    breakout: u64,
    cost: u64,
    watts: u64,
}

#[derive(Debug)]
struct Case {
    hosts: u64,
    nics: u64,
    taper: u64,
    switches: Vec<Switch>,
    /// By position in `RATES`.
    cable_costs: [u64; 3],
    most_watts: u64,
}

/// The tiers so far.
#[derive(Clone)]
struct Stack {
    tiers: usize,
    model: Switch,
    blocks: u64,
    /// Links into a switch of the last tier, and their rate.
    down: (u64, u64),
    /// For each leaf of a block, its paths to each switch of the last tier's block above it.
    paths: Vec<Vec<u64>>,
    cost: u64,
    watts: u64,
}

impl Switch {
    fn ports_for(&self, (links, rate): (u64, u64)) -> u64 {
        match rate > self.speed {
            true => u64::MAX / 4,
            false => links.div_ceil((self.speed / rate).min(self.breakout)),
        }
    }
}

impl Case {
    fn draw(seed: u64) -> Self {
        let random = &mut Rand32::new(seed);
        let mut between = |low: u32, high: u32| u64::from(random.rand_range(low..high + 1));
        let switch = |_| Switch {
            ports: between(4, 8),
            speed: 2 * between(1, 2),
            breakout: between(1, 2),
            cost: between(20, 200),
            watts: between(1, 9),
        };
        let switches = (0..2).map(switch).collect();
        let (hosts, nics) = (between(2, 20), between(1, 2));
        let most_watts = if between(0, 2) == 0 { hosts * nics * between(1, 3) } else { 1_000_000 };
        Self {
            hosts,
            nics,
            taper: between(1, 2),
            switches,
            cable_costs: RATES.map(|rate| between(1, 9) * rate),
            most_watts,
        }
    }

    fn declaration(&self) -> String {
        let mut text = format!("system box {{ nics count={} speed=\"200G\"; }}\n", self.nics);
        for (nth, Switch { ports, speed, breakout, cost, watts }) in
            self.switches.iter().enumerate()
        {
            text += &format!(
                "switch s{nth} ports={ports} speed=\"{speed}00G\" breakout={breakout} cost={cost} power=\"{watts}W\"\n"
            );
        }
        for (rate, cost) in RATES.iter().zip(self.cable_costs) {
            text += &format!("cable speed=\"{rate}00G\" cost={cost} power=\"0W\"\n");
        }
        text + &format!("require \"f.power <= {}W\"\n", self.most_watts)
    }

    /// The NICs' rate, and those that some port has whole or split.
    fn rates(&self) -> impl Iterator<Item = (u64, u64)> {
        let is_offered = |rate: u64| {
            self.switches
                .iter()
                .any(|model| rate == model.speed || rate * model.breakout == model.speed)
        };
        RATES
            .into_iter()
            .zip(self.cable_costs)
            .filter(move |&(rate, _)| rate == NIC_RATE || is_offered(rate))
    }

    /// The cost and the watts of every fabric of up to three tiers.
    fn all(&self) -> Vec<(u64, u64)> {
        let mut found = Vec::new();
        for (rails, &model) in
            (1..=self.nics).flat_map(|rails| self.switches.iter().map(move |model| (rails, model)))
        {
            let per_host = self.nics / rails;
            for down in (1..=16 / per_host).map(|hosts| hosts * per_host) {
                let blocks = (self.hosts * per_host).div_ceil(down);
                let leaves = Stack {
                    tiers: 1,
                    model,
                    blocks,
                    down: (down, NIC_RATE),
                    paths: (0..rails)
                        .map(|leaf| (0..rails).map(|rail| u64::from(rail == leaf)).collect())
                        .collect(),
                    cost: blocks * rails * model.cost
                        + self.hosts * self.nics * self.cable_costs[1],
                    watts: blocks * rails * model.watts,
                };
                self.extend(&leaves, &mut found);
            }
        }
        found
    }

    fn extend(&self, stack: &Stack, found: &mut Vec<(u64, u64)>) {
        let Some(free) = stack.model.ports.checked_sub(stack.model.ports_for(stack.down)) else {
            return;
        };
        let mut paths = stack.paths.iter().flatten();
        if stack.blocks == 1 && paths.all(|&count| count == stack.paths[0][0]) {
            found.push((stack.cost, stack.watts));
        }
        if stack.tiers >= 3 {
            return;
        }
        let (width, taper) =
            (stack.paths[0].len() as u64, if stack.tiers == 1 { self.taper } else { 1 });
        for (rate, cable_cost) in self.rates() {
            let is_enough = |&up: &u64| up * rate * taper >= stack.down.0 * stack.down.1;
            for up in
                (1..=16).filter(is_enough).filter(|&up| stack.model.ports_for((up, rate)) <= free)
            {
                for (stripes, links) in
                    (1..=width).flat_map(|stripes| (1..=up).map(move |links| (stripes, links)))
                {
                    if width % stripes != 0 || up % links != 0 {
                        continue;
                    }
                    let per_stripe = up / links;
                    let onward = |paths: &Vec<u64>| {
                        let of_stripe = |stripe| {
                            paths.iter().skip(stripe as usize).step_by(stripes as usize).sum()
                        };
                        (0..stripes * per_stripe)
                            .map(|upper| of_stripe(upper / per_stripe))
                            .collect()
                    };
                    let paths: Vec<Vec<u64>> = stack.paths.iter().map(onward).collect();
                    let groups = if stack.tiers == 2 { stack.blocks } else { 1 }..=stack.blocks;
                    for (group, &model) in groups
                        .flat_map(|group| self.switches.iter().map(move |model| (group, model)))
                    {
                        let (blocks, down) =
                            (stack.blocks.div_ceil(group), (group * width / stripes * links, rate));
                        if model.ports_for(down) > model.ports {
                            continue;
                        }
                        let switches = blocks * stripes * per_stripe;
                        let cost = stack.cost
                            + switches * model.cost
                            + stack.blocks * width * up * cable_cost;
                        let watts = stack.watts + switches * model.watts;
                        self.extend(
                            &Stack {
                                tiers: stack.tiers + 1,
                                model,
                                blocks,
                                down,
                                paths: paths.clone(),
                                cost,
                                watts,
                            },
                            found,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn the_search_finds_what_trying_everything_finds() {
    let (mut by_tiers, mut limited, mut impossible) = ([0; 4], 0, 0);
    for case in seeds(80).map(Case::draw) {
        let all = case.all();
        let Some(cheapest) = all.iter().map(|&(cost, _)| cost).min() else { continue };
        let best =
            all.iter().filter(|&&(_, watts)| watts <= case.most_watts).map(|&(cost, _)| cost).min();
        let arguments = format!(
            "design --system box --hosts {} --oversubscription {}:1 --best 1 --format json",
            case.hosts, case.taper
        );
        let answer = Sandbox::with(&case.declaration())
            .topoc(&arguments)
            .exits(best.is_none().into())
            .json();
        let (cost, least) = (answer["designs"][0]["cost"].as_f64(), best.map(|cost| cost as f64));
        let share = answer["tie_share"].as_f64().unwrap_or(0.0);
        let most = least.map(|least| least * (1.0 + share));
        assert!(share <= 0.005 && (least..=most).contains(&cost), "{case:?}\n{answer}");
        assert_eq!(answer["proven"], true, "{case:?}");
        by_tiers[answer["designs"][0]["tiers"].as_array().map_or(0, Vec::len)] += 1;
        limited += u32::from(best > Some(cheapest));
        impossible += u32::from(best.is_none());
    }
    assert!(
        by_tiers[1..].iter().all(|&count| count >= 3) && limited > 0 && impossible > 0,
        "{by_tiers:?} {limited} {impossible}"
    );
}
