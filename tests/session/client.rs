//! Drives a session to any state, a line at a time.

use serde_json::{Value, json};
use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Connection, McpExtension};

use crate::host::{Event, MockHost};

pub const HANDSHAKE_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub const STATELESS_VERSION: &str = "2026-07-28";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

pub fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub fn stateless(mut request: Value) -> Value {
    request["params"]["_meta"] = json!({VERSION_KEY: STATELESS_VERSION, CAPABILITIES_KEY: {}});
    request
}

pub fn initialize(version: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(
        "initialize",
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
    )
}

pub fn call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn cancel(id: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

pub struct Client {
    connection: Option<Connection>,
    pub host: MockHost,
}

impl Client {
    pub fn with(extension: &McpExtension, host: MockHost) -> Self {
        Self { connection: Some(Connection::Uninitialized(extension.session())), host }
    }

    pub fn new() -> Self {
        Self::with(&McpExtension::new().keep_serving(), MockHost::default())
    }

    pub fn at(version: &str) -> Self {
        Self::new().initialized(version)
    }

    pub fn initialized(mut self, version: &str) -> Self {
        assert_eq!(self.ask(initialize(version))["result"]["protocolVersion"], version);
        self
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) -> Option<String> {
        let mut ctx = ExtensionContext::new(&mut self.host);
        let (next, reply) = self.connection.take().unwrap().handle_line(line.as_ref(), &mut ctx);
        self.connection = Some(next);
        reply
    }

    pub fn ask(&mut self, line: impl ToString) -> Value {
        serde_json::from_str(&self.send(line.to_string()).expect("a reply")).unwrap()
    }

    pub fn end_input(&mut self) {
        self.connection = self.connection.take().map(|connection| connection.close(None));
    }

    pub fn state(&self) -> &'static str {
        match self.connection.as_ref().unwrap() {
            Connection::Uninitialized(_) => "Uninitialized",
            Connection::Ready(_) => "Ready",
            Connection::Closed(_) => "Closed",
        }
    }

    /// The `params` that a call gives the host, or the reason why the host saw nothing.
    pub fn params_for(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask(stateless(call(tool, arguments)));
        match &std::mem::take(&mut self.host.events)[..] {
            [Event::Tick, Event::Execute { params, .. }] => Ok(params.clone()),
            [] if reply["result"]["isError"] == true => {
                Err(reply["result"]["content"][0]["text"].as_str().unwrap().into())
            }
            events => panic!("{events:?} for {reply}"),
        }
    }
}
