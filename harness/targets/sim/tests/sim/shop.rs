//! An operator for Shops: a set-up Job, a Deployment, a ConfigMap, and a ClusterRole that a finalizer
//! removes. It has one [`Habit`], which is a bug or only an awkward style.

use std::sync::Arc;
use std::time::Duration;

use crashloop_sim::Simulation;
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

const MANIFESTS: &str = r#"
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [version, replicas]
              properties:
                version: {type: string, pattern: '^[0-9]{1,3}\.[0-9]{1,3}$'}
                replicas: {type: integer, minimum: 0, maximum: 5}
                banner: {type: string, maxLength: 100}
            status:
              type: object
              properties:
                phase: {type: string}
                message: {type: string}
                observedGeneration: {type: integer}
---
apiVersion: example.com/v1
kind: Shop
metadata: {name: corner}
spec: {version: "1.4", replicas: 2, banner: Open late}
"#;
const FINALIZER: &str = "example.com/role";
const OWNER: &str = "example.com/shop";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    Sound,
    // The bugs.
    IgnoresItsConfigMap,
    KeepsOldSettings,
    PutsVersionInSelector,
    NamesRoleWithoutNamespace,
    CountsOnlyReadyPods,
    StaysReady,
    WaitsForFailedJob,
    NeverObservesGeneration,
    ExpectsAnnotations,
    NeedsFarewellToFinalize,
    // The awkward styles.
    RepairsAtResync,
    RefusesNewVersions,
    ReportsDegraded,
    SharesOneRole,
}

pub fn shops(habit: Habit) -> Simulation {
    Simulation::new(move |client| run(client, habit)).yaml(MANIFESTS).seed(1)
}

fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

async fn run(client: Client, habit: Habit) {
    let (shop, all) = (resource("example.com/v1", "Shop"), watcher::Config::default);
    let mut controller =
        Controller::new_with(Api::all_with(client.clone(), &shop), all(), shop.clone())
            .owns(Api::<Job>::all(client.clone()), all())
            .owns(Api::<Deployment>::all(client.clone()), all());
    if !matches!(habit, Habit::IgnoresItsConfigMap | Habit::RepairsAtResync) {
        controller = controller.owns(Api::<ConfigMap>::all(client.clone()), all());
    }
    let owners = move |role: ClusterRole| {
        let owners = role.annotations().iter().filter(|(key, _)| key.starts_with(OWNER));
        let owners = owners.filter_map(|(_, owner)| owner.split_once('/'));
        Vec::from_iter(
            owners
                .map(|(namespace, name)| ObjectRef::new_with(name, shop.clone()).within(namespace)),
        )
    };
    let reconcile = move |shop: Arc<DynamicObject>, client: Arc<Client>| async move {
        Reconciler { client: Client::clone(&client), habit, shop: json!(*shop) }
            .reconcile()
            .await?;
        Ok::<_, kube::Error>(match habit {
            Habit::RepairsAtResync => Action::requeue(Duration::from_mins(10)),
            _ => Action::await_change(),
        })
    };
    controller
        .watches(Api::<ClusterRole>::all(client.clone()), all(), owners)
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(client))
        .for_each(|_| async {})
        .await;
}

struct Reconciler {
    client: Client,
    habit: Habit,
    shop: Value,
}

impl Reconciler {
    fn meta(&self, field: &str) -> &str {
        self.shop["metadata"][field].as_str().unwrap_or_default()
    }

    fn api(&self, api_version: &str, kind: &str) -> Api<DynamicObject> {
        let (client, resource) = (self.client.clone(), resource(api_version, kind));
        match kind {
            "ClusterRole" => Api::all_with(client, &resource),
            _ => Api::namespaced_with(client, self.meta("namespace"), &resource),
        }
    }

    async fn get(&self, api_version: &str, kind: &str) -> kube::Result<Option<Value>> {
        Ok(self.api(api_version, kind).get_opt(self.meta("name")).await?.map(|it| json!(it)))
    }

    /// Applies a child that the Shop owns.
    async fn apply(&self, api_version: &str, kind: &str, mut child: Value) -> kube::Result<Value> {
        (child["apiVersion"], child["kind"]) = (api_version.into(), kind.into());
        child["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "example.com/v1", "kind": "Shop", "controller": true,
            "name": self.meta("name"), "uid": self.meta("uid"),
        }]);
        let (api, forced) = (self.api(api_version, kind), PatchParams::apply("shops").force());
        Ok(json!(api.patch(self.meta("name"), &forced, &Patch::Apply(child)).await?))
    }

    async fn reconcile(mut self) -> kube::Result<()> {
        let Some(shop) = self.get("example.com/v1", "Shop").await? else { return Ok(()) };
        self.shop = shop;
        if !self.meta("deletionTimestamp").is_empty() {
            if self.habit == Habit::NeedsFarewellToFinalize {
                self.apply("v1", "Secret", json!({})).await?;
            }
            self.keep_role(false).await?;
            return self.set_finalizers(json!([])).await;
        }
        if self.shop["metadata"]["finalizers"].is_null() {
            return self.set_finalizers(json!([FINALIZER])).await;
        }
        self.keep_role(true).await?;
        self.keep_settings().await?;
        let (phase, message) = self.keep_workloads().await?;
        let observed = match self.habit {
            Habit::NeverObservesGeneration => json!(0),
            _ => self.shop["metadata"]["generation"].clone(),
        };
        let status = json!({"phase": phase, "message": message, "observedGeneration": observed});
        if status != self.shop["status"] {
            let patch = Patch::Merge(json!({"status": status}));
            self.api("example.com/v1", "Shop")
                .patch_status(self.meta("name"), &Default::default(), &patch)
                .await?;
        }
        Ok(())
    }

    async fn set_finalizers(&self, finalizers: Value) -> kube::Result<()> {
        let metadata =
            json!({"finalizers": finalizers, "resourceVersion": self.meta("resourceVersion")});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.api("example.com/v1", "Shop")
            .patch(self.meta("name"), &Default::default(), &patch)
            .await?;
        Ok(())
    }

    async fn keep_role(&self, is_wanted: bool) -> kube::Result<()> {
        let (namespace, name) = (self.meta("namespace"), self.meta("name"));
        let api = self.api("rbac.authorization.k8s.io/v1", "ClusterRole");
        let (role, readable) = match self.habit {
            Habit::NamesRoleWithoutNamespace => (name.to_owned(), vec![namespace.to_owned()]),
            Habit::SharesOneRole => ("shops".to_owned(), self.all_shops().await?),
            _ => (format!("{name}:{namespace}"), vec![namespace.to_owned()]),
        };
        if readable.is_empty() || !is_wanted && self.habit != Habit::SharesOneRole {
            if api.get_opt(&role).await?.is_some() {
                api.delete(&role, &Default::default()).await?;
            }
            return Ok(());
        }
        let annotations = match self.habit {
            Habit::SharesOneRole => json!({OWNER: readable[0]}),
            _ => json!({OWNER: format!("{namespace}/{name}")}),
        };
        let rule = json!({"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"], "resourceNames": readable});
        let wanted = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
            "metadata": {"annotations": annotations}, "rules": [rule],
        });
        api.patch(&role, &PatchParams::apply("shops").force(), &Patch::Apply(wanted)).await?;
        Ok(())
    }

    async fn all_shops(&self) -> kube::Result<Vec<String>> {
        let api = Api::<DynamicObject>::all_with(
            self.client.clone(),
            &resource("example.com/v1", "Shop"),
        );
        let shops = api.list(&Default::default()).await?.into_iter();
        let living = shops.filter(|shop| shop.metadata.deletion_timestamp.is_none());
        Ok(living
            .map(|it| format!("{}/{}", it.namespace().unwrap_or_default(), it.name_any()))
            .collect())
    }

    /// Server-side apply leaves the keys that others have added.
    async fn keep_settings(&self) -> kube::Result<()> {
        let mut data = json!({"currency": "EUR"});
        if let Some(live) = self.get("v1", "ConfigMap").await? {
            if self.habit == Habit::KeepsOldSettings && live["data"]["banner"].is_string() {
                data["banner"] = live["data"]["banner"].clone();
            }
            if self.habit == Habit::ExpectsAnnotations {
                live["metadata"]["annotations"].as_object().expect("this release sets one");
            }
        }
        if self.shop["spec"]["banner"].is_string() {
            data["banner"] = self.shop["spec"]["banner"].clone();
        }
        let metadata = json!({"annotations": {"example.com/format": "2"}});
        self.apply("v1", "ConfigMap", json!({"metadata": metadata, "data": data})).await.map(drop)
    }

    /// The phase, and a message.
    async fn keep_workloads(&self) -> kube::Result<(&'static str, &'static str)> {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "set-up", "image": "set-up"}]});
        let job = self
            .apply(
                "batch/v1",
                "Job",
                json!({"spec": {"backoffLimit": 1, "template": {"spec": pod}}}),
            )
            .await?;
        let has = |kind: &str| {
            job["status"]["conditions"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it["type"] == kind))
        };
        if has("Failed") && self.habit != Habit::WaitsForFailedJob {
            return Ok(("SetUpFailed", ""));
        }
        if !has("Complete") {
            return Ok(("SettingUp", ""));
        }
        let mut version = self.shop["spec"]["version"].as_str().unwrap_or_default().to_owned();
        let mut message = "";
        if let (Habit::RefusesNewVersions, Some(live)) =
            (self.habit, self.get("apps/v1", "Deployment").await?)
            && let Some(installed) = live["metadata"]["annotations"]["example.com/version"].as_str()
            && installed != version
        {
            (version, message) = (installed.to_owned(), "the version cannot be changed");
        }
        let deployment = self.apply("apps/v1", "Deployment", self.deployment(&version)).await?;
        Ok((self.phase(&deployment), message))
    }

    fn deployment(&self, version: &str) -> Value {
        let mut labels = json!({"shop": self.meta("uid")});
        if self.habit == Habit::PutsVersionInSelector {
            labels["version"] = version.into();
        }
        let container = json!({"name": "shop", "image": format!("shop:{version}")});
        json!({
            "metadata": {"annotations": {"example.com/version": version}},
            "spec": {
                "replicas": self.shop["spec"]["replicas"],
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
            },
        })
    }

    fn phase(&self, deployment: &Value) -> &'static str {
        let status = &deployment["status"];
        let is_full =
            |count: &str| status[count].as_i64().unwrap_or(0) == self.shop["spec"]["replicas"];
        let is_rolled_out = status["observedGeneration"] == deployment["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"].into_iter().all(is_full);
        match self.habit {
            _ if is_rolled_out => "Ready",
            Habit::CountsOnlyReadyPods if is_full("readyReplicas") => "Ready",
            Habit::StaysReady if self.shop["status"]["phase"] == "Ready" => "Ready",
            Habit::ReportsDegraded if is_full("readyReplicas") => "Available",
            _ => "Rolling",
        }
    }
}
