//! Which case comes when: plain requests, then one case of each other kind, then the rest of each
//! stage in turn, with random cases among them.

use super::admission::{self, SmokeRequest};
use super::conversion;
use crate::checks::Scope;
use crate::manifests::{Manifests, Sample};
use crate::step::{Admission, Step};
use crashloop_core::{Agenda, Choices, Planned, StageTally, first_of_each, in_turn};
use crashloop_program::MockFault;
use std::collections::BTreeSet;
use std::time::Duration;

const PLAIN: &str = "plain requests";
const RANDOM: &str = "random cases";
/// Primes, so that no job or shard gets all the cases of one kind.
const BURST_PERIOD: u64 = 127;
const RANDOM_PERIOD: u64 = 5;
const BURST_STEPS_MAX: usize = 3;
/// Unusual requests are few and often find bugs, so they get this many cases in each turn.
const UNUSUAL_SHARE: usize = 16;

type Sweep<'a> = Box<dyn Iterator<Item = Step> + 'a>;

/// The cases that are not cold starts. Which is at a position depends on the seed alone.
pub(crate) struct Plan<'a> {
    manifests: &'a Manifests,
    admitted: Vec<&'a Sample>,
    converted: Vec<&'a Sample>,
    mock_faults: Vec<MockFault>,
    /// They come before the agenda, so that even a few cases reach every path.
    plain: Vec<Step>,
    agenda: Agenda<'a, Step>,
    /// Counted from the end of the first round: the position after the last that was asked for, and
    /// how many of the cases before it were the agenda's.
    passed: u64,
    listed: u64,
    scope: Scope,
}

/// One plain step for each path.
pub(crate) fn smoke_steps(manifests: &Manifests) -> Vec<Step> {
    let requests = admission::smoke_requests(manifests).into_iter();
    let mut steps: Vec<Step> = requests.map(|smoke| Step::Admit(smoke.request)).collect();
    for converter in &manifests.converters {
        let own = manifests.samples.iter().filter(|it| converter.converts(&it.kind));
        steps.extend(own.flat_map(|sample| conversion::plain(manifests, sample)).next());
    }
    steps
}

impl<'a> Plan<'a> {
    /// The paths in `left_out` are not the program's, and the kinds in `unconverted` have no
    /// conversion webhook.
    pub fn new(
        manifests: &'a Manifests,
        left_out: &BTreeSet<String>,
        unconverted: &BTreeSet<String>,
        mut mock_faults: Vec<MockFault>,
    ) -> Self {
        let admitted: Vec<_> = manifests.samples.iter().filter(|it| !it.forms.is_empty()).collect();
        let converted = manifests.samples.iter().filter(|sample| {
            let Some(converter) = manifests.converter_of(&sample.kind) else { return false };
            let is_served = converter.is_guessed || !left_out.contains(&converter.endpoint.path);
            is_served && sample.valid.is_some() && !unconverted.contains(&sample.kind.kind)
        });
        let converted: Vec<_> = converted.collect();
        // A webhook that waits for a stalled upstream only runs into the API server's time-out.
        mock_faults.retain(|fault| !fault.is_stall());
        let mut smoke = admission::smoke_requests(manifests);
        smoke.retain(|it| !left_out.contains(&it.hook.endpoint.path));

        let dry_run = smoke.iter().find_map(SmokeRequest::as_dry_run);
        let newer_field = smoke.iter().find_map(SmokeRequest::with_newer_field);
        let scope = Scope {
            has_admission: !smoke.is_empty(),
            has_mutation: smoke.iter().any(|it| it.hook.mutating),
            has_newer_field: newer_field.is_some(),
            has_dry_run: dry_run.is_some(),
            has_conversion: !converted.is_empty(),
            ..Scope::default()
        };
        let smoke: Vec<Step> = smoke.into_iter().map(|it| Step::Admit(it.request)).collect();
        let conversions = || converted.iter().flat_map(|it| conversion::plain(manifests, it));
        let requests = admitted.iter().flat_map(|it| admission::plain(it));
        let plain = distinct(smoke.iter().cloned().chain(requests).chain(conversions()));
        let smoke = distinct(smoke.into_iter().chain(conversions().next()));

        let mut plan = Self {
            manifests,
            admitted,
            converted,
            mock_faults,
            plain,
            agenda: Agenda::default(),
            passed: 0,
            listed: 0,
            scope,
        };
        plan.add_unusual_requests(dry_run.into_iter().chain(newer_field));
        plan.add_bursts(&smoke);
        plan.add_single_changes();
        plan.add_conversion_changes();
        plan.add_upstream_faults(smoke);
        plan
    }

    /// Each is tried once, by itself. Add them before the first case.
    pub fn add_kubelet_steps(&mut self, steps: Vec<Step>) {
        for step in steps {
            let is_rotation = matches!(step, Step::Rotate);
            self.scope.has_sigterm |= !is_rotation;
            self.scope.has_rotation |= is_rotation;
            let stage = if is_rotation { "certificate renewals" } else { "shutdowns" };
            let mut case = Planned::from(vec![step]);
            // Only a long wait means anything there, and its confirmation has had that.
            case.is_repeated = is_rotation;
            self.agenda.add(stage, [case], None::<Vec<Step>>, 1);
        }
    }

    /// What its first round gives the checks to judge.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Each request and conversion of a sample as it is.
    pub fn plain(&self) -> &[Step] {
        &self.plain
    }

    pub fn mock_faults(&self) -> &[MockFault] {
        &self.mock_faults
    }

    /// How many cases it takes to try each kind once.
    pub fn first_round(&self) -> u64 {
        self.plain.len() as u64 + self.agenda.first_round()
    }

    /// Positions must rise from one call to the next. Those passed over are another job's.
    pub fn case(&mut self, position: u64, choices: &mut Choices) -> Option<Planned<Step>> {
        if let Some(step) = self.plain.get(position as usize) {
            return Some(Planned::from(vec![step.clone()]).in_stage(PLAIN));
        }
        let Some(later) = position.checked_sub(self.first_round()) else {
            return self.agenda.case(position - self.plain.len() as u64);
        };
        let is_burst = |position: u64| position % BURST_PERIOD == RANDOM_PERIOD;
        let is_listed =
            |position: u64| !is_burst(position) && !(position + 1).is_multiple_of(RANDOM_PERIOD);
        self.listed += (self.passed..=later).filter(|it| is_listed(*it)).count() as u64;
        self.passed = later + 1;
        if is_listed(later)
            && let Some(listed) = self.agenda.case(self.agenda.first_round() + self.listed - 1)
        {
            return Some(listed);
        }

        let mut steps = Vec::new();
        if is_burst(later) {
            steps.extend((0..BURST_STEPS_MAX).filter_map(|_| self.random_step(choices)));
            steps.push(Step::AtOnce);
        } else {
            if let Some(fault) = choices.pick(&self.mock_faults)
                && choices.one_in(4)
            {
                steps.push(Step::Upstream(fault.clone()));
            }
            steps.push(self.random_step(choices)?);
        }
        Some(Planned::from(steps).in_stage(RANDOM))
    }

    /// The size of each stage. No case can be asked for afterwards.
    pub fn sizes(&mut self, time_max: Duration) -> Vec<StageTally> {
        let mut sizes = vec![StageTally::of(PLAIN, self.plain.len() as u64)];
        sizes.extend(self.agenda.sizes(time_max));
        sizes
    }

    /// `sure_to_arrive` are known to reach a webhook. They come first, so that the first round
    /// exercises the checks that need them.
    fn add_unusual_requests(&mut self, sure_to_arrive: impl Iterator<Item = Admission>) {
        let requests = self.admitted.iter().flat_map(|it| admission::unusual(self.manifests, it));
        let conversions = conversion::unusual(self.manifests, &self.converted);
        let steps = distinct(sure_to_arrive.map(Step::Admit).chain(requests).chain(conversions));
        let (first, rest) = first_of_each(steps, unusual_kind);
        self.agenda.add("unusual requests", alone(first), alone(rest), UNUSUAL_SHARE);
    }

    fn add_bursts(&mut self, smoke: &[Step]) {
        let bursts = smoke.iter().map(|step| vec![step.clone(), Step::AtOnce]);
        let (first, rest) = first_of_each(bursts, |steps| matches!(steps[0], Step::Convert(_)));
        self.agenda.add("bursts of concurrent requests", first, rest, 1);
    }

    fn add_single_changes(&mut self) {
        let Some(sample) = self.admitted.first() else { return };
        let first = admission::first_changes(sample);
        let mut sweeps: Vec<Sweep> = Vec::new();
        for (index, sample) in self.admitted.iter().copied().enumerate() {
            let tried = if index == 0 { first.clone() } else { Vec::new() };
            let is_new = move |step: &Step| !tried.iter().any(|it| is_same_change(it, step));
            sweeps.push(Box::new(admission::valid_changes(sample).filter(is_new.clone())));
            sweeps.push(Box::new(admission::invalid_changes(sample).filter(is_new)));
        }
        let share = sweeps.len();
        self.agenda.add(
            "requests with a single change",
            alone(first),
            alone(in_turn(sweeps)),
            share,
        );
    }

    fn add_conversion_changes(&mut self) {
        let mut first = Vec::new();
        let mut sweeps = Vec::new();
        for sample in self.converted.iter().copied() {
            let mut own = conversion::sweeps(self.manifests, sample);
            if sweeps.is_empty() {
                first.extend(own.iter_mut().filter_map(Iterator::next));
            }
            sweeps.extend(own);
        }
        let share = sweeps.len();
        self.agenda.add(
            "conversions with a single change",
            alone(first),
            alone(in_turn(sweeps)),
            share,
        );
    }

    fn add_upstream_faults(&mut self, smoke: Vec<Step>) {
        let (first, rest) = first_of_each(self.mock_faults.clone(), MockFault::kind);
        let case = move |fault| [vec![Step::Upstream(fault)], smoke.clone()].concat();
        let first = first.into_iter().map(case.clone());
        self.agenda.add("upstream faults", first, rest.into_iter().map(case), 2);
    }

    fn random_step(&self, choices: &mut Choices) -> Option<Step> {
        let pick = choices.below(self.admitted.len() + self.converted.len());
        match self.admitted.get(pick) {
            Some(sample) => admission::random(self.manifests, sample, choices),
            None => conversion::random(self.manifests, &self.converted, choices),
        }
    }
}

/// Equal for steps that are unusual in the same way, whatever their sample.
fn unusual_kind(step: &Step) -> (String, Option<&'static str>, bool) {
    match step {
        Step::Admit(Admission { operation, subresource, options, .. }) => {
            (format!("{operation} {subresource}"), options.first().map(|it| it.kind()), false)
        }
        Step::Convert(conversion) => {
            let is_batch = conversion.objects.len() > 1;
            (String::new(), conversion.options.first().map(|it| it.kind()), is_batch)
        }
        _ => (String::new(), None, false),
    }
}

/// Whether two requests for one sample are the same.
fn is_same_change(one: &Step, other: &Step) -> bool {
    let (Step::Admit(one), Step::Admit(other)) = (one, other) else { return false };
    (one.operation, &one.subresource, one.side) == (other.operation, &other.subresource, other.side)
        && one.object.mutant.edits == other.object.mutant.edits
}

fn distinct(steps: impl Iterator<Item = Step>) -> Vec<Step> {
    let mut seen = BTreeSet::new();
    steps.filter(|step| seen.insert(serde_json::to_string(step).unwrap_or_default())).collect()
}

/// Each step as a case of its own.
fn alone(steps: impl IntoIterator<Item = Step>) -> impl Iterator<Item = Vec<Step>> {
    steps.into_iter().map(|step| vec![step])
}
