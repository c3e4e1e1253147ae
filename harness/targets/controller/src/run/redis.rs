//! Serving Redis in the Pods of a controller that speaks it to them.

use std::sync::Arc;

use crashloop_core::{Case, Trouble, lock};
use crashloop_program::pod_port_in;
use crashloop_reconcile::{Run, Step};
use futures::FutureExt;

use super::options::{Observed, RunOptions};
use super::runner::ProcessRunner;
use crate::cluster::Backend;

impl ProcessRunner {
    /// Runs `case` again, with a listener on each port of a Pod that the controller failed to reach
    /// `before`. Returns that run if it sent Redis commands there. Only those ports stay open.
    pub fn retry_with_redis(
        &mut self,
        case: &Case<Step>,
        options: &RunOptions,
        before: &Observed,
    ) -> Result<Option<(Run, Observed)>, Trouble> {
        for port in before.unreached.keys().filter_map(|name| pod_port_in(name)) {
            // The port then stays unreached, and the report says so.
            if let Err(cause) = self.redis.listen(port, &self.environment) {
                tracing::info!("cannot listen on port {port} of Pods: {cause}");
            }
        }
        let tried = self.redis.ports();
        if tried.is_empty() {
            return Ok(None);
        }
        let mut result = self.run_case(case, options.clone())?;
        self.redis.close_unused_ports();
        let ports = self.redis.ports();
        if ports != tried {
            // We closed connections in that run, which in every case will be refused.
            lock(&self.supervisor).forget_crashes();
            if ports.is_empty() {
                return Ok(None);
            }
            result = self.run_case(case, options.clone())?;
        }
        for port in &ports {
            self.shared.notes.note(format!(
                "the controller speaks Redis to port {port} of its Pods, so each ready Pod answers \
                 as an empty server; for other replies, add --upstream pods:{port}=FILE"
            ));
        }
        Ok(Some(result))
    }

    /// Gives the Pods of a new cluster their servers.
    pub(super) fn reset_redis(&self, backend: &Backend) {
        let backend = backend.clone();
        self.redis.begin_case(Arc::new(move |ip| backend.clone().ready_pod_at(ip).boxed()));
    }

    /// What the controller could not reach in this run, for lack of a command.
    pub(super) fn lacking_redis(&self) -> Vec<String> {
        let commands = self.redis.unknown_commands();
        for name in &commands {
            self.shared.notes.note(format!(
                "the Pods' Redis lacks {name}, so no end state is compared in a run that sends it"
            ));
        }
        commands.iter().map(|name| format!("a Redis that has {name}")).collect()
    }
}
