//! A running `xtop mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, ExitStatus, Stdio};

use serde_json::{Value, json};
use xtop_headless::Kernel;
use xtop_plugin_samurai::tools::{Spec, specs};

use super::stage::{Child, XTOP};

pub const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;

pub struct Server {
    pub child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_as(Command::new(&*XTOP).arg("mcp"))
    }

    /// Started by a shell, after `prefix`, which may be `ulimit …; exec` or a wrapper.
    pub fn start_after(prefix: &str) -> Self {
        Self::start_as(Command::new("sh").args(["-c", &format!("{prefix} {} mcp", *XTOP)]))
    }

    pub fn start_as(command: &mut Command) -> Self {
        let mut child = Child::spawn(command.stdout(Stdio::piped()));
        let mut server = Self { replies: BufReader::new(child.0.stdout.take().unwrap()), child };
        server.ask(INITIALIZE);
        server
    }

    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line);
        self.reply()
    }

    pub fn send(&self, line: impl std::fmt::Display) {
        self.child.0.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn reply(&mut self) -> Value {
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

    /// The answer, and its notes as one text.
    pub fn call_with_notes(&mut self, tool: &str, arguments: Value) -> (Value, String) {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        let text = |index: usize| result["content"][index]["text"].as_str().unwrap_or_default();
        (serde_json::from_str(text(0)).unwrap(), text(1).into())
    }

    pub fn diagnose(&mut self) -> Value {
        self.call("system_diagnose", json!({}))
    }

    pub fn holders(&mut self, path: impl AsRef<std::path::Path>) -> Value {
        self.call("file_holders", json!({"path": path.as_ref()}))["holders"].take()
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

pub fn supported_tools() -> impl Iterator<Item = &'static Spec> {
    specs().filter(|spec| !Kernel::UNSUPPORTED_ACTIONS.contains(&spec.action))
}

pub fn pids(rows: &Value) -> Vec<u32> {
    rows.as_array().unwrap().iter().filter_map(|row| Some(row["pid"].as_u64()? as u32)).collect()
}

pub fn kinds(diagnosis: &Value) -> Vec<&str> {
    diagnosis["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["kind"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn finding<'a>(diagnosis: &'a Value, kind: &str) -> &'a Value {
    row(&diagnosis["findings"], "kind", kind)
}

#[track_caller]
pub fn assert_contains(text: &(impl ToString + ?Sized), part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in {text}");
}

/// The first row whose `key` is `value`.
#[track_caller]
pub fn row<'a>(rows: &'a Value, key: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    let found = rows.as_array().unwrap().iter().find(|row| row[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value} in {rows}"))
}
