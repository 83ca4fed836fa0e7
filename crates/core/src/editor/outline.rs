//! The nodes of a text that may be half written.

use std::ops::Range;

use crate::resolve::FILE;
use crate::resolve::schema::{Field, Spec, WHEN};
use crate::syntax::lexer::{Lexeme, Lexer, Piece};

pub struct Outline<'a> {
    pub text: &'a str,
    pub nodes: Vec<Node>,
    /// From each offset on, the node whose block the text is in.
    blocks: Vec<(usize, Option<usize>)>,
    comments: Vec<Range<usize>>,
    /// Whether a `}` is missing, so that indentation must tell where blocks end.
    is_open: bool,
}

pub struct Node {
    pub name: Range<usize>,
    pub entries: Vec<Entry>,
    pub parent: Option<usize>,
    /// Where its entries stop, with the spaces after them.
    end: usize,
    indent: usize,
    /// By `/-`.
    is_removed: bool,
}

pub struct Entry {
    pub key: Option<Range<usize>>,
    /// With its quotes. It is empty after a bare `key=`.
    pub value: Range<usize>,
}

/// What stands at an offset.
pub enum Place {
    /// The name of a node, or room for one.
    Name { parent: Option<usize>, node: Option<usize> },
    /// The name of a property.
    Key { node: usize, entry: usize },
    /// An argument, or the value of a property.
    Value { node: usize, entry: usize },
    /// Room for another entry.
    Gap { node: usize },
    /// A comment of either kind.
    Comment,
}

impl Node {
    /// At the top of its file, and not removed.
    pub fn is_in_force(&self) -> bool {
        self.parent.is_none() && !self.is_removed
    }

    pub fn head_end(&self) -> usize {
        self.entries.last().map_or(self.name.end, |last| last.value.end)
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.key.is_none())
    }

    fn add(&mut self, text: &str, Lexeme { piece, bytes }: Lexeme) {
        let equals = match piece {
            Piece::Word => text[bytes.clone()].find('=').map(|at| bytes.start + at),
            _ => None,
        };
        // In `count = 8`, the word before the sign was a key.
        if let Some(last) =
            self.entries.last_mut().filter(|last| last.key.is_none() && equals == Some(bytes.start))
        {
            last.key = Some(std::mem::replace(&mut last.value, bytes.start + 1..bytes.end));
            return;
        }
        let awaits_value = |last: &&mut Entry| last.value.is_empty() && equals.is_none();
        match (self.entries.last_mut().filter(awaits_value), equals) {
            (Some(last), _) => last.value = bytes,
            (None, Some(at)) => {
                self.entries.push(Entry { key: Some(bytes.start..at), value: at + 1..bytes.end })
            }
            (None, None) => self.entries.push(Entry { key: None, value: bytes }),
        }
    }
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let depth = |lexeme: Lexeme| {
            i64::from(lexeme.piece == Piece::Open) - i64::from(lexeme.piece == Piece::Close)
        };
        let is_open = Lexer::new(text).map(depth).sum::<i64>() > 0;
        let mut outline =
            Self { text, nodes: Vec::new(), blocks: Vec::new(), comments: Vec::new(), is_open };
        let (mut parent, mut current) = (None::<usize>, None::<usize>);
        // A node may have a second block, if `/-` removes the first.
        let mut closed = None;
        let (mut continues, mut removes) = (false, false);
        let (mut line_start, mut line_indent) = (0, None);
        for lexeme in Lexer::new(text) {
            let Lexeme { piece, ref bytes } = lexeme;
            let starts_line = line_indent.is_none();
            let indent = *line_indent.get_or_insert(bytes.start - line_start);
            if piece == Piece::Newline {
                (line_start, line_indent) = (bytes.end, None);
            }
            match piece {
                Piece::Newline if std::mem::take(&mut continues) => {}
                Piece::Continuation => continues = true,
                Piece::Slashdash => removes = true,
                Piece::LineComment | Piece::UnclosedComment => {
                    outline.comments.push(bytes.start + 1..bytes.end + 1)
                }
                Piece::BlockComment => outline.comments.push(bytes.start + 1..bytes.end),
                Piece::Newline | Piece::Semicolon | Piece::Open | Piece::Close => {
                    let ended =
                        current.take().inspect(|&node| outline.nodes[node].end = bytes.start);
                    parent = match piece {
                        Piece::Open => ended.or(closed).or(parent),
                        Piece::Close => {
                            closed = if starts_line {
                                outline.block_at(parent, indent + 1)
                            } else {
                                parent
                            };
                            closed.and_then(|node| outline.nodes[node].parent)
                        }
                        _ => parent,
                    };
                    outline.blocks.push((bytes.end, parent));
                }
                _ => match (current, std::mem::take(&mut removes)) {
                    (Some(node), false) => outline.nodes[node].add(text, lexeme),
                    (Some(_), true) => {}
                    (None, is_removed) => {
                        parent =
                            if starts_line { outline.block_at(parent, indent) } else { parent };
                        current = Some(outline.nodes.len());
                        let (name, entries, end) = (lexeme.bytes, Vec::new(), text.len());
                        outline.nodes.push(Node { name, entries, parent, end, indent, is_removed });
                    }
                },
            }
        }
        outline
    }

    /// The block in which a line with this indentation stands, of `innermost` and those around it.
    fn block_at(&self, innermost: Option<usize>, indent: usize) -> Option<usize> {
        let mut around = std::iter::successors(innermost, |&node| self.nodes[node].parent);
        around.find(|&node| !self.is_open || self.nodes[node].indent < indent)
    }

    pub fn place(&self, offset: usize) -> Place {
        let touches = |bytes: &Range<usize>| (bytes.start..=bytes.end).contains(&offset);
        if self.comments.iter().any(|comment| comment.contains(&offset)) {
            return Place::Comment;
        }
        let before = self.nodes.partition_point(|node| node.name.start <= offset).checked_sub(1);
        let Some(node) = before.filter(|&node| offset <= self.nodes[node].end) else {
            let block =
                self.blocks[..self.blocks.partition_point(|&(start, _)| start <= offset)].last();
            let column = offset - self.text[..offset].rfind('\n').map_or(0, |at| at + 1);
            let parent = self.block_at(block.and_then(|&(_, parent)| parent), column);
            return Place::Name { parent, node: None };
        };
        let enclosing = &self.nodes[node];
        if touches(&enclosing.name) {
            return Place::Name { parent: enclosing.parent, node: Some(node) };
        }
        for (entry, written) in enclosing.entries.iter().enumerate() {
            if written.key.as_ref().is_some_and(touches) {
                return Place::Key { node, entry };
            } else if touches(&written.value) {
                return Place::Value { node, entry };
            }
        }
        Place::Gap { node }
    }

    /// Without its quotes.
    pub fn word(&self, bytes: &Range<usize>) -> &'a str {
        let word = &self.text[bytes.clone()];
        if word.contains('"') { word.trim_matches('#').trim_matches('"') } else { word }
    }

    pub fn argument(&self, node: usize, nth: usize) -> Option<&'a str> {
        self.nodes[node].arguments().nth(nth).map(|entry| self.word(&entry.value))
    }

    /// What may stand in a block.
    pub fn children(&self, parent: Option<usize>) -> &'static [&'static Spec] {
        let path = Vec::from_iter(std::iter::successors(parent, |&node| self.nodes[node].parent));
        path.into_iter().rfold(FILE.children, |specs, node| {
            self.among(specs, node).first().map_or(&[], |spec| spec.children)
        })
    }

    /// Several, while its kind is not written yet.
    pub fn specs(&self, node: usize) -> Vec<&'static Spec> {
        self.among(self.children(self.nodes[node].parent), node)
    }

    fn among(&self, specs: &[&'static Spec], node: usize) -> Vec<&'static Spec> {
        let named =
            || specs.iter().copied().filter(|spec| spec.name == self.word(&self.nodes[node].name));
        let is_chosen = |spec: &&Spec| {
            spec.selector().is_some_and(|(at, kinds)| {
                self.argument(node, at).is_some_and(|kind| kinds.contains(&kind))
            })
        };
        named().find(is_chosen).map_or_else(|| named().collect(), |spec| vec![spec])
    }

    /// What `spec` takes an entry for; past the last entry, what it would take a further argument for.
    pub fn field(&self, spec: &Spec, node: usize, entry: usize) -> Option<Field> {
        let entries = &self.nodes[node].entries;
        match entries.get(entry).and_then(|written| written.key.as_ref()).map(|key| self.word(key))
        {
            Some("when") => Some(WHEN),
            Some(key) => spec.property(key),
            None => {
                let nth =
                    entries.iter().take(entry).filter(|earlier| earlier.key.is_none()).count();
                let repeated = if spec.variadic { spec.arguments.last() } else { None };
                spec.arguments.get(nth).or(repeated).copied()
            }
        }
    }

    /// The name around an offset, which in an expression has no `-`.
    pub fn name_at(&self, offset: usize, is_expression: bool) -> Range<usize> {
        let is_part = |c: char| {
            c.is_alphanumeric() || "_.#".contains(c) || !is_expression && "-/+:".contains(c)
        };
        let start = self.text[..offset].trim_end_matches(is_part).len();
        start..self.text.len() - self.text[offset..].trim_start_matches(is_part).len()
    }

    /// Whether an offset is within `${...}`.
    pub fn is_in_hole(&self, value: &Range<usize>, offset: usize) -> bool {
        let opened = self.text[value.start..offset].rsplit_once("${");
        opened.is_some_and(|(_, rest)| !rest.contains('}'))
    }
}
