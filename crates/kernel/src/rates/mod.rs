//! Windows and rates, computed once for every platform.

mod baselines;
pub(crate) mod counters;
mod limits;
mod meters;
mod processes;
mod sockets;
mod system;
#[cfg(test)]
mod tests;
mod threads;
mod window;

use std::sync::Arc;
use std::time::Duration;

use xtop_plugin_samurai::machine::{
    Budget, Cpu, Detail, Disk, Gap, Gauges, Interface, LimitScope, Limits, Partial, Pressure,
    Process, Scope, SocketQuery, SocketTraffic, ThreadUse, Window,
};
use xtop_plugin_samurai::{Machine, Pid};

use baselines::{Baseline, Baselines};
use counters::{Counted, LimitCounters, Platform, Rates};
use meters::Meters;
use processes::{Inheritance, ProcessBaseline};
use sockets::SocketBaselines;
use system::Rise;

/// A platform, with rates.
pub(crate) struct Metered<P> {
    platform: P,
    baselines: Baselines,
    window: Window,
    /// Where this reading's rates start, once it has asked for one that needs the whole machine.
    start: Option<Arc<Baseline>>,
    meters: Meters,
    sockets: SocketBaselines,
}

impl<P: Platform> Metered<P> {
    pub(crate) fn new(platform: P) -> Self {
        let (baselines, start, meters, sockets) = Default::default();
        Self { platform, baselines, window: Window::SinceLastSample, start, meters, sockets }
    }

    /// A baseline that covers `scope` and `rates`, and is old enough. Without one, this takes one
    /// and waits.
    fn start(&mut self, scope: Scope, rates: Rates) -> Arc<Baseline> {
        // The history records every rate, whichever it asks for first.
        let rates = if self.window == Window::SinceLastSample { Rates::CpuAndIo } else { rates };
        if let Some(start) = self.start.as_ref().filter(|start| start.rates >= rates) {
            return start.clone();
        }
        let now = self.platform.uptime();
        let kept = self.baselines.choose(self.window, rates, now, P::MIN_WINDOW).cloned();
        let is_whole = kept.is_some() || matches!(scope, Scope::All);
        let start = kept.unwrap_or_else(|| {
            let last = self.baselines.last_sample.clone().filter(|_| is_whole);
            let baseline = Arc::new(self.baseline(scope, rates, last.as_deref()));
            if is_whole {
                self.baselines.add_on_demand(baseline.clone());
            }
            baseline
        });
        let wait = (start.at + P::MIN_WINDOW).saturating_sub(self.platform.uptime());
        if !wait.is_zero() {
            self.platform.sleep(wait);
            self.platform.expire();
            // So short a window would mostly measure our own reading, if any of that came first.
            self.meters = Meters::default();
            self.meters.all(&mut self.platform);
        }
        self.start = is_whole.then(|| start.clone());
        start
    }

    /// A process that cannot be read is left out, and so gets a gap in place of its next rate.
    fn baseline(&mut self, scope: Scope, rates: Rates, earlier: Option<&Baseline>) -> Baseline {
        let began = self.platform.uptime();
        let processes =
            self.platform.processes(scope, rates.details()).map(|it| it.found).unwrap_or_default();
        let processes =
            ProcessBaseline::new(&processes, rates, began, earlier.map(|it| &it.processes));
        let meters = self.meters.all(&mut self.platform);
        Baseline { at: self.platform.uptime(), meters, rates, processes }
    }
}

impl<P: Platform> Machine for Metered<P> {
    fn begin(&mut self, budget: &Budget, window: Window) {
        (self.window, self.start, self.meters) = (window, None, Meters::default());
        self.platform.begin(budget);
    }

    fn uptime(&self) -> Duration {
        self.platform.uptime()
    }

    fn working_time(&self) -> Duration {
        self.platform.working_time()
    }

    fn gauges(&mut self) -> &mut dyn Gauges {
        self.platform.gauges()
    }

    fn processes(
        &mut self,
        scope: Scope,
        details: &[Detail],
    ) -> Result<Partial<Vec<Process>>, Gap> {
        let Some(rates) = Rates::among(details) else {
            let read = self.platform.processes(scope, details)?;
            return Ok(read.map(|all| copies(&all, details)));
        };
        let start = self.start(scope, rates);
        let Partial { found, gaps } = self.platform.processes(scope, details)?;
        let inheritance = match scope {
            Scope::All => start.processes.inheritance(&found, rates),
            Scope::Only(_) if !found.iter().any(|it| start.processes.has_reaped(it)) => {
                Inheritance::default()
            }
            // Only the whole machine tells whom it has reaped.
            Scope::Only(pids) => {
                let (rates, others): (Vec<_>, Vec<_>) =
                    details.iter().partition(|it| rates.details().contains(it));
                let all = self.processes(Scope::All, &rates)?.found;
                let mut only = self.processes(Scope::Only(pids), &others)?;
                only.found.retain_mut(|process| {
                    let rated = all.binary_search_by_key(&process.key(), Process::key);
                    rated.map(|index| process.copy_details(&all[index], &rates)).is_ok()
                });
                return Ok(only);
            }
        };
        Ok(Partial { found: start.rated(&found, details, &inheritance), gaps })
    }

    fn chosen_processes(
        &mut self,
        details: &[Detail],
        choose: &mut dyn FnMut(&[&Process]) -> Vec<Pid>,
    ) -> Result<Partial<Vec<Process>>, Gap> {
        let start = Rates::among(details).map(|rates| (self.start(Scope::All, rates), rates));
        let Partial { found: all, gaps } = self.platform.processes(Scope::All, details)?;
        let pids = choose(&Vec::from_iter(all.iter().map(|it| &it.process)));
        let mut chosen = all.clone();
        chosen.retain(|it| pids.binary_search(&it.process.pid).is_ok());
        let found = match start {
            Some((start, rates)) => {
                start.rated(&chosen, details, &start.processes.inheritance(&all, rates))
            }
            None => copies(&chosen, details),
        };
        Ok(Partial { found, gaps })
    }

    fn thread_use(&mut self, pids: &[Pid]) -> Partial<Vec<ThreadUse>> {
        threads::watch(&mut self.platform, pids)
    }

    fn traffic(&mut self, query: SocketQuery) -> Result<Partial<Vec<SocketTraffic>>, Gap> {
        self.sockets.traffic(&mut self.platform, query)
    }

    fn cpu(&mut self) -> Result<Cpu, Gap> {
        let start = self.start(Scope::All, Rates::Cpu);
        Rise::of_results(&start.meters.cpu, self.meters.cpu(&mut self.platform))?.cpu()
    }

    fn pressure(&mut self) -> Pressure {
        let start = self.start(Scope::All, Rates::Cpu);
        Rise::new(&start.meters.pressure, self.meters.pressure(&mut self.platform)).pressure()
    }

    fn limits(&mut self, scope: LimitScope) -> Result<Partial<Limits>, Gap> {
        match scope {
            LimitScope::Server => {}
            LimitScope::All => return limits::of_all_groups(&mut self.platform),
            LimitScope::Process(_) => {
                return Ok(self.platform.limit_counters(scope)?.map(LimitCounters::without_rates));
            }
        }
        let start = self.start(Scope::All, Rates::Cpu);
        let cpu = self.meters.cpu(&mut self.platform).clone();
        let limits =
            Rise::of_results(&start.meters.limits, self.meters.limits(&mut self.platform))?;
        Ok(limits.limits(Rise::of_results(&start.meters.cpu, &cpu)))
    }

    fn interfaces(&mut self) -> Result<Vec<Interface>, Gap> {
        let start = self.start(Scope::All, Rates::Cpu);
        let now = self.meters.interfaces(&mut self.platform);
        Ok(Rise::of_results(&start.meters.interfaces, now)?.interfaces())
    }

    fn disks(&mut self) -> Result<Vec<Disk>, Gap> {
        let start = self.start(Scope::Only(&[]), Rates::Cpu);
        Ok(Rise::of_results(&start.meters.disks, self.meters.disks(&mut self.platform))?.disks())
    }

    fn has_sample(&mut self) -> bool {
        let now = self.platform.uptime();
        let start =
            self.baselines.choose(Window::SinceLastSample, Rates::CpuAndIo, now, P::MIN_WINDOW);
        start.is_some_and(|start| start.at + P::MIN_WINDOW <= now)
    }

    fn keep_sample(&mut self) {
        let last = self.baselines.last_sample.clone();
        // Another sample now would push out the only one that is old enough.
        if last.as_ref().is_none_or(|last| last.at + P::MIN_WINDOW <= self.platform.uptime()) {
            self.baselines.make_room();
            let baseline = self.baseline(Scope::All, Rates::CpuAndIo, last.as_deref());
            self.baselines.add_sample(baseline);
        }
    }
}

fn copies(processes: &[&Counted], details: &[Detail]) -> Vec<Process> {
    processes.iter().map(|it| it.process.with_only(details)).collect()
}
