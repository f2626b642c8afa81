//! What all tools have in common: how one is declared, and how its arguments arrive.

mod arguments;
mod spec;
mod xtop_syntax;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use spec::{Argument, Effect, Kind, Need, Spec};

use crate::Error;
use crate::reading::Reading;
use crate::state::State;

type Run = fn(arguments::Arguments, &Reading, &State) -> Result<Json, Error>;

pub(crate) struct Tool {
    pub(crate) spec: &'static Spec,
    run: Run,
}

pub(super) struct Json(String);

/// The `Args` of a tool that takes none.
#[derive(Deserialize)]
pub(super) struct NoArgs {}

impl Tool {
    pub(super) const fn new(spec: &'static Spec, run: Run) -> Self {
        Self { spec, run }
    }

    /// The answer, as a line of JSON.
    pub(crate) fn run(
        &self,
        params: &str,
        reading: &Reading,
        state: &State,
    ) -> Result<String, Error> {
        (self.run)(self.spec.arguments_from(params)?, reading, state).map(|Json(answer)| answer)
    }
}

pub(super) fn typed<Args: DeserializeOwned>(
    arguments: arguments::Arguments,
) -> Result<Args, Error> {
    Ok(serde_json::from_value(Value::Object(arguments))?)
}

pub(super) fn to_json(answer: &impl Serialize) -> Result<Json, Error> {
    Ok(Json(serde_json::to_string(answer)?))
}
