//! The compiler's diagnostics as the protocol has them.

use std::cell::LazyCell;

use lsp_types::{
    DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams, Uri,
};

use topoc_core::api::{Diagnostic, Label, Severity};

use super::documents::{Document, Documents};
use crate::Report;

pub fn message(
    documents: &Documents,
    uri: Uri,
    report: Option<Report>,
) -> PublishDiagnosticsParams {
    let Some((document, report)) = documents.get(&uri).zip(report) else {
        return PublishDiagnosticsParams::new(uri, Vec::new(), None);
    };
    let found = diagnostics(&report, document, documents);
    PublishDiagnosticsParams::new(uri, found, Some(document.version))
}

/// One that lies wholly in other files is shown on the `use` that leads there.
fn diagnostics(
    report: &Report,
    document: &Document,
    documents: &Documents,
) -> Vec<lsp_types::Diagnostic> {
    let report = report.rendering();
    let names = LazyCell::new(|| documents.names(document));
    let file_name = |label: &Label| report.sources.position(label.span).file;
    let file = |label: &Label| names.files.iter().position(|unit| unit.name == file_name(label));
    let bytes_of = |label: &Label| label.span.start..label.span.end;
    let convert = |diagnostic: &Diagnostic| {
        let (labels, message) = (|| diagnostic.labels.iter(), &diagnostic.message);
        let here = labels().find(|label| file_name(label) == document.name);
        let (bytes, mut message) = match (here, labels().next()) {
            (Some(label), _) if label.text.is_empty() => (bytes_of(label), message.clone()),
            (Some(label), _) => (bytes_of(label), format!("{message}\n{}", label.text)),
            (None, Some(first)) => {
                let place = report.sources.position(first.span);
                let used_at = file(first).and_then(|file| names.used_at(file)).unwrap_or(0..0);
                (used_at, format!("{}:{}: {message}", place.file, place.line))
            }
            (None, None) => (0..0, message.clone()),
        };
        message.extend(diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}")));
        let related = labels().filter(|label| Some(*label) != here).filter_map(|label| {
            let location = documents.locate(&names.files[file(label)?], &bytes_of(label))?;
            let message = if label.text.is_empty() { "here" } else { &label.text };
            Some(DiagnosticRelatedInformation { location, message: message.to_owned() })
        });
        lsp_types::Diagnostic {
            range: document.text.range(&bytes),
            severity: Some(match diagnostic.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Note => DiagnosticSeverity::INFORMATION,
            }),
            code: Some(NumberOrString::String(diagnostic.code.to_owned())),
            source: Some("topoc".to_owned()),
            message,
            related_information: Some(related.collect()),
            ..Default::default()
        }
    };
    report.diagnostics.iter().map(convert).collect()
}
