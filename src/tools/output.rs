//! What a tool says: the plugin's answer, bounded, or the reason why there is none.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::protocol::error::shortened;
use crate::protocol::json::{self, Members, Shape};
use crate::protocol::jsonrpc::MAX_NESTING;

/// The most text in a list. A longer one loses rows from its end.
pub const MAX_LIST_BYTES: usize = 16_000;
/// The most text in an answer that has no rows to lose. A longer one is an error.
pub const MAX_OUTPUT_BYTES: usize = 256_000;

const MAX_FAILURE_CHARS: usize = 2000;

/// A list has no key for remarks, so samurai puts them after its JSON. No JSON contains this.
const NOTE_MARKER: &str = "\nnote: ";

pub(crate) struct Output<'a> {
    body: Body<'a>,
    notes: Vec<String>,
}

enum Body<'a> {
    Json(Cow<'a, RawValue>),
    /// Another kernel's plugin may answer in prose.
    Prose(&'a str),
    Failure(String),
}

#[derive(Serialize)]
struct Structured<'a> {
    #[serde(flatten)]
    answer: Answer<'a>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer<'a> {
    Object(#[serde(serialize_with = "as_map")] Members<'a>),
    List { items: &'a RawValue },
    Other { value: &'a RawValue },
    Prose { text: &'a str },
}

impl<'a> Output<'a> {
    pub(crate) fn failure(reason: &str) -> Self {
        Self { body: Body::Failure(shortened(reason, MAX_FAILURE_CHARS)), notes: Vec::new() }
    }

    pub(crate) fn from_plugin(answer: &'a str, mut notes: Vec<String>) -> Self {
        let mut parts = answer.split(NOTE_MARKER);
        let text = parts.next().unwrap_or_default();
        notes.extend(parts.take(10).map(|note| shortened(note, MAX_FAILURE_CHARS)));

        let body = match serde_json::from_str::<&RawValue>(text) {
            Ok(value) if !json::nests_deeper(text, MAX_NESTING) => {
                Body::Json(on_one_line(without_excess_rows(value, &mut notes)))
            }
            _ => Body::Prose(text),
        };
        let output = Self { body, notes };
        match output.text().len() {
            ..=MAX_OUTPUT_BYTES => output,
            size => Self::failure(&format!(
                "the answer has {size} bytes, over the limit of {MAX_OUTPUT_BYTES}"
            )),
        }
    }

    pub(crate) fn failed(&self) -> bool {
        matches!(self.body, Body::Failure(_))
    }

    pub(crate) fn text(&self) -> &str {
        match &self.body {
            Body::Json(value) => value.get(),
            Body::Prose(text) => text,
            Body::Failure(reason) => reason,
        }
    }

    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Always an object, and with the notes, because a client may show only this half.
    pub(crate) fn structured(&self) -> Option<Cow<'_, RawValue>> {
        let answer = match &self.body {
            Body::Failure(_) => return None,
            Body::Prose(text) => Answer::Prose { text },
            Body::Json(value) => match json::shape(value) {
                Shape::Array => Answer::List { items: value },
                Shape::Object if self.notes.is_empty() => return Some(Cow::Borrowed(value)),
                _ => json::read::<Members>(value)
                    .filter(|members| members.0.iter().all(|(name, _)| name != "notes"))
                    .map_or(Answer::Other { value }, Answer::Object),
            },
        };
        to_raw_value(&Structured { answer, notes: &self.notes }).ok().map(Cow::Owned)
    }
}

fn without_excess_rows<'a>(value: &'a RawValue, notes: &mut Vec<String>) -> Cow<'a, RawValue> {
    if value.get().len() <= MAX_LIST_BYTES {
        return Cow::Borrowed(value);
    }
    let Some(mut rows) = json::read::<Vec<&RawValue>>(value) else { return Cow::Borrowed(value) };
    let (total, mut size) = (rows.len(), "[".len());
    rows.retain(|row| {
        size += row.get().len() + ",".len();
        size <= MAX_LIST_BYTES
    });
    if rows.len() < total {
        notes.push(format!(
            "List cut to its first {} of {total} rows, to fit {} KB.",
            rows.len(),
            MAX_LIST_BYTES / 1000
        ));
    }
    Cow::Owned(to_raw_value(&rows).unwrap_or_default())
}

/// Pretty-printed JSON would break the framing. In JSON, a line break can only be spacing.
fn on_one_line(value: Cow<'_, RawValue>) -> Cow<'_, RawValue> {
    if !value.get().contains('\n') && !value.get().contains('\r') {
        return value;
    }
    Cow::Owned(RawValue::from_string(value.get().replace(['\n', '\r'], "")).unwrap_or_default())
}

fn as_map<S: Serializer>(members: &Members, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.0.iter().map(|(name, value)| (name, value)))
}
