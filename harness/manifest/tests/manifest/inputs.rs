//! Manifests from public projects, in the folder that `CRASHLOOP_INPUTS` names.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crashloop_manifest::{Bundle, Mutator, Stage, read_bytes, read_path};

fn folder(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CRASHLOOP_INPUTS").expect("set CRASHLOOP_INPUTS")).join(name)
}

#[test]
#[ignore = "needs CRASHLOOP_INPUTS"]
fn every_file_loads_except_the_unrendered_template() {
    let folders = ["crds", "manifests", "samples", "webhooks"].map(folder);
    let files =
        folders.iter().flat_map(|it| fs::read_dir(it).unwrap()).map(|it| it.unwrap().path());
    let errors: Vec<_> = files
        .filter_map(|file| Bundle::load(&[file], &[]).err())
        .map(|it| it.to_string())
        .collect();
    assert!(
        matches!(&errors[..], [only] if only.contains("this is an unrendered template")),
        "{errors:?}"
    );
}

#[test]
#[ignore = "needs CRASHLOOP_INPUTS"]
fn every_sample_is_admitted_and_every_crd_gives_one() {
    let bundle = Bundle::load(&[folder("crds"), folder("samples")], &[]).unwrap();
    let declared = bundle.samples.iter().chain(&bundle.metacontrollers);
    let given = declared.map(|it| {
        (it.place(), Mutator::new(&bundle.kind_of(&it.value), it.value.clone(), Stage::Created))
    });
    let made = bundle
        .kinds()
        .iter()
        .map(|it| (format!("{it:?}"), Mutator::from_schema(it, Stage::Created)));
    let refusals =
        given.chain(made).filter_map(|(name, outcome)| Some(format!("{name}: {}", outcome.err()?)));
    assert_eq!(refusals.collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs CRASHLOOP_INPUTS"]
fn install_bundles_hold_no_samples() {
    for file in [
        "crds/kubebuilder-cronjob-install.yaml",
        "manifests/helm-ingress-nginx-v1.0.0.yaml",
        "manifests/list-weave-net.yaml",
    ] {
        let bundle = Bundle::load(&[folder(file)], &[]).unwrap();
        assert!(bundle.samples.is_empty() && !bundle.install.is_empty(), "{:?}", bundle.notes);
    }
}

#[test]
#[ignore = "needs kubectl and CRASHLOOP_INPUTS"]
fn files_read_as_kubectl_reads_them() {
    let scratch = tempfile::tempdir().unwrap();
    let awkward = scratch.path().join("awkward.yaml");
    let text = "apiVersion: a.b/v1\nkind: A\nmetadata: {name: a}\nbase: &base {a: 1, b: 2}\n\
        before: {b: 3, <<: *base}\nafter: {<<: *base, b: 3}\n1: on\n\
        scalars: [0755, 0o7, 089, 0x1f, 0b11, 1_0, 1.0, 1e3, .5, +1, y, No, ~, 2024-01-02, 1:30, =]\n";
    fs::write(&awkward, text).unwrap();
    for path in [
        awkward,
        folder("samples"),
        folder("manifests"),
        folder("crds/knative-inmemorychannel-anchors.yaml"),
    ] {
        // Removing an annotation that is not there makes kubectl print what it read.
        let mut kubectl = Command::new("kubectl");
        kubectl.args(["annotate", "--local", "-o", "json", "absent-", "-f"]).arg(&path);
        let output = kubectl.env("KUBECONFIG", scratch.path().join("none")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let (theirs, ours) =
            (read_bytes("kubectl", &output.stdout).unwrap(), read_path(&path).unwrap());
        assert_eq!(theirs.len(), ours.len());
        for (mut theirs, mut ours) in theirs.into_iter().zip(ours) {
            for document in [&mut theirs, &mut ours] {
                let annotations = &mut document.value["metadata"]["annotations"];
                *annotations = annotations.as_object().cloned().unwrap_or_default().into();
            }
            assert_eq!(ours.value, theirs.value, "{}", ours.place());
        }
    }
}
