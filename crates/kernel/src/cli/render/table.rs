//! Tables that fit a terminal. In a pipe, nothing is cut.

use comfy_table::{
    CellAlignment, ColumnConstraint, ContentArrangement, Row, Table, Width, presets,
};
use serde_json::Value;
use xtop_plugin_samurai::OrderBy;

use super::page::{BOLD, FAINT, PLAIN, Page, styled};
use super::values::{Object, label, text};

/// Left out to keep tables narrow. `--json` and `process_info` have them.
const DETAILS: [&str; 6] = ["exe", "cwd", "uid", "depth", "inodes_total", "inodes_used"];
/// Left out where a terminal has no room for them, in this order. Before them goes a column that
/// is false throughout, and after them the last one.
const EXPENDABLE: &[&str] = &[
    "threads",
    "ppid",
    "other_pids",
    "processes",
    "used_bytes",
    "device",
    "entries",
    "rule",
    "run_time",
    "type",
    "busy_pct",
    "user",
    "side",
    "peer_pid",
    "read_only",
    "managed_by",
    "remote",
    COMMAND,
    "protocol",
    "state",
];
/// It comes last. A table that has it cuts long text to one line, and any other wraps it.
const COMMAND: &str = "cmd";
/// Text is not squeezed into fewer columns than this while a whole column could go.
const TEXT_WIDTH: u16 = 22;
const GUTTER: u16 = 2;

pub(super) fn rows(page: &mut Page, rows: &[&Object]) {
    let mut keys = Vec::new();
    for key in rows.iter().flat_map(|row| row.keys()).map(String::as_str) {
        if !keys.contains(&key) && !DETAILS.contains(&key) {
            keys.push(key);
        }
    }
    keys.order_by_key(|&key| key == COMMAND);
    let mut table = table_of(rows, &keys);
    let mut left_out = Vec::new();
    while keys.len() > 2 && page.room().is_some_and(|room| least_width(&table) > room) {
        let is_all_false = |key: &&str| rows.iter().all(|row| row.get(*key) == Some(&false.into()));
        let listed = || EXPENDABLE.iter().find_map(|it| keys.iter().position(|key| key == it));
        let expendable = keys.iter().position(is_all_false).or_else(listed);
        left_out.push(label(keys.remove(expendable.unwrap_or(keys.len() - 1))));
        table = table_of(rows, &keys);
    }
    print(page, table);
    if !left_out.is_empty() {
        page.paragraph(FAINT, &format!("No room for {}.", left_out.join(", ")));
    }
}

/// Each key with its value beside it or, where there is no room for that, below it.
pub(super) fn pairs(page: &mut Page, pairs: impl IntoIterator<Item = [String; 2]>) {
    let (pairs, mut table) = (Vec::from_iter(pairs), Table::new());
    table.add_rows(&pairs).set_constraints([ColumnConstraint::ContentWidth]);
    let least = match table.column_max_content_widths()[..] {
        [keys, values] => keys.saturating_add(GUTTER + values.min(TEXT_WIDTH)),
        _ => return,
    };
    if page.room().is_none_or(|room| least <= room) {
        return print(page, table);
    }
    for [key, value] in pairs {
        page.paragraph(PLAIN, &key);
        page.indented(|page| page.paragraph(PLAIN, &value));
    }
}

fn table_of(rows: &[&Object], keys: &[&str]) -> Table {
    let mut table = Table::new();
    table.set_header(keys.iter().map(|key| styled(BOLD, label(key).to_uppercase())));
    for object in rows {
        let mut row = Row::from(keys.iter().map(|key| cell(object, key)));
        if keys.contains(&COMMAND) {
            row.max_height(1);
        }
        table.add_row(row);
    }
    let widths = table.column_max_content_widths();
    for ((column, key), width) in table.column_iter_mut().zip(keys).zip(widths) {
        if rows.iter().any(|row| row.get(*key).is_some_and(Value::is_number)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        if keys.contains(&COMMAND) {
            // No text has this, so a line is filled to its end and not only to its last space.
            column.set_delimiter('\0');
        }
        if width <= TEXT_WIDTH {
            column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(width + GUTTER)));
        }
    }
    table
}

/// The table would drop spaces at the start of a cell that it cuts, so depth shows as dots.
fn cell(row: &Object, key: &str) -> String {
    let depth = row.get("depth").and_then(Value::as_u64).filter(|_| key == "name");
    "· ".repeat(depth.unwrap_or(0) as usize) + &text(key, row.get(key).unwrap_or(&Value::Null))
}

fn least_width(table: &Table) -> u16 {
    table.column_max_content_widths().iter().map(|&width| width.min(TEXT_WIDTH) + GUTTER).sum()
}

fn print(page: &mut Page, mut table: Table) {
    table.load_style(presets::NOTHING).set_truncation_indicator("…");
    for column in table.column_iter_mut() {
        column.set_padding((0, GUTTER));
    }
    if let Some(room) = page.room() {
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(room.saturating_add(GUTTER));
    }
    table.lines().for_each(|line| page.line(line.trim_end()));
}
