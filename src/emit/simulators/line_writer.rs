//! Formats link lists at about the speed at which the kernel takes them. Every store has a fixed
//! size, and whatever it writes past the end of the text is overwritten by the next.

use std::io::{self, Write};

use super::batch::Line;
use crate::emit::digits::digits;

/// Small enough to stay in the processor's cache until it has been copied.
const CHUNK_BYTES: usize = 256 << 10;
const BLOCK: usize = 32;
/// The longest tail: three spellings of `limits::NAME_BYTES`, in whole blocks.
const TAIL_BYTES: usize = 13 * BLOCK;
const LINE_BYTES: usize = 512;

// An id has at most eight digits: there are four kinds of node, each within the count limit.
const _: () = assert!(4 * crate::limits::COUNT < crate::emit::digits::END);

/// Writes digits and a space at the start of `text`, and gives their length.
#[inline(always)]
fn put(text: &mut [u8], (digits, len): ([u8; 8], usize)) -> usize {
    text[..8].copy_from_slice(&digits);
    text[len] = b' ';
    len + 1
}

/// What follows the two ids of a line.
pub struct Tail {
    bytes: [u8; TAIL_BYTES],
    len: usize,
}

impl Tail {
    pub fn new(text: &str) -> Self {
        let line = format!("{text}\n");
        let mut bytes = [0; TAIL_BYTES];
        bytes[..line.len()].copy_from_slice(line.as_bytes());
        Self { bytes, len: line.len() }
    }
}

pub struct LineWriter<'a> {
    out: &'a mut dyn Write,
    bytes: Box<[u8; CHUNK_BYTES + LINE_BYTES]>,
    len: usize,
}

impl<'a> LineWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        let bytes = vec![0; CHUNK_BYTES + LINE_BYTES].try_into().expect("the length is the type's");
        Self { out, bytes, len: 0 }
    }

    /// Writes a line of ids, each followed by a space.
    pub fn write_ids(&mut self, ids: std::ops::Range<u32>) -> io::Result<()> {
        for id in ids {
            self.len = self.flush_if_full(self.len)?;
            self.len += put(&mut self.bytes[self.len..], digits(id));
        }
        self.bytes[self.len] = b'\n';
        self.len += 1;
        Ok(())
    }

    pub fn write_lines(&mut self, lines: &[Line], repeats: u32, tails: &[Tail]) -> io::Result<()> {
        // In a long pattern, most lines differ from one repeat to the next only in their first id.
        let fixed = |line: &Line| {
            let (tail, mut text) = (&tails[line.kind as usize], [0; 2 * BLOCK]);
            let at = put(&mut text, digits(line.ids[1]));
            text[at..at + BLOCK].copy_from_slice(&tail.bytes[..BLOCK]);
            (line.steps[1] == 0 && at + tail.len <= BLOCK)
                .then(|| (std::array::from_fn(|n| text[n]), at + tail.len))
        };
        let pays = repeats >= 8 && lines.iter().any(|line| line.steps[1] == 0);
        let fixed: Vec<Option<([u8; BLOCK], usize)>> =
            if pays { lines.iter().map(fixed).collect() } else { Vec::new() };

        let (mut len, mut source) = (self.len, (0, digits(0)));
        for repeat in 0..repeats {
            for (index, Line { ids, steps, kind, .. }) in lines.iter().enumerate() {
                len = self.flush_if_full(len)?;
                let (text, first) =
                    (&mut self.bytes[len..][..LINE_BYTES], ids[0] + repeat * steps[0]);
                if first != source.0 {
                    source = (first, digits(first));
                }
                let mut at = put(text, source.1);
                if let Some(Some((rest, length))) = fixed.get(index) {
                    text[at..at + BLOCK].copy_from_slice(rest);
                    len += at + length;
                    continue;
                }
                let tail = &tails[*kind as usize];
                at += put(&mut text[at..], digits(ids[1] + repeat * steps[1]));
                text[at..at + BLOCK].copy_from_slice(&tail.bytes[..BLOCK]);
                if tail.len > BLOCK {
                    text[at..at + tail.len].copy_from_slice(&tail.bytes[..tail.len]);
                }
                len += at + tail.len;
            }
        }
        self.len = len;
        Ok(())
    }

    /// Hands over the first `len` bytes if they fill a chunk, and gives the length that is left.
    #[inline(always)]
    fn flush_if_full(&mut self, len: usize) -> io::Result<usize> {
        if len < CHUNK_BYTES { Ok(len) } else { self.out.write_all(&self.bytes[..len]).map(|()| 0) }
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(&self.bytes[..self.len])
    }
}
