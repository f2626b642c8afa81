//! The tools. Each is declared once, in `table`; its listing and its checks are derived from that.

mod argument;
mod call;
mod listing;
mod output;
mod table;

use argument::Argument;
pub(crate) use call::Checked;
pub(crate) use listing::Listing;
pub(crate) use output::Output;
pub use output::{MAX_LIST_BYTES, MAX_OUTPUT_BYTES};

use crate::protocol::error::quoted;

/// The samurai actions behind xtop's twelve tools, in `tools/list` order.
pub const TOOL_ACTIONS: [&str; 12] = {
    let mut actions = [""; 12];
    let mut index = 0;
    while index < actions.len() {
        actions[index] = table::CORE[index].action;
        index += 1;
    }
    actions
};

/// The name of an action's tool: `system.summary` is `system_summary`.
pub fn tool_name(action: &str) -> String {
    name_chars(action).collect()
}

/// The action behind one of xtop's twelve tools.
pub fn action_for_tool(name: &str) -> Option<&'static str> {
    Toolset::default().find(name).ok().map(|tool| tool.action)
}

fn name_chars(action: &str) -> impl Iterator<Item = char> {
    action.chars().map(|character| if character == '.' { '_' } else { character })
}

pub(crate) struct Tool {
    pub(crate) action: &'static str,
    title: &'static str,
    description: &'static str,
    /// More description, which holds only with this project's samurai.
    extended_description: &'static str,
    effect: Effect,
    /// In the order of samurai's `params`.
    arguments: &'static [Argument],
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Configures,
    Destroys,
}

/// Which tools a host serves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Toolset {
    pub(crate) read_only: bool,
    pub(crate) extended: bool,
}

impl Toolset {
    pub(crate) fn tools(self) -> impl Iterator<Item = &'static Tool> {
        let extended = table::EXTENDED.iter().filter(move |_| self.extended);
        let all = table::CORE.iter().chain(extended);
        all.filter(move |tool| !self.read_only || tool.effect == Effect::Reads)
    }

    pub(crate) fn find(self, name: &str) -> Result<&'static Tool, String> {
        let named = |tool: &&Tool| {
            tool.action.len() == name.len() && name_chars(tool.action).eq(name.chars())
        };
        self.tools().find(named).ok_or_else(|| {
            let names: Vec<_> = self.tools().map(|tool| tool_name(tool.action)).collect();
            let mode = if self.read_only { "read-only server" } else { "server" };
            format!("no tool {} on this {mode}, which has {}", quoted(name), names.join(", "))
        })
    }
}

impl Tool {
    fn arguments(&self, toolset: Toolset) -> impl Iterator<Item = &'static Argument> + use<> {
        self.arguments.iter().filter(move |argument| toolset.extended || !argument.extended)
    }
}
