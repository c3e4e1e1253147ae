//! Variables and arguments.

use crate::support::{bundle, notes, pod, refusal, with_container, workload};

/// As `NAME=value`, without `HOSTNAME`.
fn variables(fields: &str) -> Vec<String> {
    let all = pod(with_container(fields, "")).env.into_iter().skip(1);
    all.map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn env_overrides_env_from_and_string_data_overrides_data() {
    let fields = "
        envFrom: [{configMapRef: {name: settings}}, {prefix: DB_, secretRef: {name: login}},
                  {secretRef: {name: absent, optional: true}}],
        env: [{name: level, value: info}, {name: EMPTY},
              {name: COPY, valueFrom: {configMapKeyRef: {name: settings, key: level}}},
              {name: WHO, valueFrom: {secretKeyRef: {name: login, key: user}}},
              {name: A, valueFrom: {secretKeyRef: {name: login, key: no-key, optional: true}}},
              {name: B, valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}]";
    let expected = "app.ini=a=$(b) DB_password=open-sesame DB_user=admin level=info EMPTY= \
                    COPY=debug WHO=admin";
    assert_eq!(variables(fields).join(" "), expected);
}

#[test]
fn a_reference_takes_an_earlier_variable_and_two_dollars_escape_it() {
    for (written, expected) in [
        ("$(A)-$(A)", "1-1"),
        ("$$(A) $$$(A) $$$$", "$(A) $1 $$"),
        ("$(LATER) $(HOSTNAME) $() $A ${A} $", "$(LATER) $(HOSTNAME) $() $A ${A} $"),
        ("$(A $$", "$(A $"),
        ("$(é$$)é$(A)", "$(é$$)é1"),
    ] {
        let fields = format!(
            "env: [{{name: A, value: '1'}}, {{name: B, value: '{written}'}}, {{name: LATER}}]"
        );
        assert_eq!(variables(&fields)[1], format!("B={expected}"));
    }
}

#[test]
fn the_arguments_are_all_that_follows_the_program_s_name() {
    let fields = "command: [/app, serve], args: ['--level=$(L)', '$$(L)', '{port}'],
                  env: [{name: L, value: '2'}]";
    let args = pod(with_container(fields, "")).args.unwrap();
    assert_eq!(args, ["serve", "--level=2", "$(L)", "{port}"]);
    assert_eq!(pod(with_container("", "")).args, Some(Vec::new()));
}

#[test]
fn a_pod_is_told_about_itself() {
    for (path, expected) in [
        ("metadata.name", "till-5c7d9f8b64-x2k4q"),
        ("metadata.namespace", "shop"),
        ("metadata.labels['app']", "till"),
        ("metadata.labels['absent']", ""),
        ("metadata.annotations['team']", "a\"b"),
        ("spec.nodeName", "node-1"),
        ("spec.serviceAccountName", "default"),
        ("status.podIP", "127.0.0.1"),
        ("status.hostIP", "127.0.0.1"),
    ] {
        let fields =
            format!("env: [{{name: A, valueFrom: {{fieldRef: {{fieldPath: \"{path}\"}}}}}}]");
        assert_eq!(variables(&fields), [format!("A={expected}")], "{path}");
    }
}

#[test]
fn resources_are_rounded_up_and_an_absent_limit_is_the_node_s() {
    for (reference, expected) in [
        ("limits.cpu", "1"),
        ("limits.cpu, divisor: 1m", "500"),
        ("requests.cpu, divisor: 1m, containerName: app", "500"),
        ("requests.memory, divisor: '0'", "67108864"),
        ("limits.memory, divisor: 1Gi", "32"),
        ("requests.ephemeral-storage", "0"),
    ] {
        let fields = format!(
            "resources: {{limits: {{cpu: 0.5}}, requests: {{memory: 64Mi}}}},
             env: [{{name: A, valueFrom: {{resourceFieldRef: {{resource: {reference}}}}}}}]"
        );
        assert_eq!(variables(&fields), [format!("A={expected}")], "{reference}");
    }
}

#[test]
fn what_leads_off_the_machine_or_into_the_image_is_left_out() {
    let fields = "args: ['$(KUBERNETES_MASTER)', '$(HOME)/cache'],
        env: [{name: KUBERNETES_MASTER, value: a}, {name: KUBECONFIG, value: b},
              {name: https_proxy, value: c}, {name: PATH, value: /d}, {name: HOME, value: /e}]";
    assert_eq!(variables(fields), [""; 0]);
    assert_eq!(pod(with_container(fields, "")).args.unwrap(), ["$(KUBERNETES_MASTER)", "/e/cache"]);
    let notes = notes(with_container(fields, ""));
    assert!(notes.ends_with(": KUBERNETES_MASTER, KUBECONFIG, https_proxy, PATH, HOME"), "{notes}");
}

#[test]
fn a_variable_that_the_kubelet_could_not_set_is_an_error_with_its_place() {
    let doubling = ", {name: A, value: '$(A)$(A)'}".repeat(64);
    for (variable, cause) in [
        (
            "{name: A, valueFrom: {configMapKeyRef: {name: settings, key: logo}}}",
            "variable A: ConfigMap settings (all.yaml:1) has no key \"logo\"",
        ),
        (
            "{name: A, valueFrom: {secretKeyRef: {name: absent, key: a}}}",
            "variable A: Secret shop/absent is not in the manifests; add it with -f",
        ),
        ("{name: A, valueFrom: {fieldRef: {fieldPath: spec.x}}}", "cannot name \"spec.x\""),
        ("{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}", "cannot name \"cpu\""),
        ("{name: A, value: 8080}", "spec.template.spec.containers[0].env[0].value"),
        ("{name: A=B}", "its name is empty, or holds ="),
        ("{name: A, value: \"\\0\"}", "its value is not text"),
        (&format!("{{name: A, value: a}}{doubling}"), "longer than the limit"),
    ] {
        let refusal = refusal(with_container(&format!("env: [{variable}]"), ""));
        assert!(refusal.starts_with("all.yaml:10: Deployment till: "), "{refusal}");
        assert!(refusal.contains(cause), "{refusal}");
    }
    let refusal = refusal(with_container("envFrom: [{configMapRef: {name: absent}}]", ""));
    assert!(refusal.contains("envFrom: ConfigMap shop/absent is not in"), "{refusal}");
}

#[test]
fn a_bad_secret_is_named_without_its_value() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: bad}, data: {pin: 'hunter 2'}}";
    let spec = "containers: [{name: app, envFrom: [{secretRef: {name: bad}}]}]";
    let refusal = refusal(bundle(&format!("{secret}\n---\n{}", workload("Deployment", spec))));
    assert_eq!(refusal, "all.yaml:10: Secret bad: data.pin is not base64");
}
