//! Mutation of the fields of a Kubernetes protobuf message, with every length kept right.

use crate::{mutate_bytes, mutate_list};
use crashloop_core::Choices;

const MAGIC: &[u8] = b"k8s\0";
/// The fields of the built-in kinds have numbers below this.
const FIELD_NUMBERS: usize = 48;

#[derive(Clone)]
enum Wire {
    Number(u64),
    Bytes(Vec<u8>),
}

/// A [`Mutate`](crate::Mutate) for a request's body.
pub fn mutate(body: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    Some([MAGIC, &mutate_message(body.strip_prefix(MAGIC)?, choices)?].concat())
}

fn mutate_message(message: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let mut fields = read(message).filter(|fields| !fields.is_empty())?;
    mutate_list(&mut fields, choices, |(number, wire), choices| match wire {
        _ if choices.one_in(8) => *number = choices.below(FIELD_NUMBERS) as u64,
        Wire::Number(value) => *value = choices.any() >> choices.below(64),
        Wire::Bytes(bytes) => {
            *bytes = mutate_message(bytes, choices).unwrap_or_else(|| mutate_bytes(bytes));
        }
    });
    let mut changed = Vec::new();
    for (number, wire) in fields {
        let (wire_type, value, bytes) = match wire {
            Wire::Number(value) => (0, value, Vec::new()),
            Wire::Bytes(bytes) => (2, bytes.len() as u64, bytes),
        };
        put_varint(&mut changed, number << 3 | wire_type);
        put_varint(&mut changed, value);
        changed.extend(bytes);
    }
    Some(changed)
}

fn read(mut rest: &[u8]) -> Option<Vec<(u64, Wire)>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let (tag, value) = (take_varint(&mut rest)?, take_varint(&mut rest)?);
        let wire = match tag & 7 {
            0 => Wire::Number(value),
            2 => Wire::Bytes(rest.split_off(..value as usize)?.to_vec()),
            _ => return None,
        };
        fields.push((tag >> 3, wire));
    }
    Some(fields)
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let last = rest.iter().position(|byte| *byte < 0x80)?;
    let groups = rest.split_off(..=last)?.iter().rev();
    Some(groups.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

fn put_varint(out: &mut Vec<u8>, number: u64) {
    out.push(number as u8 & 0x7f | u8::from(number > 0x7f) << 7);
    if number > 0x7f {
        put_varint(out, number >> 7);
    }
}
