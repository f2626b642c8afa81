//! What a program's name, path, command and user say, whatever else is running.

use super::Rule::{KnownThreatPattern, PrivilegeEscalation, ProcessMasquerading};
use super::Severity::{Critical, Info, Warning};
use super::programs::{self, listed_without_version};
use super::{Sign, commands};
use crate::machine::{DELETED, Identity};
use crate::patterns::{has_any, listed, program_name};

/// Worked out once for each identity, because patterns cost more than the rest of a scan.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub(super) signs: Box<[Sign]>,
    pub(super) scratch: Option<Scratch>,
    pub(super) is_installed_service: bool,
    pub(super) is_browser: bool,
}

/// An executable in a place where anyone can write.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scratch {
    /// Whether a build tool or an application bundle explains it.
    pub(super) explained: bool,
    pub(super) deleted: bool,
    pub(super) hidden: bool,
}

/// An identity, taken apart.
struct Subject<'a> {
    identity: &'a Identity,
    name: &'a str,
    exe: Option<&'a str>,
    /// The executable's file name or, if that is hidden, the process's name.
    file: &'a str,
    /// The first word of the command line, which a program can set freely.
    claim: &'a str,
    scratch: Option<Scratch>,
}

impl Profile {
    pub(crate) fn of(identity: &Identity) -> Self {
        let exe = identity.exe.as_deref().map(|exe| exe.trim_end_matches(DELETED));
        let name = program_name(&identity.name);
        let subject = Subject {
            identity,
            name,
            exe,
            file: exe.map_or(name, program_name),
            claim: identity
                .cmd
                .as_deref()
                .and_then(|cmd| cmd.split(' ').next())
                .unwrap_or_default(),
            scratch: identity.exe.as_deref().and_then(Scratch::of),
        };
        let mut signs = Vec::from_iter(
            [subject.malware_name(), subject.disguise(), subject.raised_rights()]
                .into_iter()
                .flatten(),
        );
        if let Some(cmd) = identity.cmd.as_ref().filter(|cmd| cmd.contains(' '))
            && !listed(programs::TEXT_TOOLS, subject.file)
        {
            commands::add_signs(cmd, subject.is_interpreter(), &mut signs);
        }
        Self {
            signs: signs.into(),
            scratch: subject.scratch,
            is_installed_service: subject.is_under(&programs::SERVICE_FOLDERS),
            is_browser: listed(programs::BROWSERS, name),
        }
    }
}

impl Scratch {
    fn of(exe: &str) -> Option<Self> {
        // runc copies itself into memory to guard its own file.
        let in_memory = exe.starts_with("/memfd:") && !exe.starts_with("/memfd:runc");
        (in_memory || programs::SCRATCH_FOLDERS.iter().any(|folder| exe.starts_with(folder))).then(
            || Self {
                explained: has_any(exe, &programs::TOOL_FOLDERS),
                deleted: exe.ends_with(DELETED),
                // Test libraries make their folders as `.tmpXXXXXX`.
                hidden: exe
                    .split('/')
                    .any(|part| part.starts_with('.') && !part.starts_with(".tmp")),
            },
        )
    }
}

impl Subject<'_> {
    fn is_under(&self, folders: &[&str]) -> bool {
        self.exe.is_some_and(|exe| folders.iter().any(|folder| exe.starts_with(folder)))
    }

    fn is_interpreter(&self) -> bool {
        let lists = [programs::SHELLS, programs::INTERPRETERS];
        [self.file, self.name]
            .iter()
            .any(|name| lists.iter().any(|list| listed_without_version(list, name)))
    }

    fn shown_exe(&self) -> String {
        self.identity.exe.as_ref().map_or("hidden".into(), |exe| exe.brief().to_string())
    }

    fn malware_name(&self) -> Option<Sign> {
        let names = [self.name, self.file, program_name(self.claim)];
        let mut words =
            names.into_iter().flat_map(|name| name.split(['-', '_', '.', ' ']).chain([name]));
        let known = words.find(|word| listed(programs::MALWARE, word))?;
        let evidence = format!(
            "has the name of known malware, {known}; its executable is {}",
            self.shown_exe()
        );
        Some(KnownThreatPattern.finds(Critical, evidence))
    }

    /// Never asked about a real kernel thread.
    fn disguise(&self) -> Option<Sign> {
        let like_kernel_thread = |name: &str| {
            let stem = name.trim_start_matches('[').split(['/', ']', ':']).next().unwrap_or(name);
            listed_without_version(programs::KERNEL_THREADS, stem)
        };
        let found = |severity, what: &str, name: &str| {
            let name = &name[..name.floor_char_boundary(64)];
            let evidence = format!(
                "has the name of {what}, {name}, but its executable is {}",
                self.shown_exe()
            );
            Some(ProcessMasquerading.finds(severity, evidence))
        };
        if let Some(name) =
            [&self.identity.name, self.claim].into_iter().find(|name| like_kernel_thread(name))
        {
            return found(Critical, "a kernel thread", name);
        }

        let claim = program_name(self.claim.trim_end_matches(':'));
        let name =
            [self.name, claim].into_iter().find(|name| listed(programs::SYSTEM_PROGRAMS, name))?;
        let installed =
            self.is_under(&programs::SERVICE_FOLDERS) || self.is_under(&programs::PACKAGE_FOLDERS);
        // `sshd-session`, `agetty.util-linux` and Nix's `.sshd-wrapped` are the real thing.
        let same_program = self.file.contains(name) || listed(programs::MULTI_CALL, self.file);
        // An init script is named after the daemon that it starts.
        let is_script =
            self.is_interpreter() && claim != name && self.identity.cmd.as_ref()?.contains("/etc/");
        let severity = match self.scratch {
            _ if self.exe.is_none() || is_script || installed && same_program => return None,
            Some(scratch) if !scratch.explained => Critical,
            _ if same_program && !self.exe?.contains("/.") => Info,
            _ => Warning,
        };
        found(severity, "a system program", name)
    }

    fn raised_rights(&self) -> Option<Sign> {
        let (real, effective) = (self.identity.uid?, self.identity.effective_uid?);
        let in_odd_place = self.scratch.is_some() || self.is_under(&["/home/"]);
        // Root that takes another effective user is giving rights up.
        if real == effective
            || real == 0
            || listed(programs::USUAL_SETUID, self.file) && !in_odd_place
        {
            return None;
        }
        let severity = match effective {
            0 if in_odd_place || self.is_interpreter() => Critical,
            0 => Warning,
            _ => Info,
        };
        let evidence = format!(
            "was started by uid {real} but has the rights of uid {effective}; its executable is {}",
            self.shown_exe()
        );
        Some(PrivilegeEscalation.finds(severity, evidence))
    }
}
