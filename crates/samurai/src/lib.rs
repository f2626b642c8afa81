//! The monitoring actions behind xtop's MCP tools, as pure logic over a [`Machine`].
//!
//! An independent implementation of the xtop project's plugin of the same name. [`PLUGIN_ID`] and
//! the first twelve [`actions`] are shared with it; everything else is ours alone.

pub mod actions;
mod alerts;
mod answers;
mod error;
mod history;
pub mod machine;
mod patterns;
mod plugin;
pub mod request;
mod secrets;
mod text;
mod units;

pub use error::Error;
pub use machine::Machine;
pub use plugin::Samurai;
pub use text::Text;

/// The id under which a kernel hosts this plugin.
pub const PLUGIN_ID: &str = "samurai";

/// A process id.
pub type Pid = u32;
