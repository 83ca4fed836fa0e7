//! What is known of a network before any rules are fitted to it.

use super::blocks::Forest;
use super::facts::Facts;
use super::kinds::{self, Kinds};
use crate::observe::cabling::Network;

pub struct Fitter<'a> {
    pub network: &'a Network,
    pub facts: &'a Facts,
    pub forest: Forest,
    pub kinds: Kinds,
}

impl<'a> Fitter<'a> {
    pub fn new(network: &'a Network, facts: &'a Facts) -> Self {
        let forest = Forest::new(network);
        Self { network, facts, kinds: kinds::sort_hosts(network, facts, &forest), forest }
    }
}
