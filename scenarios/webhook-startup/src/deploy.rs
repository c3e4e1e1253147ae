//! One deploy: the program starts, and a client calls its paths.

use crate::manager::{Main, Manager, SetUp};
use crate::server::Library;
use crate::{Call, Fact, Http, Step, hook};
use crashloop_race::{Journal, spawn};
use std::sync::Arc;
use std::time::Duration;

/// Kubernetes gives a rollout this long.
const PROGRESS_DEADLINE: Duration = Duration::from_secs(600);

/// Runs the program that `library` and `main` make, in the endpoints that `steps` describe.
pub fn deploy(library: Library, main: Main, steps: &[Step], journal: Journal<Fact>) {
    let manager = Manager::new(library);
    let mut set_up = SetUp { paths: Vec::new(), sleep: Duration::ZERO };
    let mut early = Vec::new();
    let mut late = Vec::new();
    for step in steps.iter().cloned() {
        match step {
            Step::Certificates => manager.certificates.set(),
            Step::Sleep { seconds } => set_up.sleep += Duration::from_secs(seconds.into()),
            Step::EarlyCall { path, http } => early.push((path, http)),
            Step::Hook { path, http } => {
                set_up.paths.push(path.clone());
                late.push((path, http));
            }
        }
    }
    main(Arc::clone(&manager), set_up);
    let client = spawn("client", move || {
        let call_each = |calls: Vec<(String, Http)>, is_early| {
            for (path, http) in calls {
                let log = |crash| journal.recovered(crash);
                let reply = manager.server.serve(&path, hook::review(&path), log);
                let reply = reply.ok_or_else(|| "the exchange was broken off".to_owned());
                journal.fact(Fact::Called(Call { path, http, is_early, reply }));
            }
        };
        if !manager.server.listening.wait_for(PROGRESS_DEADLINE) {
            return journal.fact(Fact::NeverListened);
        }
        call_each(early, true);
        manager.registered.wait();
        journal.fact(Fact::Up);
        call_each(late, false);
    });
    client.join();
}
