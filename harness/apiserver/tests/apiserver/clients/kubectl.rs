use super::Stage;

const BUNDLE: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: one}, {name: side, image: side}]}
---
{apiVersion: test.example/v1, kind: Widget, metadata: {name: a}, spec: {colour: red}}
";

impl Stage {
    pub fn kubectl(&self, arguments: &str) -> (bool, String) {
        // A kubectl on the PATH may be of any age.
        let beside_server = std::env::var("KUBEBUILDER_ASSETS").map(|it| it + "/kubectl");
        self.run(
            [beside_server.as_deref().unwrap_or("kubectl")].into_iter().chain(arguments.split(' ')),
        )
    }

    #[track_caller]
    pub fn expect(&self, arguments: &str, expected: &str) {
        let (succeeded, output) = self.kubectl(arguments);
        assert!(succeeded && output.contains(expected), "kubectl {arguments}: {output}");
        assert!(!output.to_lowercase().contains("warning"), "kubectl {arguments}: {output}");
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_applies_on_the_client_side_and_on_the_server_side() {
    let (stage, file) = (Stage::new(), tempfile::NamedTempFile::new().unwrap());
    let apply = |text: &str| {
        std::fs::write(&file, text).unwrap();
        format!("apply -f {}", file.path().display())
    };
    stage.expect(&apply(BUNDLE), "web created\nwidget.test.example/a created");
    stage.expect(&apply(BUNDLE), "web unchanged\nwidget.test.example/a unchanged");
    let smaller = BUNDLE.replace(", {name: side, image: side}", "").replace("red", "blue");
    stage.expect(&apply(&smaller), "web configured\nwidget.test.example/a configured");
    stage.expect("get deploy web -o jsonpath=<{..containers[*].name}>", "<main>");

    // Moving to server-side apply takes over, with no conflict, what kubectl applied before.
    let green = smaller.replace("blue", "green");
    stage.expect(&format!("{} --server-side", apply(&green)), "a serverside-applied");
    stage.expect("get wd a -o jsonpath={.spec.colour}", "green");

    let (succeeded, output) = stage.kubectl(&apply(&BUNDLE.replace("colour", "color")));
    assert!(!succeeded && output.contains("unknown field \"spec.color\""), "{output}");
    stage.assert_all_was_modelled();
}

#[test]
#[ignore = "needs kubectl"]
fn everyday_kubectl_commands_work() {
    let stage = Stage::new();
    for (arguments, expected) in [
        ("version", "Server Version: v1.34"),
        ("api-resources", "widgets"),
        ("create namespace shop", "created"),
        ("-n shop create secret generic key --from-literal=a=b", "created"),
        ("-n shop create deployment web --image=one", "created"),
        ("-n shop expose deployment web --port=80", "exposed"),
        ("-n shop scale deployment web --replicas=3", "scaled"),
        ("-n shop set image deployment/web one=two", "updated"),
        ("-n shop rollout status deployment/web", "successfully rolled out"),
        ("-n shop run shell --image=one", "created"),
        ("-n shop wait pod/shell --for=condition=Ready", "condition met"),
        ("-n shop label pod shell tier=front", "labeled"),
        ("-n shop get all", "service/web"),
        ("-n shop describe deployment web", "3 available"),
        ("auth can-i create pods", "yes"),
        ("auth whoami", "system:masters"),
        ("explain deployment.spec.template.spec.containers", "imagePullPolicy"),
        ("explain widget.spec", "colour"),
        ("explain pod.spec --output=plaintext-openapiv2", "nodeName"),
        ("-n shop create serviceaccount robot", "created"),
        ("-n shop create token robot", "eyJ"),
        ("delete namespace shop", "deleted"),
        ("get pods --all-namespaces", "No resources found"),
    ] {
        stage.expect(arguments, expected);
    }
    stage.assert_all_was_modelled();
}
