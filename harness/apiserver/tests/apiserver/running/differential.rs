//! The model's controllers against a real kube-controller-manager, with the same stand-in on both.
//! They are compared after each step, and after each advance that follows it.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crashloop_apiserver::{Answer, Api, Call, Cluster, ControlPlane, ControllerManager};
use crashloop_apiserver::{ApiServer, Reach, WorkloadFault, Workloads, workloads_of};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Comparison, diff};
use serde::Deserialize;
use serde_json::{Value, json};

use super::normal_form::{Aliases, add_missed_progress, normal_form, title};
use super::{Model, sample};
use crate::support::{STRATEGIC, documents, is_full_run, merged};

/// The real side gets this long to reach the model's state.
const PATIENCE: Duration = Duration::from_secs(20);
const COMPARED: [(&str, &str); 12] = [
    ("apis/apps/v1", "deployments"),
    ("apis/apps/v1", "replicasets"),
    ("apis/apps/v1", "statefulsets"),
    ("apis/apps/v1", "daemonsets"),
    ("apis/apps/v1", "controllerrevisions"),
    ("apis/batch/v1", "jobs"),
    ("apis/batch/v1", "cronjobs"),
    ("apis/policy/v1", "poddisruptionbudgets"),
    ("apis/discovery.k8s.io/v1", "endpointslices"),
    ("api/v1", "endpoints"),
    ("api/v1", "persistentvolumeclaims"),
    ("api/v1", "pods"),
];

struct Side {
    api: Arc<dyn Api>,
    workloads: Arc<dyn Workloads>,
    namespace: String,
    aliases: RefCell<Aliases>,
}

impl Side {
    async fn send(&self, call: Call) -> Value {
        let what = call.to_string();
        let Answer::Done(response) = self.api.send(call).await else { panic!("{what}: no answer") };
        assert!(response.status().is_success(), "{what}: {response:?}");
        serde_json::from_slice(response.body()).unwrap()
    }

    async fn take(&self, step: &Value) {
        let fault = |field| WorkloadFault::deserialize(&step[field]).ok();
        if let Some(fault) = fault("inject") {
            let reach = Reach::deserialize(&step["reach"]).unwrap_or(Reach::All);
            return self.workloads.inject(fault, reach);
        } else if let Some(fault) = fault("heal") {
            return self.workloads.heal(fault);
        }
        let verb = ["create", "patch", "delete"].into_iter().find(|it| step.has(it)).unwrap();
        let object =
            sample(step[verb].text(), &format!("metadata: {{namespace: {}}}", self.namespace));
        let collection = ApiServer::new().path_of(&object).unwrap();
        let path = format!("{collection}/{}", step["name"].as_str().unwrap_or("web"));
        let policy = step["policy"].as_str().unwrap_or("Background");
        self.send(match verb {
            "create" => Call::new(
                "POST",
                &collection,
                &merged(&object, step.get("with").unwrap_or(&json!({}))),
            ),
            "patch" => {
                Call::new("PATCH", &path, &step["with"]).with_header("content-type", STRATEGIC)
            }
            _ => Call::new("DELETE", &path, &json!({"propagationPolicy": policy})),
        })
        .await;
    }

    async fn objects(&self) -> Vec<Value> {
        let mut objects = Vec::new();
        for (root, plural) in COMPARED {
            let path = format!("/{root}/namespaces/{}/{plural}", self.namespace);
            let list = self.send(Call::new("GET", &path, &Value::Null)).await;
            for mut item in list["items"].items().iter().cloned() {
                item.remove("apiVersion");
                item.set("kind", list["kind"].text().trim_end_matches("List"));
                objects.push(item);
            }
        }
        objects
    }
}

async fn state_of_model(side: &Side) -> Vec<Value> {
    let objects = side.objects().await;
    normal_form(objects, &mut side.aliases.borrow_mut())
}

async fn state_of_real_cluster(side: &Side) -> Vec<Value> {
    let mut objects = side.objects().await;
    objects.iter_mut().for_each(add_missed_progress);
    normal_form(objects, &mut side.aliases.borrow_mut())
}

/// How the real side still differs once it has had its time.
async fn compare(model: &Side, real: &Side) -> Result<(), String> {
    let (expected, began) = (state_of_model(model).await, Instant::now());
    let mut found = state_of_real_cluster(real).await;
    while found != expected && began.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_millis(100)).await;
        found = state_of_real_cluster(real).await;
    }
    let [ours, theirs] = [&expected, &found].map(|all| Vec::from_iter(all.iter().map(title)));
    if ours != theirs {
        return Err(format!("the model has {ours:?}, and the real cluster {theirs:?}"));
    }
    let differences = expected.iter().zip(&found).flat_map(|(ours, theirs)| {
        let each = diff(ours, theirs, Comparison::Exact).into_iter();
        each.map(move |it| {
            let [model, real] = [it.before, it.after].map(|it| it.unwrap_or(&Value::Null));
            format!("\n  {}, {}: {model} in the model, and really {real}", title(ours), it.path)
        })
    });
    if found == expected { Ok(()) } else { Err(differences.collect()) }
}

/// Says how many states were compared.
async fn play(
    scenario: &Value,
    plane: &ControlPlane,
    manager: &ControllerManager,
) -> Result<usize, String> {
    let namespace = scenario["name"].text().to_owned();
    let cluster = Cluster::new(Model::new().0);
    let model = Side {
        workloads: workloads_of(&cluster),
        api: Arc::new(cluster),
        namespace: namespace.clone(),
        aliases: RefCell::default(),
    };
    let api = Arc::new(manager.watching(plane.api()));
    let real =
        Side { workloads: manager.workloads(false), api, namespace, aliases: RefCell::default() };
    let home = json!({"metadata": {"name": scenario["name"]}});
    for side in [&model, &real] {
        side.send(Call::new("POST", "/api/v1/namespaces", &home)).await;
    }
    manager.use_private_addresses();
    let mut compared = 0;
    for step in scenario["steps"].items() {
        model.take(step).await;
        real.take(step).await;
        for advances in 0.. {
            let place =
                |why| format!("{}, {advances} advances after {step}: {why}", scenario["name"]);
            compare(&model, &real).await.map_err(place)?;
            compared += 1;
            manager.settle().await;
            let moves = (model.workloads.advance().await, real.workloads.advance().await);
            match moves {
                (true, true) => {}
                (false, false) => break,
                _ => return Err(place(format!("only one side moves on: {moves:?}"))),
            }
        }
    }
    Ok(compared)
}

#[test]
#[ignore = "needs kube-apiserver, etcd and kube-controller-manager"]
fn each_state_of_each_scenario_is_that_of_a_real_controller_manager() {
    let plane = ControlPlane::start().unwrap_or_else(|error| panic!("{error}"));
    let manager = ControllerManager::start(&plane).unwrap_or_else(|error| panic!("{error}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let scenarios = documents(include_str!("../../fixtures/workload_scenarios.yaml"));
    let mut failures = Vec::new();
    for scenario in scenarios.iter().filter(|it| is_full_run() || it["full"] != true) {
        match runtime.block_on(play(scenario, &plane, &manager)) {
            Ok(states) => println!("{}: {states} states agree", scenario["name"]),
            Err(why) => failures.push(why),
        }
        runtime.block_on(manager.reset());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert_eq!(manager.failure(), None);
}
