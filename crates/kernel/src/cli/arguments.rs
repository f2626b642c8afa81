//! A tool's arguments, from the words of a command line.

use serde::{Serialize, Serializer};

use super::catalog::Tool;

/// Keys and values as they were typed. The server checks them.
pub struct Arguments(Vec<(String, String)>);

impl Arguments {
    pub fn parse(words: &[String], tool: &Tool) -> Result<Self, String> {
        let mut arguments = Self(Vec::new());
        for word in words {
            let (key, value) = match (key_and_value(word), tool.arguments.first()) {
                (Some(pair), _) => pair,
                (None, Some(first)) if !arguments.has(&first.key) => (&*first.key, &**word),
                (None, Some(_)) => {
                    let keys = Vec::from_iter(tool.arguments.iter().map(|it| &*it.key)).join(", ");
                    return Err(format!("write {word:?} as KEY=VALUE; the keys are {keys}"));
                }
                (None, None) => return Err(format!("{} takes no arguments", tool.name)),
            };
            // The server would take it as absent, and `expect_name=$UNSET` must not drop that guard.
            if value.trim().is_empty() {
                return Err(format!("{key}: the value is empty"));
            }
            arguments.0.push((key.into(), value.into()));
        }
        Ok(arguments)
    }

    /// Adds an argument, if `tool` takes it and it was not given.
    pub fn default_to(&mut self, key: &str, value: impl ToString, tool: &Tool) {
        if !self.has(key) && tool.arguments.iter().any(|argument| argument.key == key) {
            self.0.push((key.into(), value.to_string()));
        }
    }

    fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(given, _)| given.trim().eq_ignore_ascii_case(key))
    }
}

/// A map would hide a key that is given twice, which the server must see to refuse.
impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// `None` for a bare value, which may have `=` in it too, as the path `/data/year=2026` does.
fn key_and_value(word: &str) -> Option<(&str, &str)> {
    let is_in_a_key = |it: char| it.is_ascii_alphabetic() || matches!(it, '_' | '-');
    word.split_once('=').filter(|(key, _)| {
        key.trim().starts_with(char::is_alphabetic) && key.trim().chars().all(is_in_a_key)
    })
}
