//! The printed forms of diagnostics: text, JSON and GitHub annotations.

use anstyle::{AnsiColor, Style};
use serde_json::{Map, Value, json};

use super::{Diagnostic, Label, Severity, Sources, excerpt, words};

/// More than a few screens of errors helps nobody; the JSON form has the rest.
const MOST_PRINTED: usize = 25;

/// Diagnostics together with the texts that they point into.
#[derive(Clone, Copy)]
pub struct Rendering<'a> {
    pub diagnostics: &'a [Diagnostic],
    pub omitted: usize,
    pub sources: &'a Sources,
}

impl Rendering<'_> {
    pub fn text(&self, colour: bool) -> String {
        let mut out = String::new();
        for diagnostic in self.diagnostics.iter().take(MOST_PRINTED) {
            let (word, hue) = match diagnostic.severity {
                Severity::Error => ("error", AnsiColor::Red),
                Severity::Warning => ("warning", AnsiColor::Yellow),
                Severity::Note => ("note", AnsiColor::Cyan),
            };
            let style = if colour { hue.on_default().bold() } else { Style::new() };
            let message = words::printable(&diagnostic.message);
            out += &format!("{style}{word}[{}]{style:#}: {message}\n", diagnostic.code);
            let drawing = excerpt::draw(&self.labels(diagnostic), self.sources, colour);
            out += &drawing;
            if let Some(help) = &diagnostic.help {
                out += &format!("  help: {}\n", words::printable(help));
            }
            if !drawing.is_empty() {
                out.push('\n');
            }
        }
        let more = self.diagnostics.len().saturating_sub(MOST_PRINTED) + self.omitted;
        if more > 0 {
            out += &format!("... and {more} more\n");
        }
        out
    }

    pub fn json(&self) -> Vec<Value> {
        let label = |label: &Label| {
            let place = self.sources.position(label.span);
            json!({
                "file": place.file,
                "line": place.line,
                "column": place.column,
                "length": place.line_text[place.within_line].chars().count(),
                "text": label.text,
            })
        };
        let entry = |diagnostic: &Diagnostic| {
            let numbers = diagnostic.numbers.iter().map(|&(name, n)| (name.to_owned(), json!(n)));
            json!({
                "severity": diagnostic.severity,
                "code": diagnostic.code,
                "message": diagnostic.message,
                "labels": self.labels(diagnostic).iter().map(label).collect::<Vec<_>>(),
                "numbers": numbers.collect::<Map<_, _>>(),
                "help": diagnostic.help,
            })
        };
        self.diagnostics.iter().map(entry).collect()
    }

    /// Workflow commands, which GitHub Actions shows on the lines of a pull request.
    pub fn github(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let mut out = String::new();
        for diagnostic in self.diagnostics {
            out += match diagnostic.severity {
                Severity::Error => "::error ",
                Severity::Warning => "::warning ",
                Severity::Note => "::notice ",
            };
            // Only a file of the repository can be annotated.
            let labels = self.labels(diagnostic);
            let mut places = labels.iter().map(|label| self.sources.position(label.span));
            let is_file = |name: &str| name != Sources::COMMAND_LINE && !name.starts_with("std/");
            if let Some(place) = places.find(|place| is_file(place.file)) {
                let file = property(place.file.trim_start_matches("./"));
                out += &format!("file={file},line={},col={},", place.line, place.column);
            }
            let help = diagnostic.help.as_ref().map_or(String::new(), |h| format!("\nhelp: {h}"));
            let text = data(&format!("{}{help}", diagnostic.message));
            out += &format!("title={}::{text}\n", property(diagnostic.code));
        }
        out
    }

    /// A diagnostic's labels, then the outside settings that its values came from.
    fn labels(&self, diagnostic: &Diagnostic) -> Vec<Label> {
        let mut labels = diagnostic.labels.clone();
        for label in &diagnostic.labels {
            for &span in self.sources.settings_behind(label.span) {
                if labels.iter().all(|other| other.span != span) {
                    labels.push(Label { span, text: "set here".to_owned() });
                }
            }
        }
        labels
    }
}
