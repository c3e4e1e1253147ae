//! A run that tested nothing does not pass.

use kube::runtime::controller::Action;

use crate::support::*;

#[test]
fn a_controller_that_watches_nothing_is_inconclusive() {
    let report = of_sites(|_| std::future::pending()).search().unwrap();
    assert_inconclusive(&report, "the controller watches nothing");
    let report = of_sites(|_| async {}).search().unwrap();
    assert_inconclusive(&report, "watches nothing, and ends: it returned ()");
}

#[test]
#[should_panic(expected = "INCONCLUSIVE: the controller wrote nothing in response to any sample")]
fn a_controller_that_never_reacts_fails_the_test() {
    reconciling(|_, _| async { Ok(Action::await_change()) }).cases(20).check();
}

#[test]
fn no_cases_are_no_pass() {
    let sound = reconciling(|site, client| async move { put(&client, site.content()).await });
    assert_inconclusive(&sound.cases(0).search().unwrap(), "no case ran");
}

#[test]
fn a_check_whose_cases_were_not_reached_is_untested_and_one_with_no_cases_does_not_apply() {
    let sound = reconciling(|site, client| async move { put(&client, site.content()).await });
    let report = sound.cases(2).search().unwrap().to_string();
    let line_of = |check| report.lines().find(|line| line.contains(check)).unwrap();
    for check in ["repairs-drift", "edit-equals-create", "no-crosstalk"] {
        assert!(line_of(check).contains("not tested: none of the"), "{report}");
    }
    assert!(line_of("one-leader").ends_with("does not apply"), "{report}");
}

#[test]
fn a_call_that_is_not_modelled_is_named_and_not_blamed_on_the_controller() {
    let reader = reconciling(|_, client| async move {
        let pods = kube::Api::<k8s_openapi::api::core::v1::Pod>::default_namespaced(client);
        pods.get_subresource("proxy", "web").await.unwrap();
        Ok(Action::await_change())
    });
    assert_inconclusive(&reader.search().unwrap(), "pods/proxy");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_controller_that_deadlocks_or_ends_the_process_does_not_take_the_test_with_it() {
    let stuck = reconciling(|_, _| async {
        loop {
            std::thread::park();
        }
    });
    let report = stuck.stall_max(std::time::Duration::from_secs(1)).search().unwrap();
    assert_inconclusive(&report, "held its thread");
    let exiting = reconciling(|_, _| async { std::process::exit(3) });
    assert_inconclusive(&exiting.search().unwrap(), "ended the process (exit status: 3)");
}
