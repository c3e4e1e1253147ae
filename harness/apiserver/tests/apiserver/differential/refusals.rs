//! What the model refuses, a real server refuses too. A wrong refusal keeps an operator from working.

use std::collections::BTreeSet;

use crashloop_apiserver::{Call, ControlPlane};
use crashloop_manifest::{Bundle, Kind, Mutator, Stage, read_str};
use serde_json::{Value, json};

use super::every_kind::all_samples;
use crate::support::{
    JSON_PATCH, Server, inputs, is_full_run, merged, text, unique_name, with_one_version, yaml,
};

/// How many of each sample's single changes CI looks at. They are spread over all of them.
const CHANGES_IN_CI: usize = 120;

/// The model, and a real server of its own, since these samples include CRDs and cluster-wide objects.
struct Servers {
    model: Server,
    real: Server,
    _plane: ControlPlane,
    refused: usize,
    /// Each reason for which only the model refused something, with the first such object.
    differences: Vec<String>,
    reasons: BTreeSet<String>,
}

impl Servers {
    fn start(crds: &[Value]) -> Self {
        let plane = ControlPlane::start().unwrap();
        let (mut model, mut real) = (Server::model(), Server::Remote(plane.client().into()));
        for crd in crds {
            real.define(crd);
            // The model has the test CRDs already.
            model.call("POST", crate::support::DEFINITIONS, crd);
        }
        let (differences, reasons) = Default::default();
        Self { model, real, _plane: plane, refused: 0, differences, reasons }
    }

    /// Sends a dry run to the model, and to the real server if the model refuses it.
    fn check(&mut self, method: &str, path: &str, body: &Value, what: &str) {
        let media = if method == "PATCH" { JSON_PATCH } else { "application/json" };
        let call = Call::new(method, &format!("{path}?dryRun=All"), body)
            .with_header("content-type", media);
        let ours = self.model.send(&call);
        if !matches!(ours.code, 400 | 403 | 422) {
            return;
        }
        self.refused += 1;
        let is_accepted = self.real.send(&call).code < 300;
        let cause = &ours.body["details"]["causes"][0];
        if is_accepted
            && self
                .reasons
                .insert(format!("{} {} {}", call.resource, cause["field"], cause["reason"]))
        {
            let message = text(&ours.body["message"]);
            self.differences.push(format!("{call}, {what:.300}\n    {message:.400}"));
        }
    }

    /// The sample itself, and then each single change to it, as a new object and as an update.
    fn check_sample(&mut self, kind: &Kind, sample: &Value) {
        let namespace = unique_name();
        let sample = yaml(&sample.to_string().replace("HOME", &namespace));
        let unnamed = json!({"metadata": {"name": namespace}});
        let home =
            json!({"metadata": {"namespace": namespace, "resourceVersion": null, "uid": null}});
        let sample = merged(&merged(&unnamed, &sample), &home);
        let Server::Model(model) = &self.model else { unreachable!() };
        let Ok(collection) = model.path_of(&sample) else { return };
        let path = format!("{collection}/{}", text(&sample["metadata"]["name"]));
        for server in [&mut self.model, &mut self.real] {
            server.create_namespace(&namespace);
            if let Some(account) = sample["spec"]["serviceAccountName"].as_str() {
                server.ensure_service_account(&namespace, account);
            }
        }
        self.check("POST", &collection, &sample, "the sample itself");

        // Before validation, the mutator makes invalid objects as readily as valid ones.
        let Ok(mutator) = Mutator::new(kind, sample.clone(), Stage::Mutating) else { return };
        let mutants: Vec<_> = mutator.sweep().map(|(mutant, _)| mutant).collect();
        let stride = if is_full_run() { 1 } else { mutants.len().div_ceil(CHANGES_IN_CI).max(1) };
        for mutant in mutants.iter().step_by(stride) {
            self.check("POST", &collection, &mutant.value(), &mutant.to_string());
        }
        let [ours, theirs] =
            [&mut self.model, &mut self.real].map(|it| it.call("POST", &collection, &sample));
        if ours.code != 201 || theirs.code != 201 {
            return;
        }
        for mutant in mutants.iter().step_by(stride) {
            let mut edited = ours.body.clone();
            mutant.edits.iter().for_each(|edit| edit.apply(&mut edited));
            let patch = json!(json_patch::diff(&ours.body, &edited));
            self.check("PATCH", &path, &patch, &mutant.to_string());
        }
    }

    #[track_caller]
    fn assert_agreement(&self, refusals_min: usize) {
        println!("the model refused {} writes", self.refused);
        assert!(
            self.differences.is_empty(),
            "only the model refuses:\n{}",
            self.differences.join("\n")
        );
        assert!(self.refused >= refusals_min, "too few refusals to tell");
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_model_refuses_of_each_kind_a_real_server_refuses() {
    let crds = read_str("definitions.yaml", include_str!("../../fixtures/definitions.yaml"));
    let bundle = Bundle::sort(crds.unwrap()).unwrap();
    let mut servers =
        Servers::start(&Vec::from_iter(bundle.crds.iter().map(|it| it.value.clone())));
    for (sample, _) in all_samples() {
        servers.check_sample(&bundle.kind_of(&sample), &sample);
    }
    servers.assert_agreement(500);
}

#[test]
#[ignore = "needs kube-apiserver, etcd and CRASHLOOP_INPUTS"]
fn what_the_model_refuses_of_real_projects_manifests_a_real_server_refuses() {
    let folders = ["crds", "samples", "manifests"].map(|name| inputs().join(name));
    let bundle = Bundle::load(&folders, &[]).unwrap();
    let crds = bundle.crds.iter().filter(|it| it.api_version() == Some("apiextensions.k8s.io/v1"));
    let mut servers = Servers::start(&Vec::from_iter(crds.map(|it| with_one_version(&it.value))));
    for document in bundle.samples.iter().chain(&bundle.install).chain(&bundle.metacontrollers) {
        let mut sample = document.value.clone();
        // No server has the workloads of these old versions any more.
        if matches!(
            text(&sample["apiVersion"]),
            "extensions/v1beta1" | "apps/v1beta1" | "apps/v1beta2"
        ) {
            sample["apiVersion"] = "apps/v1".into();
            let labels = sample["spec"]["template"]["metadata"]["labels"].clone();
            sample["spec"]["selector"] = json!({"matchLabels": labels});
        }
        servers.check_sample(&bundle.kind_of(&sample), &sample);
    }
    servers.assert_agreement(500);
}
