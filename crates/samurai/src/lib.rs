//! The monitoring actions behind xtop's MCP tools.

pub mod actions;
mod error;
pub mod request;

pub use error::Error;

/// The id under which a kernel hosts this plugin.
pub const PLUGIN_ID: &str = "samurai";

/// A process id.
pub type Pid = u32;
