//! What a program's name, path, command and user say, whatever else is running.

use std::sync::{Arc, Weak};

use super::commands;
use super::placement::{Oddity, Placement};
use super::programs::{self, listed_without_version};
use super::sign::Rule::{
    KnownThreatPattern, PrivilegeEscalation, ProcessMasquerading, SuspiciousExePath,
};
use super::sign::Sign;
use crate::analysis::Severity::{Critical, Info, Warning};
use crate::machine::{CpuUse, DELETED, Gap, Observed, Owner, Process, Program};
use crate::patterns::{entry_in, listed, program_name};
use crate::{Pid, RawText, Text};

/// The profile of each process. Patterns cost more than the rest of a scan, so a profile is kept
/// until its program changes.
#[derive(Debug, Default)]
pub(crate) struct Profiles(Vec<(Pid, Weak<Program>, Arc<Profile>)>);

/// A process that the rules apply to.
pub(super) struct Judged<'a> {
    pub(super) process: &'a Process,
    pub(super) profile: Arc<Profile>,
    /// It is read only for a process whose place needs a closer look.
    pub(super) cpu: Option<Observed<CpuUse>>,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Profile {
    pub(super) signs: Box<[Sign]>,
    /// What the rules could not look at.
    pub(super) gaps: Box<[Gap]>,
    pub(super) placement: Placement,
    pub(super) is_browser: bool,
}

/// A program, taken apart. All of this text is raw.
struct Subject<'a> {
    program: &'a Program,
    name: &'a str,
    cmd: Option<&'a RawText>,
    exe: Option<&'a RawText>,
    /// The executable's file name or, if that is hidden, the process's name.
    file: &'a str,
    /// The first word of the command line, which a program can set freely.
    claim: &'a str,
    placement: Placement,
}

impl Profiles {
    /// Forgets every process that is not among `processes`, which must be in pid order.
    pub(super) fn of<'a>(&mut self, processes: &[&'a Process]) -> Vec<Judged<'a>> {
        let kept = std::mem::replace(&mut self.0, Vec::with_capacity(processes.len()));
        let mut kept = kept.into_iter().peekable();
        let running = processes.iter().copied().filter(|it| !it.kernel_thread && !it.is_zombie);
        let judged = running.map(|process| {
            let program = match process.program.as_ref().required() {
                Ok(program) => program,
                Err(gap) => {
                    return Judged { process, profile: Profile::unread(gap).into(), cpu: None };
                }
            };
            while kept.next_if(|(pid, ..)| *pid < process.pid).is_some() {}
            let entry = kept
                .next_if(|(_, known, _)| known.as_ptr() == Arc::as_ptr(program))
                .unwrap_or_else(|| {
                    (process.pid, Arc::downgrade(program), self.shared(Profile::of(program)))
                });
            let profile = entry.2.clone();
            self.0.push(entry);
            Judged { process, profile, cpu: None }
        });
        judged.collect()
    }

    /// Neighbours are often workers of one program, or equally unremarkable.
    fn shared(&self, profile: Profile) -> Arc<Profile> {
        let last = self.0.last().map(|(.., last)| last).filter(|last| ***last == profile);
        last.cloned().unwrap_or_else(|| profile.into())
    }
}

impl<'a> Judged<'a> {
    /// Takes a later reading of the same process.
    pub(super) fn update(&mut self, process: &'a Process) {
        if process.program != self.process.program {
            self.profile = process
                .program
                .as_ref()
                .required()
                .map_or_else(Profile::unread, |it| Profile::of(it))
                .into();
        }
        (self.process, self.cpu) = (process, Some(process.cpu));
    }
}

impl Profile {
    fn unread(gap: Gap) -> Self {
        Self { gaps: [gap].into(), ..Self::default() }
    }

    fn of(program: &Program) -> Self {
        let cmd = program.cmd.as_ref().map(Option::as_ref).required();
        let exe = program.exe_for_rules().required();
        let gaps = [cmd.err(), exe.err(), program.owner.as_ref().required().err()];
        let (cmd, exe) = (cmd.unwrap_or_default(), exe.unwrap_or_default());
        let name = program_name(program.name.for_rules());
        let subject = Subject {
            program,
            name,
            cmd,
            exe,
            file: exe.map_or(name, |exe| program_name(exe.for_rules().trim_end_matches(DELETED))),
            claim: cmd.and_then(|cmd| cmd.for_rules().split(' ').next()).unwrap_or_default(),
            placement: exe.map(Placement::of).unwrap_or_default(),
        };
        let signs = [
            subject.malware_name().or_else(|| subject.scanner()),
            subject.disguise(),
            subject.raised_rights(),
            subject.odd_place(),
        ];
        let mut signs = Vec::from_iter(signs.into_iter().flatten());
        if let Some(cmd) = cmd.filter(|cmd| cmd.for_rules().contains(' '))
            && !listed(programs::TEXT_TOOLS, subject.file)
        {
            commands::add_signs(cmd, subject.is_interpreter(), &mut signs);
        }
        Self {
            signs: signs.into(),
            gaps: gaps.into_iter().flatten().collect(),
            placement: subject.placement,
            is_browser: listed(programs::BROWSERS, name),
        }
    }
}

impl Subject<'_> {
    fn is_interpreter(&self) -> bool {
        let lists = [programs::SHELLS, programs::INTERPRETERS];
        [self.file, self.name]
            .iter()
            .any(|name| lists.iter().any(|list| listed_without_version(list, name)))
    }

    fn shown_exe(&self) -> String {
        self.exe.map_or("hidden".into(), |exe| exe.masked().brief().to_string())
    }

    fn malware_name(&self) -> Option<Sign> {
        let names = [self.name, self.file, program_name(self.claim)];
        let mut words =
            names.into_iter().flat_map(|name| name.split(['-', '_', '.', ' ']).chain([name]));
        let known = words.find_map(|word| entry_in(programs::MALWARE, word))?;
        let evidence = format!(
            "has the name of known malware, {known}; its executable is {}",
            self.shown_exe()
        );
        Some(KnownThreatPattern.finds(Critical, evidence))
    }

    fn scanner(&self) -> Option<Sign> {
        let known = entry_in(programs::MASS_SCANNERS, self.file)?;
        let evidence = format!(
            "is {known}, which scans whole networks; its executable is {}",
            self.shown_exe()
        );
        Some(KnownThreatPattern.finds(Warning, evidence))
    }

    fn odd_place(&self) -> Option<Sign> {
        let what = match self.placement.oddity? {
            Oddity::HiddenName => "has an executable with a hidden name".to_owned(),
            Oddity::Folder(folder) => format!("runs from {folder}, where no program belongs"),
        };
        Some(SuspiciousExePath.finds(Warning, format!("{what}: {}", self.shown_exe())))
    }

    /// Never asked about a real kernel thread.
    fn disguise(&self) -> Option<Sign> {
        let like_kernel_thread = |name: &str| {
            let stem = name.trim_start_matches('[').split(['/', ']', ':']).next().unwrap_or(name);
            // Malware adds a letter or two, as in `kworkerds`.
            let is_near = |real| stem.strip_prefix(real).is_some_and(|rest: &str| rest.len() <= 2);
            listed_without_version(programs::KERNEL_THREADS, stem)
                || ["kworker", "kthreadd", "ksoftirqd", "kswapd"].into_iter().any(is_near)
                || stem.starts_with("rcu_")
        };
        let found = |severity, what: &str, name: &str| {
            let name = Text::new(name).cut(64);
            let evidence = format!(
                "has the name of {what}, {name}, but its executable is {}",
                self.shown_exe()
            );
            Some(ProcessMasquerading.finds(severity, evidence))
        };
        if let Some(name) = [self.program.name.for_rules(), self.claim]
            .into_iter()
            .find(|name| like_kernel_thread(name))
        {
            return found(Critical, "a kernel thread", name);
        }

        // A login shell starts with a dash, and a title ends its name with a colon.
        let claim = program_name(self.claim.trim_start_matches('-').trim_end_matches(':'));
        let cmd = self.cmd.map_or("", RawText::for_rules);
        let is_plain =
            |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "_-/:".contains(it);
        if cmd
            .strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'))
            .is_some_and(|it| it.chars().all(is_plain))
        {
            return found(Warning, "a kernel thread", cmd);
        }
        let is_deleted = self.exe.is_some_and(|exe| exe.for_rules().ends_with(DELETED));
        let is_other = !self.file.contains(claim) && !listed(programs::MULTI_CALL, self.file);
        let is_borrowed = listed(programs::BORROWED_TOOLS, claim) && self.exe.is_some()
            || listed(programs::BORROWED_SERVERS, claim)
                && (is_deleted || self.file.starts_with("perl"));
        if is_borrowed && is_other {
            return found(Warning, "a common tool", claim);
        }
        let name =
            [self.name, claim].into_iter().find(|name| listed(programs::SYSTEM_PROGRAMS, name))?;
        let exe = self.exe?.for_rules();
        // `sshd-session`, `agetty.util-linux` and Nix's `.sshd-wrapped` are the real thing.
        let same_program = self.file.contains(name) || listed(programs::MULTI_CALL, self.file);
        // An init script is named after the daemon that it starts.
        let is_script =
            self.is_interpreter() && claim != name && self.cmd?.for_rules().contains("/etc/");
        let severity = match self.placement.scratch {
            _ if is_script || self.placement.is_packaged && same_program => return None,
            Some(scratch) if !scratch.explained => Critical,
            _ if same_program && !exe.contains("/.") => Info,
            _ => Warning,
        };
        found(severity, "a system program", name)
    }

    fn raised_rights(&self) -> Option<Sign> {
        // The profile has the gap.
        let &Owner::Uid { real, effective } = self.program.owner.as_ref().ignoring_gap()? else {
            return None;
        };
        let in_odd_place = self.placement.scratch.is_some() || self.placement.is_in_a_home;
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
