//! Moving the workloads on. They go one stage each time the controller is at rest, so that it sees
//! each state, whatever the speed of the machine.

use std::time::Duration;

use super::StepExecutor;
use crate::Fact;
use crate::overrun::is_overrun;
use crate::state::{JUDGE, Life, State};

/// After so many stages in a row, each advance goes as far as it can. A large StatefulSet has
/// hundreds of stages, which are all alike.
const SINGLE_STAGES_MAX: u32 = 12;
/// A controller that keeps the workloads busy for so many advances in a row may be retrying what
/// takes minutes in a cluster. The case is then not judged.
const ADVANCES_MAX: u32 = 70;
const STAGES_AT_ONCE_MAX: u32 = 2000;
/// Work that comes after the workloads have had none for this long begins a new row.
const PAUSE: Duration = Duration::from_secs(5);

impl StepExecutor<'_> {
    /// False if the workloads had nothing to do.
    pub async fn advance(&mut self) -> bool {
        let proxy = self.proxy;
        let Some(workloads) = proxy.workloads.as_ref().filter(|it| it.has_work()) else {
            return false;
        };
        if self.is_over {
            return false;
        }
        self.advances += 1;
        if self.advances > ADVANCES_MAX {
            self.is_over = true;
            proxy.record(JUDGE, Fact::CutOff("it keeps replacing its workloads".to_owned()));
            return false;
        }
        let stages = if self.advances > SINGLE_STAGES_MAX { STAGES_AT_ONCE_MAX } else { 1 };
        let mut has_moved = false;
        // The controller can react before an advance returns.
        proxy.host.workloads_moved();
        for _ in 0..stages {
            if !workloads.advance().await {
                break;
            }
            has_moved = true;
        }
        if has_moved {
            proxy.host.workloads_moved();
            let state = &mut *proxy.state();
            state.traffic.note_input(proxy.host.now(), state.is_healed);
        }
        has_moved
    }

    /// As [`wait`](Self::wait), while the workloads go on with whatever the controller gives them.
    pub async fn wait_and_advance(&mut self, due: impl Fn(&State, Duration) -> Duration) {
        let proxy = self.proxy;
        let timeouts = &proxy.settings.timeouts;
        loop {
            let began = proxy.host.now();
            self.wait(|state, now| if proxy.has_workload_work() { now } else { due(state, now) })
                .await;
            if self.is_over || !proxy.has_workload_work() || is_overrun(&proxy.state()) {
                return;
            }
            if proxy.host.now() > began + PAUSE {
                self.advances = 0;
            }
            let limit = proxy.host.now() + timeouts.step_max;
            self.wait(|state, now| match state.life {
                Life::Up if !is_overrun(state) => state.traffic.rest_at(now, timeouts).min(limit),
                _ => now,
            })
            .await;
            if !self.advance().await && proxy.has_workload_work() {
                return self.wait(due).await;
            }
        }
    }
}
