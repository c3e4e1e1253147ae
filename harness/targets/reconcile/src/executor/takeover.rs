//! Another replica takes the controller's Lease, and later lets it go.
//!
//! The harness plays that replica. So one process at a time is seen in each role: as the leader that
//! loses its Lease, as a standby, and as the one that takes over.

use std::time::Duration;

use crashloop_apiserver::Call;
use serde_json::{Value, json};

use super::StepExecutor;
use crate::lease::{Lease, OTHER_REPLICA, Standing};
use crate::state::{Active, FAULT};
use crate::{Fact, Outage};

/// The other replica never renews, so its Lease must outlast the case.
const HELD_SECONDS: u32 = 24 * 3600;
/// Lets a leader notice that its time is up.
const MARGIN: Duration = Duration::from_secs(1);

impl StepExecutor<'_> {
    /// Nothing happens to a controller that elects no leader.
    pub async fn lose_lease(&mut self, step: usize, changes_left: u32) {
        let proxy = self.proxy;
        let lease = {
            let election = &proxy.state().election;
            election.lease.clone().filter(|_| election.standing == Standing::Leader)
        };
        let Some(lease) = lease else { return };
        proxy.fired(step, Outage::LeaseLost.sort(), "it cannot renew its Lease".to_owned());
        let incarnation = proxy.announce(|state| {
            state.election.standing = Standing::CannotRenew;
            state.election.is_former_leader = true;
            state.has_met_failure = true;
            let changes_left = changes_left.max(1);
            state.outages.push(Active { step, outage: Some(Outage::LeaseLost), changes_left });
            state.incarnation
        });
        let expiry = proxy.host.now() + lease.duration + MARGIN;
        self.wait(|state, now| if state.is_alive(incarnation) { expiry } else { now }).await;
        let held = json!({"holderIdentity": OTHER_REPLICA, "leaseDurationSeconds": HELD_SECONDS});
        self.write_lease(&lease, held).await;
        proxy.record(FAULT, Fact::Deposed);
        proxy.announce(|state| state.election.standing = Standing::Deposed);
        self.come_to_rest(step + 1).await;
    }

    /// Waits until the controller has the Lease again, if the other replica still holds it.
    pub async fn hand_back_lease(&mut self) {
        let proxy = self.proxy;
        let lease = {
            let state = proxy.state();
            let is_due = state.election.standing == Standing::Deposed
                && !state.suffers(|outage| *outage == Outage::LeaseLost);
            state.election.lease.clone().filter(|_| is_due)
        };
        let Some(lease) = lease else { return };
        proxy.state().election.standing = Standing::Vacant;
        self.write_lease(&lease, json!({"holderIdentity": "", "leaseDurationSeconds": 1})).await;
        let limit = proxy.host.now() + lease.duration + MARGIN;
        self.wait(
            |state, now| if state.election.standing == Standing::Vacant { limit } else { now },
        )
        .await;
        proxy.announce(|state| {
            state.since = proxy.host.now();
            state.traffic.provoke(state.since);
        });
    }

    async fn write_lease(&self, lease: &Lease, spec: Value) {
        self.proxy.api.send(Call::new("PATCH", &lease.path, &json!({"spec": spec}))).await;
    }
}
