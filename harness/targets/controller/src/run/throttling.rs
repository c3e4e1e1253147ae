//! Noticing a client that limits its own rate, as client-go does at 5 requests a second by default.
//!
//! Such a client sleeps between requests while it still has work to do, and so looks idle.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

/// This many requests at even intervals indicate throttling.
const REQUESTS_MIN: usize = 9;
/// A controller that polls repeats itself, and one that works through a queue does not.
const DIFFERENT_REQUESTS_MIN: usize = 5;
const GAPS: std::ops::RangeInclusive<Duration> = Duration::from_millis(45)..=Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Throttling {
    recent: VecDeque<(Instant, String)>,
    /// The interval at which it sends requests, once that has been seen.
    pub gap: Option<Duration>,
}

impl Throttling {
    pub fn note(&mut self, request: &str, now: Instant) {
        if self.recent.len() == REQUESTS_MIN {
            self.recent.pop_front();
        }
        self.recent.push_back((now, request.to_owned()));
        if self.recent.len() < REQUESTS_MIN {
            return;
        }
        let mean = (now - self.recent[0].0) / (REQUESTS_MIN as u32 - 1);
        let mut pairs = self.recent.iter().zip(self.recent.iter().skip(1));
        let is_even =
            pairs.all(|((before, _), (after, _))| (*after - *before).abs_diff(mean) < mean / 5);
        let different: BTreeSet<_> = self.recent.iter().map(|(_, request)| request).collect();
        if GAPS.contains(&mean) && is_even && different.len() >= DIFFERENT_REQUESTS_MIN {
            self.gap = Some(mean);
        }
    }

    /// A new step is a new reason to act, so the intervals before it are ours and not the client's.
    pub fn restart(&mut self) {
        self.recent.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gap(requests: impl Iterator<Item = (u64, String)>) -> Option<Duration> {
        let (mut throttling, began) = (Throttling::default(), Instant::now());
        for (ms, request) in requests {
            throttling.note(&request, began + Duration::from_millis(ms));
        }
        throttling.gap
    }

    #[test]
    fn even_intervals_between_different_requests_are_throttling_and_polls_and_bursts_are_not() {
        let named = |n: u64| format!("get boards/{n}");
        assert_eq!(gap((0..12).map(|n| (n * 200, named(n)))), Some(Duration::from_millis(200)));
        assert_eq!(gap((0..12).map(|n| (n * 200, named(0)))), None);
        assert_eq!(gap((0..12).map(|n| (n / 3 * 600, named(n)))), None);
        assert_eq!(gap((0..12).map(|n| (n * 2, named(n)))), None);
    }
}
