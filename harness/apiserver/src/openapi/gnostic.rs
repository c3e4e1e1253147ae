//! An OpenAPI v2 document as the protobuf that client-go asks for.
//!
//! The numbers are those of the fields in gnostic's `OpenAPIv2.proto`. Bounds, patterns and enums are
//! left out, since no client of Kubernetes checks them.

use crashloop_manifest::json::Json;
use serde_json::Value;

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn of(number: u64, part: Self) -> Self {
        Self::default().parts(number, [part])
    }

    fn parts(mut self, number: u64, parts: impl IntoIterator<Item = Self>) -> Self {
        for Self(bytes) in parts {
            self.varint(number << 3 | 2);
            self.varint(bytes.len() as u64);
            self.0.extend(bytes);
        }
        self
    }

    /// A string, or each in a list of them.
    fn text(self, number: u64, value: &Value) -> Self {
        let texts = value.as_str().into_iter().chain(value.items().iter().map(Json::text));
        self.parts(number, texts.map(|text| Self(text.into())))
    }

    fn part(self, number: u64, value: &Value, encode: fn(&Value) -> Self) -> Self {
        self.parts(number, value.is_object().then(|| encode(value)))
    }

    /// A map, which gnostic holds as a list of names and values.
    fn named<'a>(
        self,
        number: u64,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
        encode: fn(&Value) -> Self,
    ) -> Self {
        let entry = |(name, value): (&String, _)| {
            Self::of(1, Self(name.as_str().into())).parts(2, [encode(value)])
        };
        self.parts(number, entries.map(entry))
    }

    /// Each is held as YAML, of which JSON is a form.
    fn extensions(self, number: u64, object: &Value) -> Self {
        let entries = object.entries().filter(|(name, _)| name.starts_with("x-"));
        self.named(number, entries, |value| Self::of(2, Self(value.to_string().into())))
    }

    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }
}

fn new() -> Message {
    Message::default()
}

pub(super) fn document(document: &Value) -> Vec<u8> {
    let path =
        |item: &Value| new().part(2, &item["get"], operation).part(8, &item["patch"], operation);
    let message = new()
        .text(1, &document["swagger"])
        .part(2, &document["info"], |info| new().text(1, &info["title"]).text(2, &info["version"]))
        .parts(8, [new().named(2, document["paths"].entries(), path)])
        .part(9, &document["definitions"], schemas);
    message.0
}

fn operation(operation: &Value) -> Message {
    let in_query = |it: &Value| {
        let parameter = new().text(2, &it["in"]).text(4, &it["name"]).text(6, &it["type"]);
        Message::of(1, Message::of(2, Message::of(3, parameter)))
    };
    let response = |it: &Value| Message::of(1, new().text(1, &it["description"]));
    new()
        .text(7, &operation["consumes"])
        .parts(8, operation["parameters"].items().iter().map(in_query))
        .parts(9, [new().named(1, operation["responses"].entries(), response)])
        .extensions(13, operation)
}

fn schemas(by_name: &Value) -> Message {
    new().named(1, by_name.entries(), schema)
}

fn schema(it: &Value) -> Message {
    let wrapped = |inner: &Value| Message::of(1, schema(inner));
    new()
        .text(1, &it["$ref"])
        .text(2, &it["format"])
        .text(4, &it["description"])
        .text(19, &it["required"])
        .part(21, &it["additionalProperties"], wrapped)
        .parts(22, it.has("type").then(|| new().text(1, &it["type"])))
        .part(23, &it["items"], wrapped)
        .part(25, &it["properties"], schemas)
        .extensions(31, it)
}
