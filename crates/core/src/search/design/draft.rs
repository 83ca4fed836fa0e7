//! A candidate as a declaration.

use super::space::Candidate;
use super::stock::PartSet;
use crate::Declaration;
use crate::diagnostic::Sink;
use crate::model::Model;
use crate::plan::Plan;
use crate::resolve::Unit;
use crate::syntax::writing::Line;
use crate::syntax::{quoted, word};
use crate::units::Number;

pub const TIER_NAMES: [&str; super::stock::MOST_TIERS] = ["leaf", "spine", "core", "top"];
/// What sizing may find by itself. Each is left out in turn, where that moves no cable.
const DERIVED: [&str; 3] = ["links", "uplinks", "stripes"];

type Tiers = Vec<Vec<(&'static str, String)>>;

/// All that the drafts of one search share.
pub struct Drafter<'a> {
    pub declaration: &'a Declaration,
    /// What diagnostics call a draft. It lies beside the file that it uses.
    pub name: String,
    /// Its `use` lines.
    pub preamble: String,
    pub system: &'a str,
    pub hosts: u32,
    pub fabric: String,
    pub nics: Option<&'a str>,
    /// The name of the group that this selects, once a probe has shown it.
    pub nic_group: Option<String>,
    pub oversubscription: Number,
}

impl Drafter<'_> {
    /// With every number stated.
    pub fn explicit(&self, candidate: &Candidate, part_set: &PartSet) -> Unit {
        self.unit(part_set.nic_split, &splits(candidate), &self.tiers(candidate, part_set))
    }

    /// The same cables, in the fewest words.
    pub fn plain(&self, candidate: &Candidate, part_set: &PartSet) -> String {
        let (splits, mut tiers) = (splits(candidate), self.tiers(candidate, part_set));
        let unit = |tiers: &Tiers| self.unit(part_set.nic_split, &splits, tiers);
        let planned = |tiers: &Tiers| self.plan(&unit(tiers)).ok().map(|(_, plan)| plan);
        let Some(wanted) = planned(&tiers) else { return unit(&tiers).text };
        let is_same = |plan: Plan| {
            let [got, wanted] = [&plan, &wanted].map(|plan| &plan.topologies[0]);
            let ends = |cable: crate::Cable| cable.ends;
            (got.switches(), got.links()) == (wanted.switches(), wanted.links())
                && got.cables().map(ends).eq(wanted.cables().map(ends))
        };
        for (key, tier) in DERIVED
            .into_iter()
            .flat_map(|key| (0..candidate.tiers.len()).map(move |tier| (key, tier)))
        {
            let mut fewer = tiers.clone();
            fewer[tier].retain(|(stated, _)| *stated != key);
            if fewer != tiers && planned(&fewer).is_some_and(is_same) {
                tiers = fewer;
            }
        }
        unit(&tiers).text
    }

    /// The hosts under leaves of no model, to see what they ask of a fabric.
    pub fn probe(&self) -> Unit {
        self.unit(1, &[], &vec![vec![("down", crate::limits::PER_HOST.to_string())]])
    }

    pub fn plan(&self, unit: &Unit) -> Result<(Model, Plan), crate::Report> {
        let (model, mut report) = self.declaration.resolve(unit, &[]);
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
                properties.extend(is_stated.then(|| (key, value.to_string())));
            };
            state("down", tier.down, at == 0);
            state("group", tier.group, at > 0 && tier.blocks > 1);
            state("stripes", tier.stripes, at > 0);
            state("links", tier.links, at > 0);
            state("uplinks", tier.up, tier.up > 0);
            if lower.is_some_and(|lower| lower.rate != tier.rate) {
                properties.push(("speed", quoted(&part_set.rates[tier.rate].to_string())));
            }
            if at == 0 && tier.up > 0 && self.oversubscription != Number::ONE {
                let (down, up) = self.oversubscription.into_raw();
                properties.push(("oversubscription", quoted(&format!("{down}:{up}"))));
            }
            properties
        };
        (0..tiers.len()).map(properties_of).collect()
    }

    fn unit(&self, nic_split: u32, splits: &[Line], tiers: &Tiers) -> Unit {
        let mut text = self.preamble.clone();
        let mut system = word(self.system);
        if nic_split > 1 {
            let split = word(&format!("{}-x{nic_split}", self.system));
            let head = Line::new("system").and(&split).with("extends", Some(system)).and("{");
            let mut line = Line::new("split-nics");
            if let Some(group) = &self.nic_group {
                line = line.and(word(group));
            }
            text += &format!(
                "\n{}{}}}\n",
                head.indented(0),
                line.with("into", Some(nic_split)).indented(1)
            );
            system = split;
        }
        let hosts = Line::new("hosts").and(system).with("count", Some(self.hosts));
        let fabric = Line::new("fabric").and(word(&self.fabric)).and("clos");
        text += "\ncluster design {\n";
        text += &hosts.indented(1);
        text += &fabric.with("nics", self.nics.map(word)).and("{").indented(1);
        text.extend(splits.iter().map(|line| line.indented(2)));
        for (name, properties) in TIER_NAMES.iter().zip(tiers) {
            let head = Line::new("tier").and(*name);
            text += &properties
                .iter()
                .fold(head, |line, (key, value)| line.with(key, Some(value)))
                .indented(2);
        }
        Unit { name: self.name.clone(), text: text + "    }\n}\n", is_preset: false }
    }
}

fn splits(candidate: &Candidate) -> Vec<Line> {
    let split = candidate.split;
    let planes =
        Line::new(format!("planes {}", split.planes)).with("by", split.is_by_nic.then_some("nic"));
    let rails = Line::new(format!("rails {}", split.rails));
    (split.planes > 1)
        .then_some(planes)
        .into_iter()
        .chain((split.rails > 1).then_some(rails))
        .collect()
}
