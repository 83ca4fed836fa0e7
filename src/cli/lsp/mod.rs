//! `topoc lsp`: the messages of the Language Server Protocol. `crate::editor` has the answers.

mod answers;
mod documents;
mod publishing;

use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as hear, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{
    CompletionOptions, OneOf, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::json;

use self::documents::Documents;
use super::input::Settings;
use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Look for libraries here, ahead of the directories in TOPOC_PATH
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Some editors pass this. There is no other way to talk
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let broken = |error: &dyn std::fmt::Display| {
        Failure::usage(
            format!("the editor broke the protocol: {error}"),
            "an editor starts `topoc lsp`; see docs/editing.md",
        )
    };
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection.initialize_start().map_err(|error| broken(&error))?;
    let server = json!({"name": "topoc", "version": env!("CARGO_PKG_VERSION")});
    let greeting = json!({"capabilities": capabilities(), "serverInfo": server});
    connection.initialize_finish(id, greeting).map_err(|error| broken(&error))?;
    let search_path =
        Settings { include: arguments.include.clone(), values: Vec::new() }.search_path();
    let search_path = search_path.iter().filter_map(|own| std::path::absolute(own).ok()).collect();
    let can_refresh =
        parameters["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true;
    let was_asked = serve(&connection, Documents::new(search_path), can_refresh);
    if !was_asked {
        return Err(Failure::Rejected);
    }
    drop(connection);
    threads.join().map_err(|error| broken(&error))
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    let triggers = ["=", "\"", "/", ".", "{"].map(String::from).to_vec();
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(triggers),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        inlay_hint_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

/// Whether it ended because it was asked to shut down.
fn serve(connection: &Connection, mut documents: Documents, can_refresh: bool) -> bool {
    let send = |message: Message| _ = connection.sender.send(message);
    let mut refreshes = 0..;
    let mut catch_up = |documents: &mut Documents| {
        let reports = documents.compile().into_iter();
        let published = Vec::from_iter(
            reports.map(|(uri, report)| publishing::message(documents, uri, report)),
        );
        // An edit of one file may resize the tiers of another.
        if can_refresh && published.len() > 1 {
            let id = refreshes.next().unwrap_or(0).into();
            send(Request::new(id, ask::InlayHintRefreshRequest::METHOD.to_owned(), ()).into());
        }
        published.into_iter().for_each(|own| {
            send(Notification::new(hear::PublishDiagnostics::METHOD.to_owned(), own).into())
        });
    };
    for message in &connection.receiver {
        match message {
            Message::Request(request) => {
                if request.method == ask::Shutdown::METHOD {
                    return connection.handle_shutdown(&request).is_ok();
                }
                catch_up(&mut documents);
                send(answer(request, &documents).into());
            }
            Message::Notification(own) if own.method == hear::Exit::METHOD => return false,
            Message::Notification(own) => _ = listen(own, &mut documents),
            Message::Response(_) => {}
        }
        // While keys come faster than it compiles, only the last text matters.
        if connection.receiver.is_empty() {
            catch_up(&mut documents);
        }
    }
    false
}

fn listen(Notification { method, params }: Notification, documents: &mut Documents) -> Option<()> {
    match method.as_str() {
        hear::DidOpenTextDocument::METHOD => {
            let own: lsp_types::DidOpenTextDocumentParams = serde_json::from_value(params).ok()?;
            documents.set(own.text_document.uri, own.text_document.version, own.text_document.text);
        }
        hear::DidChangeTextDocument::METHOD => {
            let mut own: lsp_types::DidChangeTextDocumentParams =
                serde_json::from_value(params).ok()?;
            documents.set(
                own.text_document.uri,
                own.text_document.version,
                own.content_changes.pop()?.text,
            );
        }
        hear::DidCloseTextDocument::METHOD => {
            let own: lsp_types::DidCloseTextDocumentParams = serde_json::from_value(params).ok()?;
            documents.close(own.text_document.uri);
        }
        hear::DidSaveTextDocument::METHOD | hear::DidChangeWatchedFiles::METHOD => {
            documents.is_stale = true
        }
        _ => {}
    }
    Some(())
}

fn answer(request: Request, documents: &Documents) -> Response {
    match request.method.as_str() {
        ask::Completion::METHOD => {
            reply::<ask::Completion>(request, documents, answers::completion)
        }
        ask::HoverRequest::METHOD => reply::<ask::HoverRequest>(request, documents, answers::hover),
        ask::GotoDefinition::METHOD => {
            reply::<ask::GotoDefinition>(request, documents, answers::definition)
        }
        ask::Formatting::METHOD => {
            reply::<ask::Formatting>(request, documents, answers::formatting)
        }
        ask::InlayHintRequest::METHOD => {
            reply::<ask::InlayHintRequest>(request, documents, answers::hints)
        }
        method => Response::new_err(
            request.id,
            ErrorCode::MethodNotFound as i32,
            format!("topoc has no {method}"),
        ),
    }
}

fn reply<R: ask::Request>(
    request: Request,
    documents: &Documents,
    answer: fn(&Documents, R::Params) -> R::Result,
) -> Response {
    match serde_json::from_value(request.params) {
        Ok(parameters) => Response::new_ok(request.id, answer(documents, parameters)),
        Err(error) => {
            Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string())
        }
    }
}
