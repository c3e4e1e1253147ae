//! Invariants in CEL, from the documents of a simulation.

use crashloop_core::Verdict;
use crashloop_sim::Simulation;
use kube::runtime::controller::Action;
use serde_json::json;

use crate::operator::site::Site;
use crate::support::{
    apply, apply_with, assert_held, assert_violated, maps, patch, put, reconciling, run,
};

const ANNOUNCED_HAS_CONTENT: &str = "!has(self.metadata.labels) || \
    objects('ConfigMap').exists(it, it.metadata.name == self.metadata.name + '-content')";
const IS_CURRENT: &str = "objects('ConfigMap').all(it, \
    it.metadata.name != self.metadata.name + '-content' || \
    it.data.replicas == string(self.spec.replicas))";

fn invariant(kind: &str, when: &str, expression: &str) -> String {
    format!(
        "apiVersion: crashloop.dev/v1\nkind: Invariant\nmetadata: {{name: rule}}\nspec:\n  \
         match: {{kind: {kind}}}\n  {when}: {expression:?}\n"
    )
}

fn diligent() -> Simulation {
    reconciling(|site, client| async move {
        let mut content = site.content();
        content.metadata.namespace = site.metadata.namespace.clone();
        put(&client, content).await
    })
}

#[test]
fn a_write_in_the_wrong_order_breaks_always_but_not_eventually() {
    let hasty = |when| {
        let hasty = reconciling(|site, client| async move {
            patch(&client, &site, json!({"metadata": {"labels": {"ready": "true"}}})).await?;
            put(&client, site.content()).await
        });
        hasty.yaml(&invariant("Site", when, ANNOUNCED_HAS_CONTENT))
    };
    let report = run(&hasty("always"), [apply("a")]);
    let finding = assert_violated(&report, "invariant", "rule: Site default/a");
    assert_eq!(hasty("always").try_replay(finding).unwrap().verdict(), Verdict::Violated);
    assert_held(&run(&hasty("eventually"), [apply("a")]), "invariant");

    let careful = reconciling(|site, client| async move {
        put(&client, site.content()).await?;
        patch(&client, &site, json!({"metadata": {"labels": {"ready": "true"}}})).await
    });
    let careful = careful.yaml(&invariant("Site", "always", ANNOUNCED_HAS_CONTENT));
    assert_held(&run(&careful, [apply("a")]), "invariant");
}

#[test]
fn what_the_user_breaks_need_only_be_mended_in_the_end() {
    let rule = invariant("Site", "always", IS_CURRENT);
    let steps = || [apply("a"), apply_with("a", "spec.replicas", 3)];
    assert_held(&run(&diligent().yaml(&rule), steps()), "invariant");
    let lazy = reconciling(|site, client| async move {
        let _ = maps(&client).create(&Default::default(), &site.content()).await;
        Ok(Action::await_change())
    });
    assert_violated(&run(&lazy.yaml(&rule), steps()), "invariant", "rule");
}

#[test]
fn a_status_that_never_comes_fails_eventually() {
    let simulation = diligent().yaml(&invariant("Site", "eventually", "self.status.url != ''"));
    assert_violated(&run(&simulation, [apply("a")]), "invariant", "no such key: status");
}

#[test]
fn a_crd_may_come_after_its_invariant_but_must_come() {
    let rule = invariant("Site", "always", "self.spec.replicas >= 0");
    let early = || Simulation::new(|_| std::future::pending::<()>()).yaml(&rule);
    let error = early().sample(Site::sample()).search().unwrap_err().to_string();
    assert!(error.starts_with("the YAML given:5: ") && error.contains("no kind Site"), "{error}");
    assert!(early().crd::<Site>().sample(Site::sample()).search().is_ok());
}

#[test]
fn an_invariant_that_matches_nothing_is_named_and_does_not_pass() {
    let simulation = diligent().yaml(&invariant("Secret", "always", "has(self.data)"));
    let report = simulation.skip("repairs-drift").cases(20).search().unwrap();
    crate::support::assert_inconclusive(&report, "the invariant rule never matched an object");
}
