//! A checked call: the only thing that reaches the host.

use xtop_extension_api::{ExtensionContext, ExtensionError};
use xtop_plugin_samurai::PLUGIN_ID;

use super::results;
use crate::protocol::error::{Code, RpcError};
use crate::protocol::jsonrpc::Outcome;
use crate::protocol::negotiation::Agreement;
use crate::protocol::notifications::{Progress, ProgressToken};
use crate::protocol::revision::Revision;
use crate::tools::{AnswerSize, Checked, Output};

/// Making one takes an [`Agreement`], which only `Ready` holds.
pub(super) struct Call {
    revision: &'static Revision,
    checked: Checked,
    answer_size: AnswerSize,
    progress_token: Option<ProgressToken>,
}

/// The reply to a `tools/call` that failed its checks.
pub(super) struct NoCall(pub(super) Outcome);

impl From<RpcError> for NoCall {
    fn from(refusal: RpcError) -> Self {
        Self(Err(refusal))
    }
}

impl Call {
    pub(super) fn new(
        agreement: &Agreement,
        checked: Checked,
        answer_size: AnswerSize,
        progress_token: Option<ProgressToken>,
    ) -> Self {
        Self { revision: agreement.revision(), checked, answer_size, progress_token }
    }

    /// Asks the host for one tick and one action.
    pub(super) fn run(&self, ctx: &mut ExtensionContext) -> Outcome {
        let Checked { action, params, notes } = &self.checked;
        ctx.tick();
        let answer = ctx.execute_plugin(PLUGIN_ID, action, params);
        let output = match &answer {
            Ok(text) => Output::from_plugin(text, notes.clone(), self.answer_size),
            Err(ExtensionError::Recoverable(reason) | ExtensionError::Unknown(reason)) => {
                Output::failure(reason)
            }
            Err(ExtensionError::Fatal(reason)) => return Err(Code::InternalError.because(reason)),
        };
        results::tool_output(self.revision, &output)
    }

    /// `None` unless the client asked for progress.
    pub(super) fn progress_notification(&self, progress: Progress) -> Option<String> {
        self.progress_token.as_ref()?.notification(progress, self.revision)
    }

    /// The bytes that it holds on the heap.
    pub(super) fn size(&self) -> usize {
        let Checked { params, notes, .. } = &self.checked;
        let token = self.progress_token.as_ref().map_or(0, ProgressToken::size);
        params.len() + notes.iter().map(String::len).sum::<usize>() + token
    }
}
