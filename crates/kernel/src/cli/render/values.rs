//! One value in words. Its key tells its unit.

use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Map, Value};
use xtop_plugin_samurai::{Severity, duration};

use super::page::{PLAIN, style_of, styled};

pub(super) type Object = Map<String, Value>;

/// Sizes and durations show their own unit, and a heading must not be much wider than its column.
const SHORTENINGS: [(&str, &str); 6] = [
    ("_bytes", ""),
    ("_per_sec", "/s"),
    ("_secs", ""),
    ("secs_", ""),
    ("short_lived_", ""),
    ("_namespace_of_pid", "_ns_of"),
];

pub(super) fn label(key: &str) -> String {
    SHORTENINGS.iter().fold(key.to_owned(), |label, (long, short)| label.replace(long, short))
}

pub(super) fn text(key: &str, value: &Value) -> String {
    match (value, value.as_u64()) {
        (Value::Null, _) => "-".into(),
        (Value::String(word), _) if key == "severity" => {
            styled(Severity::deserialize(value).map_or(PLAIN, style_of), word)
        }
        (Value::String(word), _) => word.clone(),
        (Value::Array(items), _) if items.is_empty() => "none".into(),
        (Value::Array(items), _) => {
            Vec::from_iter(items.iter().map(|item| text(key, item))).join(", ")
        }
        (Value::Object(members), _) => {
            let member =
                |(key, value): (&String, _)| format!("{} {}", label(key), text(key, value));
            Vec::from_iter(members.iter().map(member)).join(", ")
        }
        (_, Some(bytes)) if key.contains("_bytes") => ByteSize(bytes).to_string(),
        (_, Some(secs)) if key.contains("secs") || key == "run_time" => seconds(secs),
        _ => value.to_string(),
    }
}

pub(super) fn seconds(secs: u64) -> String {
    duration(Duration::from_secs(secs))
}

pub(super) fn percent(share: f64) -> String {
    format!("{share:.0}%")
}
