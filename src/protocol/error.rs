//! Protocol errors. A tool that fails is not one: see `tools::output`.

use std::fmt;

use serde::{Serialize, Serializer};

/// A JSON-RPC error object.
#[derive(Debug, Serialize)]
pub struct RpcError {
    code: Code,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<VersionMismatch>,
}

/// No revision has a code for "not initialized", and 2026-07-28 forbids inventing one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    /// The server cannot go on: a session that sends this closes.
    InternalError = -32603,
    UnsupportedVersion = -32022,
}

#[derive(Debug, Serialize)]
struct VersionMismatch {
    requested: String,
    supported: [&'static str; 1],
}

impl Code {
    pub(crate) fn because(self, message: impl Into<String>) -> RpcError {
        RpcError { code: self, message: message.into(), data: None }
    }
}

impl RpcError {
    /// Whether the host has failed for good. [`Connection`](crate::Connection) then closes.
    pub fn is_fatal(&self) -> bool {
        self.code == Code::InternalError
    }

    pub(crate) fn unsupported_version(requested: &str, supported: &'static str) -> Self {
        let error = Code::UnsupportedVersion.because(format!(
            "protocol version {} is not served per request; use {supported}, or initialize",
            quoted(requested)
        ));
        Self {
            data: Some(VersionMismatch {
                requested: shortened(requested, 60),
                supported: [supported],
            }),
            ..error
        }
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for RpcError {}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(*self as i32)
    }
}

/// A client's text, made short and inert enough to stand in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text, 60))
}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
