//! The order of work: each kind of fault, mutation and upstream response once, and then in turn.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use crashloop_core::{
    Agenda, Attempt, Case, Choices, Planned, Search, Shard, StageTally, Strategy, first_of_each,
    lock,
};
use crashloop_guidance::Refusals;
use crashloop_manifest::Mutant;
use crashloop_program::MockFault;
use crashloop_reconcile::{self as reconcile, Plan, Stage, When};

use super::batch::{Batch, Form};
use super::waiting::WaitingBatches;
use crate::manifests::redirects;
use crate::step::Step;
use crate::subject::Controller;

pub(crate) const AGING: &str = "cases of aging";
pub(crate) const FAULTS: &str = "single faults";
pub(crate) const MUTATIONS: &str = "single mutations";
/// The first batch also has so many of the likeliest mutations. A small batch is quick to shrink.
const LIKELIEST: usize = 6;
const BATCH_MAX: usize = 64;
const BURSTS: [usize; 2] = [4, 20];
/// This many consecutive random cases share a workload, and therefore its fault-free run.
const CASES_PER_WORKLOAD: u64 = 8;
/// While there are failed batches to narrow down, they get one case in this many.
const NARROWING_PERIOD: u64 = 4;

/// How long all jobs together have spent on each stage.
pub(crate) type StageTimes = Mutex<BTreeMap<&'static str, Duration>>;

/// A case on the agenda. A batch is kept whole, so that it can be halved if it fails.
enum Entry {
    Case(Case<Step>),
    Batch(Batch),
}

/// What the cases are made of, beside the plan and its stages. It is the same for all jobs.
pub(crate) struct Material<'a> {
    /// Each with the number of changes that come before its request.
    pub mock_faults: &'a [(MockFault, usize)],
    /// How many bursts are sent to a process that is still starting.
    pub starts: u32,
    /// The steps that follow the samples in each case in which they age.
    pub aging: &'a [Vec<Step>],
    pub refusals: &'a Refusals,
    pub times: &'a StageTimes,
}

pub(crate) struct Cases<'a> {
    pub(super) plan: &'a Plan,
    pub(super) mock_faults: &'a [(MockFault, usize)],
    seed: u64,
    shard: Shard,
    /// Under a budget in cases the set of cases is fixed, whichever of them fail.
    may_narrow: bool,
    agenda: Agenda<'a, Entry>,
    /// How many cases this job has taken from its share of the plan.
    planned: u64,
    last_stage: Option<&'static str>,
    /// Set if the last case was a batch.
    pub(super) last_batch: Option<Batch>,
    halves: VecDeque<Batch>,
    waiting: WaitingBatches<(Planned<Step>, Batch)>,
    is_guided: bool,
    times: &'a StageTimes,
}

impl<'a> Cases<'a> {
    /// `stages` follow from the clean run.
    pub fn new(
        plan: &'a Plan,
        stages: Vec<Stage<'a>>,
        material: &Material<'a>,
        search: &Search,
    ) -> Self {
        let Material { mock_faults, starts, aging, refusals, times } = *material;
        let mut agenda = Agenda::with_shares_from_the_start();
        let (first_round, rest) = plan.mutants();
        let is_safe = |mutant: &Mutant| !redirects(mutant);
        let first_size = BATCH_MAX.min(first_round.len() + LIKELIEST);
        let mutants = first_round.into_iter().chain(refusals.postponing(rest));
        let mut batches = batches(mutants.filter(is_safe), first_size);
        let first_round = batches.next().into_iter().flatten();
        agenda.add(MUTATIONS, first_round, batches.flatten(), 1);

        let (first_round, _) = first_of_each(0..mock_faults.len(), |at| mock_faults[*at].0.kind());
        let mut rest: Vec<_> =
            (0..mock_faults.len()).filter(|at| !first_round.contains(at)).collect();
        // A stall takes as long as many other cases.
        rest.sort_by_key(|at| mock_faults[*at].0.is_stall());
        let with_fault = |at: usize| upstream_case(plan, &mock_faults[at]);
        let rest: Vec<_> = rest.into_iter().map(with_fault).collect();
        agenda.add("upstream responses", first_round.into_iter().map(with_fault), rest, 5);

        let (first_round, rest) = plan.faults_in_rounds(search.seed);
        agenda.add(FAULTS, first_round.into_iter().map(plain), rest.into_iter().map(plain), 3);

        // The lifecycle hides what a deletion leaves behind, by creating the object again.
        let lifecycles = [plan.lifecycle().steps, plan.deletion().steps].map(plain);
        agenda.add("lifecycles", lifecycles, Vec::<Planned<_>>::new(), 1);

        for Stage { name, first_round, rest } in stages {
            agenda.add(name, first_round.into_iter().map(plain), rest.map(plain), 1);
        }

        if !aging.is_empty() {
            let samples = Step::case(plan.clean().steps).steps;
            let case =
                |steps: &Vec<Step>| vec![Entry::Case(Case::new([&samples[..], steps].concat()))];
            agenda.add(AGING, aging.iter().map(case), Vec::<Planned<_>>::new(), 1);
        }

        let at_once =
            |copies| plan.burst(copies).into_iter().map(|it| it.at(When::AtOnce)).collect();
        let cold = BURSTS.into_iter().cycle().take(starts as usize).map(at_once);
        let bursts = BURSTS.into_iter().map(|copies| plan.burst(copies)).chain(cold);
        agenda.add("bursts", Vec::<Planned<_>>::new(), bursts.map(plain), 1);
        Self {
            plan,
            mock_faults,
            seed: search.seed,
            shard: search.shard,
            may_narrow: search.cases_max.is_none(),
            agenda,
            planned: 0,
            last_stage: None,
            last_batch: None,
            halves: VecDeque::new(),
            waiting: WaitingBatches::default(),
            is_guided: search.is_guided,
            times,
        }
    }

    /// The case at `position` of the whole plan, which must be beyond any asked for before.
    pub fn case_at(&mut self, position: u64) -> Planned<Step> {
        let Some(Planned { mut case, stage, items, is_repeated }) = self.agenda.case(position)
        else {
            (self.last_stage, self.last_batch) = (None, None);
            return Planned::from(self.random(position)).in_stage("random cases");
        };
        let (case, batch) = match case.steps.remove(0) {
            Entry::Case(case) => (case, None),
            Entry::Batch(batch) => (Step::case(batch.steps(self.plan)), Some(batch)),
        };
        (self.last_stage, self.last_batch) = (stage, batch);
        Planned { case, stage, items, is_repeated }
    }

    fn random(&self, position: u64) -> Case<Step> {
        // Consecutive cases of one job should share a workload, but how many jobs there are must
        // not change a fixed set of cases.
        let stride = if self.may_narrow { self.shard.count } else { 1 };
        let mut workload = Choices::for_case(!self.seed, position / (CASES_PER_WORKLOAD * stride));
        let case = self.plan.random(&mut workload, &mut Choices::for_case(self.seed, position));
        let is_safe = |step: &reconcile::Step| !matches!(step, reconcile::Step::Apply { object, .. } if redirects(object));
        Step::case(case.steps.into_iter().filter(is_safe))
    }
}

impl Strategy<Controller> for Cases<'_> {
    fn next(&mut self, _: &Controller, index: u64, _: &mut Choices) -> Option<Planned<Step>> {
        if !self.may_narrow {
            return Some(self.case_at(index));
        }
        let is_turn_of_a_half = (index / self.shard.count).is_multiple_of(NARROWING_PERIOD);
        if index >= self.first_round()
            && is_turn_of_a_half
            && let Some(half) = self.halves.pop_front()
        {
            let case = Step::case(half.steps(self.plan));
            (self.last_stage, self.last_batch) = (None, Some(half));
            return Some(case.into());
        }
        loop {
            if let Some((planned, batch)) = self.waiting.take_due() {
                (self.last_stage, self.last_batch) = (planned.stage, Some(batch));
                return Some(planned);
            }
            let planned = self.case_at(self.shard.index + self.planned * self.shard.count);
            self.planned += 1;
            let may_wait = self.is_guided && index >= self.first_round();
            match self.last_batch.take_if(|_| may_wait) {
                Some(batch) => self.waiting.add((planned, batch)),
                None => return Some(planned),
            }
        }
    }

    fn learn(&mut self, _: &Controller, attempt: &Attempt) {
        self.waiting.count(self.last_batch.is_some(), attempt.took);
        if let Some(stage) = self.last_stage {
            *lock(self.times).entry(stage).or_default() += attempt.took;
        }
        if let Some(batch) = &self.last_batch
            && self.may_narrow
            // A missing rule is waived, so it hides nothing.
            && attempt.violations().any(|(check, _)| check != crate::rbac::INFO.name)
        {
            self.halves.extend(batch.halves());
        }
    }

    fn first_round(&self) -> u64 {
        self.agenda.first_round()
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        self.agenda.sizes(time_max)
    }
}

fn plain(steps: Vec<reconcile::Step>) -> Planned<Entry> {
    vec![Entry::Case(Step::case(steps))].into()
}

/// Ever larger batches, each in its three forms. Its mutations are counted with the first.
fn batches(
    mut mutants: impl Iterator<Item = Mutant>,
    mut size: usize,
) -> impl Iterator<Item = [Planned<Entry>; 3]> {
    std::iter::from_fn(move || {
        let mutants: Vec<Mutant> = mutants.by_ref().take(size).collect();
        if mutants.is_empty() {
            return None;
        }
        size = BATCH_MAX.min(size * 3);
        let forms = [(Form::Early, mutants.len() as u64), (Form::Late, 0), (Form::Edited, 0)];
        Some(forms.map(|(form, items)| {
            let batch = Entry::Batch(Batch { mutants: mutants.clone(), form });
            Planned { items, ..vec![batch].into() }
        }))
    })
}

/// The lifecycle, as far as the request that the fault changes.
fn upstream_case(plan: &Plan, (fault, changes): &(MockFault, usize)) -> Planned<Entry> {
    let length = plan.clean().steps.len().max(*changes);
    let mut case = Step::case(plan.lifecycle().steps.into_iter().take(length));
    case.steps.insert(0, Step::Upstream(fault.clone().into()));
    vec![Entry::Case(case)].into()
}
