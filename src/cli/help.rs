//! The list of commands in `--help`, by the job that they serve.

use clap::Command;

const JOBS: [(&str, &[&str]); 4] = [
    ("Simulate and estimate", &["build", "estimate", "sweep", "simai", "systems"]),
    ("Design and order", &["show", "design", "diff", "tree"]),
    ("Run and verify", &["import", "verify", "observe", "bind", "order"]),
    ("Write declarations", &["init", "presets", "check", "fmt", "explain", "lsp"]),
];

/// clap has one heading for all commands, so the list is ours.
pub fn grouped(topoc: Command) -> Command {
    let (heading, literal) = (*topoc.get_styles().get_header(), *topoc.get_styles().get_literal());
    let line = |command: &Command| {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        format!("  {literal}{:<12}{literal:#} {about}\n", command.get_name())
    };
    let section = |title: &str, lines: String| format!("{heading}{title}:{heading:#}\n{lines}\n");
    let of_job = |(title, names): (&str, &[&str])| {
        let commands = names.iter().filter_map(|name| topoc.find_subcommand(name));
        section(title, commands.map(line).collect())
    };
    let is_other =
        |command: &&Command| JOBS.iter().all(|(_, names)| !names.contains(&command.get_name()));
    let others = section("Other", topoc.get_subcommands().filter(is_other).map(line).collect());
    let commands: String = JOBS.into_iter().map(of_job).chain([others]).collect();
    topoc.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{commands}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
