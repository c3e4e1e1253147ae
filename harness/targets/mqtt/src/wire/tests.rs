use super::{Defect, Packet, Version, decode, frame_length};
use crashloop_core::Choices;

fn read(first: u8, body: &[u8], version: Option<Version>) -> Result<Packet, Defect> {
    let frame = [&[first, body.len() as u8], body].concat();
    assert_eq!(frame_length(&frame, version)?, Some(frame.len()));
    decode(&frame.into(), version.unwrap_or_default())
}

const V3: Option<Version> = Some(Version::V3);
const V5: Option<Version> = Some(Version::V5);

const ALLOWED: [(u8, &[u8], Option<Version>); 12] = [
    (0x10, b"\0\x04MQTT\x05\x00\0\0\0\0\0", None),
    (0x82, b"\0\x01\0\0\x01a\x04", V5),
    (0x82, b"\0\x01\0\x08$share/g\0", V3),
    (0x10, b"\0\x04MQTT\x04\x02\0\0\0\0", None),
    (0x10, b"\0\x06MQIsdp\x03\x02\0\x3c\0\x01a", None),
    (0x10, b"\0\x04MQTT\x05\x46\0\0\x03\x21\0\x01\0\0\0\0\x01w\0\0\0\x01p", None),
    (0x32, b"\0\0\0\x01\x0d\x23\0\x01\x26\0\0\0\0\x26\0\0\0\0\xff", V5),
    (0x40, b"\0\x01", V5),
    (0x40, b"\0\x01\x10", V5),
    (0x82, b"\0\x01\x02\x0b\x07\0\x0a$share/g/#\x29", V5),
    (0xe0, b"", V5),
    (0xe0, b"\x04", V5),
];

#[test]
fn what_the_specification_allows_is_read() {
    for (first, body, version) in ALLOWED {
        assert_eq!(read(first, body, version).err(), None, "{body:?}");
    }
}

#[test]
fn each_broken_rule_is_named() {
    let cases: [(u8, &[u8], _, _); 26] = [
        (0x30, b"\0\x01a", None, "not a CONNECT"),
        (0x10, b"", V3, "already"),
        (0x10, b"\0\x04MQTT\x04\x03\0\0\0\0", None, "reserved flag"),
        (0x10, b"\0\x04MQTT\x04\x00\0\0\0\0", None, "needs clean session 1"),
        (0x82, b"\0\x01\0\0\x0a$share/g/#\x04", V5, "No Local"),
        (0x82, b"\0\x01\0\x0a$share/g/#\x04", V3, "reserved flag"),
        (0x82, b"\0\x01\0\0\x0a$share/+/#\0", V5, "$share/NAME/FILTER"),
        (0x82, b"\0\x01\0\0\x08$share/g\0", V5, "$share/NAME/FILTER"),
        (0x20, b"\0\0", V3, "cannot send"),
        (0x80, b"\0\x01\0\x01a\0", V3, "flags"),
        (0x36, b"\0\x01a\0\x01", V3, "QoS is 3"),
        (0x38, b"\0\x01a", V3, "duplicate"),
        (0x30, b"\0\x09a", V3, "past the end"),
        (0x30, b"\0\x01\xff", V3, "not UTF-8"),
        (0x30, b"\0\x01\0", V3, "null character"),
        (0x30, b"\0\x01#", V3, "wildcard"),
        (0x30, b"\0\0\0", V5, "topic is empty"),
        (0x32, b"\0\x01a\0\0", V3, "identifier is 0"),
        (0x30, b"\0\x01a\x04\x01\0\x01\0", V5, "repeated"),
        (0x30, b"\0\x01a\x02\x0b\x01", V5, "does not belong"),
        (0x30, b"\0\x01a\x02\x01\x01\xff", V5, "payload is not UTF-8"),
        (0x82, b"\0\x01\0\x03#/a\0", V3, "misplaced wildcard"),
        (0x82, b"\0\x01\0\x04a/+b\0", V3, "misplaced wildcard"),
        (0x82, b"\0\x01\0\x02a#\0", V3, "misplaced wildcard"),
        (0x82, b"\0\x01\0\0\0", V3, "filter is empty"),
        (0xc0, b"\0", V3, "left over"),
    ];
    for (first, body, version, words) in cases {
        let defect = read(first, body, version).unwrap_err();
        assert!(defect.contains(words), "{defect}, not {words}");
    }
}

#[test]
fn a_length_is_judged_before_its_body_comes() {
    assert_eq!(frame_length(b"\x30\x80", V3), Ok(None));
    assert!(frame_length(b"\x30\xff\xff\xff\x7f", V3).unwrap_err().contains("16 MiB"));
    assert!(frame_length(b"\x30\x80\x80\x80\x80", V3).unwrap_err().contains("four bytes"));
}

#[test]
fn damaged_packets_are_read_or_refused_without_a_panic() {
    let mut choices = Choices::from_seed(1);
    let refused = (0..20_000).filter(|_| {
        let (first, body, version) = ALLOWED[choices.below(ALLOWED.len())];
        let mut packet = [&[first], body].concat();
        packet.truncate(packet.len() - choices.below(2).min(body.len()));
        let at = choices.below(packet.len());
        packet[at] = choices.below(256) as u8;
        read(packet[0], &packet[1..], version).is_err()
    });
    assert!((10_000..20_000).contains(&refused.count()));
}
