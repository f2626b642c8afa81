//! The hints of one process. Each comes with a part that is read anyway, and lasts as long.

use strum::VariantArray;
use xtop_plugin_samurai::machine::{Hint, WaitReason};

use super::details::reachable_tasks;
use super::parts::Parts;
use crate::linux::access::Access;
use crate::linux::cgroup;

/// A higher limit on tasks gives no hint.
pub(super) const HINTED_TASKS: u64 = 16_384;

#[derive(Clone, Copy, Default)]
pub(super) struct Hints([bool; Hint::VARIANTS.len()]);

impl Hints {
    pub(super) fn has(self, hint: Hint) -> bool {
        self.0[hint as usize]
    }

    pub(super) fn add_if(&mut self, hint: Hint, is_so: bool) {
        self.0[hint as usize] |= is_so;
    }

    /// For one of its threads.
    pub(super) fn add_wait(&mut self, reason: WaitReason) {
        use WaitReason::*;
        self.add_if(Hint::WaitsForLock, reason == FileLock);
        self.add_if(Hint::HeldUp, matches!(reason, Write | PipeOpen));
        let is_idle = matches!(reason, Child | Accept | Events | Signal | Timer | Mutex);
        self.add_if(Hint::WaitsUnusually, !is_idle);
    }

    /// Replaces those that come with `parts`.
    pub(super) fn update(&mut self, parts: Parts, has: impl Fn(Hint) -> bool) {
        for &hint in Hint::VARIANTS.iter().filter(|&&hint| parts.contains(Parts::of_hint(hint))) {
            self.0[hint as usize] = has(hint);
        }
    }
}

/// Whether the state of the machine gives a hint to every process, even while it sleeps.
pub(super) fn is_for_all(hint: Hint, access: &mut Access) -> bool {
    match hint {
        Hint::WaitsUnusually => cgroup::may_freeze_sleepers(access),
        Hint::HasLimits => reachable_tasks(access) > HINTED_TASKS,
        _ => false,
    }
}
