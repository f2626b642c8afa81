use super::{Ready, Session, Settings};
use crate::protocol::error::RpcError;
use crate::protocol::negotiation::Agreement;
use crate::protocol::params::Params;

/// The state before the handshake. It has no way to reach the host.
#[derive(Debug)]
pub struct Uninitialized(());

impl Session<Uninitialized> {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, state: Uninitialized(()) }
    }

    /// Agrees on a revision. The reply is the new session's [`introduction`](Session::introduction).
    ///
    /// # Errors
    ///
    /// Mistyped params are refused, and the session comes back unchanged.
    pub fn handle_initialize(self, params: Params) -> Result<Session<Ready>, (Self, RpcError)> {
        match Agreement::by_handshake(params) {
            Ok(agreement) => Ok(Session::ready(self.settings, agreement)),
            Err(refusal) => Err((self, refusal)),
        }
    }
}
