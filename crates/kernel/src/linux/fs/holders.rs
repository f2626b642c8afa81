//! Which processes keep which files in use.

use std::sync::Arc;

use xtop_plugin_samurai::lock;
use xtop_plugin_samurai::machine::{Cause, OpenFiles, Partial, Refusal, Source};

use super::kernel_uses::kernel_uses;
use super::locks::{self};
use super::namespaces::foreign_mounts;
use super::proxy::Proxies;
use super::search::Query;
use super::socket_files::socket_uses;
use super::target::Target;
use crate::linux::access::Access;
use crate::linux::process::{Member, Table, scan};
use crate::probe::Subject;

pub(in crate::linux) fn open_files(
    access: &mut Access,
    table: &mut Table,
    path: Option<&str>,
) -> Result<Partial<OpenFiles>, Refusal> {
    let mut gaps = Vec::new();
    let members = table.mount_members(access)?.merge_into(&mut gaps);
    let mut query = Query::default();
    if let Some(path) = path {
        let foreign = foreign_mounts(access, &members, &mut gaps);
        let target = Target::resolve(access, path, &foreign, Proxies::find(&access.proc, table))?;
        query.sockets = socket_uses(access, table, &target, &mut gaps)?;
        // The holders are worth telling even if the waits cannot be read.
        let waits = locks::waiting(access, table)
            .unwrap_or_else(|gap| Partial { found: Vec::new(), gaps: vec![gap] });
        query.lock_waits = waits.merge_into(&mut gaps);
        query.target = Some(target);
    }
    let query = Arc::new(query);
    let mut look = |members: &[Member], subject, with_mappings| {
        let query = query.clone();
        scan(access, members, subject, move |proc, member| {
            query.holder(proc, member, with_mappings)
        })
    };
    // A process can keep its address space locked, and its descriptors are readable all the same.
    let (stuck, mut results): (Vec<_>, Vec<_>) = (look(&members, Subject::AddressSpace, true)
        .into_iter())
    .partition(|(_, result)| matches!(result, Err(Cause::NoAnswer | Cause::OutOfResources)));
    let stuck: Vec<_> = stuck.into_iter().map(|(member, _)| member).collect();
    results.extend(look(&stuck, Subject::Descriptors, false));
    gaps.extend(stuck.iter().map(|member| Source::Mappings.gap(Cause::NoAnswer).of(member.pid)));

    let found = results
        .into_iter()
        .filter_map(|(member, it)| member.or_gap(it, Source::Descriptors, &mut gaps));
    let mut holders: Vec<_> = found.filter(|holder| holder.count > 0).collect();
    holders.sort_by_key(|holder| holder.pid);
    let by_kernel = kernel_uses(access, query.target.as_ref());
    if let Some(target) = query
        .target
        .as_ref()
        .filter(|it| it.inode().is_none() && holders.is_empty() && by_kernel.is_empty())
    {
        let in_view = if gaps.is_empty() { "" } else { " by a process that could be looked into" };
        return Err(Refusal::Because(format!(
            "nothing that this user can see is at {}, and no deleted file of that name is in use{in_view}",
            target.path()
        )));
    }
    let deleted_bytes = lock(&query.deleted).values().sum();
    let path = query.target.as_ref().map(Target::path);
    Ok(Partial { found: OpenFiles { path, deleted_bytes, holders, by_kernel }, gaps })
}
