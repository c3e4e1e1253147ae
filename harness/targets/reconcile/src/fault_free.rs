//! Runs with no faults, against which a run with faults is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crashloop_core::{Case, Trouble};

use crate::fields::Masks;
use crate::recovery::Expectation;
use crate::{
    CaseRunner, Difference, Fact, Intent, NondeterministicFields, Run, Snapshot, Step, Wait, When,
};

const CACHED_MAX: usize = 2000;
/// Further runs of a workload, before a difference is blamed on the fault.
const RERUNS_MIN: u64 = 2;
/// The most reruns, while it is still unclear whether a field is nondeterministic.
const RERUNS_MAX: u64 = 6;
/// A longer workload has too many other orders to try, so a difference in it proves nothing.
const CHANGES_COMPARED_MAX: usize = 16;

/// A workload, a seed and a length of wait.
type Key = (String, u64, Wait);

/// How an end state differs from those of some other runs.
type Differ<'a> = &'a dyn Fn(&Masks, &[Rc<Snapshot>]) -> Vec<Difference>;

pub(super) struct FaultFreeRuns {
    ends: BTreeMap<Key, Option<Rc<Snapshot>>>,
    pub nondeterministic: NondeterministicFields,
    /// Whether `no-stuck-finalizer` is skipped.
    pub allows_stuck: bool,
}

impl FaultFreeRuns {
    pub fn new(nondeterministic: NondeterministicFields, allows_stuck: bool) -> Self {
        Self { ends: BTreeMap::new(), nondeterministic, allows_stuck }
    }

    pub fn remember(&mut self, case: &Case<Step>, run: &Run) -> Result<(), Trouble> {
        if let Some(end) = run.end(self.allows_stuck) {
            self.ends
                .insert(key(&workload(case, run), 0, Wait::Short)?, Some(Rc::new(end.clone())));
        }
        Ok(())
    }

    /// The [`Fact::Compared`] for `run`, if it met with a fault and can be compared.
    pub fn compare(
        &mut self,
        runner: &mut impl CaseRunner,
        case: &Case<Step>,
        run: &Run,
        wait: Wait,
    ) -> Result<Option<Fact>, Trouble> {
        let Some(end) = run.end(self.allows_stuck) else { return Ok(None) };
        let workload = workload(case, run);
        // A difference in a long workload would prove nothing, so it is not worth real time.
        let is_long = workload.len() > CHANGES_COMPARED_MAX;
        if !is_troubled(case, run) || is_long && !runner.is_exact() {
            return Ok(None);
        }
        let Some(expectation) = Expectation::of(case, run) else { return Ok(None) };
        let differ =
            |masks: &Masks, ends: &[Rc<Snapshot>]| expectation.differences(masks, end, ends);
        let mut ends = self.references(runner, &workload, wait, &differ)?;
        if ends.is_empty() {
            return Ok(None);
        }
        let mut differences = self.differences(&differ, &ends);
        if differences.is_empty() {
            return Ok(Some(Fact::Compared(differences)));
        }
        if is_long {
            return Ok(None);
        }
        for other in other_orders(&workload) {
            ends.extend(self.end_of(runner, &other, 0, wait)?);
            differences = self.differences(&differ, &ends);
            if differences.is_empty() {
                break;
            }
        }
        Ok(Some(Fact::Compared(differences)))
    }

    /// The end states of `workload`: one, or several if `differ` finds anything against that. There
    /// are none if it does not settle.
    pub fn references(
        &mut self,
        runner: &mut impl CaseRunner,
        workload: &[Step],
        wait: Wait,
        differ: Differ,
    ) -> Result<Vec<Rc<Snapshot>>, Trouble> {
        let Some(first) = self.end_of(runner, workload, 0, wait)? else { return Ok(Vec::new()) };
        let ends = vec![first];
        if self.differences(differ, &ends).is_empty() {
            return Ok(ends);
        }
        if !runner.is_exact() {
            return self.rerun_settled(runner, workload, differ, &ends[0], wait);
        }
        Ok(vec![self.rerun_exactly(runner, workload, differ, &ends[0], wait)?])
    }

    fn differences(&self, differ: Differ, ends: &[Rc<Snapshot>]) -> Vec<Difference> {
        differ(&self.nondeterministic.confirmed(), ends)
    }

    /// In virtual time a run has certainly settled, so one difference proves that a field is
    /// nondeterministic. Returns the end state to compare with.
    fn rerun_exactly(
        &mut self,
        runner: &mut impl CaseRunner,
        workload: &[Step],
        differ: Differ,
        first: &Rc<Snapshot>,
        wait: Wait,
    ) -> Result<Rc<Snapshot>, Trouble> {
        let mut reference = first.clone();
        for seed in 1..=RERUNS_MIN {
            if self.differences(differ, std::slice::from_ref(&reference)).is_empty() {
                break;
            }
            let Some(again) = self.end_of(runner, workload, seed, wait)? else { continue };
            let mut pair = vec![reference, again];
            leave_out_undone_deletions(workload, &mut pair);
            if let [one, other] = &pair[..] {
                self.nondeterministic.learn(&[one, other], 1);
            }
            reference = pair.remove(0);
        }
        Ok(reference)
    }

    /// The end states of runs that have certainly settled. They replace `first`.
    fn rerun_settled(
        &mut self,
        runner: &mut impl CaseRunner,
        workload: &[Step],
        differ: Differ,
        first: &Rc<Snapshot>,
        wait: Wait,
    ) -> Result<Vec<Rc<Snapshot>>, Trouble> {
        let mut ends: Vec<Rc<Snapshot>> = Vec::new();
        // The first run is at the front of these, for as long as it counts.
        let mut comparable = vec![first.clone()];
        for seed in 1..=RERUNS_MAX {
            let Some(again) = self.end_of(runner, workload, seed, wait)? else { break };
            comparable.push(again.clone());
            leave_out_undone_deletions(workload, &mut comparable);
            if !comparable.iter().any(|it| Rc::ptr_eq(it, &again)) {
                continue;
            }
            ends = comparable.clone();
            if Rc::ptr_eq(&ends[0], first) {
                // It may have ended too soon, so it can make a field suspect, but cannot confirm
                // that the field is nondeterministic.
                self.nondeterministic.learn(&[&ends.remove(0), &again], usize::MAX);
            }
            let all: Vec<&Snapshot> = ends.iter().map(Rc::as_ref).collect();
            let do_they_disagree = self.nondeterministic.learn(&all, 2);
            let differences = self.differences(differ, &ends);
            let may_be_chance =
                differ(&self.nondeterministic.with_suspected(), &ends) != differences;
            let needs_more = !differences.is_empty() && (seed < RERUNS_MIN || may_be_chance);
            if !do_they_disagree && !needs_more {
                break;
            }
        }
        Ok(ends)
    }

    /// The end state of `workload`, if all of it was applied and the controller settled.
    pub fn end_of(
        &mut self,
        runner: &mut impl CaseRunner,
        workload: &[Step],
        seed: u64,
        wait: Wait,
    ) -> Result<Option<Rc<Snapshot>>, Trouble> {
        let key = key(workload, seed, wait)?;
        if let Some(end) = self.ends.get(&key) {
            return Ok(end.clone());
        }
        let case = Case::seeded(workload.to_vec(), seed);
        let run = match seed {
            0 => runner.run(&case, wait, false)?,
            _ => runner.run_settled(&case, wait)?,
        };
        let is_applied = |step: &usize| matches!(workload[*step], Step::Apply { .. });
        let applied = run.changes().map(|change| change.step).filter(is_applied).count();
        let is_whole = applied == (0..workload.len()).filter(is_applied).count();
        let end = if is_whole { run.end(self.allows_stuck).cloned().map(Rc::new) } else { None };
        if let (Some(end), Wait::Long) = (&end, wait) {
            self.nondeterministic.add_moving(end);
        }
        if self.ends.len() == CACHED_MAX {
            self.ends.clear();
        }
        self.ends.insert(key, end.clone());
        Ok(end)
    }
}

fn key(workload: &[Step], seed: u64, wait: Wait) -> Result<Key, Trouble> {
    let text = serde_json::to_string(workload).map_err(|it| Trouble::new("encode a case", it))?;
    Ok((text, seed, wait))
}

/// If a deleted object comes back in some runs only, that is a race of its own. To learn from those
/// runs would mask the names, and with them the fields, of the object and all its children.
fn leave_out_undone_deletions(workload: &[Step], ends: &mut Vec<Rc<Snapshot>>) {
    if !ends.iter().all(|end| undoes_a_deletion(workload, end)) {
        ends.retain(|end| !undoes_a_deletion(workload, end));
    }
}

/// Whether the controller has created again an object that the user deleted for good.
fn undoes_a_deletion(workload: &[Step], end: &Snapshot) -> bool {
    workload.iter().enumerate().any(|(index, step)| {
        let Step::Delete { object, .. } = step else { return false };
        let is_last = workload[index + 1..].iter().all(|later| later.target() != step.target());
        is_last && end.objects.values().any(|it| !it.is_terminating && it.name() == *object)
    })
}

/// The changes that took place in `run`, each rescheduled for when the controller is idle.
pub(super) fn workload(case: &Case<Step>, run: &Run) -> Vec<Step> {
    run.changes().map(|change| case.steps[change.step].clone().at(When::AtRest)).collect()
}

/// Whether a fault fired, or an object changed again before the controller was idle.
fn is_troubled(case: &Case<Step>, run: &Run) -> bool {
    let mut seen = BTreeSet::new();
    run.has_met_fault()
        || run.changes().any(|change| {
            !seen.insert(&change.object) && case.steps[change.step].when() != Some(&When::AtRest)
        })
}

/// Other ways in which a correct controller may see `workload`: it can miss any state that is later
/// replaced, and can reconcile the objects in any order.
fn other_orders(workload: &[Step]) -> Vec<Vec<Step>> {
    let targets: Vec<_> = workload.iter().map(Step::target).collect();
    let indices = || 0..workload.len();
    let is_replaced = |index: &usize| {
        matches!(workload[*index], Step::Apply { .. })
            && targets[index + 1..].contains(&targets[*index])
    };
    let replaced: Vec<usize> = indices().filter(is_replaced).collect();
    let mut orders: Vec<Vec<usize>> = Vec::new();
    for width in (1..=replaced.len()).rev() {
        let without = |missed: &[usize]| indices().filter(|it| !missed.contains(it)).collect();
        orders.extend(replaced.windows(width).map(without));
    }
    for target in targets.iter().collect::<BTreeSet<_>>() {
        let (its, others): (Vec<_>, Vec<_>) = indices().partition(|it| targets[*it] == *target);
        orders.extend([[&its[..], &others].concat(), [others, its].concat()]);
    }
    // An edit whose earlier state is missed creates the object.
    let step = |index: usize| workload[index].clone().with_intent(Intent::Apply);
    let steps = |order: Vec<usize>| order.into_iter().map(step).collect();
    orders.into_iter().map(steps).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crashloop_core::{Event, Happening};

    use super::*;
    use crate::snapshot::Remaining;
    use crate::{Action, Changed, ObjectName};

    /// Counts its runs, each of which has no faults.
    struct Counter(usize);

    impl CaseRunner for Counter {
        fn run(&mut self, _: &Case<Step>, _: Wait, _: bool) -> Result<Run, Trouble> {
            self.0 += 1;
            Ok(deletion(None))
        }

        fn is_exact(&self) -> bool {
            false
        }
    }

    fn lobby() -> ObjectName {
        let [api_version, kind, namespace, name] =
            ["a/v1", "Board", "default", "lobby"].map(String::from);
        ObjectName { api_version, kind, namespace, name }
    }

    fn deletion(fault: Option<Fact>) -> Run {
        deletion_ending_in(Snapshot::default(), fault)
    }

    fn deletion_ending_in(end: Snapshot, fault: Option<Fact>) -> Run {
        let (action, object) = (Action::Delete, lobby());
        let change = Changed { step: 0, action, object, mutation: None, refusal: None };
        let end = Fact::Settled(end);
        let facts = [Some(Fact::Changed(change)), fault, Some(end)].into_iter().flatten();
        let event =
            |fact| Event { at: Duration::ZERO, lane: String::new(), what: Happening::Fact(fact) };
        Run { events: facts.map(event).collect(), doubts: Vec::new() }
    }

    #[test]
    fn a_remembered_run_is_not_made_again_unless_the_wait_is_long() {
        let case = Case::new(vec![Step::delete(lobby())]);
        let fault = Fact::Fired { step: 0, sort: "a fault".into(), words: "a fault".into() };
        let faulted = deletion(Some(fault));
        let mut runs = FaultFreeRuns::new(NondeterministicFields::default(), false);
        runs.remember(&case, &deletion(None)).unwrap();
        let mut runner = Counter(0);
        for (wait, runs_made) in [(Wait::Short, 0), (Wait::Long, 1)] {
            let compared = runs.compare(&mut runner, &case, &faulted, wait).unwrap();
            assert_eq!((compared, runner.0), (Some(Fact::Compared(Vec::new())), runs_made));
        }
    }

    /// Creates the deleted object again, in the runs with these seeds.
    struct Restorer {
        seeds: &'static [u64],
        is_exact: bool,
    }

    impl CaseRunner for Restorer {
        fn run(&mut self, case: &Case<Step>, _: Wait, _: bool) -> Result<Run, Trouble> {
            Ok(deletion_ending_in(
                end_state(self.seeds.contains(&case.schedule.seed.unwrap())),
                None,
            ))
        }

        fn is_exact(&self) -> bool {
            self.is_exact
        }
    }

    fn end_state(is_back: bool) -> Snapshot {
        let fields =
            [("apiVersion", "a/v1"), ("metadata.namespace", "default"), ("metadata.name", "lobby")];
        let fields = fields.map(|(path, value)| (path.to_owned(), value.to_owned())).into();
        let board = Remaining { kind: "Board".into(), fields, ..Remaining::default() };
        let objects = is_back.then(|| (lobby().to_string(), board)).into_iter().collect();
        Snapshot { objects, ..Snapshot::default() }
    }

    /// How often a run with a fault differs, in which the object is back or not. No mask may result.
    fn differences(seeds: &'static [u64], is_exact: bool, is_back: bool) -> usize {
        let case = Case::new(vec![Step::delete(lobby())]);
        let fault = Fact::Fired { step: 0, sort: "a fault".into(), words: "a fault".into() };
        let faulted = deletion_ending_in(end_state(is_back), Some(fault));
        let mut runs = FaultFreeRuns::new(NondeterministicFields::default(), false);
        let mut runner = Restorer { seeds, is_exact };
        let compared = runs.compare(&mut runner, &case, &faulted, Wait::Short).unwrap();
        assert_eq!(runs.nondeterministic.with_suspected(), Masks::new());
        let Some(Fact::Compared(differences)) = compared else { panic!("{compared:?}") };
        differences.len()
    }

    #[test]
    fn a_deleted_object_that_comes_back_in_some_runs_masks_nothing() {
        for is_exact in [false, true] {
            assert_eq!(differences(&[1, 3], is_exact, true), 1);
            assert_eq!(differences(&[0, 1], is_exact, false), 0);
        }
    }

    #[test]
    fn a_deleted_object_that_comes_back_in_every_run_is_expected_back() {
        for is_exact in [false, true] {
            assert_eq!(differences(&[0, 1, 2, 3, 4, 5, 6], is_exact, true), 0);
            assert_eq!(differences(&[0, 1, 2, 3, 4, 5, 6], is_exact, false), 1);
        }
    }
}
