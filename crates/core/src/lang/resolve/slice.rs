//! `hosts SYSTEM slice=SHAPE`: the hosts of one slice, and the torus that joins their chips.

use std::sync::Arc;

use super::reader::Reader;
use super::{offering, shapes};
use crate::diagnostic::Spanned;
use crate::model::{Accelerators, Locality, Nics, System, Torus};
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
        return reader.fail_lazily(shape.span, || offering::unknown_shape(&shape.value, slices));
    };
    let Some(speed) = offered.speed else {
        let error = shape.span.error("schema::missing", "a slice's links need a rate");
        return reader.fail(
            error.label(offered.span, "has no `speed=`").help("add it, such as speed=\"90GB/s\""),
        );
    };
    let smaller = || {
        let (model, count) = (accelerators.model.clone(), slice.span.holding(slice.chips_per_host));
        // The layout is the larger machine's, so of where its NICs sit only their names carry over.
        let nics = system.nics.iter().map(|nics| Nics {
            group: nics.group.clone(),
            pci_ids: nics.pci_ids.clone(),
            locality: Locality { names: nics.locality.names.clone(), ..Locality::default() },
            ..*nics
        });
        let locality = Locality::default();
        Arc::new(System {
            accelerators: Some(Accelerators { model, count, partitions: None, locality }),
            nics: nics.collect(),
            offering: system.offering.clone(),
            ..System::bare(&system.name, system.span)
        })
    };
    let is_full_size = slice.chips_per_host == accelerators.count.value;
    Some(SliceOfHosts {
        system: if is_full_size { system.clone() } else { smaller() },
        hosts: shape.span.holding(slice.hosts),
        torus: Torus {
            kind: "torus",
            host_shape: shapes::host_box(&shape.value, slice.chips_per_host),
            shape: Some(shape),
            wrap: offered.wrap.clone(),
            twist: super::torus::twist(reader),
            speed,
            links: 1,
            quality: offered.quality,
        },
    })
}
