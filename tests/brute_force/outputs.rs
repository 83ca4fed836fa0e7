//! Every output is written or refused, and the link list holds exactly the cables.

use std::collections::BTreeMap;

use topoc::{Design, DeviceId, DeviceRole};

use crate::Seen;
use crate::link_list::LinkList;

const OUTPUTS: [&str; 8] = [
    "simai",
    "astra-analytical",
    "infragraph",
    "report",
    "slurm-topology",
    "kueue",
    "cables",
    "dot",
];

pub fn check(design: &Design, seen: &mut Seen) {
    for output in OUTPUTS {
        if let Err(refusal) = design.emit(output, &[], &mut Vec::new()) {
            assert!(refusal.codes().any(|code| code == "emit::unsupported"), "{output}: {refusal}");
        }
    }
    let (topology, mut file) = (design.topology("f").unwrap(), Vec::new());
    let notes = design.emit("astra-ns3", &[], &mut file).unwrap().to_string();
    let list = LinkList::ns3(std::str::from_utf8(&file).unwrap());
    assert!(list.is_routable());
    if notes.contains("forwarding switch") {
        return;
    }
    let mut rates = BTreeMap::<_, u64>::new();
    for cable in
        topology.cables().filter(|cable| topology.role(cable.ends[0].device) != DeviceRole::Standby)
    {
        let ([from, to], sharers) =
            (cable.ends.map(|end| end.device.index()), cable.sharers as usize);
        for (rate, sharer) in
            topology.rate_after_faults(&cable).into_iter().cycle().zip(from..from + sharers)
        {
            *rates.entry((sharer, to)).or_default() +=
                rate.bits_per_second() as u64 / sharers as u64;
        }
    }
    // Added hops come after the devices, in rounds of one for each endpoint.
    let is_active = |device: &DeviceId| topology.role(*device) != DeviceRole::Standby;
    let devices: Vec<_> = topology.devices().filter(is_active).collect();
    let device_of =
        |id: usize| id.checked_sub(devices.len()).map_or(id, |added| added % list.endpoints);
    let mut written = BTreeMap::new();
    for (&(a, b), &(rate, _)) in &list.links {
        let (from, to) = (device_of(a).min(device_of(b)), device_of(a).max(device_of(b)));
        if topology.role(devices[to]) == DeviceRole::Switch {
            written.insert((from, to), rate);
        }
    }
    assert_eq!(written, rates);
    seen.note("link list", true);
}
