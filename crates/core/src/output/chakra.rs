//! Chakra traces: protobuf messages, each after its length. The first is the metadata, and the rest
//! are nodes. Only the fields that ASTRA-sim times are here, with the numbers of Chakra's `et_def.proto`.

use prost::Message;

use crate::model::Collective;

pub const INVALID_NODE: i32 = 0;
pub const METADATA_NODE: i32 = 1;
pub const LOAD_NODE: i32 = 2;
pub const STORE_NODE: i32 = 3;
pub const COMPUTE_NODE: i32 = 4;
pub const SEND_NODE: i32 = 5;
pub const RECEIVE_NODE: i32 = 6;
pub const COLLECTIVE_NODE: i32 = 7;

// Values of `comm_type`, besides those of a `Collective`.
pub const BROADCAST: u64 = 5;
pub const BARRIER: u64 = 9;

#[derive(Message)]
pub struct Metadata {
    #[prost(string, tag = 1)]
    pub version: String,
}

#[derive(Message)]
pub struct Node {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(int32, tag = 3)]
    pub kind: i32,
    #[prost(uint64, repeated, tag = 4)]
    pub control_dependencies: Vec<u64>,
    #[prost(uint64, repeated, tag = 5)]
    pub data_dependencies: Vec<u64>,
    #[prost(uint64, tag = 7)]
    pub microseconds: u64,
    #[prost(message, optional, tag = 8)]
    pub inputs: Option<Inputs>,
    #[prost(message, repeated, tag = 10)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Inputs {
    #[prost(string, tag = 1)]
    pub values: String,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(oneof = "Value", tags = "7, 9, 11, 13, 27, 28, 29")]
    value: Option<Value>,
}

#[derive(Clone, prost::Oneof)]
pub enum Value {
    #[prost(int32, tag = 7)]
    Int32(i32),
    #[prost(int64, tag = 9)]
    Int64(i64),
    #[prost(uint32, tag = 11)]
    Uint32(u32),
    #[prost(uint64, tag = 13)]
    Uint64(u64),
    #[prost(bool, tag = 27)]
    Flag(bool),
    #[prost(message, tag = 28)]
    Flags(Flags),
    #[prost(string, tag = 29)]
    Text(String),
}

#[derive(Clone, Message)]
pub struct Flags {
    #[prost(bool, repeated, tag = 1)]
    pub values: Vec<bool>,
}

impl Attribute {
    pub fn new(name: &str, value: Value) -> Self {
        Self { name: name.to_owned(), value: Some(value) }
    }

    pub fn number(name: &str, number: u64) -> Self {
        Self::new(name, Value::Int64(number as i64))
    }
}

impl Node {
    pub fn has(&self, name: &str) -> bool {
        self.attributes.iter().any(|attribute| attribute.name == name)
    }

    /// `None` also for a type of value that is not listed here.
    pub fn attribute(&self, name: &str) -> Option<&Value> {
        self.attributes.iter().find(|attribute| attribute.name == name)?.value.as_ref()
    }

    /// `None` unless the attribute is a whole number from 0 up.
    pub fn number(&self, name: &str) -> Option<u64> {
        match *self.attribute(name)? {
            Value::Int32(number) => number.try_into().ok(),
            Value::Int64(number) => number.try_into().ok(),
            Value::Uint32(number) => Some(number.into()),
            Value::Uint64(number) => Some(number),
            Value::Flag(flag) => Some(flag.into()),
            Value::Flags(_) | Value::Text(_) => None,
        }
    }
}

/// What a trace starts with.
pub fn header() -> Vec<u8> {
    Metadata { version: "0.0.4".to_owned() }.encode_length_delimited_to_vec()
}

pub fn comm_type(collective: Collective) -> u64 {
    match collective {
        Collective::AllReduce => 0,
        Collective::AllGather => 2,
        Collective::AllToAll => 6,
        Collective::ReduceScatter => 7,
        Collective::Send => unreachable!("a send is a node of its own kind"),
    }
}
