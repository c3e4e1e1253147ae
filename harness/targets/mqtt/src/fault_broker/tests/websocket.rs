//! The handshake and the frames. The other tests run MQTT itself over WebSocket.

use super::client::PING;
use super::link::{BINARY, UPGRADE, frame};
use super::packets::Version::V3;
use super::stage::Stage;

const TEXT: u8 = 0x81;
const CLOSE: u8 = 0x88;
const FRAME_PING: u8 = 0x89;
const PONG: u8 = 0x8a;

/// The answer to `request`, which is sent in two parts.
fn answer(stage: &Stage, request: &str) -> String {
    let mut link = stage.link();
    link.send(&request.as_bytes()[..2]);
    stage.turn();
    link.send(&request.as_bytes()[2..]);
    stage.until(|| {
        link.pump();
        link.take_upgrade()
    })
}

#[test]
fn the_subprotocol_is_the_one_for_mqtt_that_the_client_offers() {
    let stage = Stage::plain();
    for name in ["mqtt", "mqttv3.1"] {
        let answer = answer(&stage, &UPGRADE.replace("mqtt", name));
        assert!(answer.starts_with("http/1.1 101"), "{answer}");
        assert!(answer.contains(&format!("sec-websocket-protocol: {name}\r\n")), "{answer}");
    }
}

#[test]
fn other_http_is_refused_with_its_reason() {
    let stage = Stage::plain();
    let requests = [
        ("GET /healthz HTTP/1.1\r\n\r\n", "Connection: upgrade"),
        ("POST / HTTP/1.1\r\n\r\n", "only GET"),
        (&UPGRADE.replace(", mqtt", ""), "the subprotocol chat"),
    ];
    for (request, words) in requests {
        assert!(answer(&stage, request).starts_with("http/1.1 400"));
        let error = stage.broker().handshake_error.take().unwrap();
        assert!(error.starts_with("it speaks HTTP") && error.contains(words), "{error}");
    }
    assert_eq!(stage.mishaps(), []);
}

#[test]
fn packets_may_span_and_share_frames() {
    let stage = Stage::ours(false, true);
    let mut client = stage.dial(V3);
    let bytes = [V3.named("a").packet(), PING.repeat(2)].concat();
    client.link.send(&bytes[..1]);
    // One message in two fragments, with a control frame between them.
    for (first, part) in [(0x02, &bytes[1..5]), (FRAME_PING, &[]), (0x80, &bytes[5..])] {
        for byte in frame(first, part) {
            client.link.send_unframed(&[byte]);
            stage.turn();
        }
    }
    assert_eq!([(); 3].map(|()| client.next()), ["new", "PINGRESP", "PINGRESP"]);
    assert_eq!(client.link.controls, [PONG]);
}

#[test]
fn a_disconnect_that_comes_with_the_close_frame_is_read() {
    let stage = Stage::ours(false, true);
    let mut heir = stage.subscriber(&V3.named("heir"), "will", 0);
    let mut client = stage.connect(&V3.named("a").will(0, &[]));
    client.link.send_unframed(&[frame(BINARY, &[0xe0, 0]), frame(CLOSE, &[])].concat());
    assert_eq!(client.next(), "closed");
    assert_eq!(client.link.controls, [CLOSE]);
    heir.hears(&[]);
}

#[test]
fn a_text_frame_or_an_unmasked_one_is_a_defect() {
    let stage = Stage::ours(false, true);
    for (bytes, words) in [(frame(TEXT, b"a"), "text"), (vec![BINARY, 0], "rule of WebSocket")] {
        let mut client = stage.connect(&V3.named("a"));
        client.link.send_unframed(&bytes);
        assert_eq!(client.next(), "closed");
        assert!(stage.defect().contains(words));
    }
}
