//! Most guided cases are mutations. So their time should come out of that of the listed mutations,
//! and not out of that of faults and the other stages.

use std::collections::VecDeque;
use std::time::Duration;

/// The other listed cases get so many times as much time as the batches.
const OTHERS_FACTOR: u32 = 2;
/// If so many wait, there is little else to run.
const WAITING_MAX: usize = 32;

/// The listed batches of one job that wait for their turn.
pub(super) struct WaitingBatches<T> {
    batches: VecDeque<T>,
    batch_time: Duration,
    other_time: Duration,
}

impl<T> Default for WaitingBatches<T> {
    fn default() -> Self {
        Self { batches: VecDeque::new(), batch_time: Duration::ZERO, other_time: Duration::ZERO }
    }
}

impl<T> WaitingBatches<T> {
    pub fn add(&mut self, batch: T) {
        self.batches.push_back(batch);
    }

    /// Counts the time of a listed case.
    pub fn count(&mut self, is_batch: bool, took: Duration) {
        if is_batch {
            self.batch_time += took;
        } else {
            self.other_time += took;
        }
    }

    /// The batch that has waited longest, if it is the turn of one.
    pub fn take_due(&mut self) -> Option<T> {
        let has_time = self.batch_time * OTHERS_FACTOR <= self.other_time;
        if has_time || self.batches.len() >= WAITING_MAX { self.batches.pop_front() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_waits_until_the_others_have_had_their_time_or_too_many_wait() {
        let mut waiting = WaitingBatches::default();
        waiting.count(true, Duration::from_secs(1));
        (1..WAITING_MAX).for_each(|batch| waiting.add(batch));
        assert_eq!(waiting.take_due(), None);
        waiting.add(WAITING_MAX);
        assert_eq!((waiting.take_due(), waiting.take_due()), (Some(1), None));
        waiting.count(false, Duration::from_secs(2));
        assert_eq!(waiting.take_due(), Some(2));
    }
}
