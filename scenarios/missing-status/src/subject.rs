//! The controller under its supervisor, between the API server and the hook.

use crate::cases::Step;
use crate::checks::{Stored, Sync, checks};
use crate::controller::{Controller, Release};
use crate::hook::{self, Hook};
use crashloop_core::{Case, Check, Exhibit, History, Subject, Trouble};
use crashloop_peers::{ApiServer, Kube, Mock, Supervisor, Wire, custom_resource};
use serde_json::{Value, json};
use std::time::Duration;

/// So many crashes in a row show a loop that never ends, since nothing changes between them.
const CRASHES_MAX: u32 = 4;
const TRIES_MAX: u32 = 2;
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Composite {
    release: Release,
    kube: Kube,
    hook: Mock<Hook>,
}

impl Composite {
    pub fn start(release: Release, wire: Wire) -> Result<Self, Trouble> {
        let objects = [
            custom_resource(
                "Site",
                json!({ "type": "object", "properties": { "edits": { "type": "integer" } } }),
            ),
            json!({ "apiVersion": "example.com/v1", "kind": "Site", "metadata": { "name": "shop" }, "spec": { "edits": 0 } }),
        ];
        Ok(Self {
            release,
            kube: Kube::start(wire, &objects)?,
            hook: Mock::start(wire, hook::handle)?,
        })
    }

    /// Lets the controller work while the hook answers so.
    fn work(&mut self, hook: Hook, supervisor: &mut Supervisor, history: &mut History<Sync>) {
        let reply =
            if hook.0 == 200 { serde_json::from_slice::<Value>(&hook.1).ok() } else { None };
        self.hook.set(hook);
        let mut crashes = 0;
        let mut tries = 0;
        while tries < TRIES_MAX {
            let before = self.kube.with(|server| stored(server));
            let ended = supervisor.run(history, |history, now| {
                let log = &mut |words| history.note(now, "controller", words);
                let kube = &mut self.kube;
                let hook = &mut self.hook;
                Controller { release: self.release, kube, hook, log }.reconcile()
            });
            let Some(result) = ended else {
                crashes += 1;
                if crashes == CRASHES_MAX {
                    return history.tag("with a crash on every restart");
                }
                continue;
            };
            tries = if result.is_ok() { TRIES_MAX } else { tries + 1 };
            let after = self.kube.with(|server| stored(server));
            history.fact(
                supervisor.now,
                "controller",
                Sync { reply: reply.clone(), result, before, after },
            );
            supervisor.now += RETRY_AFTER;
        }
    }

    /// A user edits the parent's spec between the controller's read and its write.
    fn cause_conflicts(&self, mut left: u8) {
        self.kube.meddle(move |server, call| {
            if call.subresource == "status" && left > 0 {
                left -= 1;
                let mut parent = stored(server).parent;
                parent["spec"]["edits"] = parent["metadata"]["generation"].clone();
                return server.update(&parent).err();
            }
            None
        });
    }
}

fn stored(server: &ApiServer) -> Stored {
    let parent = server.list("sites.example.com", "default").next().map(|parent| parent.to_value());
    let warnings = server.list("events", "default").filter(|it| it.to_value()["type"] == "Warning");
    Stored { parent: parent.unwrap_or_default(), warnings: warnings.count() }
}

impl Subject for Composite {
    type Step = Step;
    type Fact = Sync;

    fn checks(&self) -> Vec<Box<dyn Check<Sync>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Sync>) -> Result<(), Trouble> {
        self.kube.reset();
        let mut supervisor = Supervisor::default();
        self.work(Hook::default(), &mut supervisor, history);
        for step in &case.steps {
            if let Step::Conflicts(count) = step {
                history.tag("with conflicts");
                self.cause_conflicts(*count);
            }
            step.hook().into_iter().for_each(|hook| self.work(hook, &mut supervisor, history));
        }
        self.kube.take_trouble().and(self.hook.take_trouble())
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let exhibit = |step: &Step| {
            let Step::Reply(mutant) = step else { return None };
            let (text, sample) =
                (format!("{:#}\n", mutant.value()), format!("{:#}\n", mutant.sample));
            Some(Exhibit { title: "The hook's reply".to_owned(), text, sample: Some(sample) })
        };
        case.steps.iter().filter_map(exhibit).collect()
    }
}
