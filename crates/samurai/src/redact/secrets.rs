//! Finds credentials in command lines. In doubt, it hides too much.

use super::{Span, assignments, shapes, words};

/// The secrets that show without knowing argument boundaries.
pub(super) fn in_text(text: &str) -> Vec<Span> {
    let mut found = shapes::find(text);
    assignments::find(text, 0..text.len(), false, &mut found);
    words::find_inside(text, 0..text.len(), 0, &mut found);
    found
}

/// `arguments` are spans of `line`.
pub(super) fn in_command(line: &str, arguments: &[Span]) -> Vec<Span> {
    let mut found = shapes::find(line);
    // A process that rewrites its title puts a whole command in its first argument.
    let mut is_script = true;
    for argument in arguments {
        assignments::find(line, argument.clone(), is_script, &mut found);
        is_script = matches!(&line[argument.clone()], "-c" | "-lc" | "-ec" | "-xc" | "-ic");
    }
    words::find(line, arguments, 0, &mut found);
    found
}
