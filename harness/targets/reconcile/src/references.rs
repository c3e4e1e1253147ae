//! Runs with no faults, against which a run with faults is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crashloop_core::{Case, Trouble};
use crashloop_manifest::Mutant;

use crate::compare::Varying;
use crate::{Fact, ObjectName, Pace, Rig, Run, Snapshot, Step, When};

const CACHED_MAX: usize = 2000;
/// Runs of one workload from which to learn what varies.
const LEARNING_RUNS: u64 = 3;
/// A longer workload has too many other courses to try, so a difference in it proves nothing.
const CHANGES_COMPARED_MAX: usize = 16;

#[derive(Default)]
pub(super) struct References {
    /// By workload, seed and pace.
    ends: BTreeMap<(String, u64, Pace), Option<Rc<Snapshot>>>,
    pub varying: Varying,
}

impl References {
    /// The [`Fact::Compared`] for `run`, if it met with trouble and can be compared.
    pub fn compare(
        &mut self,
        rig: &mut impl Rig,
        case: &Case<Step>,
        run: &Run,
        pace: Pace,
    ) -> Result<Option<Fact>, Trouble> {
        let Some(end) = run.end().filter(|_| is_troubled(case, run)) else { return Ok(None) };
        let workload = workload(case, run);
        // Nor is it worth real time to find that there is none.
        if workload.len() > CHANGES_COMPARED_MAX && !rig.is_exact() {
            return Ok(None);
        }
        let Some(first) = self.end_of(rig, &workload, 0, pace)? else { return Ok(None) };
        let mut ends = vec![Rc::clone(&first)];
        let mut differences = self.varying.differences(end, &ends);
        for seed in 1..LEARNING_RUNS {
            if !differences.is_empty()
                && let Some(again) = self.end_of(rig, &workload, seed, pace)?
            {
                self.varying.learn(&first, &again);
                differences = self.varying.differences(end, &ends);
            }
        }
        if !differences.is_empty() && workload.len() > CHANGES_COMPARED_MAX {
            return Ok(None);
        }
        let courses = (!differences.is_empty()).then(|| other_courses(&workload));
        for course in courses.into_iter().flatten() {
            ends.extend(self.end_of(rig, &course, 0, pace)?);
            differences = self.varying.differences(end, &ends);
            if differences.is_empty() {
                break;
            }
        }
        Ok(Some(Fact::Compared(differences)))
    }

    /// The [`Fact::Neglected`] for `run`, if it has healthy objects beside mutated ones of their kind.
    pub fn neglected(
        &mut self,
        rig: &mut impl Rig,
        case: &Case<Step>,
        run: &Run,
        pace: Pace,
    ) -> Result<Option<Fact>, Trouble> {
        let Some(end) = run.end() else { return Ok(None) };
        let objects = |mutated: bool| -> BTreeSet<&ObjectName> {
            let changes = run.changes().filter(|change| change.mutation.is_some() == mutated);
            changes.map(|change| &change.object).collect()
        };
        let mutated = objects(true);
        let kinds: BTreeSet<&str> = mutated.iter().map(|name| name.kind.as_str()).collect();
        let mut healthy = &objects(false) - &mutated;
        healthy
            .retain(|name| kinds.contains(name.kind.as_str()) && end.has_handled(name).is_some());
        if healthy.is_empty() {
            return Ok(None);
        }
        healthy.retain(|name| end.has_handled(name) == Some(false));
        if !healthy.is_empty() {
            // Mutated objects of other kinds stay: the healthy ones may rightly depend on them.
            let kinds: BTreeSet<&str> = healthy.iter().map(|name| name.kind.as_str()).collect();
            let mut cured = workload(case, run);
            for step in &mut cured {
                if let Step::Apply { object, .. } = step
                    && kinds.contains(ObjectName::of(&object.sample).kind.as_str())
                {
                    *object = Mutant::unchanged(object.sample.as_ref().clone());
                }
            }
            let Some(cured) = self.end_of(rig, &cured, 0, pace)? else { return Ok(None) };
            healthy.retain(|name| cured.has_handled(name) == Some(true));
        }
        Ok(Some(Fact::Neglected(healthy.into_iter().cloned().collect())))
    }

    fn end_of(
        &mut self,
        rig: &mut impl Rig,
        workload: &[Step],
        seed: u64,
        pace: Pace,
    ) -> Result<Option<Rc<Snapshot>>, Trouble> {
        let text =
            serde_json::to_string(workload).map_err(|it| Trouble::new("encode a case", it))?;
        let key = (text, seed, pace);
        if let Some(end) = self.ends.get(&key) {
            return Ok(end.clone());
        }
        let run = rig.run(&Case::seeded(workload.to_vec(), seed), pace, false)?;
        let is_applied = |step: &usize| matches!(workload[*step], Step::Apply { .. });
        let applied = run.changes().map(|change| change.step).filter(is_applied).count();
        let is_whole = applied == (0..workload.len()).filter(is_applied).count();
        let end = run.end().filter(|_| is_whole).cloned().map(Rc::new);
        if self.ends.len() == CACHED_MAX {
            self.ends.clear();
        }
        self.ends.insert(key, end.clone());
        Ok(end)
    }
}

/// The changes that took place in `run`, each at rest.
fn workload(case: &Case<Step>, run: &Run) -> Vec<Step> {
    run.changes().map(|change| case.steps[change.step].clone().at(When::AtRest)).collect()
}

/// Whether a fault fired, or an object changed again before the controller came to rest.
fn is_troubled(case: &Case<Step>, run: &Run) -> bool {
    let mut seen = BTreeSet::new();
    run.facts().any(|fact| matches!(fact, Fact::Fired { .. }))
        || run.changes().any(|change| {
            !seen.insert(&change.object) && case.steps[change.step].when() != Some(&When::AtRest)
        })
}

/// What else a sound controller may make of `workload`, since it can miss any state that is later
/// replaced, and can take the objects in any order.
fn other_courses(workload: &[Step]) -> Vec<Vec<Step>> {
    let targets: Vec<_> = workload.iter().map(Step::target).collect();
    let indices = || 0..workload.len();
    let is_replaced = |index: &usize| {
        matches!(workload[*index], Step::Apply { .. })
            && targets[index + 1..].contains(&targets[*index])
    };
    let replaced: Vec<usize> = indices().filter(is_replaced).collect();
    let mut courses: Vec<Vec<usize>> = Vec::new();
    for width in (1..=replaced.len()).rev() {
        let without = |missed: &[usize]| indices().filter(|it| !missed.contains(it)).collect();
        courses.extend(replaced.windows(width).map(without));
    }
    for target in targets.iter().collect::<BTreeSet<_>>() {
        let (its, others): (Vec<_>, Vec<_>) = indices().partition(|it| targets[*it] == *target);
        courses.extend([[&its[..], &others].concat(), [others, its].concat()]);
    }
    let steps = |course: Vec<usize>| course.into_iter().map(|it| workload[it].clone()).collect();
    courses.into_iter().map(steps).collect()
}
