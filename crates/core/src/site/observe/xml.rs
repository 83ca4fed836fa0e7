//! Another tool's XML, within the limits.

use roxmltree::{Document, ParsingOptions};

use super::has_over;
use crate::diagnostic::words;
use crate::limits;

/// An error is the cause alone.
pub fn parse(text: &str) -> Result<Document<'_>, String> {
    if text.len() > limits::IMPORT_BYTES {
        return Err(format!("it is larger than {} MiB", limits::IMPORT_BYTES >> 20));
    }
    if text.contains("<!ENTITY") {
        return Err("it defines entities, which its tool never writes".to_owned());
    }
    // The parser reserves memory for each of these characters before it reads the first.
    let (tags, attributes) = (limits::XML_TAGS, limits::XML_ATTRIBUTES);
    if has_over(text, '<', tags) || has_over(text, '=', attributes) {
        return Err(format!("it has more than {tags} tags or {attributes} attributes"));
    }
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let document = Document::parse_with_options(text, options)
        .map_err(|error| words::clip(&error.to_string(), 120))?;
    if document.descendants().any(|node| node.ancestors().nth(limits::XML_DEPTH + 1).is_some()) {
        return Err(format!("it is nested more than {} deep", limits::XML_DEPTH));
    }
    Ok(document)
}
