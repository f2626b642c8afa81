//! Walking up a chain of parents.

use std::collections::HashSet;
use std::hash::Hash;

/// `start`, its parent, and so on, each once.
///
/// Parents are read at different moments, so a reused id can close a ring. The walk ends there.
pub fn lineage<Id: Copy + Eq + Hash>(
    start: Id,
    mut parent_of: impl FnMut(Id) -> Option<Id>,
) -> impl Iterator<Item = Id> {
    let mut visited = HashSet::new();
    std::iter::successors(Some(start), move |&id| {
        let parent = parent_of(id)?;
        visited.insert(id);
        (!visited.contains(&parent)).then_some(parent)
    })
}
