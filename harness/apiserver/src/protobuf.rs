//! Reads the protobuf in which client-go sends built-in kinds, by the table of their Go types.

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_manifest::Kind;
use crashloop_manifest::types::{self, Base, Field, Shape, Type};
use serde_json::{Value, json};

use crate::Status;
use crate::object::timestamp;
use crashloop_manifest::json::Json;

/// A field's value on the wire. Whichever part its wire type lacks is zero.
#[derive(Clone, Copy, Default)]
struct Wire<'a> {
    number: u64,
    bytes: Option<&'a [u8]>,
}

pub(crate) fn decode(body: &[u8]) -> Result<Value, Status> {
    let malformed = || Status::bad_request("the body is not valid Kubernetes protobuf");
    let envelope =
        Wire { number: 0, bytes: Some(body.strip_prefix(b"k8s\0").ok_or_else(malformed)?) };
    let type_name = |number| envelope.part(1)?.part(number)?.text().filter(|it| !it.is_empty());
    let (api_version, kind) = type_name(1).zip(type_name(2)).ok_or_else(malformed)?;
    let layout = match kind {
        "DeleteOptions" => types::find("meta/v1.DeleteOptions"),
        "Eviction" => types::find("policy/v1.Eviction"),
        _ if api_version == "authorization.k8s.io/v1" => {
            types::find(&format!("authorization/v1.{kind}"))
        }
        _ => Kind::builtin(api_version, kind).and_then(|kind| kind.go_type()),
    };
    let layout = layout
        .ok_or_else(|| Status::unmodelled(&format!("{kind} in {api_version} as protobuf")))?;
    let mut object = json!({"apiVersion": api_version, "kind": kind});
    envelope
        .part(2)
        .and_then(|raw| read_message(layout, raw, &mut object))
        .ok_or_else(malformed)?;
    Ok(object)
}

fn read_message(layout: &Type, message: Wire, object: &mut Value) -> Option<()> {
    for (number, wire) in message.parts()? {
        // A newer client may send fields that this version lacks.
        if let Some(field) = layout.fields.iter().find(|field| u64::from(field.number) == number) {
            read_field(field, wire, object)?;
        }
    }
    Some(())
}

fn read_field(field: &Field, wire: Wire, object: &mut Value) -> Option<()> {
    match (&field.shape, &field.base) {
        (_, Base::Struct(name)) if field.inline => read_message(types::find(name)?, wire, object)?,
        (Shape::One, base) => object.set(field.name, read_value(base, wire)?),
        (Shape::Map, base) => {
            *object.slot(field.name).slot(wire.part(1)?.text()?) = read_value(base, wire.part(2)?)?;
        }
        (Shape::List, base) => {
            let items = object.default_to(field.name, json!([])).as_array_mut()?;
            match (base, wire.bytes) {
                (Base::Int32 | Base::Int64, Some(mut packed)) => {
                    while !packed.is_empty() {
                        items.push((varint(&mut packed)? as i64).into());
                    }
                }
                _ => items.push(read_value(base, wire)?),
            }
        }
    }
    Some(())
}

fn read_value(base: &Base, wire: Wire) -> Option<Value> {
    let integer = |number| Some(wire.part(number)?.number as i64);
    let is_empty = wire.bytes.is_none_or(<[u8]>::is_empty);
    Some(match base {
        Base::String => wire.text()?.into(),
        Base::Bool => (wire.number != 0).into(),
        Base::Int32 | Base::Int64 => (wire.number as i64).into(),
        Base::Float64 => f64::from_bits(wire.number).into(),
        Base::Bytes => BASE64_STANDARD.encode(wire.bytes.unwrap_or_default()).into(),
        Base::Strings => {
            wire.parts()?.iter().map(|(_, item)| item.text()).collect::<Option<_>>()?
        }
        Base::Time | Base::MicroTime | Base::Raw if is_empty => Value::Null,
        Base::Time => timestamp(integer(1)?).into(),
        Base::MicroTime => {
            timestamp(integer(1)?).replace('Z', &format!(".{:06}Z", integer(2)? / 1000)).into()
        }
        Base::Duration => format!("{}ns", integer(1)?).into(),
        Base::Quantity => wire.part(1)?.text()?.into(),
        Base::IntOrString if integer(1)? == 0 => integer(2)?.into(),
        Base::IntOrString => wire.part(3)?.text()?.into(),
        Base::Raw => serde_json::from_slice(wire.part(1)?.bytes?).ok()?,
        Base::Struct(name) => {
            let mut object = json!({});
            read_message(types::find(name)?, wire, &mut object)?;
            object
        }
    })
}

impl<'a> Wire<'a> {
    fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes.unwrap_or_default()).ok()
    }

    /// The fields of a message, with their numbers.
    fn parts(self) -> Option<Vec<(u64, Self)>> {
        let mut rest = self.bytes.unwrap_or_default();
        let mut parts = Vec::new();
        while !rest.is_empty() {
            let tag = varint(&mut rest)?;
            let mut wire = Self::default();
            match tag & 7 {
                0 => wire.number = varint(&mut rest)?,
                1 => wire.number = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?),
                2 => {
                    let length = usize::try_from(varint(&mut rest)?).ok()?;
                    wire.bytes = Some(rest.split_off(..length)?);
                }
                5 => wire.number = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?).into(),
                _ => return None,
            }
            parts.push((tag >> 3, wire));
        }
        Some(parts)
    }

    /// One field of a message; zero if it is absent.
    fn part(self, number: u64) -> Option<Self> {
        let found = self.parts()?.into_iter().rfind(|(found, _)| *found == number);
        Some(found.map(|(_, wire)| wire).unwrap_or_default())
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
    }
    None
}
