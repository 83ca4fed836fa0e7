//! The command line. Apart from the probes, it alone touches files, the terminal and exit codes.

mod batch;
mod build;
mod check;
mod console;
mod cores;
mod design;
mod diff;
mod estimate;
mod explain;
mod fmt;
mod help;
mod import;
mod init;
mod input;
mod kinds;
mod live;
mod lsp;
mod man;
mod order;
mod output;
mod presets;
mod progress;
mod show;
mod simai;
mod sweep;
mod systems;
mod traces;
mod tree;
mod workload;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::console::{Console, Failure, Format, Outcome};
pub use self::input::Inputs;

/// Compiles one declaration of an AI or HPC cluster into simulator, scheduler and cabling files,
/// and checks the real cluster against it.
#[derive(Parser)]
#[command(name = "topoc", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 all is well; 1 the declaration is wrong or the hardware \
                        differs; 2 the command could not run.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The form of results and diagnostics
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Check a declaration and write its outputs
    Build(build::Arguments),
    /// Check declarations, and write nothing
    Check(check::Arguments),
    /// Print what a declaration builds: tiers, ports, oversubscription, headroom
    Show(show::Arguments),
    /// Say how long collectives take on designs, and which links limit them
    Estimate(estimate::Arguments),
    /// Compile a declaration for many values of its parameters, and rank the results
    Sweep(sweep::Arguments),
    /// Search for the cheapest Clos fabric that meets a file's requirements
    Design(design::Arguments),
    /// Stand in for SimAI's gen_Topo_Template.py: same flags, file name and bytes
    Simai(simai::Arguments),
    /// List or look up system characteristics
    Systems(systems::Arguments),
    /// Print the tree view of a cluster, and what it leaves out
    Tree(tree::Arguments),
    #[command(flatten)]
    Live(live::Command),
    /// Print a job's hosts with near ones together, and say what that gains
    Order(order::Arguments),
    /// Print a declaration drafted from another tool's file
    #[command(subcommand)]
    Import(import::Source),
    /// Say what a change does to a cluster, or to all those of a git repository
    Diff(diff::Arguments),
    /// List the built-in presets, or print one
    Presets(presets::Arguments),
    /// Start a declaration
    Init(init::Arguments),
    /// Lay declarations out in the one style
    Fmt(fmt::Arguments),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(lsp::Arguments),
    /// Explain a diagnostic code, or a node or property of the language
    Explain(explain::Arguments),
    /// Write the man pages
    Man(man::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the `topoc` command, and gives its exit status. `arguments` begin with what the user called
/// it. Inside another program, `relaunch` is the start of a command line that would run it again.
pub fn main(relaunch: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    #[cfg(feature = "probes")]
    topoc_probe::serve_if_mpi_helper(relaunch, &arguments);
    #[cfg(not(feature = "probes"))]
    drop(relaunch);
    let program = arguments.first().cloned().unwrap_or("topoc".into());
    let command = help::grouped(Arguments::command());
    let matches = command.get_matches_from(simai::with_long_flags(arguments.into_iter()));
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let console = Console::new(arguments.format, program);
    console.finish(run(arguments.command, &console))
}

fn run(command: Command, console: &Console) -> Outcome {
    match command {
        Command::Build(arguments) => build::run(&arguments, console),
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Show(arguments) => show::run(&arguments, console),
        Command::Estimate(arguments) => estimate::run(&arguments, console),
        Command::Sweep(arguments) => sweep::run(&arguments, console),
        Command::Design(arguments) => design::run(&arguments, console),
        Command::Simai(arguments) => simai::run(&arguments, console),
        Command::Systems(arguments) => systems::run(&arguments, console),
        Command::Tree(arguments) => tree::run(&arguments, console),
        Command::Live(command) => live::run(command, console),
        Command::Order(arguments) => order::run(&arguments, console),
        Command::Import(kind) => import::run(&kind, console),
        Command::Diff(arguments) => diff::run(&arguments, console),
        Command::Presets(arguments) => presets::run(&arguments, console),
        Command::Init(arguments) => init::run(&arguments, console),
        Command::Fmt(arguments) => fmt::run(&arguments, console),
        Command::Lsp(arguments) => lsp::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments, console),
        Command::Man(arguments) => man::run(&arguments, Arguments::command(), console),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "topoc", &mut script);
            console.stream(|out| out.write_all(&script))
        }
    }
}
