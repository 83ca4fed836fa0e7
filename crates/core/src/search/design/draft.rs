//! A candidate as a declaration.

use super::request::Request;
use super::space::{Candidate, Split};
use super::stock::{PartSet, TIER_NAMES};
use crate::diagnostic::Sink;
use crate::model::Model;
use crate::plan::Plan;
use crate::resolve::Unit;
use crate::syntax::writing::Line;
use crate::syntax::{quoted, word};
use crate::units::Number;

/// What sizing may find by itself. Each is left out in turn, where that moves no cable.
const DERIVED: [&str; 3] = ["links", "uplinks", "stripes"];

type Tiers = Vec<Vec<(&'static str, String)>>;

/// All that the drafts of one search share.
pub struct Drafter<'a> {
    pub request: &'a Request<'a>,
    pub fabric: &'a str,
    /// The name of the group of NICs to cable, once a probe has shown it.
    pub nic_group: Option<String>,
}

impl Drafter<'_> {
    /// With every number stated.
    pub fn explicit(&self, candidate: &Candidate, part_set: &PartSet) -> Unit {
        self.unit(part_set.nic_split, candidate.split, &self.tiers(candidate, part_set))
    }

    /// The same cables, in the fewest words.
    pub fn plain(&self, candidate: &Candidate, part_set: &PartSet) -> String {
        let mut tiers = self.tiers(candidate, part_set);
        let unit = |tiers: &Tiers| self.unit(part_set.nic_split, candidate.split, tiers);
        let planned = |tiers: &Tiers| self.plan(&unit(tiers)).ok().map(|(_, plan)| plan);
        let Some(wanted) = planned(&tiers) else { return unit(&tiers).text };
        let is_same = |plan: Plan| {
            let [got, wanted] = [&plan, &wanted].map(|plan| &plan.topologies[0]);
            let ends = |cable: crate::Cable| cable.ends;
            (got.switches(), got.links()) == (wanted.switches(), wanted.links())
                && got.cables().map(ends).eq(wanted.cables().map(ends))
        };
        for key in DERIVED {
            for tier in 0..candidate.tiers.len() {
                let mut fewer = tiers.clone();
                fewer[tier].retain(|(stated, _)| *stated != key);
                if fewer != tiers && planned(&fewer).is_some_and(is_same) {
                    tiers = fewer;
                }
            }
        }
        unit(&tiers).text
    }

    /// The hosts under leaves of no model, to see what they ask of a fabric.
    pub fn probe(&self) -> Unit {
        self.unit(1, Split::NONE, &vec![vec![("down", crate::limits::PER_HOST.to_string())]])
    }

    pub fn plan(&self, unit: &Unit) -> Result<(Model, Plan), crate::Report> {
        let (model, mut report) = self.request.declaration.resolve(unit, &[]);
        let sink = Sink::default();
        let plan =
            model.cluster.as_ref().and_then(|cluster| Plan::new(cluster, &model.namings, &sink));
        report.diagnostics.extend(sink.finish().0);
        match plan {
            Some(plan) if !report.has_errors() => Ok((model, plan)),
            _ => Err(report),
        }
    }

    fn tiers(&self, candidate: &Candidate, part_set: &PartSet) -> Tiers {
        let tiers = &candidate.tiers;
        let properties_of = |at: usize| {
            let (tier, lower) = (&tiers[at], tiers[..at].last());
            let mut properties = vec![("switch", word(&part_set.models[tier.model].name))];
            let mut state = |key, value: u64, is_stated: bool| {
                if is_stated {
                    properties.push((key, value.to_string()));
                }
            };
            state("down", tier.down, at == 0);
            state("group", tier.group, at > 0 && tier.blocks > 1);
            state("stripes", tier.stripes, at > 0);
            state("links", tier.links, at > 0);
            state("uplinks", tier.up, tier.up > 0);
            if lower.is_some_and(|lower| lower.rate != tier.rate) {
                properties.push(("speed", quoted(&part_set.rates[tier.rate].to_string())));
            }
            if at == 0 && tier.up > 0 && self.request.oversubscription != Number::ONE {
                let (down, up) = self.request.oversubscription.into_raw();
                properties.push(("oversubscription", quoted(&format!("{down}:{up}"))));
            }
            properties
        };
        (0..tiers.len()).map(properties_of).collect()
    }

    fn unit(&self, nic_split: u32, split: Split, tiers: &Tiers) -> Unit {
        let Request { parts, hosts, nics, .. } = self.request;
        let mut text = parts.preamble.clone();
        let mut system = word(self.request.system);
        if nic_split > 1 {
            let split = word(&format!("{}-x{nic_split}", self.request.system));
            let head = Line::new("system").and(&split).with("extends", Some(system)).and("{");
            let mut line = Line::new("split-nics");
            if let Some(group) = &self.nic_group {
                line = line.and(word(group));
            }
            line = line.with("into", Some(nic_split));
            text += &format!("\n{}{}}}\n", head.indented(0), line.indented(1));
            system = split;
        }
        let fabric = Line::new("fabric").and(word(self.fabric)).and("clos");
        text += "\ncluster design {\n";
        text += &Line::new("hosts").and(system).with("count", Some(hosts)).indented(1);
        text += &fabric.with("nics", nics.map(word)).and("{").indented(1);
        if split.planes > 1 {
            let planes = Line::new(format!("planes {}", split.planes));
            text += &planes.with("by", split.is_by_nic.then_some("nic")).indented(2);
        }
        if split.rails > 1 {
            text += &Line::new(format!("rails {}", split.rails)).indented(2);
        }
        for (name, properties) in TIER_NAMES.iter().zip(tiers) {
            let mut line = Line::new("tier").and(*name);
            for (key, value) in properties {
                line = line.with(key, Some(value));
            }
            text += &line.indented(2);
        }
        Unit { name: parts.name.clone(), text: text + "    }\n}\n", is_preset: false }
    }
}
