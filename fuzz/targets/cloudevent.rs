//! A client's bytes, through the tap's codec and the CloudEvents reader, to the agent of
//! `publish-storm`.

#![no_main]

use crashloop_fuzz::{Probe, mqtt, mutate_with, variant};
use crashloop_mqtt::{CloudEvent, Mode, published_in};
use crashloop_publish_storm::{Agent, probe};

thread_local!(static AGENT: Probe<[u8]> =
    Probe::new(probe(variant(&[("fixed", Agent::FIXED), ("buggy", Agent::BUGGY)]))));

mutate_with!(mqtt::mutate);

libfuzzer_sys::fuzz_target!(|stream| {
    for message in published_in(stream) {
        let (Some(mode), Ok(event)) = (Mode::of(&message), CloudEvent::decode(&message)) else {
            continue;
        };
        let again = CloudEvent::decode(&event.encode(&message.topic, mode));
        assert_eq!(again.as_ref(), Ok(&event), "it changed on its way through {mode:?}");
        if message.topic.ends_with("/sourceevents") {
            AGENT.with(|agent| agent.assert_holds(&event.data));
        }
    }
});
