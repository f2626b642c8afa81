//! Answers for a person. Most are laid out by their JSON's shape, so a new tool works as it is.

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

/// The answers that read better as reports.
const REPORTS: [(&str, Report); 2] =
    [(actions::SYSTEM_DIAGNOSE, diagnosis::report), (actions::SYSTEM_HISTORY, history::report)];

pub fn answer(page: &mut Page, tool: &str, answer: &Value) -> serde_json::Result<()> {
    match REPORTS.iter().find(|(action, _)| tool_name(action) == tool) {
        Some((_, report)) => report(page, answer)?,
        None => shape::any(page, answer),
    }
    Ok(())
}

pub fn print_notes<'a>(notes: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let mut page = Page::for_stderr();
    let mut notes = notes.peekable();
    if notes.peek().is_some() && page.room().is_some() {
        page.line("");
    }
    notes.for_each(|note| page.paragraph(page::FAINT, note));
    page.print()
}
