//! Seeded choices.

use oorandom::Rand32;

pub fn pick<T: Copy>(random: &mut Rand32, choices: &[T]) -> T {
    choices[random.rand_range(0..choices.len() as u32) as usize]
}

/// How many cases a random test draws. Set `TOPOC_DRAWS` to draw more than the usual.
pub fn draws(usual: usize) -> usize {
    std::env::var("TOPOC_DRAWS").map_or(usual, |count| count.parse().unwrap())
}

/// They start at 0, or at `TOPOC_FIRST_SEED`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let first = std::env::var("TOPOC_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    first..first + draws(usual as usize) as u64
}
