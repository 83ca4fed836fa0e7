//! Input that would crash or stall the parsers, and input past each limit.

use crate::support::{Sandbox, example};

#[track_caller]
fn refused(declaration: &str, code: &str) {
    let run =
        Sandbox::with(declaration).shell("ulimit -v 1048576; topoc check").exits(1).says(code);
    assert!(run.stderr.len() < 30_000, "{} bytes of diagnostics", run.stderr.len());
}

#[test]
fn what_overflows_the_parser_is_refused() {
    refused(&"a {\n".repeat(5000), "limit::nesting");
    refused(&"}\n".repeat(50_000), "closes nothing");
    refused(&"/*".repeat(50_000), "never closed");
    refused(&format!("a {}", "/- ".repeat(5000)), "follows another");
    refused(&format!("let x \"{}1{}\"", "(".repeat(99), ")".repeat(99)), "limit::expression");
    refused(&format!("let x \"{}1\"", "-".repeat(3000)), "limit::expression");
}

#[test]
fn long_comments_and_nested_slashdashes_are_harmless() {
    let comment = format!("/* {} {} */\n", "* ".repeat(100_000), "/".repeat(20_000));
    let removed = format!("accelerator x {}{}\n", "/-{ a ".repeat(30), "}".repeat(30));
    Sandbox::with(&(comment + &removed + &example("starter"))).topoc("check").ok();
}

#[test]
fn a_label_far_along_a_line_is_clipped() {
    refused(&format!("accelerator a{} kynd=gpu", " ".repeat(200_000)), "did you mean `kind`");
    refused(&"x=1\n".repeat(20_000), "more");
}

#[test]
fn sizes_past_the_limits_are_refused() {
    refused(&"\n".repeat((1 << 20) + 1), "limit::source");
    refused("use \"/dev/zero\"", "limit::source");
    let doubling = (1..40).map(|n| format!("let t{n} \"${{t{0}}}${{t{0}}}\"\n", n - 1));
    refused(&format!("param t0 text\n{}", doubling.collect::<String>()), "limit::text");
    refused("let x \"1e30 * 1e30\"", "value::overflow");
    refused("param x 1e999", "value::overflow");
    let starter = example("starter");
    refused(&starter.replace("nodes 64", "nodes 99999999999"), "limit::count");
    refused(&starter.replace("nodes 64", "nodes 16000000"), "limit::size");
    refused(
        &starter.replace("spine switch=qm9700", "spine count=16000000 links=16000000"),
        "limit::size",
    );
}

#[test]
fn a_chain_of_imports_ends() {
    let sandbox = Sandbox::with("use \"./0.kdl\"");
    (0..40)
        .for_each(|n| _ = sandbox.write(&format!("{n}.kdl"), format!("use \"./{}.kdl\"", n + 1)));
    sandbox.topoc("check").exits(1).says("limit::imports");
}

#[test]
fn a_long_chain_of_lets_needs_no_stack() {
    let lets: String = (1..5000).rev().map(|n| format!("let a{n} \"a{} + 1\"\n", n - 1)).collect();
    Sandbox::with(&format!("{lets}let a0 0\nrequire \"a4999 == 4999\"")).topoc("check").ok();
}

#[test]
fn four_million_accelerators_are_within_the_limits() {
    let run =
        Sandbox::new().topoc("simai --kdl --ro --dt --dp -g 4194304 -npa 128 -app 99999").ok();
    Sandbox::with(&run.stdout).topoc("show").ok().prints("4194304 accelerators");
}

#[test]
fn short_texts_that_would_fill_the_memory_are_refused() {
    let repeat =
        |times: u32, line: &dyn Fn(u32) -> String| (0..times).map(line).collect::<String>();
    let meshes = repeat(100, &|n| {
        format!("system s{n} {{ accelerators a count=256; scale-up mesh speed=\"1G\"; }}\n")
    });
    refused(&format!("accelerator a\n{meshes}"), "pairs in all");
    let hosts = "hosts s count=1\n".repeat(100);
    refused(
        &format!(
            "system s {{ nics count=64 ports=64 speed=\"1G\"; }}\ncluster c {{\n{hosts} fabric f clos {{ tier a down=8; }}; }}"
        ),
        "too many `hosts` nodes",
    );
    let slices = |rules: &str| {
        format!("accelerator a\nsystem s {{ accelerators a count=1; slices {{ {rules} }}; }}")
    };
    refused(&slices("cubes \"1x1x1x1x1x1x1x1\" max=4096 order=any"), "more than 100000 slices");
    // Each keeps at most 4,096 shapes, but tries many more.
    refused(&slices(&"cubes \"1x1x1\" max=4096 order=squarest; ".repeat(10)), "100000 slices");
    let long = slices(&format!("shapes \"1x1\"; prefer {}", "\"1x1\" ".repeat(5000)));
    let heirs = repeat(1000, &|n| format!("\nsystem heir{n} extends=s"));
    refused(&(long + &heirs), "`extends` repeats more than 4 MiB");
    refused(&slices(&"sub-slicing; ".repeat(100)), "at most 64 nodes");
    refused(
        "system s\ncluster c { hosts s names=\"a[0-9999]b[0-9999]\"; }",
        "more than 16777216 names",
    );
    refused("system s\ncluster c { hosts s count=4194304; }", "falls into 4194304 components");
    refused(&format!("param n {}", "9".repeat(50)), "value::overflow");
    refused(&repeat(3000, &|n| format!("let known{n} unknown{n}\n")), "and 2975 more");
}

#[test]
fn quoted_parentheses_neither_hide_nesting_nor_count_as_it() {
    let hidden = format!("{}1{}", "min(')',".repeat(440), ")".repeat(440));
    for value in [hidden.clone(), format!("it's ${{1}} isn't ${{{hidden}}}")] {
        let run = Sandbox::with(&format!("let x \"{value}\"")).topoc("check").exits(1);
        run.says("nests more than 32 deep");
    }
    Sandbox::with(&format!("let x \"'{}'\"", "(".repeat(40))).topoc("check").ok();
}
