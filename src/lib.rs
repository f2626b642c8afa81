//! An MCP server that lets an AI assistant see and manage a machine through xtop.
//!
//! A kernel hosts it with `McpExtension::new().run_server("mcp", &mut ctx)`, which serves standard
//! input and output. The same session runs over any reader and writer:
//!
//! ```
//! use xtop_extension_api::{ExtensionContext, ExtensionError, ExtensionHost};
//! use xtop_extension_mcp::{McpExtension, run_mcp_server};
//!
//! struct Kernel;
//!
//! impl ExtensionHost for Kernel {
//!     fn tick(&mut self) {}
//!
//!     fn execute_plugin(&mut self, _: &str, action: &str, _: &str) -> Result<String, ExtensionError> {
//!         assert_eq!(action, "threshold.get");
//!         Ok(r#"{"cpu":90,"mem":90,"disk":90}"#.into())
//!     }
//! }
//!
//! let input = r#"
//! {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
//! {"jsonrpc":"2.0","method":"notifications/initialized"}
//! {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"threshold_get"}}
//! "#;
//! let mut output = Vec::new();
//! let mut kernel = Kernel;
//! let mut ctx = ExtensionContext::new(&mut kernel);
//! run_mcp_server(&McpExtension::new(), input.as_bytes(), &mut output, &mut ctx)?;
//!
//! let output = String::from_utf8(output)?;
//! assert_eq!(output.lines().count(), 2);
//! assert!(output.contains(r#""structuredContent":{"cpu":90,"mem":90,"disk":90}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start reading at [`Connection`], which holds the state table. The crate serves tools over
//! stdio, at MCP revisions 2024-11-05 to 2026-07-28. It has no resources, prompts or HTTP.

mod extension;
mod protocol;
mod session;
mod tools;
mod transport;

pub use extension::{McpExtension, run_mcp_server};
pub use protocol::error::RpcError;
pub use protocol::jsonrpc::{MAX_BATCH_LENGTH, MAX_LINE_BYTES, MAX_NESTING, Outcome};
pub use protocol::notifications::Progress;
pub use protocol::params::Params;
pub use session::{Closed, Connection, Ready, Session, Uninitialized};
pub use tools::{MAX_LIST_BYTES, MAX_OUTPUT_BYTES, TOOL_ACTIONS, action_for_tool, tool_name};
pub use transport::{MAX_READ_AHEAD_BYTES, RunningCall, Server};
