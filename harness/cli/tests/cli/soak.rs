use crate::support::Project;

fn figure(project: &Project, name: &str) -> f64 {
    let report = project.json("reports/latest/report.json");
    let figure = report["figures"].as_array().unwrap().iter().find(|it| it["name"] == name);
    figure.unwrap_or_else(|| panic!("no {name} in {report}"))["value"].as_f64().unwrap()
}

#[test]
fn the_fixed_soak_delivers_every_event_and_plots_it() {
    let project = Project::new();
    project.line("soak --duration 1s --interval 100ms --publishers 5").exits(0);
    for name in ["events submitted", "events delivered intact"] {
        assert_eq!(figure(&project, name), 50.0);
    }
    assert!(figure(&project, "latency p99") > 0.0);
    assert!(project.read("reports/latest/report.html").contains("<polyline"));
}

#[test]
fn flat_out_the_broker_drops_nothing() {
    let project = Project::new();
    project.line("soak --duration 2s --interval 0").exits(0);
    assert_eq!(figure(&project, "events delivered intact"), figure(&project, "events submitted"));
}

#[test]
fn the_buggy_soak_fails_on_real_threads_and_accounts_for_every_event() {
    let project = Project::new();
    project.line("soak --variant buggy --interval 0 --duration 1m --publishers 50").exits(1);
    let ends = ["events delivered intact", "events lost", "events cut off by a crash"];
    let accounted: f64 = ends.iter().map(|name| figure(&project, name)).sum();
    assert_eq!(accounted, figure(&project, "events submitted"));
}

#[test]
fn a_soak_that_publishes_nothing_is_inconclusive() {
    Project::new().line("soak --duration 0").exits(3).says("was not tested");
}

#[test]
fn an_unknown_variant_is_refused() {
    Project::new().line("soak --variant nope").refuses("choose from: buggy, upstream-fix");
}
