//! The links that no declared cable suits, as errors and warnings.

use std::collections::{BTreeMap, BTreeSet};

use super::Cabler;
use crate::diagnostic::{Diagnostic, words};
use crate::physical::choice::Misfit;
use crate::units::Length;

const ONE_PLUG: &str =
    "a cage takes one plug: declare a cable with `legs=` or `links=`, or a module with `ports=`";

/// A type of the user's that has the rate of a link, and does not fit it.
#[derive(Clone, Copy)]
pub struct Unfit {
    pub link: u32,
    pub kind: usize,
    pub why: Misfit,
}

/// The first link of each kind of trouble, or for reach the longest. A type of cable is given by
/// its position among the declared ones.
#[derive(Default)]
pub struct Troubles {
    /// The run, its link, and the type that reaches farthest.
    pub out_of_reach: Option<(Length, u32, usize)>,
    pub links_out_of_reach: u64,
    /// A link that shares its cage, and the type without modules that is counted for each link.
    pub loose: Option<(u32, usize)>,
    /// Where no other type fits either.
    pub misfit: Option<Unfit>,
    /// By type: where a preset's has taken its place.
    pub passed_over: BTreeMap<usize, Unfit>,
    /// The user's types that some link takes.
    pub chosen: BTreeSet<usize>,
    /// A link that no type fits, where none of the user's has its rate.
    pub untyped: Option<u32>,
    /// A type that was chosen over a longer one, without a floor.
    pub unchecked_reach: Option<usize>,
}

impl Cabler<'_> {
    /// Such as `host0 in r01-01 to compute-leaf-p0-b0-s0-r0 in r01-05`.
    fn describe(&self, link: u32) -> String {
        let Some(cable) = self.topology.cables().nth(link as usize) else { return String::new() };
        let devices = self.cages.devices(&self.cages.links[link as usize]);
        let end = |nth: usize| {
            let id = cable.ends[nth].device;
            let name = self.topology.host_name(id).unwrap_or_else(|| self.topology.device_name(id));
            let rack = self.room.map(|room| room.rack_name(room.spots[devices[nth] as usize].rack));
            rack.map_or(name.clone(), |rack| format!("{name} in {rack}"))
        };
        format!("{} to {}", end(0), end(1))
    }

    /// Such as `a cage for 2 x 400Gbps in dgx-h100 and one for 2 x 400Gbps in qm9700`.
    fn describe_cages(&self, link: u32) -> String {
        let cage = |end| {
            let cage = self.cages.at(end);
            let part = &self.devices.type_of(cage.device).name;
            format!("{} x {} in {part}", cage.positions, cage.rate)
        };
        let [a, b] = self.cages.links[link as usize].ends.map(cage);
        format!("a cage for {a} and one for {b}")
    }

    fn explain(&self, diagnostic: Diagnostic, unfit: Unfit) -> Diagnostic {
        let link = &self.cages.links[unfit.link as usize];
        let tier = &self.topology.tiers()[link.tier as usize];
        let diagnostic =
            diagnostic.label(tier.span, format!("as from {}", self.describe(unfit.link)));
        let cable = self.model.physical.cables[unfit.kind].span;
        if matches!(unfit.why, Misfit::LinkLayer) {
            return diagnostic
                .label(cable, "has the rate, but another link layer")
                .help("correct its `link-layer=`, or declare a type for these ports");
        }
        let mut help = ONE_PLUG.to_owned();
        if link.ends.iter().any(|end| self.cages.at(*end).legs > 1) {
            help += "; to give each link a whole port, declare the switch without `breakout=`";
        }
        diagnostic.label(cable, "has the rate, but does not fit").help(help)
    }

    pub(super) fn report(
        &self,
        troubles: &Troubles,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let types = &self.model.physical.cables;
        let tier =
            |link: u32| &self.topology.tiers()[self.cages.links[link as usize].tier as usize];
        if let Some((run, link, kind)) = troubles.out_of_reach {
            let (cable, links) = (&types[kind], words::count(troubles.links_out_of_reach, "link"));
            let run = Length(run.0.next_multiple_of(Length::METRE.0 / 100));
            let message =
                format!("no {} cable reaches {run}, from {}", cable.speed, self.describe(link));
            let reach = cable
                .reach
                .map(|reach| (reach.span, format!("`{}` reaches {}", cable.name, reach.value)));
            return Err(Diagnostic::error("physical::reach", message)
                .labels(reach)
                .label(tier(link).span, format!("the longest of {links} out of reach"))
                .help(format!(
                    "declare a longer type that joins {}, or bring the racks closer",
                    self.describe_cages(link)
                )));
        }
        if let Some(port) = self.cages.mixed
            && !types.is_empty()
        {
            let device = self.topology.device_name(port.device);
            let port = self.topology.port_name(port);
            let message = format!("the cage of {device} {port} has links of two rates");
            let help = "a cage takes one plug: choose `down=` or `first-uplink=` so that the links \
                        of one rate fill whole cages";
            let error = self.topology.span.error("physical::shared-cage", message).help(help);
            if self.model.physical.is_users {
                return Err(error);
            }
            warnings.push(error.into_warning());
        }
        if let Some(unfit) = troubles.misfit {
            let message = format!("no type of cable joins {}", self.describe_cages(unfit.link));
            return Err(self.explain(Diagnostic::error("physical::no-cable", message), unfit));
        }
        for (kind, &unfit) in &troubles.passed_over {
            if !troubles.chosen.contains(kind) {
                let (name, cages) = (&types[*kind].name, self.describe_cages(unfit.link));
                let message = format!("a preset's cable, and not `{name}`, joins {cages}");
                let warning = Diagnostic::warning("physical::no-cable", message);
                warnings.push(self.explain(warning, unfit));
            }
        }
        if let Some((link, kind)) = troubles.loose {
            let (name, cages) = (&types[kind].name, self.describe_cages(link));
            let message = format!("`{name}` is counted once for each link, but joins {cages}");
            let warning = Diagnostic::warning("physical::shared-cage", message);
            warnings.push(warning.at(types[kind].span).help(ONE_PLUG));
        }
        if let Some(link) = troubles.untyped {
            let message = format!("no type of cable joins {}", self.describe_cages(link));
            let help =
                "declare one; until then these cables have no price, and no limit on their length";
            let warning = Diagnostic::warning("physical::no-cable", message).help(help);
            warnings
                .push(warning.label(tier(link).span, format!("as from {}", self.describe(link))));
        }
        if let Some(kind) = troubles.unchecked_reach {
            let message = format!(
                "`{}` is chosen over a longer type without knowing that it reaches",
                types[kind].name
            );
            let help = "declare a `floor`, or say where each type goes with `tier=`";
            let warning = Diagnostic::warning("physical::no-floor", message).at(types[kind].span);
            warnings.push(warning.help(help));
        }
        Ok(())
    }
}
