use xtop_extension_api::ExtensionError;

use super::{Session, Settings};

/// The final state. It has no handlers.
#[derive(Debug)]
pub struct Closed {
    fault: Option<ExtensionError>,
}

impl Session<Closed> {
    pub(super) fn closed(settings: Settings, fault: Option<ExtensionError>) -> Self {
        Self { settings, state: Closed { fault } }
    }

    /// What `run_server` returns.
    ///
    /// # Errors
    ///
    /// The fault that closed the session, if it did not end normally.
    pub fn into_result(self) -> Result<(), ExtensionError> {
        self.state.fault.map_or(Ok(()), Err)
    }
}
