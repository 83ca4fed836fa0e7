//! Which switches of the final fabric today's hosts need, where `grow-to=` is given.
//!
//! Suppose that 512 of 2,048 hosts are there, in blocks 0 to 10 of the leaves, and that the file
//! servers after them are in blocks 42 and 43. Today's fabric has those 13 blocks, and the blocks
//! above them. It counts them from 0 to 12, while names and ports go by their final numbers.

use std::ops::Range;

use super::demand::Demand;
use super::sizing::TierSize;

/// The blocks of one tier that are built.
pub struct BuiltBlocks {
    /// In order, with gaps between them.
    stretches: Vec<Stretch>,
    pub final_count: u32,
}

struct Stretch {
    final_numbers: Range<u32>,
    /// Today's number of the first.
    first: u32,
}

impl BuiltBlocks {
    fn new(mut needed: Vec<Range<u32>>, final_count: u32) -> Self {
        needed.retain(|blocks| !blocks.is_empty());
        needed.sort_by_key(|blocks| blocks.start);
        let mut built = Self { stretches: Vec::new(), final_count };
        for blocks in needed {
            let first = built.count();
            match built.stretches.last_mut().map(|last| &mut last.final_numbers) {
                Some(last) if blocks.start <= last.end => last.end = last.end.max(blocks.end),
                _ => built.stretches.push(Stretch { final_numbers: blocks, first }),
            }
        }
        built
    }

    pub fn count(&self) -> u32 {
        self.stretches.last().map_or(0, |last| last.first + last.final_numbers.len() as u32)
    }

    /// The final numbers of a block, and of those that follow it without a gap.
    pub fn run_from(&self, block: u32) -> Range<u32> {
        let after = self.stretches.partition_point(|stretch| stretch.first <= block);
        let Stretch { final_numbers, first } = &self.stretches[after - 1];
        final_numbers.start + block - first..final_numbers.end
    }

    pub fn todays_number(&self, final_number: u32) -> u32 {
        let starts_before = |stretch: &Stretch| stretch.final_numbers.start <= final_number;
        let after = self.stretches.partition_point(starts_before);
        let Stretch { final_numbers, first } = &self.stretches[after - 1];
        first + final_number - final_numbers.start
    }
}

/// By tier. `None` if every block is needed.
pub fn built_blocks(sizes: &[TierSize], demand: &Demand) -> Option<Vec<BuiltBlocks>> {
    let leaves = &sizes[0];
    let holding =
        |below: &Range<u32>, each: u64| below.start / each as u32..below.end.div_ceil(each as u32);
    let mut needed = Vec::from_iter(demand.places_today().map(|run| holding(&run, leaves.down)));
    needed.push(0..demand.standby_places().div_ceil(leaves.spare.max(1)).min(leaves.blocks) as u32);
    let mut tiers = Vec::new();
    for size in sizes {
        needed = needed.iter().map(|blocks| holding(blocks, size.group)).collect();
        tiers.push(BuiltBlocks::new(needed.clone(), size.blocks as u32));
    }
    (1..tiers[0].final_count).contains(&tiers[0].count()).then_some(tiers)
}

/// The number of tiers that join today's hosts, if those above only join later blocks to them.
pub fn height_needed(sizes: &[TierSize], built: &[BuiltBlocks]) -> Option<usize> {
    // Stripes keep the rails apart until a further tier joins them.
    if sizes.get(1)?.stripes > 1 {
        return None;
    }
    let joins_all = |&tier: &usize| built[tier].count() == 1 && built[tier].final_count > 1;
    (1..sizes.len() - 1).find(joins_all).map(|top| top + 1)
}
