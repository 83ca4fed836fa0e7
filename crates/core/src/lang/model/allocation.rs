//! Which ranks of a cluster a job has, and in which order.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
use crate::units::{Hostlist, worded};

worded! {
    /// How the hosts of a job are put in order.
    #[non_exhaustive]
    pub enum Order {
        /// As the hosts are written.
        Listed = "listed",
        /// At random, with the hosts of a scale-up domain together.
        Shuffled = "shuffled",
        /// With near hosts together.
        Fabric = "fabric",
    }
}

/// Each field narrows what the one before it leaves. The default is every rank, by its id.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// The workload that states it. `None` where a request has changed it.
    pub span: Option<Span>,
    pub hosts: Option<Arc<[String]>>,
    pub per_domain: Option<u32>,
    pub ranks: Option<u32>,
    pub order: Option<Order>,
}

impl Allocation {
    /// Whether the job is the first so many endpoints.
    pub fn is_plain(&self) -> bool {
        self.hosts.is_none() && self.per_domain.is_none() && self.order() == Order::Listed
    }

    pub fn order(&self) -> Order {
        self.order.unwrap_or(Order::Listed)
    }

    /// With each field that `stated` has in the place of this one's.
    pub fn overridden_by(&self, stated: Self) -> Self {
        Self {
            span: if stated.is_plain() && stated.ranks.is_none() { self.span } else { None },
            hosts: stated.hosts.or_else(|| self.hosts.clone()),
            per_domain: stated.per_domain.or(self.per_domain),
            ranks: stated.ranks.or(self.ranks),
            order: stated.order.or(self.order),
        }
    }
}

/// The names of a hostlist, or of several with one to a line, as `topoc order` prints them.
pub fn host_names(text: &str) -> Result<Arc<[String]>, Diagnostic> {
    let mut names = Vec::new();
    for line in text.trim().split('\n') {
        let list = Hostlist::parse(line)?;
        if names.len() + list.len() as usize > limits::LISTED as usize {
            let error = Diagnostic::error("limit::count", "the job lists too many hosts");
            return Err(error.help(format!("the limit is {}", limits::LISTED)));
        }
        names.extend(list.iter());
    }
    Ok(names.into())
}
