//! Decimal digits without a loop or a branch, for outputs that are mostly numbers.

/// `digits` takes the numbers below this.
pub const END: u32 = 100_000_000;

/// The four digits of each number below 10,000, the first in the lowest byte.
static DIGITS: [u32; 10_000] = {
    let (mut table, mut n) = ([0; 10_000], 0);
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

/// The digits of `number` at the start of eight bytes, and how many they are.
#[inline(always)]
pub fn digits(number: u32) -> ([u8; 8], usize) {
    let digits = u64::from(DIGITS[(number / 10_000) as usize])
        | u64::from(DIGITS[(number % 10_000) as usize]) << 32;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8 % 8;
    (((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes(), 8 - zeros)
}
