//! Mounted files and folders.

use std::path::PathBuf;

use crashloop_manifest::Bundle;

use crate::support::{notes, pod, refusal, with_container};

/// One volume from `source`, and its mount.
fn mounted(source: &str, mount: &str) -> Bundle {
    let fields =
        format!("env: [{{name: KEY, value: level}}], volumeMounts: [{{name: v, {mount}}}]");
    with_container(&fields, &format!("{{name: v, {source}}}"))
}

/// Each folder, and each file with its content.
fn listing(bundle: Bundle) -> String {
    let pod = pod(bundle);
    let folders = pod.folders.iter().map(|path| format!("{}/", path.display()));
    let files =
        pod.files.iter().map(|(path, it)| format!("{}:{}", path.display(), it.escape_ascii()));
    folders.chain(files).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_kind_of_volume_gives_its_files() {
    for (source, expected) in [
        ("configMap: {name: settings}", r"/m/ /m/app.ini:a=$(b) /m/level:debug /m/logo:\xff\x00"),
        ("secret: {secretName: login}", "/m/ /m/password:open-sesame /m/user:admin"),
        ("configMap: {name: settings, items: [{key: level, path: a/b}]}", "/m/ /m/a/b:debug"),
        ("configMap: {name: settings, optional: true, items: [{key: x, path: x}]}", "/m/"),
        ("configMap: {name: absent, optional: true}", "/m/"),
        ("emptyDir: {}", "/m/"),
        ("persistentVolumeClaim: {claimName: data}", "/m/"),
        (
            "downwardAPI: {items: [{path: notes, fieldRef: {fieldPath: metadata.annotations}}]}",
            r#"/m/ /m/notes:team=\"a\\\"b\""#,
        ),
        (
            "projected: {sources: [{secret: {name: login, items: [{key: user, path: u}]}},
               {downwardAPI: {items: [{path: ns, fieldRef: {fieldPath: metadata.namespace}}]}}]}",
            "/m/ /m/ns:shop /m/u:admin",
        ),
    ] {
        assert_eq!(listing(mounted(source, "mountPath: /m/")), expected, "{source}");
    }
}

#[test]
fn a_sub_path_mounts_one_file_or_one_folder() {
    let source =
        "configMap: {name: settings, items: [{key: level, path: level}, {key: level, path: a/b}]}";
    for (part, expected) in [
        ("subPath: level", "/etc/x:debug"),
        ("subPathExpr: $(KEY)", "/etc/x:debug"),
        ("subPath: a", "/etc/x/ /etc/x/b:debug"),
        ("subPath: absent", "/etc/x/"),
    ] {
        assert_eq!(listing(mounted(source, &format!("mountPath: /etc/x, {part}"))), expected);
    }
}

#[test]
fn an_inner_mount_covers_the_outer_one() {
    let mounts = "volumeMounts: [{name: b, mountPath: /m/user}, {name: a, mountPath: /m}]";
    let volumes = "{name: a, secret: {secretName: login}}, {name: b, emptyDir: {}}";
    assert_eq!(listing(with_container(mounts, volumes)), "/m/ /m/user/ /m/password:open-sesame");
}

#[test]
fn only_a_secret_that_the_manifests_lack_gets_the_certificates() {
    let cert_dirs = |source| pod(mounted(source, "mountPath: /certs")).cert_dirs;
    assert_eq!(cert_dirs("secret: {secretName: absent}"), [PathBuf::from("/certs")]);
    assert_eq!(cert_dirs("projected: {sources: [{secret: {name: absent}}]}").len(), 1);
    assert!(cert_dirs("secret: {secretName: login}").is_empty());
}

#[test]
fn what_comes_from_the_node_or_the_cluster_is_left_out_with_a_note() {
    let host = || mounted("hostPath: {path: /}", "mountPath: /host");
    assert_eq!(listing(host()), "");
    assert!(notes(host()).ends_with("the hostPath volume at /host"));
    let token = "projected: {sources: [{serviceAccountToken: {path: token}},
                                       {configMap: {name: kube-root-ca.crt}}]}";
    assert!(notes(mounted(token, "mountPath: /vault")).contains("serviceAccountToken in /vault"));
    let usual = "mountPath: /var/run/secrets/kubernetes.io/serviceaccount";
    assert_eq!(listing(mounted(token, usual)), "");
}

#[test]
fn a_mount_that_could_not_be_made_is_an_error_with_its_place() {
    let items = |items: &str| format!("configMap: {{name: settings, items: [{items}]}}");
    for (source, mount, cause) in [
        ("emptyDir: {}", "mountPath: data", "must be an absolute path"),
        ("emptyDir: {}", "mountPath: /", "must be an absolute path"),
        ("emptyDir: {}", "mountPath: /a/../b", "with no .."),
        ("emptyDir: {}", "mountPath: /m, subPath: ../a", "subPath \"../a\" must be"),
        (&items("{key: level, path: ../a}"), "mountPath: /m", "\"../a\" must be a relative"),
        (&items("{key: level, path: /a}"), "mountPath: /m", "\"/a\" must be a relative"),
        (&items("{key: x, path: a}"), "mountPath: /m", "(all.yaml:1) has no key \"x\""),
        (&items("{key: level, path: a}, {key: logo, path: a/b}"), "mountPath: /m", "both be files"),
        ("configMap: {name: absent}", "mountPath: /m", "ConfigMap shop/absent is not in"),
        ("secret: {secretName: absent}", "mountPath: /m, subPath: a", "Secret shop/absent is not"),
    ] {
        let refusal = refusal(mounted(source, mount));
        assert!(refusal.starts_with("all.yaml:10: Deployment till: volume v: "), "{refusal}");
        assert!(refusal.contains(cause), "{refusal}");
    }
    let refusal = refusal(with_container("volumeMounts: [{name: v, mountPath: /m}]", ""));
    assert!(refusal.ends_with("is not in volumes"), "{refusal}");
}
