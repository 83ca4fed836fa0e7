//! The two layers of a network, the three kinds of link, and a value for each.

use std::ops::Index;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LayerKind {
    Inside,
    Fabric,
}

#[derive(Default)]
pub struct ByLayer<T> {
    pub inside: T,
    pub fabric: T,
}

impl<T> Index<LayerKind> for ByLayer<T> {
    type Output = T;

    fn index(&self, kind: LayerKind) -> &T {
        match kind {
            LayerKind::Inside => &self.inside,
            LayerKind::Fabric => &self.fabric,
        }
    }
}

/// The links of either layer, or a host's PCIe links.
#[derive(Clone, Copy)]
pub enum LinkKind {
    Inside,
    Fabric,
    Host,
}

#[derive(Clone, Copy, Default)]
pub struct ByLink<T> {
    pub inside: T,
    pub fabric: T,
    pub host: T,
}

impl<T> ByLink<T> {
    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> ByLink<U> {
        let Self { inside, fabric, host } = self;
        ByLink { inside: convert(inside), fabric: convert(fabric), host: convert(host) }
    }
}

impl<T> Index<LinkKind> for ByLink<T> {
    type Output = T;

    fn index(&self, kind: LinkKind) -> &T {
        match kind {
            LinkKind::Inside => &self.inside,
            LinkKind::Fabric => &self.fabric,
            LinkKind::Host => &self.host,
        }
    }
}
