//! From a line to its steps.

use xtop_extension_api::{ExtensionContext, ExtensionError};

use super::Connection;
use super::job::{Decision, Finished, Job, Step};
use crate::protocol::id::Id;
use crate::protocol::jsonrpc::{Line, Message};
use crate::protocol::notifications::cancelled_request;
use crate::protocol::params::Params;
use crate::protocol::revision::Revision;

impl Connection {
    /// Handles one line from the client. Returns the next state, and the reply if one is due.
    ///
    /// `line` may keep its ending. The reply has none.
    #[must_use]
    pub fn handle_line(self, line: &[u8], ctx: &mut ExtensionContext) -> (Self, Option<String>) {
        let (next, job) = self.decide(line);
        let Finished { reply, fault } = job.run(ctx, |_| {});
        (if fault.is_some() { next.close(fault) } else { next }, reply)
    }

    /// Moves to the next state and says what is to be done, without doing any of it.
    pub(crate) fn decide(self, line: &[u8]) -> (Self, Job) {
        let (next, step) = match Line::parse(line) {
            Line::Blank => (self, None),
            Line::Single(message) => self.decide_message(message),
            Line::Batch(messages) if self.follows(|revision| revision.batches) => {
                return self.decide_batch(messages);
            }
            Line::Batch(_) => {
                let reason = "batches need a session initialized at 2025-03-26";
                self.decide_message(Message::invalid(None, reason))
            }
            Line::Malformed(error) => {
                let fault = ExtensionError::Recoverable(error.to_string());
                let (next, step) = self.decide_message(Message::Invalid { id: None, error });
                let survives = next.settings().survives_malformed_lines;
                (if survives { next } else { next.close(Some(fault)) }, step)
            }
        };
        (next, Job::single(step))
    }

    fn decide_batch(mut self, messages: Vec<Message>) -> (Self, Job) {
        let mut steps = Vec::new();
        for message in messages {
            let (next, step) = self.decide_message(message);
            self = next;
            steps.extend(step);
        }
        (self, Job::batch(steps))
    }

    fn decide_message(self, message: Message) -> (Self, Option<Step>) {
        match (self, message) {
            (connection, Message::Request { id, method, params }) => {
                let params = params.map(Params::new).unwrap_or_default();
                let (decision, next) = connection.handle_request(&method, params);
                (next, decision.map(|decision| Step::answer(Some(id), decision)))
            }
            (same, Message::Response) | (same @ Self::Closed(_), _) => (same, None),
            (same, Message::Notification { method, params }) => {
                let id = params.and_then(|params| cancelled_request(&method, Params::new(params)));
                (same, id.map(|id| Step::Cancel(id.value())))
            }
            (same, Message::Invalid { id, error }) => {
                let id = id.or(same.follows(|revision| revision.null_id).then_some(Id::NULL));
                (same, Some(Step::answer(id, Decision::Reply(Err(error)))))
            }
        }
    }

    /// Whether a handshake has settled on a revision with this rule.
    fn follows(&self, rule: impl Fn(&Revision) -> bool) -> bool {
        matches!(self, Self::Ready(session) if rule(session.revision()))
    }
}
