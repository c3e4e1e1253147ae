//! Accounting for every event of a soak: each is delivered intact, lost, or cut off by a crash.

use super::{Fact, Update};
use crashloop_core::{Event, Happening};
use crashloop_mqtt::Recorder;
use std::collections::BTreeMap;
use std::time::Duration;

const SUBMITTED: &str = "events submitted";
const INTACT: &str = "events delivered intact";
const LOST: &str = "events lost";
const CUT_OFF: &str = "events cut off by a crash";
const CORRUPT: &str = "corrupt messages";
const REPEATED: &str = "repeated messages";
const CRASHES: &str = "crashes";

pub(super) struct Tally {
    recorder: Recorder,
    /// When each undelivered event was submitted, and whether its `Send` has returned.
    undelivered: BTreeMap<Update, (Duration, bool)>,
}

impl Tally {
    pub const COUNTS: [&str; 7] = [SUBMITTED, INTACT, LOST, CUT_OFF, CORRUPT, REPEATED, CRASHES];

    pub fn new(recorder: Recorder) -> Self {
        Self { recorder, undelivered: BTreeMap::new() }
    }

    pub fn observe(&mut self, event: &Event<Fact>) {
        let count = match &event.what {
            Happening::Fact(Fact::Submitted(update)) => {
                self.undelivered.insert(*update, (event.at, false));
                SUBMITTED
            }
            Happening::Fact(Fact::Sent(update)) => {
                self.undelivered.entry(*update).and_modify(|(_, sent)| *sent = true);
                return;
            }
            Happening::Fact(Fact::Received(Ok(update))) => match self.undelivered.remove(update) {
                Some((submitted, _)) => {
                    self.recorder.latency(event.at.saturating_sub(submitted));
                    INTACT
                }
                None => REPEATED,
            },
            Happening::Fact(Fact::Received(Err(_))) => CORRUPT,
            Happening::Crash(_) => CRASHES,
            Happening::Fact(Fact::Written(_)) | Happening::Note(_) => return,
        };
        self.recorder.count(count, 1);
    }

    pub fn close(self) {
        for (_, sent) in self.undelivered.into_values() {
            self.recorder.count(if sent { LOST } else { CUT_OFF }, 1);
        }
    }
}
