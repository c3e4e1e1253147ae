//! Authorizes each of the controller's calls, before any fault can meet it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_apiserver::rbac::{
    Denial, GROUP, Grants, Permission, Policy, answer_review, authorize,
};
use crashloop_apiserver::{Answer, Api, Call};
use crashloop_core::{Happening, lock};
use crashloop_reconcile::Fact;
use futures::FutureExt;
use serde_json::Value;

use super::hearing::{Hearing, Refused};
use super::roles::{View, rule_for};

const REVIEWS: &str = "authorization.k8s.io";

/// What a gate needs of the run that it is part of.
pub(crate) trait Scene: Send + Sync {
    /// The time since the case began, and how many starts and faults there have been.
    fn moment(&self) -> (Duration, usize);
    fn tell(&self, what: Happening<Fact>);
    /// Keeps the run going for long enough to see whether `call` is made again.
    fn await_retry(&self, call: &Call);
    /// The previous release had roles of its own.
    fn is_previous_release(&self) -> bool;
    /// Ends the run, which will be started again.
    fn abandon(&self);
}

pub(crate) struct Gate {
    hearing: Arc<Hearing>,
    scene: Arc<dyn Scene>,
    /// For the gate's own reads, which no fault must meet.
    cluster: Arc<dyn Api>,
    view: Mutex<Arc<View>>,
    may_roles_change: AtomicBool,
    /// The missing rules that the history has been told of.
    told: Mutex<BTreeSet<String>>,
}

impl Gate {
    /// `next`, for the calls that the roles allow.
    pub fn before(
        next: Arc<dyn Api>,
        hearing: Arc<Hearing>,
        scene: Arc<dyn Scene>,
        cluster: Arc<dyn Api>,
    ) -> Arc<dyn Api> {
        let gate = Arc::new(Self {
            view: Mutex::new(Arc::clone(&hearing.roles.shipped)),
            may_roles_change: hearing.roles.has_sample_roles.into(),
            told: Mutex::default(),
            hearing,
            scene,
            cluster,
        });
        Arc::new(move |call: Call| {
            let (gate, next) = (Arc::clone(&gate), Arc::clone(&next));
            async move { gate.pass(call, &*next).await }.boxed()
        })
    }

    async fn pass(&self, call: Call, next: &dyn Api) -> Answer {
        let Hearing { roles, is_varied, .. } = &*self.hearing;
        if self.scene.is_previous_release() {
            return next.send(call).await;
        }
        let view = self.view_for(&call).await;
        let (used, denials) =
            authorize(&call, &roles.user, &view.grants, &view.policy, &*self.cluster).await;
        roles.count(&used, *is_varied);
        for denial in denials {
            if !roles.excuses(&denial, &view.grants, *is_varied)
                && !self.waives(&denial, &view.grants)
            {
                self.refuse(&call, &denial);
                return denial.status.into();
            }
        }
        let is_review = call.group == REVIEWS;
        self.may_roles_change.fetch_or(call.group == GROUP && call.is_write(), Ordering::SeqCst);
        match next.send(call).await {
            Answer::Done(mut reply) if is_review && reply.status() == 201 => {
                if let Some(review) = self.corrected(reply.body(), &view.policy) {
                    reply.headers_mut().remove(http::header::CONTENT_LENGTH);
                    *reply.body_mut() = review.to_string().into();
                }
                Answer::Done(reply)
            }
            answer => answer,
        }
    }

    /// Reading the roles is slow, so it is done only where old ones could give a wrong denial.
    async fn view_for(&self, call: &Call) -> Arc<View> {
        let known = Arc::clone(&lock(&self.view));
        let is_plain = !call.is_write() || ![GROUP, REVIEWS].contains(&call.group.as_str());
        let asked = Permission::of(call);
        let create = Permission { verb: "create".to_owned(), ..asked.clone() };
        let is_apply = call.query("fieldManager").is_some() && asked.verb == "patch";
        if !self.may_roles_change.load(Ordering::SeqCst)
            || is_plain && known.grants.allow(&asked) && (!is_apply || known.grants.allow(&create))
        {
            return known;
        }
        let Some(policy) = Policy::read(&*self.cluster).await else { return known };
        let view = Arc::new(View { grants: policy.grants(&self.hearing.roles.user), policy });
        *lock(&self.view) = Arc::clone(&view);
        view
    }

    /// Lets a call through whose rule is on trial, or is known to be missing. The latter is a finding.
    fn waives(&self, denial: &Denial, grants: &Grants) -> bool {
        let (roles, rule) = (&self.hearing.roles, rule_for(&denial.wanted));
        let Some(evidence) = roles.learnt().missing.get(&rule).cloned() else {
            return self.hearing.on_trial.contains(&rule);
        };
        if lock(&self.told).insert(rule) {
            self.scene.tell(Happening::Fact(Fact::Forbidden {
                account: roles.identity.to_string(),
                wanted: denial.wanted.clone().into(),
                missing: missing_for(denial, grants),
                evidence,
            }));
        }
        true
    }

    fn refuse(&self, call: &Call, denial: &Denial) {
        let (wanted, (at, upsets)) = (denial.wanted.clone(), self.scene.moment());
        let is_known_probe = self.hearing.roles.learnt().probes.contains(&wanted);
        self.scene.tell(Happening::Note(format!("{call}: 403, the roles forbid it")));
        let is_question = [REVIEWS, "authentication.k8s.io"].contains(&call.group.as_str());
        let is_write = call.is_write() && !call.is_dry_run() && !is_question;
        let mut refused = lock(&self.hearing.refused);
        let is_repeat = refused.iter().any(|it| it.wanted == wanted && it.upsets == upsets);
        refused.push(Refused { wanted, at, upsets, is_write, is_repeat });
        if is_repeat {
            self.scene.abandon();
        } else if !is_known_probe {
            self.scene.await_retry(call);
        }
    }

    /// The server's answer to an access review, as the roles would have it.
    fn corrected(&self, answer: &[u8], policy: &Policy) -> Option<Value> {
        let roles = &self.hearing.roles;
        let mut review: Value = serde_json::from_slice(answer).ok()?;
        let kind = review["kind"].as_str().filter(|it| it.ends_with("AccessReview"))?;
        let is_about_itself = kind.starts_with("Self");
        let wanted = answer_review(&mut review, policy, &roles.user);
        if is_about_itself && review["status"]["allowed"] == false {
            let rule = rule_for(&wanted);
            roles.notes.note(format!("the controller asks whether it may {rule}, and is told no"));
        }
        Some(review)
    }
}

/// The least that is worth adding to a role.
fn missing_for(Denial { wanted, not_held, .. }: &Denial, grants: &Grants) -> Vec<Permission> {
    // `escalate` would let the controller grant itself anything.
    if wanted.verb == "escalate" {
        return not_held.clone();
    }
    let is_by_name = wanted.verb == "bind" || grants.would_allow(wanted, |held| held.name.clear());
    let name = if is_by_name { wanted.name.clone() } else { String::new() };
    vec![Permission { name, ..wanted.clone() }]
}
