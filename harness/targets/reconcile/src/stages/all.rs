//! The list of these stages.

use crashloop_core::{CheckInfo, Outcome};

use super::clean::CleanRun;
use super::health::WITH_PODS;
use crate::checks::{
    EDIT_EQUALS_CREATE, HONEST_STATUS, NO_CROSSTALK, NO_SURPLUS, ONE_LEADER, REPAIRS_DRIFT,
};
use crate::{Plan, Run, Step};

const DRIFTS: &str = "cases of drift";
const UNHEALTHY: &str = "unhealthy workloads";
const NEIGHBORS: &str = "objects side by side";
const LAGS: &str = "lagging watches of children";
const TAKEOVERS: &str = "takeovers by another replica";
const EDITS: &str = "ordinary edits";

/// The checks that have nothing to judge until a case of their stage is tried.
const JUDGED_BY: [(&str, CheckInfo); 6] = [
    (DRIFTS, REPAIRS_DRIFT),
    (UNHEALTHY, HONEST_STATUS),
    (NEIGHBORS, NO_CROSSTALK),
    (LAGS, NO_SURPLUS),
    (TAKEOVERS, ONE_LEADER),
    (EDITS, EDIT_EQUALS_CREATE),
];

/// One list of cases, for an [`Agenda`](crashloop_core::Agenda).
pub struct Stage<'a> {
    /// What it tries, in the plural.
    pub name: &'static str,
    /// One case of each of its kinds.
    pub first_round: Vec<Vec<Step>>,
    /// The others, likeliest first.
    pub rest: Box<dyn Iterator<Item = Vec<Step>> + 'a>,
}

/// What the cases may ask of a subject and its cluster.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// Whether workloads run.
    pub has_workloads: bool,
    /// Whether the previous release can be started.
    pub can_upgrade: bool,
    /// Whether copies of a sample may share a case. An invariant may count them.
    pub may_batch: bool,
}

impl Plan {
    /// Lets random cases make Pods unhealthy, if the `clean` run made any.
    pub fn learn_workloads(&mut self, clean: &Run) {
        self.has_pods = CleanRun::of(clean).is_some_and(|it| it.has_child(&WITH_PODS));
    }

    /// The stages that follow from the `clean` run, but for those that only `skipped` checks judge.
    pub fn stages(&self, clean: &Run, skipped: &[String], abilities: Abilities) -> Vec<Stage<'_>> {
        let Some(clean) = CleanRun::of(clean) else { return Vec::new() };
        let is_on = |check: CheckInfo| !skipped.iter().any(|it| it == check.name);
        let has_children = clean.children().next().is_some();
        let mut stages = Vec::new();
        let mut add = |name, (first_round, rest): (Vec<Vec<Step>>, Vec<Vec<Step>>)| {
            if !first_round.is_empty() || !rest.is_empty() {
                stages.push(Stage { name, first_round, rest: Box::new(rest.into_iter()) });
            }
        };
        if is_on(REPAIRS_DRIFT) {
            add(DRIFTS, self.drifts(&clean));
        }
        if abilities.has_workloads {
            add(UNHEALTHY, self.unhealthy_workloads(&clean));
        }
        if is_on(NO_CROSSTALK) && has_children {
            add(NEIGHBORS, self.neighbors(&clean));
        }
        add("starts on objects that lack a field", self.lacking(&clean));
        if abilities.can_upgrade {
            add("upgrades", self.upgrades(&clean));
        }
        add("awkward deletions", (self.teardowns(&clean), Vec::new()));
        if is_on(NO_SURPLUS) {
            add(LAGS, (self.lags(&clean), Vec::new()));
        }
        if is_on(ONE_LEADER) {
            add(TAKEOVERS, (self.takeovers(&clean), Vec::new()));
        }
        if is_on(EDIT_EQUALS_CREATE) && has_children {
            let (first_round, rest) = self.edits(&clean, abilities.may_batch);
            stages.insert(0, Stage { name: EDITS, first_round, rest: Box::new(rest) });
        }
        stages
    }
}

/// Marks each check whose stage the search never reached, which would otherwise seem not to apply.
pub fn mark_untried_checks(outcome: &mut Outcome) {
    for (stage, check) in JUDGED_BY {
        let mut with_cases = outcome.stages.iter().filter(|it| it.total != Some(0));
        let is_untried = with_cases.any(|it| it.name == stage && it.tried == 0);
        for tally in outcome.checks.iter_mut().filter(|it| it.name == check.name) {
            if is_untried && tally.held + tally.violated == 0 {
                tally.unexercised.get_or_insert(format!("none of the {stage} was tried"));
            }
        }
    }
}
