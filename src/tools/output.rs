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
/// Likewise, before the notes: the action has an answer, but did not achieve what it was for.
const SHORTFALL_MARKER: &str = "\nfailed: ";
const MAX_NOTES: usize = 30;

/// Whether the two limits on an answer's size apply.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum AnswerSize {
    #[default]
    Limited,
    Whole,
}

pub(crate) struct Output<'a> {
    body: Body<'a>,
    shortfall: Option<String>,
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
        let mut notes = Vec::new();
        let reason = shortened(without_notes(reason, &mut notes), MAX_FAILURE_CHARS);
        Self { body: Body::Failure(reason), shortfall: None, notes }
    }

    pub(crate) fn from_plugin(answer: &'a str, mut notes: Vec<String>, size: AnswerSize) -> Self {
        let text = without_notes(answer, &mut notes);
        let (text, shortfall) = match text.contains('\n').then(|| text.split_once(SHORTFALL_MARKER))
        {
            Some(Some((text, reason))) => (text, Some(shortened(reason, MAX_FAILURE_CHARS))),
            _ => (text, None),
        };
        let body = match serde_json::from_str::<&RawValue>(text) {
            Ok(value) if !json::nests_deeper(text, MAX_NESTING) => {
                Body::Json(on_one_line(match size {
                    AnswerSize::Limited => without_excess_rows(value, &mut notes),
                    AnswerSize::Whole => Cow::Borrowed(value),
                }))
            }
            _ => Body::Prose(text),
        };
        let output = Self { body, shortfall, notes };
        match (size, output.text().len()) {
            (AnswerSize::Whole, _) | (_, ..=MAX_OUTPUT_BYTES) => output,
            (AnswerSize::Limited, bytes) => Self::failure(&format!(
                "the answer has {bytes} bytes, over the limit of {MAX_OUTPUT_BYTES}"
            )),
        }
    }

    pub(crate) fn failed(&self) -> bool {
        matches!(self.body, Body::Failure(_))
    }

    pub(crate) fn shortfall(&self) -> Option<&str> {
        self.shortfall.as_deref()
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

fn without_notes<'a>(answer: &'a str, notes: &mut Vec<String>) -> &'a str {
    if !answer.contains('\n') {
        return answer;
    }
    let mut parts = answer.split(NOTE_MARKER);
    let text = parts.next().unwrap_or_default();
    notes.extend(parts.by_ref().take(MAX_NOTES).map(|note| shortened(note, MAX_FAILURE_CHARS)));
    notes.extend(parts.next().map(|_| format!("{} more notes are left out.", 1 + parts.count())));
    text
}

fn without_excess_rows<'a>(value: &'a RawValue, notes: &mut Vec<String>) -> Cow<'a, RawValue> {
    if value.get().len() <= MAX_LIST_BYTES {
        return Cow::Borrowed(value);
    }
    let Some(mut rows) = json::read::<Vec<&RawValue>>(value) else { return Cow::Borrowed(value) };
    let (all, limit) = (rows.len(), MAX_LIST_BYTES / 1000);
    // A row that could not fit even alone must not take the others with it.
    let is_too_long = |row: &&RawValue| row.get().len() + "[]".len() > MAX_LIST_BYTES;
    if let Some(first) = rows.iter().position(is_too_long) {
        let start = shortened(rows[first].get(), 200);
        rows.retain(|row| !is_too_long(row));
        let count = all - rows.len();
        notes.push(format!(
            "Left out {count} of {all} rows for being over {limit} KB each. Row {} starts: {start:?}",
            first + 1
        ));
    }
    let (total, mut size) = (rows.len(), "[".len());
    rows.retain(|row| {
        size += row.get().len() + ",".len();
        size <= MAX_LIST_BYTES
    });
    if rows.len() < total {
        notes.push(format!(
            "List cut to its first {} of {total} rows, to fit {limit} KB.",
            rows.len()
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
