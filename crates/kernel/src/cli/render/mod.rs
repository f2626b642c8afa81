//! Answers for a person. The layout follows the JSON's shape, so a new tool needs nothing here.

mod diagnosis;
mod help;
mod history;
mod page;
mod shape;
mod table;
mod values;

use std::io;

use serde_json::Value;
use xtop_extension_mcp::tool_name;
use xtop_plugin_samurai::actions;

pub use help::{tools, usage};
pub use page::Page;

type Report = fn(&mut Page, &Value) -> serde_json::Result<()>;

/// The answers about trends, which read better as reports.
const REPORTS: [(&str, Report); 2] =
    [(actions::SYSTEM_DIAGNOSE, diagnosis::report), (actions::SYSTEM_HISTORY, history::report)];

pub fn answer(page: &mut Page, tool: &str, answer: &Value) -> serde_json::Result<()> {
    match report_for(tool) {
        Some(report) => report(page, answer)?,
        None => shape::any(page, answer),
    }
    Ok(())
}

pub fn shows_trends(tool: &str) -> bool {
    report_for(tool).is_some()
}

pub fn print_notes<'a>(notes: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let mut page = Page::for_stderr();
    notes.for_each(|note| page.paragraph(page::FAINT, note));
    page.print()
}

fn report_for(tool: &str) -> Option<Report> {
    REPORTS.iter().find(|(action, _)| tool_name(action) == tool).map(|&(_, report)| report)
}
