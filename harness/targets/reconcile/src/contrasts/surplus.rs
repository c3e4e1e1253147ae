//! `no-surplus`: a cache that is behind must not make the controller create or delete more.

use std::rc::Rc;

use crashloop_core::text::count;

use super::scene::{Contrasted, Scene};
use crate::fields::{Masks, NEWCOMERS};
use crate::{CaseRunner, Difference, Snapshot, Step};

impl<R: CaseRunner> Scene<'_, R> {
    pub(super) fn surplus(&mut self, changes: &[Step], end: &Snapshot) -> Contrasted {
        if end.turnover.is_empty() {
            return Ok(None);
        }
        self.against(changes, |masks, usual| surplus(masks, end, usual))
    }
}

pub(super) fn surplus(masks: &Masks, end: &Snapshot, usual: &[Rc<Snapshot>]) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (resource, turnover) in &end.turnover {
        // How many of these there are depends on how long a run lasts.
        if masks.contains(&(turnover.kind.clone(), NEWCOMERS.to_owned())) {
            continue;
        }
        let others = || usual.iter().filter_map(|it| it.turnover.get(resource));
        let counts = [
            ("creates", turnover.created, others().map(|it| it.created).max()),
            ("deletes", turnover.deleted, others().map(|it| it.deleted).max()),
        ];
        for (verb, times, most) in counts {
            let most = most.unwrap_or(0);
            if times > most {
                let (times, usually) = (count(times, "time"), count(most, "time"));
                differences.push(Difference {
                    signature: format!("{verb} {resource}"),
                    words: format!(
                        "it {verb} {resource} {times}, but {usually} when no watch lags"
                    ),
                });
            }
        }
    }
    differences
}
