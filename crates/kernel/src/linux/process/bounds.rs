//! When a sleeping process's resident memory may have grown. Otherwise it only shrinks.

use std::collections::HashSet;

use super::entry::Entry;
use super::parts::Parts;
use crate::linux::access::Access;
use crate::linux::fields::field;

/// The kernel gives pages to a sleeper when swap is turned off, and when it makes huge pages. Pages
/// that are all zero, or still in the swap cache, come back without being read from swap.
const COUNTERS: [&str; 5] =
    ["pswpin", "zswpin", "swpin_zero", "nr_swapcached", "thp_collapse_alloc"];

#[derive(Default)]
pub(super) struct Bounds {
    counters: Option<[Option<u64>; COUNTERS.len()]>,
}

impl Bounds {
    /// The entries must have had their `stat` read, and so show which of them have run.
    pub(super) fn check(&mut self, entries: &mut [Entry], access: &mut Access) {
        let now = access.machine_file("vmstat").ok().map(|it| COUNTERS.map(|key| field(&it, key)));
        let any_may_have_grown = std::mem::replace(&mut self.counters, now) != now || now.is_none();
        // A process that has run may have grown an address space that it shares.
        let stacks = HashSet::<_>::from_iter(
            entries.iter().filter(|it| !it.has(Parts::MEMORY_BOUND)).map(|it| it.stack),
        );
        let doubtful =
            entries.iter_mut().filter(|it| any_may_have_grown || stacks.contains(&it.stack));
        doubtful.for_each(Entry::invalidate_memory_bound);
    }
}
