//! Wording that messages share.

use std::fmt::Display;

/// `1 host`, `2 hosts`, `2 switches`.
pub fn count(n: impl Into<u64>, noun: &str) -> String {
    match n.into() {
        1 => format!("1 {noun}"),
        n => format!("{n} {}", plural(noun)),
    }
}

pub fn plural(noun: &str) -> String {
    let ending = if noun.ends_with("ch") || noun.ends_with('s') { "es" } else { "s" };
    format!("{noun}{ending}")
}

/// `a, b, c`, cut short after a dozen.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(12).map(|item| item.to_string()).collect();
    if items.next().is_some() {
        shown.push("...".to_owned());
    }
    shown.join(", ")
}

/// What a word processor makes of `-`.
pub const DASHES: [char; 5] = ['‐', '‑', '–', '—', '−'];

/// A user's text in backticks, short enough for one line. What the eye would miss is shown by its code.
pub fn quote(text: &str) -> String {
    let shown = |c: char| match invisible(c).is_some() || DASHES.contains(&c) {
        true => format!("<U+{:04X}>", u32::from(c)),
        false => c.to_string(),
    };
    format!("`{}`", String::from_iter(clip(text, 60).chars().map(shown)))
}

/// The name of a character that a word processor leaves in text, and that nobody can see there.
pub fn invisible(c: char) -> Option<String> {
    let name = match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
        '\u{ad}' => "a soft hyphen",
        '\u{200b}' | '\u{2060}' | '\u{feff}' => "a zero-width space",
        '\u{200c}' | '\u{200d}' => "a zero-width joiner",
        '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            "a mark of direction"
        }
        _ => return None,
    };
    Some(format!("{name} (U+{:04X})", u32::from(c)))
}

/// At most `width` characters of `text`, with none that could steer a terminal.
pub fn clip(text: &str, width: usize) -> String {
    let printable = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut clipped: String = printable.take(width).collect();
    if text.chars().nth(width).is_some() {
        clipped.push_str("...");
    }
    clipped
}

/// `text` without the characters that could steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| !c.is_control() || c == '\n').collect()
}

/// The candidate within a few edits of `typed`, ignoring case.
pub fn nearest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 3).clamp(1, 3);
    let plausible = candidates.into_iter().filter(|candidate| {
        typed.len() <= crate::limits::NAME_BYTES
            && candidate.as_ref().len().abs_diff(typed.len()) <= allowed
    });
    plausible
        .map(|name| (strsim::osa_distance(&typed, &name.as_ref().to_lowercase()), name))
        .filter(|(edits, _)| *edits <= allowed)
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, name)| name)
}

/// Help for an unknown name: the near miss if there is one, else what there is to choose from.
pub fn suggest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let candidates: Vec<S> = candidates.into_iter().collect();
    match nearest(typed, &candidates) {
        Some(name) => format!("did you mean `{}`?", name.as_ref()),
        None if candidates.is_empty() => "there is none to choose from".to_owned(),
        None => format!("choose from: {}", list(candidates.iter().map(AsRef::as_ref))),
    }
}
