//! Draws small clusters of every kind, with mixed hosts and speeds, slots, standby hosts and faults,
//! and works each figure out again from the list of cables alone, by brute force.

#[path = "../support/analytical.rs"]
mod analytical;
mod draft;
mod estimates;
mod figures;
mod floors;
mod growth;
mod help;
// The command-line suite uses the rest of it.
#[allow(dead_code)]
#[path = "../support/link_list.rs"]
mod link_list;
mod network;
mod orders;
mod outputs;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/rows.rs"]
mod rows;

use oorandom::Rand32;

use self::draft::{Draft, Kind};

fn drafts(kind: Kind, usual: u64) -> impl Iterator<Item = Draft> {
    random::seeds(usual).map(move |seed| Draft::random(kind, &mut Rand32::new(seed)))
}

/// How often each thing was met, so that a test cannot pass by drawing nothing of interest.
#[derive(Debug, Default)]
struct Seen(std::collections::BTreeMap<&'static str, u32>);

impl Seen {
    fn note(&mut self, what: &'static str, is_met: bool) {
        *self.0.entry(what).or_default() += u32::from(is_met);
    }

    fn assert_several(&self, things: &[&str]) {
        println!("{self:?}");
        things.iter().for_each(|thing| assert!(self.0.get(thing) >= Some(&3), "{thing}: {self:?}"));
    }
}

fn check_all(kind: Kind, draws: u64, must_see: &[&str]) {
    let mut seen = Seen::default();
    for (nth, draft) in drafts(kind, draws).enumerate() {
        println!("{draft}");
        match draft.compile() {
            Ok(design) => {
                figures::check(&draft, &design, &mut seen);
                growth::check(&draft, &design, &mut seen);
                if nth % 3 == 0 {
                    outputs::check(&design, &mut seen);
                }
            }
            Err(report) => help::check(&draft, &report, &mut seen),
        }
    }
    seen.assert_several(&["faults", "odd hosts", "exact bisection"]);
    seen.assert_several(must_see);
}

#[test]
fn clos_fabrics() {
    let figures = ["mixed rates", "packed ports", "standby", "slots", "cut off", "no diameter"];
    let growth = ["headroom", "resizing moves cables"];
    let help = ["down=", "holds at most", "uplinks", "spare=", "would fit"];
    let more = ["peer links", "extra links", "link list"];
    check_all(Kind::Clos, 900, &[&figures[..], &growth, &help, &more].concat());
}

#[test]
fn pods() {
    let things = [
        "clos",
        "dragonfly",
        "uneven",
        "mixed rates above pods",
        "headroom",
        "count=",
        "fewer pods",
        "link list",
    ];
    check_all(Kind::Pods, 400, &things);
}

#[test]
fn hyperx_and_slim_fly() {
    check_all(
        Kind::Direct,
        300,
        &["hyperx", "slimfly", "packed ports", "headroom", "down=", "link list"],
    );
}

#[test]
fn dragonflies() {
    let things = ["mixed rates", "packed ports", "slots", "cut off", "headroom", "holds at most"];
    check_all(Kind::Dragonfly, 300, &things);
}

#[test]
fn tori_meshes_and_rings() {
    check_all(Kind::Grid, 150, &[]);
}

#[test]
fn explicit_graphs() {
    check_all(
        Kind::Graph,
        400,
        &["packed ports", "standby", "cut off", "forwarding", "link by name"],
    );
}
