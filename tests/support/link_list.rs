//! Strict readers of the SimAI and ASTRA-sim ns-3 link lists. They share no code with topoc, and
//! panic on whatever the simulators would abort on or misread.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug)]
pub struct LinkList {
    pub endpoints: usize,
    pub per_server: usize,
    pub nvswitches: usize,
    pub nodes: usize,
    /// Bits per second and nanoseconds, by pair of ids, the lower first.
    pub links: BTreeMap<(usize, usize), (u64, u64)>,
}

impl LinkList {
    pub fn simai(text: &str) -> Self {
        let header: Vec<&str> = text.lines().next().unwrap().split(' ').collect();
        assert_eq!(header.len(), 6, "{header:?}");
        let [nodes, per_server, nvswitches, switches, links] =
            [0, 1, 2, 3, 4].map(|n| header[n].parse().unwrap());
        let list = Self {
            per_server,
            nvswitches,
            ..Self::body(text, nodes, nvswitches + switches, links)
        };
        assert_eq!(list.endpoints, per_server * nvswitches, "one NVSwitch for each whole server");
        for gpu in 0..list.endpoints {
            assert!(
                list.links.contains_key(&(gpu, list.endpoints + gpu / per_server)),
                "NVSwitch of {gpu}"
            );
        }
        let on_nvswitch = |(_, b): &&(usize, usize)| *b < list.endpoints + nvswitches;
        assert_eq!(
            list.links.keys().filter(on_nvswitch).count(),
            list.endpoints,
            "no other NVLinks"
        );
        list
    }

    pub fn ns3(text: &str) -> Self {
        let header: Vec<usize> =
            text.lines().next().unwrap().split(' ').map(|n| n.parse().unwrap()).collect();
        assert_eq!(header.len(), 3);
        Self::body(text, header[0], header[1], header[2])
    }

    fn body(text: &str, nodes: usize, switches: usize, count: usize) -> Self {
        assert!(text.ends_with('\n'));
        let mut lines = text.lines().skip(1);
        let ids: Vec<usize> =
            lines.next().unwrap().split_whitespace().map(|id| id.parse().unwrap()).collect();
        assert_eq!(ids, Vec::from_iter(nodes - switches..nodes), "switches come last");
        let mut links = BTreeMap::new();
        for line in lines {
            let [a, b, rate, delay, errors] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let (a, b): (usize, usize) = (a.parse().unwrap(), b.parse().unwrap());
            assert!(a != b && a.max(b) < nodes, "{line}");
            assert!((0.0..=1.0).contains(&errors.parse::<f64>().unwrap()), "{line}");
            let nanoseconds = delay.strip_suffix("ms").unwrap().parse::<f64>().unwrap() * 1e6;
            let earlier =
                links.insert((a.min(b), a.max(b)), (bits(rate), nanoseconds.round() as u64));
            assert!(earlier.is_none(), "only the last link of a pair carries traffic: {line}");
        }
        assert_eq!(links.len(), count, "the header's link count is trusted");
        Self { endpoints: nodes - switches, per_server: 1, nvswitches: 0, nodes, links }
    }

    pub fn neighbours(&self, node: usize) -> Vec<usize> {
        let other =
            |&(a, b): &(usize, usize)| (a == node).then_some(b).or((b == node).then_some(a));
        self.links.keys().filter_map(other).collect()
    }

    /// The rates between the first so many nodes. The others are added hops, in rounds of one for each
    /// endpoint, and count as their endpoints.
    pub fn rates_among(&self, devices: usize) -> BTreeMap<(usize, usize), u64> {
        assert_eq!((self.nodes - devices) % self.endpoints, 0);
        let device = |id: usize| id.checked_sub(devices).map_or(id, |nth| nth % self.endpoints);
        let mut rates = BTreeMap::new();
        for (&(a, b), &(rate, _)) in &self.links {
            if device(a) != device(b) {
                rates.insert((device(a).min(device(b)), device(a).max(device(b))), rate);
            }
        }
        rates
    }

    /// Whether all endpoints reach each other, given that only switches forward.
    pub fn is_routable(&self) -> bool {
        let neighbours: Vec<_> = (0..self.nodes).map(|node| self.neighbours(node)).collect();
        (0..self.endpoints).all(|source| {
            let (mut seen, mut open) = (BTreeSet::from([source]), vec![source]);
            while let Some(node) = open.pop() {
                let fresh = neighbours[node].iter().filter(|&&next| seen.insert(next));
                open.extend(fresh.filter(|&&next| next >= self.endpoints));
            }
            seen.range(..self.endpoints).count() == self.endpoints
        })
    }

    /// Checks that each rate on an ordinary switch is a key of all three maps.
    pub fn check_rate_maps(&self, maps: &str) {
        let ordinary =
            self.links.iter().filter(|(pair, _)| pair.1 >= self.endpoints + self.nvswitches);
        let rates: BTreeSet<u64> = ordinary.map(|(_, link)| link.0).collect();
        for name in ["KMAX_MAP", "KMIN_MAP", "PMAX_MAP"] {
            let words: Vec<_> =
                maps.lines().find(|line| line.starts_with(name)).unwrap().split(' ').collect();
            assert_eq!(words.len(), 2 + 2 * words[1].parse::<usize>().unwrap());
            assert_eq!(rates, words[2..].chunks(2).map(|pair| pair[0].parse().unwrap()).collect());
        }
    }
}

fn bits(rate: &str) -> u64 {
    let (digits, unit) = rate.split_at(rate.find(char::is_alphabetic).unwrap());
    let power =
        ["bps", "kbps", "Mbps", "Gbps"].iter().position(|known| *known == unit).expect(rate);
    digits.parse::<u64>().unwrap() * 1000u64.pow(power as u32)
}
