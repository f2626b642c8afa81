//! Runs a command with one group of system calls refused, as some sandboxes do.
//!
//! Usage: `sandbox WHAT COMMAND...`

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::os::unix::process::CommandExt;

    use seccompiler::SeccompCmpOp::{Eq, Gt};
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    };

    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [what, program, arguments @ ..] = &arguments[..] else {
        return Err("too few arguments".into());
    };
    let first_argument = |comparison, value| {
        SeccompRule::new(vec![SeccompCondition::new(
            0,
            SeccompCmpArgLen::Dword,
            comparison,
            value,
        )?])
    };
    let rules = match &**what {
        "statx" => vec![(libc::SYS_statx, vec![])],
        "pidfd" => vec![(libc::SYS_pidfd_open, vec![])],
        "netlink" => vec![(libc::SYS_socket, vec![first_argument(Eq, libc::AF_NETLINK as u64)?])],
        // The ids of processes' clocks are negative.
        "cpu-clocks" => vec![
            (libc::SYS_clock_gettime, vec![first_argument(Gt, i32::MAX as u64)?]),
            (libc::SYS_clock_getres, vec![first_argument(Gt, i32::MAX as u64)?]),
        ],
        _ => return Err(format!("cannot refuse {what}").into()),
    };
    let (refuse, arch) =
        (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter =
        SeccompFilter::new(rules.into_iter().collect(), SeccompAction::Allow, refuse, arch)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    Err(std::process::Command::new(program).args(arguments).exec().into())
}

#[cfg(not(target_os = "linux"))]
fn main() {}
