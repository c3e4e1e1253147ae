//! A sync hook's reply, decoded as Go decodes it.

use crashloop_race::go;
use serde::Deserialize;
use serde_json::{Map, Value};

/// `status` is nil if it was absent or null, and so is a child that was null.
pub(crate) struct Reply {
    pub status: go::Map<String, Value>,
    pub children: Vec<go::Pointer<Value>>,
}

#[derive(Default, Deserialize)]
struct Json {
    status: Option<Map<String, Value>>,
    children: Option<Vec<Option<Map<String, Value>>>>,
}

impl Reply {
    pub fn decode(body: &[u8]) -> Result<Self, String> {
        let undecodable = |cause: serde_json::Error| format!("cannot decode the reply: {cause}");
        // By way of a map, because serde would also take a list for a struct, and Go would not.
        let fields: Option<Map<_, _>> = serde_json::from_slice(body).map_err(undecodable)?;
        let json =
            Json::deserialize(Value::Object(fields.unwrap_or_default())).map_err(undecodable)?;
        let children = json.children.unwrap_or_default();
        if children.iter().flatten().any(|child| !child.get("kind").is_some_and(Value::is_string)) {
            return Err("cannot decode the reply: a child has no kind".to_owned());
        }
        let pointer = |child: Option<_>| go::Pointer::new(child.map(|it| Value::Object(it).into()));
        Ok(Self {
            status: json.status.map(|status| status.into_iter().collect()).unwrap_or_default(),
            children: children.into_iter().map(pointer).collect(),
        })
    }
}
