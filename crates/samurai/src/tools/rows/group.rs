//! Processes that share a name, a user or a control group, as one row.

use serde::Serialize;

use super::OrUnknown;
use crate::Pid;
use crate::analysis::groups::{Group, total};
use crate::analysis::rank::Metric;
use crate::machine::{Gap, IoRate};
use crate::reading::Reading;
use crate::units::tenths;

const MAX_PIDS: usize = 3;

#[derive(Serialize)]
pub(in crate::tools) struct GroupRow {
    #[serde(flatten)]
    key: GroupKey,
    count: usize,
    cpu: f64,
    /// Shared pages count once.
    mem_bytes: u64,
    #[serde(flatten)]
    io: Option<IoRate>,
    /// The heaviest few.
    pids: Vec<Pid>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::tools) enum GroupKey {
    Name(OrUnknown),
    User(OrUnknown),
    Cgroup(OrUnknown),
}

impl GroupRow {
    pub(in crate::tools) fn new<Key>(
        key: GroupKey,
        group: &Group<Key>,
        reading: &Reading,
    ) -> Result<Self, Gap> {
        let members = || group.members.iter();
        let cpu: f64 = total(members().map(|member| Metric::Cpu.weight(member)), reading);
        Ok(Self {
            key,
            count: group.members.len(),
            cpu: tenths(cpu),
            mem_bytes: group.memory(reading)?,
            io: (group.metric == Metric::Io).then(|| total(members().map(|it| it.io), reading)),
            pids: group.heaviest_members(MAX_PIDS).iter().map(|member| member.pid).collect(),
        })
    }
}
