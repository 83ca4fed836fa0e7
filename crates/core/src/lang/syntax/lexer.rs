//! Splits any text into KDL's pieces, comments included. It never fails, so the formatter and the
//! editor can use it on a file that is half written.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// A bare run of characters, such as `count=8`, or the `speed=` before a string.
    Word,
    Quoted,
    /// It runs to the end of its line, or of the text if it may have several.
    UnclosedString {
        opener: usize,
    },
    LineComment,
    BlockComment,
    UnclosedComment,
    /// `/-`, which removes the next node, entry or block.
    Slashdash,
    /// The `\` that continues a node on the next line.
    Continuation,
    Newline,
    Semicolon,
    Open,
    Close,
}

#[derive(Clone, Debug)]
pub struct Lexeme {
    pub piece: Piece,
    pub bytes: Range<usize>,
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Goes on at the end of the line that holds `start`, and gives that place.
    pub fn skip_line(&mut self, start: usize) -> usize {
        self.at = start + line(&self.text[start..]);
        self.at
    }
}

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    fn next(&mut self) -> Option<Lexeme> {
        let rest =
            self.text[self.at..].trim_start_matches(|c: char| c.is_whitespace() && !is_newline(c));
        let (piece, length) = match rest.chars().next()? {
            _ if rest.starts_with("\r\n") => (Piece::Newline, 2),
            c if is_newline(c) => (Piece::Newline, c.len_utf8()),
            _ if rest.starts_with("//") => (Piece::LineComment, line(rest)),
            _ if rest.starts_with("/*") => block_comment(rest),
            _ if rest.starts_with("/-") => (Piece::Slashdash, 2),
            '\\' => (Piece::Continuation, 1),
            ';' => (Piece::Semicolon, 1),
            '{' => (Piece::Open, 1),
            '}' => (Piece::Close, 1),
            _ if opens_string(rest) => string(rest),
            _ => (Piece::Word, word(rest)),
        };
        let start = self.text.len() - rest.len();
        self.at = start + length;
        Some(Lexeme { piece, bytes: start..self.at })
    }
}

fn is_newline(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn opens_string(text: &str) -> bool {
    text.trim_start_matches('#').starts_with('"')
}

fn line(rest: &str) -> usize {
    rest.find(is_newline).unwrap_or(rest.len())
}

fn block_comment(rest: &str) -> (Piece, usize) {
    let (mut depth, mut at) = (0usize, 0);
    loop {
        match rest.as_bytes().get(at..at + 2) {
            Some(b"/*") => (depth, at) = (depth + 1, at + 2),
            Some(b"*/") => (depth, at) = (depth - 1, at + 2),
            Some(_) => at += 1,
            None => return (Piece::UnclosedComment, rest.len()),
        }
        if depth == 0 {
            return (Piece::BlockComment, at);
        }
    }
}

fn string(rest: &str) -> (Piece, usize) {
    let hashes = &rest[..rest.len() - rest.trim_start_matches('#').len()];
    let quotes = if rest[hashes.len()..].starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
    let (opener, closer) = (hashes.len() + quotes.len(), format!("{quotes}{hashes}"));
    let mut chars = rest[opener..].char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        if c == '"' && rest[opener + at..].starts_with(&closer) {
            return (Piece::Quoted, opener + at + closer.len());
        } else if c == '\\' && hashes.is_empty() {
            if chars.next().is_some_and(|(_, escaped)| escaped.is_whitespace()) {
                while chars.next_if(|(_, c)| c.is_whitespace()).is_some() {}
            }
        } else if is_newline(c) && quotes.len() == 1 {
            return (Piece::UnclosedString { opener }, opener + at);
        }
    }
    (Piece::UnclosedString { opener }, rest.len())
}

fn word(rest: &str) -> usize {
    let (mut in_hole, mut previous) = (false, ' ');
    for (at, c) in rest.char_indices() {
        // An unquoted `${...}` is kept whole, to be reported as one slip.
        let inside = in_hole || (previous, c) == ('$', '{');
        in_hole = inside && c != '}';
        let ends = match c {
            '{' | '}' | ' ' if inside => false,
            '{' | '}' | ';' | '"' | '\\' => true,
            '/' => rest[at + 1..].starts_with(['/', '*', '-']),
            '#' => at > 0 && previous != '#' && opens_string(&rest[at..]),
            _ => c.is_whitespace(),
        };
        if ends {
            return at;
        }
        previous = c;
    }
    rest.len()
}
