//! `fabric NAME torus`, `mesh` and `ring`.

use super::parts;
use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, flag, rate, shape, text, word};
use crate::diagnostic::{Span, words};
use crate::model::{LinkQuality, Torus, Wrap};
use crate::units::Shape;

pub const FABRIC: Spec = Spec {
    meaning: "A grid that links the endpoints themselves, without switches or NICs.",
    arguments: &[
        NAME,
        word("kind", &["torus", "mesh", "ring"]).is(Form::Name, "The kind of fabric."),
    ],
    properties: &[
        &[
            shape("shape", "The endpoints along each axis, the first running fastest.")
                .or("That of the hosts' `slice`. Without one, only a ring needs none"),
            rate("speed", "The rate of one link.").required(),
            text("wrap")
                .is(
                    Form::Text,
                    "The axes that wrap round: a list such as `\"x,z\"`, `all`, `none`, \
                     `whole-cubes`, `length-16` or `auto`.",
                )
                .or("On a mesh, none. On a torus, as the system's `slices` say, or else all"),
            count("links", "The parallel cables between two neighbours.").or("1"),
            flag(
                "twist",
                "Whether a link that wraps round a short axis moves half way along each long one.",
            )
            .or("That of the hosts' `slice`, or else `#false`"),
        ],
        &[parts::ROUTING],
        parts::LINK_QUALITY,
    ],
    repeats: true,
    ..Spec::new("fabric", "fabric ici torus shape=\"4x4x8\" speed=\"90GB/s\"")
};

/// `slice` is the torus that the hosts' `slice=` implies, which supplies the defaults.
pub fn read(reader: Reader, slice: Option<&Torus>, system_wrap: Option<&Wrap>) -> Option<Torus> {
    let kind = reader.choice("kind", &[("torus", "torus"), ("mesh", "mesh"), ("ring", "ring")])?;
    let (stated, speed) = (reader.get::<Shape>("shape"), reader.value("speed"));
    let links = reader.count_or_one("links", crate::limits::PARALLEL_LINKS).value;
    let quality = parts::link_quality(reader, LinkQuality::default());
    reader.sound()?;
    let of_slice = if kind == "ring" { None } else { slice.and_then(|slice| slice.shape.clone()) };
    let shape = stated.or(of_slice);
    let axes = shape.as_ref().map_or(1, |shape| shape.value.axes().len());
    match &shape {
        None if kind != "ring" => {
            let message = format!("a {kind} needs its `shape=`");
            return reader
                .fail(reader.span().error("schema::missing", message).help(FABRIC.usage()));
        }
        Some(shape) if kind == "ring" && axes > 1 => {
            let error = shape.span.error("schema::misplaced", "a ring has one axis");
            return reader.fail(error.help("write `torus` for rings along several axes"));
        }
        _ => {}
    }
    let automatic = match system_wrap {
        Some(wrap) if kind == "torus" => wrap.clone(),
        _ => Wrap::All,
    };
    let wrap = match reader.string("wrap").as_deref() {
        None if kind == "mesh" => Wrap::None,
        None | Some("auto") => automatic,
        Some(_) => wrap(reader, Some(axes))?,
    };
    let is_slice =
        |slice: &&Torus| slice.shape.as_ref().map(|s| &s.value) == shape.as_ref().map(|s| &s.value);
    let host_shape = slice.filter(is_slice).and_then(|slice| slice.host_shape.clone());
    let twist = match reader.node.entry("twist") {
        Some(_) => twist(reader),
        None => slice.filter(is_slice).and_then(|slice| slice.twist),
    };
    Some(Torus { kind, shape, host_shape, wrap, twist, speed: speed?, links, quality })
}

pub fn twist(reader: Reader) -> Option<Span> {
    reader.get::<bool>("twist").filter(|twist| twist.value).map(|twist| twist.span)
}

/// Reads `wrap=`: a rule, or where the number of `axes` is known, which of them wrap.
pub fn wrap(reader: Reader, axes: Option<usize>) -> Option<Wrap> {
    let typed = reader.text("wrap")?;
    let items: Vec<&str> = typed.value.split(',').map(str::trim).collect();
    let per_axis = |axes: usize| {
        let letters = &["x", "y", "z"][..axes.min(3)];
        if items.iter().all(|item| letters.contains(item)) {
            let is_named = |axis| letters.get(axis).is_some_and(|letter| items.contains(letter));
            return Some((0..axes).map(is_named).collect());
        }
        let wraps: Vec<bool> = items.iter().map(|item| item.parse().ok()).collect::<Option<_>>()?;
        (wraps.len() == axes).then_some(wraps)
    };
    let length = typed.value.strip_prefix("length-").and_then(|digits| digits.parse().ok());
    let wrap = match typed.value.as_str() {
        "all" | "true" => Some(Wrap::All),
        "none" | "false" => Some(Wrap::None),
        "whole-cubes" => Some(Wrap::WholeCubes),
        _ if let Some(length @ 3..) = length => Some(Wrap::AtLength(length)),
        _ => axes.and_then(per_axis).map(Wrap::Axes),
    };
    wrap.or_else(|| {
        let message = format!("{} does not say which axes wrap", words::quote(&typed.value));
        let mut help = "the rules are all, none, whole-cubes and length-N".to_owned();
        if axes.is_some() {
            help += "; or name the axes, as \"x,z\" or \"true,false,true\"";
        }
        reader.fail(typed.span.error("schema::unknown-word", message).help(help))
    })
}
