//! The thread that samples the machine between calls.

use std::sync::{Weak, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use xtop_plugin_samurai::{Machine, Samurai};

use super::allocator::heap_trimmer;

/// Lets the client's opening requests have the cores to themselves.
const FIRST_SAMPLE_DELAY: Duration = Duration::from_millis(50);

pub(super) struct Sampler(Thread);

/// Starts the background sampler, when its holder sees fit.
pub struct SamplerSwitch(mpsc::Sender<()>);

impl Sampler {
    pub(super) fn spawn(
        samurai: Weak<Samurai<impl Machine + 'static>>,
    ) -> std::io::Result<(Self, SamplerSwitch)> {
        let (switch, switched_on) = mpsc::channel();
        let sampler = thread::Builder::new().name("xtop-sampler".into()).spawn(move || {
            if switched_on.recv().is_err() {
                return;
            }
            thread::sleep(FIRST_SAMPLE_DELAY);
            let mut trim_heap = heap_trimmer();
            while let Some(samurai) = samurai.upgrade() {
                samurai.sample(Instant::now());
                let interval = samurai.interval();
                drop(samurai);
                trim_heap();
                thread::park_timeout(interval);
            }
        })?;
        Ok((Self(sampler.thread().clone()), SamplerSwitch(switch)))
    }

    /// Ends the present pause, which may be of an interval that no longer holds.
    pub(super) fn sample_now(&self) {
        self.0.unpark();
    }
}

impl SamplerSwitch {
    /// Starts sampling. It goes on until the kernel is dropped.
    pub fn turn_on(self) {
        let _ = self.0.send(());
    }
}
