//! Who watches files through `inotify`. `proc_pid_fdinfo(5)` has the format.

use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Gap, Hint, Partial, Scope, Source, Watchers, Watching};

use crate::linux::access::Access;
use crate::linux::proc::{Proc, cause, is_absent};
use crate::linux::process::{Member, Table, compare_files, each_descriptor};
use crate::linux::system::table_figure;
use crate::probe::Subject;

/// A task and a descriptor for each instance that has been counted, in the kernel's order.
#[derive(Default)]
struct Instances(Vec<(Pid, u32)>);

pub(in crate::linux) fn watchers(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Watchers>, Gap> {
    let Partial { found: members, mut gaps } = table.hinted(access, scope, Hint::HasWatches)?;
    if members.is_empty() {
        return Ok(Partial { found: Watchers::default(), gaps });
    }
    let proc = access.proc.clone();
    let looked = access.prober.read_one(Subject::Machine("inotify"), move || {
        let mut instances = Instances::default();
        Vec::from_iter(members.iter().map(|&member| (member, instances.count_new(&proc, member))))
    });
    let looked = looked.map_err(|cause| Source::KernelTables.gap(cause))?.into_iter();
    let living = looked.filter(|(_, watching)| !watching.is_err_and(is_absent));
    let processes = Vec::from_iter(living.filter_map(|(member, watching)| {
        Some((member.pid, member.or_gap(watching.map_err(cause), Source::Descriptors, &mut gaps)?))
    }));
    Ok(Partial { found: Watchers { limits: limits(access)?, processes }, gaps })
}

impl Instances {
    fn count_new(&mut self, proc: &Proc, member: Member) -> Result<Watching, Errno> {
        let mut watching = Watching::default();
        each_descriptor(proc, member.tasks, |descriptor| {
            if descriptor.is_inotify() && self.insert(descriptor.task_id, descriptor.number) {
                watching.watches += descriptor.info(proc)?.matches("\ninotify wd:").count() as u64;
                watching.instances += 1;
            }
            Ok(())
        })?;
        Ok(watching)
    }

    /// Says whether it is new. Where the kernel does not tell, one number counts as one instance,
    /// as it is after a `fork`: counting too many would raise a false alarm.
    fn insert(&mut self, task_id: Pid, number: u32) -> bool {
        let place = self.0.binary_search_by(|&(other_task, other)| {
            compare_files([other_task, task_id], [other, number]).unwrap_or(other.cmp(&number))
        });
        place.inspect_err(|&place| self.0.insert(place, (task_id, number))).is_err()
    }
}

fn limits(access: &mut Access) -> Result<Watching, Gap> {
    Ok(Watching {
        instances: table_figure(access, "sys/fs/inotify/max_user_instances")?,
        watches: table_figure(access, "sys/fs/inotify/max_user_watches")?,
    })
}
