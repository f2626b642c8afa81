//! The inputs of a batch, each of which a worker replaces with its output.

use std::sync::Mutex;

use xtop_plugin_samurai::lock;

pub(super) struct Slots<I, O>(Mutex<Vec<Slot<I, O>>>);

enum Slot<I, O> {
    Input(I),
    BeingRead,
    Output(O),
}

impl<I, O> Slots<I, O> {
    pub(super) fn new(inputs: impl Iterator<Item = I>) -> Self {
        Self(Mutex::new(inputs.map(Slot::Input).collect()))
    }

    pub(super) fn fill(&self, index: usize, read: impl Fn(I) -> O) {
        if let Some(Slot::Input(input)) = self.replace(index, Slot::BeingRead) {
            self.replace(index, Slot::Output(read(input)));
        }
    }

    /// The outputs that there are by now, in order. Any that come later are dropped.
    pub(super) fn take(&self) -> impl Iterator<Item = Option<O>> {
        std::mem::take(&mut *lock(&self.0)).into_iter().map(|slot| match slot {
            Slot::Output(output) => Some(output),
            Slot::Input(_) | Slot::BeingRead => None,
        })
    }

    fn replace(&self, index: usize, slot: Slot<I, O>) -> Option<Slot<I, O>> {
        Some(std::mem::replace(lock(&self.0).get_mut(index)?, slot))
    }
}
