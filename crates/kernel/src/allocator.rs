//! Settings of the C library's allocator.

/// glibc gives each thread an arena that takes 64 MiB of address space, so that under a small
/// `RLIMIT_AS` the server would abort.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no well-kept crate wraps mallopt")]
pub fn use_one_arena() {
    // SAFETY: `mallopt` takes two integers, and no other thread is running yet.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn use_one_arena() {}
