//! The cases that take seconds each, since they wait for reconnects or keep up a load.

use super::mutations::Mutations;
use super::plan::{BURST, Plan, send};
use crate::checks::{BOUNDED_MEMORY, NONE_LOST};
use crate::cut::REASONS;
use crate::profile::{COUNTED_MESSAGES, Profile};
use crate::{Cut, Input, Interruption, Refusal, Step};
use crashloop_core::Search;

const REFUSAL_MS: u32 = 2000;
/// mosquitto's default, which is also as many as paho keeps in flight.
const RECEIVE_MAX: u16 = 20;
const PACKET_BYTES_MIN: usize = 8 << 10;
const RETAINED_SAMPLES_MAX: usize = 8;

/// One list of slow cases, which can run beside the others on a copy of the agent.
pub(crate) struct SlowStage {
    pub name: &'static str,
    pub cases: Vec<Vec<Step>>,
}

/// The stages that have a case for this agent. A silent connection is tried only `with_silence`.
pub(super) fn stages(
    plan: &Plan,
    profile: &Profile,
    search: &Search,
    with_silence: bool,
) -> Vec<SlowStage> {
    let silence = with_silence.then(|| vec![Step::Cut(Cut::Silence)]);
    let mut stages = [
        SlowStage { name: "session and connection faults", cases: session_faults(plan, profile) },
        SlowStage { name: "silent connections", cases: silence.into_iter().collect() },
        SlowStage { name: "broker limits and long loads", cases: loads(plan, profile) },
    ];
    for stage in &mut stages {
        stage
            .cases
            .retain(|steps| !steps.iter().filter_map(only_check_of).any(|it| search.skips(it)));
    }
    stages.into_iter().filter(|stage| !profile.is_brief && !stage.cases.is_empty()).collect()
}

/// The check for whose sake alone `step` is tried.
fn only_check_of(step: &Step) -> Option<&'static str> {
    match step {
        Step::Interrupted { .. } => Some(NONE_LOST.info.name),
        Step::Churn(_) => Some(BOUNDED_MEMORY.info.name),
        _ => None,
    }
}

/// One of each kind comes first, since an agent that is slow to reconnect may get no further.
fn session_faults(plan: &Plan, profile: &Profile) -> Vec<Vec<Step>> {
    let interrupted = |by| {
        let input = profile.counted.as_ref()?.input.clone().into();
        Some(Step::Interrupted { input, times: COUNTED_MESSAGES, by })
    };
    let reset = |after_packets| interrupted(Interruption::Reset { after_packets });
    let refuse = |refusal| Some(Step::Refuse { refusal, ms: REFUSAL_MS });
    let disconnect = |(reason, _): (u8, &str)| Step::Cut(Cut::Disconnect { reason });
    let retained = |input: &Input| Step::Retained(input.clone().into());
    let first = [
        interrupted(Interruption::Away),
        interrupted(Interruption::Kill),
        refuse(Refusal::Unavailable),
        Some(disconnect(REASONS[0])),
        plan.usual.as_ref().map(retained),
        Some(Step::Cut(Cut::Takeover)),
        reset(COUNTED_MESSAGES.into()),
        interrupted(Interruption::Down),
        // Before MQTT 5 there are no reasons, so this is the same as the other close.
        (profile.is_all_v5 && profile.keep_alive.is_some()).then_some(Step::Cut(Cut::Lapse)),
        refuse(Refusal::Closed),
    ];
    let mut steps: Vec<Step> = first.into_iter().flatten().collect();
    let other_samples = profile.probes.iter().skip(1).take(RETAINED_SAMPLES_MAX);
    steps.extend(other_samples.map(|probe| retained(&probe.input)));
    steps.extend([1, 2, 5].into_iter().filter_map(reset));
    steps.extend(REASONS.into_iter().skip(1).filter(|_| profile.is_all_v5).map(disconnect));
    steps.into_iter().map(|step| vec![step]).collect()
}

fn loads(plan: &Plan, profile: &Profile) -> Vec<Vec<Step>> {
    let mut cases = Vec::new();
    if profile.is_all_v5 {
        // What it sends anyway must fit, or it could do nothing right but stay silent.
        let bytes_max = PACKET_BYTES_MIN.max((2 * profile.largest_packet).next_power_of_two());
        let limits = Step::Limits { receive_max: RECEIVE_MAX, packet_bytes_max: bytes_max as u32 };
        cases.push(vec![limits.clone(), Step::GatherAcks { ms: 200 }, plan.traffic(BURST)]);
        let grown = |it: &Mutations| it.grown_to(PACKET_BYTES_MIN * 3 / 4);
        let large: Vec<Step> =
            plan.mutations.iter().flat_map(grown).map(|it| send(&it, 1)).collect();
        if !large.is_empty() {
            cases.push([vec![limits], large].concat());
        }
    }
    if cfg!(target_os = "linux") {
        cases.extend(plan.usual.iter().map(|input| vec![Step::Churn(input.clone().into())]));
    }
    cases
}
