//! `gke` and `slices`: a system's names in the cloud, and its slice shapes.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::reader::{Body, Reader};
use super::schema::{Field, Form, Spec, count, flag, name, rate, shape, text, word};
use super::shapes::{self, Order};
use super::{parts, torus};
use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::limits::{self, Budget};
use crate::model::{Gke, GpuDirect, LinkQuality, Offering, Slice, Slices, Tie, Wrap};
use crate::units::Shape;

pub const GKE: Spec = Spec {
    meaning: "How Google Kubernetes Engine sells the host, for xpk's table of systems.",
    properties: &[&[
        name("name", "What its rows are called.").or("The system's name"),
        name("accelerator", "GKE's name for the accelerator."),
        name("machine-type", "The Compute Engine machine type.").required(),
        count("vcpus", "The virtual CPUs of a machine without accelerators."),
        name("device-type", "The row's `device_type` in xpk."),
        name("topology", "The row's `topology` in xpk, for a system without slices."),
        word("platform", &["amd64", "arm64"])
            .is(Form::Name, "The architecture of its container images.")
            .or("`amd64`"),
        flag("network-profile", "Whether it supports GKE's accelerator network profile.")
            .or("`#false`"),
        name("pathways", "The TPU version that Pathways knows it by."),
        word("gpu-direct", GpuDirect::WORDS).is(Form::Name, "The kind of GPUDirect that it has."),
        text("nccl-installer").is(Form::Text, "The manifest that installs its NCCL plugin."),
    ]],
    unobservable: Some("it says how a cloud sells the host"),
    ..Spec::new("gke", "gke accelerator=tpu-v5p-slice machine-type=ct5p-hightpu-4t")
};

pub const SLICES: Spec = Spec {
    meaning: "The sizes in which the system can be rented. Each is a row of the system \
              table.",
    properties: &[
        &[
            text("wrap")
                .is(
                    Form::Text,
                    "The axes of a slice that wrap round: a list, `all`, `none`, \
                     `whole-cubes` or `length-16`.",
                )
                .or("`none`"),
            rate("speed", "The rate of a link between two chips."),
            word("ties", &["first", "last"])
                .is(
                    Form::Name,
                    "Which of the shapes of one size gets the name by cores, where none is \
                     preferred.",
                )
                .or("That of a stated `order`, or else an error"),
            word("sort", &["listed", "text"])
                .is(Form::Name, "The order of the rows.")
                .or("`listed`"),
        ],
        parts::LINK_QUALITY,
    ],
    children: &[
        &SHAPES,
        &CUBES,
        &HOSTS,
        &PREFER,
        &SUB_SLICING,
        &SUPER_SLICING,
        &WORKLOAD_POLICY,
        &CONTAINERS,
    ],
    unobservable: Some("it says how a cloud sells the host"),
    ..Spec::new("slices", "slices wrap=whole-cubes speed=\"90GB/s\" { shapes \"2x2x1\"; }")
};

const SHAPES: Spec = Spec {
    meaning: "Slices of these shapes.",
    arguments: &[shape("shape", "The chips along each axis.").required()],
    properties: &[&[
        count("chips-per-host", "The chips of a host, where these come on a smaller machine.")
            .or("The system's"),
        count("hosts", "The hosts of each, which is then checked."),
        name("machine-type", "The type of that smaller machine.").or("The system's"),
    ]],
    repeats: true,
    variadic: true,
    ..Spec::new("shapes", "shapes \"2x2x1\" \"2x2x2\"")
};

const CUBES: Spec = Spec {
    meaning: "Slices of every shape that whole cubes can make.",
    arguments: &[shape("cube", "The chips of one cube.").required()],
    properties: &[&[
        count("max", "The most cubes in a slice.").required(),
        count("longest", "The longest side of a slice, in chips.").or("256"),
        word("order", &["ascending", "any", "squarest"])
            .is(
                Form::Name,
                "Keeps shapes whose sides ascend, those in any order, or the squarest of \
                 each size.",
            )
            .or("`ascending`"),
    ]],
    repeats: true,
    ..Spec::new("cubes", "cubes \"4x4x4\" max=140 order=ascending")
};

const HOSTS: Spec = Spec {
    meaning: "Plain sizes, as for machines without accelerators.",
    arguments: &[count("count", "A number of hosts.").required()],
    repeats: true,
    variadic: true,
    ..Spec::new("hosts", "hosts 1 2 4")
};

/// A node that picks shapes: those listed, and those from a size up.
const fn picker(
    meaning: &'static str,
    name: &'static str,
    example: &'static str,
    properties: &'static [&'static [Field]],
) -> Spec {
    const LISTED: &[Field] = &[shape("shape", "The shapes that this is for.")];
    Spec {
        meaning,
        arguments: LISTED,
        properties,
        repeats: true,
        variadic: true,
        ..Spec::new(name, example)
    }
}

const FROM_SIZE: &[Field] = &[
    count("min-chips", "It is also for every shape of at least so many chips."),
    count("min-hosts", "It is also for every shape of at least so many hosts."),
];
const PREFER: Spec = picker(
    "Says which shape gets a name by cores that several could have.",
    "prefer",
    "prefer \"4x8x8\"",
    &[&[count("squarest-up-to", "Prefers the squarest shape of each size, up to so many chips.")]],
);
const SUB_SLICING: Spec = picker(
    "Marks slices as supporting xpk's sub-slicing.",
    "sub-slicing",
    "sub-slicing min-chips=8",
    &[FROM_SIZE],
);
const SUPER_SLICING: Spec = picker(
    "Marks slices as supporting xpk's super-slicing.",
    "super-slicing",
    "super-slicing \"4x4x4\"",
    &[FROM_SIZE],
);
const WORKLOAD_POLICY: Spec = picker(
    "Marks slices as needing a GKE workload policy.",
    "workload-policy",
    "workload-policy min-hosts=2",
    &[FROM_SIZE],
);
const CONTAINERS: Spec = picker(
    "Gives slices several containers on each host.",
    "parallel-containers",
    "parallel-containers count=2",
    &[&[count("count", "The containers on a host.").required()], FROM_SIZE],
);

/// GKE's longest side of a slice.
const LONGEST_SIDE: u32 = 256;

/// `chips` is the system's accelerator count, if it has any.
pub fn read(body: &Body, chips: Option<Spanned<u32>>, room: &Budget) -> Offering {
    let slices = body.child("slices").and_then(|reader| slices(reader, chips, room));
    Offering { gke: body.child("gke").and_then(gke), slices }
}

fn gke(reader: Reader) -> Option<Gke> {
    let name = |key| reader.name(key).map(|name| name.value);
    Some(Gke {
        name: name("name"),
        accelerator: name("accelerator"),
        vcpus: reader.count("vcpus").map(|count| count.value),
        device_type: name("device-type"),
        topology: name("topology"),
        is_arm: reader.choice("platform", &[("amd64", false), ("arm64", true)]).unwrap_or(false),
        network_profile: reader.flag("network-profile"),
        pathways: name("pathways"),
        gpu_direct: reader.choice("gpu-direct", GpuDirect::BY_WORD),
        nccl_installer: reader.string("nccl-installer"),
        machine_type: name("machine-type")?,
    })
}

/// `room` is how many more slices this run may make.
fn slices(reader: Reader, chips: Option<Spanned<u32>>, room: &Budget) -> Option<Slices> {
    if let Some(excess) = reader.children().nth(limits::SLICE_RULES) {
        let message = format!("`slices` holds at most {} nodes", limits::SLICE_RULES);
        let help = "one `shapes` node can list many shapes";
        return reader.fail(excess.span().error("limit::count", message).help(help));
    }
    let mut slices: Vec<_> = reader.children().flat_map(|line| list(line, chips, room)).collect();
    if reader.choice("sort", &[("listed", false), ("text", true)]) == Some(true) {
        slices.sort_by_cached_key(|slice| {
            (slice.chips_per_host, slice.shape.as_ref().map(Shape::to_string))
        });
    }
    let (wrap, speed) = (torus::wrap(reader, None).unwrap_or(Wrap::None), reader.value("speed"));
    let ties = reader.choice("ties", &[("first", Tie::First), ("last", Tie::Last)]);
    let quality = parts::link_quality(reader, LinkQuality::default());
    reader.sound()?;
    reader.children().for_each(|line| mark(line, &mut slices));
    Some(Slices { span: reader.span(), wrap, speed, quality, slices, ties })
}

/// The slices that one `shapes`, `cubes` or `hosts` node adds.
fn list(line: Reader, chips: Option<Spanned<u32>>, room: &Budget) -> Vec<Slice> {
    let machine_type = line.name("machine-type");
    let is_ordered = line.node.entry("order").is_some();
    let slice = |span, shape, hosts, chips_per_host| Slice {
        span,
        shape,
        hosts,
        chips_per_host,
        machine_type: machine_type.clone(),
        preferred: None,
        is_ordered,
        sub_slicing: false,
        super_slicing: false,
        workload_policy: false,
        parallel_containers: 1,
    };
    let listed = match line.node.name.as_str() {
        "hosts" => line.entries("count").count(),
        "shapes" => line.entries("shape").count(),
        _ => 0,
    };
    if room.take(listed).is_none() {
        line.report(too_many(line));
        return Vec::new();
    }
    let shapes: Vec<Spanned<Shape>> = match line.node.name.as_str() {
        "hosts" => {
            let counts = line.entries("count").filter_map(|entry| line.scope.read::<Shape>(entry));
            let chips = chips.map_or(0, |chips| chips.value);
            return counts
                .map(|count| slice(count.span, None, count.value.volume(), chips))
                .collect();
        }
        "shapes" => line.entries("shape").filter_map(|entry| line.scope.read(entry)).collect(),
        "cubes" => {
            let shapes = cubes(line, room).unwrap_or_default();
            shapes.into_iter().map(|shape| line.span().holding(shape)).collect()
        }
        _ => return Vec::new(),
    };
    let Some(chips) = chips else {
        let message = "a shape is made of accelerators, and this system has none";
        let help = "add `accelerators`, or list sizes with `hosts 1 2 4`";
        line.report(line.span().error("schema::missing", message).help(help));
        return Vec::new();
    };
    let chips = line.count_up_to("chips-per-host", chips.value).unwrap_or(chips);
    let stated = line.count("hosts");
    let checked = shapes.into_iter().filter_map(|shape| {
        let hosts = line.scope.sink().accept(hosts_of(&shape, chips, stated))?;
        Some(slice(shape.span, Some(shape.value), hosts, chips.value))
    });
    checked.collect()
}

fn cubes(line: Reader, room: &Budget) -> Option<Vec<Shape>> {
    let orders =
        [("ascending", Order::Ascending), ("any", Order::Any), ("squarest", Order::Squarest)];
    let order = line.choice("order", &orders).unwrap_or(Order::Ascending);
    let longest = line.count("longest").map_or(LONGEST_SIDE, |longest| longest.value);
    let cube: Shape = line.value("cube")?;
    let most = line.count_up_to("max", (limits::COUNT / cube.volume()).min(limits::PER_HOST))?;
    shapes::of_cubes(&cube, most.value, longest, order, room).or_else(|| line.fail(too_many(line)))
}

fn too_many(line: Reader) -> Diagnostic {
    let message = format!("there are more than {} slices", limits::SLICES);
    line.span().error("limit::count", message).help("lower `max=`")
}

fn hosts_of(
    shape: &Spanned<Shape>,
    chips: Spanned<u32>,
    stated: Option<Spanned<u32>>,
) -> Result<u32, Diagnostic> {
    let (volume, each) = (shape.value.volume(), chips.value);
    let (sides, hosts, left_over) = (&shape.value, volume / each, volume % each);
    let (message, help) = match stated.map(|stated| stated.value) {
        _ if left_over > 0 => (
            format!("{sides} does not fill whole hosts: {volume} % {each} = {left_over}"),
            format!(
                "use a multiple of {each} chips, or give a smaller machine with `chips-per-host=`"
            ),
        ),
        Some(stated) if stated != hosts => (
            format!("{stated} hosts x {each} chips is not the {volume} chips of {sides}"),
            format!("write hosts={hosts}, or mend the system's accelerator count"),
        ),
        _ => return Ok(hosts),
    };
    Err(Diagnostic::error("catalog::hosts", message)
        .label(shape.span, words::count(volume, "chip"))
        .label(chips.span, format!("{each} in a host"))
        .number("chips", volume)
        .number("chips_per_host", each)
        .help(help))
}

/// Applies a node that picks shapes.
fn mark(line: Reader, slices: &mut [Slice]) {
    let count = match line.count("count") {
        Some(count) if line.is(CONTAINERS.name) => count.value,
        _ => 1,
    };
    let apply: &dyn Fn(&mut Slice, Span) = match line.node.name.as_str() {
        "prefer" => &|slice, span| slice.preferred = Some(span),
        "sub-slicing" => &|slice, _| slice.sub_slicing = true,
        "super-slicing" => &|slice, _| slice.super_slicing = true,
        "workload-policy" => &|slice, _| slice.workload_policy = true,
        "parallel-containers" => &|slice, _| slice.parallel_containers = count,
        _ => return,
    };
    let listed = line.entries("shape").filter_map(|entry| line.scope.read::<Shape>(entry));
    let mut picked: IndexMap<Shape, Span> = listed.map(|shape| (shape.value, shape.span)).collect();
    let [min_chips, min_hosts, squarest] =
        ["min-chips", "min-hosts", "squarest-up-to"].map(|key| line.count(key).map(|n| n.value));
    if line.is("prefer") && line.node.entry("shape").or(line.node.entry("squarest-up-to")).is_none()
    {
        let error = line.span().error("schema::missing", "`prefer` names no shape");
        line.report(error.help(PREFER.usage()));
    }
    let by_size = !line.is("prefer") && (picked.is_empty() || min_chips.or(min_hosts).is_some());
    let shapes = || slices.iter().filter_map(|slice| slice.shape.clone());
    let known: HashSet<Shape> = shapes().collect();
    for (shape, &span) in picked.iter().filter(|(shape, _)| !known.contains(shape)) {
        line.scope.sink().report_lazily(span, || unknown_shape(shape, slices));
    }
    let squarest = shapes::squarest(shapes().filter(|shape| Some(shape.volume()) <= squarest));
    picked.extend(squarest.into_iter().map(|shape| (shape, line.span())));
    for slice in slices {
        let is_large = Some(slice.hosts) >= min_hosts
            && Some(slice.hosts.saturating_mul(slice.chips_per_host)) >= min_chips;
        let site = slice.shape.as_ref().and_then(|shape| picked.get(shape).copied());
        if site.is_some() || by_size && is_large {
            apply(slice, site.unwrap_or(line.span()));
        }
    }
}

pub fn unknown_shape(shape: &Shape, slices: &[Slice]) -> Diagnostic {
    let mut known: Vec<&Shape> = slices.iter().filter_map(|slice| slice.shape.as_ref()).collect();
    known.sort_by_cached_key(|known| known.volume().abs_diff(shape.volume()));
    let help = match known.len() {
        0 => "list the system's shapes in `slices { shapes ... }`".to_owned(),
        _ => format!("the nearest in size are {}", words::list(known.iter().take(4))),
    };
    Diagnostic::error("catalog::shape", format!("the system has no slice of shape {shape}"))
        .help(help)
}
