//! `accept`: findings that are known, and do not fail.

use super::reader::Reader;
use super::schema::{Spec, text, word};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{Acceptance, Code};

pub const ACCEPT: Spec = Spec {
    arguments: &[text("code").required()],
    properties: &[&[text("on"), word("only", &["unknown"]), text("reason").required()]],
    repeats: true,
    ..Spec::new("accept", "accept \"cabling::missing\" on=\"gpu017\" reason=\"away for repair\"")
};

pub fn read(reader: Reader) -> Option<Acceptance> {
    let (on, reason) = (reader.hostlist("on"), reader.text("reason")?);
    if reason.value.trim().is_empty() {
        let error = Diagnostic::error("schema::missing", "this `accept` gives no reason");
        reader.report(error.at(reason.span).help("say why, for whoever reads it next"));
    }
    if let Some(on) = on.as_ref().filter(|on| on.value.len() > limits::LISTED) {
        let error = Diagnostic::error("limit::count", format!("`on` has {} names", on.value.len()));
        let help = format!("the limit is {}; without `on=` it is for all", limits::LISTED);
        reader.report(error.at(on.span).help(help));
    }
    let only_unknown = reader.choice("only", &[("unknown", ())]).is_some();
    let code = code(reader)?;
    reader.sound()?;
    let (span, on) = (reader.span(), on.map(|on| on.value));
    Some(Acceptance { span, code, on, only_unknown, reason: reason.value })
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
