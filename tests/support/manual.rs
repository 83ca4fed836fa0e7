//! Runs the code blocks of a page of the manual, in order, beside a copy of `examples/`.
//!
//! A `kdl` block must compile; if its first line is `// NAME.kdl` it is kept under that name. An
//! `sh` block must succeed. A `console` block must print what it shows.

use std::fs;

use super::{Run, Sandbox, repository};

pub fn run_page(page: &str, shell: impl Fn(&Sandbox, &str) -> Run) -> Sandbox {
    let (text, sandbox) = (fs::read_to_string(repository(page)).unwrap(), Sandbox::new());
    for entry in fs::read_dir(repository("examples")).unwrap().map(Result::unwrap) {
        sandbox.write(
            &format!("examples/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    for block in text.split("```").skip(1).step_by(2) {
        println!("{page}: {block}");
        match block.split_once('\n').unwrap() {
            ("kdl", code) => {
                let name = code
                    .lines()
                    .next()
                    .unwrap()
                    .strip_prefix("// ")
                    .filter(|name| name.ends_with(".kdl"));
                let name = name.unwrap_or("block.kdl");
                assert_eq!(
                    sandbox.write(name, code).topoc(&format!("check {name}")).ok().stderr,
                    ""
                );
            }
            // Scripts in `.ci` run the commands that build topoc.
            ("sh", code) if code.starts_with("cargo ") || code.starts_with("pip ") => {}
            ("sh", code) => _ = shell(&sandbox, code).ok(),
            ("console", session) => {
                let commands: Vec<_> =
                    session.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
                let shown: String = session
                    .lines()
                    .filter(|line| !line.starts_with("$ "))
                    .map(|line| format!("{line}\n"))
                    .collect();
                assert_eq!(
                    shell(&sandbox, &format!("exec 2>&1\n{}", commands.join("\n"))).stdout,
                    shown
                );
            }
            // The system suite gives the first to Neovim. No test has the editors of the others.
            ("lua" | "toml" | "json", _) if page == "docs/editing.md" => {}
            // The package's own tests run these.
            ("python", _) => {}
            (language, _) => assert_eq!(language, "text", "a block that no test runs"),
        }
    }
    sandbox
}
