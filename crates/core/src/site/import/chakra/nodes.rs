//! One rank's file.

use foldhash::HashMap;
use prost::Message as _;

use super::Reader;
use super::refusal::{self, MAKE_AGAIN};
use crate::chakra::{self, Metadata, Node, Value};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{Action, Collective, Computing, Message, Operation, Processor};

const NOT_A_TRACE: &str = "copy it again. If it is compressed, unpack it; if it is PyTorch's JSON, \
                           convert it with `chakra_converter`";
/// A year.
const MOST_MICROSECONDS: u64 = 1 << 45;

impl Reader {
    /// That of the file which is being read.
    fn rank(&self) -> u32 {
        self.traces.operations.len() as u32
    }

    fn file(&self) -> String {
        refusal::file_name(&self.prefix, self.rank())
    }

    pub fn add_rank(&mut self, bytes: &[u8]) -> Result<(), Diagnostic> {
        let nodes = self.decode(bytes)?;
        let mut positions = HashMap::default();
        for (position, node) in (0u32..).zip(&nodes) {
            if positions.insert(node.id, position).is_some() {
                return Err(self.refuse(node, "has the id of an earlier one", MAKE_AGAIN));
            }
            if node.kind == chakra::METADATA_NODE
                && let Some(inputs) = &node.inputs
            {
                self.groups.add_from_pytorch(&self.file(), &inputs.values)?;
            }
        }
        let mut operations = Vec::with_capacity(nodes.len());
        for node in nodes {
            let after = self.dependencies(&node, &positions)?;
            let action = self.action(&node)?;
            operations.push(Operation { id: node.id, name: node.name, after, action });
        }
        self.traces.operations.push(operations);
        Ok(())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Vec<Node>, Diagnostic> {
        let mut rest = bytes;
        let damaged = |rest: &[u8]| {
            let (at, length) = (bytes.len() - rest.len(), bytes.len());
            let fault = format!("from byte {at} of {length}, it is cut off or no Chakra trace");
            refusal::of_file(&self.file(), &fault, NOT_A_TRACE)
        };
        Metadata::decode_length_delimited(&mut rest).map_err(|_| damaged(bytes))?;
        let mut nodes = Vec::new();
        while !rest.is_empty() {
            let start = rest;
            let length = prost::decode_length_delimiter(rest);
            if !length.is_ok_and(|length| length <= limits::TRACE_NODE_BYTES) {
                return Err(damaged(start));
            }
            let node = Node::decode_length_delimited(&mut rest).map_err(|_| damaged(start))?;
            let items = 1 + node.control_dependencies.len() + node.data_dependencies.len();
            if self.budget.take(items).is_none() || nodes.len() == limits::TRACE_NODES {
                return Err(self.too_many());
            }
            nodes.push(node);
        }
        if nodes.is_empty() {
            return Err(refusal::of_file(&self.file(), "it has no nodes", MAKE_AGAIN));
        }
        Ok(nodes)
    }

    fn too_many(&self) -> Diagnostic {
        let message = format!(
            "{}: a trace may have {} nodes, and all together {} nodes and dependencies",
            self.file(),
            limits::TRACE_NODES,
            limits::TRACE_ITEMS
        );
        Diagnostic::error("limit::size", message).help("trace fewer layers or iterations")
    }

    fn refuse(&self, node: &Node, fault: &str, help: &str) -> Diagnostic {
        refusal::of_node(&self.file(), node.id, &node.name, fault, help)
    }

    fn dependencies(
        &mut self,
        node: &Node,
        positions: &HashMap<u64, u32>,
    ) -> Result<Vec<u32>, Diagnostic> {
        let mut after = Vec::new();
        for id in &node.data_dependencies {
            let fault = || format!("waits for node {id}, which is not in the file");
            after.push(*positions.get(id).ok_or_else(|| self.refuse(node, &fault(), MAKE_AGAIN))?);
        }
        // In PyTorch's traces this is the caller, which for the outermost calls is no node.
        for id in node.control_dependencies.iter().filter(|&&id| id != node.id) {
            if let Some(&position) = positions.get(id) {
                after.push(position);
            } else {
                self.traces
                    .remarks
                    .insert("control dependencies on nodes that a trace lacks are left out");
            }
        }
        after.sort_unstable();
        after.dedup();
        Ok(after)
    }

    fn action(&mut self, node: &Node) -> Result<Action, Diagnostic> {
        if node.microseconds > MOST_MICROSECONDS {
            return Err(self.refuse(node, "takes over a year", MAKE_AGAIN));
        }
        match node.kind {
            chakra::INVALID_NODE | chakra::METADATA_NODE => Ok(Action::NOTHING),
            chakra::COMPUTE_NODE => self.computing(node).map(Action::Compute),
            chakra::SEND_NODE => self.message(node, "comm_src", "comm_dst").map(Action::Send),
            chakra::RECEIVE_NODE => self.message(node, "comm_dst", "comm_src").map(Action::Receive),
            chakra::COLLECTIVE_NODE => self.collective(node),
            chakra::LOAD_NODE | chakra::STORE_NODE => Err(self.refuse(
                node,
                "uses remote memory, which a declaration cannot state",
                "build without `--workload-file`, and run it with a memory file of your own",
            )),
            kind => Err(self.refuse(node, &format!("has the unknown type {kind}"), NOT_A_TRACE)),
        }
    }

    fn number(&self, node: &Node, name: &str) -> Result<u64, Diagnostic> {
        let help =
            "ASTRA-sim needs it as an integer, so add it; Chakra's converter may leave it out";
        let lacking = || self.refuse(node, &format!("has no whole number for `{name}`"), help);
        node.number(name).ok_or_else(lacking)
    }

    fn number_or_zero(&self, node: &Node, name: &str) -> Result<u64, Diagnostic> {
        if node.has(name) { self.number(node, name) } else { Ok(0) }
    }

    fn computing(&self, node: &Node) -> Result<Computing, Diagnostic> {
        let is_on_cpu = self.number_or_zero(node, "is_cpu_op")? != 0;
        Ok(Computing {
            processor: if is_on_cpu { Processor::Cpu } else { Processor::Accelerator },
            microseconds: node.microseconds,
            operations: self.number_or_zero(node, "num_ops")?,
            memory_bytes: self.number_or_zero(node, "tensor_size")?,
        })
    }

    fn bytes(&self, node: &Node) -> Result<u64, Diagnostic> {
        let bytes = self.number(node, "comm_size")?;
        if bytes > limits::COLLECTIVE_BYTES {
            return Err(self.refuse(node, "sends over 1 TiB", MAKE_AGAIN));
        }
        Ok(bytes)
    }

    /// `this_end` and `far_end` are the attributes that name the two ranks.
    fn message(&self, node: &Node, this_end: &str, far_end: &str) -> Result<Message, Diagnostic> {
        if let Some(other) = node.number(this_end).filter(|&rank| rank != u64::from(self.rank())) {
            let help = "name each file by the rank that it was traced on";
            return Err(self.refuse(node, &format!("belongs to rank {other}"), help));
        }
        let peer = self.number(node, far_end)?;
        if peer >= u64::from(self.groups.ranks) || peer == u64::from(self.rank()) {
            let fault = format!("has a message with rank {peer}, which no other trace is of");
            return Err(self.refuse(node, &fault, MAKE_AGAIN));
        }
        let tag = self.number_or_zero(node, "comm_tag")?;
        Ok(Message { peer: peer as u32, bytes: self.bytes(node)?, tag })
    }

    fn collective(&mut self, node: &Node) -> Result<Action, Diagnostic> {
        let comm_type = self.number(node, "comm_type")?;
        if comm_type == chakra::BROADCAST {
            self.traces.remarks.insert("a broadcast takes its traced time, and sends nothing");
            return Ok(Action::wait(Processor::Network, node.microseconds));
        }
        let mut collectives = Collective::SIMULATED.iter().copied();
        let (collective, bytes) = if comm_type == chakra::BARRIER {
            self.traces.remarks.insert("a barrier runs as the smallest all-reduce, as in NCCL");
            (Collective::AllReduce, 1)
        } else if let Some(known) = collectives.find(|&known| chakra::comm_type(known) == comm_type)
        {
            (known, self.bytes(node)?)
        } else {
            let fault = format!("has `comm_type` {comm_type}, on which ASTRA-sim aborts");
            let help = "it has no reduce, gather or scatter; write them as sends and receives";
            return Err(self.refuse(node, &fault, help));
        };
        let name = self.group_name(node)?;
        if name.is_empty() && self.groups.has_subgroups {
            self.traces.remarks.insert("a collective without `pg_name` runs over all the ranks");
        }
        let rank = self.rank();
        let group = || format!("runs in group {}", words::quote(&name));
        match self.groups.members(&name) {
            Some([only]) if *only == rank => Ok(Action::NOTHING),
            Some(members) if members.binary_search(&rank).is_ok() => {
                Ok(Action::Collective { collective, bytes, group: self.groups.number(&name) })
            }
            Some(_) => {
                let fault = format!("{}, which rank {rank} is not in", group());
                Err(self.refuse(node, &fault, "give the groups that were made with these traces"))
            }
            None => {
                let fault = format!("{}, whose ranks are not given", group());
                Err(self.refuse(node, &fault, &format!("list them in {}", self.groups.file)))
            }
        }
    }

    /// Empty for all the ranks.
    fn group_name(&self, node: &Node) -> Result<String, Diagnostic> {
        if let Some(Value::Text(name)) = node.attribute("pg_name")
            && !name.is_empty()
        {
            return Ok(name.clone());
        }
        // The second is what older traces of STAGE have.
        if let Some(number) = node.number("pg_name").or(node.number("comm_group")) {
            return Ok(number.to_string());
        }
        if let Some(Value::Flags(involved)) = node.attribute("involved_dim")
            && involved.values.contains(&false)
        {
            let fault = "runs on some dimensions of a network whose sizes the trace does not give";
            return Err(self.refuse(node, fault, "name its group with `pg_name` instead"));
        }
        Ok(String::new())
    }
}
