//! One process.

use serde::Deserialize;

use super::frame::{Argument, Kind, Spec};
use super::rows::ProcessRow;
use crate::machine::Detail;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Pid, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESS_INFO, "Process details")
    .described(
        "One process: command line, user, state, parent, CPU, memory, threads, run_time (seconds).",
    )
    .taking(&[Argument::required("pid", Kind::PID, "Process id")]);

const CMD_BYTES: usize = 8000;

#[derive(Deserialize)]
pub(super) struct Args {
    pid: Pid,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<ProcessRow, Error> {
    let process = reading.process(args.pid, &[&[Detail::Cpu], ProcessRow::DETAILS].concat())?;
    Ok(ProcessRow::new(&process, CMD_BYTES, reading))
}
