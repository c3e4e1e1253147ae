//! Random operations give the same codes, reasons, objects and watch events on both servers.

mod every_kind;
mod fresh_cluster;
mod openapi;
mod operations;
mod rbac;
mod refusals;
mod reviews;
mod twins;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::operations::{Generator, Operation};
use self::twins::Twins;
use crate::support::{Answered, Server, Stream, is_full_run, items, text, unique_name};

const OPERATIONS_PER_SEED: u64 = 200;
const TRIES: u32 = 2;

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn random_operations_have_the_same_effects_as_on_a_real_server() {
    let first = std::env::var("CRASHLOOP_SEED").map_or(0, |seed| seed.parse().unwrap());
    let seeds = first..first + if is_full_run() { 50 } else { 4 };
    let mut tally = Tally::default();
    // Each is printed when it is found, since a full run takes minutes.
    let differences = seeds.clone().filter_map(|seed| lasting_difference(seed, &mut tally));
    let differences = differences.inspect(|difference| println!("{difference}")).count();
    println!("seeds {seeds:?}: {tally:?}");
    assert_eq!(differences, 0);
    assert!(tally.rewrites < tally.operations / 100, "the exception hides too much: {tally:?}");
    assert!(tally.events > tally.operations / 5, "too few writes got through: {tally:?}");
}

#[test]
fn the_comparison_passes_two_models_and_catches_a_planted_difference() {
    Pair::new(Server::model()).run(0, &mut Tally::default()).unwrap();

    let mut other = Server::model();
    let path = format!("{}/widgets.test.example", crate::support::DEFINITIONS);
    let default =
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/replicas/default";
    other
        .patch(
            crate::support::JSON_PATCH,
            &path,
            &json!([{"op": "replace", "path": default, "value": 2}]),
        )
        .ok();
    let difference = Pair::new(other).run(0, &mut Tally::default()).unwrap_err();
    assert!(difference.contains("spec.replicas"), "{difference}");
}

/// The second in which a manager wrote decides its place in `managedFields`, and not every reply
/// shows it. So a difference must show on every try.
fn lasting_difference(seed: u64, tally: &mut Tally) -> Option<String> {
    let mut difference = None;
    for _ in 0..TRIES {
        let mut counted = tally.clone();
        difference = Pair::new(Server::real()).run(seed, &mut counted).err();
        if difference.is_none() {
            *tally = counted;
            break;
        }
        tally.tries_repeated += 1;
    }
    difference
}

/// The second in which a server that was called at `started` gave `reply`, as far as it shows.
fn second_of(reply: &Value, started: Timestamp) -> i64 {
    let entries = items(&reply["metadata"]["managedFields"]).iter();
    let times = entries.filter_map(|entry| text(&entry["time"]).parse().ok());
    times.fold(started, Timestamp::max).as_second()
}

#[derive(Debug, Clone, Default)]
struct Tally {
    tries_repeated: u64,
    operations: u64,
    events: u64,
    rewrites: u64,
    by_code: std::collections::BTreeMap<u16, u64>,
}

/// The model and another server, each with the same watches on a namespace of the same name.
struct Pair {
    model: Server,
    other: Server,
    namespace: String,
    twins: Twins,
    watches: Vec<(String, Stream, Stream)>,
}

impl Pair {
    fn new(mut other: Server) -> Self {
        let (mut model, namespace) = (Server::model(), unique_name());
        model.create_namespace(&namespace);
        other.create_namespace(&namespace);
        Self { model, other, namespace, twins: Twins::default(), watches: Vec::new() }
    }

    /// Stops at the first difference, since the two states may have parted there.
    fn run(mut self, seed: u64, tally: &mut Tally) -> Result<(), String> {
        let mut generator = Generator::new(Rng::with_seed(seed), &self.namespace);
        for collection in generator.collections() {
            for query in ["", "&labelSelector=tier%3Dfront"] {
                let path = format!("{collection}?watch=true{query}");
                let streams = (self.model.watch(&path), self.other.watch(&path));
                self.watches.push((path, streams.0, streams.1));
            }
        }
        for index in 0..OPERATIONS_PER_SEED {
            let operation = generator.next(&mut self.model);
            let context =
                |difference| format!("seed {seed}, operation {index}: {operation}\n{difference}");
            generator.remember(self.step(&operation, tally).map_err(context)?);
        }
        // One more event on each watch shows up any that only the other server has sent.
        for operation in generator.closing() {
            self.step(&operation, tally)
                .map_err(|difference| format!("seed {seed}, closing: {difference}"))?;
        }
        Ok(())
    }

    fn step(&mut self, operation: &Operation, tally: &mut Tally) -> Result<Value, String> {
        let (mut ours, mut theirs) = (operation.clone(), operation.clone());
        self.twins.translate(&mut theirs.body);
        let reply = loop {
            let started = Timestamp::now();
            let their = self.other.send(&theirs.call());
            if let (Server::Model(model), Server::Remote(_)) = (&mut self.model, &self.other) {
                model.set_time(second_of(&their.body, started));
            }
            let our = self.model.send(&ours.call());
            *tally.by_code.entry(our.code).or_default() += 1;
            // A known difference: an apply can leave empty metadata in a stored custom resource,
            // which no reply shows, and which the next write removes.
            if ours.call().is_write() && ours.path.contains("/test.example/") {
                tally.rewrites += u64::from(self.twins.allow_rewrite(&our.body, &their.body));
            }
            let compared = self.twins.compare(&essence(&our), &essence(&their));
            let brief = |it: &Answered| {
                format!("{} {}", it.code, it.body.get("message").unwrap_or(&it.body))
            };
            compared.map_err(|place| {
                format!("{place}\n model: {}\n other: {}", brief(&our), brief(&their))
            })?;
            let token = |page: &Answered| text(&page.body["metadata"]["continue"]).to_owned();
            if token(&our).is_empty() {
                break our.body;
            }
            ours.path = format!("{}&continue={}", operation.path, token(&our));
            theirs.path = format!("{}&continue={}", operation.path, token(&their));
        };
        tally.operations += 1;
        for (path, ours, theirs) in &mut self.watches {
            while let Some(our) = self.model.next_event(ours) {
                let mut events = std::iter::from_fn(|| self.other.next_event(theirs));
                let their = events.find(|it| !self.twins.is_rewrite(it)).unwrap_or_default();
                self.twins
                    .compare(&our, &their)
                    .map_err(|place| format!("on the watch {path}: {place}"))?;
                tally.events += 1;
            }
        }
        Ok(reply)
    }
}

/// Everything but the wording of refusals, and the version of a list, which other tests move on.
fn essence(answer: &Answered) -> Value {
    let mut body = answer.body.clone();
    if answer.code >= 400 {
        return json!({"code": answer.code, "reason": body["reason"]});
    }
    if body.get("items").is_some() {
        let metadata = &body["metadata"];
        body["metadata"] =
            json!([text(&metadata["continue"]).is_empty(), metadata["remainingItemCount"]]);
    }
    let mut unknown: Vec<_> =
        answer.warnings.iter().filter(|it| it.contains("unknown field")).collect();
    unknown.sort();
    json!({"code": answer.code, "body": body, "warnings": unknown})
}
