//! `topoc sweep`.

use serde_json::{Value, json};

use crate::support::{Sandbox, rows};

const FILE: &str = r#"
    param hosts 8
    param down 4
    param model "small"
    param speed "100Gbps"
    param taper "1:1"
    switch small ports=8 speed="400G" cost=10 power="100W"
    switch large ports=16 speed="400G" cost=50 power="120W"
    switch unpriced ports=16 speed="400G" power="1W"
    cable speed=speed cost=1 power="0W"
    system box cost=0 power="0W" { nics count=1 speed=speed; }
    cluster c {
        hosts box count=hosts
        fabric f clos { tier leaf switch="${model}" down=down oversubscription=taper; tier spine switch="${model}"; }
    }
"#;

fn sweep(arguments: &str) -> Vec<Value> {
    let result = Sandbox::with(FILE).topoc(&format!("sweep {arguments} --format json")).ok().json();
    assert_eq!(result["schema"], 1);
    result["rows"].as_array().unwrap().clone()
}

#[test]
fn rows_come_best_first_and_refused_ones_say_why() {
    let rows = sweep("--vary model=small,large --vary hosts=16..48:16 --minimize f.switches");
    // Leaves of four hosts, whose four uplinks each go to 1, 2 or 4 spines.
    let expected = [
        ("large", 16, 4 + 1),
        ("small", 16, 4 + 2),
        ("large", 32, 8 + 2),
        ("small", 32, 8 + 4),
        ("large", 48, 12 + 4),
    ];
    for (row, (model, hosts, switches)) in rows.iter().zip(expected) {
        assert_eq!(row["parameters"], json!({"model": model, "hosts": hosts}));
        assert_eq!((&row["ok"], &row["values"]["f.switches"]), (&json!(true), &json!(switches)));
    }
    assert_eq!(
        (rows.len(), &rows[5]["ok"], &rows[5]["code"]),
        (6, &json!(false), &json!("capacity::ports"))
    );
    assert_eq!(rows[5]["message"], "each spine switch needs 12 ports, but small has 8");
}

#[test]
fn the_front_is_the_rows_that_no_other_beats() {
    for minimized in [&["f.cost", "f.power"][..], &["f.cost", "f.power", "-f.spine.links"]] {
        let flags: String =
            minimized.iter().map(|column| format!(" --minimize {column}")).collect();
        let rows = sweep(&format!(
            "--set hosts=24 --vary model=small,large --vary down=2..12 --vary taper=1:1..3:1{flags}"
        ));
        let built = Vec::from_iter(rows.iter().filter(|row| row["ok"] == true));
        let point = |row: &Value| {
            Vec::from_iter(minimized.iter().map(|&column| row["values"][column].as_f64().unwrap()))
        };
        for row in &built {
            let beats = |other: &&Value| {
                point(other) != point(row)
                    && point(other).iter().zip(point(row)).all(|(a, b)| *a <= b)
            };
            assert_eq!(row["pareto"], !built.iter().any(beats), "{row}");
        }
        let front = built.iter().take_while(|row| row["pareto"] == true).count();
        assert!(
            front > 1
                && front < built.len()
                && built[front..].iter().all(|row| row["pareto"] == false)
        );
    }
}

#[test]
fn ranges_step_multiply_and_keep_their_units() {
    let values = |name: &str, text: &str| {
        Value::from_iter(
            sweep(&format!("--vary {name}={text}"))
                .iter()
                .map(|row| row["parameters"][name].clone()),
        )
    };
    assert_eq!(values("hosts", "2..20:x2,3,8,min(5,9)"), json!([2, 4, 8, 16, 3, 5]));
    assert_eq!(values("speed", "100G..400Gbps:x2"), json!(["100Gbps", "200Gbps", "400Gbps"]));
    assert_eq!(values("taper", "1:1..2:1:0.5"), json!(["1:1", "1.5:1", "2:1"]));
}

#[test]
fn a_design_is_not_cheaper_for_lacking_a_price() {
    let rows = sweep("--vary model=unpriced,large --minimize cluster.cost");
    assert_eq!(rows[0]["parameters"]["model"], "large");
    assert_eq!(
        (&rows[1]["pareto"], &rows[1]["remarks"][0]["code"]),
        (&json!(false), &json!("require::unpriced"))
    );
}

#[test]
fn csv_has_plain_numbers_and_the_plot_names_the_front() {
    let sandbox = Sandbox::with(FILE);
    let run = sandbox.topoc("sweep --vary model=small,large,none --minimize f.cost --minimize f.power --format csv --plot p.svg").ok();
    let rows = rows::read(run.stdout.as_bytes());
    let cells = |row: usize| {
        ["model", "f.cost", "f.power", "ok", "code"].map(|column| rows[row][column].as_str())
    };
    // Three switches and sixteen cables.
    assert_eq!(cells(0), ["small", "46", "300", "true", ""]);
    assert_eq!(cells(2), ["none", "", "", "false", "name::undefined"]);
    assert!(sandbox.read("p.svg").contains(">model=small</text>"));
    sandbox.topoc("sweep --vary hosts=4,8 --plot cluster.kdl").exits(2).says("written as SVG");
    assert_eq!(sandbox.read("cluster.kdl"), FILE);
}

#[test]
fn a_slip_is_an_error_and_no_empty_table() {
    let sandbox = Sandbox::with(FILE);
    for (arguments, message) in [
        ("--vary host=1,2", "did you mean `hosts`"),
        ("--vary hosts=1,two", "`hosts` is a number, and `two` is not"),
        ("--vary hosts=1,,2", "empty value"),
        ("--vary hosts=8..4", "ends below its start"),
        ("--vary hosts=1..8:0", "does not rise"),
        ("--vary hosts=0..8:x2", "does not rise"),
        ("--vary speed=100G..400G", "needs a step"),
        ("--vary hosts=1 --vary hosts=2", "given twice"),
        ("--vary hosts=1 --set hosts=2", "given twice"),
        ("--vary hosts=8 --column f.swiches", "did you mean `f.switches`"),
        ("--vary hosts=8 --minimize f.switches>2", "is a boolean"),
        ("--vary hosts=1..1000000000000", "the limit is 100000"),
        ("--vary hosts=1..1000 --vary down=1..101", "101000 points"),
    ] {
        assert_eq!(sandbox.topoc(&format!("sweep {arguments}")).exits(2).says(message).stdout, "");
    }
    sandbox
        .topoc("sweep --vary hosts=1000,2000")
        .exits(1)
        .prints("2 refused")
        .says("error[capacity::ports]");
    Sandbox::with("cluster {").topoc("sweep --vary hosts=1").exits(1).says("error[syntax::");
}
