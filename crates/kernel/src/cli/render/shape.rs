//! Any answer, by its shape: a list is a table, and an object is keys, values and sections.

use serde_json::Value;

use super::page::Page;
use super::table;
use super::values::{Object, label, text};

pub(super) fn any(page: &mut Page, value: &Value) {
    let rows = Vec::from_iter(value.as_array().into_iter().flatten().filter_map(Value::as_object));
    match value {
        Value::Object(object) => members(page, object),
        _ if rows.is_empty() => page.line(text("", value)),
        _ => table::rows(page, &rows),
    }
}

fn members(page: &mut Page, object: &Object) {
    let is_section = |value: &Value| value.is_object() || value[0].is_object();
    let (sections, plain): (Vec<_>, Vec<_>) = object.iter().partition(|(_, it)| is_section(it));
    table::pairs(page, plain.into_iter().map(|(key, value)| [label(key), text(key, value)]));
    for (key, value) in sections {
        page.section(&label(key), |page| any(page, value));
    }
}
