//! The hints of one process. Each comes with a part that is read anyway, and lasts as long.

use strum::VariantArray;
use xtop_plugin_samurai::machine::{Hint, WaitReason};

use super::parts::Parts;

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
