//! Names, paths and control groups, masked once and shared. Thousands of processes have only a
//! few of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use xtop_plugin_samurai::machine::Cgroups;
use xtop_plugin_samurai::{RawText, lock};

use crate::linux::cgroup::Membership;

/// Together these bound a cache's memory. A full one starts again from empty.
const MAX_TEXTS: usize = 1024;
const MAX_TEXT_BYTES: usize = 2048;

#[derive(Default)]
pub(super) struct Texts {
    names: Cache<RawText>,
    groups: Cache<Option<Arc<Groups>>>,
}

/// The control groups of a process.
pub(super) struct Groups {
    /// The text of `/proc/<pid>/cgroup`.
    pub(super) file: Box<str>,
    pub(super) masked: Arc<Cgroups>,
}

#[derive(Default)]
struct Cache<T>(Mutex<HashMap<Box<[u8]>, T>>);

impl Texts {
    pub(super) fn get(&self, bytes: &[u8]) -> RawText {
        self.names.get(bytes, || RawText::new(bytes))
    }

    /// `None` if `file` is garbled.
    pub(super) fn groups(&self, file: &str) -> Option<Arc<Groups>> {
        self.groups.get(file.as_bytes(), || {
            let masked = Membership::parse(file).ok()?.cgroups().into();
            Some(Arc::new(Groups { file: file.into(), masked }))
        })
    }
}

impl<T: Clone> Cache<T> {
    fn get(&self, bytes: &[u8], make: impl FnOnce() -> T) -> T {
        if let Some(known) = lock(&self.0).get(bytes) {
            return known.clone();
        }
        let made = make();
        if bytes.len() <= MAX_TEXT_BYTES {
            let mut known = lock(&self.0);
            if known.len() == MAX_TEXTS {
                known.clear();
            }
            known.insert(bytes.into(), made.clone());
        }
        made
    }
}
