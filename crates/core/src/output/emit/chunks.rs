//! Fast writing of long lists.
//!
//! A copy of a size that is known when compiling needs no call. So short texts and numbers are
//! copied with their padding, which the next text then overwrites.

use std::io::{self, Write};
use std::rc::Rc;

use serde::{Serialize, Serializer};

use super::digits;

/// A text that is written many times.
#[derive(Clone)]
pub struct Piece {
    /// At least `PADDED_BYTES` long.
    padded: Rc<[u8]>,
    bytes: usize,
}

impl Piece {
    const PADDED_BYTES: usize = 32;

    pub fn new(text: &str) -> Self {
        let padding = std::iter::repeat_n(0, Self::PADDED_BYTES.saturating_sub(text.len()));
        Self { padded: text.bytes().chain(padding).collect(), bytes: text.len() }
    }

    /// A space, `number` and this text as one, if that is short enough. Allocates nothing.
    pub fn after_number(&self, number: u32) -> Option<Padded<{ Self::PADDED_BYTES }>> {
        let digits = Padded::digits(number);
        let start = 1 + digits.bytes;
        let end = start + self.bytes;
        let mut padded = [b' '; Self::PADDED_BYTES];
        padded[1..][..digits.padded.len()].copy_from_slice(&digits.padded);
        padded.get_mut(start..end)?.copy_from_slice(&self.padded[..self.bytes]);
        Some(Padded { padded, bytes: end })
    }
}

impl Serialize for Piece {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&String::from_utf8_lossy(&self.padded[..self.bytes]))
    }
}

/// A short text at the start of `N` bytes.
pub struct Padded<const N: usize> {
    padded: [u8; N],
    bytes: usize,
}

impl Padded<8> {
    /// `number` is below `digits::END`.
    #[inline(always)]
    pub fn digits(number: u32) -> Self {
        let (padded, bytes) = digits::digits(number);
        Self { padded, bytes }
    }
}

/// The digits of each number below a count, then a comma, then zero bytes.
pub struct SpelledIds(Vec<[u8; Self::BYTES]>);

impl SpelledIds {
    const BYTES: usize = 8;
    /// A larger number leaves no room for its comma.
    pub const MOST: u64 = 10_000_000;

    pub fn below(count: u32) -> Self {
        let spell = |id| {
            let (mut padded, digits) = digits::digits(id);
            padded[digits] = b',';
            padded
        };
        Self((0..count).map(spell).collect())
    }
}

/// Gathers short texts, and hands them over in chunks that stay in the processor's cache.
pub struct Chunks<'a> {
    out: &'a mut dyn Write,
    text: Vec<u8>,
}

impl<'a> Chunks<'a> {
    const BYTES: usize = 256 << 10;

    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, text: Vec::with_capacity(2 * Self::BYTES) }
    }

    /// For `write!` and serde.
    pub fn text(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn push_all<const N: usize>(&mut self, texts: [&str; N]) {
        for text in texts {
            self.push(text);
        }
    }

    #[inline(always)]
    pub fn push_piece(&mut self, piece: &Piece) {
        match <&[u8; Piece::PADDED_BYTES]>::try_from(&*piece.padded) {
            Ok(padded) => self.push_start_of(padded, piece.bytes),
            Err(_) => self.text.extend_from_slice(&piece.padded),
        }
    }

    #[inline(always)]
    pub fn push_padded<const N: usize>(&mut self, text: &Padded<N>) {
        self.push_start_of(&text.padded, text.bytes);
    }

    #[inline(always)]
    fn push_start_of<const N: usize>(&mut self, padded: &[u8; N], bytes: usize) {
        let end = self.text.len() + bytes;
        self.text.extend_from_slice(padded);
        self.text.truncate(end);
    }

    #[inline(always)]
    pub fn push_number(&mut self, number: impl Into<u64>) {
        let number = number.into();
        if number >= digits::END.into() {
            return self.push(itoa::Buffer::new().format(number));
        }
        self.push_padded(&Padded::digits(number as u32));
    }

    /// Each with a comma after it.
    pub fn push_ids(&mut self, spelled: &SpelledIds, ids: &[u32]) {
        let mut end = self.text.len();
        self.text.resize(end + SpelledIds::BYTES * ids.len(), 0);
        let text = &mut self.text[..];
        for &id in ids {
            let padded = spelled.0[id as usize];
            text[end..][..SpelledIds::BYTES].copy_from_slice(&padded);
            end += SpelledIds::BYTES - u64::from_le_bytes(padded).leading_zeros() as usize / 8;
        }
        self.text.truncate(end);
    }

    /// `number` and a comma, `times` times, which is at least 1.
    pub fn push_repeated(&mut self, number: u64, times: usize) {
        let start = self.text.len();
        self.push_number(number);
        self.push(",");
        let end = start + times * (self.text.len() - start);
        while self.text.len() < end {
            let doubling = (self.text.len() - start).min(end - self.text.len());
            self.text.extend_from_within(start..start + doubling);
        }
    }

    /// Call it after each line or so.
    #[inline]
    pub fn end_item(&mut self) -> io::Result<()> {
        if self.text.len() >= Self::BYTES {
            self.out.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(&self.text)
    }
}
