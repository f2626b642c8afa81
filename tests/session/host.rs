//! A host that records every call and answers as it is told.

use xtop_extension_api::{ExtensionError, ExtensionHost};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Tick,
    Execute { plugin: String, action: String, params: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Text(String),
    /// A list of this many rows, built on demand so that a failing case stays printable.
    Rows(usize),
    Recoverable(String),
    Unknown(String),
    Fatal(String),
}

/// Each action always gets the same answer, so that one call cannot shift another's.
#[derive(Clone, Debug)]
pub struct Script(pub Vec<Answer>);

impl Script {
    pub fn answer(&self, action: &str) -> &Answer {
        &self.0[action.bytes().map(usize::from).sum::<usize>() % self.0.len()]
    }
}

pub struct MockHost {
    pub script: Script,
    pub events: Vec<Event>,
}

impl MockHost {
    pub fn new(script: Script) -> Self {
        Self { script, events: Vec::new() }
    }

    pub fn answering(answer: Answer) -> Self {
        Self::new(Script(vec![answer]))
    }
}

impl Default for MockHost {
    fn default() -> Self {
        Self::answering(Answer::Text(r#"{"ok":true}"#.into()))
    }
}

impl ExtensionHost for MockHost {
    fn tick(&mut self) {
        self.events.push(Event::Tick);
    }

    fn execute_plugin(
        &mut self,
        plugin: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        self.events.push(Event::Execute {
            plugin: plugin.into(),
            action: action.into(),
            params: params.into(),
        });
        match self.script.answer(action).clone() {
            Answer::Text(text) => Ok(text),
            Answer::Rows(count) => {
                let row = format!(r#"{{"cmd":"{}"}}"#, "x".repeat(990));
                Ok(format!("[{}]", vec![row; count].join(",")))
            }
            Answer::Recoverable(reason) => Err(ExtensionError::Recoverable(reason)),
            Answer::Unknown(reason) => Err(ExtensionError::Unknown(reason)),
            Answer::Fatal(reason) => Err(ExtensionError::Fatal(reason)),
        }
    }
}
