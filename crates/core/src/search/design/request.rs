//! What a search is asked for, and what follows from that alone.

use std::sync::Arc;

use indexmap::IndexSet;

use super::parts::Parts;
use super::stock::TIER_NAMES;
use crate::check::results::{Results, Source, TIME};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{ScaleUpWiring, SwitchModel, System};
use crate::search::column::Column;
use crate::syntax::Value;
use crate::syntax::expression::Expr;
use crate::units::Number;
use crate::{Declaration, limits};

const USUAL_FABRIC: &str = "compute";

pub struct Request<'a> {
    /// The parts and the requirements, and what they resolve to.
    pub declaration: &'a Declaration,
    pub parts: &'a Parts,
    pub system: &'a str,
    pub hosts: u32,
    pub nics: Option<&'a str>,
    /// Empty for all.
    pub switches: &'a [String],
    pub oversubscription: Number,
    pub is_rail_only: bool,
    pub may_split_nics: bool,
    pub minimize: &'a [String],
    pub best: usize,
    pub tries: Option<usize>,
    /// Whether the time of each design is wanted.
    pub is_timed: bool,
}

impl Request<'_> {
    pub(super) fn system(&self) -> Result<&System, Diagnostic> {
        let systems = &self.parts.model.systems;
        let system = systems.iter().find(|system| system.name == self.system).ok_or_else(|| {
            let help = words::suggest(self.system, systems.iter().map(|system| &system.name));
            Diagnostic::usage(format!("there is no system {}", words::quote(self.system)), help)
        })?;
        if self.is_rail_only && system.scale_up.is_none() {
            let message =
                format!("{} has no scale-up network to carry traffic between rails", system.name);
            return Err(Diagnostic::usage(message, "leave `--rail-only` out"));
        }
        Ok(system)
    }

    pub(super) fn models(&self) -> Result<Vec<Arc<SwitchModel>>, Diagnostic> {
        let all = &self.parts.model.switches;
        let find = |name: &str| {
            all.iter().find(|model| model.name == name).cloned().ok_or_else(|| {
                let help = words::suggest(name, all.iter().map(|model| &model.name));
                Diagnostic::usage(format!("there is no switch {}", words::quote(name)), help)
            })
        };
        let named = IndexSet::<_>::from_iter(self.switches.iter().map(|name| name.trim()));
        let models = match named.is_empty() {
            true => self.fabric_switches(),
            false => named.into_iter().map(find).collect::<Result<_, _>>()?,
        };
        let (count, most) = (models.len(), limits::DESIGN_MODELS);
        if count == 0 {
            let help = "declare some, or add `use \"std/switches\"`";
            return Err(Diagnostic::usage("the file declares no switch for a fabric", help));
        }
        if count > most {
            let message = format!("there are {count} switch models, and a search takes {most}");
            return Err(Diagnostic::usage(message, "choose among them with `--switch`"));
        }
        Ok(models)
    }

    /// Without those that only a scale-up network is known to use.
    fn fabric_switches(&self) -> Vec<Arc<SwitchModel>> {
        let mut of_scale_up = IndexSet::new();
        for scale_up in self.parts.model.systems.iter().flat_map(|system| &system.scale_up) {
            if let ScaleUpWiring::Switched { switch, upper, .. } = &scale_up.wiring {
                let models = switch.iter().chain(upper.iter().flat_map(|tier| &tier.switch));
                of_scale_up.extend(models.map(|model| &model.name));
            }
        }
        let mut models = self.parts.model.switches.clone();
        models.retain(|model| model.link_layer.is_some() || !of_scale_up.contains(&model.name));
        models
    }

    /// Those in the objectives and the requirements.
    pub(super) fn names<'a>(&'a self, objectives: &'a [Column]) -> impl Iterator<Item = &'a str> {
        let required =
            self.parts.model.requirements.iter().map(|required| &required.condition.value);
        objectives.iter().map(|objective| &objective.expr).chain(required).flat_map(Expr::names)
    }

    /// What every design has alike.
    pub(super) fn known(&self, name: &str, system: &System) -> Option<Value> {
        let hosts = i128::from(self.hosts);
        match name {
            "cluster.hosts" => Some(Value::number(hosts)),
            "cluster.accelerators" => {
                Some(Value::number(hosts * i128::from(system.accelerator_count())))
            }
            _ => None,
        }
    }

    /// The name of the file's own fabric, or else the one that the expressions use.
    pub(super) fn fabric<'a>(&'a self, objectives: &'a [Column]) -> Result<&'a str, Diagnostic> {
        if let Some(declared) = self.parts.model.cluster.iter().flat_map(|all| &all.fabrics).next()
        {
            return Ok(&declared.name);
        }
        let owners = self.names(objectives).filter(|name| !name.ends_with(TIME));
        let owners = owners.filter_map(|name| Some(name.split_once('.')?.0));
        // A slip for `cluster` must not pass for a fabric, which costs far less.
        let mut named = owners.filter(|owner| words::nearest(owner, ["cluster"]).is_none());
        let Some(first) = named.next() else { return Ok(USUAL_FABRIC) };
        let Some(other) = named.find(|other| *other != first) else { return Ok(first) };
        Err(Diagnostic::usage(
            format!("a design has one fabric, but the expressions name `{first}` and `{other}`"),
            "give it the same name in every `require` and `--minimize`",
        ))
    }

    /// The one that an expression names, or else the file's first.
    pub(super) fn workload<'a>(&'a self, objectives: &'a [Column]) -> Option<&'a str> {
        let named = self.names(objectives).find_map(|name| name.strip_suffix(TIME));
        let declared = self.parts.model.workloads.iter().find(|workload| workload.is_of_root);
        named.or(declared.map(|workload| workload.name.as_str()))
    }

    /// A name that no design has is a slip. `probe` has only leaves, which stand for every tier.
    pub(super) fn check_names(
        &self,
        objectives: &[Column],
        probe: Source,
    ) -> Result<(), Diagnostic> {
        let sink = Sink::default();
        let results = Results::new(probe, &sink);
        let required = self.names(&[]).filter(|name| name.contains('.'));
        for name in objectives.iter().flat_map(|column| column.expr.names()).chain(required) {
            let as_leaf = |name: String, tier| name.replace(&format!(".{tier}."), ".leaf.");
            results.check_name(&TIER_NAMES.into_iter().fold(name.to_owned(), as_leaf))?;
        }
        Ok(())
    }
}
