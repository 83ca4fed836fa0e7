//! `topoc lsp`. In a text here, `|` is the cursor.

use oorandom::Rand32;
use serde_json::{Value, json};

use crate::support::damage::{corpus, damaged};
use crate::support::editor::{Editor, uri};
use crate::support::random::draws;
use crate::support::{Sandbox, TOPOC};

const POD: &str = r#"use "std/nvidia"
use "std/switches"
use "./site parts.kdl" ports=32
param nodes 128
let units "nodes / 32"
cluster pod {
    hosts dgx-h100 count=nodes
    fabric compute clos {
        rails 8
        tier leaf switch=qm9700 down=32
        tier spine switch=qm9700
    }
}
"#;
const PARTS: &str = "// The site's own.\nparam ports 64\nparam label \"a\"\nswitch ours ports=ports speed=\"400G\"\n";

struct Session {
    sandbox: Sandbox,
    editor: Editor,
    file: String,
}

impl Session {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("site parts.kdl", PARTS);
        Self { file: uri(&sandbox.path("cluster.kdl")), editor: Editor::start(TOPOC), sandbox }
    }

    fn write(&mut self, text: &str) -> Vec<Value> {
        self.editor.write(&self.file, text)
    }

    /// Asks about `POD`, with `old` replaced by a text that has the cursor.
    fn ask(&mut self, method: &str, old: &str, new: &str) -> Value {
        assert!(POD.contains(old), "{old}");
        let text = POD.replacen(old, new, 1);
        let before = text.split('|').next().unwrap();
        let line = before.rsplit('\n').next().unwrap();
        let position =
            json!({"line": before.matches('\n').count(), "character": line.encode_utf16().count()});
        self.write(&text.replacen('|', "", 1));
        self.editor.ask(
            &format!("textDocument/{method}"),
            json!({"textDocument": {"uri": self.file}, "position": position}),
        )
    }

    fn offered(&mut self, old: &str, new: &str) -> Vec<String> {
        let items = self.ask("completion", old, new);
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|completion| completion["textEdit"]["newText"].as_str().unwrap().to_owned())
            .collect()
    }

    fn hints(&mut self) -> Vec<(u64, String)> {
        let range =
            json!({"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}});
        let hints = self.editor.ask(
            "textDocument/inlayHint",
            json!({"textDocument": {"uri": self.file}, "range": range}),
        );
        let hint = |hint: &Value| {
            (hint["position"]["line"].as_u64().unwrap(), hint["label"].as_str().unwrap().to_owned())
        };
        hints.as_array().unwrap().iter().map(hint).collect()
    }
}

#[test]
fn diagnostics_follow_the_text_with_columns_in_utf_16() {
    let mut session = Session::new();
    assert_eq!(session.write(POD), [Value::Null; 0]);
    let found =
        session.write(&POD.replace("        rails 8", "/* 𝄞é */ rials 8").replace('\n', "\r\n"));
    assert_eq!(found[0]["code"], "schema::unknown-node");
    assert_eq!(
        found[0]["range"],
        json!({"start": {"line": 8, "character": 10}, "end": {"line": 8, "character": 15}})
    );
    assert!(found[0]["message"].as_str().unwrap().ends_with("help: did you mean `rails`?"));

    let found = session.write(&POD.replace("nodes 128", "nodes 300"));
    assert_eq!(
        (&found[0]["code"], &found[0]["range"]["start"]["line"]),
        (&json!("capacity::ports"), &json!(10))
    );
    let model = found[0]["relatedInformation"][0]["location"]["uri"].as_str().unwrap();
    assert!(std::fs::read_to_string(&model["file://".len()..]).unwrap().contains("switch qm9700"));
    assert_eq!(session.editor.stop(), Some(0));
}

#[test]
fn an_unsaved_error_in_a_used_file_shows_on_the_use() {
    let mut session = Session::new();
    session.write(POD);
    let parts = uri(&session.sandbox.path("site parts.kdl"));
    assert_eq!(
        session.editor.write(&parts, &PARTS.replace("speed", "sped"))[0]["range"]["start"]["line"],
        3
    );
    let found = &session.editor.published(&session.file)["diagnostics"][0];
    assert_eq!(found["range"]["start"], json!({"line": 2, "character": 4}));
    assert!(
        found["message"]
            .as_str()
            .unwrap()
            .contains("site parts.kdl:4: `switch` has no property `sped`"),
        "{found}"
    );
    session.editor.tell("textDocument/didClose", json!({"textDocument": {"uri": parts}}));
    assert_eq!(session.editor.published(&parts)["diagnostics"], json!([]));
    assert_eq!(
        session.editor.published(&session.file)["diagnostics"],
        json!([]),
        "the saved file is sound"
    );
}

#[test]
fn it_offers_the_nodes_properties_and_names_that_fit() {
    let mut session = Session::new();
    session.write(POD);
    assert_eq!(
        session.offered("rails 8", "|"),
        ["rails", "planes", "tier", "switches", "link", "loop"]
    );
    assert_eq!(session.offered("rails 8", "planes 2 by=|"), ["port", "nic"]);
    assert_eq!(session.offered("down=32", "down=\"2 * u|\""), ["nodes", "units"]);
    assert_eq!(session.offered("switch=qm9700", "switch=\"${|}\""), ["nodes", "units"]);
    assert_eq!(session.offered("ports=32", "ports=32 |"), ["label=", "when="]);
    assert_eq!(session.offered("rails 8", "rails 8 // tier |"), [""; 0]);
    for (old, new, has, lacks) in [
        ("down=32", "down=32 |", "oversubscription=", "down="),
        ("down=32", "\\\n  sp|", "spare=", "tier"),
        ("switch=qm9700", "switch=|", "ours", "dgx-h100"),
        ("switch=qm9700", "switch=q|", "q3400", "nodes"),
        ("dgx-h100 count=nodes", "|", "dgx-b200", "count="),
        ("count=nodes", "count=nodes standby=|", "#true", "dgx-b200"),
        ("compute clos", "compute |", "dragonfly", "latency="),
        ("\"std/nvidia\"", "\"std/|", "std/amd", "nodes"),
        ("\"std/nvidia\"", "|", "\"std/amd\"", "std/amd"),
        ("param nodes 128", "price switch |", "qm9700", "dgx-h100"),
        ("param nodes 128", "emit sim|", "simai", "tier"),
        ("param nodes 128", "emit netbox |", "site=", "simai"),
        ("let units", "require \"compute.|\"\nlet units", "compute.spine.switches", "dgx-h100"),
    ] {
        let offered = session.offered(old, new);
        assert!(
            offered.iter().any(|word| word == has) && !offered.iter().any(|word| word == lacks),
            "{new}: {offered:?}"
        );
    }
}

#[test]
fn it_keeps_working_while_a_brace_is_open() {
    let mut session = Session::new();
    let open = "system box {\n    nics count=1 |\n\ncluster pod {";
    assert!(session.offered("cluster pod {", open).contains(&"speed=".to_owned()));
    assert!(
        session
            .offered("cluster pod {", "system box {\n    |\ncluster pod {")
            .contains(&"scale-up".to_owned())
    );
    // By its indentation, the cluster is no child of the system.
    let later = "system box {\ncluster pod {\n    hosts b|";
    assert!(session.offered("cluster pod {", later).contains(&"box".to_owned()));
    let hover = session.ask(
        "hover",
        "        tier spine switch=qm9700\n    }\n}\n",
        "        tier spine str|ipes=2\n",
    );
    assert!(hover["contents"]["value"].as_str().unwrap().contains("links only to stripe"));
    let found = session.write("cluster pod {\n    fabric f clos {\n}\n");
    assert_eq!((found.len(), &found[0]["code"]), (1, &json!("syntax::structure")));
}

#[test]
fn hover_gives_the_meaning_the_unit_and_the_default() {
    let mut session = Session::new();
    for (old, new, said) in [
        (
            "down=32",
            "spa|re=2",
            "**spare=**: Further down ports, which standby hosts take.\n\n- Takes: a whole number\n- If left out: 0\n",
        ),
        ("compute clos", "compute clos la|tency=\"1us\"", "a time, as `\"500ns\"`"),
        ("down=32", "do|wn = 32", "the host links of a leaf"),
        ("param nodes 128", "slip\nparam no|des 64", "// in "),
        ("rails 8", "rai|ls 8", "    rails 8"),
        ("switch=qm9700", "switch=qm97|00", "switch qm9700 ports=64"),
        ("down=32", "down=\"8 * uni|ts\"", "// is 4"),
        ("site parts", "site| parts", "    // The site's own.\n    param ports 64"),
    ] {
        let hover = session.ask("hover", old, new);
        assert!(
            hover["contents"]["value"].as_str().is_some_and(|contents| contents.contains(said)),
            "{new}: {hover}"
        );
    }
}

#[test]
fn a_name_leads_to_its_definition() {
    let mut session = Session::new();
    let (file, parts) = (
        session.file.clone(),
        uri(&session.sandbox.path("site parts.kdl").canonicalize().unwrap()),
    );
    for (old, new, in_file, line) in [
        ("count=nodes", "count=no|des", &file, 3),
        ("\"nodes / 32\"", "\"32-|nodes\"", &file, 3),
        ("switch=qm9700", "switch=ou|rs", &parts, 3),
        ("ports=32", "po|rts=32", &parts, 1),
        ("site parts", "site| parts", &parts, 0),
        ("param nodes", "use \"./site parts.kdl\" po|rts=8 when=#false\nparam nodes", &parts, 1),
        // The user's own hides the preset's.
        (
            "cluster pod {\n    hosts dgx-h100",
            "system dgx-h100\ncluster pod {\n    hosts dgx|-h100",
            &file,
            5,
        ),
    ] {
        let found = session.ask("definition", old, new);
        assert_eq!(
            (&found[0]["uri"], &found[0]["range"]["start"]["line"], &found[1]),
            (&json!(in_file), &json!(line), &Value::Null),
            "{new}"
        );
    }
    let found = session.ask("definition", "dgx-h100", "dgx-|h100")[0].take();
    let preset =
        std::fs::read_to_string(&found["uri"].as_str().unwrap()["file://".len()..]).unwrap();
    let line = preset.lines().nth(found["range"]["start"]["line"].as_u64().unwrap() as usize);
    assert!(line.unwrap().starts_with("system dgx-h100"));
}

#[test]
fn a_name_leads_to_each_definition_that_a_condition_may_keep() {
    let mut session = Session::new();
    session.sandbox.write("own.kdl", "system dgx-h100");
    let mut files_of = |before: &str, name: &str| {
        let new = format!("{before}\ncluster pod {{\n    hosts |{name}");
        let found = session.ask("definition", "cluster pod {\n    hosts dgx-h100", &new);
        let file = |location: &Value| {
            location["uri"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
        };
        Vec::from_iter(found.as_array().unwrap().iter().map(file))
    };
    let pair = "system box when=\"nodes < 9\"\nsystem box when=\"nodes >= 9\"";
    assert_eq!(files_of(pair, "box"), ["cluster.kdl", "cluster.kdl"]);
    assert_eq!(files_of("system dgx-h100 when=#false", "dgx-h100"), ["cluster.kdl", "nvidia.kdl"]);
    let maybe = "use \"./own.kdl\" when=#false";
    assert_eq!(files_of(maybe, "dgx-h100"), ["own.kdl", "nvidia.kdl"]);
    assert_eq!(files_of(&format!("{maybe}\nuse \"./own.kdl\""), "dgx-h100"), ["own.kdl"]);

    let hiding = "system dgx-h100 extends=dgx-|h100\ncluster pod";
    let found = session.ask("definition", "cluster pod", hiding);
    assert!(found[0]["uri"].as_str().unwrap().ends_with("/nvidia.kdl"), "{found}");

    let hover = session.ask("hover", "cluster pod", &format!("{pair}\nsystem b extends=b|ox"));
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(pair.lines().all(|line| text.contains(line)), "{text}");
}

#[test]
fn hints_say_what_was_sized_and_formatting_is_that_of_fmt() {
    let mut session = Session::new();
    session.write(&POD.replace("rails 8", "rails   8"));
    // NVIDIA's SuperPOD of 128 nodes.
    let expected =
        [(4, "= 4"), (9, "32 switches, 64 of 64 ports"), (10, "16 switches, 64 of 64 ports")];
    assert_eq!(session.hints(), expected.map(|(line, text)| (line, text.to_owned())));
    let asked = json!({"textDocument": {"uri": session.file}, "options": {"tabSize": 2, "insertSpaces": false}});
    assert_eq!(session.editor.ask("textDocument/formatting", asked.clone())[0]["newText"], POD);
    session.write(&POD.replace("rails 8", "rails {"));
    assert_eq!(
        (session.hints(), session.editor.ask("textDocument/formatting", asked)),
        (Vec::new(), Value::Null)
    );

    session.write(&crate::support::example("two-generations"));
    let tiers = crate::support::example("two-generations").matches(" tier ").count();
    assert_eq!(
        session.hints().iter().filter(|(_, label)| label.contains("switches")).count(),
        tiers
    );
}

#[test]
fn no_damaged_file_and_no_place_in_it_stops_the_server() {
    let (mut session, random) = (Session::new(), &mut Rand32::new(3));
    for (_, text) in corpus().iter().flat_map(|file| std::iter::repeat_n(file, draws(2))) {
        let text = damaged(text, random);
        session.write(&text);
        session.hints();
        for method in ["completion", "hover", "definition"].repeat(3) {
            let position = json!({"line": random.rand_range(0..text.lines().count() as u32 + 2), "character": random.rand_range(0..50)});
            let asked = json!({"textDocument": {"uri": session.file}, "position": position});
            assert!(
                !session.editor.ask(&format!("textDocument/{method}"), asked).is_number(),
                "{text}"
            );
        }
    }
    assert_eq!(session.editor.ask("textDocument/hover", json!({})), -32602);
    assert_eq!(session.editor.ask("textDocument/rename", json!({})), -32601);
    assert_eq!(session.editor.stop(), Some(0));
}

#[test]
fn after_shutdown_a_request_is_refused_and_exit_succeeds() {
    let mut editor = Editor::start(TOPOC);
    editor.ask("shutdown", Value::Null);
    editor.tell("textDocument/didSave", json!({}));
    assert_eq!(editor.ask("textDocument/hover", json!({})), -32600);
    assert_eq!(editor.stop(), Some(0));
}

#[test]
fn a_uri_with_raw_brackets_or_blanks_is_answered_as_it_was_spelled() {
    let (sandbox, mut editor) = (Sandbox::new(), Editor::start(TOPOC));
    sandbox.write("gpu[1|4] é/site parts.kdl", PARTS);
    let file = format!("file://{}", sandbox.path("gpu[1|4] é/a.kdl").display());
    assert_eq!(editor.write(&file, POD), [Value::Null; 0]);
    let at = json!({"textDocument": {"uri": file}, "position": {"line": 6, "character": 27}});
    assert_eq!(editor.ask("textDocument/definition", at)[0]["uri"], file);
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let mut session = Session::new();
    let found = session.write("system a\rsystem b\r\nbogus\n");
    assert_eq!(found[0]["range"]["start"], json!({"line": 2, "character": 0}));
}
