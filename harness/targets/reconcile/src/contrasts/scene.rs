//! One run that has settled, and the means to make the runs that it is compared with.

use std::rc::Rc;

use crashloop_core::{Case, Trouble};

use crate::fault_free::FaultFreeRuns;
use crate::fields::Masks;
use crate::{CaseRunner, Difference, Run, Snapshot, Step, Wait};

/// The differences, unless there was nothing to compare.
pub(super) type Contrasted = Result<Option<Vec<Difference>>, Trouble>;

pub(crate) struct Scene<'a, R> {
    pub fault_free: &'a mut FaultFreeRuns,
    pub runner: &'a mut R,
    pub case: &'a Case<Step>,
    pub run: &'a Run,
    pub wait: Wait,
    /// Set once a run to compare with has failed to settle.
    pub lacks_reference: bool,
}

impl<R: CaseRunner> Scene<'_, R> {
    pub(super) fn end_of(&mut self, steps: &[Step]) -> Result<Option<Rc<Snapshot>>, Trouble> {
        let end = self.fault_free.end_of(self.runner, steps, 0, self.wait)?;
        self.lacks_reference |= end.is_none();
        Ok(end)
    }

    /// What `differ` finds against the runs of `steps`, which are repeated if it finds anything.
    pub(super) fn against(
        &mut self,
        steps: &[Step],
        differ: impl Fn(&Masks, &[Rc<Snapshot>]) -> Vec<Difference>,
    ) -> Contrasted {
        let ends = self.fault_free.references(self.runner, steps, self.wait, &differ)?;
        self.lacks_reference |= ends.is_empty();
        let masks = self.fault_free.nondeterministic.confirmed();
        Ok((!ends.is_empty()).then(|| differ(&masks, &ends)))
    }
}
