//! Seeded choices.

use oorandom::Rand32;

pub fn pick<T: Copy>(random: &mut Rand32, choices: &[T]) -> T {
    choices[random.rand_range(0..choices.len() as u32) as usize]
}

/// The seeds of a random test. Set `TOPOC_DRAWS` to draw more than the usual.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TOPOC_DRAWS").map_or(usual, |count| count.parse().unwrap())
}
