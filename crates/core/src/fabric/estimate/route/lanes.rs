//! Arithmetic on a batch of sources at once, in forms that compile to vector code.

pub const LANES: usize = 32;
pub type Lanes = [f32; LANES];
/// One bit for each lane.
pub type Mask = u32;

/// With at most so many lanes in use, taking them one by one is faster.
const FEW_LANES: u32 = 4;

pub fn are_few(mask: Mask) -> bool {
    mask.count_ones() <= FEW_LANES
}

pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Sets the lanes of `mask` from their numbers and their old values. Many are quicker without a branch.
#[inline(always)]
pub fn update(values: &mut Lanes, mask: Mask, new: impl Fn(usize, f32) -> f32) {
    if are_few(mask) {
        for lane in lanes(mask) {
            values[lane] = new(lane, values[lane]);
        }
        return;
    }
    for (lane, value) in values.iter_mut().enumerate() {
        let changed = new(lane, *value);
        *value = if mask & (1 << lane) != 0 { changed } else { *value };
    }
}

/// Those lanes of `mask` that are above 0.
#[inline(always)]
pub fn positive(values: &Lanes, mask: Mask) -> Mask {
    let add = |found: Mask, lane: usize| found | Mask::from(values[lane] > 0.0) << lane;
    if are_few(mask) { lanes(mask).fold(0, add) } else { (0..LANES).fold(0, add) & mask }
}

/// Adds `values` times `factor` to `sums`, and gives the sum of `values` times `weights`. Inlined, it
/// is compiled to scalar code.
#[inline(never)]
pub fn add_and_weigh(sums: &mut Lanes, values: &Lanes, factor: f32, weights: &Lanes) -> f32 {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
    // Several sums, since the compiler may not reorder one.
    let mut parts = [0.0f32; 4];
    for (values, weights) in values.as_chunks::<4>().0.iter().zip(weights.as_chunks::<4>().0) {
        for nth in 0..4 {
            parts[nth] += values[nth] * weights[nth];
        }
    }
    parts.iter().sum()
}
