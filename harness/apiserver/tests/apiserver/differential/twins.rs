//! Comparing what two servers say, although each makes up its own uids, versions and addresses.

use std::collections::BTreeMap;

use crashloop_manifest::TOKEN_VOLUME_PREFIX;
use serde_json::Value;

use crate::support::text;

const TIMES: [&str; 4] =
    ["creationTimestamp", "deletionTimestamp", "time", "lastPhaseTransitionTime"];

/// The made-up values that stand for each other. A uid or a version must always have the same twin.
#[derive(Default)]
pub struct Twins {
    theirs: BTreeMap<(&'static str, String), Value>,
    ours: BTreeMap<(&'static str, String), Value>,
    /// The other server's versions that changed nothing.
    rewrites: Vec<Value>,
}

fn class_of(field: &str, value: &Value) -> Option<&'static str> {
    match field {
        "name" if text(value).starts_with(TOKEN_VOLUME_PREFIX) => Some("allocated"),
        "uid" | "controller-uid" | "batch.kubernetes.io/controller-uid" => Some("uid"),
        "resourceVersion" => Some("version"),
        "clusterIP" | "clusterIPs" | "nodePort" => Some("allocated"),
        _ => None,
    }
}

impl Twins {
    /// Rewrites a request for the other server.
    pub fn translate(&self, value: &mut Value) {
        self.translate_at("", value);
    }

    fn translate_at(&self, field: &str, value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.iter_mut().for_each(|(field, part)| self.translate_at(field, part))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.translate_at(field, item)),
            _ => {
                if let Some(twin) = class_of(field, value)
                    .and_then(|class| self.theirs.get(&(class, value.to_string())))
                {
                    *value = twin.clone();
                }
            }
        }
    }

    /// Lets a write that kept our version have made a new one on the other server, and says if it did.
    pub fn allow_rewrite(&mut self, ours: &Value, theirs: &Value) -> bool {
        let [our, their] = [ours, theirs].map(|it| &it["metadata"]["resourceVersion"]);
        let is_new = their.is_string() && !self.ours.contains_key(&("version", their.to_string()));
        let twin = self.theirs.get_mut(&("version", our.to_string())).filter(|_| is_new);
        let Some(twin) = twin else { return false };
        *twin = their.clone();
        self.rewrites.push(their.clone());
        true
    }

    pub fn is_rewrite(&self, event: &Value) -> bool {
        self.rewrites.contains(&event["object"]["metadata"]["resourceVersion"])
    }

    /// Names the first place that differs.
    pub fn compare(&mut self, ours: &Value, theirs: &Value) -> Result<(), String> {
        self.compare_at("", ours, theirs)
    }

    fn compare_at(&mut self, field: &str, ours: &Value, theirs: &Value) -> Result<(), String> {
        let is_same = match (ours, theirs) {
            (Value::Object(our), Value::Object(their)) if our.keys().eq(their.keys()) => {
                let mut pairs = our.iter().zip(their.values());
                return pairs.try_for_each(|((field, our), their)| {
                    self.compare_at(field, our, their).map_err(|rest| format!(".{field}{rest}"))
                });
            }
            (Value::Array(our), Value::Array(their)) if our.len() == their.len() => {
                let mut pairs =
                    in_order(field, our).into_iter().zip(in_order(field, their)).enumerate();
                return pairs.try_for_each(|(index, (our, their))| {
                    self.compare_at(field, our, their).map_err(|rest| format!("[{index}]{rest}"))
                });
            }
            (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_)) => {
                match class_of(field, ours).and(class_of(field, theirs)) {
                    Some(class) => self.pair(class, ours, theirs),
                    None => ours == theirs || TIMES.contains(&field),
                }
            }
            _ => ours == theirs,
        };
        if is_same {
            return Ok(());
        }
        let (ours, theirs) = (ours.to_string(), theirs.to_string());
        let alike =
            ours.bytes().zip(theirs.bytes()).take_while(|(our, their)| our == their).count();
        let start = ours.floor_char_boundary(alike.saturating_sub(150));
        Err(format!(" differs\n model: {:.400}\n other: {:.400}", &ours[start..], &theirs[start..]))
    }

    fn pair(&mut self, class: &'static str, ours: &Value, theirs: &Value) -> bool {
        let forth = self.theirs.insert((class, ours.to_string()), theirs.clone());
        let back = self.ours.insert((class, theirs.to_string()), ours.clone());
        match class {
            "allocated" => (ours == "None") == (theirs == "None"),
            _ => forth.is_none_or(|it| it == *theirs) && back.is_none_or(|it| it == *ours),
        }
    }
}

/// Managers are listed by the second in which they wrote, which depends on the clock.
fn in_order<'a>(field: &str, items: &'a [Value]) -> Vec<&'a Value> {
    let mut items = Vec::from_iter(items);
    if field == "managedFields" {
        items.sort_by_key(|it| {
            ["manager", "operation", "apiVersion", "subresource"].map(|key| text(&it[key]))
        });
    }
    items
}
