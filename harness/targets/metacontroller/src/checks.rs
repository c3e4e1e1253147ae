//! The checks. Each is put to the test by some facts, and violated by others.

use crate::cluster::Verb;
use crate::fact::Fact;
use crate::protocol::Harm;
use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation, text};

const CAUSES_MAX: usize = 16;
const NO_REPLY: &str = "the hook gave no reply that metacontroller would take";

struct Rule {
    info: CheckInfo,
    untested: &'static str,
    is_tested_by: fn(&Fact) -> bool,
    violation: fn(&Fact) -> Option<Violation>,
}

static TIMELY_REPLY: Rule = Rule {
    info: CheckInfo { name: "timely-reply", meaning: "each call is answered within its time-out" },
    untested: "the hook answered no call",
    is_tested_by: |fact| {
        matches!(fact, Fact::Accepted(_) | Fact::Declined(_) | Fact::Flawed { .. })
    },
    violation: |fact| {
        let Fact::TimedOut { site, after } = fact else { return None };
        let summary = format!("{site} gives no reply within its time-out of {after:?}");
        Some(Violation::new(site.to_string(), summary).tentative())
    },
};

static VALID_REPLY: Rule = Rule {
    info: CheckInfo { name: "valid-reply", meaning: "metacontroller accepts each reply, whole" },
    untested: NO_REPLY,
    is_tested_by: is_accepted,
    violation: |fact| match fact {
        Fact::Dropped { site, cause } => Some(
            Violation::new(format!("{site}: no reply"), format!("{site}: {cause}")).tentative(),
        ),
        _ => flawed(fact, Harm::Refused),
    },
};

static SAFE_REPLY: Rule = Rule {
    info: CheckInfo { name: "safe-reply", meaning: "no reply would crash metacontroller" },
    untested: NO_REPLY,
    is_tested_by: is_accepted,
    violation: |fact| flawed(fact, Harm::Fatal),
};

static VALID_WRITES: Rule = Rule {
    info: CheckInfo {
        name: "valid-writes",
        meaning: "the API server takes the children, status and labels that the hook asks for",
    },
    untested: NO_REPLY,
    is_tested_by: is_accepted,
    violation: |fact| flawed(fact, Harm::Unwritable),
};

static SETTLES: Rule = Rule {
    info: CheckInfo { name: "settles", meaning: "fed its own output, the hook stops changing it" },
    untested: "no case ran until the hook came to rest",
    is_tested_by: |fact| matches!(fact, Fact::Rested | Fact::Finalized),
    violation: |fact| {
        let Fact::Restless { site, write } = fact else { return None };
        let kind = &write.kind;
        let what = match (write.verb, &write.field) {
            (Verb::Update, Some(field)) => format!("changes {field} of the {kind} on every sync"),
            (Verb::Replace, Some(field)) => {
                format!("has the {kind} recreated again and again, as {field} never matches")
            }
            (Verb::Create, _) => format!("asks for one more {kind} on every sync"),
            _ => format!("has a {kind} created and deleted again and again"),
        };
        let signature = format!("{site}: {:?} {kind}", write.verb);
        Some(Violation::new(signature, format!("{site} {what}")))
    },
};

static FINALIZE_ENDS: Rule = Rule {
    info: CheckInfo { name: "finalize-ends", meaning: "a finalize hook lets its parent go" },
    untested: "no case ran until the finalize hook could be judged",
    is_tested_by: |fact| matches!(fact, Fact::Finalized),
    violation: |fact| {
        let Fact::Stuck { site, cause } = fact else { return None };
        let summary = format!("{site} never says finalized: {cause}");
        Some(Violation::new(format!("{site}: {cause}"), summary).tentative())
    },
};

static RULES: [&Rule; 6] =
    [&TIMELY_REPLY, &VALID_REPLY, &SAFE_REPLY, &VALID_WRITES, &SETTLES, &FINALIZE_ENDS];

/// The name and meaning of each check on a hook.
pub fn checks() -> Vec<CheckInfo> {
    [NoCrash::INFO].into_iter().chain(RULES.map(|rule| rule.info)).collect()
}

/// Fresh checks for one case.
pub(crate) fn fresh(has_finalize_hook: bool) -> Vec<Box<dyn Check<Fact>>> {
    let mut checks: Vec<Box<dyn Check<Fact>>> = vec![Box::new(NoCrash::default())];
    for rule in RULES {
        let applies = has_finalize_hook || rule.info != FINALIZE_ENDS.info;
        checks.push(Box::new(Fold { rule, applies, is_tested: false, causes: Vec::new() }));
    }
    checks
}

fn is_accepted(fact: &Fact) -> bool {
    matches!(fact, Fact::Accepted(_))
}

fn flawed(fact: &Fact, harm: Harm) -> Option<Violation> {
    let Fact::Flawed { site, flaw, reply } = fact else { return None };
    (flaw.harm == harm).then(|| {
        let summary = text::abridge(&format!("the reply of {site} {}", flaw.words), 400);
        let mut violation = Violation::new(format!("{site}: {}", flaw.rule), summary);
        violation.advice = flaw.is_advice;
        violation.detail = (!reply.is_empty()).then(|| reply.clone());
        violation
    })
}

struct Fold {
    rule: &'static Rule,
    applies: bool,
    is_tested: bool,
    causes: Vec<Violation>,
}

impl Check<Fact> for Fold {
    fn info(&self) -> CheckInfo {
        self.rule.info
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(fact) = event.fact() else { return };
        self.is_tested |= (self.rule.is_tested_by)(fact);
        if let Some(violation) = (self.rule.violation)(fact)
            && self.causes.len() < CAUSES_MAX
            && self.causes.iter().all(|known| known.signature != violation.signature)
        {
            self.causes.push(violation);
        }
    }

    fn judge(&self) -> Judgement {
        if !self.applies {
            return Judgement::Inapplicable;
        }
        Judgement::of(self.causes.clone(), self.is_tested, self.rule.untested)
    }
}
