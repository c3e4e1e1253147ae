//! The small controller under its shipped roles, and under roles that lack something.

use std::sync::Arc;

use crashloop_controller::{Manifests, Setup};
use crashloop_core::{Finding, Outcome, Search, Verdict};
use crashloop_manifest::{Bundle, read_str};

use crate::support::{cases, replay, run, small};

const INSTALL: &str = include_str!("../../examples/small-controller/install.yaml");
const SAMPLE: &str = include_str!("../../examples/small-controller/sample.yaml");
const NO_CREATE: (&str, &str) = ("create, patch", "patch");
const IN_OPS_ONLY: (&str, &str) = (
    "kind: ClusterRoleBinding\nmetadata: {name: copier}",
    "kind: RoleBinding\nmetadata: {name: copier, namespace: ops}",
);

fn bundle(edits: &[(&str, &str)]) -> Bundle {
    let install = edits.iter().fold(INSTALL.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let files = [read_str("install.yaml", &install), read_str("sample.yaml", SAMPLE)];
    Bundle::sort(files.map(Result::unwrap).concat()).unwrap()
}

fn installed(mode: &str, edits: &[(&str, &str)]) -> Setup {
    let mut setup = small(&[mode]);
    setup.manifests = Arc::new(Manifests::new(&bundle(edits), &[]).unwrap());
    setup
}

/// The clean case and one more, with no shrinking.
fn brief() -> Search {
    let mut search = cases(1, 2);
    search.shrink_runs_max = 0;
    search
}

/// With all its notes.
fn searched(setup: &Setup) -> (Outcome, String) {
    let search = brief();
    (run(setup, &search), search.notes.all().join("\n"))
}

fn causes(outcome: &Outcome) -> Vec<String> {
    let cause = |it: &Finding| format!("{}: {}", it.check, it.signature);
    let mut causes = Vec::from_iter(outcome.findings.iter().map(cause));
    causes.sort();
    causes
}

fn tally(outcome: &Outcome) -> String {
    outcome.checks.iter().find(|it| it.name == "rbac-allows").unwrap().to_string()
}

#[track_caller]
fn assert_holds(outcome: &Outcome) {
    assert!(causes(outcome).is_empty() && tally(outcome).starts_with("held"), "{outcome:#?}");
}

#[test]
fn sufficient_roles_hold_a_probe_is_a_note_and_unused_rules_are_listed() {
    let (outcome, notes) = searched(&installed("probes", &[]));
    assert_holds(&outcome);
    assert!(notes.contains("the controller did without: list nodes"), "{notes}");
    assert!(
        notes.contains("ClusterRole copier, and used by no case: secrets (delete)\n"),
        "{notes}"
    );
}

#[test]
fn each_missing_rule_is_one_finding_and_replay_tells_whether_a_role_fixes_it() {
    let mut setup = installed("none", &[NO_CREATE, ("[configmaps, secrets]", "[secrets]")]);
    let (outcome, _) = searched(&setup);
    let expected = ["rbac-allows: create secrets", "rbac-allows: list or watch configmaps"];
    assert_eq!(causes(&outcome), expected);
    assert!(!outcome.doubts().concat().contains("refuses"), "{:?}", outcome.doubts());
    let finding = outcome.findings.iter().find(|it| it.signature == "create secrets").unwrap();
    assert!(finding.to_string().contains("resources=secrets,verbs=create"), "{finding}");
    for (edits, verdict) in [(&[NO_CREATE][..], Verdict::Violated), (&[], Verdict::Held)] {
        setup.manifests = Arc::new(Manifests::of(finding).unwrap().with_roles_of(&bundle(edits)));
        assert_eq!(replay(&setup, finding).verdict(), verdict);
    }
}

#[test]
fn a_forbidden_write_that_is_never_retried_is_a_finding_and_an_older_finding_knows_no_roles() {
    let setup = installed("never-retries", &[NO_CREATE]);
    let mut search = brief();
    search.findings_max = 1;
    let mut outcome = run(&setup, &search);
    assert_eq!(causes(&outcome), ["rbac-allows: create secrets"]);
    let mut finding = outcome.findings.remove(0);
    finding.context.as_mut().unwrap().as_object_mut().unwrap().remove("identity").unwrap();
    assert!(replay(&setup, &finding).to_string().contains("does not apply"));
}

#[test]
fn a_crash_is_blamed_on_a_denial_only_if_the_rule_would_prevent_it() {
    let (outcome, _) = searched(&installed("needs-nodes", &[]));
    assert_eq!(causes(&outcome), ["rbac-allows: list or watch nodes"]);
    assert!(!outcome.doubts().concat().contains("crashed"), "{:?}", outcome.doubts());

    let mut setup = installed("probes", &[]);
    let script = format!("{} probes & {} panics", setup.launch.command[0], setup.launch.command[0]);
    setup.launch.command = ["sh", "-c", &script].map(Into::into).into();
    let (outcome, _) = searched(&setup);
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|it| &it.check)), ["no-crash"]);
}

#[test]
fn an_access_review_is_answered_truthfully() {
    let (outcome, notes) = searched(&installed("asks-first", &[]));
    assert_holds(&outcome);
    assert!(notes.contains("asks whether it may list nodes, and is told no"), "{notes}");
}

#[test]
fn a_rule_of_another_namespace_is_missing_only_for_a_program_that_has_its_deployment() {
    let mut setup = installed("none", &[IN_OPS_ONLY]);
    let (outcome, notes) = searched(&setup);
    assert_holds(&outcome);
    assert!(notes.contains("granted only in another namespace"), "{notes}");
    setup.launch.pod.is_from_deployment = true;
    assert!(causes(&searched(&setup).0).contains(&"rbac-allows: patch secrets".to_owned()));
}

#[test]
fn a_rule_for_the_sample_s_name_is_not_missing_for_its_copies() {
    let by_name = ("[secrets],", "[secrets], resourceNames: [greeting],");
    let mut search = cases(1, 4);
    search.shrink_runs_max = 0;
    assert_holds(&run(&installed("none", &[by_name]), &search));
    let (outcome, _) = searched(&installed("none", &[by_name, ("greeting", "other"), NO_CREATE]));
    let details = Vec::from_iter(outcome.findings.iter().filter_map(|it| it.detail.as_deref()));
    assert!(details.concat().contains("resourceNames=greeting,verbs=patch"), "{details:?}");
}

#[test]
fn roles_that_are_unknown_or_not_clearly_the_controller_s_are_not_enforced() {
    let deployment = INSTALL.split_inclusive("---\n").next().unwrap();
    let two = deployment.to_owned() + &deployment.replace("copier", "other");
    let both = ("subjects: [", "subjects: [{kind: ServiceAccount, name: other, namespace: ops}, ");
    let unknown = ("ClusterRole, name: copier", "ClusterRole, name: unknown");
    for (edits, note) in [
        (&[NO_CREATE, (deployment, &two), both][..], "any of copier, other; name its Deployment"),
        (&[unknown], "ClusterRole unknown, whose rules are not in the manifests"),
    ] {
        let (outcome, notes) = searched(&installed("none", edits));
        assert_eq!((causes(&outcome), tally(&outcome).as_str()), (vec![], "does not apply"));
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn nothing_is_forbidden_if_the_check_is_skipped() {
    let mut search = brief();
    search.skip = vec!["rbac-allows".to_owned()];
    let outcome = run(&installed("needs-nodes", &[NO_CREATE]), &search);
    assert!(outcome.findings.is_empty() && outcome.total.cases == 2, "{outcome:#?}");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_missing_rule_is_found_on_a_real_server_too() {
    let mut setup = installed("none", &[NO_CREATE]);
    setup.is_real = true;
    assert_eq!(causes(&searched(&setup).0), ["rbac-allows: create secrets"]);
}

#[test]
fn manifests_that_kustomize_has_yet_to_finish_give_no_false_alarm() {
    let unplaced = (IN_OPS_ONLY.0, "kind: RoleBinding\nmetadata: {name: copier}");
    let elsewhere = ("namespace: ops}]", "namespace: system}]");
    let mut setup = installed("none", &[unplaced, elsewhere]);
    setup.service_account = Some(("ops".into(), "copier".into()));
    setup.launch.pod.is_from_deployment = true;
    assert_holds(&searched(&setup).0);
}
