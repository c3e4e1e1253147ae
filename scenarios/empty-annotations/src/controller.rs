//! The service catalog's controller: it provisions instances, and binds to those that are ready.

use crate::broker::Broker;
use crashloop_peers::{Kube, Mock, Status};
use crashloop_race::go;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) const INSTANCES: &str = "/apis/example.com/v1/namespaces/default/instances";
pub(crate) const BINDINGS: &str = "/apis/example.com/v1/namespaces/default/bindings";
const POLL_EVERY: Duration = Duration::from_secs(1);

type Annotations = go::Map<String, String>;

/// What differs between the controller's releases.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// Marks a waiting binding as changed, so that it is reconciled without its back-off.
    pub(crate) trigger: Option<fn(&mut Annotations, String)>,
    pub(crate) back_off_first: Duration,
}

impl Release {
    /// 0.3.0-beta.2: a binding waits for its back-off.
    pub const BEFORE_TRIGGER: Self =
        Self { trigger: None, back_off_first: Duration::from_secs(30) };

    /// 0.3.0.
    pub const BUGGY: Self = Self {
        trigger: Some(|annotations, time| {
            annotations.insert("reconciliationTriggered".to_owned(), time);
        }),
        ..Self::BEFORE_TRIGGER
    };

    /// A nil map is allocated first.
    pub const FIXED: Self = Self {
        trigger: Some(|annotations, time| {
            if annotations.is_nil() {
                *annotations = go::Map::make();
            }
            annotations.insert("reconciliationTriggered".to_owned(), time);
        }),
        ..Self::BEFORE_TRIGGER
    };
}

/// One life of the process. All that it remembers is each waiting binding's back-off.
pub(crate) struct Controller {
    release: Release,
    waiting: BTreeMap<String, Retry>,
}

struct Retry {
    seen_version: Value,
    due: Duration,
    delay: Duration,
}

/// The controller's peers, its clock and its log.
pub(crate) struct World<'a> {
    pub kube: &'a mut Kube,
    pub broker: &'a mut Mock<Broker>,
    pub now: Duration,
    pub log: &'a mut dyn FnMut(String),
}

impl Controller {
    pub fn new(release: Release) -> Self {
        Self { release, waiting: BTreeMap::new() }
    }

    /// Refreshes its cache and reconciles what is due. Returns when there is more to do, if ever.
    pub fn tick(&mut self, world: &mut World) -> Result<Option<Duration>, Status> {
        let instances = world.kube.list(INSTANCES)?;
        let bindings = world.kube.list(BINDINGS)?;
        let mut next = Vec::new();
        for binding in bindings.iter().filter(|binding| !is_ready(binding)) {
            next.extend(self.reconcile_binding(binding, &instances, world)?);
        }
        for instance in instances.iter().filter(|instance| !is_ready(instance)) {
            if provision(instance, world)? {
                self.trigger_bindings(instance, &bindings, world)?;
            }
            next.push(world.now + POLL_EVERY);
        }
        Ok(next.into_iter().min())
    }

    fn reconcile_binding(
        &mut self,
        binding: &Value,
        instances: &[Value],
        world: &mut World,
    ) -> Result<Option<Duration>, Status> {
        let name = name(binding);
        let version = &binding["metadata"]["resourceVersion"];
        let retry = self.waiting.get(name);
        if let Some(retry) = retry.filter(|it| it.due > world.now && it.seen_version == *version) {
            return Ok(Some(retry.due));
        }
        if let Some(instance) = instances.iter().find(|it| binds(binding, it) && is_ready(it)) {
            let path = format!("{}/service_bindings/{}", at_broker(instance), uid(binding));
            if world.broker.send("PUT", &path, &json!({ "service_id": "database" })).0 < 300 {
                (world.log)(format!("binds {name}, and saves it as Ready"));
                return save_status(BINDINGS, binding, "Ready", world).map(|()| None);
            }
        }
        let delay = retry.map_or(self.release.back_off_first, |retry| retry.delay * 2);
        (world.log)(format!("cannot bind {name} yet, and will try again in {} s", delay.as_secs()));
        let due = world.now + delay;
        self.waiting.insert(name.to_owned(), Retry { seen_version: version.clone(), due, delay });
        Ok(Some(due))
    }

    fn trigger_bindings(
        &self,
        instance: &Value,
        cached: &[Value],
        world: &mut World,
    ) -> Result<(), Status> {
        let Some(trigger) = self.release.trigger else { return Ok(()) };
        for binding in cached.iter().filter(|it| binds(it, instance) && !is_ready(it)) {
            let mut copy = binding.clone();
            let mut annotations = decode(&copy["metadata"]["annotations"]);
            (world.log)(format!("annotates {}, which is not Ready", name(binding)));
            trigger(&mut annotations, format!("{} s", world.now.as_secs()));
            copy["metadata"]["annotations"] = json!(annotations.entries());
            world.kube.send("PUT", &format!("{BINDINGS}/{}", name(binding)), &copy)?;
        }
        Ok(())
    }
}

/// Asks the broker for the instance, or how far it has got. Says whether it has become Ready.
fn provision(instance: &Value, world: &mut World) -> Result<bool, Status> {
    let path = at_broker(instance);
    let is_done = if instance["status"]["phase"] == "Provisioning" {
        let (_, reply) = world.broker.send("GET", &format!("{path}/last_operation"), &Value::Null);
        serde_json::from_slice::<Value>(&reply).is_ok_and(|reply| reply["state"] == "succeeded")
    } else {
        let (_, catalog) = world.broker.send("GET", "/v2/catalog", &Value::Null);
        let catalog: Value = serde_json::from_slice(&catalog).unwrap_or_default();
        let service = &catalog["services"][0]["id"];
        let request = json!({ "service_id": service, "plan_id": instance["spec"]["plan"] });
        let (code, _) = world.broker.send("PUT", &path, &request);
        (world.log)(format!("asks the broker for {}, and gets {code}", name(instance)));
        if code == 202 {
            save_status(INSTANCES, instance, "Provisioning", world)?;
        }
        matches!(code, 200 | 201)
    };
    if is_done {
        save_status(INSTANCES, instance, "Ready", world)?;
        (world.log)(format!("has saved {} as Ready", name(instance)));
    }
    Ok(is_done)
}

fn save_status(
    collection: &str,
    object: &Value,
    phase: &str,
    world: &mut World,
) -> Result<(), Status> {
    let mut copy = object.clone();
    copy["status"] = json!({ "phase": phase });
    world.kube.send("PUT", &format!("{collection}/{}/status", name(object)), &copy).map(drop)
}

/// As Go decodes JSON: a map that is absent stays nil.
fn decode(json: &Value) -> Annotations {
    let text = |(key, value): (&String, &Value)| Some((key.clone(), value.as_str()?.to_owned()));
    json.as_object().map(|entries| entries.iter().filter_map(text).collect()).unwrap_or_default()
}

pub(crate) fn binds(binding: &Value, instance: &Value) -> bool {
    binding["spec"]["instanceRef"]["name"] == name(instance)
}

pub(crate) fn is_ready(object: &Value) -> bool {
    object["status"]["phase"] == "Ready"
}

pub(crate) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

fn at_broker(instance: &Value) -> String {
    format!("/v2/service_instances/{}", uid(instance))
}
