//! The shipped roles must allow each call that the controller needs.

use std::collections::BTreeMap;

use crashloop_apiserver::rbac::Permission;
use crashloop_core::text::abridge;
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};
use crashloop_reconcile::Fact;

use super::remedy::remedy;

pub(crate) const INFO: CheckInfo = CheckInfo {
    name: "rbac-allows",
    meaning: "the roles in the manifests allow each call that the controller needs",
};

const CALL_CHARS_MAX: usize = 200;

pub(crate) struct RbacAllows {
    is_enforced: bool,
    has_called: bool,
    /// By signature: the summary, and what to grant.
    causes: BTreeMap<String, (String, Vec<Permission>)>,
}

impl RbacAllows {
    pub fn new(is_enforced: bool) -> Self {
        Self { is_enforced, has_called: false, causes: BTreeMap::new() }
    }
}

impl Check<Fact> for RbacAllows {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Called(_)) => self.has_called = true,
            Some(Fact::Forbidden { account, wanted, missing, evidence }) => {
                // One informer needs both, so they are one cause.
                let verb = match wanted.verb.as_str() {
                    "list" | "watch" => "list or watch",
                    verb => verb,
                };
                let call = match verb {
                    "escalate" => {
                        format!("write {} that grant more than it holds", wanted.resource)
                    }
                    _ => abridge(&wanted.to_string(), CALL_CHARS_MAX),
                };
                let summary = format!("{account} may not {call}; {evidence}");
                let cause = self.causes.entry(format!("{verb} {}", wanted.target()));
                cause.or_insert((summary, Vec::new())).1.extend_from_slice(missing);
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if !self.is_enforced {
            return Judgement::Inapplicable;
        }
        let violations = self.causes.iter().map(|(signature, (summary, missing))| {
            Violation::new(signature, summary).with_detail(remedy(missing))
        });
        Judgement::of(violations, self.has_called, "the controller made no call")
    }
}

#[cfg(test)]
mod tests;
