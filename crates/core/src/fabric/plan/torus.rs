//! Tori, meshes and rings: endpoints on a grid, each linked to its neighbours along every axis.

use super::Site;
use crate::diagnostic::{Diagnostic, words};
use crate::model::{self, Role};
use crate::topology::{
    Advice, Arrangement, Axis, ClassId, Endpoint, Fabric, Grid, Grouping, Hierarchy, Link, Members,
    Problem, Repetition, Strides, Structure, Tier, Wiring,
};
use crate::units::{Figure, Rate};

pub struct Torus {
    structure: Structure,
    grid: Grid,
    tiers: Vec<Tier>,
    classes: Vec<ClassId>,
    rate: Rate,
    /// Between two neighbours.
    cables: u32,
}

pub fn plan(rules: &model::Torus, mut site: Site) -> Result<Torus, Diagnostic> {
    check_places(rules, &site)?;
    let endpoints = site.members.endpoints;
    let grid = lay_out(rules, endpoints);
    check_twist(rules, &grid)?;
    let (mut tiers, mut classes) = (Vec::new(), Vec::new());
    for (index, axis) in grid.axes.iter().enumerate() {
        let mut tier = Tier::new(&axis_name(index), site.span);
        tier.cables.add(rules.speed, u64::from(axis.pairs(endpoints)) * u64::from(rules.links));
        tiers.push(tier);
        classes.push(site.add_class(index, rules.quality));
    }
    let farthest = |axis: &Axis| if axis.wraps { axis.length / 2 } else { axis.length - 1 };
    let diameter = match grid.axes.iter().find(|axis| axis.twisted) {
        Some(short) => 3 * short.length / 2,
        None => grid.axes.iter().map(farthest).sum(),
    };
    let pairs_cut = if grid.is_twisted() { None } else { least_bisection(&grid, site.members) };
    let structure = Structure {
        endpoints_forward: true,
        pieces: Some(1),
        bisection: pairs_cut.map(|pairs| rules.speed.times(pairs).times(rules.links)),
        diameter: Some(Figure::exact(diameter)),
        ..Structure::new(rules.kind, Arrangement::Grid(grid.clone()))
    };
    Ok(Torus { structure, grid, tiers, classes, rate: rules.speed, cables: rules.links })
}

pub fn axis_name(index: usize) -> String {
    ["x", "y", "z"].get(index).map_or(format!("axis{index}"), |&name| name.into())
}

fn check_places(rules: &model::Torus, site: &Site) -> Result<(), Diagnostic> {
    let endpoints = site.members.endpoints;
    if let Some(shape) = rules.shape.as_ref().filter(|shape| shape.value.volume() != endpoints) {
        let (places, has) = (shape.value.volume(), words::count(endpoints, "endpoint"));
        let message = format!(
            "a {} of {} has {places} places, but the hosts have {has}",
            rules.kind, shape.value
        );
        let help =
            format!("the axes must multiply to {endpoints}: each accelerator takes one place");
        return Err(Diagnostic::error("capacity::shape", message)
            .label(shape.span, format!("{places} places"))
            .labels(site.members.size_labels())
            .number("places", places)
            .number("endpoints", endpoints)
            .help(help));
    }
    let Some(idle) = site.members.runs.iter().find(|run| !run.is(Role::Active)) else {
        return Ok(());
    };
    let message = format!("a {} has no place for standby hosts or empty slots", rules.kind);
    Err(idle.line.span.error("capacity::standby", message).at(site.span).help("remove them"))
}

fn check_twist(rules: &model::Torus, grid: &Grid) -> Result<(), Diagnostic> {
    let Some(span) = rules.twist else { return Ok(()) };
    let mut lengths: Vec<u32> = grid.axes.iter().map(|axis| axis.length).collect();
    lengths.sort_unstable();
    let short = lengths[0];
    let shapes = [[short, short, 2 * short], [short, 2 * short, 2 * short]];
    let fits = short > 2 && shapes.iter().any(|shape| *shape == lengths[..]);
    let (message, help) = if !fits {
        let (a, b) = (short.max(4), 2 * short.max(4));
        let help = format!(
            "a twist needs A x A x 2A or A x 2A x 2A, with A at least 3, such as {a}x{a}x{b} or {a}x{b}x{b}"
        );
        ("this shape cannot be twisted", help)
    } else if grid.axes.iter().any(|axis| !axis.wraps) {
        let help = "let every axis wrap".to_owned();
        ("a twist moves the links that wrap round, and some axis has none", help)
    } else {
        return Ok(());
    };
    let shape = rules.shape.as_ref().map(|shape| (shape.span, shape.value.to_string()));
    Err(span.error("capacity::shape", message).labels(shape).help(help))
}

fn lay_out(rules: &model::Torus, endpoints: u32) -> Grid {
    let lengths = rules.shape.as_ref().map_or(vec![endpoints], |shape| shape.value.axes().to_vec());
    let host_box = rules.host_shape.as_ref().map_or(vec![1; lengths.len()], |b| b.axes().to_vec());
    let mut grid = Grid { axes: Vec::new(), strides: Vec::new() };
    let (mut chip_step, mut box_step) = (1, host_box.iter().product());
    for (index, (&length, chips_in_box)) in lengths.iter().zip(host_box).enumerate() {
        // On an axis of two, the link around would only repeat the link across.
        let wraps = length > 2 && rules.wrap.applies(&lengths, index);
        let twisted = rules.twist.is_some() && lengths.iter().any(|&other| other > length);
        grid.axes.push(Axis { length, wraps, twisted });
        let boxes = length / chips_in_box;
        grid.strides.push(Strides { chips_in_box, chip_step, boxes, box_step });
        chip_step *= chips_in_box;
        box_step *= boxes;
    }
    grid
}

/// The linked pairs in a least bisection, where that is a plane across one axis.
///
/// Routing all-to-all traffic axis by axis shows that no split of the chips into halves cuts fewer
/// pairs than the narrowest such plane. So that plane is the answer if it halves the hosts too.
fn least_bisection(grid: &Grid, members: &Members) -> Option<u32> {
    let long_axes = || grid.axes.iter().zip(&grid.strides).filter(|(axis, _)| axis.length > 1);
    let across = |axis: &Axis| members.endpoints / axis.length * (1 + u32::from(axis.wraps));
    let narrowest = long_axes().map(|(axis, _)| across(axis)).min()?;
    let mut sizes = members.active_runs().map(|run| run.system().endpoints());
    // The halves of a lone host are halves of its chips.
    let chips = if members.hosts == 1 { 1 } else { sizes.next()? };
    let are_hosts_equal = members.hosts == 1 || sizes.all(|other| other == chips);
    let halves_hosts = |(axis, strides): (&Axis, &Strides)| {
        let ids_before_plane = axis.length / 2 / strides.chips_in_box * strides.box_step;
        let misses_hosts = (axis.length / 2).is_multiple_of(strides.chips_in_box)
            && ids_before_plane.is_multiple_of(chips);
        let is_even = axis.length.is_multiple_of(2) && (misses_hosts || members.hosts == 1);
        across(axis) == narrowest && is_even && are_hosts_equal
    };
    (long_axes().count() == 1 || long_axes().any(halves_hosts)).then_some(narrowest)
}

impl Wiring for Torus {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let id = endpoint.id;
        for (index, (axis, step)) in self.grid.axes.iter().zip(&self.grid.strides).enumerate() {
            let forward_lane = 2 * index as u32 * self.cables;
            let backward_lane = forward_lane + self.cables;
            let link = |from, to| Link::new(from, to, self.cables, self.classes[index], self.rate);
            let across_box = (step.chips_in_box - 1) * step.chip_step;
            let place = step.coordinate(id);
            if place + 1 < axis.length {
                let stays_in_box =
                    step.chips_in_box > 1 && !(place + 1).is_multiple_of(step.chips_in_box);
                let next =
                    id.plus(if stays_in_box { step.chip_step } else { step.box_step - across_box });
                out.push(link(id.lane(forward_lane), next.lane(backward_lane)));
            }
            // The lower id lists a link, and with a twist that may be either end of the axis.
            if axis.twisted && place + 1 == axis.length {
                let first = self.grid.round_the_end(id, index, 0);
                if first > id {
                    out.push(link(id.lane(forward_lane), first.lane(backward_lane)));
                }
            }
            if axis.wraps && place == 0 {
                let last = self.grid.round_the_end(id, index, axis.length - 1);
                if last > id {
                    out.push(link(id.lane(backward_lane), last.lane(forward_lane)));
                }
            }
        }
    }

    /// The inside of a row along the first axis.
    fn repetition(&self, endpoint: &Endpoint, _: u32) -> Option<Repetition> {
        let length = self.grid.axes[0].length;
        (self.grid.is_in_id_order() && !self.grid.is_twisted() && endpoint.id.0 % length == 1)
            .then(|| Repetition { devices: 1, repeats: length - 2 })
    }
}

impl Fabric for Torus {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    /// Halves the longest axis again and again, down to single boxes.
    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        let strides = &self.grid.strides;
        let mut boxes: Vec<u32> = strides.iter().map(|step| step.boxes).collect();
        let mut halvings = vec![0; boxes.len()];
        let mut levels = Vec::new();
        let chips = |boxes: &[u32], axis: usize| boxes[axis] * strides[axis].chips_in_box;
        while let Some(axis) =
            (0..boxes.len()).filter(|&axis| boxes[axis] > 1).max_by_key(|&axis| chips(&boxes, axis))
        {
            boxes[axis] = boxes[axis].div_ceil(2);
            halvings[axis] += 1;
            let sides: Vec<_> = (0..boxes.len()).map(|n| chips(&boxes, n).to_string()).collect();
            let (step, halvings) = (strides[axis], halvings[axis]);
            let nth_box = move |host: &Endpoint| step.coordinate(host.id) / step.chips_in_box;
            let of_host = move |host: &Endpoint| start_of_part(step.boxes, halvings, nth_box(host));
            levels.push(Grouping::new(&format!("box-{}", sides.join("x")), of_host, |_| None));
        }
        let omission = "neighbours on either side of a cut are one link apart, however far apart the tree puts them";
        Some(Hierarchy { levels, ends_at_hosts: true, omissions: vec![omission.to_owned()] })
    }

    fn advise(&self, _: Problem, _: &Members) -> Advice {
        Advice::new("add links that join them")
    }
}

/// Where the part that holds `place` starts, once a row of `length` has been halved so often.
fn start_of_part(length: u32, halvings: u32, place: u32) -> u32 {
    let mut part = 0..length;
    for _ in 0..halvings {
        let middle = (part.start + part.end).div_ceil(2);
        part = if place >= middle { middle..part.end } else { part.start..middle };
    }
    part.start
}
