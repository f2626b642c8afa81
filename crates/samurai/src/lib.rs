//! The monitoring actions behind xtop's MCP tools, as pure logic over a [`Machine`].
//!
//! An independent implementation of the xtop project's plugin of the same name. [`PLUGIN_ID`] and
//! the first twelve [`actions`] are shared with it; everything else is ours alone.
//!
//! Each module uses only those below it:
//!
//! ```text
//! plugin     an action and its params, to an answer
//! tools      one file for each action
//! state      what lasts from one action to the next
//! analysis   rankings, findings, alerts and history
//! reading    one action's view of the machine, and its gaps
//! machine    what a kernel supplies
//! redact     masking
//! ```

pub mod actions;
mod analysis;
mod error;
mod lineage;
pub mod machine;
mod order;
mod patterns;
mod plugin;
mod reading;
mod redact;
mod state;
mod sync;
pub mod tools;
mod units;

pub use analysis::Severity;
pub use error::Error;
pub use lineage::lineage;
pub use machine::Machine;
pub use order::{OrderBy, distinct};
pub use plugin::{Failure, Samurai};
pub use redact::{RawText, Text};
pub use sync::lock;
pub use units::duration;

/// The id under which a kernel hosts this plugin.
pub const PLUGIN_ID: &str = "samurai";

/// A process id.
pub type Pid = u32;
