//! Finding processes by a client's regex.

use std::time::Duration;

use serde::Deserialize;

use super::needle::Needle;
use crate::machine::{Cause, Detail, Gap, Process, Source, State};
use crate::reading::Reading;
use crate::{Error, Pid};

/// Matching is linear in the text, but a large regex on long command lines is slow all the same.
const MAX_MATCHING_TIME: Duration = Duration::from_secs(1);
/// The clock is looked at after this much text.
const BYTES_BETWEEN_CHECKS: usize = 8 << 10;

/// A part of a process that a search can look at.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    /// The process's name, or its executable's.
    Name,
    /// The command line, as masked.
    Cmd,
    /// The user's name or number.
    User,
    /// The scheduling state, by its name or by the letter that `ps` shows.
    State,
    Exe,
    Cwd,
}

pub(crate) struct Search<'a> {
    needle: Needle,
    fields: &'a [Field],
}

impl<'a> Search<'a> {
    /// `argument` is the pattern's name, for an error.
    pub(crate) fn new(argument: &str, pattern: &str, fields: &'a [Field]) -> Result<Self, Error> {
        Ok(Self { needle: Needle::new(argument, pattern)?, fields })
    }

    /// The processes that match, with `details`. Those that could not be looked into are noted.
    pub(crate) fn run(&self, reading: &Reading, details: &[Detail]) -> Result<Vec<Process>, Error> {
        let searched = self.fields.iter().map(|field| match field {
            Field::Name | Field::Cmd | Field::User => Detail::Program,
            Field::State => Detail::State,
            Field::Exe => Detail::Exe,
            Field::Cwd => Detail::Cwd,
        });
        let (details, own_pid) =
            (Vec::from_iter(searched.chain(details.to_vec())), reading.own_pid());
        let mut processes = reading.chosen_processes(&details, |all| {
            all.iter().filter(|it| !self.rules_out(it, own_pid)).map(|it| it.pid).collect()
        })?;
        let mut matcher = Matcher {
            needle: &self.needle,
            reading,
            own_pid,
            deadline: reading.working_time() + MAX_MATCHING_TIME,
            bytes_unchecked: 0,
            is_too_slow: false,
        };
        let mut gaps = Vec::new();
        processes.retain(|process| {
            let gaps_before = gaps.len();
            let is_match = self.fields.iter().any(|&field| {
                matcher.matches(process, field).unwrap_or_else(|gap| {
                    gaps.push(gap);
                    false
                })
            });
            if is_match {
                gaps.truncate(gaps_before);
            }
            is_match
        });
        if matcher.is_too_slow {
            let advice = "the regex takes over a second to match; use a simpler one";
            return Err(Error::Failed(advice.into()));
        }
        gaps.into_iter().for_each(|gap| reading.note_gap(gap));
        Ok(processes)
    }

    /// Whether a glance shows that it does not match. A regex needs the matcher's limit on time.
    fn rules_out(&self, process: &Process, own_pid: Pid) -> bool {
        let finds = |text: &str| self.needle.is_in(text);
        let is_miss = |&field: &Field| may_match(process, field, own_pid, finds) == Ok(false);
        self.needle.is_word() && self.fields.iter().all(is_miss)
    }
}

struct Matcher<'a, 'm> {
    needle: &'a Needle,
    reading: &'a Reading<'m>,
    own_pid: Pid,
    deadline: Duration,
    bytes_unchecked: usize,
    is_too_slow: bool,
}

impl Matcher<'_, '_> {
    fn matches(&mut self, process: &Process, field: Field) -> Result<bool, Gap> {
        Ok(match field {
            Field::User => {
                let owner = process.owner().required()?;
                self.finds_in(&self.reading.owner_name(owner))
                    || owner.uid().into_iter().chain(owner.other_effective_uid()).any(|uid| {
                        self.finds_in(&uid.to_string())
                            || self.finds_in(&self.reading.user_name(uid))
                    })
            }
            Field::State => self.finds_state(process.state.required()?),
            Field::Name | Field::Cmd | Field::Exe | Field::Cwd => {
                may_match(process, field, self.own_pid, |text| self.finds_in(text))?
            }
        })
    }

    /// A lone letter means what it does to `ps`, and not every name that contains it.
    fn finds_state(&mut self, state: State) -> bool {
        let letter = state.letter().map(String::from).unwrap_or_default();
        self.finds_in(&letter) || !self.needle.is_one_letter() && self.finds_in(state.into())
    }

    fn finds_in(&mut self, text: &str) -> bool {
        if self.bytes_unchecked >= BYTES_BETWEEN_CHECKS {
            self.bytes_unchecked = 0;
            self.is_too_slow |= self.reading.working_time() > self.deadline;
        }
        self.bytes_unchecked += text.len();
        !self.is_too_slow && self.needle.is_in(text)
    }
}

/// The answer is exact for the fields that are the process's own text.
fn may_match(
    process: &Process,
    field: Field,
    own_pid: Pid,
    mut finds: impl FnMut(&str) -> bool,
) -> Result<bool, Gap> {
    let program = || process.program.as_ref().required();
    Ok(match field {
        Field::Name => {
            finds(&process.name) || {
                let file_name = program()?.file_name().required()?;
                file_name.is_some_and(|name| name != &*process.name && finds(name))
            }
        }
        // The command line of `xtop call` holds the pattern itself.
        Field::Cmd if process.pid == own_pid => false,
        Field::Cmd => match program()?.masked_cmd().required()? {
            Some(cmd) if finds(cmd) => true,
            Some(cmd) if cmd.is_cut() => {
                return Err(Source::CommandLine.gap(Cause::Cut).of(process.pid));
            }
            _ => false,
        },
        Field::Exe => process.exe.as_ref().required()?.as_deref().is_some_and(finds),
        Field::Cwd => process.cwd.as_ref().required()?.as_deref().is_some_and(finds),
        Field::User | Field::State => true,
    })
}
