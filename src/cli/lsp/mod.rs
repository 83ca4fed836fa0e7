//! `topoc lsp`: the messages of the Language Server Protocol. `api::editor` has the answers.

mod answers;
mod documents;
mod publishing;
mod spellings;

use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as hear, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{
    CompletionOptions, MessageType, OneOf, ServerCapabilities, ShowMessageParams,
    TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::{Value, json};

use self::documents::Documents;
use self::spellings::Spellings;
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
        let help = "an editor starts `topoc lsp`; see docs/editing.md";
        Failure::usage(format!("the editor broke the protocol: {error}"), help)
    };
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection.initialize_start().map_err(|error| broken(&error))?;
    let identity = json!({"name": "topoc", "version": env!("CARGO_PKG_VERSION")});
    let greeting = json!({"capabilities": capabilities(), "serverInfo": identity});
    connection.initialize_finish(id, greeting).map_err(|error| broken(&error))?;
    let search_path =
        Settings { include: arguments.include.clone(), values: Vec::new() }.search_path();
    let search_path = search_path.iter().filter_map(|dir| std::path::absolute(dir).ok()).collect();
    let mut server = Server {
        connection: &connection,
        documents: Documents::new(search_path),
        spellings: Spellings::default(),
        can_refresh: parameters["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true,
        refreshes: 0,
    };
    if !server.serve() {
        return Err(Failure::Rejected);
    }
    server.await_exit();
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

struct Server<'a> {
    connection: &'a Connection,
    documents: Documents,
    spellings: Spellings,
    /// Whether the editor can be asked to fetch its hints again, and how often it was.
    can_refresh: bool,
    refreshes: i32,
}

impl Server<'_> {
    /// Whether it ended because it was asked to shut down.
    fn serve(&mut self) -> bool {
        for message in &self.connection.receiver {
            match message {
                Message::Request(request) if request.method == ask::Shutdown::METHOD => {
                    self.send(Response::new_ok(request.id, ()));
                    return true;
                }
                Message::Request(mut request) => {
                    self.catch_up();
                    self.spellings.escape(&mut request.params);
                    let mut response = answer(request, &self.documents);
                    if let Ok(result) = &mut response.response_result {
                        self.spellings.restore(result);
                    }
                    self.send(response);
                }
                Message::Notification(notice) if notice.method == hear::Exit::METHOD => {
                    return false;
                }
                Message::Notification(mut notice) => {
                    self.spellings.escape(&mut notice.params);
                    if let Err(error) = listen(&notice.method, notice.params, &mut self.documents) {
                        let message = format!("topoc cannot read {}: {error}", notice.method);
                        let shown = ShowMessageParams { typ: MessageType::ERROR, message };
                        self.send(Notification::new(hear::ShowMessage::METHOD.to_owned(), shown));
                    }
                }
                Message::Response(_) => {}
            }
            // While keys come faster than it compiles, only the last text matters.
            if self.connection.receiver.is_empty() {
                self.catch_up();
            }
        }
        false
    }

    /// After `shutdown`, the protocol refuses each request, and drops all else.
    fn await_exit(self) {
        for message in &self.connection.receiver {
            match message {
                Message::Request(request) => {
                    let (code, why) = (ErrorCode::InvalidRequest as i32, "topoc has shut down");
                    self.send(Response::new_err(request.id, code, why.to_owned()));
                }
                Message::Notification(notice) if notice.method == hear::Exit::METHOD => return,
                _ => {}
            }
        }
    }

    fn send(&self, message: impl Into<Message>) {
        _ = self.connection.sender.send(message.into());
    }

    fn catch_up(&mut self) {
        let reports = self.documents.compile();
        // An edit of one file may resize the tiers of another.
        if self.can_refresh && reports.len() > 1 {
            let method = ask::InlayHintRefreshRequest::METHOD.to_owned();
            self.send(Request::new(self.refreshes.into(), method, ()));
            self.refreshes += 1;
        }
        for (uri, report) in reports {
            let published = publishing::message(&self.documents, uri, report);
            let mut notice =
                Notification::new(hear::PublishDiagnostics::METHOD.to_owned(), published);
            self.spellings.restore(&mut notice.params);
            self.send(notice);
        }
    }
}

fn listen(method: &str, parameters: Value, documents: &mut Documents) -> serde_json::Result<()> {
    match method {
        hear::DidOpenTextDocument::METHOD => {
            let opened: lsp_types::DidOpenTextDocumentParams = serde_json::from_value(parameters)?;
            let document = opened.text_document;
            documents.set(document.uri, document.version, document.text);
        }
        hear::DidChangeTextDocument::METHOD => {
            let mut changed: lsp_types::DidChangeTextDocumentParams =
                serde_json::from_value(parameters)?;
            if let Some(last) = changed.content_changes.pop() {
                documents.set(changed.text_document.uri, changed.text_document.version, last.text);
            }
        }
        hear::DidCloseTextDocument::METHOD => {
            let closed: lsp_types::DidCloseTextDocumentParams = serde_json::from_value(parameters)?;
            documents.close(closed.text_document.uri);
        }
        hear::DidSaveTextDocument::METHOD | hear::DidChangeWatchedFiles::METHOD => {
            documents.is_stale = true
        }
        _ => {}
    }
    Ok(())
}

fn answer(request: Request, documents: &Documents) -> Response {
    let Request { id, method, params } = request;
    let result = match method.as_str() {
        ask::Completion::METHOD => reply(params, documents, answers::completion),
        ask::HoverRequest::METHOD => reply(params, documents, answers::hover),
        ask::GotoDefinition::METHOD => reply(params, documents, answers::definition),
        ask::Formatting::METHOD => reply(params, documents, answers::formatting),
        ask::InlayHintRequest::METHOD => reply(params, documents, answers::hints),
        _ => {
            let message = format!("topoc has no {method}");
            return Response::new_err(id, ErrorCode::MethodNotFound as i32, message);
        }
    };
    match result {
        Ok(result) => Response::new_ok(id, result),
        Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

fn reply<P: serde::de::DeserializeOwned, R: serde::Serialize>(
    parameters: Value,
    documents: &Documents,
    answer: fn(&Documents, P) -> R,
) -> serde_json::Result<Value> {
    serde_json::to_value(answer(documents, serde_json::from_value(parameters)?))
}
