//! The rules of each kind of fabric.

use std::sync::Arc;

use super::{LinkQuality, SwitchModel};
use crate::diagnostic::{Span, Spanned};
use crate::units::{Oversubscription, Rate};

#[derive(Debug)]
pub struct Fabric {
    pub name: String,
    pub span: Span,
    /// The group of NICs that it cables.
    pub nics: Option<Spanned<String>>,
    pub rules: Rules,
}

#[derive(Debug)]
pub enum Rules {
    Clos(Clos),
}

#[derive(Clone, Debug)]
pub struct Clos {
    pub rails: Spanned<u32>,
    pub planes: Spanned<u32>,
    pub planes_by: PlanesBy,
    /// From the hosts upward; never empty.
    pub tiers: Vec<Tier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanesBy {
    Port,
    Nic,
}

/// What is `None` is sized or takes its default.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    pub span: Span,
    pub switch: Option<Arc<SwitchModel>>,
    pub down: Option<Spanned<u32>>,
    pub spare: Option<Spanned<u32>>,
    pub group: Option<Spanned<u32>>,
    pub count: Option<Spanned<u32>>,
    pub stripes: Option<Spanned<u32>>,
    pub links: Option<Spanned<u32>>,
    pub uplinks: Option<Spanned<u32>>,
    pub oversubscription: Option<Spanned<Oversubscription>>,
    pub speed: Option<Spanned<Rate>>,
    pub quality: LinkQuality,
}
