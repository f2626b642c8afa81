//! The notifications that mean something here: a cancellation in; progress and subscriptions out.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::id::Id;
use super::json;
use super::params::Params;
use super::revision::Revision;

/// The request that a notification cancels. A malformed one is ignored (`cancellation`).
pub(crate) fn cancelled_request<'a>(method: &str, params: Params<'a>) -> Option<Id<'a>> {
    let request_id = params.fields().ok()?.request_id?;
    Id::new(request_id).filter(|_| method == "notifications/cancelled")
}

/// How far a call has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The work done so far, in any unit. A report in which it has not risen is dropped.
    pub done: u64,
    /// The whole of the work, if that is known.
    pub total: Option<u64>,
    /// What is being done, for a person.
    pub message: &'a str,
}

/// A client's wish to hear how one request is getting on.
#[derive(Debug)]
pub(crate) struct ProgressToken(Box<RawValue>);

impl ProgressToken {
    /// A token is a string or an integer, like an id.
    pub(crate) fn of(params: Params) -> Option<Self> {
        #[derive(Deserialize)]
        struct Meta<'a> {
            #[serde(borrow, rename = "progressToken")]
            token: &'a RawValue,
        }

        let Meta { token } = json::read_object(params.fields().ok()?.meta?)?;
        Id::new(token).map(|token| Self(token.as_json().to_owned()))
    }

    pub(crate) fn size(&self) -> usize {
        self.0.get().len()
    }

    pub(crate) fn notification(&self, progress: Progress, revision: &Revision) -> Option<String> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Report<'a> {
            progress_token: &'a RawValue,
            progress: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            total: Option<u64>,
            #[serde(skip_serializing_if = "Option::is_none")]
            message: Option<&'a str>,
        }

        let report = Report {
            progress_token: &self.0,
            progress: progress.done,
            total: progress.total,
            message: revision.progress_messages.then_some(progress.message),
        };
        notification("notifications/progress", report)
    }
}

/// Every server must support subscriptions (`basic/index`). The acknowledgment lists the kinds of
/// notification that will come, and our tools never change (`basic/patterns/subscriptions`).
pub(crate) fn subscription_acknowledgment(id: &RawValue) -> Option<String> {
    #[derive(Serialize)]
    struct Acknowledgment<'a> {
        _meta: Meta<'a>,
        notifications: Nothing,
    }
    #[derive(Serialize)]
    struct Meta<'a> {
        #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
        id: &'a RawValue,
    }
    #[derive(Serialize)]
    struct Nothing {}

    let acknowledgment = Acknowledgment { _meta: Meta { id }, notifications: Nothing {} };
    notification("notifications/subscriptions/acknowledged", acknowledgment)
}

fn notification(method: &str, params: impl Serialize) -> Option<String> {
    #[derive(Serialize)]
    struct Notification<'a, P> {
        jsonrpc: &'static str,
        method: &'a str,
        params: P,
    }

    serde_json::to_string(&Notification { jsonrpc: "2.0", method, params }).ok()
}
