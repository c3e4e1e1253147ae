//! How late the timers of an idle controller may fire, so that a long wait takes few jumps.

use std::time::Duration;

/// A timer may be late by this share of the time for which the controller has shown no sign of work.
const LATENESS_DIVISOR: u32 = 4;
const STRIDE_MAX: Duration = Duration::from_secs(60);
/// Work that follows this much quiet is taken for a requeue, and not for more of the same reconcile.
const PAUSE_MIN: Duration = Duration::from_millis(400);
/// After so many requeues with no step in between, the rest come only once in each longest stride.
/// Otherwise an hour of a controller that requeues each second would take many seconds.
const REQUEUES_MAX: u32 = 200;

#[derive(Default)]
pub(super) struct Stride {
    quiet: Duration,
    requeues: u32,
}

impl Stride {
    pub fn idle_for(&mut self, time: Duration) {
        self.quiet += time;
    }

    /// Notes output, or a request that does more than renew a lease or a watch.
    pub fn note_work(&mut self) {
        self.requeues += u32::from(std::mem::take(&mut self.quiet) >= PAUSE_MIN);
    }

    /// How far the clock may jump now, whatever the controller's next timer.
    pub fn length(&self) -> Duration {
        if self.requeues > REQUEUES_MAX && self.quiet >= PAUSE_MIN {
            return STRIDE_MAX;
        }
        (self.quiet / LATENESS_DIVISOR).min(STRIDE_MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_timer_is_on_time_right_after_work_even_when_requeues_have_become_routine() {
        let mut stride = Stride::default();
        for requeue in 0..=2 * REQUEUES_MAX {
            stride.idle_for(SECOND);
            let expected = if requeue > REQUEUES_MAX { STRIDE_MAX } else { SECOND / 4 };
            assert_eq!(stride.length(), expected);
            stride.note_work();
            assert_eq!(stride.length(), Duration::ZERO);
        }
    }
}
