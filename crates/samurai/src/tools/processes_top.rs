//! The heaviest processes, or groups of them.

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::frame::{Argument, Kind, Spec};
use super::rows::{GroupKey, GroupRow, OrUnknown, ProcessList, ProcessRow, user};
use crate::analysis::groups::heaviest_groups;
use crate::analysis::matching::{Field, Search};
use crate::analysis::rank::{Metric, largest};
use crate::machine::{Detail, Process};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESSES_TOP, "Top processes")
    .described(
        "The heaviest processes now. cpu is % of one core; mem_bytes is resident. Finds what uses \
         CPU, eats memory or writes to disk.",
    )
    .taking(&[
        Argument::optional(
            "count",
            Kind::Integer { min: 1, max: 1000 },
            "Rows (over MCP, as many as fit 16 KB)",
        )
        .or_default("10"),
        Argument::optional("sort", Kind::OneOf(Metric::VARIANTS), "What to rank by")
            .or_default("cpu"),
        Argument::optional(
            "group_by",
            Kind::OneOf(GroupBy::VARIANTS),
            "Totals per group, for many small workers",
        ),
        Argument::optional("filter", Kind::Regex, "Regex on name, cmd or exe"),
    ]);

#[derive(Deserialize)]
pub(super) struct Args {
    count: usize,
    sort: Metric,
    group_by: Option<GroupBy>,
    filter: Option<String>,
}

#[derive(Clone, Copy, Deserialize, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum GroupBy {
    Name,
    User,
    Cgroup,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Top {
    Processes(ProcessList),
    Groups(Vec<GroupRow>),
}

struct Grouping {
    needs: Detail,
    key: fn(&Process, &Reading) -> Option<Text>,
    /// Makes the row's first member from the key.
    named: fn(OrUnknown) -> GroupKey,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Top, Error> {
    let grouping = args.group_by.map(Grouping::by);
    let goes_by_bounds = args.sort == Metric::Memory && grouping.is_none();
    let mut details =
        vec![Detail::Cpu, if goes_by_bounds { Detail::MemoryBound } else { args.sort.detail() }];
    details.extend(grouping.as_ref().map(|grouping| grouping.needs));
    let processes = match &args.filter {
        None => reading.processes(&details)?,
        Some(filter) => Search::new("filter", filter, &[Field::Name, Field::Cmd, Field::Exe])?
            .run(reading, &details)?,
    };
    let Some(Grouping { key, named, .. }) = grouping else {
        let processes =
            if goes_by_bounds { largest(&processes, args.count, reading)? } else { processes };
        return Ok(Top::Processes(ProcessRow::of_heaviest(
            &processes, args.sort, args.count, reading,
        )?));
    };
    let groups =
        heaviest_groups(&processes, |it| key(it, reading), args.sort, args.count, reading)?;
    let rows = groups
        .iter()
        .map(|group| GroupRow::new(named(OrUnknown::cut(group.key.as_ref(), 200)), group, reading));
    Ok(Top::Groups(rows.collect::<Result<_, _>>()?))
}

impl Grouping {
    fn by(group_by: GroupBy) -> Self {
        match group_by {
            GroupBy::Name => Self {
                needs: Detail::Name,
                key: |process, _| Some(process.name.clone()),
                named: GroupKey::Name,
            },
            GroupBy::User => Self {
                needs: Detail::Program,
                key: |process, reading| user(process, reading).0,
                named: GroupKey::User,
            },
            GroupBy::Cgroup => Self {
                needs: Detail::Cgroups,
                key: |process, reading| Some(process.cgroups.as_ref().noted(reading)?.path.clone()),
                named: GroupKey::Cgroup,
            },
        }
    }
}
