//! `topoc fmt`, and text that is pasted from a document.

use oorandom::Rand32;

use crate::support::damage::{corpus, damaged, declarations};
use crate::support::random::{draws, pick};
use crate::support::{Sandbox, repository};

const UNTIDY: &str = "\u{feff}\r\n\r\n// The pod.  \r\nparam\tn   8;\r\n\r\n\r\nsystem box{nics count = 1\u{a0}speed= \"400G\"}\n\
    cluster c { hosts box count=n // all of them\n\n\n      /- hosts box count=1\nfabric f clos \\\nlatency=\"1us\"{\n\n\
    tier leaf \\ // why\ndown=4 ;tier spine /* one */ count=1;\n\n}}";

const TIDY: &str = r#"// The pod.
param n 8

system box { nics count=1 speed="400G"; }
cluster c {
    hosts box count=n // all of them

    /-hosts box count=1
    fabric f clos \
            latency="1us" {
        tier leaf \ // why
            down=4; tier spine /* one */ count=1
    }
}
"#;

#[test]
fn it_settles_the_layout_and_check_only_tells() {
    let sandbox = Sandbox::with(UNTIDY);
    sandbox.topoc("fmt --check").exits(1).prints("not formatted: cluster.kdl");
    assert_eq!(sandbox.read("cluster.kdl"), UNTIDY);
    assert_eq!(sandbox.shell("topoc fmt - < cluster.kdl").ok().stdout, TIDY);
    sandbox.topoc("fmt").ok().prints("formatted cluster.kdl");
    assert_eq!(sandbox.read("cluster.kdl"), TIDY);
    assert_eq!(sandbox.topoc("fmt --check").ok().stdout, "");
}

#[test]
fn a_file_that_does_not_parse_is_left_and_the_others_are_formatted() {
    let sandbox = Sandbox::new();
    sandbox
        .write("site/a.kdl", "cluster  c {\n")
        .write("site/b.kdl", "param  n 1")
        .write("site/c.kdl", "param  x 400Gbps\n");
    sandbox.topoc("fmt site").exits(1).says("never closed").says("needs quotes");
    assert_eq!(
        ["a", "b", "c"].map(|name| sandbox.read(&format!("site/{name}.kdl"))),
        ["cluster  c {\n", "param n 1\n", "param  x 400Gbps\n"]
    );
    assert_eq!(sandbox.shell("topoc fmt - < site/a.kdl").exits(1).stdout, "");
    sandbox.topoc("fmt missing.kdl").exits(2).says("cannot read missing.kdl");
}

#[test]
fn what_a_slashdash_removes_is_not_judged_before_or_after() {
    for (text, tidy) in [
        ("system s /-{ nics count= 4speed=x }", "system s /- { nics count=4speed=x; }\n"),
        ("/-nics count= 4speed=x", "/-nics count=4speed=x\n"),
    ] {
        assert_eq!(topoc::format("file.kdl", text).unwrap(), tidy);
        Sandbox::with(tidy).topoc("check").ok();
    }
}

#[test]
fn the_presets_and_examples_are_formatted() {
    let [presets, examples] =
        ["crates/core/presets", "examples"].map(|folder| repository(folder).display().to_string());
    Sandbox::new().topoc(&format!("fmt --check {presets} {examples}")).ok();
}

/// The nodes, as the KDL library itself reads them.
fn meaning(text: &str) -> Option<String> {
    fn nodes(document: &kdl::KdlDocument) -> String {
        let node = |node: &kdl::KdlNode| {
            let entries = node
                .entries()
                .iter()
                .map(|entry| (entry.name().map(|name| name.value()), entry.value()));
            format!(
                "{} {:?} {{{}}}",
                node.name().value(),
                Vec::from_iter(entries),
                node.children().map(nodes).unwrap_or_default()
            )
        };
        document.nodes().iter().map(node).collect()
    }
    text.parse().ok().as_ref().map(nodes)
}

/// Other spaces, breaks and comments between the same words.
fn untidy(text: &str, random: &mut Rand32) -> String {
    let mut out = String::new();
    for line in text.lines() {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        out += pick(random, &["", " ", "\t", "        "]);
        let mut is_quoted = false;
        for c in code.trim_start().chars() {
            is_quoted ^= c == '"';
            let is_free = !is_quoted && !code.trim_end().ends_with('\\');
            match c {
                ' ' if is_free => {
                    out += pick(random, &[" ", " ", "   ", "\t", "\u{a0}", " /* note */ "])
                }
                '=' if is_free => out += pick(random, &["=", "=", " = "]),
                ';' if is_free => out += pick(random, &[";", " ;", ";\n", "\n"]),
                '{' if is_free => out += pick(random, &["{", "{\n\n", "\\\n{", "{ // note\n"]),
                _ => out.push(c),
            }
        }
        out += comment;
        out += if code.trim_end().ends_with('\\') {
            "\n"
        } else {
            pick(random, &["\n", "\r\n", "  \n", "\n\n\n"])
        };
    }
    out
}

fn outputs(text: &str) -> Vec<Vec<u8>> {
    let design = topoc::Compiler::new().compile("file.kdl", text).unwrap();
    let build = design.build(&["summary", "cables", "bom", "systems-csv"], &[]).unwrap();
    build.files().iter().map(topoc::File::to_bytes).collect()
}

fn check(text: &str, formatted: &str) {
    assert_eq!(topoc::format("file.kdl", formatted).unwrap(), formatted, "{text:?}");
    let words =
        |text: &str| text.replace(|c: char| c.is_whitespace() || c == ';' || c == '\u{feff}', "");
    assert_eq!(words(formatted), words(text), "no comment is lost");
    if let Some(before) = meaning(text) {
        assert_eq!(meaning(formatted), Some(before), "{text:?}\n{formatted}");
    }
}

#[test]
fn formatting_twice_is_formatting_once_and_changes_no_output() {
    let random = &mut Rand32::new(1);
    for (path, text) in declarations(&["crates/core/presets", "examples"]) {
        let text = untidy(&text, random);
        let formatted = topoc::format(&path, &text).unwrap();
        assert!(meaning(&text).is_some(), "{path}");
        check(&text, &formatted);
        if ["mixed", "graph", "purchase", "two-halls"]
            .iter()
            .any(|name| path.ends_with(&format!("examples/{name}.kdl")))
        {
            let original = std::fs::read_to_string(&path).unwrap();
            assert!(outputs(&formatted) == outputs(&original), "{path}");
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_keeps_its_meaning() {
    let (random, mut parsed, mut refused) = (&mut Rand32::new(2), 0, 0);
    for (_, text) in corpus().iter().flat_map(|file| std::iter::repeat_n(file, draws(12))) {
        let text = damaged(text, random);
        match topoc::format("file.kdl", &text) {
            Ok(formatted) => {
                check(&text, &formatted);
                parsed += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(parsed > 100 && refused > 100, "{parsed} and {refused}");
}

#[test]
fn pasted_text_is_read_as_meant_or_its_character_is_named() {
    let torus = |shape: &str, speed: &str, count: &str| {
        Sandbox::with(&format!(
            "system chip\ncluster c {{ hosts chip count={count}; fabric f torus shape=\"{shape}\" speed=\"{speed}\"; }}"
        ))
    };
    let clean = torus("2x2x2", "400Gbps", "8").topoc("show").ok().stdout;
    assert_eq!(
        torus("2×2×2", "400\u{a0}Gbps\u{200b}", "\"4\u{202f}*\u{2009}2\"")
            .topoc("show")
            .ok()
            .stdout,
        clean
    );
    for (count, message) in [
        ("8\u{200b}", "a zero-width space (U+200B) stands here"),
        ("\"9 − 1\"", "`−` (U+2212) is unexpected"),
        ("\"4 × 2\"", "multiply with `*`"),
        ("\"8\u{ad}\"", "a soft hyphen (U+00AD) is unexpected"),
    ] {
        torus("2x2x2", "400Gbps", count).topoc("check").exits(1).says(message);
    }
    let named = |names: &str| {
        Sandbox::with(&format!(
            "system s {{ nics count=1 speed=\"1G\"; }}\ncluster c {{ hosts s names={names}; fabric f clos {{ tier l down=9; }}; }}"
        ))
    };
    let plan = |names| named(names).topoc("build --emit cables -o -").ok().stdout;
    assert_eq!(plan("\"a,\u{200b}b\u{ad}c,\u{a0}d\""), plan("\"a,bc,d\""));
    named("\"a[0–1]\"").topoc("check").exits(1).says("a[0<U+2013>1]");
    named("a–b").topoc("check").exits(1).says("write names=a-b");
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_or_is_read_only_stops_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("b.kdl", "param  n 1").write("c.kdl", "param  n 1");
    sandbox
        .shell("ln -s none a.kdl && chmod 444 b.kdl && topoc fmt .")
        .exits(2)
        .says("cannot read ./a.kdl")
        .says("b.kdl is read-only");
    assert_eq!([sandbox.read("b.kdl"), sandbox.read("c.kdl")], ["param  n 1", "param n 1\n"]);
}
