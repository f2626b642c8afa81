//! The earlier readings that rates start from, and the choice among them.

use std::sync::Arc;
use std::time::Duration;

use xtop_plugin_samurai::machine::{Detail, Process, Window};

use super::counters::{Counted, Rates};
use super::meters::AllMeters;
use super::processes::{Inheritance, ProcessBaseline};

pub(super) struct Baseline {
    /// When its reading ended.
    pub(super) at: Duration,
    pub(super) meters: AllMeters,
    pub(super) rates: Rates,
    pub(super) processes: ProcessBaseline,
}

impl Baseline {
    /// `processes`, which are in pid order, with `details` and their rates since this reading.
    pub(super) fn rated(
        &self,
        processes: &[&Counted],
        details: &[Detail],
        inheritance: &Inheritance,
    ) -> Vec<Process> {
        let cores = self.meters.cpu.counters.as_ref().ok().map(|cpu| cpu.cores.len());
        self.processes.rated(processes, details, inheritance, cores)
    }
}

/// Each of these covers the whole machine.
#[derive(Default)]
pub(super) struct Baselines {
    pub(super) last_sample: Option<Arc<Baseline>>,
    /// This one is old enough even just after a new sample.
    sample_before: Option<Arc<Baseline>>,
    /// One that a call took for itself. It is kept apart, so that the history's window stays whole.
    on_demand: Option<Arc<Baseline>>,
}

impl Baselines {
    /// Frees those that the next sample pushes out, so that they need not fit beside it.
    pub(super) fn make_room(&mut self) {
        self.sample_before = None;
        self.on_demand.take_if(|_| self.last_sample.is_some());
    }

    pub(super) fn add_sample(&mut self, baseline: Baseline) {
        self.sample_before = self.last_sample.replace(Arc::new(baseline));
    }

    pub(super) fn add_on_demand(&mut self, baseline: Arc<Baseline>) {
        self.on_demand = Some(baseline);
    }

    /// The latest that is at least `shortest` old or, failing that, the one that will be soonest.
    pub(super) fn choose(
        &self,
        window: Window,
        rates: Rates,
        now: Duration,
        shortest: Duration,
    ) -> Option<&Arc<Baseline>> {
        let on_demand = self
            .on_demand
            .iter()
            .filter(|_| window != Window::SinceLastSample || self.last_sample.is_none());
        let all = self.last_sample.iter().chain(&self.sample_before).chain(on_demand);
        let usable = all.filter(|it| it.rates >= rates).filter(|baseline| match window {
            Window::AtMost(longest) => now <= baseline.at + longest.max(2 * shortest),
            Window::SinceLastSample => true,
        });
        usable.min_by_key(|it| ((it.at + shortest).saturating_sub(now), now.saturating_sub(it.at)))
    }
}
