//! The tools and their arguments.

use super::page::{BOLD, PLAIN, Page, styled};
use super::table;
use crate::cli::catalog::{Argument, Tool, Values};

pub fn tools(page: &mut Page, tools: &[Tool]) {
    for tool in tools {
        page.section(&tool.name, |page| describe(page, tool));
    }
}

pub fn usage(page: &mut Page, tool: &Tool) {
    let mut words = vec![format!("xtop call {}", tool.name)];
    for (position, Argument { key, is_required, .. }) in tool.arguments.iter().enumerate() {
        let word = if position == 0 { key.to_uppercase() } else { format!("{key}=…") };
        words.push(if *is_required { word } else { format!("[{word}]") });
    }
    words.push("[--json] [--sample TIME]".into());
    page.paragraph(PLAIN, &format!("{} {}", styled(BOLD, "Usage:"), words.join(" ")));
    page.gap();
    describe(page, tool);
}

fn describe(page: &mut Page, tool: &Tool) {
    page.paragraph(PLAIN, &tool.description);
    page.indented(|page| table::pairs(page, tool.arguments.iter().map(explained)));
}

fn explained(Argument { key, is_required, description, values }: &Argument) -> [String; 2] {
    let values = match values {
        Values::Number { minimum, maximum } => format!("{minimum}..{maximum}"),
        Values::Boolean => "boolean".into(),
        Values::String { choices } if choices.is_empty() => "string".into(),
        Values::String { choices } => choices.join("|"),
    };
    let need = if *is_required { " (required)" } else { "" };
    [format!("{key}=<{values}>"), format!("{description}{need}")]
}
