//! The `topoc` command.

fn main() -> std::process::ExitCode {
    topoc::command_line(Vec::new(), std::env::args_os().collect()).into()
}
