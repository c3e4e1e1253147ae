//! Which write a request made, as told by lists alone. A response need not name a revision, and
//! the one that it names is someone else's if the request changed nothing.

use crashloop_manifest::Kind;
use crashloop_manifest::json::{Json, equal_without};
use serde_json::Value;

use super::monitor::resource_of;
use crate::{Answer, Api, Call, Key, Object, Verb};

/// The objects of one kind at one revision.
pub(super) struct Listing {
    pub revision: u64,
    pub objects: Vec<Object>,
}

impl Listing {
    /// At exactly `revision`, or else now.
    pub async fn of(api: &dyn Api, kind: &Kind, revision: Option<u64>) -> Result<Self, String> {
        let root = if kind.group.is_empty() { "api" } else { "apis" };
        let mut path = format!("/{root}/{}/{}", kind.api_version(), kind.plural);
        path.extend(revision.map(|it| format!("?resourceVersion={it}&resourceVersionMatch=Exact")));
        let failed = |cause: &str| format!("the API server does not list {}: {cause}", kind.plural);
        let Answer::Done(response) = api.send(Call::new("GET", &path, &Value::Null)).await else {
            return Err(failed("no response"));
        };
        let mut list: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let revision = list["metadata"]["resourceVersion"].text().parse();
        let revision = revision.map_err(|_| failed(list["message"].text()))?;
        let objects = list.items_mut("items").iter_mut().map(|item| {
            // The items of a built-in kind's list lack these.
            item.default_to("apiVersion", kind.api_version());
            item.default_to("kind", kind.kind.as_str());
            let [namespace, name] = ["namespace", "name"].map(|it| item["metadata"][it].text());
            Object::new(Key::new(&resource_of(kind), namespace, name), item.take())
        });
        Ok(Self { revision, objects: objects.collect() })
    }

    fn get(&self, key: &Key) -> Option<&Object> {
        self.objects.iter().find(|it| it.key() == key)
    }
}

/// The revision that `call` made, or `None` if that is in doubt. `before` was listed before it was
/// sent, and `response` is the body of its successful response. Meanwhile only the subject and the
/// cluster's own controllers may have written.
pub(super) async fn revision_of(
    api: &dyn Api,
    kind: &Kind,
    (call, response): (&Call, &[u8]),
    before: &Listing,
) -> Option<u64> {
    let mut changed = Listing::of(api, kind, None).await.ok()?;
    let key = written_key(call, response, before, &changed)?;
    let old = before.get(&key);
    let differs =
        |listing: &Listing| listing.get(&key).map(Object::revision) != old.map(Object::revision);
    if !differs(&changed) {
        return None;
    }
    // Bisect for the first change to the object.
    let mut unchanged = before.revision;
    while unchanged + 1 < changed.revision {
        let middle = unchanged.midpoint(changed.revision);
        let listing = Listing::of(api, kind, Some(middle)).await.ok()?;
        if differs(&listing) {
            changed = Listing { revision: middle, ..listing };
        } else {
            unchanged = middle;
        }
    }
    could_make(call, kind, old, changed.get(&key)).then_some(changed.revision)
}

fn written_key(call: &Call, response: &[u8], before: &Listing, after: &Listing) -> Option<Key> {
    if !call.name.is_empty() {
        return Some(call.key());
    }
    let is_in_scope = |it: &&Object| it.key().namespace == call.namespace;
    if call.verb == Verb::DeleteCollection {
        let mut objects = before.objects.iter().filter(is_in_scope);
        return Some(objects.find(|it| is_deletion(it, after.get(it.key())))?.key().clone());
    }
    if let Ok(created) = serde_json::from_slice::<Value>(response) {
        return Some(Key { name: created["metadata"]["name"].as_str()?.to_owned(), ..call.key() });
    }
    // The response is in protobuf, which holds the uid as plain text.
    let is_named = |it: &&Object| {
        before.get(it.key()).is_none()
            && response.windows(it.uid().len().max(1)).any(|part| part == it.uid().as_bytes())
    };
    Some(after.objects.iter().filter(is_in_scope).find(is_named)?.key().clone())
}

/// Tells the request's change from one by the cluster's controllers, which mostly write statuses.
fn could_make(call: &Call, kind: &Kind, old: Option<&Object>, new: Option<&Object>) -> bool {
    let Some(old) = old else { return !matches!(call.verb, Verb::Delete | Verb::DeleteCollection) };
    if matches!(call.verb, Verb::Delete | Verb::DeleteCollection) || call.subresource == "eviction"
    {
        return is_deletion(old, new);
    }
    // An update can end an object only by removing its last finalizer.
    let Some(new) = new else { return old["metadata"].has("finalizers") };
    let is_of_status = kind.has_status
        && equal_without(old, new, &["status", "metadata"])
        && old["status"] != new["status"];
    call.verb != Verb::Create
        && !is_deletion(old, Some(new))
        && is_of_status == (call.subresource == "status")
}

fn is_deletion(old: &Object, new: Option<&Object>) -> bool {
    !old.is_terminating() && new.is_none_or(Object::is_terminating)
}
