//! What holds of any network, on seeded designs that combine pods, planes, mixed speeds, unlike
//! latencies, scale-up domains, PCIe and faults.

use oorandom::Rand32;
use topoc::estimate::{
    Algorithm, Alone, Collective, Estimate, Library, Pattern, Request, Routing, Work,
};
use topoc::{Compiler, Design, DeviceRole};

use crate::random::pick;
use crate::{assert_near, draws, grouped};

const TOLERANCE: f64 = 0.01;
const SIZES: [u64; 2] = [64 << 10, 1 << 30];

struct Site {
    /// With `SPINE` and `PCIE` for two rates.
    text: String,
    gpus: u32,
    ranks: u32,
    has_pcie: bool,
}

/// One line of a `fault`, and the names of which the bottleneck must have one if it is to blame.
#[derive(Clone, Debug)]
struct Fault {
    line: String,
    names: Vec<String>,
}

impl Site {
    fn draw(random: &mut Rand32) -> Self {
        let gpus = pick(random, &[1, 2, 4, 4]);
        let planes = pick(random, &[1, 1, 2]);
        let rails = pick(random, &[1, gpus]);
        let scale_up = match if gpus == 1 { 0 } else { random.rand_range(0..5) } {
            0 => "",
            1 => r#"scale-up mesh speed="100GB/s" latency="25ns""#,
            2 => r#"scale-up switched switches=2 hosts=2 speed="200GB/s" latency="25ns""#,
            _ => r#"scale-up switched switches=2 speed="200GB/s" latency="25ns""#,
        };
        let has_pcie = random.rand_range(0..3) == 0;
        let pcie = if has_pcie { r#"pcie-speed="PCIE""# } else { "" };
        let numa = if gpus == 4 { pick(random, &["", r#"numa="0,0,1,1""#]) } else { "" };
        let system = |name: &str, gbps: u32| {
            format!(
                "system {name} {{ accelerators h100 count={gpus} {numa}\n{scale_up}\n\
                 nics count={gpus} ports={planes} speed=\"{gbps}G\" {numa} {pcie}; }}\n"
            )
        };
        let systems = system("fast", 400) + &system("other", pick(random, &[400, 400, 200]));
        let per_leaf = pick(random, &[2, 4]);
        let half = per_leaf * pick(random, &[1, 2]);
        let hosts = format!("hosts fast count={half}; hosts other count={half}");
        let [near, middle, far] = [(); 3].map(|()| pick(random, &["100ns", "500ns", "5us"]));
        let lower = format!(
            r#"planes {planes}; rails {rails}; tier leaf down={} latency="{near}"
            tier spine count={} links=1 speed="SPINE" latency="{middle}""#,
            per_leaf * gpus / rails,
            random.rand_range(2..6),
        );
        let pods = pick(random, &[1, 1, 2]);
        let cluster = match pods {
            1 => format!("{hosts}; fabric net clos {{ {lower}; }}"),
            _ => format!(
                r#"pod hall count=2 {{ {hosts}; fabric net clos {{ {lower}; }}; }}
                fabric net clos {{ tier core count=2 links=2 speed="400G" latency="{far}"; }}"#
            ),
        };
        let text = format!("use \"std/nvidia\"\n{systems}cluster c {{ {cluster}; }}\n");
        Self { text, gpus, ranks: pods * 2 * half * gpus, has_pcie }
    }

    /// `None` if the faults cut a rank off, or one changes nothing.
    fn with(&self, spine_gbps: u32, pcie_gbytes: u32, faults: &[Fault]) -> Option<Design> {
        let text = self
            .text
            .replace("SPINE", &format!("{spine_gbps}G"))
            .replace("PCIE", &format!("{pcie_gbytes}GB/s"));
        let lines = String::from_iter(faults.iter().map(|fault| format!("{}\n", fault.line)));
        let compiled = Compiler::new().compile("site.kdl", &format!("{text}fault {{\n{lines}}}"));
        compiled.inspect_err(|report| assert!(!faults.is_empty(), "{text}\n{report}")).ok()
    }

    fn under(&self, faults: &[Fault]) -> Option<Design> {
        self.with(200, 32, faults)
    }

    fn request(&self, random: &mut Rand32) -> Request {
        let (group, stride) =
            pick(random, &[(None, 1), (None, 1), (None, self.gpus), (Some(self.ranks / 2), 1)]);
        let patterns = [Collective::AllReduce, Collective::AllGather, Collective::AllToAll]
            .map(|collective| Pattern { collective, group, stride });
        let mut request = Request::new(Work::Each(patterns.into(), SIZES.into()));
        request.options.library = Some(pick(random, Library::ALL));
        request.options.routing = Some(Routing::Adaptive);
        request
    }
}

/// A dead or slow cable, a dead switch, or a GPU's dead scale-up links.
fn draw_fault(design: &Design, random: &mut Rand32) -> Fault {
    let net = design.topology("net").unwrap();
    let cables = Vec::from_iter(net.cables().map(|cable| cable.ends.map(|end| end.device)));
    let ends = pick(random, &cables);
    let [from, to] = ends.map(|end| net.device_name(end));
    let is_at_a_rank = net.role(ends[0]) == DeviceRole::Accelerator;
    let host = from.split("-acc").next().unwrap().to_owned();
    let switches = net.devices().filter(|&device| net.role(device) == DeviceRole::ScaleUpSwitch);
    let switches = Vec::from_iter(switches.take(2).map(|switch| net.device_name(switch)));
    let (line, names) = match random.rand_range(0..6) {
        0 if !is_at_a_rank => (format!("remove {to}"), vec![String::new()]),
        1 if !switches.is_empty() => {
            let lines = switches[..random.rand_range(1..3) as usize]
                .iter()
                .map(|switch| format!("remove host0-acc1 {switch}\n"));
            return Fault {
                line: lines.collect(),
                names: vec!["scale-up links of host0-acc1".to_owned()],
            };
        }
        2 | 3 => {
            (format!("degrade {from} {to} speed=\"{}G\"", pick(random, &[25, 100])), vec![host, to])
        }
        _ => (format!("remove {from} {to}"), vec![host, to]),
    };
    Fault { line, names }
}

fn rows(design: &Design, request: &Request) -> Vec<Estimate> {
    let rows = design.estimate(request, &Alone).unwrap().0.estimates;
    for row in &rows {
        assert!(row.seconds.is_finite() && row.seconds >= row.floor_seconds, "{row:?}");
        assert!(row.tier_loads.values().all(|load| (0.0..=1.0).contains(load)), "{row:?}");
    }
    rows
}

/// Gathers what is broken, so that a long run shows how often and by how much.
#[derive(Default)]
struct Breaches {
    comparisons: u32,
    list: Vec<(f64, String)>,
}

impl Breaches {
    fn require_no_faster(
        &mut self,
        worse: &[Estimate],
        better: &[Estimate],
        case: &dyn Fn() -> String,
    ) {
        for (worse, better) in worse.iter().zip(better).filter(|(worse, _)| worse.cut_off == 0) {
            self.comparisons += 1;
            let ratio = worse.seconds / better.seconds;
            if ratio < 1.0 - TOLERANCE {
                let show = |row: &Estimate| {
                    format!(
                        "{:?} {:.4e} {:.4e} {}",
                        row.algorithm, row.seconds, row.latency_seconds, row.bottleneck.description
                    )
                };
                let Estimate { library, collective, bytes, group, stride, .. } = worse;
                let what = format!("{library:?} {collective:?} of {bytes} by {group}/{stride}");
                self.list.push((
                    ratio,
                    format!(
                        "BREACH {ratio:.3} {what}: {} < {}\n{}",
                        show(worse),
                        show(better),
                        case()
                    ),
                ));
            }
        }
    }

    fn finish(mut self) {
        self.list.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.list.iter().for_each(|(_, breach)| println!("{breach}"));
        println!("{} breaches in {} comparisons", self.list.len(), self.comparisons);
        assert!(self.list.is_empty() && self.comparisons > 0);
    }
}

#[test]
fn a_further_fault_never_makes_a_collective_faster() {
    let mut breaches = Breaches::default();
    for mut random in draws(40) {
        let site = Site::draw(&mut random);
        let (whole, request) = (site.under(&[]).unwrap(), site.request(&mut random));
        let mut before = rows(&whole, &request);
        let mut faults = Vec::new();
        for _ in 0..3 {
            faults.push(draw_fault(&whole, &mut random));
            let Some(design) = site.under(&faults) else { break };
            let after = rows(&design, &request);
            breaches.require_no_faster(&after, &before, &|| format!("{faults:?}\n{}", site.text));
            before = after;
        }
    }
    breaches.finish();
}

#[test]
fn a_faster_link_never_makes_a_collective_slower() {
    let mut breaches = Breaches::default();
    for mut random in draws(40) {
        let site = Site::draw(&mut random);
        let request = site.request(&mut random);
        let fault = [draw_fault(&site.under(&[]).unwrap(), &mut random)];
        let faults = &fault[..random.rand_range(0..2) as usize];
        let Some(slow) = site.under(faults) else { continue };
        let slow = rows(&slow, &request);
        let case = || format!("{faults:?}\n{}", site.text);
        for (spine, pcie) in [(400, 32), (200, 64)] {
            let fast = rows(&site.with(spine, pcie, faults).unwrap(), &request);
            breaches.require_no_faster(&slow, &fast, &case);
        }
        let mended = Vec::from_iter(faults.iter().map(|fault| Fault {
            line: fault.line.replace("\"25G\"", "\"150G\""),
            ..fault.clone()
        }));
        breaches.require_no_faster(&slow, &rows(&site.under(&mended).unwrap(), &request), &case);
    }
    breaches.finish();
}

/// A cable that is slower by a hair keeps its switches from being merged with their like.
#[test]
fn the_answer_does_not_depend_on_whether_the_fabric_folds() {
    let mut breaches = Breaches::default();
    for mut random in draws(40) {
        let site = Site::draw(&mut random);
        let (whole, request) = (site.under(&[]).unwrap(), site.request(&mut random));
        let fault = [draw_fault(&whole, &mut random)];
        let mut faults = fault[..random.rand_range(0..2) as usize].to_vec();
        let Some(folded) = site.under(&faults) else { continue };
        let line = format!(
            "degrade links=0.3 tier=spine seed={} speed=\"199.9G\"",
            random.rand_range(0..99)
        );
        faults.push(Fault { line, names: Vec::new() });
        let [folded, unfolded] =
            [folded, site.under(&faults).unwrap()].map(|design| rows(&design, &request));
        let case = || format!("{faults:?}\n{}", site.text);
        breaches.require_no_faster(&folded, &unfolded, &case);
        breaches.require_no_faster(&unfolded, &folded, &case);
    }
    breaches.finish();
}

#[test]
fn a_fault_that_slows_a_collective_is_named_as_its_bottleneck() {
    let mut blamed = 0;
    let mut wrong = Vec::new();
    for mut random in draws(60) {
        let site = Site::draw(&mut random);
        let (whole, request) = (site.under(&[]).unwrap(), site.request(&mut random));
        let fault = draw_fault(&whole, &mut random);
        let Some(harmed) = site.under(std::slice::from_ref(&fault)) else { continue };
        for (before, after) in rows(&whole, &request).iter().zip(rows(&harmed, &request)) {
            if after.bytes == SIZES[1]
                && after.seconds > 1.02 * before.seconds
                && after.cut_off == 0
            {
                let words = &after.bottleneck.description;
                let is_named = fault.names.iter().any(|name| words.contains(name));
                blamed += 1;
                if !is_named || !words.contains(" down") && !words.contains(" slow") {
                    wrong.push(format!(
                        "BLAME {:?} {:?} {:?}: {words}\n{}",
                        fault.line, after.library, after.algorithm, site.text
                    ));
                }
            }
        }
    }
    assert!(blamed > 10 && wrong.is_empty(), "{} of {blamed}\n{}", wrong.len(), wrong.join("\n"));
}

/// In an all-to-all, each host sends through its NICs what its ranks have for those outside their domain.
#[test]
fn no_pcie_link_carries_more_than_its_rate() {
    let mut bound = 0;
    for mut random in draws(60) {
        let site = Site::draw(&mut random);
        let fault = [draw_fault(&site.under(&[]).unwrap(), &mut random)];
        let Some(design) = site.with(400, 4, &fault) else { continue };
        if !site.has_pcie {
            continue;
        }
        let mut request = site.request(&mut random);
        request.work = Work::Each(vec![Pattern::of_all(Collective::AllToAll)], vec![SIZES[1]]);
        request.options.routing = Some(pick(&mut random, Routing::ALL));
        let domain = site.gpus * if site.text.contains("hosts=2") { 2 } else { 1 };
        let least = SIZES[1] as f64 * (1.0 - f64::from(domain) / f64::from(site.ranks)) / 4e9;
        let row = rows(&design, &request).remove(0);
        assert!(row.cut_off > 0 || row.floor_seconds > 0.9999 * least, "{row:?}\n{}", site.text);
        bound += u32::from(row.bottleneck.tier == "pcie");
    }
    assert!(bound > 3, "{bound}");
}

/// Over 1,024 ranks with two leaves each are routed by hubs once a fault tells the planes apart.
#[test]
fn a_ring_among_ranks_that_are_routed_as_one_pays_for_its_cables() {
    let whole = r#"accelerator gpu
        system node { accelerators gpu count=1; nics count=1 ports=2 speed="400Gbps"; }
        cluster c {
            hosts node count=1056
            fabric net clos latency="1us" { planes 2 by=port; tier leaf down=32; tier spine count=4; }
        }
        "#;
    let damaged = crate::compile(&format!("{whole} fault {{ remove links=0.01 tier=spine; }}"));
    let within_leaves = Pattern { group: Some(32), ..Pattern::of_all(Collective::AllGather) };
    let request = grouped(within_leaves, Some(Algorithm::Ring));
    // Each of 31 steps goes up to a leaf and down again.
    assert_near(crate::estimate(&damaged, &request).latency_seconds, 31.0 * 2e-6);
}
