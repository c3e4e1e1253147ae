use crate::support::Project;

const CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
const SAMPLE: &str = "apiVersion: example.com/v1\nkind: Site\nmetadata: {name: shop}\n";
const WEBHOOKS: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: sites}
";

#[test]
fn a_kubebuilder_project_gets_its_folders_and_its_manager_but_no_copies() {
    let project = Project::new();
    project.write("go.mod", "module example.com/sites\n");
    project.write("cmd/main.go", "package main\n");
    project.write("config/crd/bases/sites.yaml", CRD);
    project.write("config/webhook/manifests.yaml", WEBHOOKS);
    project.write("config/samples/shop.yaml", SAMPLE);
    project.write("config/samples/kustomization.yaml", "resources: [shop.yaml]\n");
    project.write(
        "config/rbac/role.yaml",
        "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n",
    );
    project.write("dist/install.yaml", format!("{CRD}---\n{WEBHOOKS}"));
    project.write("chart/templates/crd.yaml", "{{- if .Values.crds }}\nkind: [\n");
    project.write("vendor/other/crd.yaml", CRD.replace("example.com", "example.org"));
    project.line("init").exits(0).says("crashloop webhook").says("crashloop controller");
    insta::assert_snapshot!(project.read("crashloop.toml"));
    project.line("run concurrent-register --variant fixed").exits(0);
}

#[test]
fn a_kopf_operator_is_run_by_kopf_and_odd_names_are_quoted() {
    let project = Project::new();
    project.write("the \"crd\".yaml", format!("{CRD}---\n{SAMPLE}"));
    project
        .write("handlers.py", "import kopf\n\n@kopf.on.create('sites')\ndef create(**_): pass\n");
    project.line("init").exits(0);
    insta::assert_snapshot!(project.read("crashloop.toml"));
}

#[test]
fn an_empty_folder_gets_a_file_to_fill_in_and_no_file_is_overwritten() {
    let project = Project::new();
    project.line("init").exits(0).says("found no manifests");
    project.line("run concurrent-register --variant fixed").exits(0);
    project.write("crashloop.toml", "seed = 1");
    project.line("init").refuses("crashloop.toml exists already");
    assert_eq!(project.read("crashloop.toml"), "seed = 1");
}

#[test]
fn a_node_project_is_run_by_node() {
    let project = Project::new();
    project.write("package.json", "{}");
    project.write("server.js", "");
    project.line("init").exits(0).says(r#"command = ["node", "server.js"]"#);
}
