//! Slips that the KDL parser accepts in silence or reports wrongly: missing quotes, bare `true`,
//! commas, colons. Each is reported with its fix and painted over, so that parsing goes on.

use std::ops::Range;

use super::{expression, quantity};
use crate::diagnostic::{Diagnostic, FileId, Sink, Span, words};

/// A quoted string, or a bare run of characters such as `count=8`.
#[derive(Clone)]
pub struct Token {
    pub bytes: Range<usize>,
    pub bare: bool,
}

/// Checks the tokens of one node. Returns whether the parser can still read it.
pub fn mend(file: FileId, text: &str, tokens: &[Token], safe: &mut [u8], sink: &Sink) -> bool {
    let Some((name, entries)) = tokens.split_first() else { return true };
    if name.bare && text[name.bytes.clone()].starts_with('(') {
        let message = "topoc's subset of KDL has no type annotations";
        let error = Diagnostic::error("syntax::punctuation", message).help("remove it");
        sink.report(error.at(Span::new(file, name.bytes.clone())));
        return false;
    }
    if let Some(error) = misplaced_property(text, name, entries.first()) {
        sink.report(error.at(Span::new(file, name.bytes.clone())));
        return false;
    }
    for Token { bytes, .. } in join_phrases(text, entries).into_iter().filter(|token| token.bare) {
        let mut value = bytes.start + key_length(&text[bytes.clone()])..bytes.end;
        if text[value.clone()].ends_with(',') {
            value.end -= 1;
            let error =
                Diagnostic::error("syntax::punctuation", "entries are not separated by commas");
            sink.report(error.at(Span::new(file, value.end..bytes.end)).help("remove the comma"));
            safe[value.end] = b' ';
        }
        let key = &text[bytes.start..value.start];
        if let Some(error) = slip(key, &text[value.clone()]) {
            sink.report(error.at(Span::new(file, value.clone())));
            if text[value.clone()].ends_with(':') {
                return false;
            }
            safe[value].fill(b'_');
        }
    }
    true
}

fn misplaced_property(text: &str, name: &Token, next: Option<&Token>) -> Option<Diagnostic> {
    let word = &text[name.bytes.clone()];
    let assigns = next.is_some_and(|next| text[next.bytes.clone()].starts_with('='));
    if !name.bare || !(assigns || word.contains(['=', ':', ','])) {
        return None;
    }
    let key = words::clip(word.split(['=', ':', ',']).next()?, 40);
    let message = format!("a line starts with the name of a node, not with {}", words::quote(word));
    Some(Diagnostic::error("syntax::punctuation", message).help(format!(
        "if `{key}` is a node, write `{key} VALUE`; if it is a property, write `{key}=VALUE` on \
         its node's line (a line that ends in `\\` goes on)"
    )))
}

/// The length of a leading `key=`.
fn key_length(word: &str) -> usize {
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    match word.split_once('=') {
        Some((key, rest)) if is_key(key) && !rest.starts_with('=') => key.len() + 1,
        _ => 0,
    }
}

/// Joins bare words that were meant as one value, such as `gpus / 8` or `400 Gbps`.
fn join_phrases(text: &str, tokens: &[Token]) -> Vec<Token> {
    let mut phrases: Vec<Token> = Vec::new();
    let (mut last_word, mut unclosed) = ("", 0usize);
    for token in tokens {
        let word = &text[token.bytes.clone()];
        let left = &last_word[key_length(last_word)..];
        let starts_entry = key_length(word) > 0;
        let joins = !left.is_empty()
            && !starts_entry
            && (unclosed > 0
                || is_operator(left)
                || is_operator(word)
                || expression::is_numeral(left) && quantity::is_unit(word));
        match phrases.last_mut() {
            Some(phrase) if joins && phrase.bare && token.bare => {
                phrase.bytes.end = token.bytes.end
            }
            _ => {
                phrases.push(token.clone());
                unclosed = 0;
            }
        }
        last_word = word;
        let value = &word[key_length(word)..];
        let opened = value.matches(['(', '“', '‘']).count() + usize::from(value.starts_with('\''));
        let closed = value.matches([')', '”', '’']).count() + usize::from(value.ends_with('\''));
        unclosed = (unclosed + opened).saturating_sub(closed);
    }
    phrases
}

fn is_operator(word: &str) -> bool {
    word != "=" && word.chars().all(|c| "+-*/%<>=!&|".contains(c))
}

/// What is wrong with one unquoted value.
fn slip(key: &str, value: &str) -> Option<Diagnostic> {
    const WRONG_QUOTES: [char; 5] = ['\'', '“', '”', '‘', '’'];
    let shown = words::clip(value, 60);
    let (code, message, fix) = match value {
        "" | "#true" | "#false" => return None,
        _ if is_number(value) => {
            let is_decimal = expression::is_numeral(value.trim_start_matches(['+', '-']));
            return if is_decimal { quantity::number(value).err() } else { None };
        }
        "true" | "false" => {
            ("syntax::keyword", format!("KDL writes `{value}` with a `#`"), format!("#{value}"))
        }
        "null" | "#null" | "inf" | "#inf" | "-inf" | "#-inf" | "nan" | "#nan" => {
            let message = format!("`{value}` is not a value in topoc's subset of KDL");
            let error = Diagnostic::error("syntax::keyword", message);
            return Some(error.help("give a finite value, or leave the entry out"));
        }
        _ if value.starts_with('#') => {
            let message = format!("unknown keyword `{shown}`");
            let help = "the keywords are `#true` and `#false`; a comment starts with `//`";
            return Some(Diagnostic::error("syntax::keyword", message).help(help));
        }
        _ if value.starts_with(WRONG_QUOTES) => {
            let fix = format!("\"{}\"", shown.trim_matches(WRONG_QUOTES));
            ("syntax::quotes", "a string takes plain double quotes".to_owned(), fix)
        }
        _ if value.contains(words::DASHES) => {
            let message = format!("{} has a typographic dash", words::quote(value));
            ("syntax::punctuation", message, shown.replace(words::DASHES, "-"))
        }
        _ if value.ends_with(':') => {
            let fix = format!("{}=VALUE", shown.trim_end_matches(':'));
            ("syntax::punctuation", "a property is written with `=`".to_owned(), fix)
        }
        _ if is_name(value) => return None,
        _ => {
            // KDL's `(Gbps)400` is a quantity too.
            let annotated = shown.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            let fix = match annotated.filter(|(_, digits)| is_number(digits)) {
                Some((unit, digits)) => format!("\"{digits}{unit}\""),
                None => format!("\"{shown}\""),
            };
            let cause = if value.starts_with('(') {
                ", and topoc's subset of KDL has no type annotations"
            } else if is_bare_word_of_kdl(value) {
                " in topoc's subset of KDL"
            } else {
                ""
            };
            let message = format!("`{shown}` needs quotes{cause}");
            ("syntax::quotes", message, fix)
        }
    };
    Some(Diagnostic::error(code, message).help(format!("write {}{fix}", words::clip(key, 40))))
}

fn is_bare_word_of_kdl(word: &str) -> bool {
    !word.starts_with(|c: char| c.is_ascii_digit())
        && !word.contains(|c: char| c.is_whitespace() || "(){}[]/\\\"#;=".contains(c))
}

fn is_number(word: &str) -> bool {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    let in_base = |(prefix, radix)| {
        digits.strip_prefix(prefix).is_some_and(|digits: &str| {
            !digits.starts_with('_')
                && u128::from_str_radix(&digits.replace('_', ""), radix).is_ok()
        })
    };
    expression::is_numeral(digits) || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
}

/// Whether `word` can stand without quotes.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
        && !["true", "false", "null", "inf", "nan"].contains(&word)
}
