//! What the session has decided about one line, for a driver to carry out now or later.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::value::RawValue;
use xtop_extension_api::{ExtensionContext, ExtensionError};

use super::call::{Call, NoCall};
use crate::protocol::error::Code;
use crate::protocol::id::{Id, IdValue};
use crate::protocol::jsonrpc::{Outcome, response};
use crate::protocol::notifications::{Progress, subscription_acknowledgment};

/// The steps of one line. A blank line, a response and most notifications have none.
#[derive(Default)]
pub(crate) struct Job {
    steps: Vec<Step>,
    /// Whether the replies go out as one array.
    is_batch: bool,
}

pub(super) enum Step {
    Answer(Request),
    Cancel(IdValue),
}

/// What the state table decides about a request.
pub(super) enum Decision {
    Reply(Outcome),
    /// The reply to `initialize`, which cannot be cancelled.
    Handshake(Outcome),
    /// The reply to `ping`, which need not wait its turn.
    Pong(Outcome),
    /// A `subscriptions/listen`, which is acknowledged and then stays open without a reply.
    Subscribe,
    Call(Call),
}

/// A message that is owed a reply.
pub(super) struct Request {
    id: Option<Box<RawValue>>,
    /// What a cancellation must name, if the request can be cancelled.
    cancelled_by: Option<IdValue>,
    cancelled: AtomicBool,
    decision: Decision,
}

/// What came of a job.
pub(crate) struct Finished {
    /// One line, without its ending.
    pub(crate) reply: Option<String>,
    /// Set if the host has failed for good, which closes the session.
    pub(crate) fault: Option<ExtensionError>,
}

impl From<Result<Call, NoCall>> for Decision {
    fn from(checked: Result<Call, NoCall>) -> Self {
        checked.map_or_else(|NoCall(outcome)| Self::Reply(outcome), Self::Call)
    }
}

impl Step {
    pub(super) fn answer(id: Option<Id>, decision: Decision) -> Self {
        let cancellable = id.filter(|_| !matches!(decision, Decision::Handshake(_)));
        Self::Answer(Request {
            id: id.map(|id| id.as_json().to_owned()),
            cancelled_by: cancellable.map(Id::value),
            cancelled: AtomicBool::new(false),
            decision,
        })
    }

    fn request(&self) -> Option<&Request> {
        match self {
            Self::Answer(request) => Some(request),
            Self::Cancel(_) => None,
        }
    }
}

impl Job {
    pub(super) fn single(step: Option<Step>) -> Self {
        Self { steps: step.map_or(Vec::new(), |step| vec![step]), is_batch: false }
    }

    pub(super) fn batch(mut steps: Vec<Step>) -> Self {
        // The array may hold only responses, and an acknowledgment is none.
        for step in &mut steps {
            if let Step::Answer(Request { decision: decision @ Decision::Subscribe, .. }) = step {
                let refusal = Code::InvalidRequest.because("a batch cannot open a subscription");
                *decision = Decision::Reply(Err(refusal));
            }
        }
        Self { steps, is_batch: true }
    }

    /// Takes the steps in order. `starting` hears the position of each call just before it runs.
    pub(crate) fn run(
        &self,
        ctx: &mut ExtensionContext,
        mut starting: impl FnMut(usize),
    ) -> Finished {
        self.finish(|position, call| {
            starting(position);
            Some(call.run(ctx))
        })
    }

    /// The reply of a job that [has no calls](Self::has_calls).
    pub(crate) fn reply_without_host(&self) -> Option<String> {
        self.finish(|_, _| None).reply
    }

    fn finish(&self, mut run: impl FnMut(usize, &Call) -> Option<Outcome>) -> Finished {
        let (mut replies, mut fault) = (Vec::new(), None);
        for (position, step) in self.steps.iter().enumerate() {
            let Some(request) = step.request().filter(|it| !it.is_cancelled()) else { continue };
            let from_host;
            let outcome = match &request.decision {
                Decision::Reply(outcome)
                | Decision::Handshake(outcome)
                | Decision::Pong(outcome) => outcome,
                Decision::Subscribe => {
                    let acknowledgment =
                        request.id.as_deref().and_then(subscription_acknowledgment);
                    replies.extend(acknowledgment.map(|line| (request, line)));
                    continue;
                }
                Decision::Call(call) => {
                    from_host = run(position, call);
                    let Some(outcome) = &from_host else { continue };
                    outcome
                }
            };
            replies.push((request, response(request.id.as_deref(), outcome)));
            if let Some(error) = outcome.as_ref().err().filter(|error| error.is_fatal()) {
                fault = Some(ExtensionError::Fatal(error.to_string()));
                break;
            }
        }
        // A request can be cancelled until its reply is out, even if it has run.
        let wanted = replies.into_iter().filter(|(request, _)| !request.is_cancelled());
        let joined = wanted.map(|(_, reply)| reply).reduce(|all, reply| all + "," + &reply);
        let reply = joined.map(|all| if self.is_batch { format!("[{all}]") } else { all });
        Finished { reply, fault }
    }

    /// Carries out this job's cancellations. Each reaches the requests that came before it.
    pub(crate) fn cancel_among<'a>(&self, earlier: impl Iterator<Item = &'a Self> + Clone) {
        for (position, step) in self.steps.iter().enumerate() {
            let Step::Cancel(id) = step else { continue };
            let in_batch = self.steps[..position].iter().filter_map(Step::request);
            let named = |request: &&Request| request.cancelled_by.as_ref() == Some(id);
            let earlier = earlier.clone().flat_map(Self::requests);
            earlier.filter(named).for_each(Request::cancel);
            in_batch.filter(named).for_each(Request::cancel);
        }
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.requests().any(|request| matches!(request.decision, Decision::Call(_)))
    }

    /// Whether it may pass the jobs before it: it owes no reply, or only those to `ping`.
    pub(crate) fn may_overtake(&self) -> bool {
        self.requests().all(|request| matches!(request.decision, Decision::Pong(_)))
    }

    pub(crate) fn is_cancelled(&self, position: usize) -> bool {
        self.steps.get(position).and_then(Step::request).is_some_and(Request::is_cancelled)
    }

    /// `None` if the client did not ask for progress, or has cancelled the call.
    pub(crate) fn progress_notification(
        &self,
        position: usize,
        progress: Progress,
    ) -> Option<String> {
        let request = self.steps.get(position)?.request().filter(|it| !it.is_cancelled())?;
        let Decision::Call(call) = &request.decision else { return None };
        call.progress_notification(progress)
    }

    /// About how many bytes it takes while it waits.
    pub(crate) fn size(&self) -> usize {
        let on_heap = self.steps.iter().map(|step| match step {
            Step::Answer(request) => request.size(),
            Step::Cancel(id) => id.size(),
        });
        size_of::<Self>() + size_of_val(&*self.steps) + on_heap.sum::<usize>()
    }

    fn requests(&self) -> impl Iterator<Item = &Request> {
        self.steps.iter().filter_map(Step::request)
    }
}

impl Request {
    fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    fn size(&self) -> usize {
        let id = self.id.as_ref().map_or(0, |id| id.get().len());
        let decision = match &self.decision {
            Decision::Call(call) => call.size(),
            Decision::Subscribe => 0,
            Decision::Reply(outcome) | Decision::Handshake(outcome) | Decision::Pong(outcome) => {
                outcome.as_ref().map_or_else(|error| error.to_string().len(), |it| it.get().len())
            }
        };
        id + self.cancelled_by.as_ref().map_or(0, IdValue::size) + decision
    }
}
