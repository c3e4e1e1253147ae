//! `settles`

use super::churn::Churn;
use crate::fact::{Fact, Site};
use crate::write::{Verb, Write};
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

pub(crate) const SETTLES: CheckInfo =
    CheckInfo { name: "settles", meaning: "fed its own output, the hook stops changing it" };

#[derive(Default)]
pub(super) struct Settles {
    churn: Churn,
    /// Those of the sync that is under way.
    writes: Vec<Write>,
    has_settled: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for Settles {
    fn info(&self) -> CheckInfo {
        SETTLES
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Stepped) => {
                self.churn = Churn::default();
                self.writes.clear();
            }
            Some(Fact::Progressed) => self.churn.allow_new_status(),
            Some(Fact::Wrote(write)) => self.writes.push(write.clone()),
            Some(Fact::Synced(site)) => {
                if let Some(write) = self.churn.observe(&self.writes) {
                    self.violation.get_or_insert_with(|| endless(site, write));
                }
                self.writes.clear();
            }
            Some(Fact::Settled | Fact::Finalized) => self.has_settled = true,
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        let untested = "no case ran until the hook had settled";
        Judgement::of(self.violation.clone(), self.has_settled, untested)
    }
}

fn endless(site: &Site, write: &Write) -> Violation {
    let kind = &write.kind;
    let what = match (write.verb, &write.field) {
        (Verb::Update, Some(field)) => format!("changes {field} of the {kind} on every sync"),
        (Verb::Replace, Some(field)) => {
            format!("has the {kind} recreated again and again, as {field} never matches")
        }
        (Verb::Create, _) => format!("asks for one more {kind} on every sync"),
        _ => format!("has a {kind} created and deleted again and again"),
    };
    // Baselines hold these words.
    let verb = match write.verb {
        Verb::Create => "Create",
        Verb::Update => "Update",
        Verb::Replace => "Replace",
        Verb::Delete => "Delete",
    };
    Violation::new(format!("{site}: {verb} {kind}"), format!("{site} {what}"))
}
