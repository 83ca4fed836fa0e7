//! `accept`: findings that are known, and do not fail.

use super::reader::Reader;
use super::schema::{Form, Spec, text, value, word};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::limits;
use crate::model::{AcceptOnly, Acceptance, Code};
use crate::units::{Hostlist, Rate};

pub const ACCEPT: Spec = Spec {
    meaning: "Lets a known finding of `verify` pass. It is still shown and counted.",
    arguments: &[text("code")
        .is(Form::Text, "The code of the finding, such as `cabling::missing`.")
        .required()],
    properties: &[&[
        text("on").is(Form::Hostlist, "The hosts or switches that it is accepted on.").or("All"),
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
        let error = Diagnostic::error("schema::missing", "this `accept` gives no reason");
        reader.report(error.at(reason.span).help("say why, for whoever reads it next"));
    }
    let choices = [
        ("unknown", AcceptOnly::Unknown),
        ("absent", AcceptOnly::Absent),
        ("extra", AcceptOnly::Extra),
    ];
    let (only, speed) = (reader.spanned_choice("only", &choices), reader.get::<Rate>("speed"));
    let code = code(reader)?;
    reader.sound()?;
    let misplaced = |span, message: &str, help: &str| {
        reader.fail(Diagnostic::error("schema::misplaced", message).at(span).help(help))
    };
    if let Some(span) = to.as_ref().map(|to| to.span).or(cables.map(|cables| cables.span))
        && !code.is_about_cables()
    {
        return misplaced(
            span,
            "this check is not about cables",
            "`to=` and `cables=` go with `cabling::` codes",
        );
    }
    if let (None, Some(to)) = (&on, &to) {
        return misplaced(
            to.span,
            "this names only the other end",
            "name the first end with `on=`",
        );
    }
    if let Some(speed) = speed.filter(|_| code != Code::SlowCable) {
        return misplaced(
            speed.span,
            "this check has no speed",
            "`speed=` goes with `cabling::slow`",
        );
    }
    if let Some(only) = only.filter(|only| only.value == AcceptOnly::Absent)
        && (code != Code::MissingCable || to.is_some())
    {
        return misplaced(
            only.span,
            "this is not about an absent device",
            "`only=absent` goes with `cabling::missing`, and without `to=`",
        );
    }
    if let Some(only) = only.filter(|only| only.value == AcceptOnly::Extra)
        && code != Code::JoinsPlanes
    {
        return misplaced(
            only.span,
            "this check needs no `only=extra`",
            "that goes with `cabling::joins-planes`",
        );
    }
    let ([on, to], cables) =
        ([on, to].map(|list| Some(list?.value)), cables.map(|cables| cables.value));
    Some(Acceptance {
        span: reader.span(),
        code,
        on,
        to,
        cables,
        speed: speed.map(|speed| speed.value),
        only: only.map(|only| only.value),
        reason: reason.value,
    })
}

fn devices(reader: Reader, key: &str) -> Option<Spanned<Hostlist>> {
    let list = reader.hostlist(key)?;
    if list.value.len() > limits::LISTED {
        let error =
            Diagnostic::error("limit::count", format!("`{key}` has {} names", list.value.len()));
        let help = format!("the limit is {}; without `{key}=` it is for all", limits::LISTED);
        reader.report(error.at(list.span).help(help));
    }
    Some(list)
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
        reader.fail(Diagnostic::error("schema::unknown-word", message).at(typed.span).help(help))
    })
}
