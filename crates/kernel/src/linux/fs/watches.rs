//! Who watches files through `inotify`. `proc_pid_fdinfo(5)` has the format.

use xtop_plugin_samurai::machine::{Gap, Hint, Partial, Scope, Source, Watchers, Watching};

use crate::linux::access::Access;
use crate::linux::process::{Table, each_descriptor, scan};
use crate::linux::system::table_figure;
use crate::probe::Subject;

pub(in crate::linux) fn watchers(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Watchers>, Gap> {
    let Partial { found: members, mut gaps } = table.hinted(access, scope, Hint::HasWatches)?;
    let looked = scan(access, &members, Subject::Descriptors, |proc, member| {
        let mut watching = Watching::default();
        each_descriptor(proc, member.tasks, |descriptor| {
            if descriptor.is_inotify() {
                let info = descriptor.info(proc).unwrap_or_default();
                watching.instances += 1;
                watching.watches += info.matches("\ninotify wd:").count() as u64;
            }
            Ok(())
        })?;
        Ok(watching)
    });
    let processes = Vec::from_iter(looked.into_iter().filter_map(|(member, watching)| {
        Some((member.pid, member.or_gap(watching, Source::Descriptors, &mut gaps)?))
    }));
    let limits = if processes.is_empty() { Watching::default() } else { limits(access)? };
    Ok(Partial { found: Watchers { limits, processes }, gaps })
}

fn limits(access: &mut Access) -> Result<Watching, Gap> {
    Ok(Watching {
        instances: table_figure(access, "sys/fs/inotify/max_user_instances")?,
        watches: table_figure(access, "sys/fs/inotify/max_user_watches")?,
    })
}
