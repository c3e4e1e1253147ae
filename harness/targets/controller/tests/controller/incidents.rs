//! The two incidents, on the real controller-runtime.

use crashloop_controller::{Manifests, Setup};
use crashloop_core::Verdict;

use crate::operators::{holds, side_by_side};
use crate::support::{first_finding, for_one_finding, incident, replay};

/// Found with one edit on each cluster, confirmed on the real one, and gone with the fix.
fn is_found(name: &str, upstream: &str, edit: &str, ending: &str) {
    let on = |is_real, is_fixed| {
        let mut setup = incident(name, upstream, is_fixed);
        setup.is_real = is_real;
        setup
    };
    side_by_side([false, true], |is_real| {
        let finding = first_finding(&on(is_real, false), &for_one_finding(1));
        assert!(finding.summary.contains("assignment to entry in nil map"), "{finding}");
        assert!(finding.summary.contains(&format!("nil map, {ending} (controller")), "{finding}");
        let edited: Vec<_> = finding.steps.iter().filter(|it| it.contains(" with")).collect();
        assert!(
            finding.steps.len() == 2 && edited.len() == 1 && edited[0].contains(edit),
            "{finding}"
        );
        let verdict = |mut setup: Setup| {
            setup.manifests = Manifests::of(&finding).unwrap().into();
            replay(&setup, &finding).verdict()
        };
        match is_real {
            true => assert_eq!(verdict(on(false, true)), Verdict::Held),
            false => assert_eq!(verdict(on(true, false)), Verdict::Violated),
        }
    });
}

#[test]
#[ignore = "needs Go, kube-apiserver and etcd"]
fn a_binding_with_no_annotations_crashes_it_once() {
    is_found(
        "empty-annotations",
        "broker",
        "without metadata.annotations",
        "but not again after a restart",
    );
}

#[test]
#[ignore = "needs Go, kube-apiserver and etcd"]
fn a_reply_with_no_status_crashes_it_for_ever() {
    is_found("missing-status", "hook", "without status", "again after each restart");
}

#[test]
#[ignore = "needs Go"]
fn the_fixed_twins_hold() {
    side_by_side(
        [("empty-annotations", "broker"), ("missing-status", "hook")],
        |(name, upstream)| {
            holds(&incident(name, upstream, true), 32);
        },
    );
}
