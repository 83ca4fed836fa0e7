//! What a search is asked for, and what follows from that alone.

use std::sync::Arc;

use indexmap::IndexSet;

use super::draft::{Drafter, TIER_NAMES};
use crate::check::results::{Results, Source, TIME};
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{Model, ScaleUpWiring, SwitchModel, System};
use crate::search::column::Column;
use crate::syntax::Value;
use crate::units::Number;
use crate::{Declaration, limits};

const USUAL_FABRIC: &str = "compute";

pub struct Request<'a> {
    /// The parts and the requirements, and what they resolve to.
    pub declaration: &'a Declaration,
    pub model: &'a Model,
    /// The name of a file beside theirs, and the lines by which it uses them.
    pub name: String,
    pub preamble: String,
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
        let systems = &self.model.systems;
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
        let all = &self.model.switches;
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
        match models.len() {
            0 => Err(Diagnostic::usage(
                "the file declares no switch for a fabric",
                "declare some, or add `use \"std/switches\"`",
            )),
            count if count > limits::DESIGN_MODELS => Err(Diagnostic::usage(
                format!(
                    "there are {count} switch models, and a search takes {}",
                    limits::DESIGN_MODELS
                ),
                "choose among them with `--switch`",
            )),
            _ => Ok(models),
        }
    }

    /// Without those that only a scale-up network is known to use.
    fn fabric_switches(&self) -> Vec<Arc<SwitchModel>> {
        let wirings =
            self.model.systems.iter().filter_map(|system| Some(&system.scale_up.as_ref()?.wiring));
        let of_scale_up = wirings.flat_map(|wiring| match wiring {
            ScaleUpWiring::Switched { switch, upper, .. } => {
                [switch.as_ref(), upper.as_ref().and_then(|tier| tier.switch.as_ref())]
            }
            ScaleUpWiring::Direct(_) => [None; 2],
        });
        let of_scale_up = IndexSet::<_>::from_iter(of_scale_up.flatten().map(|model| &model.name));
        let is_for_fabrics = |model: &&Arc<SwitchModel>| {
            model.link_layer.is_some() || !of_scale_up.contains(&model.name)
        };
        self.model.switches.iter().filter(is_for_fabrics).cloned().collect()
    }

    /// Those in the objectives and the requirements.
    pub(super) fn names<'a>(&'a self, objectives: &'a [Column]) -> impl Iterator<Item = &'a str> {
        let required =
            self.model.requirements.iter().map(|requirement| &requirement.condition.value);
        objectives
            .iter()
            .map(|objective| &objective.expr)
            .chain(required)
            .flat_map(|expr| expr.names())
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
    fn fabric<'a>(&'a self, objectives: &'a [Column]) -> Result<&'a str, Diagnostic> {
        if let Some(declared) =
            self.model.cluster.as_ref().and_then(|cluster| cluster.fabrics.first())
        {
            return Ok(&declared.name);
        }
        let owners = self.names(objectives).filter(|name| !name.ends_with(TIME));
        let owners = owners.filter_map(|name| Some(name.split_once('.')?.0));
        // A slip for `cluster` must not pass for a fabric, which costs far less.
        let mut named = owners.filter(|owner| words::nearest(owner, ["cluster"]).is_none());
        let Some(first) = named.next() else { return Ok(USUAL_FABRIC) };
        match named.find(|other| *other != first) {
            None => Ok(first),
            Some(other) => Err(Diagnostic::usage(
                format!(
                    "a design has one fabric, but the expressions name `{first}` and `{other}`"
                ),
                "give it the same name in every `require` and `--minimize`",
            )),
        }
    }

    pub(super) fn drafter(&self, objectives: &[Column]) -> Result<Drafter<'_>, Diagnostic> {
        Ok(Drafter {
            declaration: self.declaration,
            name: self.name.clone(),
            preamble: self.preamble.clone(),
            system: self.system,
            hosts: self.hosts,
            fabric: self.fabric(objectives)?.to_owned(),
            nics: self.nics,
            nic_group: None,
            oversubscription: self.oversubscription,
        })
    }

    /// The one that an expression names, or else the file's first.
    pub(super) fn workload<'a>(&'a self, objectives: &'a [Column]) -> Option<&'a str> {
        let named = self.names(objectives).find_map(|name| name.strip_suffix(TIME));
        named.or(self
            .model
            .workloads
            .iter()
            .find(|workload| workload.is_own)
            .map(|workload| workload.name.as_str()))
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
        objectives.iter().flat_map(|objective| objective.expr.names()).chain(required).try_for_each(
            |name| {
                let as_leaf = |name: String, tier| name.replace(&format!(".{tier}."), ".leaf.");
                results.check_name(&TIER_NAMES.into_iter().fold(name.to_owned(), as_leaf))
            },
        )
    }
}
