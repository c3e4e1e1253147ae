//! Watches: cursors over the store's history.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::resource::Resource;
use crate::rest::{Request, View};
use crate::selector::Selector;
use crate::webhooks::{Attempt, Outcome, Stop};
use crate::{ApiServer, Change, Event, EventKind, Key, Object, Status};
use crashloop_manifest::json::Json;

/// How far a watch has got. The server keeps nothing about it, so it may lag, or be dropped.
#[derive(Clone)]
pub struct Watch {
    resource: Arc<Resource>,
    namespace: String,
    selector: Arc<Selector>,
    view: View,
    revision: u64,
    /// The objects that existed at the start and are yet to be sent, last first.
    initial: Vec<Object>,
    owes_end_of_initial: bool,
    wants_bookmarks: bool,
    timeout: Option<Duration>,
    is_over: bool,
}

impl Watch {
    pub(crate) fn new(
        request: &Request,
        selector: Selector,
        revision: u64,
        mut initial: Vec<Object>,
    ) -> Result<Self, Status> {
        let call = request.call;
        let seconds = call.number("timeoutSeconds")?.filter(|seconds| *seconds > 0);
        let wants_bookmarks = call.flag("allowWatchBookmarks");
        initial.reverse();
        Ok(Self {
            resource: request.resource.clone(),
            namespace: call.namespace.clone(),
            selector: Arc::new(selector),
            view: request.view,
            revision,
            initial,
            owes_end_of_initial: wants_bookmarks && call.flag("sendInitialEvents"),
            wants_bookmarks,
            timeout: seconds
                .map(|seconds| Duration::from_secs(seconds.min(u32::MAX.into()) as u64)),
            is_over: false,
        })
    }

    /// Whether it has ended: after an error, or because its definition changed or went.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// After how long the client asked for it to end.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn takes_bookmark(&self) -> bool {
        self.wants_bookmarks
            && self.initial.is_empty()
            && !self.owes_end_of_initial
            && !self.is_over
    }

    /// An object that comes into the selector is added, and one that leaves it is deleted.
    fn sees(&self, change: &Change) -> Option<(EventKind, Object)> {
        let key = change.object.key();
        let is_in_scope = self.namespace.is_empty() || self.namespace == key.namespace;
        if key.resource != self.resource.stored_name() || !is_in_scope {
            return None;
        }
        let before = change.before.as_ref().filter(|before| self.selector.matches(before));
        match (before, self.selector.matches(&change.object)) {
            (Some(_), true) => Some((change.kind, change.object.clone())),
            (None, true) => Some((EventKind::Added, change.object.clone())),
            (Some(before), false) => {
                Some((EventKind::Deleted, before.at_revision(change.revision)))
            }
            (None, false) => None,
        }
    }

    fn bookmark(&self) -> Event {
        let mut metadata = json!({"resourceVersion": self.revision.to_string()});
        if self.owes_end_of_initial {
            metadata.set("annotations", json!({"k8s.io/initial-events-end": "true"}));
        }
        let object = Object::new(Key::default(), self.view.bare(&self.resource, metadata));
        Event { kind: EventKind::Bookmark, object }
    }

    fn event(&self, kind: EventKind, stored: &Object, attempt: &Attempt) -> Outcome<Event> {
        Ok(Event { kind, object: self.view.of(&self.resource.present(stored, attempt)?) })
    }

    pub(crate) fn fail(&mut self, status: &Status) -> Event {
        self.is_over = true;
        Event::error(status)
    }
}

impl ApiServer {
    /// The watch's next event, or `None` if it has seen everything or is over.
    #[doc(hidden)]
    pub fn next_event(&mut self, watch: &mut Watch) -> Option<Event> {
        self.advance(watch, &Attempt::new(0, self.time)).unwrap_or_else(|stop| {
            Some(match stop {
                Stop::Refused(status) => watch.fail(&status),
                Stop::Ask(webhook) => watch.fail(&self.refuse_webhook(&webhook)),
            })
        })
    }

    /// A bookmark at the watch's position, if it asked for bookmarks and one may be sent now.
    #[doc(hidden)]
    pub fn bookmark(&self, watch: &Watch) -> Option<Event> {
        watch.takes_bookmark().then(|| watch.bookmark())
    }

    pub(crate) fn advance(&self, watch: &mut Watch, attempt: &Attempt) -> Outcome<Option<Event>> {
        if watch.is_over {
            return Ok(None);
        }
        if let Some(object) = watch.initial.last() {
            let event = watch.event(EventKind::Added, object, attempt)?;
            watch.initial.pop();
            return Ok(Some(event));
        }
        if watch.owes_end_of_initial {
            let event = watch.bookmark();
            watch.owes_end_of_initial = false;
            return Ok(Some(event));
        }
        let oldest = self.store.compacted();
        if watch.revision < oldest {
            let why = format!("too old resource version: {} ({oldest})", watch.revision);
            return Err(Status::expired(&why).into());
        }
        for change in self.changes_since(watch.revision) {
            let seen = watch.sees(change);
            let event =
                seen.map(|(kind, object)| watch.event(kind, &object, attempt)).transpose()?;
            watch.revision = change.revision;
            if event.is_some() {
                return Ok(event);
            }
        }
        if watch.resource.is_custom {
            let served = self.catalog.find(&watch.resource.name, &watch.resource.kind.version);
            watch.is_over = !served.is_some_and(|served| Arc::ptr_eq(served, &watch.resource));
        }
        Ok(None)
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "watch of {} at {}", self.resource.name, self.revision)
    }
}
