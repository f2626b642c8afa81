//! Picking words and numbers out of the text of the kernel's files.

use std::str::FromStr;

use memchr::memmem;

/// The words after `key`, on the line that starts with it.
pub(super) fn words_after<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let rest = memmem::find_iter(text.as_bytes(), key).find_map(|start| {
        let (before, rest) = (text.get(..start)?, text.get(start + key.len()..)?);
        let starts_line = before.is_empty() || before.ends_with('\n');
        (starts_line && rest.starts_with([' ', '\t'])).then_some(rest)
    });
    rest.and_then(|rest| rest.lines().next()).unwrap_or_default().split_ascii_whitespace()
}

/// The number after `name` in a line of `sockstat`, such as `TCP: inuse 4 orphan 0 tw 2`.
pub(super) fn sockstat_count(sockstat: &str, line: &str, name: &str) -> Option<u64> {
    words_after(sockstat, line).skip_while(|word| *word != name).nth(1)?.parse().ok()
}

/// The number after `key`, in a file of `key value` lines.
pub(super) fn field<T: FromStr>(text: &str, key: &str) -> Option<T> {
    words_after(text, key).next()?.parse().ok()
}

/// The word at `index`, as a number.
pub(super) fn column<T: FromStr>(text: &str, index: usize) -> Option<T> {
    text.split_ascii_whitespace().nth(index)?.parse().ok()
}

/// The threads of the whole machine, as `loadavg` counts them.
#[derive(Clone, Copy)]
pub(super) struct TaskCounts {
    pub(super) runnable: usize,
    pub(super) all: usize,
}

impl TaskCounts {
    pub(super) fn parse(loadavg: &str) -> Option<Self> {
        let (runnable, all) = loadavg.split(' ').nth(3)?.split_once('/')?;
        Some(Self { runnable: runnable.parse().ok()?, all: all.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_a_whole_word_at_the_start_of_a_line() {
        let stat = "total_file 1\nfile_dirty 2\nfile 3 4\nlast\t5";
        assert_eq!(Vec::from_iter(words_after(stat, "file")), ["3", "4"]);
        let found = ["total_file", "last", "dirty", "total"].map(|key| field::<u8>(stat, key));
        assert_eq!(found, [Some(1), Some(5), None, None]);
    }
}
