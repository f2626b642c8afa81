//! Tuning the C library's allocator. Only glibc's needs it.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no well-kept crate wraps these calls")]
mod glibc {
    /// Less is not worth the page faults of taking it again.
    const WORTH_RETURNING: usize = 8 << 20;

    /// glibc gives each thread an arena that takes 64 MiB of address space, so that under a small
    /// `RLIMIT_AS` the server would abort. Call this before any thread is started.
    pub fn use_one_arena() {
        // SAFETY: `mallopt` takes two integers.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }

    /// glibc keeps what is freed below anything that is still in use, so a peak would last for good.
    pub(in crate::host) fn heap_trimmer() -> impl FnMut() {
        let mut returned = 0;
        move || {
            // SAFETY: `mallinfo` takes nothing, and gives plain numbers.
            let free = unsafe { libc::mallinfo() }.fordblks.cast_unsigned() as usize;
            returned = free.min(returned);
            if free - returned >= WORTH_RETURNING {
                // SAFETY: `malloc_trim` takes an integer, and touches only what is free.
                unsafe { libc::malloc_trim(0) };
                returned = free;
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod other {
    /// Only glibc has arenas that need this.
    pub fn use_one_arena() {}

    pub(in crate::host) fn heap_trimmer() -> impl FnMut() {
        || {}
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::*;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use other::*;
