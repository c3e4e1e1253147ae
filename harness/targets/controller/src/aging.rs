//! Which cases leave the samples alone, and for how long.

use std::time::Duration;

use crate::calibrate::Calibration;
use crate::step::Step;
use crate::subject::{Copies, REAL_AGE_MAX};

const HORIZON_DEFAULT: Duration = Duration::from_secs(2 * 3600);

/// For each such case, the steps that follow the samples.
pub(crate) fn aging_steps(copies: &Copies, calibration: &Calibration) -> Vec<Vec<Step>> {
    let seconds = horizon(copies).as_secs();
    if seconds == 0 {
        return Vec::new();
    }
    let mut cases = vec![vec![Step::Age(seconds)]];
    // Otherwise each Job is complete at once, and nothing that counts running ones ever grows.
    if calibration.clean.calls().any(|call| call.class.resource == "jobs") {
        cases.push(vec![Step::LongJobs, Step::Age(seconds)]);
    }
    cases
}

/// How long the samples age. Zero leaves that case out.
fn horizon(copies: &Copies) -> Duration {
    match copies.shared.setup.horizon {
        horizon if copies.environment.clock.is_virtual() => horizon.unwrap_or(HORIZON_DEFAULT),
        Some(horizon) if horizon <= REAL_AGE_MAX => horizon,
        Some(_) => {
            let limit = humantime::format_duration(REAL_AGE_MAX);
            let note = format!(
                "the samples do not age: on the real clock, --horizon can be at most {limit}"
            );
            copies.shared.notes.note(note);
            Duration::ZERO
        }
        None => Duration::ZERO,
    }
}
