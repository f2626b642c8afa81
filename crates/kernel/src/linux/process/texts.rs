//! Names, paths and control groups, masked once and shared. Thousands of processes have only a
//! few of them. The command lines of the processes that keep running are masked once too.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use xtop_plugin_samurai::machine::Cgroups;
use xtop_plugin_samurai::{RawText, lock};

use crate::linux::cgroup::Membership;

/// Together these bound a cache's memory. A full one starts again from empty.
const MAX_TEXTS: usize = 1024;
const MAX_TEXT_BYTES: usize = 2048;
/// Most command lines are read only once, so keeping many would waste memory.
const MAX_COMMANDS: usize = 64;

#[derive(Default)]
pub(in crate::linux) struct Texts {
    names: Cache<RawText>,
    commands: Cache<RawText>,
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
    pub(in crate::linux) fn get(&self, bytes: &[u8]) -> RawText {
        self.names.get(bytes, MAX_TEXTS, || RawText::new(bytes))
    }

    /// `arguments` are those of `cmdline`.
    pub(super) fn command<'a>(
        &self,
        cmdline: &[u8],
        arguments: impl Iterator<Item = &'a [u8]>,
    ) -> RawText {
        self.commands.get(cmdline, MAX_COMMANDS, || RawText::command(arguments))
    }

    /// `None` if `file` is garbled.
    pub(super) fn groups(&self, file: &str) -> Option<Arc<Groups>> {
        self.groups.get(file.as_bytes(), MAX_TEXTS, || {
            let masked = Membership::parse(file).ok()?.cgroups().into();
            Some(Arc::new(Groups { file: file.into(), masked }))
        })
    }
}

impl<T: Clone> Cache<T> {
    fn get(&self, bytes: &[u8], capacity: usize, make: impl FnOnce() -> T) -> T {
        if let Some(known) = lock(&self.0).get(bytes) {
            return known.clone();
        }
        let made = make();
        if bytes.len() <= MAX_TEXT_BYTES {
            let mut known = lock(&self.0);
            if known.len() == capacity {
                known.clear();
            }
            known.insert(bytes.into(), made.clone());
        }
        made
    }
}
