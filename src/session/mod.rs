//! The session's states and every transition between them. No I/O and no clock.

mod call;
mod closed;
mod job;
mod lines;
mod method;
mod ready;
mod results;
mod uninitialized;

use xtop_extension_api::ExtensionError;

pub use closed::Closed;
pub(crate) use job::Job;
pub use ready::Ready;
pub use uninitialized::Uninitialized;

use crate::protocol::negotiation::{Agreement, RequestMeta};
use crate::protocol::params::Params;
use crate::tools::{AnswerSize, Toolset};
use job::Decision;
use method::{Method, already_initialized, check_listen, handle_ping, not_found, not_initialized};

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
    pub(crate) answer_size: AnswerSize,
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
    fn handle_request(self, name: &str, params: Params) -> (Option<Decision>, Self) {
        use Connection::{Closed, Ready, Uninitialized};
        use Decision::{Handshake, Pong, Reply};
        use Method::{Discover, Initialize, Listen, Ping, ToolsCall, ToolsList, Unknown};

        let meta = RequestMeta::of(params);
        let (decision, next) = match (self, Method::named(name)) {
            (Closed(session), _) => return (None, Closed(session)),

            (same, method) if meta.is_some() || method == Discover => {
                (serve_alone(same.settings(), meta.unwrap_or_default(), name, params), same)
            }

            (Uninitialized(session), Initialize) => match session.handle_initialize(params) {
                Ok(session) => (Handshake(session.introduction()), Ready(session)),
                Err((session, refusal)) => (Handshake(Err(refusal)), Uninitialized(session)),
            },
            (same @ Uninitialized(_), ToolsList | ToolsCall) => {
                (Reply(params.fields().and(Err(not_initialized()))), same)
            }

            (same @ Ready(_), Initialize) => (Handshake(Err(already_initialized())), same),
            (Ready(session), ToolsList) => {
                (Reply(session.handle_tools_list(params)), Ready(session))
            }
            (Ready(session), ToolsCall) => (session.check_call(params).into(), Ready(session)),

            (same, Ping) => (Pong(handle_ping(params)), same),
            (same, Discover | Listen | Unknown) => (Reply(Err(not_found(name))), same),
        };
        (Some(decision), next)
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
fn serve_alone(settings: Settings, meta: RequestMeta, name: &str, params: Params) -> Decision {
    let session = match Agreement::per_request(meta) {
        Ok(agreement) => Session::ready(settings, agreement),
        Err(refusal) => return Decision::Reply(Err(refusal)),
    };
    match Method::named(name) {
        Method::Discover => Decision::Reply(session.introduction()),
        Method::ToolsList => Decision::Reply(session.handle_tools_list(params)),
        Method::ToolsCall => session.check_call(params).into(),
        Method::Listen => check_listen(params)
            .map_or_else(|it| Decision::Reply(Err(it)), |()| Decision::Subscribe),
        Method::Initialize | Method::Ping | Method::Unknown => {
            Decision::Reply(Err(not_found(name)))
        }
    }
}
