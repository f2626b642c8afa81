//! The kernel as extensions see it.

mod allocator;
mod sampler;

use std::sync::Arc;
use std::time::Instant;

use xtop_extension_api::{ExtensionError, ExtensionHost};
use xtop_plugin_samurai::machine::{Caller, Unattended};
use xtop_plugin_samurai::{Error, PLUGIN_ID, Samurai};

pub use allocator::use_one_arena;
use sampler::Sampler;
pub use sampler::SamplerSwitch;

#[cfg(all(target_os = "linux", not(feature = "portable")))]
use crate::linux::Linux as ThisPlatform;
#[cfg(any(feature = "portable", not(target_os = "linux")))]
use crate::portable::Portable as ThisPlatform;
use crate::rates::Metered;
use crate::rates::counters::Platform;

/// The host of extensions.
pub struct Kernel {
    samurai: Arc<Samurai<Metered<ThisPlatform>>>,
    caller: Arc<dyn Caller>,
    ticked_at: Option<Instant>,
    sampler: Option<Sampler>,
}

impl Kernel {
    /// The actions that this system cannot answer.
    pub const UNSUPPORTED_ACTIONS: &[&str] = ThisPlatform::UNSUPPORTED_ACTIONS;

    /// Reads nothing yet.
    ///
    /// # Errors
    ///
    /// `Fatal` if this machine cannot be read at all.
    pub fn new() -> Result<Self, ExtensionError> {
        let platform = ThisPlatform::open().map_err(ExtensionError::Fatal)?;
        Ok(Self {
            samurai: Arc::new(Samurai::new(Metered::new(platform))),
            caller: Arc::new(Unattended),
            ticked_at: None,
            sampler: None,
        })
    }

    /// Has each action ask `caller` whether it is cancelled, and tell it of its progress.
    pub fn answer_to(&mut self, caller: impl Caller + 'static) {
        self.caller = Arc::new(caller);
    }

    /// Lets a server that runs as root end other users' processes.
    pub fn allow_killing_any_user(&mut self) {
        self.samurai.allow_killing_any_user();
    }

    /// Prepares the sampler, which keeps the history and spares calls the wait for a rate.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread.
    pub fn sampler(&mut self) -> std::io::Result<SamplerSwitch> {
        let (sampler, switch) = Sampler::spawn(Arc::downgrade(&self.samurai))?;
        self.sampler = Some(sampler);
        Ok(switch)
    }
}

impl ExtensionHost for Kernel {
    fn tick(&mut self) {
        self.ticked_at = Some(Instant::now());
        self.samurai.tick();
    }

    fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        if plugin_id != PLUGIN_ID {
            return Err(ExtensionError::Unknown(format!("no plugin named {plugin_id:?}")));
        }
        let arrived = self.ticked_at.take().unwrap_or_else(Instant::now);
        let interval = self.samurai.interval();
        let answer = self.samurai.execute(action, params, arrived, self.caller.clone());
        if let Some(sampler) = self.sampler.as_ref().filter(|_| self.samurai.interval() != interval)
        {
            sampler.sample_now();
        }
        answer.map_err(|failure| match failure.error {
            Error::UnknownAction => ExtensionError::Unknown(failure.to_string()),
            _ => ExtensionError::Recoverable(failure.to_string()),
        })
    }
}
