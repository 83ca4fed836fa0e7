//! What is known of a site before any rules are fitted to it.

use super::blocks::Forest;
use super::kinds::{self, Kinds};
use super::numbering::Numbering;
use super::site::Site;

pub struct Fitter<'a> {
    pub site: &'a Site<'a>,
    pub forest: &'a Forest,
    pub kinds: Kinds,
    pub numbering: Numbering<'a>,
}

impl<'a> Fitter<'a> {
    pub fn new(site: &'a Site<'a>, forest: &'a Forest) -> Self {
        let numbering = Numbering::new(site.hosts.iter().map(|host| host.name.as_str()));
        Self { site, forest, kinds: kinds::sort_hosts(site, forest), numbering }
    }
}
