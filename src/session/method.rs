//! The methods, and the answers that need no session.

use serde::Serialize;

use crate::protocol::error::{Code, RpcError, quoted};
use crate::protocol::json::{self, Shape};
use crate::protocol::jsonrpc::{self, Outcome};
use crate::protocol::params::Params;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Initialize,
    Ping,
    Discover,
    ToolsList,
    ToolsCall,
    Listen,
    Unknown,
}

impl Method {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "initialize" => Self::Initialize,
            "ping" => Self::Ping,
            "server/discover" => Self::Discover,
            "tools/list" => Self::ToolsList,
            "tools/call" => Self::ToolsCall,
            "subscriptions/listen" => Self::Listen,
            _ => Self::Unknown,
        }
    }
}

pub(super) fn handle_ping(params: Params) -> Outcome {
    #[derive(Serialize)]
    struct Pong {}

    params.fields().and_then(|_| jsonrpc::result(&Pong {}))
}

/// The stream stays open and silent, so all that it needs is to be well-formed.
pub(super) fn check_listen(params: Params) -> Result<(), RpcError> {
    match params.fields()?.notifications.map(json::shape) {
        Some(Shape::Object) => Ok(()),
        _ => Err(Code::InvalidParams.because("params.notifications must be an object")),
    }
}

pub(super) fn not_initialized() -> RpcError {
    Code::InvalidParams.because(
        "the session is not initialized: send initialize first, or put \
         io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities \
         in params._meta",
    )
}

pub(super) fn already_initialized() -> RpcError {
    Code::InvalidRequest.because("the session is already initialized")
}

pub(super) fn not_found(name: &str) -> RpcError {
    Code::MethodNotFound
        .because(format!("no method {} at this revision; this server has only tools", quoted(name)))
}
