//! Which switches of the final fabric today's hosts need, where `grow-to=` is given.

use super::demand::Demand;
use super::sizing::Level;

/// Leaves out the last blocks of each tier, which only the hosts to come would use. Returns each
/// tier's final number of blocks, if any is left out.
pub fn defer_blocks(levels: &mut [Level], demand: &Demand) -> Option<Vec<u64>> {
    let leaves = levels[0];
    let for_standby = demand.standby_places().div_ceil(leaves.spare.max(1));
    let mut blocks = demand.places_today().div_ceil(leaves.down).max(for_standby).max(1);
    if blocks >= leaves.blocks {
        return None;
    }
    let final_blocks = levels.iter().map(|level| level.blocks).collect();
    for level in levels {
        blocks = blocks.div_ceil(level.group);
        level.blocks = blocks;
    }
    Some(final_blocks)
}

/// The number of tiers that join today's hosts, if those above only join later blocks to them.
pub fn height_needed(levels: &[Level], final_blocks: &[u64]) -> Option<usize> {
    // Stripes keep the rails apart until a further tier joins them.
    levels.get(1).filter(|second| second.stripes == 1)?;
    let joins_all = |&tier: &usize| levels[tier].blocks == 1 && final_blocks[tier] > 1;
    (1..levels.len() - 1).find(joins_all).map(|top| top + 1)
}
