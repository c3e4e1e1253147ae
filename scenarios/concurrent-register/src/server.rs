//! The webhook server's table of hooks, and three ways to add to it.

use crashloop_race::{Mutex, go, note};

/// Adds a hook, which is known here by its owner's name. A path that is taken is refused by a panic.
pub type Register = fn(&Server, &str, &str);

/// What the set-up threads share.
#[derive(Debug)]
pub struct Server {
    lock: Mutex<()>,
    hooks: go::Map<String, String>,
}

/// As in controller-runtime 0.6.1.
pub fn register_unlocked(server: &Server, path: &str, hook: &str) {
    server.refuse_duplicate(path);
    server.insert(path, hook);
}

/// The map is safe, but the path can be taken between the two locks.
pub fn register_with_split_lock(server: &Server, path: &str, hook: &str) {
    let checking = server.lock.lock();
    server.refuse_duplicate(path);
    drop(checking);
    let _inserting = server.lock.lock();
    server.insert(path, hook);
}

/// As in controller-runtime 0.6.4.
pub fn register_with_one_lock(server: &Server, path: &str, hook: &str) {
    let _registering = server.lock.lock();
    server.refuse_duplicate(path);
    server.insert(path, hook);
}

impl Server {
    pub(crate) fn new() -> Self {
        Self { lock: Mutex::new(()), hooks: go::Map::make() }
    }

    /// The status and the body with which a request for `path` is answered.
    pub(crate) fn serve(&self, path: &str) -> (u16, String) {
        self.hooks.get(path).map_or((404, "404 page not found".to_owned()), |hook| (200, hook))
    }

    fn refuse_duplicate(&self, path: &str) {
        if self.hooks.get(path).is_some() {
            go::panic(&format!("can't register duplicate path: {path}"));
        }
        note(|| format!("finds {path} free"));
    }

    fn insert(&self, path: &str, hook: &str) {
        self.hooks.insert(path.to_owned(), hook.to_owned());
    }
}
