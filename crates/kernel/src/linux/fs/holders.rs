//! Which processes keep which files in use.

use std::collections::HashSet;
use std::sync::Arc;

use xtop_plugin_samurai::machine::{
    Cause, FileHolder, Gap, OpenFiles, Partial, Refusal, Scope, Source,
};
use xtop_plugin_samurai::{OrderBy, lock};

use super::index::FileIndex;
use super::kernel_uses::kernel_uses;
use super::locks;
use super::namespaces::foreign_mounts;
use super::proxy::Proxies;
use super::search::Query;
use super::socket_files::socket_uses;
use super::target::Target;
use crate::linux::access::Access;
use crate::linux::process::{Channel, Member, Table, scan};
use crate::probe::Subject;

pub(in crate::linux) fn open_files(
    access: &mut Access,
    table: &mut Table,
    index: &mut FileIndex,
    path: Option<&str>,
) -> Result<Partial<OpenFiles>, Refusal> {
    let mut gaps = Vec::new();
    let mut query = Query::default();
    if let Some(path) = path {
        let members = table.in_other_mounts(access, true)?.merge_into(&mut gaps);
        let foreign = foreign_mounts(access, &members, &mut gaps);
        let target = Target::resolve(access, path, &foreign, Proxies::find(&access.proc, table))?;
        query.sockets = socket_uses(access, table, &target, &mut gaps)?;
        query.target = Some(target);
    }
    let candidates = candidates(access, table, index, &query)?.merge_into(&mut gaps);
    if path.is_some() {
        // The holders are worth telling even if the waits cannot be read.
        let pids = Vec::from_iter(candidates.iter().map(|member| member.pid));
        match locks::waiting(access, table, Scope::Only(&pids)) {
            Ok(waits) => query.lock_waits = waits.merge_into(&mut gaps),
            Err(gap) => gaps.push(gap),
        }
    }
    if query.sockets.is_empty() {
        let pathless = |it: &Member| Some((it.pid, index.pathless_descriptors(it.pid)?.into()));
        query.skipped = candidates.iter().filter_map(pathless).collect();
    }
    let query = Arc::new(query);
    let holders = search(access, &candidates, &query).merge_into(&mut gaps);
    let by_kernel = kernel_uses(access, query.target.as_ref());

    let missing = query.target.as_ref().filter(|target| target.inode().is_none());
    if let Some(target) = missing.filter(|_| holders.is_empty() && by_kernel.is_empty()) {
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

/// In pid order, the processes that may use what `query` asks for.
fn candidates(
    access: &mut Access,
    table: &mut Table,
    index: &mut FileIndex,
    query: &Query,
) -> Result<Partial<Vec<Member>>, Gap> {
    let Partial { found: users, mut gaps } = table.file_users(access)?;
    index.refresh(access, &users, query.needs_folders());
    let sockets = query.sockets.keys().copied().map(Channel::Socket).collect();
    let by_socket = table.holders(access, &sockets)?.merge_into(&mut gaps);
    let by_socket: HashSet<_> = by_socket.into_values().flatten().collect();
    let (members, by_file) =
        (users.iter().map(|(it, _)| *it), index.users_of(|it| query.may_match(it)));
    let found = members.filter(|it| by_socket.contains(&it.pid) || by_file(it.pid)).collect();
    Ok(Partial { found, gaps })
}

/// In pid order, those of `members` that do use it.
fn search(access: &mut Access, members: &[Member], query: &Arc<Query>) -> Partial<Vec<FileHolder>> {
    let mut look = |members: &[Member], subject, with_mappings| {
        let query = query.clone();
        scan(access, members, subject, move |proc, it| query.holder(proc, it, with_mappings))
    };
    // A process can keep its address space locked, and its descriptors are readable all the same.
    let mut results = look(members, Subject::AddressSpace, true);
    let stuck = results.extract_if(.., |(_, result)| {
        matches!(result, Err(Cause::NoAnswer | Cause::OutOfResources))
    });
    let stuck = Vec::from_iter(stuck.map(|(member, _)| member));
    results.extend(look(&stuck, Subject::Descriptors, false));

    let mut gaps =
        Vec::from_iter(stuck.iter().map(|it| Source::Mappings.gap(Cause::NoAnswer).of(it.pid)));
    let found = results
        .into_iter()
        .filter_map(|(member, it)| member.or_gap(it, Source::Descriptors, &mut gaps));
    let mut found = Vec::from_iter(found.filter(|holder| holder.count > 0));
    found.order_by_key(|holder| holder.pid);
    Partial { found, gaps }
}
