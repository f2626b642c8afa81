//! Which rules apply to which kind of text. In doubt, they hide too much.

use super::words::{self, Word};
use super::{Span, assignments, logins, programs, settings, shapes, tokens};

/// `ssh host "sh -c 'mysql -pX'"` is three deep.
const MAX_SCRIPT_DEPTH: usize = 5;

/// The secrets in a name or a path. A path is full of ids, and its spaces divide no arguments.
pub(super) fn in_name(text: &str) -> Vec<Span> {
    let mut found = shapes::find(text);
    let whole = Word::whole(text);
    if text.starts_with('/') && !text.starts_with("//") {
        assignments::find(whole, true, &mut found);
    } else {
        found.extend(shapes::find_in_cut_name(text));
        assignments::find(whole, false, &mut found);
        // A JVM numbers its threads as in `GC Thread#0`, which looks like a password.
        let numbered = text.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix('#');
        let unnumbered = numbered.filter(|name| !name.contains(" -")).unwrap_or(text);
        in_script(Word::whole(unnumbered), 0, &mut found);
    }
    found
}

/// The secrets in a sentence that another program wrote.
pub(super) fn in_message(text: &str) -> Vec<Span> {
    in_command(text, &[Word::whole(text)])
}

/// `arguments` are parts of `line`.
pub(super) fn in_command(line: &str, arguments: &[Word]) -> Vec<Span> {
    let mut found = shapes::find(line);
    tokens::find(line, &mut found);
    // A process that rewrites its title puts a whole command in its first argument.
    let mut is_script = true;
    for &argument in arguments {
        assignments::find(argument, is_script, &mut found);
        is_script = matches!(argument.text, "-c" | "-lc" | "-ec" | "-xc" | "-ic");
    }
    in_words(arguments, 0, &mut found);
    found
}

fn in_words(words: &[Word], depth: usize, found: &mut Vec<Span>) {
    for command in words.split(|word| word.is_operator()) {
        settings::find(command, found);
        programs::find(command, found);
        logins::find(command, found);
    }
    words.iter().for_each(|&word| in_script(word, depth, found));
}

/// Any word with spaces may be a script.
fn in_script(script: Word, depth: usize, found: &mut Vec<Span>) {
    if depth == MAX_SCRIPT_DEPTH || !script.text.contains(char::is_whitespace) {
        return;
    }
    match script.quoted_part() {
        Some(inside) => in_script(inside, depth + 1, found),
        None => in_words(&words::split(script), depth + 1, found),
    }
}
