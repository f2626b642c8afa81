use xtop_extension_api::ExtensionContext;

use super::call::{Call, NoCall};
use super::{Session, Settings, results};
use crate::protocol::error::Code;
use crate::protocol::json::{self, MAX_MEMBERS, Members};
use crate::protocol::jsonrpc::Outcome;
use crate::protocol::negotiation::Agreement;
use crate::protocol::notifications::ProgressToken;
use crate::protocol::params::{Fields, Params};
use crate::protocol::revision::Revision;
use crate::tools::Output;

/// The state after a negotiation, and the only one that reaches the host.
#[derive(Debug)]
pub struct Ready {
    agreement: Agreement,
}

impl Session<Ready> {
    pub(super) fn ready(settings: Settings, agreement: Agreement) -> Self {
        Self { settings, state: Ready { agreement } }
    }

    /// The result of `initialize` or of `server/discover`, whichever this revision has.
    pub fn introduction(&self) -> Outcome {
        results::introduction(self.revision())
    }

    /// Lists the tools, all on one page.
    pub fn handle_tools_list(&self, params: Params) -> Outcome {
        if params.fields()?.cursor.is_some() {
            return Err(Code::InvalidParams.because("unknown cursor: the list has only one page"));
        }
        results::tool_list(self.revision(), self.settings.toolset)
    }

    /// Checks a call and, only if it passes, asks the host for one tick and one action.
    pub fn handle_tools_call(&self, params: Params, ctx: &mut ExtensionContext) -> Outcome {
        self.check_call(params).map_or_else(|NoCall(outcome)| outcome, |call| call.run(ctx))
    }

    pub(super) fn check_call(&self, params: Params) -> Result<Call, NoCall> {
        let Fields { name, arguments, .. } = params.fields()?;
        let name = name
            .and_then(json::string)
            .ok_or_else(|| Code::InvalidParams.because("params.name must be a tool's name"))?;
        let arguments =
            arguments.map_or(Some(Members::default()), json::read).ok_or_else(|| {
                Code::InvalidParams.because(format!(
                    "params.arguments must be an object of at most {MAX_MEMBERS} members"
                ))
            })?;
        let Settings { toolset, answer_size, .. } = self.settings;
        let tool = toolset.find(&name).map_err(|reason| Code::InvalidParams.because(reason))?;

        match tool.check(arguments, toolset.extended) {
            Ok(checked) => {
                let token = ProgressToken::of(params);
                Ok(Call::new(&self.state.agreement, checked, answer_size, token))
            }
            Err(reason) if self.revision().argument_errors_in_result => {
                Err(NoCall(results::tool_output(self.revision(), &Output::failure(&reason))))
            }
            Err(reason) => Err(Code::InvalidParams.because(reason).into()),
        }
    }

    pub(super) fn revision(&self) -> &'static Revision {
        self.state.agreement.revision()
    }
}
