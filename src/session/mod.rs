//! The session's states and every transition between them. No I/O and no clock.

mod closed;
mod lines;
mod method;
mod ready;
mod uninitialized;

use xtop_extension_api::{ExtensionContext, ExtensionError};

pub use closed::Closed;
pub use ready::Ready;
pub use uninitialized::Uninitialized;

use crate::jsonrpc::Outcome;
use crate::negotiation::{Agreement, RequestMeta};
use crate::params::Params;
use crate::tools::Toolset;
use method::{Method, already_initialized, handle_ping, not_found, not_initialized};

/// A session in one state. Each state has its own handlers, and a transition consumes the session.
#[derive(Debug)]
pub struct Session<State> {
    settings: Settings,
    state: State,
}

/// What the host chose. It never changes during a session.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) toolset: Toolset,
    pub(crate) survives_malformed_lines: bool,
}

/// Whichever session is current. The client picks the next message, so this is known only at run time.
///
/// ```text
///                 initialize
/// Uninitialized ─────────────▶ Ready
///       │                        │
///       └───────▶ Closed ◀───────┘   end of input, broken pipe, Fatal from the host
/// ```
#[derive(Debug)]
pub enum Connection {
    /// No handshake yet.
    Uninitialized(Session<Uninitialized>),
    /// Serving tools.
    Ready(Session<Ready>),
    /// Over.
    Closed(Session<Closed>),
}

impl Connection {
    /// The state table. `None` means that the request is ignored.
    fn handle_request(
        self,
        name: &str,
        params: Params,
        ctx: &mut ExtensionContext,
    ) -> (Option<Outcome>, Self) {
        use Connection::{Closed, Ready, Uninitialized};
        use Method::{Discover, Initialize, Ping, ToolsCall, ToolsList, Unknown};

        let meta = RequestMeta::of(params);
        let (outcome, next) = match (self, Method::named(name)) {
            (Closed(session), _) => return (None, Closed(session)),

            (same, method) if meta.is_some() || method == Discover => {
                (serve_alone(same.settings(), meta, name, params, ctx), same)
            }

            (Uninitialized(session), Initialize) => match session.handle_initialize(params) {
                Ok(session) => (session.introduction(), Ready(session)),
                Err((session, refusal)) => (Err(refusal), Uninitialized(session)),
            },
            (same @ Uninitialized(_), ToolsList | ToolsCall) => {
                (params.fields().and(Err(not_initialized())), same)
            }

            (same @ Ready(_), Initialize) => (Err(already_initialized()), same),
            (Ready(session), ToolsList) => (session.handle_tools_list(params), Ready(session)),
            (Ready(session), ToolsCall) => (session.handle_tools_call(params, ctx), Ready(session)),

            (same, Ping) => (handle_ping(params), same),
            (same, Discover | Unknown) => (Err(not_found(name)), same),
        };
        let next = match &outcome {
            Err(error) if error.is_fatal() => {
                next.close(Some(ExtensionError::Fatal(error.to_string())))
            }
            _ => next,
        };
        (Some(outcome), next)
    }

    /// Ends the session, normally or because of `fault`. A closed one keeps its first reason.
    #[must_use]
    pub fn close(self, fault: Option<ExtensionError>) -> Self {
        match self {
            Self::Closed(_) => self,
            open => Self::Closed(Session::closed(open.settings(), fault)),
        }
    }

    fn settings(&self) -> Settings {
        match self {
            Self::Uninitialized(Session { settings, .. })
            | Self::Ready(Session { settings, .. })
            | Self::Closed(Session { settings, .. }) => *settings,
        }
    }
}

/// A 2026-07-28 request negotiates for itself, and its session ends with it.
fn serve_alone(
    settings: Settings,
    meta: Option<RequestMeta>,
    name: &str,
    params: Params,
    ctx: &mut ExtensionContext,
) -> Outcome {
    let session = Session::ready(settings, Agreement::per_request(meta.unwrap_or_default())?);
    match Method::named(name) {
        Method::Discover => session.introduction(),
        Method::ToolsList => session.handle_tools_list(params),
        Method::ToolsCall => session.handle_tools_call(params, ctx),
        Method::Initialize | Method::Ping | Method::Unknown => Err(not_found(name)),
    }
}
