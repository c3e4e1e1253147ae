//! Correct programs give no finding.

use crate::support::*;
use crashloop_core::Shard;

fn both() -> String {
    format!("{PODS}---\n{WIDGETS}")
}

#[test]
fn every_check_and_stage_is_reached_before_the_first_random_case() {
    let mut setup = small_webhook("reloads");
    setup.launch.ready = Some("/readyz".into());
    let explored = search(&format!("{}---\n{WIDGETS}", renewed()), &setup, &cases(1, 56));
    assert_holds(&explored);
    let stages = &explored.outcome.stages;
    assert_eq!(tried(&explored.outcome, "random cases"), 0, "{stages:#?}");
    assert!(stages.len() == 8 && stages.iter().all(|stage| stage.tried > 0), "{stages:#?}");
    assert!(
        explored.outcome.checks.iter().all(|check| check.held > 0),
        "{:#?}",
        explored.outcome.checks
    );
    for tag in ["CREATE pods", "UPDATE pods", "DELETE pods", "convert widgets from v2 to v1"] {
        assert!(explored.outcome.tags.contains_key(tag), "{tag}");
    }
}

#[test]
fn a_nondeterministic_field_is_no_finding() {
    assert_holds(&search(PODS, &small_webhook("stamps-the-time"), &cases(2, 200)));
}

#[test]
fn shards_and_jobs_divide_the_cases() {
    let mut setup = small_webhook("none");
    setup.starts = None;
    let shard = |index| {
        let mut budget = cases(3, 40);
        budget.shard = Shard { index, count: 2 };
        let explored = search_in_jobs(WIDGETS, &setup, &budget, 2);
        assert_holds(&explored);
        explored.outcome
    };
    let mut merged = shard(0);
    merged.merge(shard(1));
    let whole = search(WIDGETS, &setup, &cases(3, 40)).outcome;
    assert_eq!((&merged.tags, &merged.fields), (&whole.tags, &whole.fields));
    for stage in &whole.stages {
        assert_eq!(tried(&merged, &stage.name), stage.tried, "{}", stage.name);
    }
    assert_eq!(merged.total.cases, 40);
}

#[test]
#[ignore = "takes a while"]
fn the_twins_hold_on_many_seeds() {
    let (seeds, count) = if is_full() { (20, 3000) } else { (2, 400) };
    for seed in 0..seeds {
        let twins = ["none", "stamps-the-time", "writes-for-real"];
        let twins = if is_full() { &twins[..] } else { &twins[1 + seed as usize..][..1] };
        for twin in twins {
            assert_holds(&search(&both(), &small_webhook(twin), &cases(seed, count)));
        }
    }
}
