//! The list of the checks, and the rule for excuses that they share.

use super::behaviour::{EDIT_EQUALS_CREATE, HONEST_STATUS, INVARIANT, NO_CROSSTALK, REPAIRS_DRIFT};
use super::finalize_ends::FINALIZE_ENDS;
use super::responses::{SAFE_REPLY, TIMELY_REPLY, VALID_REPLY, VALID_WRITES};
use super::settles::Settles;
use crate::fact::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash};

/// The name and meaning of each check on a hook.
pub fn checks() -> Vec<CheckInfo> {
    fresh(Scope::default()).iter().map(|check| check.info()).collect()
}

/// What decides whether a check that no case exercised applies at all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scope {
    pub has_finalize_hook: bool,
    pub has_invariants: bool,
    /// Whether the search ends within its first round. That round exercises each check on behaviour
    /// that applies to the hook.
    pub is_partial: bool,
}

/// Fresh checks for one case.
pub(crate) fn fresh(scope: Scope) -> Vec<Box<dyn Check<Fact>>> {
    let untested = |reason: &str| Judgement::Untested(reason.to_owned());
    let none_accepted = || untested("the hook gave no response that metacontroller would accept");
    let unfinalized = if scope.has_finalize_hook {
        untested("no case ran until the finalize hook could be judged")
    } else {
        Judgement::Inapplicable
    };
    let unless = |applies, reason: &str| match applies {
        true => Judgement::Unexercised(reason.to_owned()),
        false => Judgement::Inapplicable,
    };
    let not_reached = || unless(scope.is_partial, "it takes more cases");
    let excusable = |check| Box::new(Excusable { check, is_excused: false });
    vec![
        Box::new(NoCrash::default()),
        TIMELY_REPLY.check(untested("the hook responded to no request")),
        excusable(VALID_REPLY.check(none_accepted())),
        excusable(SAFE_REPLY.check(none_accepted())),
        excusable(VALID_WRITES.check(none_accepted())),
        excusable(Box::<Settles>::default()),
        FINALIZE_ENDS.check(unfinalized),
        REPAIRS_DRIFT.check(not_reached()),
        EDIT_EQUALS_CREATE.check(not_reached()),
        NO_CROSSTALK.check(not_reached()),
        HONEST_STATUS.check(not_reached()),
        INVARIANT
            .check(unless(scope.has_invariants, "no invariant was true or false of an object")),
    ]
}

/// A check that has not held in a case where one of its failures was excused.
struct Excusable {
    check: Box<dyn Check<Fact>>,
    is_excused: bool,
}

impl Check<Fact> for Excusable {
    fn info(&self) -> CheckInfo {
        self.check.info()
    }

    fn observe(&mut self, event: &Event<Fact>) {
        if let Some(Fact::Excused { check, .. }) = event.fact() {
            self.is_excused |= *check == self.info().name;
        }
        self.check.observe(event);
    }

    fn judge(&self) -> Judgement {
        match self.check.judge() {
            Judgement::Held if self.is_excused => Judgement::Unexercised(
                "it takes a case in which the hook passes on no bad value".to_owned(),
            ),
            judgement => judgement,
        }
    }
}
