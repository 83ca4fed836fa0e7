//! One flat pass over the text, ahead of the KDL parser.
//!
//! That parser overflows the stack on deep nesting, long block comments and stray braces, takes
//! exponential time on nested `/-{`, and stops at its first misread value. So this pass checks the
//! structure, blanks comments and what `/-` removes, and hands each node's words to `slips`.
//! Every edit keeps the byte length, so spans in the edited text hold in the original.

use std::ops::Range;

use super::lexer::{Lexeme, Lexer, Piece, opens_string};
use super::slips::{self, Token};
use crate::diagnostic::{Diagnostic, FileId, Sink, Span, words};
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
        removed_entries: Vec::new(),
        follows_block: false,
        parsable: true,
    };
    sink.accept(scan.run())?;
    if scan.parsable { String::from_utf8(scan.safe).ok() } else { None }
}

struct Scan<'a> {
    file: FileId,
    text: &'a str,
    sink: &'a Sink,
    safe: Vec<u8>,
    at: usize,
    open: Vec<Brace>,
    node: Vec<Token>,
    /// A `/-` that still waits for the thing that it removes.
    slashdash: Option<usize>,
    /// The start and depth of a node that `/-` removes.
    removed: Option<(usize, usize)>,
    removed_entries: Vec<RemovedEntry>,
    /// Whether this node has had a block.
    follows_block: bool,
    parsable: bool,
}

struct Brace {
    at: usize,
    /// The `/-` that removes its block.
    slashdash: Option<usize>,
}

struct RemovedEntry {
    slashdash: usize,
    /// Among the tokens of its node.
    first_token: usize,
}

impl Scan<'_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        let (mut lexer, mut continued) = (Lexer::new(self.text), false);
        while let Some(Lexeme { piece, bytes }) = lexer.next() {
            let start = bytes.start;
            self.at = if piece == Piece::Open || piece == Piece::Close { start } else { bytes.end };
            match piece {
                Piece::Newline if std::mem::take(&mut continued) || self.slashdash.is_some() => {}
                Piece::Newline | Piece::Semicolon => self.end_node(),
                Piece::LineComment | Piece::BlockComment => self.safe[bytes].fill(b' '),
                Piece::UnclosedComment => {
                    let help = "add `*/`; comments nest, so each `/*` inside needs one too";
                    return self.broken(start..start + 2, "this comment is never closed", help);
                }
                Piece::Slashdash => {
                    if self.slashdash.replace(start).is_some() {
                        let help = "one `/-` removes the next node, entry or block";
                        return self.broken(bytes, "`/-` follows another `/-`", help);
                    }
                }
                Piece::Continuation => continued = true,
                Piece::Open => self.open_block()?,
                Piece::Close => self.close_block()?,
                Piece::Quoted => self.push(Token { bytes, bare: false })?,
                Piece::UnclosedString { opener } => {
                    let help = "add a closing `\"`";
                    return self.broken(start..start + opener, "this string is never closed", help);
                }
                Piece::Word if self.is_hash_comment(start) => {
                    let error =
                        Diagnostic::error("syntax::comment", "`#` does not start a comment");
                    self.sink.report(error.at(self.span(start..start + 1)).help("write `//`"));
                    self.at = lexer.skip_line(start);
                    self.safe[start..self.at].fill(b' ');
                }
                Piece::Word => self.word(bytes)?,
            }
        }
        self.at = self.text.len();
        self.end_node();
        match self.open.last() {
            Some(&Brace { at, .. }) => {
                self.broken(at..at + 1, "this `{` is never closed", "add a `}`")
            }
            None => Ok(()),
        }
    }

    fn span(&self, bytes: Range<usize>) -> Span {
        Span::new(self.file, bytes)
    }

    fn broken(&self, bytes: Range<usize>, message: &str, help: &str) -> Result<(), Diagnostic> {
        Err(self.span(bytes).error("syntax::structure", message).help(help))
    }

    fn end_entries(&mut self) {
        let mut tokens = std::mem::take(&mut self.node);
        while let Some(RemovedEntry { slashdash, first_token }) = self.removed_entries.pop() {
            let last = first_token + entry_length(self.text, &tokens[first_token..]) - 1;
            self.safe[slashdash..tokens[last].bytes.end].fill(b' ');
            tokens.drain(first_token..=last);
        }
        let is_in_removed_block = self.open.iter().any(|brace| brace.slashdash.is_some());
        if self.removed.is_none() && !is_in_removed_block {
            self.parsable &= slips::mend(self.file, self.text, &tokens, &mut self.safe, self.sink);
        }
    }

    fn end_node(&mut self) {
        self.end_entries();
        self.slashdash = None;
        self.follows_block = false;
        if let Some((start, _)) = self.removed.take_if(|(_, depth)| *depth == self.open.len()) {
            self.safe[start..self.at].fill(b' ');
        }
    }

    fn is_hash_comment(&self, start: usize) -> bool {
        let rest = self.text[start..].strip_prefix('#');
        rest.is_some_and(|rest| self.node.is_empty() || !rest.starts_with(char::is_alphabetic))
    }

    fn open_block(&mut self) -> Result<(), Diagnostic> {
        let brace = self.at..self.at + 1;
        let slashdash = self.slashdash.take();
        if self.open.len() == limits::NESTING {
            let message = format!("blocks nest more than {} deep", limits::NESTING);
            let error = self.span(brace).error("limit::nesting", message);
            return Err(error.help("close the blocks above with `}`"));
        }
        if self.node.is_empty() && !std::mem::take(&mut self.follows_block) {
            let help = "put the `{` on the same line as its node";
            return self.broken(brace, "this `{` belongs to no node", help);
        }
        self.end_entries();
        self.open.push(Brace { at: self.at, slashdash });
        Ok(())
    }

    fn close_block(&mut self) -> Result<(), Diagnostic> {
        self.end_node();
        let Some(brace) = self.open.pop() else {
            let help = "remove it, or add the `{` that it should close";
            return self.broken(self.at..self.at + 1, "this `}` closes nothing", help);
        };
        if let Some(start) = brace.slashdash {
            self.safe[start..=self.at].fill(b' ');
        }
        self.follows_block = true;
        Ok(())
    }

    fn word(&mut self, bytes: Range<usize>) -> Result<(), Diagnostic> {
        let word = &self.text[bytes.clone()];
        if word.chars().any(char::is_control) {
            let help = "remove it, and save the file as UTF-8 text";
            return self.broken(bytes, "a control character stands here", help);
        }
        if let Some(name) = word.chars().find_map(words::invisible) {
            let help = "remove it; it often comes with text that is pasted from a document";
            return self.broken(bytes, &format!("{name} stands here"), help);
        }
        if (word == "r" || word.ends_with("=r")) && opens_string(&self.text[bytes.end..]) {
            let help = "drop the `r`: a raw string is written #\"like this\"#";
            return self.broken(bytes.end - 1..bytes.end + 1, "this is a KDL v1 raw string", help);
        }
        self.push(Token { bytes, bare: true })
    }

    fn push(&mut self, token: Token) -> Result<(), Diagnostic> {
        if self.follows_block {
            let help = "start a new line for a node, or move an entry ahead of the `{`";
            return self.broken(token.bytes, "this follows the block of a node", help);
        }
        if let Some(slashdash) = self.slashdash.take() {
            let Some(last) = self.node.last() else {
                self.removed.get_or_insert((slashdash, self.open.len()));
                self.node.push(token);
                return Ok(());
            };
            let (before, after) = (&self.text[last.bytes.clone()], &self.text[token.bytes.clone()]);
            if before.ends_with('=') || after.starts_with('=') {
                let help = "put it ahead of the property's name";
                return self.broken(slashdash..slashdash + 2, "`/-` splits a property", help);
            }
            self.removed_entries.push(RemovedEntry { slashdash, first_token: self.node.len() });
        }
        self.node.push(token);
        Ok(())
    }
}

/// How many of the tokens make the first entry: three in `speed = "400G"`.
fn entry_length(text: &str, tokens: &[Token]) -> usize {
    let goes_on = |pair: &&[Token]| {
        let [left, right] = [0, 1].map(|nth| &text[pair[nth].bytes.clone()]);
        pair[0].bare && left.ends_with(['=', ')']) || pair[1].bare && right.starts_with('=')
    };
    1 + tokens.windows(2).take_while(goes_on).count()
}
