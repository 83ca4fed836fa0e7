//! The Chakra trace of a declared workload.

use prost::Message;

use super::dimensions::Dimension;
use crate::chakra::{self, Attribute, Flags, Node, Value};
use crate::model::{Collective, PlacedStep};

/// Whom a rank runs one step with.
#[derive(Clone)]
pub struct Partners {
    /// For each dimension. Without it, ASTRA-sim uses only the first four.
    pub involved: Vec<bool>,
    /// An id in the file of groups.
    pub group: Option<u32>,
}

impl Partners {
    /// Those of the step at a position in the workload that the dimensions were fitted to.
    pub fn on_dimensions(dimensions: &[Dimension], step: usize) -> Self {
        let involved = dimensions.iter().map(|dimension| dimension.steps[step]).collect();
        Self { involved, group: None }
    }
}

/// ASTRA-sim's size of an all-gather is a rank's input.
pub fn size(step: &PlacedStep) -> u64 {
    match step.collective {
        Collective::AllGather => step.bytes / u64::from(step.groups.size),
        _ => step.bytes,
    }
}

/// The size is rounded up to equal chunks, since ASTRA-sim sends a remainder as one more whole chunk.
pub fn collective_attributes(
    collective: Collective,
    bytes: u64,
    chunks: u32,
    partners: Partners,
) -> Vec<Attribute> {
    let mut attributes = vec![
        Attribute::new("is_cpu_op", Value::Flag(false)),
        Attribute::number("comm_type", chakra::comm_type(collective)),
        Attribute::number("comm_size", bytes.max(1).next_multiple_of(chunks.into())),
        Attribute::new("involved_dim", Value::Flags(Flags { values: partners.involved })),
    ];
    if let Some(id) = partners.group {
        attributes.push(Attribute::new("pg_name", Value::Text(id.to_string())));
    }
    attributes
}

/// The trace that all ranks share, where the dimensions hold every step's groups.
pub fn on_dimensions(steps: &[PlacedStep], chunks: u32, dimensions: &[Dimension]) -> Vec<u8> {
    encode(steps, chunks, (0..steps.len()).map(|step| Partners::on_dimensions(dimensions, step)))
}

/// One rank's trace, in which each collective waits for the one before.
pub fn encode(
    steps: &[PlacedStep],
    chunks: u32,
    partners: impl IntoIterator<Item = Partners>,
) -> Vec<u8> {
    let mut bytes = chakra::header();
    let mut ids = 0u64..;
    for (step, partners) in steps.iter().zip(partners) {
        let attributes = collective_attributes(step.collective, size(step), chunks, partners);
        for id in ids.by_ref().take(step.repeat as usize) {
            let node = Node {
                id,
                name: step.collective.word().to_owned(),
                kind: chakra::COLLECTIVE_NODE,
                data_dependencies: Vec::from_iter(id.checked_sub(1)),
                attributes: attributes.clone(),
                ..Node::default()
            };
            bytes.extend(node.encode_length_delimited_to_vec());
        }
    }
    bytes
}
