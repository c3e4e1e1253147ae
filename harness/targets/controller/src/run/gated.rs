//! Running a case under the controller's roles.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crashloop_apiserver::{Api, Call};
use crashloop_core::{Case, Crash, Happening, Trouble, lock};
use crashloop_reconcile::{Fact, Host, Run, Step};

use super::activity::Expected;
use super::host::ProcessHost;
use super::options::{Observed, RunOptions};
use super::runner::ProcessRunner;
use crate::rbac::{Gate, Scene, try_case};

/// client-go's first back-off is up to 1.6 s.
const RETRY_MAX: Duration = Duration::from_millis(2200);

impl ProcessRunner {
    /// Runs `case` on a fresh cluster and a fresh process: once, unless it shows that a rule is
    /// missing from the controller's roles.
    pub(super) fn run_under_roles(
        &mut self,
        case: &Case<Step>,
        options: RunOptions,
    ) -> Result<(Run, Observed), Trouble> {
        let Some(roles) = self.shared.roles.clone() else { return self.run_once(case, options) };
        let (earlier, mut runs) = (self.crash_signatures(), 0);
        let (run, observed) = try_case(&roles, &case.steps, |hearing| {
            runs += 1;
            self.run_once(case, RunOptions { hearing: Some(hearing), ..options.clone() })
        })?;
        if runs > 1 && !run.has_crashed() {
            roles.discard_crashes(&self.crash_signatures() - &earlier);
        }
        Ok((run, observed))
    }

    fn crash_signatures(&self) -> BTreeSet<String> {
        self.crashes_so_far().iter().map(Crash::signature).collect()
    }
}

impl ProcessHost {
    /// `api`, for the calls that the controller's roles allow.
    pub fn gated(&self, api: Arc<dyn Api>) -> Arc<dyn Api> {
        let Some(hearing) = self.options.hearing.clone() else { return api };
        Gate::before(api, hearing, Arc::new(self.this.clone()), Arc::clone(&self.target.api))
    }
}

/// A call can outlive its run, and then has nobody to tell.
impl Scene for Weak<ProcessHost> {
    fn moment(&self) -> (Duration, usize) {
        let Some(host) = self.upgrade() else { return Default::default() };
        let is_upset = |fact: &&Fact| matches!(fact, Fact::Started | Fact::Fired { .. });
        let record = lock(&host.record);
        (host.now(), record.events.iter().filter_map(|it| it.fact()).filter(is_upset).count())
    }

    fn tell(&self, what: Happening<Fact>) {
        if let Some(host) = self.upgrade() {
            host.happened("controller", what);
        }
    }

    fn await_retry(&self, call: &Call) {
        if let Some(host) = self.upgrade() {
            host.expect(Expected::Retry(format!("{} {}", call.verb, call.path())), RETRY_MAX);
        }
    }

    fn is_previous_release(&self) -> bool {
        self.upgrade().is_some_and(|host| host.is_previous_release())
    }

    fn abandon(&self) {
        if let Some(host) = self.upgrade() {
            lock(&host.record).doubts.push("the controller's roles lack a rule".to_owned());
        }
    }
}
