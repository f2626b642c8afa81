use xtop_extension_api::{ExtensionContext, ExtensionError};
use xtop_plugin_samurai::PLUGIN_ID;

use super::{Session, Settings};
use crate::error::Code;
use crate::json::{self, MAX_MEMBERS, Members};
use crate::jsonrpc::Outcome;
use crate::negotiation::Agreement;
use crate::params::{Fields, Params};
use crate::results;
use crate::revision::Revision;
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
        let toolset = self.settings.toolset;
        let tool = toolset.find(&name).map_err(|reason| Code::InvalidParams.because(reason))?;

        let answer;
        let output = match tool.check(toolset, arguments) {
            Err(reason) if self.revision().argument_errors_in_result => Output::failure(&reason),
            Err(reason) => return Err(Code::InvalidParams.because(reason)),
            Ok(call) => {
                ctx.tick();
                match ctx.execute_plugin(PLUGIN_ID, tool.action, &call.params) {
                    Ok(text) => {
                        answer = text;
                        Output::from_plugin(&answer, call.notes)
                    }
                    Err(ExtensionError::Recoverable(reason) | ExtensionError::Unknown(reason)) => {
                        Output::failure(&reason)
                    }
                    Err(ExtensionError::Fatal(reason)) => {
                        return Err(Code::InternalError.because(reason));
                    }
                }
            }
        };
        results::tool_output(self.revision(), &output)
    }

    pub(super) fn revision(&self) -> &'static Revision {
        self.state.agreement.revision()
    }
}
