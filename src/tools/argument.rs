//! One argument: what it accepts, and how its value is spelled for samurai.

use std::fmt;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::json::{self, Shape};

const MAX_REGEX_CHARS: usize = 1000;
const MAX_PATH_CHARS: usize = 4096;
/// Room for the longest path with every character escaped.
const MAX_VALUE_BYTES: usize = 50_000;
/// From 1, so that a fraction such as 0.9 or a zero-filled value is not taken at its word.
pub(super) const PERCENT: (u32, u32) = (1, 100);

pub(super) struct Argument {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) kind: Kind,
    pub(super) need: Need,
}

/// An argument that a call has a fit value for.
pub(super) struct Given {
    pub(super) argument: &'static Argument,
    /// In one spelling: keywords as they are declared, and lists joined by commas.
    pub(super) value: String,
}

#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "extended-tools"),
    expect(dead_code, reason = "xtop's tools use only some")
)]
pub(super) enum Kind {
    Integer { min: u32, max: u32 },
    Percent,
    Flag,
    OneOf(&'static [&'static str]),
    SomeOf(&'static [&'static str]),
    Text { max_chars: usize },
    Regex,
    Path,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Required,
    Optional,
    Default(&'static str),
    /// Exactly one of a tool's alternatives must be given.
    Alternative,
}

/// The value is not what the argument's [`Kind`] describes.
pub(super) struct Unfit;

impl Argument {
    pub(super) const fn new(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, description, kind, need: Need::Optional }
    }

    pub(super) const fn need(self, need: Need) -> Self {
        Self { need, ..self }
    }

    pub(super) const fn required(self) -> Self {
        self.need(Need::Required)
    }

    /// Whether `name` means this argument: `groupBy` and `Group-By` are `group_by`.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        letters(self.name).eq(letters(name))
    }

    /// The value in samurai's spelling, or `None` if it counts as absent.
    pub(super) fn read(&self, value: &RawValue) -> Result<Option<String>, Unfit> {
        let text = as_text(value, self.kind)?;
        // Models fill the optional arguments that they do not mean with a zero of some type.
        let zero = match self.kind {
            Kind::Integer { .. } | Kind::Flag => text.trim(),
            _ => value.get(),
        };
        let zero_filled = self.need != Need::Required && zero.parse() == Ok(0.0);
        let blank = if matches!(self.kind, Kind::Regex) { &text } else { text.trim() }.is_empty();
        if zero_filled || blank {
            return Ok(None);
        }
        self.kind.spell(&text)
    }
}

impl Given {
    pub(super) fn to_json(&self) -> Value {
        match self.argument.kind {
            Kind::Integer { .. } | Kind::Percent | Kind::Flag => {
                self.value.parse().unwrap_or_default()
            }
            Kind::SomeOf(_) => self.value.split(',').collect(),
            Kind::OneOf(_) | Kind::Text { .. } | Kind::Regex | Kind::Path => {
                self.value.as_str().into()
            }
        }
    }
}

fn as_text(value: &RawValue, kind: Kind) -> Result<String, Unfit> {
    match (json::shape(value), kind) {
        _ if value.get().len() > MAX_VALUE_BYTES => Err(Unfit),
        (Shape::Null, _) => Ok(String::new()),
        (Shape::String, _) => json::read(value).ok_or(Unfit),
        (Shape::Number, _) | (Shape::Boolean, Kind::Flag) => Ok(value.get().to_owned()),
        (Shape::Array, Kind::SomeOf(_)) => {
            json::read::<Vec<String>>(value).map(|items| items.join(",")).ok_or(Unfit)
        }
        _ => json::read::<[(); 0]>(value).map(|[]| String::new()).ok_or(Unfit),
    }
}

impl Kind {
    fn spell(self, text: &str) -> Result<Option<String>, Unfit> {
        let trimmed = text.trim();
        let spelled = match self {
            Self::Integer { min, max } => number(trimmed, min, max)
                .filter(|number| number.fract() == 0.0)
                .map(|number| number.to_string()),
            Self::Percent => {
                let digits = trimmed.strip_suffix('%').unwrap_or(trimmed).trim_end();
                number(digits, PERCENT.0, PERCENT.1).map(|number| number.to_string())
            }
            Self::Flag if trimmed.eq_ignore_ascii_case("false") => return Ok(None),
            Self::Flag => choice(&["true"], trimmed).map(str::to_owned),
            Self::OneOf(choices) => choice(choices, trimmed).map(str::to_owned),
            Self::SomeOf(choices) => return several_choices(choices, trimmed),
            Self::Text { max_chars } => within(trimmed, max_chars)
                .filter(|text| !text.contains(char::is_control))
                .map(str::to_owned),
            Self::Regex => within(text, MAX_REGEX_CHARS).map(str::to_owned),
            Self::Path => within(text, MAX_PATH_CHARS).map(str::to_owned),
        };
        spelled.map(Some).ok_or(Unfit)
    }
}

fn number(text: &str, min: u32, max: u32) -> Option<f64> {
    text.parse().ok().filter(|number| (f64::from(min)..=f64::from(max)).contains(number))
}

fn within(text: &str, max_chars: usize) -> Option<&str> {
    text.chars().nth(max_chars).is_none().then_some(text)
}

fn choice(choices: &[&'static str], text: &str) -> Option<&'static str> {
    choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text))
}

fn several_choices(choices: &[&'static str], text: &str) -> Result<Option<String>, Unfit> {
    let mut chosen = Vec::new();
    for word in text.split(',').flat_map(str::split_whitespace) {
        let choice = choice(choices, word).ok_or(Unfit)?;
        if !chosen.contains(&choice) {
            chosen.push(choice);
        }
    }
    Ok((!chosen.is_empty()).then(|| chosen.join(",")))
}

/// Completes "… must be".
impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { min, max } => write!(out, "a whole number from {min} to {max}"),
            Self::Percent => write!(out, "a percentage from {} to {}", PERCENT.0, PERCENT.1),
            Self::Flag => write!(out, "true or false"),
            Self::OneOf(choices) => write!(out, "one of {}", choices.join(", ")),
            Self::SomeOf(choices) => write!(out, "comma-separated from {}", choices.join(", ")),
            Self::Text { max_chars } => write!(out, "one line of at most {max_chars} characters"),
            Self::Regex => write!(out, "a regex of at most {MAX_REGEX_CHARS} characters"),
            Self::Path => write!(out, "a path of at most {MAX_PATH_CHARS} characters"),
        }
    }
}
