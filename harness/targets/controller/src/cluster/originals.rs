//! The objects that were on a real API server before a run changed them, so that the next run
//! finds them as they were.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Mutex;

use crashloop_apiserver::{Api, Call, Key};
use serde_json::Value;

use super::send;
use crate::lock;

/// By key: the object's path and its first state, or `None` if the run created it.
#[derive(Default)]
pub(super) struct Originals(Mutex<BTreeMap<Key, Option<(String, Value)>>>);

impl Originals {
    /// To be called before each write.
    pub async fn save(&self, api: &dyn Api, call: &Call) {
        if call.name.is_empty() || lock(&self.0).contains_key(&call.key()) {
            return;
        }
        let path = call.path().strip_suffix(&call.subresource).unwrap_or(call.path());
        let path = path.trim_end_matches('/');
        let original = send(api, "GET", path, &Value::Null).await.ok();
        lock(&self.0).entry(call.key()).or_insert(original.map(|it| (path.to_owned(), it)));
    }

    pub fn note_created(&self, key: Key) {
        lock(&self.0).entry(key).or_default();
    }

    /// To be called once the objects that the run created are gone.
    pub async fn restore(&self, api: &dyn Api) {
        let originals = take(&mut *lock(&self.0));
        for (path, mut original) in originals.into_values().flatten() {
            match send(api, "GET", &path, &Value::Null).await {
                Ok(current) => {
                    original["metadata"]["uid"] = current["metadata"]["uid"].clone();
                    let mut version = current["metadata"]["resourceVersion"].clone();
                    for path in [path.clone(), format!("{path}/status")] {
                        original["metadata"]["resourceVersion"] = version.clone();
                        if let Ok(written) = send(api, "PUT", &path, &original).await {
                            version = written["metadata"]["resourceVersion"].clone();
                        }
                    }
                }
                Err(_) => {
                    original["metadata"]["resourceVersion"] = Value::Null;
                    let (collection, _) = path.rsplit_once('/').unwrap_or_default();
                    let _ = send(api, "POST", collection, &original).await;
                }
            }
        }
    }
}
