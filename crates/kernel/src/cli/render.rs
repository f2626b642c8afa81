//! Answers for a person. The layout follows the JSON's shape, so a new tool needs nothing here.

use std::io::{self, Write};

use bytesize::ByteSize;
use serde_json::{Map, Value};
use tabwriter::TabWriter;

use super::client::Tool;

/// Left out of tables to keep them narrow. `--json` and `process_info` have them.
const DETAIL_COLUMNS: [&str; 6] = ["exe", "cwd", "uid", "depth", "inodes_total", "inodes_used"];

type Object = Map<String, Value>;

pub fn tools(out: impl Write, tools: &[Tool]) -> io::Result<()> {
    let mut out = TabWriter::new(out);
    for Tool { name, description, input_schema } in tools {
        writeln!(out, "{name}\n    {description}")?;
        for (key, schema) in &input_schema.properties {
            let values = match (&schema["enum"], &schema["minimum"]) {
                (Value::Array(_), _) => cell("", &schema["enum"]).replace(", ", "|"),
                (_, Value::Number(minimum)) => format!("{minimum}..{}", schema["maximum"]),
                _ => cell("", &schema["type"]),
            };
            let need = if input_schema.required.contains(key) { " (required)" } else { "" };
            writeln!(out, "      {key}=<{values}>\t{}{need}", cell("", &schema["description"]))?;
        }
        writeln!(out)?;
    }
    out.flush()
}

pub fn answer(out: impl Write, answer: &Value) -> io::Result<()> {
    let mut out = TabWriter::new(out);
    section(&mut out, "", answer)?;
    out.flush()
}

fn section(out: &mut impl Write, indent: &str, value: &Value) -> io::Result<()> {
    let rows: Vec<_> =
        value.as_array().into_iter().flatten().filter_map(Value::as_object).collect();
    match value {
        Value::Object(object) => members(out, indent, object),
        _ if rows.is_empty() => writeln!(out, "{indent}{}", cell("", value)),
        _ if rows.iter().any(|row| row.values().any(is_section)) => {
            rows.iter().enumerate().try_for_each(|(index, row)| {
                write!(out, "{}", if index > 0 { "\n" } else { "" })?;
                members(out, indent, row)
            })
        }
        _ => table(out, indent, &rows),
    }
}

fn is_section(value: &Value) -> bool {
    value.is_object() || value[0].is_object()
}

fn members(out: &mut impl Write, indent: &str, object: &Object) -> io::Result<()> {
    let (sections, plain): (Vec<_>, Vec<_>) =
        object.iter().partition(|(_, value)| is_section(value));
    for (key, value) in plain {
        writeln!(out, "{indent}{}\t{}", label(key), cell(key, value))?;
    }
    for (key, value) in sections {
        writeln!(out, "{indent}{key}:")?;
        section(out, &format!("{indent}  "), value)?;
    }
    Ok(())
}

fn table(out: &mut impl Write, indent: &str, rows: &[&Object]) -> io::Result<()> {
    let mut columns: Vec<&str> = Vec::new();
    for key in rows.iter().flat_map(|row| row.keys()) {
        if !columns.contains(&&**key) && !DETAIL_COLUMNS.contains(&&**key) {
            columns.push(key);
        }
    }
    columns.sort_by_key(|column| *column == "cmd");
    let headings: Vec<_> = columns.iter().map(|column| label(column).to_uppercase()).collect();
    writeln!(out, "{indent}{}", headings.join("\t"))?;
    for row in rows {
        let depth = row.get("depth").and_then(Value::as_u64).unwrap_or_default() as usize;
        let text = |&key: &&str| {
            let nesting = "  ".repeat(if key == "name" { depth } else { 0 });
            nesting + &cell(key, row.get(key).unwrap_or(&Value::Null))
        };
        writeln!(out, "{indent}{}", columns.iter().map(text).collect::<Vec<_>>().join("\t"))?;
    }
    Ok(())
}

/// Sizes show their own unit.
fn label(key: &str) -> String {
    key.replace("_bytes", "").replace("_per_sec", "/s")
}

fn cell(key: &str, value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => {
            items.iter().map(|item| cell(key, item)).collect::<Vec<_>>().join(", ")
        }
        _ => value
            .as_u64()
            .filter(|_| key.contains("_bytes"))
            .map_or(value.to_string(), |bytes| ByteSize(bytes).to_string()),
    }
}
