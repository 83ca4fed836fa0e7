//! One function for each request. A file that is not open gets no answer.

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse,
    DocumentFormattingParams, Documentation, GotoDefinitionParams, GotoDefinitionResponse, Hover,
    HoverContents, HoverParams, InlayHint, InlayHintParams, MarkupContent, MarkupKind,
    TextDocumentPositionParams, TextEdit,
};

use topoc_core::api::editor::{self, Completion, Cursor, Outline, Sort, Target};

use super::documents::{Document, Documents};

fn at<'a>(
    documents: &'a Documents,
    place: &TextDocumentPositionParams,
) -> Option<(&'a Document, Outline<'a>, usize)> {
    let document = documents.get(&place.text_document.uri)?;
    Some((document, Outline::new(&document.text.content), document.text.offset(place.position)))
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub fn completion(documents: &Documents, asked: CompletionParams) -> Option<CompletionResponse> {
    let (document, outline, offset) = at(documents, &asked.text_document_position)?;
    let names = &documents.names(document);
    let cursor = Cursor { outline: &outline, names, facts: &document.facts, offset };
    let mut items = Vec::new();
    for Completion { sort, label, text, bytes, detail, documentation } in cursor.completions() {
        let documentation = Some(documentation).filter(|text| !text.is_empty()).map(markdown);
        items.push(CompletionItem {
            kind: Some(match sort {
                Sort::Node => CompletionItemKind::KEYWORD,
                Sort::Property => CompletionItemKind::PROPERTY,
                Sort::Word => CompletionItemKind::ENUM_MEMBER,
                Sort::Name => CompletionItemKind::VARIABLE,
                Sort::File => CompletionItemKind::MODULE,
            }),
            label,
            detail: Some(detail).filter(|detail| !detail.is_empty()),
            documentation: documentation.map(Documentation::MarkupContent),
            sort_text: Some(format!("{:05}", items.len())),
            text_edit: Some(TextEdit::new(document.text.range(&bytes), text).into()),
            ..Default::default()
        });
    }
    Some(items.into())
}

pub fn hover(documents: &Documents, asked: HoverParams) -> Option<Hover> {
    let (document, outline, offset) = at(documents, &asked.text_document_position_params)?;
    let (bytes, text) =
        editor::hover(&outline, &documents.names(document), &document.facts, offset)?;
    let range = Some(document.text.range(&bytes));
    Some(Hover { contents: HoverContents::Markup(markdown(text)), range })
}

pub fn definition(
    documents: &Documents,
    asked: GotoDefinitionParams,
) -> Option<GotoDefinitionResponse> {
    let (document, outline, offset) = at(documents, &asked.text_document_position_params)?;
    let names = documents.names(document);
    let sites = match names.target(&outline, offset)?.1 {
        Target::Definitions(all) => all.iter().map(|one| (one.file, one.site.clone())).collect(),
        Target::File(file) => vec![(file, 0..0)],
    };
    let locate = |(file, bytes): &(usize, _)| documents.locate(&names.files[*file], bytes);
    Some(Vec::from_iter(sites.iter().filter_map(locate)).into())
}

pub fn formatting(documents: &Documents, asked: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    let Document { name, text, .. } = documents.get(&asked.text_document.uri)?;
    let formatted = crate::format(name, &text.content).ok()?;
    let edit = TextEdit::new(text.range(&(0..text.content.len())), formatted);
    Some(Vec::from_iter(Some(edit).filter(|edit| edit.new_text != *text.content)))
}

pub fn hints(documents: &Documents, asked: InlayHintParams) -> Option<Vec<InlayHint>> {
    let document = documents.get(&asked.text_document.uri)?;
    let hints = document.hints.iter().map(|(offset, label)| InlayHint {
        position: document.text.position(*offset),
        label: label.clone().into(),
        padding_left: Some(true),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_right: None,
        data: None,
    });
    let range = asked.range.start..=asked.range.end;
    Some(hints.filter(|hint| range.contains(&hint.position)).collect())
}
