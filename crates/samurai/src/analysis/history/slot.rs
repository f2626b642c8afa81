//! A stretch of the past, and its peaks.

use std::time::Duration;

use crate::machine::ProcessKey;
use crate::{Pid, Text};

/// How far back the history goes.
pub(super) const REACH: Duration = Duration::from_secs(3600);
pub(super) const MAX_CULPRITS: usize = 3;

/// One or more samples.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub(super) first: Duration,
    pub(super) last: Duration,
    /// Whether it is one sample that came much too late.
    pub(super) is_stall: bool,
    /// How long CPU use was measured, and its percentage summed over each of those seconds.
    pub(super) cpu_secs: f32,
    pub(super) cpu_sum: f32,
    /// In percent of all cores.
    pub(super) cpu: Peak,
    /// In percent.
    pub(super) memory: Peak,
    /// In bytes a second, summed over the processes in view.
    pub(super) io: Peak,
}

#[derive(Clone, Debug)]
pub(super) struct Peak {
    pub(super) at: Duration,
    pub(super) value: Option<f64>,
    pub(super) culprits: Box<[Culprit]>,
}

#[derive(Clone, Debug)]
pub(super) struct Culprit {
    pub(super) process: ProcessKey,
    pub(super) parent: Option<Pid>,
    pub(super) name: Text,
    pub(super) weight: f64,
    pub(super) cmd: Option<Text>,
}

/// What can no longer be read of a process once it has exited.
#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    pub(super) cmd: Option<Text>,
    pub(super) unit: Option<Text>,
}

impl Slot {
    /// A sample's rates cover the time before it.
    pub(super) fn start(&self) -> Duration {
        let measured = Duration::try_from_secs_f32(self.cpu_secs).unwrap_or_default();
        self.first.min(self.last.saturating_sub(measured))
    }

    pub(super) fn length(&self) -> Duration {
        self.last.saturating_sub(self.first)
    }

    pub(super) fn cpu_average(&self) -> Option<f32> {
        (self.cpu_secs > 0.0).then(|| self.cpu_sum / self.cpu_secs)
    }

    pub(super) fn absorb(&mut self, later: &Self) {
        self.last = later.last;
        self.cpu_secs += later.cpu_secs;
        self.cpu_sum += later.cpu_sum;
        self.cpu.absorb(&later.cpu);
        self.memory.absorb(&later.memory);
        self.io.absorb(&later.io);
    }
}

impl Peak {
    fn absorb(&mut self, rival: &Self) {
        // On a saturated machine every sample ties, and the best explained one says the most.
        let explained = |peak: &Self| peak.culprits.iter().map(|it| it.weight).sum::<f64>();
        if (rival.value, explained(rival)) > (self.value, explained(self)) {
            self.clone_from(rival);
        }
    }
}
