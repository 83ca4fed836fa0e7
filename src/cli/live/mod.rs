//! The commands that look at real hosts.

use super::{Console, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _: &Console) -> Outcome {
    match command {}
}
