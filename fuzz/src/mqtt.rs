//! Mutation of the packets in a client's stream, with every length kept right.

use crate::{json, mutate_bytes, mutate_list, mutate_text};
use bytes::BytesMut;
use crashloop_core::Choices;
use rumqttc::v5::mqttbytes::v5::{Packet, Publish, check};

/// A [`Mutate`](crate::Mutate) for an MQTT stream.
pub fn mutate(mut stream: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let mut frames = Vec::new();
    while !stream.is_empty() {
        let length = check(stream.iter(), None).ok()?.frame_length();
        frames.push(stream.split_off(..length)?.to_vec());
    }
    mutate_list(&mut frames, choices, |frame, choices| {
        let changed = if choices.one_in(4) { None } else { mutate_publish(frame, choices) };
        *frame = changed.unwrap_or_else(|| mutate_body(frame));
    });
    Some(frames.concat())
}

/// Changes the bytes after the fixed header.
fn mutate_body(frame: &[u8]) -> Vec<u8> {
    let header_length = 2 + frame[1..].iter().take_while(|byte| **byte >= 0x80).count();
    let body = mutate_bytes(&frame[header_length..]);
    let length = match body.len() {
        short @ ..0x80 => vec![short as u8],
        long => vec![long as u8 | 0x80, (long >> 7) as u8],
    };
    [&frame[..1], &length, &body].concat()
}

fn mutate_publish(frame: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let mut publish = read_publish(frame)?;
    let properties = publish.properties.get_or_insert_default();
    match choices.below(8) {
        0 => properties.content_type = properties.content_type.as_deref().map(mutate_text),
        1 | 2 => mutate_list(&mut properties.user_properties, choices, |(key, value), choices| {
            let text = if choices.one_in(2) { key } else { value };
            *text = if choices.one_in(4) { String::new() } else { mutate_text(text) };
        }),
        _ => publish.payload = json::mutate(&publish.payload, choices)?.into(),
    }
    let mut changed = BytesMut::new();
    publish.write(&mut changed).ok()?;
    Some(changed.into())
}

fn read_publish(frame: &[u8]) -> Option<Publish> {
    // Only a PUBLISH goes to rumqttc's reader, whose own faults are not what we look for.
    match (frame[0] >> 4 == 3).then(|| Packet::read(&mut frame.into(), None))? {
        Ok(Packet::Publish(publish)) => Some(publish),
        _ => None,
    }
}
