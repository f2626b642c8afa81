//! User names. A lookup may go to a directory server, so it is probed and briefly remembered.

use std::collections::HashMap;
use std::time::Duration;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Cause, Gap, Source};

use super::access::Access;
use super::proc::cause;
use crate::probe::Subject;

/// A uid can pass to another user, as systemd's dynamic ones do.
const KEPT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Users {
    /// A failure is kept too, but only for one reading, which may ask for thousands of processes.
    names: HashMap<u32, Result<Text, Cause>>,
    emptied_at: Duration,
}

impl Users {
    pub(super) fn expire(&mut self, now: Duration) {
        if now >= self.emptied_at + KEPT {
            *self = Self { names: HashMap::new(), emptied_at: now };
        }
        self.names.retain(|_, name| name.is_ok());
    }

    pub(super) fn name(&mut self, access: &mut Access, uid: u32) -> Result<Text, Gap> {
        self.remembered(uid, || {
            let look_up = move || nix::unistd::User::from_uid(uid.into());
            match access.prober.read_one(Subject::User(uid), look_up)? {
                Ok(Some(user)) => Ok(Text::new(user.name)),
                // Some name services give an error for "no such user" (`getpwuid(3)`).
                Ok(None) | Err(nix::Error::ENOENT | nix::Error::ESRCH) => {
                    Ok(Text::new(uid.to_string()))
                }
                Err(error) => Err(cause(rustix::io::Errno::from_raw_os_error(error as i32))),
            }
        })
    }

    fn remembered(
        &mut self,
        uid: u32,
        look_up: impl FnOnce() -> Result<Text, Cause>,
    ) -> Result<Text, Gap> {
        let name = self.names.entry(uid).or_insert_with(look_up);
        name.clone().map_err(|cause| Source::UserNames.gap(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_lasts_one_reading_and_a_name_ten_seconds() {
        let mut users = Users::default();
        let mut at = |seconds, answer: Result<&str, Cause>| {
            users.expire(Duration::from_secs(seconds));
            users.remembered(7, || answer.map(Text::new)).map(|name| name.to_string()).ok()
        };
        assert_eq!(at(100, Err(Cause::NoAnswer)), None);
        assert_eq!(at(101, Ok("ada")).unwrap(), "ada");
        assert_eq!(at(109, Ok("bob")).unwrap(), "ada");
        assert_eq!(at(110, Ok("bob")).unwrap(), "bob");
    }
}
