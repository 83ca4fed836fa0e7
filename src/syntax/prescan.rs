//! One flat pass over the text, ahead of the KDL parser.
//!
//! That parser overflows the stack on deep nesting, long block comments and stray braces, takes
//! exponential time on nested `/-{`, and stops at its first misread value. So this pass checks the
//! structure, blanks comments and what `/-` removes, and hands each node's words to `slips`.
//! Every edit keeps the byte length, so spans in the edited text hold in the original.

use std::ops::Range;

use super::slips::{self, Token};
use crate::diagnostic::{Diagnostic, FileId, Sink, Span};
use crate::limits;

/// The text made safe for the parser, or `None` if its structure is broken.
pub fn prescan(file: FileId, text: &str, sink: &Sink) -> Option<String> {
    let mut scan = Scan {
        file,
        text,
        sink,
        safe: text.as_bytes().to_vec(),
        at: 0,
        open: Vec::new(),
        node: Vec::new(),
        slashdash: None,
        removed: None,
        parsable: true,
    };
    sink.accept(scan.run())?;
    String::from_utf8(scan.safe).ok().filter(|_| scan.parsable)
}

struct Scan<'a> {
    file: FileId,
    text: &'a str,
    sink: &'a Sink,
    safe: Vec<u8>,
    at: usize,
    /// Each open brace, and whether it follows `/-`.
    open: Vec<(usize, bool)>,
    node: Vec<Token>,
    /// A `/-` that still waits for the thing that it removes.
    slashdash: Option<usize>,
    /// The start and depth of a node that `/-` removes.
    removed: Option<(usize, usize)>,
    parsable: bool,
}

fn is_newline(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Scan<'_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        let mut continued = false;
        while let Some(c) = self.text[self.at..].chars().next() {
            let (start, rest) = (self.at, &self.text[self.at..]);
            match c {
                _ if rest.starts_with("\r\n") => self.at += 1,
                _ if is_newline(c) => {
                    self.at += c.len_utf8();
                    if !std::mem::take(&mut continued) {
                        self.end_node();
                    }
                }
                _ if c.is_whitespace() => self.at += c.len_utf8(),
                _ if rest.starts_with("//") => self.blank_line(),
                _ if rest.starts_with("/*") => self.block_comment()?,
                _ if rest.starts_with("/-") => {
                    self.at += 2;
                    if self.slashdash.replace(start).is_some() {
                        let help = "one `/-` removes the next node, entry or block";
                        return Err(self.broken(start..self.at, "`/-` follows another `/-`", help));
                    }
                }
                '\\' => (self.at, continued) = (start + 1, true),
                ';' => {
                    self.at += 1;
                    self.end_node();
                }
                '{' => self.open_block()?,
                '}' => self.close_block()?,
                _ if rest.starts_with(['"', '#']) && opens_string(rest) => self.string()?,
                '#' if self.node.is_empty() || !rest[1..].starts_with(char::is_alphabetic) => {
                    let error =
                        Diagnostic::error("syntax::comment", "`#` does not start a comment");
                    self.sink.report(error.at(self.span(start..start + 1)).help("write `//`"));
                    self.blank_line();
                }
                _ => self.word()?,
            }
        }
        self.end_node();
        match self.open.last() {
            Some(&(at, _)) => Err(self.broken(at..at + 1, "this `{` is never closed", "add a `}`")),
            None => Ok(()),
        }
    }

    fn span(&self, bytes: Range<usize>) -> Span {
        Span::new(self.file, bytes)
    }

    fn broken(&self, bytes: Range<usize>, message: &str, help: &str) -> Diagnostic {
        Diagnostic::error("syntax::structure", message).at(self.span(bytes)).help(help)
    }

    fn end_entries(&mut self) {
        let tokens = std::mem::take(&mut self.node);
        if self.removed.is_none() {
            self.parsable &= slips::mend(self.file, self.text, &tokens, &mut self.safe, self.sink);
        }
    }

    fn end_node(&mut self) {
        self.end_entries();
        if let Some((start, _)) = self.removed.take_if(|(_, depth)| *depth == self.open.len()) {
            self.safe[start..self.at].fill(b' ');
        }
    }

    fn blank_line(&mut self) {
        let rest = &self.text[self.at..];
        let end = self.at + rest.find(is_newline).unwrap_or(rest.len());
        self.safe[self.at..end].fill(b' ');
        self.at = end;
    }

    fn block_comment(&mut self) -> Result<(), Diagnostic> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let mut depth = 0usize;
        loop {
            match bytes.get(self.at..self.at + 2) {
                Some(b"/*") => (depth, self.at) = (depth + 1, self.at + 2),
                Some(b"*/") => (depth, self.at) = (depth - 1, self.at + 2),
                Some(_) => self.at += 1,
                None => {
                    let help = "add `*/`; comments nest, so each `/*` inside needs one too";
                    return Err(self.broken(
                        start..start + 2,
                        "this comment is never closed",
                        help,
                    ));
                }
            }
            if depth == 0 {
                self.safe[start..self.at].fill(b' ');
                return Ok(());
            }
        }
    }

    fn open_block(&mut self) -> Result<(), Diagnostic> {
        let brace = self.at..self.at + 1;
        let removed = self.slashdash.take().is_some();
        if self.open.len() == limits::NESTING {
            let message = format!("blocks nest more than {} deep", limits::NESTING);
            let error = Diagnostic::error("limit::nesting", message).at(self.span(brace));
            return Err(error.help("close the blocks above with `}`"));
        }
        let before = self.safe[..self.at].trim_ascii_end();
        if self.node.is_empty() && !removed && !before.ends_with(b"}") {
            let help = "put the `{` on the same line as its node";
            return Err(self.broken(brace, "this `{` belongs to no node", help));
        }
        self.end_entries();
        self.open.push((self.at, removed));
        self.at += 1;
        Ok(())
    }

    fn close_block(&mut self) -> Result<(), Diagnostic> {
        self.end_node();
        let Some((start, removed)) = self.open.pop() else {
            let help = "remove it, or add the `{` that it should close";
            return Err(self.broken(self.at..self.at + 1, "this `}` closes nothing", help));
        };
        if removed {
            self.safe[start + 1..self.at].fill(b' ');
        }
        self.at += 1;
        Ok(())
    }

    fn string(&mut self) -> Result<(), Diagnostic> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let hashes = &rest[..rest.len() - rest.trim_start_matches('#').len()];
        let quotes = if rest[hashes.len()..].starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
        let (opener, closer) = (hashes.len() + quotes.len(), format!("{quotes}{hashes}"));
        let mut chars = rest[opener..].char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            if c == '"' && rest[opener + at..].starts_with(&closer) {
                self.at = start + opener + at + closer.len();
                self.push(Token { bytes: start..self.at, bare: false });
                return Ok(());
            } else if c == '\\' && hashes.is_empty() {
                if chars.next().is_some_and(|(_, escaped)| escaped.is_whitespace()) {
                    while chars.next_if(|(_, c)| c.is_whitespace()).is_some() {}
                }
            } else if is_newline(c) && quotes.len() == 1 {
                break;
            }
        }
        Err(self.broken(start..start + opener, "this string is never closed", "add a closing `\"`"))
    }

    fn word(&mut self) -> Result<(), Diagnostic> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let (mut len, mut in_hole, mut previous) = (rest.len(), false, ' ');
        for (at, c) in rest.char_indices() {
            // An unquoted `${...}` is kept whole, to be reported as one slip.
            let inside = in_hole || (previous, c) == ('$', '{');
            in_hole = inside && c != '}';
            let ends = match c {
                '{' | '}' | ' ' if inside => false,
                '{' | '}' | ';' | '"' | '\\' => true,
                '/' => rest[at..].starts_with("//") || rest[at..].starts_with("/*"),
                '#' => at > 0 && previous != '#' && opens_string(&rest[at..]),
                _ => c.is_whitespace(),
            };
            if ends {
                len = at;
                break;
            }
            previous = c;
        }
        self.at += len;
        let word = &rest[..len];
        if word.chars().any(char::is_control) {
            let help = "remove it, and save the file as UTF-8 text";
            return Err(self.broken(start..self.at, "a control character stands here", help));
        }
        if (word == "r" || word.ends_with("=r")) && opens_string(&rest[len..]) {
            let help = "drop the `r`: a raw string is written #\"like this\"#";
            return Err(self.broken(self.at - 1..self.at + 1, "this is a KDL v1 raw string", help));
        }
        self.push(Token { bytes: start..self.at, bare: true });
        Ok(())
    }

    fn push(&mut self, token: Token) {
        if let Some(start) = self.slashdash.take().filter(|_| self.node.is_empty()) {
            self.removed.get_or_insert((start, self.open.len()));
        }
        self.node.push(token);
    }
}

fn opens_string(text: &str) -> bool {
    text.trim_start_matches('#').starts_with('"')
}
