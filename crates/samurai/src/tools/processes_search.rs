//! Processes that match a regex.

use serde::Deserialize;
use strum::VariantNames;

use super::frame::{Argument, Kind, Spec};
use super::rows::{ProcessList, ProcessRow};
use crate::analysis::matching::{Field, Search};
use crate::analysis::rank::Metric;
use crate::machine::Detail;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESSES_SEARCH, "Search processes")
    .described(
        "Find processes by regex, busiest first. For a script or an argument, search \
         cmd. Ignores case. Secrets read ***.",
    )
    .taking(&[
        Argument::required("pattern", Kind::Regex, "Regex"),
        Argument::optional("fields", Kind::SomeOf(Field::VARIANTS), "Where to look")
            .or_default("name"),
        Argument::optional("count", Kind::Integer { min: 1, max: 1000 }, "Most rows")
            .or_default("100"),
    ]);

#[derive(Deserialize)]
pub(super) struct Args {
    pattern: String,
    fields: Vec<Field>,
    count: usize,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<ProcessList, Error> {
    let found =
        Search::new("pattern", &args.pattern, &args.fields)?.run(reading, &[Detail::Cpu])?;
    if found.is_empty() && args.fields == [Field::Name] {
        reading.note("Only names were searched. For a script or an argument, set fields to cmd.");
    }
    if found.len() > args.count {
        reading.note(format!("{} processes match; the list has only the busiest.", found.len()));
    }
    ProcessRow::of_heaviest(&found, Metric::Cpu, args.count, reading)
}
