//! A running `xtop mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, ExitStatus, Stdio};

use serde_json::{Value, json};

use crate::stage::Child;

pub const XTOP: &str = env!("CARGO_BIN_EXE_xtop");
pub const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;

pub struct Server {
    pub child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_as(Command::new(XTOP).arg("mcp"))
    }

    pub fn start_as(command: &mut Command) -> Self {
        let mut child = Child::spawn(command.stdout(Stdio::piped()));
        let mut server = Self { replies: BufReader::new(child.0.stdout.take().unwrap()), child };
        server.ask(INITIALIZE);
        server
    }

    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.child.0.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        self.ask(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
    }

    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    pub fn info(&mut self, pid: u32) -> Value {
        self.call("process_info", json!({"pid": pid}))
    }

    pub fn search(&mut self, pattern: &str, fields: &str) -> Vec<u32> {
        pids(&self.call("processes_search", json!({"pattern": pattern, "fields": fields})))
    }

    /// Ends its input, and waits for it.
    pub fn finish(mut self) -> ExitStatus {
        self.child.0.wait().unwrap()
    }
}

pub fn pids(rows: &Value) -> Vec<u32> {
    rows.as_array().unwrap().iter().filter_map(|row| Some(row["pid"].as_u64()? as u32)).collect()
}

/// The first row whose `key` is `value`.
pub fn row<'a>(rows: &'a Value, key: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    let found = rows.as_array().unwrap().iter().find(|row| row[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value} in {rows}"))
}
