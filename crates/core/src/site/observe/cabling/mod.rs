//! What discovery tools, and other tools' plans, say is plugged into what.
//!
//! Each reader turns the text of one file into a `Dump`, in time and memory in proportion to it.
//! `identity` says which device of the dumps is which, and makes one `Network` of them. The draft, the
//! check and the comparison of dumps all read that.

mod agreement;
mod chassis;
mod dump;
mod identity;
mod infiniband;
mod listings;
mod lldp;
mod names;
mod network;
mod ptm;
mod roles;
mod slurm;

use std::borrow::Cow;

pub use dump::{Dump, Port, Tool};
pub use names::{Interface, is_same_host, short_key, short_name};
pub use network::{Cable, CableId, End, HostId, Network, NicId, Switch, SwitchId, Trunk};
pub use roles::{Declared, Role};

use self::dump::Malformed;
use crate::diagnostic::{Diagnostic, words};

/// The tool whose format `text` starts in.
pub fn recognize(text: &str) -> Option<Tool> {
    let is_content =
        |line: &&str| !(line.is_empty() || line.starts_with("//") || is_comment_or_prompt(line));
    let first = text.lines().map(str::trim).find(is_content)?;
    if lldp::starts(first) {
        Some(Tool::Lldp)
    } else if ptm::starts(first) {
        Some(Tool::Ptm)
    } else if slurm::starts(first) {
        Some(Tool::Slurm)
    } else if infiniband::starts(first) {
        Some(Tool::Infiniband)
    } else {
        None
    }
}

/// Reads a file in any of the formats. LLDP's do not say who wrote them, so the last part of
/// `file`, less its extension, does.
pub fn parse(file: &str, text: &str) -> Result<Dump, Diagnostic> {
    let is_one_line = !text.trim_end().contains('\n') && text.trim_end().contains('\r');
    let text = &*without_prompts(text);
    let (read, help) = match recognize(text) {
        tool if is_one_line && tool != Some(Tool::Ptm) => {
            let cause = "the lines end in CR alone, not in LF";
            (Malformed::at(1, cause), "save it with Unix line ends")
        }
        Some(Tool::Lldp) => {
            let writer = std::path::Path::new(file).file_stem().unwrap_or_default();
            let help = "save all that `lldpctl` or `lldpcli -f json show neighbors` prints, or on \
                        Arista `show lldp neighbors detail | json`, one file for each device";
            (lldp::parse(&writer.to_string_lossy(), text), help)
        }
        Some(Tool::Ptm) => {
            (ptm::parse(text), "write each cable as \"leaf1\":\"swp1\" -- \"gpu1\":\"eth1\"")
        }
        Some(Tool::Slurm) => {
            let help = "give a tree's topology.conf or topology.yaml, or what `scontrol show \
                        topology` prints";
            (slurm::parse(text), help)
        }
        Some(Tool::Infiniband) | None => {
            let help = "save all that `ibnetdiscover` or `iblinkinfo` prints; for Ethernet, \
                        `lldpcli -f json show neighbors`";
            (infiniband::parse(text), help)
        }
    };
    let dump = read.map_err(|Malformed { line, cause }| {
        Diagnostic::error("cabling::dump", format!("{}:{line}: {cause}", words::clip(file, 200)))
            .number("line", line as u64)
            .help(help)
    })?;
    Ok(Dump { file: file.to_owned(), ..dump })
}

/// Such as `[root@leaf1 ~]# lldpctl`, `me@host:~$` or `leaf1#show lldp neighbors`, or the fence
/// of a block that is pasted from Markdown.
fn is_comment_or_prompt(line: &str) -> bool {
    let Some(end) = line.find(['#', '$', '>', '%']) else {
        return line.starts_with("[sudo]") || line.starts_with("```");
    };
    let prompt = &line[..end];
    !prompt.contains(['"', '\'', '=', '{', '}'])
        && (prompt.contains('@') || !prompt.contains(char::is_whitespace))
}

/// A saved terminal session starts and ends with a prompt. The other lines keep their numbers.
fn without_prompts(text: &str) -> Cow<'_, str> {
    let is_skipped = |line: &&str| line.trim().is_empty() || is_comment_or_prompt(line.trim());
    let before: Vec<&str> = text.split_inclusive('\n').take_while(is_skipped).collect();
    let mut body = &text[before.iter().map(|line| line.len()).sum()..];
    while let Some((rest, last)) = body.trim_end().rsplit_once('\n')
        && is_comment_or_prompt(last.trim())
    {
        body = rest;
    }
    if body.len() == text.len() { text.into() } else { ("\n".repeat(before.len()) + body).into() }
}
