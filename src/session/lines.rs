//! From a line to its requests, and from their outcomes to one reply.

use xtop_extension_api::{ExtensionContext, ExtensionError};

use super::Connection;
use crate::jsonrpc::{Id, Line, Message, response};
use crate::params::Params;
use crate::revision::Revision;

impl Connection {
    /// Handles one line from the client. Returns the next state, and the reply if one is due.
    ///
    /// `line` may keep its ending. The reply has none.
    #[must_use]
    pub fn handle_line(self, line: &[u8], ctx: &mut ExtensionContext) -> (Self, Option<String>) {
        match Line::parse(line) {
            Line::Blank => (self, None),
            Line::Single(message) => self.handle_message(message, ctx),
            Line::Batch(messages) if self.follows(|revision| revision.batches) => {
                self.handle_batch(messages, ctx)
            }
            Line::Batch(_) => {
                let reason = "batches need a session initialized at 2025-03-26";
                self.handle_message(Message::invalid(None, reason), ctx)
            }
            Line::Malformed(error) => {
                let fault = ExtensionError::Recoverable(error.to_string());
                let (next, reply) = self.handle_message(Message::Invalid { id: None, error }, ctx);
                let survives = next.settings().survives_malformed_lines;
                (if survives { next } else { next.close(Some(fault)) }, reply)
            }
        }
    }

    fn handle_batch(
        mut self,
        messages: Vec<Message>,
        ctx: &mut ExtensionContext,
    ) -> (Self, Option<String>) {
        let mut replies = Vec::new();
        for message in messages {
            let (next, reply) = self.handle_message(message, ctx);
            self = next;
            replies.extend(reply);
        }
        (self, (!replies.is_empty()).then(|| format!("[{}]", replies.join(","))))
    }

    fn handle_message(
        self,
        message: Message,
        ctx: &mut ExtensionContext,
    ) -> (Self, Option<String>) {
        match (self, message) {
            (connection, Message::Request { id, method, params }) => {
                let params = params.map(Params::new).unwrap_or_default();
                let (outcome, next) = connection.handle_request(&method, params, ctx);
                (next, outcome.map(|outcome| response(Some(id), &outcome)))
            }
            (same, Message::Unanswered) | (same @ Self::Closed(_), _) => (same, None),
            (same, Message::Invalid { id, error }) => {
                let id = id.or(same.follows(|revision| revision.null_id).then_some(Id::NULL));
                (same, Some(response(id, &Err(error))))
            }
        }
    }

    /// Whether a handshake has settled on a revision with this rule.
    fn follows(&self, rule: impl Fn(&Revision) -> bool) -> bool {
        matches!(self, Self::Ready(session) if rule(session.revision()))
    }
}
