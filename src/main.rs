//! The `topoc` command.

fn main() -> std::process::ExitCode {
    topoc::command_line()
}
