//! JSON-RPC and MCP as data: messages, errors, revisions and how one is agreed on.

pub(crate) mod error;
pub(crate) mod id;
pub(crate) mod json;
pub(crate) mod jsonrpc;
pub(crate) mod negotiation;
pub(crate) mod notifications;
pub(crate) mod params;
pub(crate) mod revision;
