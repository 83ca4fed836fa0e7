//! A client of `topoc lsp`, over its standard input and output.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Editor {
    server: Child,
    answers: BufReader<ChildStdout>,
    /// Of requests and of versions alike.
    count: i32,
}

pub fn uri(path: &Path) -> String {
    format!("file://{}", path.display()).replace(' ', "%20")
}

impl Editor {
    pub fn start(topoc: &str) -> Self {
        let mut server = Command::new(topoc)
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut editor =
            Self { answers: BufReader::new(server.stdout.take().unwrap()), server, count: 0 };
        editor.ask("initialize", json!({"capabilities": {}}));
        editor.tell("initialized", json!({}));
        editor
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&mut self) -> Message {
        Message::read(&mut self.answers).unwrap().expect("the server has ended")
    }

    pub fn tell(&mut self, method: &str, parameters: Value) {
        self.send(Notification::new(method.to_owned(), parameters).into());
    }

    /// The result, or the code of the error.
    pub fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.count += 1;
        self.send(Request::new(self.count.into(), method.to_owned(), parameters).into());
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.unwrap_or_else(|error| error.code.into());
            }
        }
    }

    /// Gives a file this text, and waits for its diagnostics.
    pub fn write(&mut self, uri: &str, text: &str) -> Vec<Value> {
        self.count += 1;
        let document = json!({"uri": uri, "version": self.count});
        self.tell(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"text": text}]}),
        );
        loop {
            let published = self.published(uri);
            if published["version"] == self.count {
                return published["diagnostics"].as_array().unwrap().clone();
            }
        }
    }

    /// The next diagnostics of a file.
    pub fn published(&mut self, uri: &str) -> Value {
        loop {
            match self.receive() {
                Message::Notification(notice) if notice.params["uri"] == uri => {
                    return notice.params;
                }
                _ => {}
            }
        }
    }

    /// Its exit status.
    pub fn stop(mut self) -> Option<i32> {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}
