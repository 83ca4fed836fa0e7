//! The nested groups of hosts that a fabric suggests, from which the tree view is made.

use super::Endpoint;

#[derive(Default)]
pub struct Hierarchy<'a> {
    /// Widest first, without the whole cluster.
    pub levels: Vec<Grouping<'a>>,
    /// Whether the levels go on past single hosts, and so must stop once each group is one.
    pub ends_at_hosts: bool,
    /// What the graph has and these groups do not show.
    pub omissions: Vec<String>,
}

impl Hierarchy<'_> {
    /// The omission of a tree that has one root above separate networks.
    pub const PODS_APART: &'static str = "nothing in this fabric joins the pods";
}

/// Within a group of the level above, equal labels mean one group.
pub struct Grouping<'a> {
    pub name: String,
    /// Takes a host's first endpoint.
    pub of_host: Box<dyn Fn(&Endpoint) -> u32 + 'a>,
    /// Takes a switch's number. `None` for one that serves several groups.
    pub of_switch: Box<dyn Fn(u32) -> Option<u32> + 'a>,
}

impl<'a> Grouping<'a> {
    pub fn new(
        name: &str,
        of_host: impl Fn(&Endpoint) -> u32 + 'a,
        of_switch: impl Fn(u32) -> Option<u32> + 'a,
    ) -> Self {
        Self { name: name.to_owned(), of_host: Box::new(of_host), of_switch: Box::new(of_switch) }
    }
}
