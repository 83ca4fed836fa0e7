//! Editors leave characters such as `[` and blanks raw in a URI, which RFC 3986 forbids. The server
//! works with the escaped form, and answers in the editor's spelling.

use std::collections::HashMap;

use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

pub const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');

/// The editor's spelling, by the escaped one.
#[derive(Default)]
pub struct Spellings(HashMap<String, String>);

impl Spellings {
    pub fn escape(&mut self, parameters: &mut Value) {
        let Some(Value::String(uri)) = parameters.pointer_mut("/textDocument/uri") else { return };
        if uri.parse::<Uri>().is_err() {
            let decoded = percent_decode_str(uri).decode_utf8_lossy();
            let escaped = utf8_percent_encode(&decoded, ESCAPED).to_string();
            self.0.insert(escaped.clone(), std::mem::replace(uri, escaped));
        }
    }

    pub fn restore(&self, value: &mut Value) {
        if let Some(Value::String(uri)) = value.get_mut("uri")
            && let Some(spelling) = self.0.get(uri)
        {
            uri.clone_from(spelling);
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.restore(field)),
            _ => {}
        }
    }
}
