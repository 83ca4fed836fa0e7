//! Chakra traces: protobuf messages, each after its length. Only the fields that are used are here,
//! with the numbers of Chakra's `et_def.proto`.

use prost::Message;

use super::dimensions::Dimension;
use crate::model::{Collective, PlacedStep};

const COLLECTIVE_NODE: i32 = 7;

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = 1)]
    version: String,
}

#[derive(Message)]
struct Node {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(int32, tag = 3)]
    kind: i32,
    #[prost(uint64, repeated, tag = 5)]
    after: Vec<u64>,
    #[prost(message, repeated, tag = 10)]
    attributes: Vec<Attribute>,
}

#[derive(Clone, Message)]
struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(oneof = "Value", tags = "9, 27, 28, 29")]
    value: Option<Value>,
}

#[derive(Clone, prost::Oneof)]
enum Value {
    #[prost(int64, tag = 9)]
    Number(i64),
    #[prost(bool, tag = 27)]
    Flag(bool),
    #[prost(message, tag = 28)]
    Flags(Flags),
    #[prost(string, tag = 29)]
    Text(String),
}

#[derive(Clone, Message)]
struct Flags {
    #[prost(bool, repeated, tag = 1)]
    values: Vec<bool>,
}

/// Whom a rank runs one step with.
pub struct Partners {
    /// For each dimension. Without it, ASTRA-sim uses only the first four.
    pub involved: Vec<bool>,
    /// An id in the file of groups.
    pub group: Option<u32>,
}

/// ASTRA-sim's size of an all-gather is a rank's input.
pub fn size(step: &PlacedStep) -> u64 {
    match step.collective {
        Collective::AllGather => step.bytes / u64::from(step.groups.size),
        _ => step.bytes,
    }
}

/// The trace that all ranks share, where the dimensions hold every step's groups.
pub fn on_dimensions(steps: &[PlacedStep], chunks: u32, dimensions: &[Dimension]) -> Vec<u8> {
    let partners = |step: usize| Partners {
        involved: dimensions.iter().map(|own| own.steps[step]).collect(),
        group: None,
    };
    encode(steps, chunks, (0..steps.len()).map(partners))
}

/// One rank's trace, in which each collective waits for the one before. Sizes are rounded up to equal
/// chunks, since ASTRA-sim sends a remainder as one more whole chunk.
pub fn encode(
    steps: &[PlacedStep],
    chunks: u32,
    partners: impl IntoIterator<Item = Partners>,
) -> Vec<u8> {
    let mut bytes = Metadata { version: "0.0.4".to_owned() }.encode_length_delimited_to_vec();
    let mut ids = 0u64..;
    for (step, Partners { involved, group }) in steps.iter().zip(partners) {
        let collective = match step.collective {
            Collective::AllReduce => 0,
            Collective::AllGather => 2,
            Collective::AllToAll => 6,
            Collective::ReduceScatter => 7,
        };
        let values = [
            ("is_cpu_op", Value::Flag(false)),
            ("comm_type", Value::Number(collective)),
            ("comm_size", Value::Number(size(step).next_multiple_of(chunks.into()) as i64)),
            ("involved_dim", Value::Flags(Flags { values: involved })),
        ];
        let values =
            values.into_iter().chain(group.map(|id| ("pg_name", Value::Text(id.to_string()))));
        let attributes: Vec<_> = values
            .map(|(name, value)| Attribute { name: name.to_owned(), value: Some(value) })
            .collect();
        for id in ids.by_ref().take(step.repeat as usize) {
            let (name, after) =
                (step.collective.word().to_owned(), Vec::from_iter(id.checked_sub(1)));
            let node =
                Node { id, name, kind: COLLECTIVE_NODE, after, attributes: attributes.clone() };
            bytes.extend(node.encode_length_delimited_to_vec());
        }
    }
    bytes
}
