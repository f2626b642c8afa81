//! JSON-RPC 2.0 as MCP narrows it: lines in, replies out.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::error::{Code, RpcError};
use super::id::Id;
use super::json::{self, Shape};

/// The longest line that is read, not counting its ending: 4 MiB.
pub const MAX_LINE_BYTES: usize = 4 << 20;
/// The most messages in one batch.
pub const MAX_BATCH_LENGTH: usize = 100;
/// The deepest nesting of arrays and objects in one request.
pub const MAX_NESTING: usize = 64;

/// A request's `result` as JSON, or its `error`.
pub type Outcome = Result<Box<RawValue>, RpcError>;

pub(crate) enum Line<'a> {
    Blank,
    Malformed(RpcError),
    Single(Message<'a>),
    Batch(Vec<Message<'a>>),
}

pub(crate) enum Message<'a> {
    Request {
        id: Id<'a>,
        method: Cow<'a, str>,
        params: Option<&'a RawValue>,
    },
    Notification {
        method: Cow<'a, str>,
        params: Option<&'a RawValue>,
    },
    /// We send no requests, so no response matters.
    Response,
    Invalid {
        id: Option<Id<'a>>,
        error: RpcError,
    },
}

impl<'a> Line<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Self {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.len() > MAX_LINE_BYTES {
            return Self::refused(format!("a line may have at most {MAX_LINE_BYTES} bytes"));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Self::Blank;
        }
        // The usual line is read in one pass. Any other is read again, to say what is wrong with it.
        if let Ok(text) = str::from_utf8(line)
            && text.starts_with('{')
            && let Ok(envelope) = serde_json::from_str(text)
        {
            return Self::Single(Message::open(envelope, text));
        }
        match serde_json::from_slice::<&RawValue>(line) {
            Ok(value) if json::shape(value) == Shape::Array => Self::batch(value),
            Ok(value) => Self::Single(Message::parse(value)),
            Err(error) => Self::Malformed(
                Code::ParseError.because(format!("the line is not JSON in UTF-8: {error}")),
            ),
        }
    }

    fn batch(array: &'a RawValue) -> Self {
        // Counted first, which takes no memory.
        let length = json::read::<Vec<IgnoredAny>>(array).unwrap_or_default().len();
        if !(1..=MAX_BATCH_LENGTH).contains(&length) {
            return Self::refused(format!("a batch must have 1 to {MAX_BATCH_LENGTH} messages"));
        }
        let elements: Vec<&RawValue> = json::read(array).unwrap_or_default();
        Self::Batch(elements.into_iter().map(Message::parse).collect())
    }

    fn refused(reason: String) -> Self {
        Self::Single(Message::invalid(None, reason))
    }
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    jsonrpc: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct IdAlone<'a> {
    id: &'a RawValue,
}

fn even_if_null<'de, D: Deserializer<'de>>(member: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(member).map(Some)
}

impl<'a> Message<'a> {
    fn parse(value: &'a RawValue) -> Self {
        if let Some(envelope) = json::read_object(value) {
            return Self::open(envelope, value.get());
        }
        let id = json::read_object(value).and_then(|IdAlone { id }| Id::new(id));
        Self::invalid(id, "a message must be an object that names no member twice")
    }

    fn open(envelope: Envelope<'a>, text: &str) -> Self {
        if envelope.method.is_none() && envelope.result.or(envelope.error).is_some() {
            return Self::Response;
        }
        let id = envelope.id.and_then(Id::new);
        if envelope.jsonrpc.and_then(json::string).is_none_or(|version| version != "2.0") {
            return Self::invalid(id, r#"jsonrpc must be "2.0""#);
        }
        let Some(method) = envelope.method.and_then(json::string) else {
            return Self::invalid(id, "method must be a string");
        };
        match id {
            None if envelope.id.is_none() => Self::Notification { method, params: envelope.params },
            None => Self::invalid(None, "id must be a string or an integer"),
            Some(_) if json::nests_deeper(text, MAX_NESTING) => {
                Self::invalid(id, format!("a request may nest at most {MAX_NESTING} deep"))
            }
            Some(id) => Self::Request { id, method, params: envelope.params },
        }
    }

    pub(crate) fn invalid(id: Option<Id<'a>>, reason: impl Into<String>) -> Self {
        Self::Invalid { id, error: Code::InvalidRequest.because(reason) }
    }
}

pub(crate) fn result(result: &impl Serialize) -> Outcome {
    serde_json::value::to_raw_value(result)
        .map_err(|error| Code::InternalError.because(error.to_string()))
}

/// One response, without a line ending.
pub(crate) fn response(id: Option<&RawValue>, outcome: &Outcome) -> String {
    let (id_key, id) = id.map_or(("", ""), |id| (r#","id":"#, id.get()));
    let error;
    let (key, value) = match outcome {
        Ok(result) => (r#","result":"#, result.get()),
        Err(refusal) => {
            error = serde_json::json!(refusal).to_string();
            (r#","error":"#, error.as_str())
        }
    };
    let mut line = [r#"{"jsonrpc":"2.0""#, id_key, id, key, value, "}\n"].concat();
    // That leaves room for the ending, so that a transport need not copy the line to add it.
    line.pop();
    line
}
