//! No analytical case lets a collective beat a cut of the real links. The cuts are those round each
//! run of ranks, and each has the capacity of a maximum flow.

use oorandom::Rand32;
use topoc::{Compiler, Design};

use crate::analytical::least_time;
use crate::draft::{Draft, Kind};
use crate::network::{Network, maximum_flow};
use crate::random::pick;
use crate::{Seen, drafts};

const BYTES: f64 = (1 << 30) as f64;
const COLLECTIVES: [&str; 4] = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all"];
const SCALE_UP_GBPS: u64 = 1000;

fn compile(cluster: &str, collective: &str, group: usize, stride: usize) -> Option<Design> {
    let step = format!("{collective} size=\"1GiB\" group={group} stride={stride}");
    Compiler::new().compile("random.kdl", &format!("{cluster}\nworkload w {{ {step}; }}")).ok()
}

fn time(design: &Design, collective: &str) -> Option<f64> {
    let build = design.build(&["astra-analytical"], &[]).ok()?;
    let read =
        |name: &str| build.files().iter().find(|file| file.name() == name).unwrap().to_bytes();
    Some(least_time(read, collective, BYTES))
}

/// In Gb/s, from a set of endpoints to all others, over the fabric and the scale-up switches.
fn capacity(draft: &Draft, network: &Network, is_inside: &[bool]) -> u64 {
    let mut links = Vec::new();
    let mut next_vertex = 2 + is_inside.len() + network.switches.len();
    let vertex = |device: usize| match is_inside.get(device) {
        Some(&inside) => usize::from(inside),
        None => 2 + device - network.switches[0].index(),
    };
    for wire in &network.wires {
        // A NIC, which each of its sharers may fill.
        links.extend(
            (0..wire.sharers).map(|nth| (vertex(wire.ends[0] + nth), next_vertex, wire.gbps)),
        );
        links.push((next_vertex, vertex(wire.ends[1]), wire.gbps));
        next_vertex += 1;
    }
    let system = &draft.systems[0];
    let domain = (system.hosts_per_domain * system.endpoints()) as usize;
    if let Some(domain) = std::num::NonZero::new(domain) {
        for endpoint in 0..is_inside.len() {
            links.push((vertex(endpoint), next_vertex + endpoint / domain, SCALE_UP_GBPS));
        }
    }
    let vertices = next_vertex + is_inside.len();
    let mut capacities = vec![vec![0; vertices]; vertices];
    for (a, b, gbps) in links {
        capacities[a][b] += gbps;
        capacities[b][a] += gbps;
    }
    maximum_flow(capacities)
}

/// The buffers that must leave `inside` members of a group, whatever the algorithm.
fn leaving(collective: &str, inside: f64, size: f64) -> f64 {
    match collective {
        _ if inside == 0.0 || inside == size => 0.0,
        "all-reduce" => 1.0,
        "all-gather" => inside / size,
        "reduce-scatter" => (size - inside) / size,
        _ => inside * (size - inside) / size,
    }
}

fn check(mut draft: Draft, random: &mut Rand32, seen: &mut Seen) {
    let per_domain = draft.systems[0].hosts_per_domain.max(1);
    for line in &mut draft.hosts {
        (line.system, line.count) = (0, line.count.next_multiple_of(per_domain));
    }
    let ranks = draft.endpoints() as usize;
    let mut divisor = |of: usize| {
        let all: Vec<_> = (1..=of).filter(|&n| of.is_multiple_of(n)).collect();
        pick(random, &all)
    };
    let group = divisor(ranks).max(divisor(ranks));
    let stride = divisor(ranks / group);
    let runs = (0..ranks).flat_map(|first| (first + 1..=ranks).map(move |end| first..end));
    let runs = runs.map(|run| Vec::from_iter((0..ranks).map(|rank| run.contains(&rank))));
    let mut cuts = None;
    for collective in COLLECTIVES {
        let Some(design) = compile(&draft.to_string(), collective, group, stride) else { return };
        let Some(time) = time(&design, collective) else { return };
        let cuts: &Vec<_> = cuts.get_or_insert_with(|| {
            let network = Network::new(design.topologies().next().unwrap(), true);
            runs.clone().map(|set| (capacity(&draft, &network, &set), set)).collect()
        });
        let floor_of = |(gbps, set): &(u64, Vec<bool>)| {
            let firsts = (0..ranks).filter(|rank| rank % (group * stride) < stride);
            let inside = |first| (0..group).filter(|nth| set[first + nth * stride]).count() as f64;
            let buffers: f64 =
                firsts.map(|first| leaving(collective, inside(first), group as f64)).sum();
            buffers * BYTES * 8.0 / *gbps as f64
        };
        let floor = cuts.iter().map(floor_of).fold(0.0, f64::max);
        // Elsewhere the narrowest cut may run through a tier, and not above a part of it.
        let is_regular = draft.kind == Kind::Grid
            || draft.kind == Kind::Clos
                && draft.fault.is_empty()
                && draft.nodes.is_empty()
                && !design.warnings().to_string().contains("straddle");
        let promised = cuts.iter().filter(|(_, set)| {
            is_regular || set.iter().filter(|is_member| **is_member).count() == 1
        });
        let promised = promised.map(floor_of).fold(0.0, f64::max);
        assert!(
            time >= promised * (1.0 - 1e-6),
            "{draft}{collective} group={group} stride={stride}: {time} < {promised}"
        );
        seen.note("cases", true);
        seen.note("below some cut", time < floor * (1.0 - 1e-6));
        seen.note("near the floor", time < 1.3 * floor);
        seen.note("faults", !draft.fault.is_empty());
        seen.note("stride", stride > 1);
    }
}

#[test]
fn no_collective_beats_a_cut() {
    for (kind, draws) in
        [(Kind::Clos, 400), (Kind::Dragonfly, 150), (Kind::Grid, 200), (Kind::Pods, 200)]
    {
        let (mut random, mut seen) = (Rand32::new(1), Seen::default());
        drafts(kind, draws).for_each(|draft| check(draft, &mut random, &mut seen));
        seen.assert_several(&["near the floor", "faults", "stride"]);
        assert!(100 * seen.0["below some cut"] <= seen.0["cases"]);
    }
}

/// Eight hosts of eight GPUs, in as many blocks as `down` leaves.
#[test]
fn blocks_never_make_a_design_faster() {
    let time = |down: u32, collective, stride: usize| {
        let cluster = format!(
            r#"accelerator a
            system n {{ accelerators a count=8; scale-up switched speed="2880G"; nics count=8 speed="400G"; }}
            cluster c {{ hosts n count=8; fabric f clos {{ rails 8; tier leaf down={down}; tier spine count={down}; }}; }}"#
        );
        time(&compile(&cluster, collective, 64 / stride, stride).unwrap(), collective).unwrap()
    };
    for (collective, stride) in
        COLLECTIVES.iter().flat_map(|&collective| [(collective, 1), (collective, 8)])
    {
        assert!([8, 4, 2, 1].map(|down| time(down, collective, stride)).is_sorted());
    }
    // 2 x 7/8 of the buffer, at 50 bytes a nanosecond.
    assert!((1.0..1.01).contains(&(time(2, "all-reduce", 8) / (1.75 * BYTES / 50.0))));
}
