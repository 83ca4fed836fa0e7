//! Formats link lists at about the speed at which the kernel takes them. Every store has a fixed
//! size, and whatever it writes past the end of the text is overwritten by the next.

use std::io::{self, Write};

/// Small enough to stay in the processor's first cache until it has been copied.
const CHUNK_BYTES: usize = 16 << 10;
const BLOCK: usize = 32;
/// The longest tail: three spellings of `limits::NAME_BYTES`, in whole blocks.
const TAIL_BYTES: usize = 13 * BLOCK;
const LINE_BYTES: usize = 512;

/// The four digits of each number below 10,000, the first in the lowest byte.
static DIGITS: [u32; 10_000] = {
    let (mut table, mut n) = ([0; 10_000], 0);
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

// An id has at most eight digits: there are four kinds of node, each within the count limit.
const _: () = assert!(4 * crate::limits::COUNT < 100_000_000);

/// An id in decimal.
#[derive(Clone, Copy)]
pub struct Id {
    digits: [u8; 8],
    len: u8,
}

impl Id {
    #[inline(always)]
    pub fn new(id: u32) -> Self {
        let digits = u64::from(DIGITS[(id / 10_000) as usize])
            | u64::from(DIGITS[(id % 10_000) as usize]) << 32;
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        Self {
            digits: ((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes(),
            len: 8 - zeros as u8,
        }
    }
}

/// What follows the two ids of a line.
#[derive(Clone)]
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

    /// Writes the ids, then `tail` if there is one.
    #[inline(always)]
    pub fn write<const N: usize>(&mut self, ids: [Id; N], tail: Option<&Tail>) -> io::Result<()> {
        if self.len >= CHUNK_BYTES {
            self.flush()?;
        }
        let line = &mut self.bytes[self.len % CHUNK_BYTES..][..LINE_BYTES];
        let mut at = 0;
        for Id { digits, len } in ids {
            line[at..at + 8].copy_from_slice(&digits);
            at += usize::from(len % 16) + 1;
            line[at - 1] = b' ';
        }
        if let Some(tail) = tail {
            line[at..at + BLOCK].copy_from_slice(&tail.bytes[..BLOCK]);
            if tail.len > BLOCK {
                line[at..at + tail.len].copy_from_slice(&tail.bytes[..tail.len]);
            }
            at += tail.len;
        }
        self.len += at;
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.bytes[..std::mem::take(&mut self.len)])
    }
}
