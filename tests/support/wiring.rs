//! A fabric as it might be built from `cables.csv`, faults and all, in the forms that tools print.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// A device and a port from 1. A NIC is the device `HOST mlx5_N`, with the one port.
pub type Socket = (String, u32);

#[derive(Clone)]
pub struct Wire {
    pub ends: [Socket; 2],
    pub speed: &'static str,
    pub plane: u32,
}

#[derive(Clone)]
pub struct Wiring(pub Vec<Wire>);

pub fn socket(device: &str, port: u32) -> Socket {
    (device.to_owned(), port)
}

pub fn wire(lower: (&str, u32), upper: (&str, u32), speed: &'static str) -> Wire {
    Wire { ends: [socket(lower.0, lower.1), socket(upper.0, upper.1)], speed, plane: 0 }
}

pub fn is_nic(device: &str) -> bool {
    device.contains(" mlx5_")
}

impl Wiring {
    /// From a cable plan with the default names. If any port is split, every port has two numbers.
    pub fn from_plan(csv: &str) -> Self {
        let rows: Vec<Vec<&str>> =
            csv.lines().skip(1).map(|row| row.split(',').collect()).collect();
        let legs = if rows.iter().any(|cells| !cells[4].is_empty() || !cells[7].is_empty()) {
            2
        } else {
            1
        };
        let end = |device: &str, port: &str| {
            let numbers: Vec<u32> = port.split(char::is_alphabetic).flat_map(str::parse).collect();
            match port.strip_prefix("swp") {
                Some(_) => {
                    (device.to_owned(), (numbers[0] - 1) * legs + numbers.get(1).unwrap_or(&0) + 1)
                }
                None if port.starts_with("eth") => (format!("{device} mlx5_{}", numbers[0] - 1), 1),
                None => (format!("{device} {port}"), 1),
            }
        };
        let wire = |cells: &Vec<&str>| {
            let speeds = [
                ("800Gbps", "4xXDR"),
                ("400Gbps", "4xNDR"),
                ("200Gbps", "4xHDR"),
                ("100Gbps", "4xEDR"),
            ];
            let speed = speeds.iter().find(|known| known.0 == cells[8]).unwrap().1;
            let ends = [end(cells[2], cells[3]), end(cells[5], cells[6])];
            Wire { ends, speed, plane: cells[9].parse().unwrap_or(0) }
        };
        Self(rows.iter().map(wire).collect())
    }

    /// The wire whose lower end is in this socket.
    pub fn at(&mut self, device: &str, port: u32) -> &mut Wire {
        self.0.iter_mut().find(|wire| wire.ends[0] == socket(device, port)).unwrap()
    }

    pub fn swap(&mut self, first: (&str, u32), second: (&str, u32)) {
        let upper = self.at(first.0, first.1).ends[1].clone();
        let upper = std::mem::replace(&mut self.at(second.0, second.1).ends[1], upper);
        self.at(first.0, first.1).ends[1] = upper;
    }

    /// Removes the wire whose lower end is in this socket.
    pub fn pull(&mut self, device: &str, port: u32) {
        self.0.retain(|wire| wire.ends[0] != socket(device, port));
    }

    /// Removes every wire of the devices whose names start with `prefix`.
    pub fn unplug(&mut self, prefix: &str) {
        self.0.retain(|wire| wire.ends.iter().all(|end| !end.0.starts_with(prefix)));
    }

    pub fn add(&mut self, lower: Socket, upper: Socket) {
        self.0.push(Wire { ends: [lower, upper], ..self.0[0].clone() });
    }

    pub fn switches(&self) -> BTreeSet<String> {
        let devices = self.0.iter().flat_map(|wire| &wire.ends).map(|end| &end.0);
        devices.filter(|device| !is_nic(device)).cloned().collect()
    }

    /// Gives the switches names that tell nothing, in a seeded order.
    pub fn rename_switches(&mut self, seed: u64) {
        let mut switches = Vec::from_iter(self.switches());
        shuffle(&mut switches, seed);
        let names: BTreeMap<_, _> = switches.into_iter().zip(0..).collect();
        for end in self.0.iter_mut().flat_map(|wire| &mut wire.ends) {
            if let Some(number) = names.get(&end.0) {
                end.0 = format!("ib{number}");
            }
        }
    }

    /// Deals out each switch's ports anew, which changes no path.
    pub fn shuffle_ports(&mut self, seed: u64) {
        let mut used: BTreeMap<String, Vec<u32>> = BTreeMap::new();
        for (device, port) in self.0.iter().flat_map(|wire| &wire.ends) {
            used.entry(device.clone()).or_default().push(*port);
        }
        used.values_mut().zip(seed * 10_000..).for_each(|(ports, seed)| shuffle(ports, seed));
        for (device, port) in self.0.iter_mut().flat_map(|wire| &mut wire.ends) {
            *port = used.get_mut(device).unwrap().pop().unwrap();
        }
    }

    fn by_device(&self) -> BTreeMap<&str, Vec<(u32, &Socket, &str)>> {
        let mut devices: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for Wire { ends: [a, b], speed, .. } in &self.0 {
            devices.entry(&a.0).or_default().push((a.1, b, *speed));
            devices.entry(&b.0).or_default().push((b.1, a, *speed));
        }
        devices.values_mut().for_each(|ports| ports.sort());
        devices
    }

    /// The parts that discovery finds, which does not pass through a host.
    pub fn pieces(&self) -> Vec<Wiring> {
        let (devices, mut piece_of, mut pieces) = (self.by_device(), BTreeMap::new(), Vec::new());
        for wire in &self.0 {
            let mut reached = vec![wire.ends[1].0.as_str()];
            if !piece_of.contains_key(reached[0]) {
                pieces.push(Wiring(Vec::new()));
            }
            while let Some(device) = reached.pop() {
                if !piece_of.contains_key(device) {
                    piece_of.insert(device, pieces.len() - 1);
                    reached.extend(devices[device].iter().map(|port| port.1.0.as_str()));
                }
            }
            pieces[piece_of[wire.ends[1].0.as_str()]].0.push(wire.clone());
        }
        pieces
    }

    /// In the form that ibnetdiscover prints, which ibsim also loads.
    pub fn topology_file(&self) -> String {
        let devices = self.by_device();
        let ids = devices.keys().zip(1u64..).map(|(&device, n)| {
            (device, format!("{}-{:016x}", if is_nic(device) { 'H' } else { 'S' }, n << 8))
        });
        let (ids, mut text) = (ids.collect::<BTreeMap<_, _>>(), String::new());
        for (&device, ports) in &devices {
            let (kind, key) = if is_nic(device) { ("Ca", "ca") } else { ("Switch", "switch") };
            let (id, size) = (&ids[device], ports.last().unwrap().0);
            _ = writeln!(text, "\nvendid=0x0\ndevid=0x0\n{key}guid=0x{}", &id[2..]);
            _ = writeln!(text, "{kind}\t{size} \"{id}\"\t\t# \"{device}\"");
            for (port, (far, far_port), speed) in ports {
                let far_id = &ids[far.as_str()];
                _ = writeln!(
                    text,
                    "[{port}]\t\"{far_id}\"[{far_port}]\t\t# \"{far}\" lid 0 {speed}"
                );
            }
        }
        text
    }

    /// In the form of `ibnetdiscover -p`.
    pub fn ports_file(&self) -> String {
        let devices = self.by_device();
        let guids: BTreeMap<_, _> =
            devices.keys().zip(1u64..).map(|(&device, n)| (device, n << 8)).collect();
        let end = |device: &str, port: u32| {
            format!(
                "{} {:5} {port:2} 0x{:016x}",
                if is_nic(device) { "CA" } else { "SW" },
                0,
                guids[device]
            )
        };
        let mut text = String::new();
        for (&device, ports) in &devices {
            for (port, (far, far_port), speed) in ports {
                let (near, other, speed) =
                    (end(device, *port), end(far, *far_port), speed.replace('x', "x "));
                _ = writeln!(text, "{near} {speed} - {other} ( '{device}' - '{far}' )");
            }
        }
        text
    }

    /// For each host and switch, its neighbours: own port, their name, their port.
    pub fn neighbours(&self) -> BTreeMap<String, Vec<[String; 3]>> {
        let named = |(device, port): &Socket| match device.split_once(" mlx5_") {
            Some((host, nic)) => (host.to_owned(), format!("ens{nic}np0")),
            None => (device.clone(), format!("swp{port}")),
        };
        let mut files: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for [a, b] in self.0.iter().map(|wire| wire.ends.each_ref().map(named)) {
            files.entry(a.0.clone()).or_default().push([a.1.clone(), b.0.clone(), b.1.clone()]);
            files.entry(b.0).or_default().push([b.1, a.0, a.1]);
        }
        files
    }
}

pub fn shuffle<T>(items: &mut [T], seed: u64) {
    let mut random = oorandom::Rand32::new(seed);
    for last in (1..items.len()).rev() {
        items.swap(last, random.rand_range(0..last as u32 + 1) as usize);
    }
}
