//! Names and paths, masked once and shared. Thousands of processes have only a few of them.

use std::collections::HashMap;
use std::sync::Mutex;

use xtop_plugin_samurai::{RawText, lock};

/// Together these bound its memory. A full cache starts again from empty.
const MAX_TEXTS: usize = 1024;
const MAX_TEXT_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Texts(Mutex<HashMap<Box<[u8]>, RawText>>);

impl Texts {
    pub(super) fn get(&self, bytes: &[u8]) -> RawText {
        if let Some(known) = lock(&self.0).get(bytes) {
            return known.clone();
        }
        let text = RawText::new(bytes);
        if bytes.len() <= MAX_TEXT_BYTES {
            let mut texts = lock(&self.0);
            if texts.len() == MAX_TEXTS {
                texts.clear();
            }
            texts.insert(bytes.into(), text.clone());
        }
        text
    }
}
