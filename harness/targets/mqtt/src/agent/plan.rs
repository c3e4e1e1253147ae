//! The cases for an agent: each single fault and mutation first, and then mixes of them.

use super::mutations::Mutations;
use super::profile::Profile;
use super::{Input, Step};
use crashloop_core::Choices;
use crashloop_program::MockFault;

/// So many messages are tried before the first fault.
const MESSAGES_FIRST: usize = 3;
/// The clean case, those messages and the first reset, which puts the last check to the test.
pub(super) const CASES_MIN: u64 = MESSAGES_FIRST as u64 + 2;
const FAULTS_FOREMOST: usize = 7;
/// Among the foremost faults, and after them. A reset costs a second, and a message milliseconds.
const MESSAGES_PER_FAULT: [usize; 2] = [12, 40];
const BURST: u16 = 50;
/// Enough for the way there and back of a message and its answer at QoS 2.
const BOUNDARIES: u32 = 8;
/// CONNECT, CONNACK, SUBSCRIBE and SUBACK.
const HANDSHAKE_PACKETS: u32 = 4;

type Steps = Vec<Step>;

pub(super) struct Plan {
    /// Every good message, in every mode.
    good: Vec<Input>,
    /// The one that faults are tried with.
    usual: Option<Input>,
    mutations: Vec<Mutations>,
    mock_faults: Vec<MockFault>,
    starts: u32,
    /// Long enough for one of the agent's own messages.
    period_ms: u32,
}

impl Plan {
    pub fn new(profile: &Profile, mock_faults: Vec<MockFault>, starts: u32) -> Self {
        let good: Vec<Input> = profile.forms.iter().map(|form| form.input()).collect();
        let usual = profile.probes.first().map(|probe| &probe.input).or(good.first()).cloned();
        let mutations = profile.forms_to_mutate().map(|it| Mutations::of(it.clone(), profile.v5));
        let period_ms = profile.period.map_or(0, |period| period.as_millis() as u32);
        Self { usual, mutations: mutations.collect(), good, mock_faults, starts, period_ms }
    }

    /// The cases that do not depend on the seed.
    pub fn sweep(&self) -> impl Iterator<Item = Steps> {
        let mutations = in_turns(self.mutations.iter().map(Mutations::sweep).collect());
        let mock_faults = self.mock_faults.iter().map(|mock_fault| {
            let poll = (self.period_ms > 0).then_some(Step::Listen { ms: self.period_ms });
            [Step::Upstream(mock_fault.clone().into()), self.traffic(1)]
                .into_iter()
                .chain(poll)
                .collect()
        });
        let good = self.good.iter().map(|input| vec![send(input, 1)]);
        let mut messages = good.chain(in_turns::<Box<dyn Iterator<Item = Steps>>>(vec![
            Box::new(mutations.map(|input| vec![send(&input, 1)])),
            Box::new(mock_faults),
        ]));
        let (mut faults, mut faults_tried, mut gap) = (self.faults_and_starts(), 0, MESSAGES_FIRST);
        std::iter::from_fn(move || {
            if gap > 0 {
                gap -= 1;
                return messages.next().or_else(|| faults.next());
            }
            faults_tried += 1;
            gap = MESSAGES_PER_FAULT[usize::from(faults_tried >= FAULTS_FOREMOST)];
            faults.next().or_else(|| messages.next())
        })
    }

    /// A cold start comes after every second fault.
    fn faults_and_starts(&self) -> impl Iterator<Item = Steps> {
        let start = vec![vec![Step::ColdStart, self.cold_traffic()]];
        let pairs: Vec<_> = self.faults().chunks(2).map(<[_]>::to_vec).collect();
        in_turns(vec![pairs.into_iter(), vec![start; self.starts as usize].into_iter()]).flatten()
    }

    /// Those that find the most come first.
    fn faults(&self) -> Vec<Steps> {
        let reset = |after_packets, sessions_lost| Step::Reset { after_packets, sessions_lost };
        let mut cases = vec![
            vec![reset(0, true)],
            vec![self.traffic(BURST)],
            vec![Step::GatherAcks { ms: 20 }, self.traffic(BURST)],
        ];
        cases.extend(self.usual.iter().map(|input| vec![Step::Duplicate(input.clone().into())]));
        cases.push(vec![reset(BURST.into(), false), self.traffic(BURST)]);
        cases.push(vec![reset(0, false)]);
        cases.push(vec![Step::DelayAcks { ms: 300 }, self.traffic(2)]);
        cases.extend((1..=BOUNDARIES).map(|packets| vec![reset(packets, false), self.traffic(1)]));
        cases.push(vec![
            Step::DelayAcks { ms: 100 },
            reset(BURST.into(), true),
            self.traffic(BURST),
        ]);
        cases.extend(
            (1..=HANDSHAKE_PACKETS).map(|packets| vec![reset(0, false), reset(packets, true)]),
        );
        cases
    }

    /// Messages for an agent that takes them, or else time for its own.
    fn traffic(&self, times: u16) -> Step {
        let listen =
            Step::Listen { ms: if times == BURST { 1000 } else { 100 * u32::from(times) } };
        self.usual.as_ref().map_or(listen, |input| send(input, times))
    }

    fn cold_traffic(&self) -> Step {
        self.usual.as_ref().map_or(Step::Listen { ms: 50 }, |input| send(input, BURST))
    }

    pub fn random(&self, choices: &mut Choices) -> Steps {
        let mut steps = Vec::new();
        let ms = [2, 10, 50, 200][choices.below(4)];
        match choices.below(if self.good.is_empty() { 4 } else { 12 }) {
            1 | 2 => steps.push(Step::GatherAcks { ms }),
            3 => steps.push(Step::DelayAcks { ms }),
            _ => {}
        }
        if choices.one_in(if self.good.is_empty() { 8 } else { 30 }) {
            let bound = if choices.one_in(2) { 200 } else { BOUNDARIES as usize };
            let after_packets = choices.below(bound) as u32;
            steps.push(Step::Reset { after_packets, sessions_lost: choices.one_in(2) });
        }
        if let Some(mock_fault) = choices.pick(&self.mock_faults).filter(|_| choices.one_in(4)) {
            steps.push(Step::Upstream(mock_fault.clone().into()));
        }
        for _ in 0..=choices.below(3) {
            steps.push(self.random_traffic(choices));
        }
        steps
    }

    fn random_traffic(&self, choices: &mut Choices) -> Step {
        let (Some(good), Some(mutations)) =
            (choices.pick(&self.good), choices.pick(&self.mutations))
        else {
            return Step::Listen { ms: 100 + choices.below(600) as u32 };
        };
        match choices.below(8) {
            0 | 1 => send(good, 2 + choices.below(2 * usize::from(BURST)) as u16),
            2 => Step::Duplicate(good.clone().into()),
            3 => send(&mutations.random(choices), 2 + choices.below(8) as u16),
            _ => send(&mutations.random(choices), 1),
        }
    }
}

fn send(input: &Input, times: u16) -> Step {
    Step::Send { input: input.clone().into(), times }
}

/// One item from each, round and round, until all have ended.
fn in_turns<I: Iterator>(sources: Vec<I>) -> impl Iterator<Item = I::Item> {
    let mut sources = std::collections::VecDeque::from(sources);
    std::iter::from_fn(move || {
        loop {
            let mut source = sources.pop_front()?;
            if let Some(item) = source.next() {
                sources.push_back(source);
                return Some(item);
            }
        }
    })
}
