//! The webhook server, in the four versions of its library.

use crate::hook::Hook;
use crashloop_core::Crash;
use crashloop_race::{Mutex, Signal, go, note};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The functions in which the library's versions differ.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    register: fn(&Server, Arc<Hook>),
    inject_all: fn(&Server),
    /// The reply after a handler's panic. With none, Go's HTTP server breaks off the exchange.
    after_panic: fn(&Crash) -> Option<(u16, String)>,
}

impl Library {
    /// controller-runtime 0.6.1: only `Start` injects, and only once.
    pub const ORIGINAL: Self =
        Self { register: Server::add, inject_all: Server::inject_all, after_panic: |_| None };

    /// The same, with a mutex on the map.
    pub const LOCKED: Self = Self {
        register: |server, hook| server.locked(|| server.add(hook)),
        inject_all: |server| server.locked(|| server.inject_all()),
        ..Self::ORIGINAL
    };

    /// controller-runtime 0.6.4: `Register` injects too, once the route is there.
    pub const UPSTREAM_FIX: Self = Self {
        register: |server, hook| {
            server.locked(|| {
                server.add(Arc::clone(&hook));
                hook.inject();
            });
        },
        ..Self::LOCKED
    };

    /// A hook is whole before any request can reach it.
    pub const FIXED: Self = Self {
        register: |server, hook| {
            hook.inject();
            server.locked(|| server.add(hook));
        },
        inject_all: |_| {},
        after_panic: |crash| Some((500, crash.message.clone())),
    };
}

#[derive(Debug)]
pub(crate) struct Server {
    library: Library,
    lock: Mutex<()>,
    hooks: go::Map<String, Arc<Hook>>,
    /// Go's `ServeMux`, which has a lock of its own.
    routes: Mutex<BTreeMap<String, Arc<Hook>>>,
    pub listening: Signal,
}

impl Server {
    pub fn new(library: Library) -> Self {
        let (lock, routes) = Default::default();
        Self { library, lock, hooks: go::Map::make(), routes, listening: Signal::new() }
    }

    pub fn register(&self, hook: Arc<Hook>) {
        (self.library.register)(self, hook);
    }

    pub fn start(&self) {
        (self.library.inject_all)(self);
        self.listening.set();
        note(|| "loads the certificates, and listens");
    }

    /// The reply, if there is one. A handler's panic goes to `log`, and the process lives on.
    pub fn serve(&self, path: &str, body: &str, log: impl Fn(Crash)) -> Option<(u16, String)> {
        let route = self.routes.lock().get(path).cloned();
        let Some(hook) = route else { return Some((404, "404 page not found".to_owned())) };
        go::recover(|| Some(hook.handle(body))).unwrap_or_else(|crash| {
            let reply = (self.library.after_panic)(&crash);
            log(crash);
            reply
        })
    }

    fn add(&self, hook: Arc<Hook>) {
        let path = hook.path.clone();
        if self.hooks.get(&path).is_some() {
            go::panic(&format!("can't register duplicate path: {path}"));
        }
        self.hooks.insert(path.clone(), Arc::clone(&hook));
        let mut routes = self.routes.lock();
        routes.insert(path.clone(), hook);
        note(|| format!("adds {path} to the map, and its route"));
    }

    fn inject_all(&self) {
        let hooks = self.hooks.entries();
        note(|| format!("starts its one injection pass, over {} of the hooks", hooks.len()));
        hooks.values().for_each(|hook| hook.inject());
    }

    fn locked(&self, act: impl FnOnce()) {
        let _guard = self.lock.lock();
        act();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hook::review;
    use std::cell::Cell;

    #[test]
    fn only_the_fixed_library_answers_after_a_handlers_panic() {
        for (library, status) in [(Library::UPSTREAM_FIX, None), (Library::FIXED, Some(500))] {
            let server = Server::new(library);
            let logged = Cell::new(false);
            server.add(Hook::new("/bare"));
            let reply = server.serve("/bare", review("/bare"), |_| logged.set(true));
            assert_eq!((reply.map(|(status, _)| status), logged.get()), (status, true));
        }
    }
}
