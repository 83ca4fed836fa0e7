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
        match design.build(&[output], &[]) {
            Ok(build) => assert!(!build.files()[0].to_bytes().is_empty(), "{output}"),
            Err(refusal) => {
                assert!(
                    refusal.codes().any(|code| code == "emit::unsupported"),
                    "{output}: {refusal}"
                );
            }
        }
    }
    let (topology, build) =
        (design.topology("f").unwrap(), design.build(&["astra-ns3"], &[]).unwrap());
    let (file, notes) = (build.files()[0].to_bytes(), build.notes().to_string());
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
    let is_active = |device: &DeviceId| topology.role(*device) != DeviceRole::Standby;
    let devices: Vec<_> = topology.devices().filter(is_active).collect();
    let mut written = list.rates_among(devices.len());
    written.retain(|&(_, to), _| topology.role(devices[to]) == DeviceRole::Switch);
    assert_eq!(written, rates);
    seen.note("link list", true);
}
