//! What was on a real API server before a run, under each name that the run wrote to.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Mutex;

use crashloop_apiserver::{Api, Key};
use crashloop_manifest::json::Json;

use super::created::Created;
use super::restore::Original;
use crate::cluster::request::get;
use crate::lock;

#[derive(Default)]
pub(super) struct Originals(Mutex<BTreeMap<Key, Original>>);

impl Originals {
    /// To be called before each write. A 404 is not kept, since it may only mean that the path has
    /// a version that is not served.
    pub async fn save(&self, api: &dyn Api, key: Key, path: &str) {
        if lock(&self.0).contains_key(&key) {
            return;
        }
        if let Ok(Some(object)) = get(api, path).await {
            self.keep(Original { key, path: path.to_owned(), object: Some(object) });
        }
    }

    pub fn note_created(&self, key: Key, path: &str) {
        self.keep(Original { key, path: path.to_owned(), object: None });
    }

    fn keep(&self, original: Original) {
        lock(&self.0).entry(original.key.clone()).or_insert(original);
    }

    /// To be called once every write has had its response.
    pub fn take(&self, created: &Created) -> Vec<Original> {
        let mut originals: Vec<Original> = take(&mut *lock(&self.0)).into_values().collect();
        // A write that overtakes the response to a create saves the new object.
        for original in &mut originals {
            original.object.take_if(|object| created.contains(object["metadata"]["uid"].text()));
        }
        // The default objects of a new namespace were not there either.
        let new_namespaces: BTreeSet<String> = originals
            .iter()
            .filter(|it| it.is_namespace() && it.object.is_none())
            .map(|it| it.key.name.clone())
            .collect();
        for original in &mut originals {
            if new_namespaces.contains(&original.key.namespace) {
                original.object = None;
            }
        }
        originals
    }
}
