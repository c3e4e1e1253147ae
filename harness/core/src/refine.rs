//! Turning a first failure into a finding: shrink it, narrate it, and learn how surely it replays.

use crate::shrink::Shrinker;
use crate::subject::Attempt;
use crate::{Case, Finding, Reproduction, Search, Subject, Trouble};
use std::time::Instant;

/// How often a case that does not always fail is run, to state its rate.
const RATE_TRIES_MAX: u32 = 50;
/// A case that fails this often in a row is taken to fail always.
const STEADY_TRIES: u32 = 3;
const CANDIDATE_TRIES_MAX: u32 = 10;

/// Returns the shrunk case, and updates all of `finding` that follows from running it.
pub(crate) fn refine<S: Subject>(
    search: &Search,
    subject: &mut S,
    case: Case<S::Step>,
    finding: &mut Finding,
) -> Result<Case<S::Step>, Trouble> {
    if search.shrink_runs_max == 0 {
        return Ok(case);
    }
    let (started, exact) = (Instant::now(), subject.is_exact());
    let past = |quarters: u32| {
        search.is_stopped() || !exact && started.elapsed() >= search.shrink_time_max * quarters / 4
    };
    let mut tries = 1;
    if !exact {
        measure(search, subject, &case, finding, &|| past(1))?;
        match finding.reproduction {
            Reproduction::Rate { reproduced: 1.., .. } if !past(3) => {}
            _ => return Ok(case),
        }
        tries = candidate_tries(finding.reproduction);
    }
    let shrinker = Shrinker {
        subject,
        check: &finding.check,
        signature: &finding.signature,
        runs_left: search.shrink_runs_max,
        tries,
        must_stop: &|| past(3),
        trouble: None,
    };
    let shrunk = shrinker.shrink(case.clone())?;
    let mut refined = finding.clone();
    measure(search, subject, &shrunk, &mut refined, &|| past(4))?;
    // A shrunk case that failed once by luck is worth less than the case that it came from.
    if !exact && matches!(refined.reproduction, Reproduction::Rate { reproduced: 0, .. }) {
        return Ok(case);
    }
    *finding = refined;
    Ok(shrunk)
}

fn candidate_tries(reproduction: Reproduction) -> u32 {
    match reproduction {
        Reproduction::Rate { reproduced, tries } if reproduced < tries => {
            (2 * tries).div_ceil(reproduced).min(CANDIDATE_TRIES_MAX)
        }
        _ => 1,
    }
}

fn measure<S: Subject>(
    search: &Search,
    subject: &mut S,
    case: &Case<S::Step>,
    finding: &mut Finding,
    must_stop: &dyn Fn() -> bool,
) -> Result<(), Trouble> {
    let exact = subject.is_exact();
    let tries_min = if exact { 2 } else { u32::from(!search.is_stopped()) };
    let (mut reproduced, mut tries) = (0, 0);
    while tries < tries_min || tries < RATE_TRIES_MAX && !must_stop() {
        let attempt = Attempt::run(subject, case, search.history(subject).narrated())?;
        // The subject's time is up, say. That tells nothing of the rate.
        if !exact && attempt.left_untested(&finding.check) {
            break;
        }
        tries += 1;
        let Some(again) = attempt.violation(&finding.check, &finding.signature) else {
            continue;
        };
        reproduced += 1;
        if exact && (reproduced, tries) == (2, 2) && attempt.timeline == finding.timeline {
            finding.reproduction = Reproduction::Exact;
            return Ok(());
        }
        finding.set_violation(again);
        finding.timeline = attempt.timeline;
        if (reproduced, tries) == (STEADY_TRIES, STEADY_TRIES) {
            break;
        }
    }
    if tries > 0 {
        finding.reproduction = Reproduction::Rate { reproduced, tries };
    }
    Ok(())
}
