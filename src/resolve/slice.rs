//! `hosts SYSTEM slice=SHAPE`: the hosts of one slice, and the torus that joins their chips.

use std::sync::Arc;

use super::reader::Reader;
use super::{offering, shapes};
use crate::diagnostic::{Diagnostic, Spanned};
use crate::model::{Accelerators, Layout, Locality, System, Torus};
use crate::units::Shape;

pub struct SliceOfHosts {
    /// A slice on a smaller machine has its own system.
    pub system: Arc<System>,
    pub hosts: Spanned<u32>,
    pub torus: Torus,
}

pub fn read(reader: Reader, system: &Arc<System>) -> Option<SliceOfHosts> {
    let shape: Spanned<Shape> = reader.get("slice")?;
    let offered = system.offering.slices.as_ref();
    let slices = offered.map_or(&[][..], |offered| &offered.slices);
    let found = slices.iter().find(|slice| slice.shape.as_ref() == Some(&shape.value));
    let (Some(offered), Some(slice), Some(accelerators)) = (offered, found, &system.accelerators)
    else {
        let error = || offering::unknown_shape(&shape.value, slices);
        reader.scope.sink().report_lazily(shape.span, error);
        return None;
    };
    let Some(speed) = offered.speed else {
        let error =
            Diagnostic::error("schema::missing", "a slice's links need a rate").at(shape.span);
        return reader.fail(
            error.label(offered.span, "has no `speed=`").help("add it, such as speed=\"90GB/s\""),
        );
    };
    let smaller = || {
        let (model, count) = (accelerators.model.clone(), slice.span.holding(slice.chips_per_host));
        Arc::new(System {
            name: system.name.clone(),
            span: system.span,
            accelerators: Some(Accelerators { model, count, locality: Locality::default() }),
            scale_up: None,
            nics: Vec::new(),
            layout: Layout::default(),
            offering: system.offering.clone(),
            price: Default::default(),
        })
    };
    Some(SliceOfHosts {
        system: if slice.chips_per_host == accelerators.count.value {
            system.clone()
        } else {
            smaller()
        },
        hosts: shape.span.holding(slice.hosts),
        torus: Torus {
            kind: "torus",
            host_shape: shapes::host_box(&shape.value, slice.chips_per_host),
            shape: Some(shape),
            wrap: offered.wrap.clone(),
            speed,
            links: 1,
            quality: offered.quality,
        },
    })
}
