//! The manager, its certificate controller, and the two orders in which `main` can set them up.

use crate::hook::Hook;
use crate::server::{Library, Server};
use crashloop_race::{Mutex, Signal, note, sleep, spawn};
use std::sync::Arc;
use std::time::Duration;

const CERTIFICATES_TAKE: Duration = Duration::from_secs(2);

/// The program's `main`. It returns once its threads are started.
pub type Main = fn(Arc<Manager>, SetUp);

/// The hooks to register, and how long to sleep first.
#[derive(Debug)]
pub struct SetUp {
    pub(crate) paths: Vec<String>,
    pub(crate) sleep: Duration,
}

/// Starts the manager, and registers once its certificate controller is done.
pub fn start_then_register(manager: Arc<Manager>, set_up: SetUp) {
    let shared = Arc::clone(&manager);
    spawn("set-up", move || shared.register_hooks(&set_up));
    manager.start();
}

/// Registers, and only then starts the manager.
pub fn register_then_start(manager: Arc<Manager>, set_up: SetUp) {
    spawn("set-up", move || {
        manager.register_hooks(&set_up);
        manager.start();
    });
}

/// Runs the certificate controller and, once someone has asked for it, the webhook server.
#[derive(Debug)]
pub struct Manager {
    state: Mutex<State>,
    pub(crate) server: Server,
    /// The certificate files are on disk.
    pub(crate) certificates: Signal,
    pub(crate) registered: Signal,
}

#[derive(Debug, Default)]
struct State {
    running: bool,
    has_server: bool,
}

impl Manager {
    pub(crate) fn new(library: Library) -> Arc<Self> {
        let (state, certificates, registered) = Default::default();
        Arc::new(Self { state, server: Server::new(library), certificates, registered })
    }

    fn start(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.running = true;
        note(|| "starts the manager");
        let manager = Arc::clone(self);
        spawn("certificates", move || {
            sleep(CERTIFICATES_TAKE);
            manager.certificates.set();
            note(|| "has written the certificates");
        });
        if state.has_server {
            self.spawn_server();
        }
    }

    fn register_hooks(self: &Arc<Self>, set_up: &SetUp) {
        note(|| "waits for the certificates");
        self.certificates.wait();
        sleep(set_up.sleep);
        let server = self.webhook_server();
        set_up.paths.iter().for_each(|path| server.register(Hook::new(path)));
        self.registered.set();
    }

    /// A manager that is running starts whatever is added to it, at once.
    fn webhook_server(self: &Arc<Self>) -> &Server {
        let mut state = self.state.lock();
        note(|| "asks the manager for the webhook server");
        if !std::mem::replace(&mut state.has_server, true) && state.running {
            self.spawn_server();
        }
        &self.server
    }

    fn spawn_server(self: &Arc<Self>) {
        let manager = Arc::clone(self);
        spawn("server", move || manager.server.start());
    }
}
