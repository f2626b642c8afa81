//! A headless xtop kernel: it hosts samurai on this machine's real data, and has no screen.

#[cfg(test)]
#[cfg(target_os = "linux")]
mod cross_check;
mod host;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod probe;
mod window;

pub use host::{Kernel, SamplerSwitch};
#[cfg(target_os = "linux")]
pub use linux::{STATFS_COMMAND, statfs_report};
