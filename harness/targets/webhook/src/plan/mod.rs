//! Which case comes when: plain requests, then each single change, among random ones.

mod admission;
mod conversion;

use crate::manifests::{Manifests, Sample};
use crate::step::Step;
use crashloop_core::{Case, Choices};
use crashloop_program::MockFault;
use std::collections::{BTreeSet, VecDeque};

/// Primes, so that no job or shard gets all the cases of one sort.
const BURST_PERIOD: u64 = 127;
const RANDOM_PERIOD: u64 = 5;
const BURST_STEPS_MAX: usize = 3;

type Stream<'a> = Box<dyn Iterator<Item = Vec<Step>> + 'a>;

pub(crate) struct Plan<'a> {
    manifests: &'a Manifests,
    admitted: Vec<&'a Sample>,
    converted: Vec<&'a Sample>,
    mock_faults: Vec<MockFault>,
    opening: Vec<Vec<Step>>,
    /// They take turns.
    sweeps: VecDeque<Stream<'a>>,
    /// The case after the last that was asked for.
    next: u64,
}

/// One plain step for each path.
pub(crate) fn greetings(manifests: &Manifests) -> Vec<Step> {
    let mut steps = admission::greetings(manifests);
    for converter in &manifests.converters {
        let own = manifests.samples.iter().filter(|it| converter.converts(&it.kind));
        steps.extend(own.flat_map(|sample| conversion::plain(manifests, sample)).next());
    }
    steps
}

impl<'a> Plan<'a> {
    /// The kinds named in `unconverted` are not converted.
    pub fn new(
        manifests: &'a Manifests,
        unconverted: &BTreeSet<String>,
        mock_faults: Vec<MockFault>,
    ) -> Self {
        let admitted: Vec<_> = manifests.samples.iter().filter(|it| !it.forms.is_empty()).collect();
        let converted = manifests.samples.iter().filter(|it| {
            let is_converted = manifests.converter_of(&it.kind).is_some();
            is_converted && it.valid.is_some() && !unconverted.contains(&it.kind.kind)
        });
        let converted: Vec<_> = converted.collect();
        // A webhook that waits for a stalled upstream only takes the API server's time-out.
        let mock_faults: Vec<MockFault> =
            mock_faults.into_iter().filter(|it| !it.is_stall()).collect();

        let greetings = admission::greetings(manifests);
        let plain = admitted.iter().flat_map(|it| admission::plain(it));
        let plain = plain.chain(converted.iter().flat_map(|it| conversion::plain(manifests, it)));
        let unusual = admitted.iter().flat_map(|it| admission::unusual(manifests, it));
        let unusual = unusual.chain(conversion::unusual(manifests, &converted));
        let alone = greetings.iter().cloned().chain(plain).chain(unusual).map(|step| vec![step]);
        let loaded = greetings.iter().map(|step| vec![step.clone(), Step::AtOnce]);
        let opening = alone.chain(loaded).collect();

        let alone =
            |steps: Box<dyn Iterator<Item = Step> + 'a>| Box::new(steps.map(|it| vec![it])) as _;
        let mut sweeps: VecDeque<Stream> = VecDeque::new();
        sweeps.extend(admitted.iter().flat_map(|it| admission::sweeps(it)).map(alone));
        sweeps.extend(converted.iter().flat_map(|it| conversion::sweeps(manifests, it)).map(alone));
        let twisted =
            move |mock_fault| [vec![Step::Upstream(mock_fault)], greetings.clone()].concat();
        sweeps.push_back(Box::new(mock_faults.clone().into_iter().map(twisted)));
        Self { manifests, admitted, converted, mock_faults, opening, sweeps, next: 0 }
    }

    /// Indices must rise from one call to the next. Those passed over are another job's.
    pub fn case(&mut self, index: u64, choices: &mut Choices) -> Option<Case<Step>> {
        let Some(index) = index.checked_sub(self.opening.len() as u64) else {
            return Some(Case::new(self.opening[index as usize].clone()));
        };
        let is_burst = |index: u64| index % BURST_PERIOD == RANDOM_PERIOD;
        let is_swept = |index: u64| !is_burst(index) && !(index + 1).is_multiple_of(RANDOM_PERIOD);
        let mut swept = None;
        for passed in std::mem::replace(&mut self.next, index + 1)..=index {
            swept = if is_swept(passed) { self.sweep() } else { None };
        }
        let steps = match swept {
            Some(steps) => steps,
            None if is_burst(index) => {
                let steps = (0..BURST_STEPS_MAX).filter_map(|_| self.random(choices));
                steps.chain([Step::AtOnce]).collect()
            }
            None => {
                let mock_fault =
                    choices.pick(&self.mock_faults).filter(|_| choices.one_in(4)).cloned();
                mock_fault.map(Step::Upstream).into_iter().chain([self.random(choices)?]).collect()
            }
        };
        Some(Case::new(steps))
    }

    /// Whether every single change has been tried.
    pub fn has_swept(&self) -> bool {
        self.sweeps.is_empty()
    }

    fn sweep(&mut self) -> Option<Vec<Step>> {
        loop {
            let mut stream = self.sweeps.pop_front()?;
            if let Some(steps) = stream.next() {
                self.sweeps.push_back(stream);
                return Some(steps);
            }
        }
    }

    fn random(&self, choices: &mut Choices) -> Option<Step> {
        let pick = choices.below(self.admitted.len() + self.converted.len());
        match self.admitted.get(pick) {
            Some(sample) => admission::random(self.manifests, sample, choices),
            None => conversion::random(self.manifests, &self.converted, choices),
        }
    }
}
