//! The one layout of a declaration. It settles spaces, indentation and blank lines, and leaves the
//! author's words, order and line breaks.

use super::lexer::{Lexeme, Lexer, Piece};

const INDENT: &str = "    ";

/// `text` parses, and has no byte order mark.
pub fn format(text: &str) -> String {
    let lexemes = Vec::from_iter(Lexer::new(text));
    let spans_lines = blocks_over_lines(&lexemes);
    let heads_block = heads_of_blocks(&lexemes, &spans_lines);
    let mut page = Page::default();
    for (at, Lexeme { piece, bytes }) in lexemes.iter().enumerate() {
        let (word, later) = (&text[bytes.clone()], &lexemes[at + 1..]);
        page.heads_block = heads_block[at];
        match piece {
            Piece::Newline => page.end_line(),
            Piece::Open if spans_lines[at] => {
                page.add(*piece, word, true);
                page.depth += 1;
                if !ends_line(later) {
                    page.end_line();
                }
            }
            Piece::Close if spans_lines[at] => {
                page.depth -= 1;
                page.close_block();
                page.add(*piece, word, true);
            }
            Piece::Close => {
                if page.is_in_node {
                    page.add(Piece::Semicolon, ";", false);
                }
                page.add(*piece, word, page.last != Some(Piece::Open));
            }
            // One that starts a continued line is what ends its node.
            Piece::Semicolon
                if page.last.is_some() && is_last_of_line(later, &spans_lines[at + 1..]) => {}
            Piece::Semicolon => page.add(*piece, word, false),
            Piece::Word | Piece::Quoted => {
                let follows_key = page.last == Some(Piece::Word) && page.text.ends_with('=');
                let is_joined =
                    follows_key || word.starts_with('=') || page.last == Some(Piece::Slashdash);
                page.add(*piece, &word.replace("\r\n", "\n"), !is_joined);
            }
            _ => page.add(*piece, &word.trim_end().replace("\r\n", "\n"), true),
        }
    }
    page.close_block();
    page.text
}

/// By lexeme: whether it is a brace whose block has a line break.
fn blocks_over_lines(lexemes: &[Lexeme]) -> Vec<bool> {
    let (mut spans_lines, mut open, mut last_break) = (vec![false; lexemes.len()], Vec::new(), 0);
    for (at, lexeme) in lexemes.iter().enumerate() {
        match lexeme.piece {
            Piece::Newline => last_break = at,
            Piece::Open => open.push(at),
            Piece::Close => {
                if let Some(start) = open.pop().filter(|&start| start < last_break) {
                    (spans_lines[start], spans_lines[at]) = (true, true);
                }
            }
            _ => {}
        }
    }
    spans_lines
}

/// By lexeme: whether its node goes on to open a block over several lines.
fn heads_of_blocks(lexemes: &[Lexeme], spans_lines: &[bool]) -> Vec<bool> {
    let (mut heads, mut start, mut continues) = (vec![false; lexemes.len()], 0, false);
    for (at, lexeme) in lexemes.iter().enumerate() {
        match lexeme.piece {
            Piece::Continuation => continues = true,
            Piece::Newline if std::mem::take(&mut continues) => {}
            Piece::Open => heads[std::mem::replace(&mut start, at + 1)..=at].fill(spans_lines[at]),
            Piece::Newline | Piece::Semicolon | Piece::Close => start = at + 1,
            _ => {}
        }
    }
    heads
}

fn next_code(later: &[Lexeme]) -> Option<usize> {
    later.iter().position(|next| !matches!(next.piece, Piece::LineComment | Piece::BlockComment))
}

fn ends_line(later: &[Lexeme]) -> bool {
    next_code(later).is_none_or(|at| later[at].piece == Piece::Newline)
}

/// The last brace of a block over several lines gets a line of its own.
fn is_last_of_line(later: &[Lexeme], spans_lines: &[bool]) -> bool {
    ends_line(later)
        || next_code(later).is_some_and(|at| later[at].piece == Piece::Close && spans_lines[at])
}

#[derive(Default)]
struct Page {
    text: String,
    depth: usize,
    /// On this line.
    last: Option<Piece>,
    /// Whether a node has begun that nothing has ended.
    is_in_node: bool,
    /// Whether this line ends in `\`, and whether the one before it did.
    continues: bool,
    is_continued: bool,
    /// A continued line then goes in further than the block's own nodes.
    heads_block: bool,
    /// Whether this block, or the file, has anything yet.
    has_content: bool,
    wants_blank_line: bool,
}

impl Page {
    fn add(&mut self, piece: Piece, word: &str, is_spaced: bool) {
        if self.last.is_none() {
            if self.wants_blank_line {
                self.text.push('\n');
                self.wants_blank_line = false;
            }
            let further = if self.is_continued { 1 + usize::from(self.heads_block) } else { 0 };
            self.text += &INDENT.repeat(self.depth + further);
        } else if is_spaced {
            self.text.push(' ');
        }
        self.text += word;
        self.continues |= piece == Piece::Continuation;
        let is_aside =
            self.last.is_some() && [Piece::LineComment, Piece::BlockComment].contains(&piece);
        self.has_content = if is_aside { self.has_content } else { piece != Piece::Open };
        self.is_in_node = match piece {
            Piece::Word | Piece::Quoted | Piece::Close => true,
            Piece::Open | Piece::Semicolon => false,
            _ => self.is_in_node,
        };
        self.last = Some(piece);
    }

    fn end_line(&mut self) {
        // After a `\`, an empty line is what ends the node.
        if self.last.take().is_some() || self.is_continued {
            self.text.push('\n');
        } else {
            self.wants_blank_line = self.has_content && !self.text.ends_with("\n\n");
        }
        self.is_continued = std::mem::take(&mut self.continues);
        self.is_in_node &= self.is_continued;
    }

    fn close_block(&mut self) {
        if self.last.is_some() {
            self.end_line();
        }
        (self.wants_blank_line, self.is_continued) = (false, false);
    }
}
