//! Writes a link list as a declaration: its hosts, then Clos rules or an explicit graph.

use std::collections::BTreeMap;

use super::parse::{LinkKind, LinkList};
use crate::plan::ListedLink;
use crate::syntax;
use crate::units::{Hostlist, Number, divisors};

/// Each guess is compiled and compared, so their number is bounded.
const MOST_GUESSES: usize = 64;

pub struct Draft<'a> {
    list: &'a LinkList,
    per_host: u32,
    /// The scale-up switches of a host, and their links' kind.
    pub scale_up: Option<(u32, LinkKind)>,
    first_switch: u32,
}

fn quality(kind: &LinkKind) -> String {
    let latency = kind.quality.latency.unwrap_or_default();
    let mut text = format!("speed=\"{}\" latency=\"{latency}\"", kind.rate);
    if has_errors(kind) {
        text += &format!(" error-rate={}", kind.quality.error_rate);
    }
    text
}

fn has_errors(kind: &LinkKind) -> bool {
    kind.quality.error_rate.0 != Number::ZERO
}

impl<'a> Draft<'a> {
    pub fn new(list: &'a LinkList) -> Self {
        let endpoints = list.endpoints;
        let on_first_switch = list.links.iter().filter(|link| link.to == endpoints).count() as u32;
        let size =
            list.servers.as_ref().map_or(on_first_switch, |servers| servers.gpus_each).max(1);
        // An ns-3 header does not count scale-up switches, so take as many as look like them.
        let counts = match &list.servers {
            Some(servers) => vec![servers.nvswitches / (endpoints / size)],
            None if size < endpoints => (1..=18).rev().collect(),
            None => Vec::new(),
        };
        let scale_up =
            counts.into_iter().find_map(|each| Some((each, scale_up_kind(list, size, each)?)));
        let per_host = if scale_up.is_some() || list.servers.is_some() { size } else { 1 };
        let first_switch = endpoints + scale_up.map_or(0, |(each, _)| endpoints / size * each);
        Self { list, per_host, scale_up, first_switch }
    }

    fn fabric_links(&self) -> impl Iterator<Item = &ListedLink> + Clone {
        let scale_up = self.list.endpoints..self.first_switch;
        self.list.links.iter().filter(move |link| !scale_up.contains(&link.to))
    }

    fn declaration(&self, nics: &str, fabric: &str) -> String {
        let gpu_type = match &self.list.servers {
            Some(servers) => format!(" simai={}", syntax::word(&servers.gpu_type)),
            None => String::new(),
        };
        let scale_up = self.scale_up.map(|(each, kind)| {
            format!("    scale-up switched switches={each} {}\n", quality(&kind))
        });
        let separate =
            self.list.servers.is_some() && self.scale_up.is_some_and(|(each, _)| each > 1);
        format!(
            "topoc 1\n\naccelerator gpu{gpu_type}\n\nsystem server {{\n    accelerators gpu count={}\n{}{nics}}}\n\n\
             cluster imported {{\n    hosts server count={}\n{fabric}}}\n{}",
            self.per_host,
            scale_up.unwrap_or_default(),
            self.list.endpoints / self.per_host,
            if separate { "\nemit simai nvswitches=separate\n" } else { "" },
        ) + &self.slow_nvlinks()
    }

    /// The system has the fastest rate, and a fault slows each link that has less.
    fn slow_nvlinks(&self) -> String {
        let Some((each, kind)) = self.scale_up else { return String::new() };
        let switches = self.list.endpoints..self.first_switch;
        let is_slow = |link: &&ListedLink| switches.contains(&link.to) && link.rate < kind.rate;
        let mut lines = String::new();
        for ListedLink { from, to, rate, .. } in self.list.links.iter().filter(is_slow) {
            let (host, local) = (from / self.per_host, from % self.per_host);
            let switch = (to - switches.start) % each;
            lines += &format!(
                "    degrade host{host}-acc{local} scaleup-d{host}-{switch} speed=\"{rate}\"\n"
            );
        }
        if lines.is_empty() { lines } else { format!("\nfault {{\n{lines}}}\n") }
    }

    /// Declarations by Clos rules that have the right numbers of switches. Any may be wrong.
    pub fn clos_guesses(&self) -> Option<Vec<String>> {
        let layers = self.layers()?;
        let (leaves, ports) = (layers.first()?, layers[0].links / u64::from(self.list.endpoints));
        let per_host = u64::from(self.per_host);
        let by_port =
            divisors(ports).into_iter().map(|planes| (planes, "port", per_host, ports / planes));
        let plane_counts = divisors(per_host).into_iter().skip(1);
        let by_nic = plane_counts.map(|planes| (planes, "nic", per_host / planes, ports));
        let mut guesses = Vec::new();
        for (planes, by, nics, sides) in by_port.chain(by_nic) {
            for rails in divisors(nics) {
                let blocks = (u64::from(self.list.endpoints) / per_host * nics / rails)
                    .div_ceil(leaves.most_down);
                if planes * sides * rails * blocks != leaves.switches {
                    continue;
                }
                let mut rules = String::new();
                if rails > 1 {
                    rules += &format!("        rails {rails}\n");
                }
                if planes > 1 {
                    rules += &format!("        planes {planes} by={by}\n");
                }
                let leaf_quality = quality(&leaves.kind);
                rules += &format!("        tier leaf down={} {leaf_quality}\n", leaves.most_down);
                upper_tiers(&layers, 1, (planes, blocks, sides * rails), rules, &mut guesses);
            }
        }
        let nics =
            format!("    nics count={per_host} ports={ports} speed=\"{}\"\n", leaves.kind.rate);
        let declare = |rules: &String| {
            self.declaration(&nics, &format!("    fabric backend clos {{\n{rules}    }}\n"))
        };
        Some(guesses.iter().take(MOST_GUESSES).map(declare).collect())
    }

    /// The tiers, if each is a range of ids that links only to the range before it.
    fn layers(&self) -> Option<Vec<Layer>> {
        let (mut layers, mut lower, mut first) =
            (Vec::new(), 0..self.list.endpoints, self.first_switch);
        while first < self.list.nodes && layers.len() < crate::limits::TIERS {
            let links = self.fabric_links().filter(|link| lower.contains(&link.from));
            let mut down = BTreeMap::<u32, u64>::new();
            for link in links.clone() {
                *down.entry(link.to).or_default() += 1;
            }
            let &last = down.keys().next_back().filter(|&&last| last >= first)?;
            let kind = LinkKind::of(links.clone().next()?);
            let (switches, most_down) = ((last + 1 - first).into(), *down.values().max()?);
            layers.push(Layer { switches, most_down, links: links.count() as u64, kind });
            (lower, first) = (first..last + 1, last + 1);
        }
        Some(layers)
    }

    pub fn explicit_graph(&self) -> String {
        let kind_number =
            |link| self.list.kinds.get_index_of(&LinkKind::of(link)).unwrap_or_default();
        let idle_switches =
            (self.first_switch < self.list.nodes && !self.list.kinds.is_empty()).then_some(0);
        let Some(usual) = self.fabric_links().next().map(kind_number).or(idle_switches) else {
            return self.declaration("", "");
        };
        let (first, last) = (self.first_switch, self.list.nodes - 1);
        // For each kind and list of targets, the nodes that have just those.
        let mut targets = BTreeMap::<(u32, usize, bool), Vec<u32>>::new();
        for link in self.fabric_links() {
            let key = (link.from, kind_number(link), link.to >= first);
            targets.entry(key).or_default().push(link.to);
        }
        let mut sources = indexmap::IndexMap::<_, Vec<u32>>::new();
        for ((from, kind, _), ends) in targets {
            sources.entry((kind, ends, from >= first)).or_default().push(from);
        }

        let ends = |ids: &[u32]| match Hostlist::compress(ids.iter().map(|id| format!("s{id}"))) {
            names if ids[0] >= first => syntax::word(&names),
            _ if ids.len() == 1 => ids[0].to_string(),
            names => syntax::quoted(&names.replace(['s', '[', ']'], "")),
        };
        let mut fabric =
            format!("    fabric backend graph {} {{\n", quality(&self.list.kinds[usual]));
        if first <= last {
            fabric += &format!(
                "        switches switch names=\"s[{first}-{last}]\" // Named for their ids.\n"
            );
        }
        for ((kind, to, _), from) in &sources {
            fabric += &format!("        link {} {}", ends(from), ends(to));
            if *kind != usual {
                fabric += &format!(" {}", quality(&self.list.kinds[*kind]));
            }
            if has_errors(&self.list.kinds[usual]) && !has_errors(&self.list.kinds[*kind]) {
                fabric += " error-rate=0";
            }
            fabric += "\n";
        }
        self.declaration("", &(fabric + "    }\n"))
    }
}

/// The fastest kind of the scale-up links, if each server of `size` has `each` switches to itself, in order.
fn scale_up_kind(list: &LinkList, size: u32, each: u32) -> Option<LinkKind> {
    let endpoints = list.endpoints;
    let range = endpoints..endpoints + endpoints / size * each;
    let mut links =
        list.links.iter().filter(|link| range.contains(&link.from) || range.contains(&link.to));
    let count = links.clone().count() as u64;
    let kind = LinkKind::of(links.clone().max_by_key(|link| link.rate)?);
    // Only a SimAI header says which switches are NVSwitches.
    let is_alike = |link: &ListedLink| {
        link.quality == kind.quality && (link.rate == kind.rate || list.servers.is_some())
    };
    let is_regular = links.all(|link| {
        let (gpu, switch) = (link.from, link.to);
        gpu < endpoints && (switch - endpoints) / each == gpu / size && is_alike(link)
    });
    let is_whole =
        endpoints.is_multiple_of(size) && count == u64::from(endpoints) * u64::from(each);
    (is_regular && is_whole && size <= crate::limits::PER_HOST).then_some(kind)
}

struct Layer {
    switches: u64,
    most_down: u64,
    /// To the layer below.
    links: u64,
    kind: LinkKind,
}

/// Extends `rules` by each way to build the layers from `index` up, above `blocks` of `width`.
fn upper_tiers(
    layers: &[Layer],
    index: usize,
    (planes, blocks, width): (u64, u64, u64),
    rules: String,
    guesses: &mut Vec<String>,
) {
    let Some(layer) = layers.get(index) else { return guesses.push(rules) };
    for stripes in divisors(width) {
        let (count, group) =
            (layer.links / layers[index - 1].switches * stripes, layer.most_down * stripes / width);
        if group > 0
            && planes * blocks.div_ceil(group) * count == layer.switches
            && guesses.len() < MOST_GUESSES
        {
            let name = ["spine", "core"].get(index - 1);
            let name = name.map_or(format!("tier{index}"), |name| name.to_string());
            let mut rules = format!("{rules}        tier {name}");
            if group < blocks {
                rules += &format!(" group={group}");
            }
            rules += &format!(" count={count}");
            if stripes > 1 {
                rules += &format!(" stripes={stripes}");
            }
            rules += &format!(" {}\n", quality(&layer.kind));
            upper_tiers(layers, index + 1, (planes, blocks.div_ceil(group), count), rules, guesses);
        }
    }
}
