//! The cases for an agent: each single fault and mutation first, and then mixes of them.

use super::mutations::Mutations;
use super::topics::on_odd_topics;
use crate::profile::Profile;
use crate::{Input, Step};
use crashloop_core::{Agenda, Choices, first_of_each, in_turn};
use crashloop_program::MockFault;

/// How many cases a stage gets in each turn. A reset costs a second, and a message milliseconds.
const MUTATIONS_SHARE: usize = 24;
const ODD_TOPICS_SHARE: usize = 6;
const UPSTREAM_FAULTS_SHARE: usize = 12;
const BROKER_FAULTS_SHARE: usize = 2;
pub(super) const BURST: u16 = 50;
/// Enough for a message and its response, both at QoS 2.
const BOUNDARIES: u32 = 8;
/// CONNECT, CONNACK, SUBSCRIBE and SUBACK.
const HANDSHAKE_PACKETS: u32 = 4;

type Steps = Vec<Step>;

pub(super) struct Plan {
    /// Every good message, in every mode.
    pub good: Vec<Input>,
    /// The one that faults are tried with.
    pub usual: Option<Input>,
    pub mutations: Vec<Mutations>,
    pub mock_faults: Vec<MockFault>,
    /// Good messages on odd topics, each after its kind.
    odd_topics: Vec<(String, Input)>,
    starts: u32,
    /// Long enough for one of the agent's own messages.
    period_ms: u32,
}

impl Plan {
    pub fn new(profile: &Profile, mock_faults: Vec<MockFault>, starts: u32) -> Self {
        let good: Vec<Input> = profile.messages.iter().map(|good| good.input()).collect();
        let usual = profile.probes.first().map(|probe| &probe.input).or(good.first()).cloned();
        let mutations =
            profile.messages_to_mutate().map(|it| Mutations::of(it.clone(), profile.v5));
        let period_ms = profile.period.map_or(0, |period| period.as_millis() as u32);
        let to_mutate: Vec<_> = profile.messages_to_mutate().collect();
        let odd_topics = on_odd_topics(&to_mutate, &profile.filters);
        Self {
            usual,
            mutations: mutations.collect(),
            good,
            odd_topics,
            mock_faults,
            starts,
            period_ms,
        }
    }

    /// What the cases take from calibration, for shards to compare. Topics and times are left out,
    /// since they may differ from one process to the next.
    pub fn outline(&self) -> Vec<String> {
        let mut outline: Vec<String> = self.good.iter().map(|input| input.name.clone()).collect();
        outline.push(format!("{} to mutate", self.mutations.len()));
        outline
    }

    /// The cases that do not depend on the seed.
    pub fn agenda(&self) -> Agenda<'static, Step> {
        let mut agenda = Agenda::default();
        let once = |input: Input| vec![send(&input, 1)];

        // A reset comes first of all, so that even the shortest run tests `recovers`.
        let (first, rest) = self.broker_faults();
        agenda.add("broker faults and bursts", first, rest, BROKER_FAULTS_SHARE);
        agenda.add("good messages", self.good.iter().cloned().map(once), Vec::<Steps>::new(), 1);

        let (common, uncommon): (Vec<_>, Vec<_>) =
            self.mutations.iter().map(Mutations::sweep).unzip();
        let (first, again) = first_of_each(common.into_iter().flatten(), |(kind, _)| kind.clone());
        let first = first.into_iter().map(|(_, input)| once(input));
        let rest = again.into_iter().map(|(_, input)| input).chain(in_turn(uncommon));
        agenda.add("mutations", first, rest.map(once), MUTATIONS_SHARE);

        let (first, rest) = first_of_each(self.odd_topics.clone(), |(kind, _)| kind.clone());
        let [first, rest] =
            [first, rest].map(|it| it.into_iter().map(move |(_, input)| once(input)));
        agenda.add("odd topics", first, rest, ODD_TOPICS_SHARE);

        let (first, rest) = first_of_each(&self.mock_faults, |fault| fault.kind());
        let [first, rest]: [Vec<Steps>; 2] = [first, rest]
            .map(|faults| faults.into_iter().map(|it| self.upstream_case(it)).collect());
        agenda.add("upstream faults", first, rest, UPSTREAM_FAULTS_SHARE);

        let mut starts =
            std::iter::repeat_n(vec![Step::ColdStart, self.cold_traffic()], self.starts as usize);
        agenda.add("cold starts", starts.next(), starts, 1);
        agenda
    }

    pub fn upstream_case(&self, fault: &MockFault) -> Steps {
        let mut steps = vec![Step::Upstream(fault.clone().into()), self.traffic(1)];
        // An agent that polls its upstream needs time to do so.
        if self.period_ms > 0 {
            steps.push(Step::Listen { ms: self.period_ms });
        }
        steps
    }

    /// One of each kind, and the others. A client may take ten seconds to reconnect, so only two
    /// of the first have a reset.
    fn broker_faults(&self) -> (Vec<Steps>, Vec<Steps>) {
        let reset = |after_packets, sessions_lost| Step::Reset { after_packets, sessions_lost };
        let mut first = vec![
            vec![reset(0, true)],
            vec![self.traffic(BURST)],
            vec![Step::GatherAcks { ms: 20 }, self.traffic(BURST)],
        ];
        if let Some(input) = &self.usual {
            first.push(vec![Step::Duplicate(input.clone().into())]);
        }
        first.push(vec![Step::DelayAcks { ms: 300 }, self.traffic(2)]);
        first.push(vec![reset(BURST.into(), false), self.traffic(BURST)]);

        let mut rest = vec![vec![reset(0, false)]];
        rest.extend((1..=BOUNDARIES).map(|packets| vec![reset(packets, false), self.traffic(1)]));
        rest.push(vec![
            Step::DelayAcks { ms: 100 },
            reset(BURST.into(), true),
            self.traffic(BURST),
        ]);
        rest.extend(
            (1..=HANDSHAKE_PACKETS).map(|packets| vec![reset(0, false), reset(packets, true)]),
        );
        (first, rest)
    }

    /// Messages for an agent that takes them, or else time for its own.
    pub fn traffic(&self, times: u16) -> Step {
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
        if let Some(mock_fault) = choices.pick(&self.mock_faults)
            && choices.one_in(4)
        {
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

pub(super) fn send(input: &Input, times: u16) -> Step {
    Step::Send { input: input.clone().into(), times }
}
