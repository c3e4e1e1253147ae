//! Calibration: a run with no faults, which makes the [`Profile`].

use crate::Message;
use crate::fault_broker::matches;
use crate::good_message::GoodMessage;
use crate::profile::{COUNTED_MESSAGES, Probe, Profile};
use crate::response::Response;
use crate::run::{CaseRun, Flow, Heard, Waited, affordable};
use std::time::Duration;

/// An agent has finished starting when its subscriptions have not changed for this long.
const STEADY: Duration = Duration::from_millis(300);
/// How long an agent that has no subscriptions is watched for a second message.
const PERIOD_MAX: Duration = Duration::from_millis(2500);
/// From its CONNECT to its first SUBSCRIBE or PUBLISH.
const FIRST_PACKET_TIMEOUT: Duration = Duration::from_secs(30);
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_RESPONSE_WAIT: Duration = Duration::from_secs(2);
const FIRST_RESPONSE_WAIT_MAX: Duration = Duration::from_secs(10);
/// One message may get several responses.
const AFTER_A_RESPONSE: Duration = Duration::from_millis(20);
/// What it does this many times in a row, it is taken to do always.
const ROUNDS: usize = 3;
/// So many of its own messages are sent back to an agent that has no samples.
const MODELS_MAX: usize = 3;

/// Starts a fresh process, and learns what it does when nothing is wrong.
pub(crate) fn calibrate(run: &mut CaseRun) -> Flow<Profile> {
    run.heard = Some(Vec::new());
    run.start()?;
    let connected = run.now();
    let mut profile = watch_start(run)?;
    let mut published = run.heard.replace(Vec::new()).unwrap_or_default();
    watch_idle(run, &mut profile)?;
    profile.startup = run.since(connected);
    published.extend(run.heard.take().unwrap_or_default());
    profile.messages = good_messages(run, &profile, &published);
    if !profile.messages.is_empty() {
        let mut responses = find_probes(run, &mut profile)?;
        if find_heartbeat(run, &mut profile)? {
            responses = find_probes(run, &mut profile)?;
        }
        // An agent that only responds has now shown what its messages look like.
        if run.testbed.setup.samples.is_empty() && published.is_empty() && !responses.is_empty() {
            profile.messages.splice(..0, good_messages(run, &profile, &responses));
            find_probes(run, &mut profile)?;
        }
        find_counted(run, &mut profile)?;
        // The checks have not seen these exchanges, so no case may inherit the process.
        run.testbed.stop();
    }
    profile.largest_packet = run.testbed.broker.largest_packet;
    for note in profile.notes() {
        run.testbed.notes.note(note);
    }
    Ok(profile)
}

fn watch_start(run: &mut CaseRun) -> Flow<Profile> {
    let settle = run.testbed.setup.settle;
    let is_active =
        |run: &CaseRun| !run.testbed.filters().is_empty() || run.testbed.process.published > 0;
    let time_max = settle.unwrap_or(FIRST_PACKET_TIMEOUT);
    if run.wait("a SUBSCRIBE or a PUBLISH", time_max, is_active)? != Waited::Met {
        return run.give_up("the agent connected, but neither subscribed nor published".into());
    }
    let time_max = settle.unwrap_or(SUBSCRIBE_TIMEOUT);
    run.wait("a subscription to a sample's topic", time_max, |run| {
        let samples = &run.testbed.setup.samples;
        samples.is_empty() || samples.iter().any(|it| run.reachable_topic(it.topic()).is_some())
    })?;
    let started = run.now();
    loop {
        let filters = run.testbed.filters();
        let has_more = |run: &CaseRun| run.testbed.filters().len() > filters.len();
        if run.wait("another subscription", STEADY, has_more)? != Waited::Met
            || run.since(started) >= time_max
        {
            let v5 = run.testbed.broker.has_v5_subscriber();
            return Ok(Profile { v5, filters, ..Profile::default() });
        }
    }
}

fn watch_idle(run: &mut CaseRun, profile: &mut Profile) -> Flow {
    let started = run.now();
    let published = run.testbed.process.published;
    let has_published = |run: &CaseRun| run.testbed.process.published > published;
    if profile.filters.is_empty() {
        let is_active = |run: &CaseRun| has_published(run) || !run.testbed.filters().is_empty();
        run.wait("a second message", PERIOD_MAX, is_active)?;
    }
    if !run.testbed.filters().is_empty() {
        run.listen(STEADY)?;
    }
    profile.period = has_published(run).then(|| run.since(started) + STEADY);
    profile.unprompted = run.heard.iter().flatten().map(|it| it.0.topic.clone()).collect();
    profile.is_brief = !run.testbed.process.is_running;
    if !profile.is_brief {
        profile.filters = run.testbed.filters();
        profile.v5 = run.testbed.broker.has_v5_subscriber();
        profile.is_all_v5 = run.testbed.broker.is_all_v5();
        profile.is_connected = run.testbed.broker.connections() > 0;
        profile.keep_alive = run.testbed.broker.keep_alive();
    }
    Ok(())
}

/// What seemed a slow response may be a message that it publishes anyway. Says whether it was.
fn find_heartbeat(run: &mut CaseRun, profile: &mut Profile) -> Flow<bool> {
    if profile.latency < STEADY / 2 {
        return Ok(false);
    }
    let period = 2 * profile.latency;
    let heard = run.unrecorded(|run| {
        // The last of its real responses may still be on their way.
        run.listen(profile.latency)?;
        run.heard = Some(Vec::new());
        run.listen(period)?;
        Ok(run.heard.take().unwrap_or_default())
    })?;
    let known = profile.unprompted.len();
    profile.unprompted.extend(heard.into_iter().flatten().map(|it| it.0.topic));
    let has_heartbeat = profile.unprompted.len() > known;
    if has_heartbeat {
        profile.period.get_or_insert(period);
    }
    Ok(has_heartbeat)
}

/// Only an agent that asks the broker to keep its messages is expected to lose none.
fn find_counted(run: &mut CaseRun, profile: &mut Profile) -> Flow {
    let broker = &run.testbed.broker;
    let is_kept = |it: &&Probe| it.response.is_some() && broker.keeps_messages_on(&it.input.topic);
    let Some(probe) = profile.probes.iter().find(is_kept) else { return Ok(()) };
    let times = affordable(COUNTED_MESSAGES, profile.latency);
    let patience = FIRST_RESPONSE_WAIT.max(4 * profile.latency);
    // A rate limit may let one burst through, and a case sends two.
    for _ in 0..ROUNDS {
        if run.unrecorded(|run| run.answers_each(probe, times, patience))? != Some(true) {
            let note =
                "the agent does not answer each message of a burst, so a loss would not show";
            run.testbed.notes.note(note);
            return Ok(());
        }
    }
    // With several connections, a response at QoS 0 may rightly be dropped while its own is down.
    if run.testbed.broker.connections() == 1 || !run.has_answered_at_qos_0() {
        profile.counted = Some(probe.clone());
    }
    Ok(())
}

/// The samples that reach the agent, or with none, messages like those that it has `published`.
fn good_messages(run: &mut CaseRun, profile: &Profile, published: &Heard) -> Vec<GoodMessage> {
    let Profile { filters, v5, .. } = profile;
    let samples = &run.testbed.setup.samples;
    if samples.is_empty() {
        let mut models: Vec<&(Response, Message)> = Vec::new();
        for heard in published {
            if models.len() < MODELS_MAX && models.iter().all(|it| it.0.topic != heard.0.topic) {
                models.push(heard);
            }
        }
        let models: Vec<Message> = models.into_iter().map(|it| it.1.clone()).collect();
        return GoodMessage::made_up(filters, &models, *v5);
    }
    let mut messages = Vec::new();
    for (sample, number) in samples.iter().zip(1..) {
        let topic = sample.topic();
        if filters.iter().any(|filter| matches(topic, filter)) {
            messages.extend(GoodMessage::of_sample(number, sample, *v5));
        } else {
            let note = format!("sample {number} is left out: nothing subscribes to {topic}");
            run.testbed.notes.note(note);
        }
    }
    if messages.is_empty() {
        let filters = if filters.is_empty() { "nothing".into() } else { filters.join(", ") };
        run.history.doubt(format!("no sample reaches the agent, which subscribes to {filters}"));
    }
    messages
}

/// Finds the probes among the good messages, and gives the responses of the first round. Each good
/// message is a case of its own later, so what it breaks is not recorded here.
fn find_probes(run: &mut CaseRun, profile: &mut Profile) -> Flow<Heard> {
    let probe =
        |good: &GoodMessage| Probe { input: good.input(), is_acknowledged: false, response: None };
    let mut probes: Vec<Probe> = profile.messages.iter().map(probe).collect();
    let mut first_responses = Vec::new();
    let mut latencies = Vec::new();
    let settle = run.testbed.setup.settle;
    let mut time_max = settle.unwrap_or(FIRST_RESPONSE_WAIT).min(FIRST_RESPONSE_WAIT_MAX);
    for round in 0..ROUNDS {
        for mut probe in std::mem::take(&mut probes) {
            let is_awaited = round == 0 || probe.response.is_some();
            let time = if is_awaited { time_max } else { Duration::ZERO };
            let tried = run.unrecorded(|run| try_probe(run, &mut probe, time, profile))?;
            let Some((heard, latency)) = tried else {
                // A message that crashes the agent is no probe.
                run.unrecorded(CaseRun::start)?;
                continue;
            };
            latencies.extend(latency);
            let responses: Vec<Response> = heard.iter().map(|it| it.0.clone()).collect();
            if round == 0 {
                probe.response = responses.first().cloned();
                // The full wait is spent only once on an agent that does not respond.
                if heard.is_empty() {
                    let slowest = latencies.iter().max().copied().unwrap_or_default();
                    time_max = time_max.min(STEADY + 4 * slowest);
                }
                first_responses.extend(heard);
            } else {
                probe.response = probe.response.and_then(|earlier| earlier.common(&responses));
            }
            probes.push(probe);
        }
    }
    latencies.sort();
    profile.latency = latencies.get(latencies.len() / 2).copied().unwrap_or_default();
    profile.probes = usable(run, probes);
    Ok(first_responses)
}

/// The agent's responses, and how long it took to respond or else to acknowledge.
fn try_probe(
    run: &mut CaseRun,
    probe: &mut Probe,
    time_max: Duration,
    profile: &Profile,
) -> Flow<(Heard, Option<Duration>)> {
    if !run.testbed.process.is_running {
        run.start()?;
    }
    let is_subscribed = |run: &CaseRun| run.testbed.filters().len() >= profile.filters.len();
    run.wait("its subscriptions", FIRST_PACKET_TIMEOUT, is_subscribed)?;
    run.heard = Some(Vec::new());
    let sent = run.now();
    let ticket = run.publish(&probe.input, 1);
    let is_response = |it: &(Response, Message)| !profile.unprompted.contains(&it.0.topic);
    let has_responded = |run: &CaseRun| run.heard.iter().flatten().any(is_response);
    let has_acknowledged = |run: &CaseRun| run.testbed.broker.acknowledged >= ticket;
    let has_reacted = |run: &CaseRun| has_responded(run) || has_acknowledged(run);
    let mut latency = None;
    if run.wait("an acknowledgement", time_max, has_reacted)? == Waited::Met {
        latency = Some(run.since(sent));
    }
    let time_left = time_max.saturating_sub(run.since(sent));
    if run.wait("a response", time_left, has_responded)? == Waited::Met {
        latency = Some(run.since(sent));
    }
    run.listen(AFTER_A_RESPONSE)?;
    run.observe_process()?;
    probe.is_acknowledged |= has_acknowledged(run);
    Ok((run.heard.take().into_iter().flatten().filter(is_response).collect(), latency))
}

/// Those of `probes` that show the agent to be alive, with the ones that get a response first.
fn usable(run: &CaseRun, mut probes: Vec<Probe>) -> Vec<Probe> {
    let shows_life = |probe: &Probe| probe.is_acknowledged || probe.response.is_some();
    // At QoS 1 or 2, a message that the user calls good must be acknowledged, even if none yet was.
    if !probes.iter().any(shows_life) && !run.testbed.setup.samples.is_empty() {
        for probe in &mut probes {
            let mut subscriptions = run.testbed.broker.subscriptions();
            probe.is_acknowledged =
                subscriptions.any(|it| it.qos > 0 && matches(&probe.input.topic, &it.filter));
        }
    }
    probes.retain(shows_life);
    probes.sort_by_key(|probe| probe.response.is_none());
    probes
}
