//! The tools. Each is declared once; its listing and its checks are derived from that.

mod argument;
mod call;
#[cfg(feature = "extended-tools")]
mod extended;
mod listing;
mod output;
mod table;
mod tool;
mod xtop_syntax;

pub(crate) use call::Checked;
pub(crate) use listing::Listing;
pub(crate) use output::{AnswerSize, Output};
pub use output::{MAX_LIST_BYTES, MAX_OUTPUT_BYTES};
use table::XTOP_TOOLS;
pub use tool::tool_name;
use tool::{Effect, Tool};

use crate::protocol::error::quoted;

/// The samurai actions behind xtop's twelve tools, in `tools/list` order.
pub const TOOL_ACTIONS: [&str; 12] = {
    let mut actions = [""; 12];
    let mut index = 0;
    while index < actions.len() {
        actions[index] = XTOP_TOOLS[index].action;
        index += 1;
    }
    actions
};

/// The action behind one of xtop's twelve tools.
pub fn action_for_tool(name: &str) -> Option<&'static str> {
    Toolset::default().find(name).ok().map(|tool| tool.action)
}

/// Which tools a host serves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Toolset {
    pub(crate) read_only: bool,
    /// Whether the host has this project's samurai.
    pub(crate) extended: bool,
    /// The actions that the host cannot answer.
    pub(crate) unsupported: &'static [&'static str],
}

impl Toolset {
    pub(crate) fn tools(self) -> impl Iterator<Item = &'static Tool> {
        let all: &[Tool] = match self.extended {
            #[cfg(feature = "extended-tools")]
            true => &extended::TOOLS,
            _ => XTOP_TOOLS,
        };
        let supported = all.iter().filter(move |tool| !self.unsupported.contains(&tool.action));
        supported.filter(move |tool| !self.read_only || tool.effect == Effect::Reads)
    }

    pub(crate) fn find(self, name: &str) -> Result<&'static Tool, String> {
        self.tools().find(|tool| tool.is_named(name)).ok_or_else(|| {
            let names: Vec<_> = self.tools().map(|tool| tool_name(tool.action)).collect();
            let mode = if self.read_only { "read-only server" } else { "server" };
            format!("no tool {} on this {mode}, which has {}", quoted(name), names.join(", "))
        })
    }
}
