//! Crashes in calibration, which no check judges.
//!
//! The same inputs come again as cases, so such a crash usually becomes a finding. One that
//! depends on timing may not, and the run must then not pass as if nothing had happened.

use crate::{Crash, NoCrash, Outcome, Search, Shard, secrets};

impl Search {
    /// Makes `outcome` inconclusive for each crash in calibration that is not among its findings.
    #[doc(hidden)]
    pub fn account_for_calibration(&self, outcome: &mut Outcome) {
        if self.skips(NoCrash::INFO.name) {
            return;
        }
        // Its case may belong to another shard, or come after the last finding that was wanted.
        let is_partial = self.shard != Shard::WHOLE || outcome.findings.len() >= self.findings_max;
        for crash in self.notes.calibration_crashes() {
            if has_finding(outcome, &crash) {
                continue;
            }
            let words = format!("the program crashed in calibration, but in no case: {crash}");
            if is_partial {
                self.notes.note(secrets::mask(&words));
            } else {
                outcome.doubt(words);
            }
        }
    }
}

fn has_finding(outcome: &Outcome, crash: &Crash) -> bool {
    let signature = secrets::replaced(&crash.signature(), "#");
    outcome.findings.iter().any(|it| it.check == NoCrash::INFO.name && it.signature == signature)
}
