//! `accept`: findings that are known, and do not fail.

use super::reader::Reader;
use super::schema::{Form, Spec, text, value, word};
use crate::diagnostic::{Span, Spanned, words};
use crate::limits;
use crate::model::AcceptOnly::{Absent, Extra, Unknown};
use crate::model::{Acceptance, Code, DeviceName};
use crate::units::{Hostlist, PciPattern, Rate};

pub const ACCEPT: Spec = Spec {
    meaning: "Lets a known finding of `verify` pass. It is still shown and counted.",
    arguments: &[text("code")
        .is(Form::Text, "The code of the finding, such as `cabling::missing`.")
        .required()],
    properties: &[&[
        text("on").is(Form::Hostlist, "The hosts or switches that it is accepted on.").or("All"),
        text("device")
            .is(Form::Text, "The accelerators or NICs that it is accepted on, by name, number or PCI address.")
            .or("One on each host"),
        text("to").is(Form::Hostlist, "For a cable, the devices at its other end.").or("Any"),
        value("cables")
            .is(Form::Count, "The most cables that it covers between two such devices.")
            .or("Any number"),
        value("speed")
            .is(Form::Rate, "The lowest rate at which a slow cable is accepted.")
            .or("Any"),
        word("only", &["unknown", "absent", "extra"])
            .is(
                Form::Name,
                "Accepts only what could not be seen, only a device with no cable up, or only a cable that displaces no planned one.",
            )
            .or("Every outcome"),
        text("reason").is(Form::Text, "Why it is accepted.").required(),
    ]],
    repeats: true,
    ..Spec::new("accept", "accept \"cabling::missing\" on=\"gpu017\" reason=\"away for repair\"")
};

pub fn read(reader: Reader) -> Option<Acceptance> {
    let (on, to, cables) = (devices(reader, "on"), devices(reader, "to"), reader.count("cables"));
    let reason = reader.text("reason")?;
    if reason.value.trim().is_empty() {
        let error = reason.span.error("schema::missing", "this `accept` gives no reason");
        reader.report(error.help("say why, for whoever reads it next"));
    }
    let choices = [("unknown", Unknown), ("absent", Absent), ("extra", Extra)];
    let only = reader.spanned_choice("only", &choices);
    let speed = reader.get::<Rate>("speed");
    let device_names = device_names(reader);
    let code = code(reader)?;
    reader.sound()?;
    let misplaced = |span: Span, message: &str, help: &str| {
        reader.fail(span.error("schema::misplaced", message).help(help))
    };
    if let Some(span) = to.as_ref().map(|to| to.span).or(cables.map(|cables| cables.span))
        && !code.is_about_cables()
    {
        let help = "`to=` and `cables=` go with `cabling::` codes";
        return misplaced(span, "this check is not about cables", help);
    }
    if let Some(names) = &device_names
        && !code.is_about_devices()
    {
        return misplaced(names.span, "this check names no accelerator or NIC", "remove `device=`");
    }
    if let (None, Some(to)) = (&on, &to) {
        let help = "name the first end with `on=`";
        return misplaced(to.span, "this names only the other end", help);
    }
    if let Some(speed) = speed
        && code != Code::SlowCable
    {
        let help = "`speed=` goes with `cabling::slow`";
        return misplaced(speed.span, "this check has no speed", help);
    }
    if let Some(only) = only.filter(|only| only.value == Absent)
        && (code != Code::MissingCable || to.is_some())
    {
        let help = "`only=absent` goes with `cabling::missing`, and without `to=`";
        return misplaced(only.span, "this is not about an absent device", help);
    }
    if let Some(only) = only.filter(|only| only.value == Extra)
        && code != Code::JoinsPlanes
    {
        let help = "that goes with `cabling::joins-planes`";
        return misplaced(only.span, "this check needs no `only=extra`", help);
    }
    Some(Acceptance {
        span: reader.span(),
        code,
        on: on.map(|on| on.value),
        devices: device_names.map(|names| names.value),
        to: to.map(|to| to.value),
        cables: cables.map(|cables| cables.value),
        speed: speed.map(|speed| speed.value),
        only: only.map(|only| only.value),
        reason: reason.value,
    })
}

fn devices(reader: Reader, key: &str) -> Option<Spanned<Hostlist>> {
    let list = reader.hostlist(key)?;
    if list.value.len() > limits::LISTED {
        let message = format!("`{key}` has {} names", list.value.len());
        let help = format!("the limit is {}; without `{key}=` it is for all", limits::LISTED);
        reader.report(list.span.error("limit::count", message).help(help));
    }
    Some(list)
}

/// Such as `mlx5_[0,3],4-7,0000:91:00.0`.
fn device_names(reader: Reader) -> Option<Spanned<Vec<DeviceName>>> {
    let text = reader.text("device")?;
    let mut is_in_brackets = false;
    let items = text.value.split(|c| {
        is_in_brackets = c == '[' || is_in_brackets && c != ']';
        c == ',' && !is_in_brackets
    });
    let mut names = Vec::new();
    for item in items.map(str::trim) {
        let is_a_range = item.split('-').all(|number| number.parse::<u32>().is_ok());
        let list = Hostlist::parse(&if is_a_range { format!("[{item}]") } else { item.to_owned() });
        match (PciPattern::parse(item), list) {
            (Some(address), _) if item.contains(':') => names.push(DeviceName::Address(address)),
            (_, Ok(list))
                if !item.contains(':')
                    && names.len() + list.len() as usize <= limits::HOST_DEVICES =>
            {
                for name in list.iter() {
                    names.push(name.parse().map_or(DeviceName::Name(name), DeviceName::Number));
                }
            }
            _ => {
                let message = format!("`device` cannot hold {}", words::quote(item));
                let help = format!(
                    "list up to {} names, numbers or PCI addresses, as in \"mlx5_1,3,0000:91:00.0\"",
                    limits::HOST_DEVICES
                );
                return reader.fail(text.span.error("value::type", message).help(help));
            }
        }
    }
    Some(text.span.holding(names))
}

fn code(reader: Reader) -> Option<Code> {
    let typed = reader.text("code")?;
    let codes = || Code::ALL.iter().copied().filter(|&code| code != Code::UnusedAccept);
    codes().find(|code| code.name() == typed.value).or_else(|| {
        let names = || codes().map(Code::name);
        let unprefixed = names().find(|name| name.ends_with(&format!("::{}", typed.value)));
        let help = match unprefixed.or(words::nearest(&typed.value, names())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "copy the code from the brackets of the finding".to_owned(),
        };
        let message = format!("`verify` has no check {}", words::quote(&typed.value));
        reader.fail(typed.span.error("schema::unknown-word", message).help(help))
    })
}
