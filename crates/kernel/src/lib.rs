//! A headless xtop kernel: it hosts samurai on this machine's real data, and has no screen.
//!
//! Each module uses only those below it:
//!
//! ```text
//! host              `ExtensionHost`, and the sampler
//! linux, portable   the platforms, which read counters and gauges
//! rates             counters into rates, for any platform
//! walk              what fills a folder, for any platform
//! probe             reads that may hang
//! ```

#[cfg(test)]
#[cfg(target_os = "linux")]
mod cross_check;
mod host;
#[cfg(target_os = "linux")]
#[cfg_attr(feature = "portable", allow(dead_code, reason = "only tests use it then"))]
mod linux;
mod paths;
#[cfg(any(test, feature = "portable", not(target_os = "linux")))]
mod portable;
mod probe;
mod rates;
mod walk;

pub use host::{Kernel, SamplerSwitch, use_one_arena};
#[cfg(target_os = "linux")]
pub use linux::{PROXY_COMMAND, ProxyRequest};
