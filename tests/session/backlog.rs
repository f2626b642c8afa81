//! The model of a server that reads ahead: what waits, what passes, and what is dropped.

use std::collections::VecDeque;

use serde_json::Value;

use crate::model::{Expected, Reply, Step};

/// What a test must see next.
#[derive(Debug)]
pub enum Due {
    Line(Step),
    Start(String),
}

#[derive(Default)]
pub struct Backlog(VecDeque<Waiting>);

struct Waiting {
    requests: Vec<Request>,
    in_array: bool,
}

pub struct Request {
    pub reply: Reply,
    pub cancelled: bool,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Running,
    Done,
}

fn same_id(left: &str, right: &str) -> bool {
    let parse = |id| serde_json::from_str::<Value>(id).ok();
    let small = |id| parse(id)?.as_f64().filter(|number| number.abs() < 1e15);
    left == right || small(left).is_some() && small(left) == small(right)
}

impl Backlog {
    pub fn receive(&mut self, step: Step) -> Vec<Due> {
        let request = |reply| Request { reply, cancelled: false, stage: Stage::Waiting };
        let mut requests: Vec<_> = step.replies.into_iter().map(request).collect();
        for (id, before) in step.cancellations {
            let earlier = self.0.iter_mut().flat_map(|line| &mut line.requests);
            for Request { reply, cancelled, .. } in earlier.chain(&mut requests[..before]) {
                let is_named = reply.id.as_ref().is_some_and(|own| same_id(own, &id));
                *cancelled |= is_named && !reply.row.ends_with("`initialize`");
            }
        }
        let line = Waiting { requests, in_array: step.in_array };
        if line.requests.iter().all(|request| request.reply.row == "`ping`") {
            return line.into_due().into_iter().collect();
        }
        self.0.push_back(line);
        self.advance()
    }

    pub fn running(&mut self) -> Option<&mut Request> {
        self.0.front_mut()?.requests.iter_mut().find(|request| request.stage == Stage::Running)
    }

    pub fn finish_call(&mut self) -> Vec<Due> {
        self.running().unwrap().stage = Stage::Done;
        self.advance()
    }

    fn advance(&mut self) -> Vec<Due> {
        let mut due = Vec::new();
        while self.running().is_none()
            && let Some(line) = self.0.front_mut()
        {
            let mut waiting = line.requests.iter_mut().filter(|it| it.stage == Stage::Waiting);
            match waiting.find(|request| request.reply.action.is_some() && !request.cancelled) {
                Some(call) => {
                    call.stage = Stage::Running;
                    due.extend(call.reply.action.clone().map(Due::Start));
                }
                None => due.extend(self.0.pop_front().unwrap().into_due()),
            }
        }
        due
    }
}

impl Waiting {
    fn into_due(self) -> Option<Due> {
        let wanted = self.requests.into_iter().filter(|request| !request.cancelled);
        let replies: Vec<_> = wanted.map(|request| request.reply).collect();
        let step = Step { replies, in_array: self.in_array, ..Step::default() };
        (!step.replies.is_empty()).then_some(Due::Line(step))
    }
}

impl Request {
    /// The progress report that the client must get, if any.
    pub fn progress(&self) -> Option<Value> {
        let token = self.reply.progress_token.as_ref().filter(|_| !self.cancelled)?;
        let token: Value = serde_json::from_str(token).unwrap();
        let mut params = serde_json::json!({"progressToken": token, "progress": 1, "total": 2});
        if !matches!(self.reply.expected, Expected::Output { version: "2024-11-05", .. }) {
            params["message"] = "half".into();
        }
        Some(params)
    }
}
