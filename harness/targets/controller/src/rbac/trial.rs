//! Telling a call that the controller needs from a probe that it does without.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crashloop_core::{Happening, Trouble, lock};
use crashloop_reconcile::{Fact, Run, Step};

use super::hearing::{Hearing, Refused};
use super::roles::{Roles, rule_for};

/// A controller can react to a change this long before the history has the change.
const HEAD_START_MAX: Duration = Duration::from_millis(100);

type Ran<T> = Result<(Run, T), Trouble>;
type Rules = BTreeSet<String>;

/// Runs a case with `run`, again and again until all that is still forbidden is probes.
pub(crate) fn try_case<T>(
    roles: &Arc<Roles>,
    steps: &[Step],
    run: impl FnMut(Arc<Hearing>) -> Ran<T>,
) -> Ran<T> {
    let mut trial = Trial { roles, is_varied: roles.are_varied(steps), run };
    loop {
        let (ran, doubtful) = trial.run_with(&Rules::new());
        if doubtful.is_empty() || is_unjudged(&ran) {
            return ran;
        }
        let mut ran = ran;
        if let Some(failure) = Failure::of(&ran) {
            let (causes, best) = trial.causes_of(&failure, rules_of(&doubtful));
            if !causes.is_empty() {
                let evidence = format!("without it, the controller {}", failure.words);
                roles.learnt().missing.extend(causes.into_iter().map(|it| (it, evidence.clone())));
                continue;
            }
            // If it cannot start either way, its output with the rules waived says why.
            if is_unjudged(&best) || best.is_err() && ran.is_err() {
                ran = best;
            }
        }
        if ran.is_ok() && !is_unjudged(&ran) {
            roles.learnt().probes.extend(doubtful.into_iter().map(|it| it.wanted));
        }
        return ran;
    }
}

struct Trial<'a, R> {
    roles: &'a Arc<Roles>,
    is_varied: bool,
    run: R,
}

impl<T, R: FnMut(Arc<Hearing>) -> Ran<T>> Trial<'_, R> {
    /// A run in which no refused call is plainly needed, and those of them that are not known probes.
    fn run_with(&mut self, on_trial: &Rules) -> (Ran<T>, Vec<Refused>) {
        loop {
            let hearing = Arc::new(Hearing {
                roles: Arc::clone(self.roles),
                is_varied: self.is_varied,
                on_trial: on_trial.clone(),
                refused: Default::default(),
            });
            let ran = (self.run)(Arc::clone(&hearing));
            let mut refused = lock(&hearing.refused).clone();
            let mut learnt = self.roles.learnt();
            for call in &refused {
                let is_dropped = call.is_write
                    && !learnt.probes.contains(&call.wanted)
                    && is_reaction(call, &ran);
                let evidence = match (call.is_repeat, is_dropped) {
                    (true, _) => "the controller tries it again",
                    (false, true) => "the controller's write is lost",
                    (false, false) => continue,
                };
                learnt.missing.insert(rule_for(&call.wanted), evidence.to_owned());
            }
            // Each round waives one more rule, so this ends.
            if refused.iter().all(|it| !learnt.missing.contains_key(&rule_for(&it.wanted))) {
                refused.retain(|it| !learnt.probes.contains(&it.wanted));
                return (ran, refused);
            }
        }
    }

    /// The rules without any one of which `failure` comes, and the run with all `suspects` waived.
    fn causes_of(&mut self, failure: &Failure, mut suspects: Rules) -> (Rules, Ran<T>) {
        let fails = |ran: &Ran<T>| !is_unjudged(ran) && Failure::of(ran).as_ref() == Some(failure);
        let best = loop {
            let (ran, further) = self.run_with(&suspects);
            if is_unjudged(&ran) || fails(&ran) && further.is_empty() {
                return (Rules::new(), ran);
            }
            if !fails(&ran) {
                break ran;
            }
            suspects.extend(rules_of(&further));
        };
        // This also repeats the failure, which may have been chance.
        for rule in suspects.clone() {
            suspects.remove(&rule);
            if fails(&self.run_with(&suspects).0) {
                suspects.insert(rule);
            }
        }
        (suspects, best)
    }
}

fn rules_of(refused: &[Refused]) -> Rules {
    refused.iter().map(|it| rule_for(&it.wanted)).collect()
}

/// Whether the run was cut off, or met something that the harness cannot do.
fn is_unjudged<T>(ran: &Ran<T>) -> bool {
    matches!(ran, Ok((run, _)) if run.events.is_empty() || !run.doubts.is_empty())
}

/// Whether `call` came after the user's first change, and not as part of starting up.
fn is_reaction<T>(call: &Refused, ran: &Ran<T>) -> bool {
    let mut events = ran.iter().flat_map(|(run, _)| &run.events);
    events.any(|it| matches!(it.fact(), Some(Fact::Changed(_))) && it.at < call.at + HEAD_START_MAX)
}

/// A way for a run to go wrong that a 403 could explain.
#[derive(PartialEq)]
struct Failure {
    words: &'static str,
    signature: String,
}

impl Failure {
    fn of<T>(ran: &Ran<T>) -> Option<Self> {
        let plain = |words| Some(Self { words, signature: String::new() });
        let Ok((run, _)) = ran else { return plain("exits as it starts") };
        let crash = run.events.iter().find_map(|event| match &event.what {
            Happening::Crash(crash) => Some(crash.signature()),
            _ => None,
        });
        if let Some(signature) = crash {
            Some(Self { words: "crashes", signature })
        } else if run.facts().any(|fact| matches!(fact, Fact::Exited(_))) {
            plain("exits")
        } else if !run.has_watched() {
            plain("watches nothing")
        } else if run.facts().any(|fact| matches!(fact, Fact::Stuck { .. })) {
            plain("never removes its finalizer")
        } else if run.changes().next().is_some() && !run.has_reacted() {
            plain("does nothing")
        } else {
            None
        }
    }
}
