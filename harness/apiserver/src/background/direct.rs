//! For a harness that plays the rest of the cluster itself, on a server in
//! [`Background::Manual`](super::Background::Manual). Nothing here is a request, so nothing is
//! admitted or validated.

use serde_json::Value;

use super::Task;
use crate::object::timestamp;
use crate::rest::is_released;
use crate::{ApiServer, Call, Key, Object, names};
use crashloop_manifest::json::Json;

/// Does the deletion work that is queued now, but not any further work that this triggers. False if
/// nothing was queued.
///
/// Workloads are left to [`enter_phase`](super::enter_phase). The garbage collector looks only at
/// objects that are `collectable`, since the others may have owners which the harness left out.
pub fn advance_deletions(server: &mut ApiServer, collectable: impl Fn(&Object) -> bool) -> bool {
    let queued = server.backlog.queue.len();
    for _ in 0..queued {
        let is_wanted = match server.backlog.queue.front() {
            Some((Task::MakeReady, _)) | None => false,
            Some((Task::Collect, key)) => server.get(key).is_some_and(&collectable),
            Some(_) => true,
        };
        if is_wanted {
            server.step();
        } else {
            server.backlog.take_next();
        }
    }
    queued > 0
}

/// Stores `object` as it is. One with no uid gets a uid and a creation time. One that is being
/// deleted, and that nothing holds any more, is removed.
pub fn store_directly(server: &mut ApiServer, key: &Key, mut object: Value) {
    if is_released(key, &object) {
        server.erase(key);
        return;
    }
    let metadata = object.slot("metadata");
    if !metadata.has("uid") {
        metadata.set("uid", names::uid(server.begin(&any_write()).serial));
        metadata.set("creationTimestamp", timestamp(server.time));
    }
    server.commit(key.clone(), object);
}

/// Removes an object at once, whatever its finalizers, and gives its last state.
pub fn erase_directly(server: &mut ApiServer, key: &Key) -> Option<Object> {
    server.erase(key)
}

/// Passes over the uids of the next `writes` writes, so that the next clone of `server` hands out
/// none that an earlier clone did.
pub fn skip_uids(server: &mut ApiServer, writes: u64) {
    server.serial += writes;
}

/// Uids are made from the count of the writes that have begun.
fn any_write() -> Call {
    Call::new("POST", "/api/v1/namespaces", &Value::Null)
}
