//! The tools of this project's samurai, taken from its registry.

use std::sync::LazyLock;

use xtop_plugin_samurai::tools as samurai;

use super::argument::{Argument, Kind, Need};
use super::tool::{Effect, Tool};

pub(super) static TOOLS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| samurai::specs().map(tool).collect());

fn tool(spec: &samurai::Spec) -> Tool {
    let effect = match spec.effect {
        samurai::Effect::Reads => Effect::Reads,
        samurai::Effect::Configures => Effect::Configures,
        samurai::Effect::Destroys => Effect::Destroys,
    };
    let arguments = Vec::from_iter(spec.arguments.iter().map(argument)).leak();
    Tool::new(effect, spec.action, spec.title, spec.description).taking(arguments)
}

/// A foreign samurai has none of these types, so the extension cannot use them as its own.
fn argument(argument: &samurai::Argument) -> Argument {
    let kind = match argument.kind {
        samurai::Kind::Integer { min, max } => Kind::Integer { min, max },
        samurai::Kind::Percent => Kind::Percent,
        samurai::Kind::Flag => Kind::Flag,
        samurai::Kind::OneOf(choices) => Kind::OneOf(choices),
        samurai::Kind::SomeOf(choices) => Kind::SomeOf(choices),
        samurai::Kind::Text { max_chars } => Kind::Text { max_chars },
        samurai::Kind::Regex => Kind::Regex,
        samurai::Kind::Path => Kind::Path,
    };
    Argument::new(argument.name, kind, argument.description).need(match argument.need {
        samurai::Need::Required => Need::Required,
        samurai::Need::Optional => Need::Optional,
        samurai::Need::Default(value) => Need::Default(value),
        samurai::Need::Alternative => Need::Alternative,
    })
}
