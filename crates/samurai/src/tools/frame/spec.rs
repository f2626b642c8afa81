//! A tool as data. The descriptions are for a model that must pick one, and cost its user tokens.

use std::fmt;
use std::time::Duration;

use crate::machine::Window;

/// What is not read by then is left out, so that the reply comes within 3 s.
const USUAL_TIME_LIMIT: Duration = Duration::from_millis(2500);

/// What a tool is called, what it does and what it takes.
#[derive(Debug)]
pub struct Spec {
    /// One of [`actions`](crate::actions).
    pub action: &'static str,
    /// A name for people.
    pub title: &'static str,
    /// The question that it answers.
    pub description: &'static str,
    /// Whether it changes anything.
    pub effect: Effect,
    /// In the order in which they are listed.
    pub arguments: &'static [Argument],
    pub(crate) time_limit: Duration,
    /// The window of its rates, if that is not the usual recent one.
    pub(crate) window: Option<Window>,
}

/// What a tool does to the machine or the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Nothing.
    Reads,
    /// It replaces a setting.
    Configures,
    /// It ends a process.
    Destroys,
}

/// One argument of a tool.
#[derive(Debug)]
pub struct Argument {
    /// Its key.
    pub name: &'static str,
    /// What it means.
    pub description: &'static str,
    /// What it accepts.
    pub kind: Kind,
    /// What its absence means.
    pub need: Need,
}

/// The values that an argument accepts.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A whole number.
    Integer {
        /// The least.
        min: u32,
        /// The greatest.
        max: u32,
    },
    /// A number from 1 to 100.
    Percent,
    /// True or false.
    Flag,
    /// One of these keywords.
    OneOf(&'static [&'static str]),
    /// A list of these keywords.
    SomeOf(&'static [&'static str]),
    /// One line of text.
    Text {
        /// Its greatest length.
        max_chars: usize,
    },
    /// A regular expression.
    Regex,
    /// A path.
    Path,
}

/// What the absence of an argument means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// It is an error.
    Required,
    /// The tool does without.
    Optional,
    /// This value is taken.
    Default(&'static str),
    /// Exactly one of a tool's alternatives must be given.
    Alternative,
}

impl Spec {
    pub(crate) const fn new(action: &'static str, title: &'static str) -> Self {
        let (effect, time_limit) = (Effect::Reads, USUAL_TIME_LIMIT);
        Self { action, title, description: "", effect, arguments: &[], time_limit, window: None }
    }

    pub(crate) const fn described(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    pub(crate) const fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub(crate) const fn taking(self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self }
    }

    /// For work that is slow on a large machine, and useless in part. It should report progress.
    pub(crate) const fn thorough(self) -> Self {
        Self { time_limit: Duration::from_secs(20), ..self }
    }

    pub(crate) const fn with_window(self, window: Window) -> Self {
        Self { window: Some(window), ..self }
    }
}

impl Argument {
    pub(crate) const fn optional(
        name: &'static str,
        kind: Kind,
        description: &'static str,
    ) -> Self {
        Self { name, description, kind, need: Need::Optional }
    }

    pub(crate) const fn required(
        name: &'static str,
        kind: Kind,
        description: &'static str,
    ) -> Self {
        Self { name, description, kind, need: Need::Required }
    }

    pub(crate) const fn or_default(self, value: &'static str) -> Self {
        Self { need: Need::Default(value), ..self }
    }

    pub(crate) const fn alternative(self) -> Self {
        Self { need: Need::Alternative, ..self }
    }
}

impl Kind {
    pub(crate) const PID: Self = Self::Integer { min: 1, max: i32::MAX.unsigned_abs() };
    pub(crate) const PORT: Self = Self::Integer { min: 1, max: 65_535 };
}

/// Completes "… must be".
impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { min, max } => write!(out, "a number from {min} to {max}"),
            Self::Percent => write!(out, "a number from 1 to 100"),
            Self::Flag => write!(out, "true or false"),
            Self::OneOf(choices) => write!(out, "one of {}", choices.join(", ")),
            Self::SomeOf(choices) => write!(out, "some of {}", choices.join(", ")),
            Self::Text { .. } | Self::Regex | Self::Path => write!(out, "text"),
        }
    }
}
