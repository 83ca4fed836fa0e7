//! Tori, meshes and rings: endpoints on a grid, each linked to its neighbours along every axis.

use super::hierarchy::{Grouping, Hierarchy};
use super::{Axis, ClassId, Endpoint, Fabric, Link, NodeId, Site, Switch, Tier, tally};
use crate::diagnostic::{Diagnostic, words};
use crate::model;
use crate::units::Rate;

pub struct Torus {
    kind: &'static str,
    axes: Vec<Axis>,
    strides: Vec<Strides>,
    tiers: Vec<Tier>,
    classes: Vec<ClassId>,
    rate: Rate,
    links: u32,
    endpoints: u32,
}

/// How ids advance along one axis. A host's chips form a box, and have consecutive ids.
#[derive(Clone, Copy)]
struct Strides {
    /// The box's length, and the step between chips in it.
    tile: u32,
    chip: u32,
    /// The number of boxes, and the step between them.
    tiles: u32,
    host: u32,
}

impl Strides {
    fn coordinate(self, id: u32) -> u32 {
        let tile = id / self.host % self.tiles;
        if self.tile == 1 { tile } else { tile * self.tile + id / self.chip % self.tile }
    }
}

pub fn plan(rules: &model::Torus, mut site: Site) -> Result<Torus, Diagnostic> {
    let endpoints = site.members.endpoints;
    let lengths = rules.shape.as_ref().map_or(vec![endpoints], |shape| shape.value.axes().to_vec());
    if let Some(shape) = rules.shape.as_ref().filter(|shape| shape.value.volume() != endpoints) {
        let (places, has) = (shape.value.volume(), words::count(endpoints, "endpoint"));
        let message = format!(
            "a {} of {} has {places} places, but the hosts have {has}",
            rules.kind, shape.value
        );
        return Err(Diagnostic::error("capacity::shape", message)
            .label(shape.span, format!("{places} places"))
            .labels(site.members.size_labels())
            .number("places", places)
            .number("endpoints", endpoints)
            .help(format!(
                "the axes must multiply to {endpoints}: each accelerator takes one place"
            )));
    }
    if let Some(idle) = site.members.runs.iter().find(|run| !run.is(model::Role::Active)) {
        let error = Diagnostic::error(
            "capacity::standby",
            format!("a {} has no place for standby hosts or empty slots", rules.kind),
        );
        return Err(error.at(idle.line.span).at(site.span).help("remove them"));
    }

    let tile =
        rules.host_shape.as_ref().map_or(vec![1; lengths.len()], |tile| tile.axes().to_vec());
    let (mut chip, mut host) = (1, tile.iter().product());
    let (mut axes, mut strides, mut tiers) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (&length, tile)) in lengths.iter().zip(tile).enumerate() {
        // On an axis of two, the link around would only repeat the link across.
        let wraps = length > 2 && rules.wrap.applies(&lengths, index);
        let name =
            ["x", "y", "z"].get(index).map_or(format!("axis{index}"), |name| name.to_string());
        let mut tier = Tier::new(&name, site.span);
        let cables = Axis { length, wraps }.pairs(endpoints);
        tally(&mut tier.cables, rules.speed, u64::from(cables) * u64::from(rules.links));
        tiers.push(tier);
        axes.push(Axis { length, wraps });
        strides.push(Strides { tile, chip, tiles: length / tile, host });
        (chip, host) = (chip * tile, host * (length / tile));
    }
    let classes = (0..axes.len()).map(|axis| site.add_class(axis, rules.quality)).collect();
    Ok(Torus {
        kind: rules.kind,
        axes,
        strides,
        tiers,
        classes,
        rate: rules.speed,
        links: rules.links,
        endpoints,
    })
}

impl Fabric for Torus {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn switch(&self, _: u32) -> Switch {
        unreachable!("a torus has no switch to ask about")
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let id = endpoint.node.0;
        for (index, (axis, step)) in self.axes.iter().zip(&self.strides).enumerate() {
            let across_tile = (step.tile - 1) * step.chip;
            let (place, forward) = (step.coordinate(id), 2 * index as u32 * self.links);
            let mut link = |to, (from_lane, to_lane)| {
                out.push(Link::new(
                    (endpoint.node, from_lane),
                    (NodeId(to), to_lane),
                    self.links,
                    self.classes[index],
                    self.rate,
                ));
            };
            if place + 1 < axis.length {
                let is_inside = step.tile > 1 && !(place + 1).is_multiple_of(step.tile);
                link(
                    if is_inside { id + step.chip } else { id - across_tile + step.host },
                    (forward, forward + self.links),
                );
            }
            if place == 0 && axis.wraps {
                link(
                    id + across_tile + (step.tiles - 1) * step.host,
                    (forward + self.links, forward),
                );
            }
        }
    }

    fn endpoints_in_step(&self, endpoint: &Endpoint, _: u32) -> Option<(u32, u32)> {
        // The inside of a row along the first axis.
        let is_plain = self.strides.iter().all(|step| step.tile == 1);
        (is_plain && endpoint.node.0 % self.axes[0].length == 1)
            .then(|| (1, self.axes[0].length - 2))
    }

    fn switch_links(&self, _: u32, _: &mut Vec<Link>) {}

    fn endpoints_forward(&self) -> bool {
        true
    }

    fn proven_pieces(&self) -> Option<u32> {
        Some(1)
    }

    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn grid_order(&self) -> Option<Vec<u32>> {
        let position = |id| {
            let outermost_first = self.axes.iter().zip(&self.strides).rev();
            outermost_first
                .fold(0, |position, (axis, step)| position * axis.length + step.coordinate(id))
        };
        self.strides
            .iter()
            .any(|step| step.tile > 1)
            .then(|| (0..self.endpoints).map(position).collect())
    }

    fn bisection(&self) -> Option<Rate> {
        let cut = |axis: &Axis| self.endpoints / axis.length * (1 + u32::from(axis.wraps));
        let narrowest = self.axes.iter().filter(|axis| axis.length > 1).map(cut).min()?;
        Some(self.rate.times(narrowest).times(self.links))
    }

    fn diameter(&self) -> Option<u32> {
        Some(
            self.axes
                .iter()
                .map(|axis| if axis.wraps { axis.length / 2 } else { axis.length - 1 })
                .sum(),
        )
    }

    /// Halves the longest axis again and again, until each part is one host.
    fn hierarchy(&self, hosts: &[Endpoint]) -> Hierarchy {
        let whole: Vec<_> = self.strides.iter().map(|step| (0, step.tiles)).collect();
        let mut largest: Vec<u32> = whole.iter().map(|range| range.1).collect();
        let (mut boxes, mut labels) = (vec![whole; hosts.len()], vec![0u32; hosts.len()]);
        let mut hierarchy = Hierarchy::default();
        loop {
            let splittable = (0..largest.len()).filter(|&axis| largest[axis] > 1);
            let Some(axis) = splittable.max_by_key(|&axis| largest[axis] * self.strides[axis].tile)
            else {
                break;
            };
            largest[axis] = largest[axis].div_ceil(2);
            let mut halves = indexmap::IndexSet::new();
            for ((host, ranges), label) in hosts.iter().zip(&mut boxes).zip(&mut labels) {
                let (step, (low, high)) = (self.strides[axis], ranges[axis]);
                let middle = (low + high).div_ceil(2);
                let is_upper = step.coordinate(host.node.0) / step.tile >= middle;
                ranges[axis] = if is_upper { (middle, high) } else { (low, middle) };
                *label = halves.insert_full((*label, is_upper)).0 as u32;
            }
            if halves.len() == hosts.len() {
                break;
            }
            let sides = largest
                .iter()
                .zip(&self.strides)
                .map(|(tiles, step)| (tiles * step.tile).to_string());
            let name = format!("box-{}", sides.collect::<Vec<_>>().join("x"));
            hierarchy.levels.push(Grouping {
                name,
                of_host: labels.clone(),
                of_switch: Vec::new(),
            });
        }
        let note = "neighbours on either side of a cut are one link apart, however far apart the tree puts them";
        hierarchy.omissions.push(note.to_owned());
        hierarchy
    }
}
