//! The nodes of a draft, and their text.

use std::fmt::Display;

use indexmap::IndexMap;

use crate::diagnostic::words;

const LINE_WIDTH: usize = 100;

#[derive(Clone, Default)]
pub struct Node {
    /// Its name and arguments. Empty for a node that is only its comments.
    pub head: Vec<String>,
    pub properties: IndexMap<&'static str, String>,
    pub children: Vec<String>,
    pub comments: Vec<String>,
    /// Commented out with `/-`.
    pub is_disabled: bool,
}

impl Node {
    pub fn new(head: impl Into<String>) -> Self {
        Self { head: vec![head.into()], ..Self::default() }
    }

    pub fn remark(text: impl Into<String>) -> Self {
        Self { comments: vec![text.into()], ..Self::default() }
    }

    pub fn comment(&mut self, text: impl Into<String>) {
        self.comments.push(text.into());
    }

    /// A number or a word, where there is one.
    pub fn set(&mut self, key: &'static str, value: Option<impl ToString>) {
        self.properties.extend(value.map(|value| (key, value.to_string())));
    }

    /// The value must hold no quote, backslash or line break.
    pub fn set_text(&mut self, key: &'static str, value: Option<impl Display>) {
        self.set(key, value.map(|value| format!("\"{value}\"")));
    }

    /// Only if every item is known.
    pub fn set_list(
        &mut self,
        key: &'static str,
        items: impl Iterator<Item = Option<impl Display>>,
    ) {
        let items: Option<Vec<_>> = items.map(|item| Some(item?.to_string())).collect();
        self.set_text(key, items.map(|items| items.join(",")));
    }

    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.comments.iter().map(|text| comment(text)).collect();
        let properties = self.properties.iter().map(|(key, value)| format!("{key}={value}"));
        let mut parts = self.head.iter().cloned().chain(properties);
        let Some(first) = parts.next() else { return lines };
        let mut line = if self.is_disabled { format!("/- {first}") } else { first };
        for part in parts {
            if 4 + line.len() + part.len() + 3 > LINE_WIDTH {
                lines.push(std::mem::replace(&mut line, "   ".to_owned()) + " \\");
            }
            line += &format!(" {part}");
        }
        if self.children.is_empty() {
            lines.push(line);
        } else {
            lines.push(line + " {");
            lines.extend(self.children.iter().map(|child| format!("    {child}")));
            lines.push("}".to_owned());
        }
        lines
    }
}

/// `origin` ends the sentence "Drafted from".
pub fn render(origin: &str, name: &str, accelerator: Option<&Node>, body: &[Node]) -> String {
    let mut lines = vec![comment(&format!("Drafted from {origin}."))];
    lines.push(comment("Keep what every such host must have."));
    if let Some(accelerator) = accelerator {
        lines.extend(accelerator.lines().into_iter().chain([String::new()]));
    }
    lines.push(format!("system {name} {{"));
    lines.extend(body.iter().flat_map(Node::lines).map(|line| format!("    {line}")));
    lines.join("\n") + "\n}\n"
}

/// Text from a dump cannot end it, as KDL also does at Unicode line breaks.
fn comment(text: &str) -> String {
    format!("// {}", words::clip(&text.replace(|c: char| !c.is_ascii_graphic(), " "), 240))
}

/// A name that needs no quotes.
pub fn slug(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let slug = parts.take(4).collect::<Vec<_>>().join("-");
    let is_keyword = ["true", "false", "null", "inf", "nan"].contains(&slug.as_str());
    Some(slug).filter(|slug| slug.starts_with(char::is_alphabetic) && !is_keyword)
}
