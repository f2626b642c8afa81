//! One tool, as it is declared.

use super::argument::Argument;

pub(crate) struct Tool {
    pub(super) action: &'static str,
    pub(super) title: &'static str,
    pub(super) description: &'static str,
    pub(super) effect: Effect,
    /// In the order of samurai's `params`.
    pub(super) arguments: &'static [Argument],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Reads,
    Configures,
    Destroys,
}

/// The name of an action's tool: `system.summary` is `system_summary`.
pub fn tool_name(action: &str) -> String {
    action.replace('.', "_")
}

impl Tool {
    pub(super) const fn new(
        effect: Effect,
        action: &'static str,
        title: &'static str,
        description: &'static str,
    ) -> Self {
        Self { action, title, description, effect, arguments: &[] }
    }

    pub(super) const fn reading(
        action: &'static str,
        title: &'static str,
        description: &'static str,
    ) -> Self {
        Self::new(Effect::Reads, action, title, description)
    }

    pub(super) const fn taking(self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        let own = self.action.bytes().map(|byte| if byte == b'.' { b'_' } else { byte });
        self.action.len() == name.len() && own.eq(name.bytes())
    }
}
