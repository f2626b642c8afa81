//! Finds credentials in command lines. In doubt, it hides too much.

mod assignments;
mod names;
mod programs;
mod shapes;
mod words;

use std::ops::Range;

type Span = Range<usize>;

/// The secrets that show without knowing argument boundaries.
pub(crate) fn in_text(text: &str) -> Vec<Span> {
    let mut found = shapes::find(text);
    assignments::find(text, 0..text.len(), false, &mut found);
    words::find_inside(text, 0..text.len(), 0, &mut found);
    found
}

/// `arguments` are spans of `line`.
pub(crate) fn in_command(line: &str, arguments: &[Span]) -> Vec<Span> {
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
