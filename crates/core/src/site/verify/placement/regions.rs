//! Which region of cores each device is next to.

use super::Scene;
use crate::model::Level;
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding};
use crate::verify::hardware::inventory::Group;

/// The region of a device. Only the declaration knows its L3 region; the host tells the others.
fn region(scene: &Scene, group: &Group, slot: u32, level: Level) -> Option<u32> {
    if level == Level::L3 {
        return match &scene.system.layout.cpu {
            Some(cpu) => cpu.region_of(group.locality, slot, level),
            None => Some(group.locality.l3.as_ref()?.value[slot as usize]),
        };
    }
    let device = group.slots[slot as usize]?.device;
    if level == Level::Numa {
        return device.numa.only();
    }
    let is_near = |numa: Option<u32>| numa.is_some_and(|numa| device.numa.contains(numa));
    let near = scene.hardware.cores.iter().filter(|core| is_near(core.numa));
    near.map(|core| core.region(level)).collect::<Option<IdSet>>()?.only()
}

/// `None` unless the region of every device and core is known.
pub fn regions(scene: &Scene, group: &Group, level: Level) -> Option<Vec<u32>> {
    scene.hardware.cores.iter().try_for_each(|core| core.region(level).map(drop))?;
    (0..group.count.value).map(|slot| region(scene, group, slot, level)).collect()
}

pub fn unknown(check: Code, group: &Group, level: Level) -> Finding {
    let message = format!("the {} of each {} is not known", level.noun(), group.noun);
    Finding::unknown(check, message)
        .help("identify the devices with `pci=`; if the firmware gives none, widen `near=`")
}
